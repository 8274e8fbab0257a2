"""Players worked by hand, mostly in a cell that carries 10 Mbit/s."""

import itertools
import runpy
from pathlib import Path
from statistics import harmonic_mean

import numpy as np
import pytest
from scipy.optimize import linprog

import netsim
from netsim.engine.downlink.bitrate_rules import Player, robust_mpc, throughput_based
from netsim.engine.downlink.radio.slot_sinr import rates_alone
from netsim.engine.downlink.radio.tracks import first_batch
from netsim.engine.simulation import simulate
from netsim_policies.downlink.edf import EarliestDeadline
from netsim_policies.downlink.max_rate import MaxRate


def segments(model, scenario, policy=None):
    return simulate(model(scenario).world(0), policy or EarliestDeadline(), logged=range(99)).tables["segments"]


def test_a_player_fills_its_buffer_and_then_asks_as_it_plays(run, model, steady):
    # A segment of 2 s takes 0.4 s. The first plays from 0.4 s, and with 6 s of buffer the next may be 4 s ahead.
    scenario = steady(count=1, stay_s=11, video={"bitrate_mbps": 1.999, "segment_s": 2, "buffer_s": 6})
    found = segments(model, scenario)
    assert found["arrived_s"] == pytest.approx([0.4, 0.8, 1.2, 2.8, 4.8, 6.8])
    assert found["play_s"] == pytest.approx(0.4 + 2 * np.arange(6))
    scores = run(scenario, ["edf"]).trials.loc[0, ["stall_s", "startup_s", "transmission_time_s", "bitrate_bps", "qoe"]]
    assert scores.tolist() == pytest.approx([0, 0.4, 2.4, 1.999e6, 1.999])


@pytest.mark.parametrize(("delay_ms", "stall_s", "count"), [(0, 2.5, 3), (500, 3, 3)])
def test_a_player_stalls_when_segments_take_longer_than_they_play(run, steady, delay_ms, stall_s, count):
    # Each takes 3 s, so they come at 3, 6 and 9 s, and a fourth, due at 11 s, not by 11.5 s.
    # With the delay, they come at 3.5, 7 and 10.5 s.
    video = {"bitrate_mbps": 14.999, "request_delay_ms": delay_ms}
    scores = run(steady(count=1, stay_s=11.5, video=video), ["edf"]).trials.loc[0]
    assert [scores["stall_s"], scores["startup_s"]] == pytest.approx([stall_s, 3 + delay_ms / 1000])
    assert scores["qoe"] == pytest.approx(14.999 - 4.3 * stall_s / (count - 1))


def test_a_video_that_never_starts_has_stalled_throughout(run, steady):
    scores = run(steady(count=1, stay_s=3, video={"bitrate_mbps": 100}), ["edf"]).trials.loc[0]
    assert scores[["stall_s", "startup_s", "bitrate_bps"]].tolist() == [3, 3, 0]


def test_the_throughput_rule_takes_the_highest_level_that_fits(model, steady):
    video = {"bitrate_mbps": [1, 4, 9, 12], "choose": "throughput-based"}
    assert segments(model, steady(count=1, stay_s=8, video=video))["level"].tolist() == [0, 2, 2, 2]


def test_the_throughput_rule_takes_a_harmonic_mean_of_five():
    rates, seen = np.array([1.0, 2.4, 2.6, 4]), (0.1, 1.0, 4.0, 4.0, 4.0, 4.0)  # 5 / (1 + 4 / 4) = 2.5
    assert throughput_based(Player(9, 6, 0, seen, rates, 2, 30, 2 * rates[None])) == 1


def test_mpc_starts_at_the_second_level_and_climbs_on_a_fast_link(model, steady):
    video = {"bitrate_mbps": [1, 2, 4], "choose": "mpc"}
    assert segments(model, steady(count=1, stay_s=8, video=video))["level"].tolist() == [1, 2, 2, 2]


def qoe_of_plan(player, levels, rate_bps):
    """By equations (1) to (5) of Yin et al."""
    qoe, buffer_s, before = 0, player.buffer_s, player.bitrates_bps[player.level] / 1e6
    for sizes, level in zip(player.next_bits, levels, strict=False):
        takes_s, mbps = sizes[level] / rate_bps, player.bitrates_bps[level] / 1e6
        qoe += mbps - abs(mbps - before) - 4.3 * max(takes_s - buffer_s, 0)
        buffer_s = min(max(buffer_s - takes_s, 0) + player.segment_s, player.max_buffer_s - player.segment_s)
        before = mbps
    return round(qoe, 7)


def test_mpc_starts_the_best_of_all_plans_on_a_cautious_estimate():
    rng, chosen = np.random.default_rng(1), set()
    for _ in range(150):
        rates = np.sort(rng.uniform(0.3e6, 5e6, 3))
        seen = tuple(rng.uniform(1e6, 5e6) * rng.uniform(0.6, 1.4, rng.integers(1, 14)))
        sizes = 4 * rates * rng.uniform(0.5, 1.5, (rng.integers(1, 8), 3))
        player = Player(rng.uniform(0, 8), len(seen), rng.integers(3), seen, rates, 4, 12, sizes)
        errors = [abs(harmonic_mean(seen[:k][-5:]) - seen[k]) / seen[k] for k in range(1, len(seen))]
        rate_bps = harmonic_mean(seen[-5:]) / (1 + max([0, *errors[-5:]]))
        plans = itertools.product(range(3), repeat=min(len(sizes), 5))
        level = max(plans, key=lambda levels: (qoe_of_plan(player, levels, rate_bps), levels[0]))[0]
        assert robust_mpc(player) == level
        chosen.add(level)
    assert chosen == {0, 1, 2}


@pytest.mark.parametrize(
    ("sizes", "lowest"), [(None, [[2e6] * 3, [2e6] * 2, [2e6]]), ("s.csv", [[16e5, 24e5], [24e5]])]
)
def test_a_player_sees_the_sizes_to_come(model, steady, write, sizes, lowest):
    write("s.csv", "low,high\n200000,500000\n300000,500000\n")
    write("rule.py", "seen = []\ndef rule(player):\n    seen.append(player.next_bits)\n    return 0")
    built = model(steady(count=1, stay_s=6, video={"bitrate_mbps": [1, 2], "sizes": sizes, "choose": "rule.py:rule"}))
    simulate(built.world(0), EarliestDeadline())
    seen = built.code[0].__globals__["seen"]
    assert [each[:, 0].tolist() for each in seen] == lowest
    assert all((each[:, 1] == 4e6).all() and not each.flags.writeable for each in seen)


def test_a_segments_throughput_includes_its_request(model, steady):
    # The first 2 Mbit take 0.2 s, and 0.4 s with the request: 5 Mbit/s.
    video = {"bitrate_mbps": [0.999, 4, 9], "choose": "throughput-based", "request_delay_ms": 200}
    assert segments(model, steady(count=1, stay_s=4, video=video))["level"].tolist() == [0, 1]


def test_an_own_rule_sees_the_player_and_a_video_ends_with_its_sizes(run, model, steady, write):
    write("sizes.csv", "low,high\n249000,499000\n249000,499000\n124000,624000\n")
    write("rule.py", "def rule(p):\n    return int(p.segment == 2 and abs(p.buffer_s - 3.8) < 1e-6 and p.level == 0)")
    scenario = steady(count=1, video={"bitrate_mbps": [1, 2], "sizes": "sizes.csv", "choose": "rule.py:rule"})
    assert segments(model, scenario)["bits"].tolist() == [249000 * 8, 249000 * 8, 624000 * 8]
    scores = run(scenario, ["edf"]).trials.loc[0]
    assert [scores["qoe"], scores["throughput_bps"]] == pytest.approx([(1 + 2 - 1) / 2, 1122000 * 8 / 6.2])


@pytest.mark.parametrize(
    ("files", "video", "fault"),
    [
        (
            {"s.csv": "a\n250000\n"},
            {"sizes": "s.csv"},
            "1 columns or files, and should have one for each of the 2 levels",
        ),
        ({"s.csv": "a,b\n250,500\n"}, {"sizes": "s.csv"}, "Are they bytes"),
        ({"r.py": "def f(player):\n    return 2"}, {"choose": "r.py:f"}, "returned 2, and should return a level"),
        ({}, {"bitrate_mbps": [2, 1]}, "should ascend"),
        ({}, {"buffer_s": 2}, "more than one segment"),
    ],
)
def test_a_bad_video_is_refused(run, steady, write, files, video, fault):
    for name, text in files.items():
        write(name, text)
    with pytest.raises(netsim.InputError, match=fault):
        run(steady(count=1, video={"bitrate_mbps": [1, 2]} | video), ["edf"])


def test_the_forecast_tells_what_is_due_and_what_there_is_room_for(model, steady):
    seen = {}

    class Watching(MaxRate):
        def on_frame(self, slot, forecast):
            seen[round(slot.now_s)] = slot, forecast

    segments(model, steady(count=1, stay_s=11, video={"bitrate_mbps": 1.999, "buffer_s": 6}), Watching())
    # At 2 s it holds three segments, until 6.4 s. Three more are due then, at 8.4 s and at 10.4 s.
    slot, forecast = seen[2]
    assert [slot.buffer_s[0], slot.queued_bits[0], slot.kind[0]] == pytest.approx([4.4, 0, netsim.VIDEO])
    assert (forecast.due_bits[0] / 3.998e6).tolist() == [0, 0, 0, 0, 1, 1, 2, 2, 3]
    assert (forecast.room_bits[0] / 3.998e6).tolist() == [1, 1, 2, 2, 3, 3, 3, 3, 3]


def test_the_bound_is_the_optimum_of_a_linear_programme_over_the_slots(model):
    users = {"count": 1, "stay_s": 12, "video": {"bitrate_mbps": 6, "segment_s": 1, "buffer_s": 3}}
    world = model(
        {"downlink": {"users": users, "cells": {"antennas": 1}}, "clock": {"slot_ms": 50, "slots_per_frame": 20}}
    ).world(0)
    outcome = simulate(world, MaxRate(), logged=range(1))
    found, bits = outcome.tables["segments"], rates_alone(world, first_batch(world), 0)[0].sum(axis=1) * 0.05
    start_s = np.arange(len(bits)) * 0.05
    may = (start_s > found["due_s"][:, None] - 2 - 1e-6) & (start_s + 0.05 < found["play_s"][:, None] + 1e-6)
    segment, slot = np.nonzero(may)
    carries, takes = (
        (segment == np.arange(len(found))[:, None]) * bits[slot] / 1e6,
        slot == np.arange(len(bits))[:, None],
    )
    best = linprog(np.ones(len(slot)), takes, np.ones(len(bits)), carries, found["bits"] / 1e6)
    assert outcome.scores["slot_bound_s"] == pytest.approx(0.05 * best.fun)


@pytest.mark.parametrize(
    ("bitrate_mbps", "metric", "most"),
    [
        (2, "transmission_time_s", {"optimal": 0.715, "opportunistic": 0.6}),
        (4, "stall_s", {"optimal": 0.25, "opportunistic": 0.25}),
    ],
)
def test_planning_saves_air_time_and_stalls(run, bitrate_mbps, metric, most):
    """Four trials leave a ratio of air times 0.015 in doubt. benchmarks/traffic.py holds `optimal` to 0.70, on more."""
    results = run("video", ["proportional-fair", *most], 4, downlink__users__video__bitrate_mbps=bitrate_mbps)
    mean = results.trials.groupby("policy").mean(numeric_only=True)
    assert all(mean.loc[name, metric] <= ratio * mean.loc["proportional-fair", metric] for name, ratio in most.items())
    assert (mean["stall_s"] <= mean.loc["proportional-fair", "stall_s"] + 0.01).all()
    assert (mean["transmission_time_s"] > mean["slot_bound_s"]).all()


def test_the_rules_score_as_on_pensieves_traces(data, tmp_path):
    scores = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "bitrate_rules.py")["scores"]
    users = scores(data / "video" / "hsdpa_test_traces.csv", data / "video" / "chunk_bytes.csv", tmp_path)
    qoe = users.groupby("rule")["qoe"].mean()
    assert (len(users), qoe["buffer-based"]) == (3 * 142, pytest.approx(0.603, abs=0.02))
    assert qoe["mpc"] > 1.2 * qoe["buffer-based"]
