import numpy as np
import pytest
from scipy.spatial.distance import cdist

from netsim import InputError
from netsim.engine.downlink.forecasting.forecasts import whole_forecast
from netsim.engine.downlink.radio.tracks import first_batch
from netsim.scenario.propagation import Standard
from netsim.world.channel import path_loss
from netsim.world.network.sites import hexagonal


@pytest.mark.parametrize(
    ("name", "loss_db"),
    [
        ("uma-los", [72.938, 86.236, 109.725]),
        ("uma-nlos", [82.513, 106.136, 144.764]),
        ("umi-los", [69.859, 88.412, 119.311]),
        ("umi-nlos", [76.756, 107.943, 143.189]),
        ("rma-los", [77.378, 87.297, 108.558, 140.390]),
        ("rma-nlos", [77.378, 95.772, 133.522]),
    ],
)
def test_tr38901_gives_ns3s_test_values(name, loss_db):
    distance_m = np.array([10.0, 100, 1000, 10_000])[: len(loss_db)]
    assert path_loss.model(Standard(model=name, carrier_ghz=5))(distance_m) == pytest.approx(loss_db, abs=0.05)


@pytest.mark.parametrize("count", [7, 19, 57])
def test_a_hexagonal_layout_is_centred_and_evenly_spaced(count):
    sites = hexagonal(count)
    assert np.sort(cdist(sites, sites))[:, 1] == pytest.approx(1)
    assert sites.mean(axis=0) == pytest.approx([0, 0], abs=1e-12)


@pytest.mark.parametrize("count", [1, 3, 10])
def test_users_stay_evenly_spread_over_the_cells_hexagons(model, count):
    users = {"count": 4000, "grace_s": 100}
    built = model({"downlink": {"cells": {"layout": "hex", "count": count}, "users": users}})
    tracks = first_batch(built.world(0))
    offset = tracks.x_m + 1j * tracks.y_m - (built.sites_m @ [1, 1j])[tracks.links.cell]
    outward = (offset[:, None] * np.exp(1j * np.pi / 3 * np.arange(6))).real.max(axis=1) / 250
    assert outward.max() <= 1
    for at in (tracks.start, tracks.start + 129):
        assert np.bincount(tracks.links.cell[at]) / 4000 == pytest.approx(1 / count, abs=0.025)
        assert np.histogram(outward[at] ** 2, 4, (0, 1))[0] / 4000 == pytest.approx(1 / 4, abs=0.025)  # equal areas
    step_m = np.hypot(np.diff(tracks.x_m), np.diff(tracks.y_m))
    assert ((step_m > 9.99) & (step_m < 25.01)).mean() > 0.9


def test_interference_matches_the_sum_over_all_pairs(model):
    built = model({"downlink": {"cells": {"layout": "hex", "count": 61}, "channel": {"interference": True}}})
    tracks = first_batch(built.world(0))
    snr = 10**0.5 * (cdist(np.column_stack([tracks.x_m, tracks.y_m]), built.sites_m) / 250) ** -3.67
    assert np.array_equal(tracks.links.cell, snr.argmax(axis=1))
    assert tracks.links.sinr == pytest.approx(snr.max(axis=1) / (1 + snr.sum(axis=1) - snr.max(axis=1)), rel=0.01)


def test_shadowing_has_its_spread_and_decays_with_the_distance_driven(model, steady):
    scenario = steady(count=3000, speed_mps=20, deadline_s=6, grace_s=0)
    built = model(
        scenario, downlink__cells__radius_m=1e6, downlink__channel__shadowing={"sd_db": 8, "decorrelation_m": 50}
    )
    shadow_db = 10 * np.log10(first_batch(built.world(0)).links.sinr).reshape(3000, 6)
    assert shadow_db.std(axis=0) == pytest.approx(8, rel=0.05)
    assert np.corrcoef(shadow_db.T)[0] == pytest.approx(np.exp(-20 * np.arange(6) / 50), abs=0.06)


def test_shadowing_decides_the_cell_too(model):
    plain, shadowed = (whole_forecast(model("pra", downlink__channel__shadowing=each).world(0)) for each in (None, {}))
    assert 0.03 < (plain.cell != shadowed.cell).mean() < 0.3


OWN = """
import numpy as np
def still(time_s, rng):
    return np.full(len(time_s), 250.0), np.full(len(time_s), rng.choice([100.0, 200.0]))
def square_law(distance_m, rng):
    return 20 * np.log10(distance_m)
def blinking(time_s, antennas, rng):
    return 3.0 * (np.arange(len(time_s)) % 2)
def short(time_s, antennas, rng):
    return time_s[1:]
def negative(time_s, antennas, rng):
    return -1 - time_s
"""


def test_own_movement_and_path_loss_reach_the_forecast(model, steady, write):
    write("own.py", OWN)
    built = model(steady(count=20, mobility="own.py:still"), downlink__channel__path_loss="own.py:square_law")
    rates = np.unique(whole_forecast(built.world(0)).rate_bps)
    assert rates == pytest.approx(1e7 * np.log2(1 + (250 / np.array([200, 100])) ** 2))


def test_own_fading_reaches_slots_forecasts_and_bounds(run, model, steady, write):
    write("own.py", OWN)
    scenario, own = steady(count=1, file_mbyte=0.099, deadline_s=1), {"downlink__channel__fading": "own.py:blinking"}
    scores = run(scenario, ["edf"], **own).trials.loc[0, ["transmission_time_s", "completion_time_s", "slot_bound_s"]]
    assert scores.tolist() == pytest.approx([0.04, 0.08, 0.04])
    forecast = whole_forecast(model(scenario, **own).world(0))
    assert [forecast.rate_bps[0, 0], forecast.expected_rate_bps[0, 0]] == pytest.approx(
        [1e7 * np.log2(2.5), 1e7], rel=0.02
    )


@pytest.mark.parametrize(("name", "fault"), [("short", "shape"), ("negative", "the value -1"), ("still", "TypeError")])
def test_a_faulty_model_is_refused_before_any_trial(model, write, name, fault):
    write("own.py", OWN)
    with pytest.raises(InputError, match=f"{name} .*{fault}.*time_s, antennas, rng"):
        model("pra", downlink__channel__fading=f"own.py:{name}")
