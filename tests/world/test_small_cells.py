"""Small cells, hotspots, and the settings that a list gives each site."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

import netsim
from netsim.engine.downlink.radio.tracks import first_batch

ALONE = {"cells": {"positions": "s.csv"}, "channel": {"noise_dbm": -90}, "users": {"mobility": "at.py:at", "count": 1}}


def test_each_trial_drops_four_into_each_sector_apart_from_each_other(model):
    built = model("hetnet")
    drops = [built.world(trial).radio.cells for trial in (0, 1, 0)]
    assert (drops[0].sites_m == drops[2].sites_m).all() and (drops[0].sites_m[7:] != drops[1].sites_m[7:]).all()
    for cells in drops[:2]:
        assert (cells.tier.tolist(), cells.power_w.tolist()) == ([0] * 21 + [1] * 84, [40] * 21 + [1] * 84)
        macro, small = np.split(cells.sites_m @ [1, 1j], [7])
        assert (np.abs(small[:, None] - macro).argmin(axis=1) == np.arange(84) // 12).all()
        from_site = small - macro.repeat(12)
        assert np.abs(from_site).min() >= 75
        assert ((np.angle(from_site, deg=True) + 30) % 360 // 120 == np.arange(84) // 4 % 3).all()
        copies = (
            small + np.append(0, 500 * (2 + np.exp(1j * np.pi / 3)) * np.exp(1j * np.pi / 3 * np.arange(6)))[:, None]
        )
        assert pdist(np.column_stack([copies.real.ravel(), copies.imag.ravel()])).min() >= 40


@pytest.mark.parametrize("drop", ["static", "moving"])
def test_a_share_of_the_users_stay_evenly_spread_round_the_small_cells(model, drop):
    users = {"count": 4000, "deadline_s": 20, "grace_s": 0, "drop": drop, "hotspots": {"share": 0.4, "radius_m": 10}}
    world = model({"downlink": {"cells": {"layout": "hex", "count": 3, "small": {}}, "users": users}}).world(0)
    tracks = first_batch(world)
    distance_m = cdist(np.column_stack([tracks.x_m, tracks.y_m]), world.radio.cells.sites_m[3:]).min(axis=1)
    is_in = (distance_m.reshape(4000, 20) <= 10).all(axis=1)
    assert is_in.mean() == pytest.approx(0.4, abs=0.03)
    assert (distance_m.reshape(4000, 20)[is_in, -1] < 5).mean() == pytest.approx(0.25, abs=0.04)


def test_a_small_cell_has_its_own_power_loss_and_antenna(model):
    world = model("hetnet", downlink__channel__shadowing=None, downlink__cells__wrap_around=False).world(0)
    tracks = first_batch(world)
    is_small = tracks.links.cell >= 21
    site_m = world.radio.cells.sites_m[tracks.links.cell[is_small] - 14]
    distance_m = np.hypot(tracks.x_m[is_small] - site_m[:, 0], tracks.y_m[is_small] - site_m[:, 1])
    gain_db = 5 - (140.7 + 36.7 * np.log10(np.maximum(distance_m, 1) / 1000) + 20)
    assert is_small.any() and tracks.links.gain_db[is_small] == pytest.approx(gain_db)
    assert 10 * np.log10(tracks.links.signal[is_small]) == pytest.approx(30 + gain_db + 95)


def test_the_far_cells_of_both_tiers_interfere_by_their_mean(model):
    cells = {"layout": "hex", "count": 37, "small": {"per_cell": 3, "power_w": 4, "gain_dbi": 0}}
    users = {"count": 200, "deadline_s": 1, "grace_s": 0}
    world = model({"downlink": {"cells": cells, "channel": {"interference": True}, "users": users}}).world(0)
    tracks = first_batch(world)
    distance_m = cdist(np.column_stack([tracks.x_m, tracks.y_m]), world.radio.cells.sites_m)
    snr = 10**0.5 * (distance_m / 250) ** -3.67 * np.where(np.arange(148) < 37, 1, 0.1)
    assert tracks.links.sinr == pytest.approx(snr.max(axis=1) / (1 + snr.sum(axis=1) - snr.max(axis=1)), rel=0.02)


@pytest.fixture
def heard(model, write):
    """The cells of this list, and the power that a user at (300, 400) has from each, in dBm."""
    write("at.py", "def at(time_s, rng):\n    return 0 * time_s + 300, 0 * time_s + 400\n")

    def heard(text, **overrides):
        write("s.csv", text)
        radio = model({"downlink": ALONE}, **overrides).channel
        gains = radio.with_rivals().typical(np.array([300.0]), np.array([400.0]))
        dbm = np.full(len(radio.cells), -np.inf)
        np.maximum.at(dbm, gains.cell[0], gains.gain_db[0] + radio.power_over_noise_db[gains.cell[0]] - 90)
        return radio.cells, dbm

    return heard


def test_a_listed_site_has_its_own_power_and_height(heard):
    text = "x_m,y_m,power_w,height_m\n0,0,1,10\n600,800,,\n600,0,10,40\n"
    _, dbm = heard(text, downlink__channel__path_loss={"model": "uma-nlos", "carrier_ghz": 10})
    loss_db = 13.54 + 39.08 * np.log10(np.hypot(500, np.array([10, 25, 40]) - 1.5)) + 20
    assert dbm == pytest.approx([30, 10 * np.log10(40e3), 40] - loss_db)


def test_a_weak_site_loses_users_to_a_strong_one_further_off(run, write):
    write("s.csv", "x_m,y_m,Tx Power (dBm)\n300,300,10\n300,0,40\n")
    write("at.py", "def at(time_s, rng):\n    return 0 * time_s + 300, 0 * time_s + 400\n")
    assert run({"downlink": ALONE}, ["edf"]).users["sinr_db"][0] == pytest.approx(40 - 36.8 - 36.7 * np.log10(400) + 90)


def test_each_azimuth_is_a_cell_that_faces_that_way(heard):
    towards = np.degrees(np.arctan2(400, 300))
    rows = f"A,0,0,{towards}\nB,600,0,\nA,0,0,{towards + 65}\nA,0,0,{towards}\n"
    cells, dbm = heard("site,x_m,y_m,azimuth_deg\n" + rows, downlink__cells__antenna__elements=1)
    plain_dbm = 10 * np.log10(40e3) - 36.8 - 36.7 * np.log10(500)
    down_db = 12 * (np.degrees(np.arctan2(23.5, 500)) / 65) ** 2
    assert cells.site.tolist() == [0, 0, 1]
    assert dbm - plain_dbm == pytest.approx([8 - down_db, 8 - down_db - 12, 0])


@pytest.mark.parametrize(
    ("text", "sectors", "bearings_deg"),
    [
        ("x_m,y_m,azimuth_deg\n0,0,-20\n900,0,\n", 3, [340, 100, 220, 30, 150, 270]),
        ("lon,lat,azimuth\n10,50,0\n10,50,120\n", 1, [90, 330]),
        ("easting,northing,azimuth\n500,500,90\n", 1, [0]),
        ("x_m,y_m,compass_deg\n0,0,30\n", 1, [60]),
        ("x_m,y_m,tier,azimuth\n0,0,macro,\n2,0,Pico,0\n", 3, [30, 150, 270, np.nan]),
    ],
)
def test_where_listed_cells_face(heard, text, sectors, bearings_deg):
    assert heard(text, downlink__cells__sectors=sectors)[0].bearing_deg == pytest.approx(bearings_deg, nan_ok=True)


def test_a_listed_small_cell_takes_the_settings_of_small_cells_and_none_is_dropped(heard):
    text = "x_m,y_m,tier\n300,300,1\n0,0,0\n"
    cells, dbm = heard(text, downlink__cells__small={"power_w": 0.1, "path_loss": {"intercept_db": 40, "slope_db": 30}})
    assert cells.tier.tolist() == [1, 0]
    assert dbm[0] == pytest.approx(20 + 5 - 100)
    assert heard(text)[1][0] == pytest.approx(30 - 36.8 - 73.4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x_m,y_m,power_w\n0,0,0\n", "line 2: power_w should be from"),
        ("x_m,y_m,height_m\n0,0,20\n90,0,-3\n", "line 3: height_m should be from"),
        ("x_m,y_m,tier\n0,0,2\n", "tier should be 0 or macro"),
        ("x_m,y_m,power_w\n0,0,20\n0,0,40\n", "line 3: another row gives the same cell a lower power"),
        ("x_m,y_m,azimuth\n0,0,1\n0,0,120\n0,0,359\n", "line 2: another row of its site faces nearly the same way"),
        ("x_m,y_m,azimuth\n0,0,0\n0,0,\n", "line 3: it has no azimuth"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_line(heard, text, cause):
    with pytest.raises(netsim.InputError, match=cause):
        heard(text)


@pytest.mark.parametrize(
    ("downlink", "cause"),
    [
        ({"users": {"hotspots": {}}}, "there are none. Add cells.small"),
        ({"cells": {"small": {}}, "users": {"hotspots": {}, "mobility": "a.py:b"}}, "mobility says where"),
        ({"cells": {"small": {}}, "channel": {"map": "m.csv", "noise_dbm": -90}}, "those of channel.map"),
        ({"cells": {"count": 100, "small": {"per_cell": 100}}}, "10,100 cells are more than the limit"),
        (
            {
                "cells": {"small": {"path_loss": {"model": "umi", "carrier_ghz": 28}}},
                "channel": {"path_loss": {"model": "uma"}},
            },
            "has to be that of channel.path_loss",
        ),
    ],
)
def test_what_has_no_meaning_is_refused(run, downlink, cause):
    with pytest.raises(netsim.InputError, match=cause):
        run({"downlink": downlink}, ["edf"])


def test_small_cells_share_the_carrier_and_are_urban_micro_beside_urban_macro(model):
    channel = {"path_loss": {"model": "uma-nlos", "carrier_ghz": 2}}
    for small in ({}, {"path_loss": {"model": "umi-nlos"}}):
        radio = model(
            {"downlink": {"cells": {"count": 1, "small": small | {"per_cell": 1}}, "channel": channel}}
        ).channel
        x_m, y_m = radio.cells.sites_m[1:].T
        loss_db = 22.4 + 35.3 * np.log10(np.hypot(100, 8.5)) + 21.3 * np.log10(2)
        assert radio.typical(x_m + 100, y_m).gain_db[0, 1] == pytest.approx(5 - loss_db)
