"""Sectors, wrap-around, line of sight, walls and handover."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import distance_matrix

from netsim import InputError
from netsim.scenario.downlink import Cells
from netsim.scenario.propagation import Antenna, Tr38901
from netsim.tools.reproduce import reproduce
from netsim.tools.reproduce.tr38901_published import PUBLISHED
from netsim.world import antenna, indoors, path_loss
from netsim.world.draws import Streams
from netsim.world.neighbours import Plane, Torus
from netsim.world.sites import hexagonal


def tracks_of(model):
    world = model.world(0)
    return world.track(np.arange(len(world.requests)))


def test_gain_and_sinr_are_within_a_decibel_of_the_companies_mean(tmp_path):
    done = reproduce("tr38901", tmp_path / "out", trials=60)
    differences = done.figures["calibration"][1]["difference"].dropna()
    assert len(differences) == 4 * 19
    assert differences.abs().max() < 1
    assert (tmp_path / "out" / "calibration.png").is_file()


def test_the_quoted_percentiles_are_3gpps(data):
    table = pd.read_csv(data / "nr" / "calibration_6ghz.csv").query("0 < cdf_percent < 100 and cdf_percent % 5 == 0")
    for (name, quantity), quoted in PUBLISHED.items():
        own = table[table["scenario"] == f"UM{name[7]}-6GHz"]
        columns = [f"{quantity.replace('gain', 'coupling_gain')}_{each}" for each in ("mean", "min", "max")]
        assert np.array(quoted) == pytest.approx(own[columns].to_numpy().T, abs=0.051)


def test_the_antenna_is_the_sum_of_its_elements():
    east, north, below = np.random.default_rng(0).uniform(-100, 100, (3, 500))
    zenith = np.degrees(np.arccos(-below / np.sqrt(east**2 + north**2 + below**2)))
    phases = np.pi * np.arange(6)[:, None] * (np.cos(np.radians(zenith)) - np.cos(np.radians(98)))
    array_db = 10 * np.log10(np.abs(np.exp(1j * phases).sum(axis=0)) ** 2 / 6)
    found = antenna.gain_db(Antenna(elements=6, tilt_deg=8), east, north, below)
    for sector, bearing in enumerate((30, 150, 270)):
        off = np.angle((east + 1j * north) * np.exp(-1j * np.radians(bearing)), deg=True)
        element = 8 - np.minimum(
            np.minimum(12 * ((zenith - 90) / 65) ** 2, 30) + np.minimum(12 * (off / 65) ** 2, 30), 30
        )
        assert found[:, sector] == pytest.approx(element + array_db, abs=1e-6)


def test_the_search_for_near_sites_finds_the_nearest_wherever_a_path_jumps():
    rng = np.random.default_rng(0)
    sites = np.vstack([rng.normal(0, 100, (200, 2)), rng.normal(0, 5000, (100, 2))])
    places = np.vstack([rng.normal(0, 30, (300, 2)).cumsum(axis=0), rng.normal(0, 9000, (300, 2))])
    near = Plane(Cells(layout="hex"), sites, rivals=True).near(*places.T)
    assert np.array_equal(near.site, distance_matrix(places, sites).argsort(axis=1)[:, :19])


@pytest.mark.parametrize("count", [7, 19, 37, 127])
def test_with_wrap_around_every_site_has_a_whole_network_around_it(count):
    sites = hexagonal(count) * 500
    torus = Torus(Cells(layout="hex", count=count), sites)
    far_away = sites + np.array([17 + 8 / 2, 8 * np.sqrt(3) / 2]) * 500  # a point of the same lattice
    for places in (sites, far_away):
        found = np.sort(torus.near(*places.T).distance_m)
        assert found == pytest.approx(np.tile(np.hypot(*sites.T), (count, 1)), abs=1e-6)


def test_walls_and_floors_at_another_carrier():
    # At 28 GHz glass loses 7.6 dB, coated glass 31.4 and concrete 117, which lets nothing through.
    assert indoors.walls_db(28) == pytest.approx([5 + 7.6 + 5.229, 5 + 31.4 + 1.549], abs=0.001)
    place = indoors.places(Tr38901(model="uma", carrier_ghz=28), 0.8, Streams(1, 0), np.arange(40_000))
    assert place.inside.mean() == pytest.approx(0.8, abs=0.01)
    assert not place.wall_db[~place.inside].any()
    assert place.wall_db[place.inside].mean() == pytest.approx((17.83 + 37.95) / 2 + 25 / 3 / 2, abs=0.2)
    assert place.height_m[place.inside].mean() == pytest.approx(1.5 + 3 * 2.5, abs=0.1)
    assert place.height_m.max() == 22.5


@pytest.mark.parametrize(("name", "chance"), [("uma", 0.3477), ("umi", 0.2310), ("rma", 0.9139)])
def test_line_of_sight_has_its_chance_and_does_not_flicker(model, write, name, chance):
    circle = "import numpy as np\ndef go(t, rng):\n    return 250 + 100 * np.cos(t / 10), 100 * np.sin(t / 10)\n"
    write("own.py", circle)
    users = {"count": 1500, "mobility": "own.py:go", "deadline_s": 5, "grace_s": 0}
    downlink = {"cells": {"count": 1}, "channel": {"path_loss": {"model": name}}, "users": users}
    gain_db = tracks_of(model({"clock": {"slots_per_frame": 5}, "downlink": downlink})).gain_db.reshape(1500, 100)
    clear, blocked = (-path_loss.model(Tr38901(model=f"{name}-{each}"))(np.array(100.0)) for each in ("los", "nlos"))
    sight = np.isclose(gain_db, clear)
    assert (sight | np.isclose(gain_db, blocked)).all()
    assert sight.mean() == pytest.approx(chance, abs=0.03)
    assert 0.1 < np.diff(sight).sum(axis=1).mean() < 0.7  # changes in 50 m. A Markov process would make 1.6 to 4


def test_far_sectors_interfere_by_their_mean(model):
    cells = {"layout": "hex", "count": 61, "sectors": 3}
    built = model({"downlink": {"cells": cells, "channel": {"interference": True}, "users": {"deadline_s": 1}}})
    tracks = tracks_of(built)
    east, north = tracks.x_m[:, None] - built.sites_m[:, 0], tracks.y_m[:, None] - built.sites_m[:, 1]
    gain = 10 ** (antenna.gain_db(Antenna(), east, north, 23.5) / 10)
    snr = (10**0.5 * (np.hypot(east, north) / 250)[:, :, None] ** -3.67 * gain).reshape(len(east), -1)
    assert np.array_equal(tracks.cell, snr.argmax(axis=1))
    assert tracks.snr == pytest.approx(snr.max(axis=1) / (1 + snr.sum(axis=1) - snr.max(axis=1)), rel=0.01)


def test_the_near_and_far_interferers_add_up_to_the_full_load(model):
    tracks = tracks_of(model("urban-macro", downlink__channel__interference="load", downlink__users__stay_s=0.1))
    alone, near_cell, near_power, far_power = tracks.interferers
    assert alone / (1 + near_power.sum(axis=1) + far_power) == pytest.approx(tracks.snr)
    assert not (near_cell == tracks.cell[:, None]).any()
    assert (np.diff(near_power, prepend=alone[:, None]) <= 0).all()


def test_the_users_table_has_the_link_budget(run):
    results = run("urban-micro", ["round-robin"], downlink__channel__interference=False, downlink__users__stay_s=0.01)
    assert (results.users["sinr_db"] - results.users["gain_db"]).to_numpy() == pytest.approx(44 + 92, abs=0.01)


def drive(write, path, clock, **handover):
    """Between sites at 250 and 750 m, with a loss of 40 log(distance)."""
    write("path.csv", "user,time_s,x_m,y_m\n" + "".join(f"car,{t},{x},0\n" for t, x in path))
    users = {"trajectories": {"path": "path.csv", "max_gap_s": 100}, "full_buffer": True, "stay_s": path[-1][0]}
    cells = {"count": 2, "residual_mhz": 10}
    channel = {"path_loss": {"slope_db": 40}}
    return {"clock": clock, "downlink": {"cells": cells, "channel": channel, "users": users, "handover": handover}}


@pytest.mark.parametrize("slots_per_frame", [1, 10, 100])
@pytest.mark.parametrize("trigger_ms", [0, 160, 480, 2500])
def test_handover_comes_at_the_frame_edge_nearest_to_its_time(model, write, slots_per_frame, trigger_ms):
    scenario = drive(write, [(0, 400), (20, 600)], {"slots_per_frame": slots_per_frame}, time_to_trigger_ms=trigger_ms)
    ratio = 10 ** (3 / 40)  # of the distances, at an offset of 3 dB
    fired_s = (250 + 500 * ratio / (1 + ratio) - 400) / 10 + trigger_ms / 1000
    tracks = tracks_of(model(scenario))
    assert (tracks.cell == 0).sum() == round(fired_s * 100 / slots_per_frame)
    assert tracks.handovers[-1] == 1


@pytest.mark.parametrize("slots_per_frame", [2, 100])
@pytest.mark.parametrize(("trigger_ms", "handovers"), [(160, 2), (1300, 2), (2000, 0)])
def test_a_brief_visit_triggers_only_a_shorter_timer(run, write, slots_per_frame, trigger_ms, handovers):
    path = [(0, 470), (2.5, 470), (3.5, 540), (4.5, 540), (5.5, 470), (9, 470)]  # past 521.6 m for 1.53 s
    scenario = drive(write, path, {"slots_per_frame": slots_per_frame}, time_to_trigger_ms=trigger_ms)
    assert run(scenario, ["round-robin"]).trials.loc[0, "handovers"] == handovers


@pytest.mark.parametrize("slots_per_frame", [3, 100])
def test_the_interruption_costs_slots_and_mean_rates_and_bounds_alike(run, model, write, slots_per_frame):
    scenario = drive(write, [(0, 400), (21, 610)], {"slots_per_frame": slots_per_frame}, interruption_ms=65)
    assert run(scenario, ["round-robin"]).trials.loc[0, "transmission_time_s"] == pytest.approx(21 - 0.07)
    world = model(scenario).world(0)
    tracks, free = tracks_of(world.model), tracks_of(model(scenario, downlink__handover__interruption_ms=0))
    silent = np.flatnonzero(world.rates(tracks, 0) == 0)
    assert silent.tolist() == list((tracks.cell == 0).sum() * slots_per_frame + np.arange(7))
    assert (1 - tracks.mean_bps / free.mean_bps).sum() * slots_per_frame == pytest.approx(7)


def test_a3_without_offset_or_delay_takes_the_best_cell(model):
    short = {"downlink__users__duration_s": 70, "downlink__users__arrivals_per_s": 1}
    ideal = {"offset_db": 0, "time_to_trigger_ms": 0, "interruption_ms": 0}
    best, same, usual = (tracks_of(model("city", downlink__handover=each, **short)) for each in (None, ideal, {}))
    assert np.array_equal(best.cell, same.cell)
    assert np.diff(usual.handovers).clip(0).sum() < 0.5 * np.diff(same.handovers).clip(0).sum()


def test_long_frames_count_as_many_handovers_through_shadowing_as_short_ones(model):
    cells = {"layout": "hex", "count": 7, "wrap_around": True}
    users = {"count": 300, "speed_mps": 30, "deadline_s": 20, "grace_s": 0}
    downlink = {"cells": cells, "channel": {"shadowing": {}}, "users": users, "handover": {}}
    short, long = (tracks_of(model({"clock": {"slots_per_frame": n}, "downlink": downlink})) for n in (5, 100))
    rates = [each.handovers.reshape(300, -1)[:, -1].mean() / span_s for each, span_s in ((short, 19.95), (long, 19))]
    assert rates[1] == pytest.approx(rates[0], rel=0.1)


@pytest.mark.parametrize(
    ("downlink", "fault"),
    [
        ({"cells": {"sectors": 2}}, "1 or 3"),
        ({"cells": {"layout": "hex", "count": 57, "wrap_around": True}}, "7, 19, 37"),
        ({"cells": {"count": 7, "wrap_around": True}}, "layout: hex"),
        ({"channel": {"indoor": 0.5}}, "TR 38.901"),
        ({"handover": {"offset_db": -1, "time_to_trigger_ms": 0}}, "to and fro"),
        ({"channel": {"map": "gains.csv"}}, "noise_dbm"),
    ],
)
def test_a_network_without_meaning_is_refused(model, downlink, fault):
    with pytest.raises(InputError, match=fault):
        model({"downlink": downlink})
