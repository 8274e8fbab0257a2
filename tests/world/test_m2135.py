"""The models of ITU-R M.2135, and the IMT-Advanced calibration."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from textbook.draws import with_shannons_mean_rates

from netsim import InputError
from netsim.engine.downlink.radio.tracks import first_batch
from netsim.scenario.downlink import Shadowing
from netsim.scenario.propagation import Antenna, Standard
from netsim.tools.reproduce import reproduce
from netsim.tools.reproduce.imt_a_published import PUBLISHED
from netsim.world.channel import path_loss
from netsim.world.network import antenna


def test_the_throughputs_are_those_of_the_organisations(tmp_path):
    with with_shannons_mean_rates():
        table = reproduce("imt-a", tmp_path / "out", trials=3, jobs=1).tables["throughputs"].dropna()
    is_cell = table["throughput"] == "a cell's mean"
    assert table.loc[is_cell, "netsim"].tolist() == pytest.approx([1.06, 1.19], rel=0.1)
    users = table[~is_cell]
    in_range = users["netsim"].between(users["least"], users["greatest"])
    assert (in_range | (users["difference (%)"].abs() < 15)).tolist() == [True] * 6
    assert (tmp_path / "out" / "calibration.png").is_file()


def test_the_quoted_percentiles_are_the_published_ones(data):
    for name, own in pd.read_csv(data / "nr" / "imt_a_user_throughput.csv").groupby("environment"):
        assert PUBLISHED[f"imt-a-{name}"] == pytest.approx(own[["mean", "least", "greatest"]].to_numpy().T)


def test_the_three_scenarios_share_their_link(model):
    assert len({model(f"imt-a-{name}").config.link for name in ("uma", "umi", "rma")}) == 1


@pytest.mark.parametrize(
    ("name", "carrier_ghz", "distance_m", "loss_db"),
    [
        ("itu-uma-los", 2, 100, 44 + 28 + 6.02),
        ("itu-uma-los", 2, 1000, 120 + 7.8 - 24.84 + 5.42 + 0.60),  # past the breakpoint of 320 m
        ("itu-uma-nlos", 2, 1000, 161.04 - 9.24 + 9.76 - 30.76 + 6.02),
        ("itu-uma-nlos", 2, 100, 136.82 - 39.09),
        ("itu-umi-los", 2.5, 100, 44 + 28 + 7.96),
        ("itu-umi-los", 2.5, 1000, 120 + 7.8 - 17.18 + 5.42 + 0.80),  # past 150 m
        ("itu-umi-nlos", 2.5, 100, 73.4 + 22.7 + 10.35),
        ("itu-rma-los", 0.8, 100, 70.50 + 0.96 - 0.70 + 0.14),
        ("itu-rma-los", 0.8, 8796.5, 89.39 + 1.41 - 0.70 + 1.23 + 40),  # ten times the breakpoint
        ("itu-rma-nlos", 0.8, 1000, 161.04 - 9.24 + 5.24 - 37.51 - 1.94),
    ],
)
def test_path_loss_worked_by_hand(name, carrier_ghz, distance_m, loss_db):
    found = path_loss.model(Standard(model=name, carrier_ghz=carrier_ghz))(np.array([float(distance_m)]))
    assert found == pytest.approx([loss_db], abs=0.02)


def test_only_the_micro_cells_shadowing_differs_from_tr_38901s():
    def sd_db(name):
        return path_loss.shadowing(Standard(model=name, carrier_ghz=2), Shadowing(), np.array([99.0, 9e3]), 35.0)[0]

    assert [sd_db(f"itu-{name}") for name in ("umi-los", "umi-nlos", "uma-los", "uma-nlos")] == [3, 4, 4, 6]
    assert sd_db("itu-rma-los").tolist() == [4, 6]


def towards(config, azimuth_deg, down_deg, in_sight=True):
    azimuth, down = np.radians([[azimuth_deg], [down_deg]])
    return antenna.gain_db(config, np.zeros(1), np.cos(azimuth), np.sin(azimuth), np.tan(down), in_sight).item()


@pytest.mark.parametrize(
    ("azimuth_deg", "down_deg", "gain_dbi"), [(0, 12, 17), (-35, 12, 14), (0, 4.5, 14), (35, 19.5, 11), (70, 27, -3)]
)
def test_a_pattern_is_3_db_down_at_half_its_width_and_has_one_floor(azimuth_deg, down_deg, gain_dbi):
    assert towards(Antenna(gain_dbi=17, spread_deg=20), azimuth_deg, down_deg) == pytest.approx(gain_dbi)


@pytest.mark.parametrize("settings", [{"h_deg": 70}, {"h_deg": 120, "floor_db": 30}, {"elements": 4}])
@pytest.mark.parametrize(("azimuth_deg", "down_deg"), [(0, 12), (60, 5), (110, 12), (180, 12), (20, 40)])
def test_spread_rays_get_the_mean_of_their_gains(settings, azimuth_deg, down_deg):
    def gain(off_deg):
        return 10 ** (towards(Antenna(**settings), azimuth_deg + off_deg, down_deg) / 10) * stats.norm.pdf(
            off_deg, 0, 25
        )

    expected_db = 10 * np.log10(integrate.simpson([gain(each) for each in range(-126, 127, 2)], dx=2))
    found_db = towards(Antenna(**settings, spread_deg=25), azimuth_deg, down_deg, False)
    assert found_db == pytest.approx(expected_db, abs=0.03)


def test_an_antenna_is_a_column_or_a_pattern(model):
    assert model("urban-macro", downlink__cells__antenna__h_deg=90).config.cells.antenna.elements is None
    assert model("imt-a-uma", downlink__cells__antenna__elements=4).config.cells.antenna.gain_dbi is None
    with pytest.raises(InputError, match="give either elements or v_deg"):
        model("urban-macro", downlink__cells__antenna={"elements": 4, "v_deg": 9})


def lost_db(model, **channel):
    """[user]: how much less gain it has than without these keys. The road is 100 m from the only site."""

    def gain_db(**more):
        downlink = {"cells": {"count": 1}, "channel": {"path_loss": {"model": "itu-umi-nlos"}} | more}
        downlink["users"] = {"count": 1000, "roads_m": 100, "drop": "static", "deadline_s": 1, "grace_s": 0}
        return first_batch(model({"downlink": downlink}).world(0)).links.gain_db

    return gain_db() - gain_db(**channel)


def test_a_car_loses_9_db_with_a_deviation_of_5(model):
    loss_db = lost_db(model, in_car=0.6)
    assert np.mean(loss_db != 0) == pytest.approx(0.6, abs=0.05)
    assert stats.kstest(loss_db[loss_db != 0], stats.norm(9, 5).cdf).pvalue > 0.001


def test_a_wall_loses_20_db_and_half_a_db_a_metre_and_nobody_indoors_is_in_a_car(model):
    loss_db = lost_db(model, indoor=0.5)
    inside = loss_db > 0
    assert stats.kstest(loss_db[inside], stats.uniform(20, 12.5).cdf).pvalue > 0.001
    with_cars_db = lost_db(model, indoor=0.5, in_car=1)
    assert with_cars_db[inside] == pytest.approx(loss_db[inside])
    assert with_cars_db[~inside].all()


def test_a_car_takes_as_much_from_the_interference_as_from_the_signal(model):
    def sinr(in_car):
        channel = {"edge_snr_db": 150, "interference": True, "in_car": in_car}
        return first_batch(model({"downlink": {"cells": {"count": 30}, "channel": channel}}).world(0)).links.sinr

    assert sinr(1) == pytest.approx(sinr(0), rel=1e-6)
