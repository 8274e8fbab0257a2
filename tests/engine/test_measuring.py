"""3GPP's way of measuring: users a cell, a warm-up, user-perceived throughput, and each packet's row."""

import numpy as np
import pytest

import netsim
from netsim import InputError
from netsim.engine.downlink.radio.tracks import first_batch
from netsim.scenario.load import load

FULL = {"full_buffer": True, "stay_s": 0.1}
STREETS = {
    "cells": {"layout": "hex", "count": 7, "sectors": 3, "wrap_around": True, "small": {"per_cell": 1}},
    "channel": {"path_loss": {"model": "uma"}, "shadowing": {}, "indoor": 0.5, "in_car": 0.5},
}


@pytest.mark.parametrize("downlink", [{}, STREETS, STREETS | {"users": {"hotspots": {}, "drop": "static"}}])
def test_each_cell_starts_with_exactly_its_users(model, downlink):
    world = model({"downlink": downlink}, downlink__users=FULL | {"per_cell": 3}).world(0)
    tracks = first_batch(world)
    assert tracks.links.cell[tracks.start].tolist() == 3 * list(range(world.model.cells))


def test_more_users_a_cell_join_the_same_ones(run):
    users = run("urban-macro", ["edf"], downlink__users=FULL, sweep={"downlink.users.per_cell": [1, 2]}).users
    assert users["gain_db"][:57].tolist() == users["gain_db"][57:114].tolist()
    assert len(users) == 3 * 57


def test_users_a_cell_have_the_gains_of_users_at_random(run):
    """With wrap-around all cells are alike."""
    quartiles = [
        run("urban-macro", ["edf"], 2, downlink__users=FULL | users).users["gain_db"].quantile([0.25, 0.5, 0.75])
        for users in ({"per_cell": 20}, {"count": 1140})
    ]
    assert quartiles[0].tolist() == pytest.approx(quartiles[1].tolist(), abs=2)


def test_a_cell_that_nobody_hears_best_is_named(run, write):
    rows = "".join(f"{x},{y},a,-100\n{x},{y},b,-110\n" for x in (0, 100) for y in (0, 100))
    channel = {"map": str(write("map.csv", "x_m,y_m,cell,gain_db\n" + rows)), "noise_dbm": -90}
    with pytest.raises(InputError, match="per_cell: cell 1 is the best one for only 0 of"):
        run({"downlink": {"channel": channel, "users": {"per_cell": 1}}}, ["edf"])


def test_setting_or_sweeping_the_count_ends_a_sweep_over_users_a_cell():
    assert load("xr", overrides={"downlink.users.count": 21}).sweep == {}
    assert load({"extends": "xr", "downlink": {"users": {"count": 21}}}).sweep == {}
    sweep = {"downlink.users.count": [21, 42]}
    with pytest.raises(InputError, match="only one of them can be swept"):
        load("xr", sweep=sweep | {"downlink.users.per_cell": [1, 2]})
    assert load("xr", sweep=sweep).sweep == load({"extends": "xr", "sweep": sweep}).sweep == sweep


def test_capacity_is_read_from_users_a_cell(run, steady):
    """Each packet takes a slot of 1 ms, and comes every 4 ms. So a cell carries four users, and of eight none."""
    packets = {"size_byte": 1250, "interval_ms": 4, "budget_ms": 8}
    results = run(steady(stay_s=1, packets=packets), ["round-robin"], 2, sweep={"downlink.users.per_cell": [2, 4, 8]})
    assert results.capacity[["capacity", "swept_from", "swept_to"]].to_numpy().tolist() == [pytest.approx([4.4, 2, 8])]


class FirstThenSecond(netsim.Scheduler):
    def priority(self, slot):
        return 1.0 * (slot.user == (slot.now_s >= 0.295))


def test_a_warm_up_is_served_but_not_scored(run, steady):
    scenario = steady(count=2, full_buffer=True, stay_s=1, warmup_s=0.2)
    results = run(scenario, [FirstThenSecond()])
    assert results.users["transmission_time_s"].tolist() == pytest.approx([0.1, 0.7])
    assert results.users["throughput_bps"].tolist() == pytest.approx([1e7 / 8, 7e7 / 8])
    assert results.trials["utilisation"].item() == pytest.approx(1)


def test_with_a_warm_up_a_steady_flow_uses_just_its_share_of_the_cell(run, steady):
    """Each packet takes 0.4 s of every 0.5 s, so most warm-ups and stays end in the middle of one."""
    users = {"count": 1, "stay_s": 2, "warmup_s": 1, "packets": {"size_byte": 5e5, "interval_ms": 500}}
    results = run(steady(**users), ["edf"], 5)
    assert results.trials["utilisation"].tolist() == pytest.approx([0.8] * 5)
    assert results.users["transmission_time_s"].tolist() == pytest.approx([0.8] * 5)
    assert results.users["delivered_bits"].tolist() == pytest.approx([8e6] * 5)


def test_a_map_and_the_forecaster_that_reads_it_have_the_cars(run, write):
    rows = "".join(f"{x},{y},0,-100\n" for x in range(0, 500, 100) for y in (0, 100))
    channel = {"map": str(write("map.csv", "x_m,y_m,cell,gain_db\n" + rows)), "noise_dbm": -70, "in_car": 1}
    users = {"count": 100, "speed_mps": 1, "file_mbyte": 0.001}
    assert run({"downlink": {"channel": channel, "users": users}}, ["edf"]).users["gain_db"].mean() == pytest.approx(
        -109, abs=2
    )
    foreseen = run("pra", ["optimal"], downlink__channel__in_car=1, downlink__forecast__by="radio-map")
    assert foreseen.trials["forecast_error"].item() < 0.01


def test_after_a_warm_up_the_outer_loop_has_settled(run):
    """At 120 km/h reports are useless, and the first blocks fail until the loop has backed off."""
    downlink = {"cells": {"count": 1, "antennas": 1}, "link": {"model": "nr", "subbands": 1, "outer_step_db": 0.1}}
    downlink |= {"channel": {"edge_snr_db": 15, "path_loss": {"slope_db": 0}}}
    scenario = {"downlink": downlink | {"users": {"count": 4, "full_buffer": True, "speed_mps": 33}}}
    cold, warm = (
        run(scenario, ["round-robin"], downlink__users={"stay_s": 1 + each, "warmup_s": each}).trials for each in (0, 8)
    )
    assert cold["block_errors"].item() > 0.2
    assert warm["block_errors"].item() == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize(("users", "text"), [({}, "a file or a video is scored whole"), (FULL, r"as short as 0\.1 s")])
def test_a_warm_up_that_leaves_nothing_to_score_is_refused(steady, users, text):
    with pytest.raises(InputError, match=text):
        load(steady(count=2, warmup_s=0.1, **users) | {"policies": ["edf"]})


def test_a_file_is_perceived_from_its_request_and_counts_as_0_unless_it_is_whole(run, steady):
    """Each takes 0.8 s, and the third is left unfinished after 2 s."""
    results = run(steady(count=3, file_mbyte=1, deadline_s=1, grace_s=1), ["srpt"])
    assert results.users["file_throughput_bps"].tolist() == pytest.approx([1e7, 5e6, 0])
    assert results.trials["file_throughput_bps"].item() == pytest.approx(5e6)
    edge = results.summary.query("metric == 'edge_file_throughput_bps'")["mean"].item()
    assert edge == pytest.approx(0.1 * 5e6)


def test_each_packet_has_a_row_and_its_own_throughput(run, steady, write):
    """Two packets of 10 ms come together every 100 ms, and then one that can't be sent within its budget."""
    trace = write("flow.csv", "size_byte,gap_ms\n12500,0\n12500,50\n50000,50\n")
    seen = []

    def keep(trial):
        seen.append(trial.packets)
        return {}

    scenario = steady(count=1, stay_s=0.3, warmup_s=0.1, packets={"trace": str(trace), "budget_ms": 30})
    users = run(scenario | {"metrics": [keep]}, ["edf"]).users
    packets = seen[0]
    assert packets["arrival_s"].tolist() == pytest.approx([0.1, 0.1, 0.15, 0.2, 0.2, 0.25])
    assert packets["bits"].tolist() == [1e5, 1e5, 4e5] * 2
    assert packets["delay_s"].tolist() == pytest.approx([0.01, 0.02, np.nan] * 2, nan_ok=True)
    assert packets["missed"].tolist() == [False, False, True] * 2
    assert users["file_throughput_bps"].item() == pytest.approx((1e7 + 5e6 + 0) / 3)
    assert users[["packets", "missed_share", "file_bits"]].to_numpy().tolist() == [pytest.approx([6, 1 / 3, 12e5])]
