"""Sectors, wrap-around, line of sight, walls and handover."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from netsim import InputError
from netsim.engine.downlink.radio.slot_sinr import rates_alone
from netsim.engine.downlink.radio.tracks import track
from netsim.scenario.downlink import Cells
from netsim.scenario.propagation import Antenna, Standard
from netsim.tools.reproduce import reproduce
from netsim.tools.reproduce.tr38901_published import PUBLISHED
from netsim.world.channel import indoors, path_loss, shadowing
from netsim.world.draws import Streams
from netsim.world.movement.moments import Moments
from netsim.world.network import antenna
from netsim.world.network.neighbours import Near, Plane, Torus
from netsim.world.network.sites import hexagonal

BEARINGS_DEG = np.array([30.0, 150.0, 270.0])


def tracks_of(model):
    world = model.world(0)
    return track(world, np.arange(len(world.requests)))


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
    found = antenna.gain_db(Antenna(elements=6, tilt_deg=8), BEARINGS_DEG, east, north, below)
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
    assert np.array_equal(near.site, cdist(places, sites).argsort(axis=1)[:, :19])


@pytest.mark.parametrize("count", [7, 19, 37, 127])
def test_with_wrap_around_every_site_has_a_whole_network_around_it(count):
    sites = hexagonal(count) * 500
    torus = Torus(Cells(layout="hex", count=count, wrap_around=True), sites, sites[0])
    far_away = sites + np.array([17 + 8 / 2, 8 * np.sqrt(3) / 2]) * 500  # a point of the same lattice
    for places in (sites, far_away):
        found = np.sort(torus.near(*places.T).distance_m)
        assert found == pytest.approx(np.tile(np.hypot(*sites.T), (count, 1)), abs=1e-6)


def indoor_places(name, carrier_ghz, share):
    user, sites = np.arange(40_000), np.tile([3, 5], (40_000, 1))
    return indoors.places(
        Standard(model=name, carrier_ghz=carrier_ghz),
        share,
        Streams(1, 0),
        user,
        user,
        Near(np.full(sites.shape, 99.0), sites),
    )


def test_urban_walls_under_6_ghz_lose_20_db_and_a_depth_drawn_for_each_site():
    wall_db = indoor_places("umi", 5.9, 1).wall_db
    assert [wall_db.min(), wall_db.mean(), wall_db.max()] == pytest.approx([20, 26.25, 32.5], abs=0.05)
    assert np.corrcoef(wall_db.T)[0, 1] == pytest.approx(0, abs=0.02)


def test_rural_walls_are_low_loss_at_any_carrier():
    # At 2 GHz glass loses 2.4 dB and concrete 13, and the lesser of two depths of up to 10 m is 10 / 3 m on average.
    place = indoor_places("rma", 2, 1)
    outer_db = 5 - 10 * np.log10(0.3 * 10**-0.24 + 0.7 * 10**-1.3)
    assert (place.wall_db - place.depth_m / 2).mean() == pytest.approx(outer_db, abs=0.07)
    assert [place.depth_m.mean(), (place.wall_db - place.depth_m / 2).std()] == pytest.approx([10 / 3, 4.4], rel=0.02)
    assert (place.height_m == 1.5).all()


def test_a_static_drop_keeps_its_doppler_and_does_not_depend_on_the_frame(run):
    change = {"downlink__users": {"count": 21, "stay_s": 0.2, "speed_mps": 30}}
    users = run("xr", ["edf"], sweep={"clock.slots_per_frame": [2000, 20]}, **change).users
    long, short = users["delay_s"].to_numpy().reshape(2, -1)
    assert long == pytest.approx(short, rel=0.05, nan_ok=True)
    slow = run("xr", ["edf"], downlink__users=change["downlink__users"] | {"speed_mps": 0}).users
    assert slow["gain_db"].tolist() == users["gain_db"][:21].tolist()
    assert slow["transmission_time_s"].sum() < users["transmission_time_s"][:21].sum()  # as its reports stay true


def test_walls_and_floors_at_another_carrier():
    # At 28 GHz glass loses 7.6 dB, coated glass 31.4 and concrete 117, which lets nothing through.
    assert indoors.walls_db(28) == pytest.approx([5 + 7.6 + 5.229, 5 + 31.4 + 1.549], abs=0.001)
    place = indoor_places("uma", 28, 0.8)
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
    gain_db = tracks_of(model({"clock": {"slots_per_frame": 5}, "downlink": downlink})).links.gain_db.reshape(1500, 100)
    clear, blocked = (-path_loss.model(Standard(model=f"{name}-{each}"))(np.array(100.0)) for each in ("los", "nlos"))
    sight = np.isclose(gain_db, clear)
    assert (sight | np.isclose(gain_db, blocked)).all()
    assert sight.mean() == pytest.approx(chance, abs=0.03)
    assert 0.1 < np.diff(sight).sum(axis=1).mean() < 0.7  # changes in 50 m. A Markov process would make 1.6 to 4


def test_far_sectors_interfere_by_their_mean(model):
    cells = {"layout": "hex", "count": 61, "sectors": 3}
    built = model({"downlink": {"cells": cells, "channel": {"interference": True}, "users": {"deadline_s": 1}}})
    tracks = tracks_of(built)
    east, north = tracks.x_m[:, None] - built.sites_m[:, 0], tracks.y_m[:, None] - built.sites_m[:, 1]
    gain = 10 ** (antenna.gain_db(Antenna(), BEARINGS_DEG, east, north, 23.5) / 10)
    snr = (10**0.5 * (np.hypot(east, north) / 250)[:, :, None] ** -3.67 * gain).reshape(len(east), -1)
    assert np.array_equal(tracks.links.cell, snr.argmax(axis=1))
    assert tracks.links.sinr == pytest.approx(snr.max(axis=1) / (1 + snr.sum(axis=1) - snr.max(axis=1)), rel=0.01)


def test_far_sites_interfere_by_their_mean_in_and_out_of_sight(model):
    cells = {"layout": "hex", "count": 61}
    channel = {"path_loss": {"model": "rma"}, "shadowing": {}, "interference": True, "noise_dbm": -90}
    built = model({"downlink": {"cells": cells, "channel": channel}})
    far_m = np.sort(np.hypot(*built.sites_m.T))[19:]  # all before the breakpoint
    power = 0
    for name, chance, sd_db in (("los", np.exp((10 - far_m) / 1000), 4), ("nlos", -np.expm1((10 - far_m) / 1000), 8)):
        mean_db = 10 * np.log10(40e3) + 90 - path_loss.model(Standard(model=f"rma-{name}"))(far_m)
        power += chance @ stats.lognorm(sd_db * np.log(10) / 10, scale=10 ** (mean_db / 10)).mean()
    assert built.channel.typical(np.ones(1), np.ones(1)).far_power == pytest.approx([power])


def test_the_near_and_far_interferers_add_up_to_the_full_load(model):
    tracks = tracks_of(model("urban-macro", downlink__channel__interference="load", downlink__users__stay_s=0.1))
    alone, near_cell, near_power, far_power = tracks.links[3:7]
    assert alone / (1 + near_power.sum(axis=1) + far_power) == pytest.approx(tracks.links.sinr)
    assert not (near_cell == tracks.links.cell[:, None]).any()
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
def test_handover_comes_at_its_time_and_the_cell_changes_at_the_nearest_frame_edge(
    model, write, slots_per_frame, trigger_ms
):
    scenario = drive(write, [(0, 400), (20, 600)], {"slots_per_frame": slots_per_frame}, time_to_trigger_ms=trigger_ms)
    ratio = 10 ** (3 / 40)  # of the distances, at an offset of 3 dB
    fired_s = (250 + 500 * ratio / (1 + ratio) - 400) / 10 + trigger_ms / 1000
    tracks = tracks_of(model(scenario))
    assert (tracks.links.cell == 0).sum() == round(fired_s * 100 / slots_per_frame)
    half_step_s = min(slots_per_frame / 100, 0.2) / 2  # by which a step's gains are early
    assert tracks.handover_slots(0).tolist() == [np.ceil((fired_s - half_step_s) * 100)]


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
    silent = np.flatnonzero(rates_alone(world, tracks, 0)[0].sum(axis=1) == 0)
    assert silent.tolist() == list(tracks.handover_slots(0) + np.arange(7))
    assert (1 - tracks.mean_bps / free.mean_bps).sum() * slots_per_frame == pytest.approx(7)


def test_a3_without_offset_or_delay_takes_the_best_cell(model):
    short = {"downlink__users__duration_s": 70, "downlink__users__arrivals_per_s": 1}
    ideal = {"offset_db": 0, "time_to_trigger_ms": 0, "interruption_ms": 0}
    best, same, usual = (tracks_of(model("city", downlink__handover=each, **short)) for each in (None, ideal, {}))
    assert np.array_equal(best.links.cell, same.links.cell)
    assert len(usual.handovers.slot) < 0.5 * len(same.handovers.slot)


def test_handover_changes_no_draw_of_shadowing_or_sight(model):
    ideal = {"offset_db": 0, "time_to_trigger_ms": 0, "interruption_ms": 0}
    change = {"downlink__users": {"count": 30, "speed_mps": 20, "stay_s": 9}, "clock__slots_per_frame": 1500}
    plain, followed = (tracks_of(model("urban-micro", downlink__handover=each, **change)) for each in (None, ideal))
    assert followed.links.gain_db == pytest.approx(plain.links.gain_db)


@pytest.mark.parametrize("other", [[], [3, 4]], ids=["one site", "another is near for a while"])
def test_shadowing_between_frames_has_its_spread_and_correlation(other):
    users, steps, step_m = 4000, 12, 10.0
    row, step = np.divmod(np.arange(users * steps), steps)
    each = np.zeros((3, users))
    at = Moments(Streams(1, 0), np.arange(users), np.arange(users + 1) * steps, row, step, *each, 1, step % 5 == 2)
    site = np.isin(step, other) ^ (row % 2 == 1)
    shadow = shadowing.markov(at, site[:, None].astype(np.int64), (step * step_m, 0.0 * step), 50.0, 2).reshape(
        users, -1
    )
    apart_m = np.abs(np.subtract.outer(np.arange(steps), np.arange(steps))) * step_m
    same = np.equal.outer(site[:steps], site[:steps])
    assert shadow.T @ shadow / users == pytest.approx(same * np.exp(-apart_m / 50), abs=0.08)


def test_changes_of_cell_count_from_the_first_moment_of_a_stay_to_the_last(run):
    users = {"count": 4000, "speed_mps": 50, "full_buffer": True, "stay_s": 1}  # each drives a tenth of a cell
    found = run({"clock": {"slots_per_frame": 2}, "downlink": {"users": users}}, ["max-rate"]).trials.loc[0]
    assert found["handovers"] == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize("handover", [{}, None])
def test_handovers_are_counted_alike_in_any_frame(run, handover):
    cells = {"layout": "hex", "count": 7, "wrap_around": True, "radius_m": 100}
    users = {"count": 400, "speed_mps": 30, "full_buffer": True, "stay_s": 10 if handover == {} else 40}
    channel = {"path_loss": {"model": "umi"}, "shadowing": {}}
    scenario = {"clock": {"slot_ms": 20}, "downlink": {"cells": cells, "channel": channel, "users": users}}
    sweep = {"clock.slots_per_frame": [2, 50, 250] if handover == {} else [2, 50]}
    counts = run(scenario, ["max-rate"], sweep=sweep, downlink__handover=handover).trials["handovers"].to_numpy()
    assert counts[0] > 3
    assert counts == pytest.approx(counts[0], rel=0.08)  # each has a standard error of 2%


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
