"""Packets, full buffers, mixes and energy, mostly in a cell that carries 100,000 bits a slot."""

import numpy as np
import pytest
from scipy import integrate, stats

import netsim
from netsim.engine.simulation import simulate
from netsim.policy.registry import reference
from netsim.runtime import plugins
from netsim.scenario.load import load
from netsim.world.draws import Streams

SCHEDULERS = ["edf", "round-robin", "max-rate", "proportional-fair", "m-lwdf", "exp-pf", "max-weight", "srpt"]
MIX = {
    "file": {"share": 0.25, "file_mbyte": {"exponential": 1}, "deadline_s": 3},
    "film": {"share": 0.25, "video": {"bitrate_mbps": [1, 4], "segment_s": 0.5, "buffer_s": 2}},
    "call": {"share": 0.3, "packets": {"size_byte": {"uniform": [1, 9e4]}, "jitter_ms": 30, "budget_ms": 90}},
    "bulk": {"share": 0.2, "full_buffer": True},
}


def built_in(name):
    return plugins.load(reference(name)).value()


def scores(run, scenario, *names):
    return run({"clock": {"slot_ms": 10}} | scenario, ["edf"]).trials.loc[0, list(names)].tolist()


def test_a_packet_of_three_slots_takes_three(run, steady):
    scenario = steady(count=1, stay_s=10, packets={"size_byte": 30_000, "interval_ms": 100, "budget_ms": 30})
    found = scores(
        run, scenario, "delay_s", "delay_p99_s", "missed", "satisfied", "transmission_time_s", "offered_load"
    )
    assert found == pytest.approx([0.03, 0.03, 0, 1, 3, 0.3])


def test_a_packet_past_its_budget_is_dropped_and_its_part_counts_for_nothing(run, steady):
    scenario = steady(count=1, stay_s=10, packets={"size_byte": 30_000, "interval_ms": 100, "budget_ms": 20})
    found = scores(run, scenario, "missed", "satisfied", "undelivered", "transmission_time_s", "throughput_bps")
    assert found == pytest.approx([1, 0, 1, 2, 0])


def test_the_99th_percentile_and_satisfied_users_count_as_defined(run, steady):
    # Of each user's packets 5% take three slots and the others one.
    packets = {"size_byte": {"choice": [100] * 19 + [30_000]}, "interval_ms": 100}
    assert scores(run, steady(count=1, stay_s=300, packets=packets), "delay_p99_s") == pytest.approx([0.03])
    for large, satisfied in ((1, 1), (6, 0)):  # of 300, which are dropped
        packets |= {"size_byte": {"choice": [100] * (300 - large) + [30_000] * large}, "budget_ms": 20}
        assert scores(run, steady(count=1, stay_s=1000, packets=packets), "satisfied") == [satisfied]


def test_a_users_class_says_nothing_of_its_other_draws(model):
    classes = {
        name: {"share": 0.5, "file_mbyte": {"uniform": [1, 3]}, "deadline_s": {"uniform": [1, 3]}} for name in "ab"
    }
    requests = model({"downlink": {"users": {"count": 5000, "classes": classes}}}).world(0).requests
    drawn = [requests.request_class, requests.file_bits, requests.deadline]
    assert np.corrcoef(drawn) == pytest.approx(np.eye(3), abs=0.05)


def test_jitter_moves_packets_without_accumulating(model, steady):
    scenario = steady(count=1, stay_s=2000, packets={"interval_ms": 1000, "jitter_ms": 100})
    world = model(scenario, clock__slot_ms=10).world(0)
    time_s = simulate(world, built_in("edf"), logged=range(1)).tables["grants"]["time_s"]
    late_s = time_s - np.arange(len(time_s))
    assert late_s.std() == pytest.approx(0.1 * stats.truncnorm(-2, 2).std(), rel=0.05)
    assert np.ptp(late_s) <= 0.41


@pytest.mark.parametrize("users", [2, 8])
def test_proportional_fair_gets_the_best_of_k_rayleigh_users(run, steady, users):
    scenario = steady(count=users, stay_s=1500, full_buffer=True)
    policy = {"use": "proportional-fair", "forget": 1e-4}
    found = run(scenario, [policy], downlink__channel__fading="rayleigh").trials.loc[0]
    best, _ = integrate.quad(lambda x: np.log2(1 + x) * users * (1 - np.exp(-x)) ** (users - 1) * np.exp(-x), 0, 50)
    assert [users * found["throughput_bps"], found["fairness"]] == pytest.approx([1e7 * best, 1], rel=0.005)


def test_proportional_fair_shares_time_equally_and_the_spread_of_throughputs_is_scored(run, write):
    write(
        "log.csv",
        "user,time_s,rate_mbps\n" + "".join(f"{u},{t},{r}\n" for u, r in enumerate((2, 18)) for t in range(61)),
    )
    found = run({"downlink": {"users": {"rates": "log.csv", "full_buffer": True}}}, ["proportional-fair"]).trials.loc[0]
    spread = found[["throughput_bps", "edge_throughput_bps", "fairness"]].tolist()
    assert spread == pytest.approx([5e6, 1.4e6, 100 / (2 * 82)], rel=0.005)


@pytest.mark.parametrize("name", [*SCHEDULERS, "optimal", "opportunistic"])
def test_every_policy_keeps_the_books_on_mixed_traffic(model, name):
    users = {"arrivals_per_s": 4, "duration_s": 6, "stay_s": {"lognormal": {"mean": 3, "sd": 1}}, "classes": MIX}
    world = model({"downlink": {"cells": {"count": 2}, "users": users | {"grace_s": 1}}}).world(0)
    outcome = simulate(world, built_in(name), logged=range(999))
    users, grants, segments = (outcome.tables[each] for each in ("users", "grants", "segments"))
    assert set(users["traffic"]) == {"file", "video", "packets", "full_buffer"}
    assert len(np.unique(grants[["slot", "cell"]])) == len(grants)
    grants = grants[grants["scored"]]
    assert np.bincount(grants["user"], grants["bits"], len(users)) == pytest.approx(users["delivered_bits"])
    assert (users["delivered_bits"] <= users["file_bits"] * (1 + 1e-12)).all()
    assert (np.bincount(segments["user"], segments["bits"], len(users)) <= users["delivered_bits"] * (1 + 1e-12)).all()
    assert ((grants["bits"] > 0) & (grants["bits"] <= grants["rate_bps"] * 0.01)).all()
    assert (grants["slot"] >= world.requests.arrival[grants["user"]]).all()
    assert (grants["slot"] < world.requests.end[grants["user"]]).all()
    assert outcome.tables["delays"]["packets"].sum() == round(np.nansum(users["packets"] * (1 - users["missed_share"])))
    assert outcome.tables["delays"]["delay_s"].max() <= 0.09 + 1e-9


def test_a_rule_sees_only_those_who_wait_and_keeps_its_memory_of_the_others(run):
    class Counting(netsim.Scheduler):
        memory = (0.0,)

        def priority(self, slot):
            assert (slot.queued_bits >= slot.remaining_bits).all() and (slot.remaining_bits > 0).all()
            slot.memory[0] += slot.served_bps * slot.slot_s
            assert (slot.memory[0] >= slot.delivered_bits * (1 - 1e-9)).all()
            return slot.rate_bps / (slot.memory[0] + 1)

    class Fast(Counting):
        @netsim.compiled
        def priority(self, slot):
            slot.memory[0] += slot.served_bps * slot.slot_s
            return slot.rate_bps / (slot.memory[0] + 1)

    users = run({"downlink": {"users": {"count": 12, "stay_s": 3, "classes": MIX}}}, [Counting(), Fast()]).users
    plain, fast = users["delivered_bits"].to_numpy().reshape(2, -1)
    assert np.array_equal(plain, fast)


def test_the_log_of_a_long_trial_stops_where_it_is_told_to(model, steady):
    world = model(steady(count=1, stay_s=5, full_buffer=True)).world(0)
    outcome = simulate(world, built_in("edf"), logged=range(1), log_stop=123)
    assert (outcome.tables["grants"]["slot"].tolist(), outcome.scores["transmission_time_s"]) == (list(range(123)), 5)


def test_a_sweep_over_kinds_of_traffic_is_stored_whole(run):
    sweep = {"downlink.users": [{"file_mbyte": 1}, {"video": {}, "stay_s": 4}, {"packets": {}, "stay_s": 1}]}
    run({"downlink": {"users": {"count": 2}}}, ["edf"], sweep=sweep, out="out")
    users = netsim.load_results("out").users
    assert users["stall_s"].notna().tolist() == [False, False, True, True, False, False]
    assert users["packets"].fillna(0).tolist() == [0, 0, 0, 0, 50, 50]


@pytest.mark.parametrize(("sleep_after_ms", "awake_s"), [(0, 3), (20, 5), (1000, 10)])
def test_energy_follows_earths_model(run, steady, sleep_after_ms, awake_s):
    # Each packet takes 3 of 10 slots. Half of the band is used, and so half of the 40 W.
    scenario = steady(count=1, stay_s=10, packets={"size_byte": 30_000, "interval_ms": 100})
    energy = {"awake_w": 100, "slope": 4, "sleep_w": 30, "sleep_after_ms": sleep_after_ms}
    found = run(scenario, ["edf"], downlink__cells__energy=energy, clock__slot_ms=10).trials.loc[0, "energy_j"]
    assert found == pytest.approx(100 * awake_s + 4 * 20 * 3 + 30 * (10 - awake_s), abs=7)  # up to 0.1 s at the ends


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ({"exponential": 3}, stats.expon(scale=3)),
        ({"lognormal": {"mean": np.exp(0.5).item(), "sd": np.sqrt(np.e**2 - np.e).item()}}, stats.lognorm(1)),
        ({"normal": {"mean": 5, "sd": 2, "low": 1, "high": 6}}, stats.truncnorm(-2, 0.5, 5, 2)),
    ],
)
def test_each_distribution_is_drawn_for_users_and_for_packets(model, steady, written, expected):
    speed = load({"downlink": {"users": {"speed_mps": written}}}).points[0].scenario.downlink.users.speed_mps
    assert stats.kstest(Streams(1, 0).sample(speed, "speed", np.arange(20_000)), expected.cdf).statistic < 0.015
    (name, value), larger = *written.items(), lambda number: 100 * number
    size = {name: {key: larger(each) for key, each in value.items()} if isinstance(value, dict) else larger(value)}
    scenario = steady(count=1, stay_s=200, packets={"size_byte": size, "interval_ms": 10})
    world = model(scenario, clock__slot_ms=10).world(0)
    bits = simulate(world, built_in("edf"), logged=range(1)).tables["grants"]["bits"]
    assert stats.kstest(bits / 800, expected.cdf).statistic < 0.015


@pytest.mark.parametrize(
    ("users", "fault"),
    [
        ({"packets": {"budget_ms": 19}}, "packets.budget_ms: 0.019 s is shorter than 2 slots"),
        ({"packets": {"interval_ms": 0.1, "jitter_ms": 300}}, "limit of 10,000 intervals"),
        ({"drop": "static", "mobility": "a.py:b"}, "can't have mobility"),
        ({"packets": {"interval_ms": 0.001}, "stay_s": 1e4}, "limit of 2,000,000,000 packets"),
        ({"video": {}, "full_buffer": True}, "either video or full_buffer"),
        ({"file_mbyte": {"normal": {"mean": 1, "sd": 1}}}, "Give the distribution a `low`"),
        ({"classes": {"a": {"share": 1, "video": {}, "deadline_s": 1}}}, "this is for a file"),
    ],
)
def test_bad_traffic_is_refused_by_name(model, users, fault):
    with pytest.raises(netsim.InputError, match=fault):
        model({"clock": {"slot_ms": 10}, "downlink": {"users": users}})
