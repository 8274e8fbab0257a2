"""Several users a slot, on Shannon's link and on NR's."""

import subprocess
import sys

import numpy as np
import pytest

import netsim
from netsim.engine.downlink.forecasting.forecasts import whole_forecast
from netsim.engine.simulation import Simulation, simulate
from netsim_policies.downlink.max_rate import MaxRate
from netsim_policies.downlink.proportional_fair import ProportionalFair

NR = {"model": "nr"}
FULL = {"full_buffer": True, "stay_s": 2}


def cell(snr_db, link, fading="none", cells=(), **users):
    """One cell of 100 MHz, in which all users have the same mean SNR."""
    cells = {"count": 1, "antennas": 1, "bandwidth_mhz": 100, "residual_mhz": 100, "residual_sd": 0} | dict(cells)
    channel = {"path_loss": {"slope_db": 0}, "edge_snr_db": snr_db, "fading": fading}
    downlink = {"cells": cells, "channel": channel, "link": link, "users": {"count": 1} | users}
    return {"clock": {"slot_ms": 0.5}, "downlink": downlink}


@pytest.fixture
def outcome(model):
    def outcome(scenario, policy=None, **overrides):
        return simulate(model(scenario, **overrides).world(0), policy or ProportionalFair(), logged=range(1000))

    return outcome


class Given(netsim.Scheduler):
    def __init__(self, answer):
        self.answer = answer

    def priority(self, slot):
        return np.array(self.answer)[..., slot.user]


def test_users_take_subbands_in_order_until_their_queues_are_covered(outcome):
    """A subband carries 10,000 bits, and a file takes two."""
    scenario = cell(0, {"subbands": 5}, count=3, file_mbyte=0.002)
    done = outcome(scenario, Given([1, 3, 2]))
    assert done.tables["grants"][["slot", "user"]].tolist() == [(0, 1), (0, 2), (0, 0), (1, 0)]
    assert done.tables["grants"]["bits"] == pytest.approx([16e3, 16e3, 10e3, 6e3])
    assert done.tables["users"]["transmission_time_s"] == pytest.approx([0.4 * 0.5e-3] * 3)
    assert done.scores["spectral_efficiency"] == pytest.approx(0.8)


def test_each_subband_goes_to_its_own_highest_who_still_needs_it(outcome):
    wishes = [[9, 1], [8, 1], [7, 2], [-np.inf, -np.inf], [1, -np.inf]]
    grants = outcome(cell(0, {"subbands": 5}, count=2, file_mbyte=0.002), Given(wishes)).tables["grants"]
    assert grants[["slot", "user"]].tolist() == [(0, 0), (0, 1), (1, 1)]
    assert grants["rate_bps"] == pytest.approx([40e6, 20e6, 20e6])


def test_an_answer_for_the_wrong_number_of_subbands_is_refused(outcome):
    with pytest.raises(netsim.PolicyError, match=r"shape \(2, 1\), and should return \(5, 1\)"):
        outcome(cell(0, {"subbands": 5}), Given([[1], [1]]))


def test_choosing_for_each_subband_gains_what_the_best_of_eight_does(outcome):
    best = np.random.default_rng(0).exponential(size=(100_000, 8)).max(axis=1)
    scores = outcome(cell(0, {"subbands": 17}, "rayleigh", count=8, **FULL), MaxRate()).scores
    assert scores["spectral_efficiency"] == pytest.approx(np.log2(1 + best).mean(), rel=0.01)


def test_real_time_traffic_takes_whole_subbands_and_keeps_its_mean(outcome):
    done = outcome(cell(0, {"subbands": 4}, cells={"residual_mhz": 30}, **FULL))
    assert set(np.round(done.tables["grants"]["rate_bps"])) == {25e6, 50e6}
    assert done.scores["throughput_bps"] == pytest.approx(30e6, rel=0.02)
    assert done.scores["utilisation"] == 1


@pytest.mark.parametrize(("table", "sionna_mbps"), [(1, [52.8, 182.5, 418.0]), (2, [44.8, 191.4, 391.3])])
def test_a_lone_user_gets_what_it_does_in_sionna(outcome, table, sionna_mbps):
    for snr_db, mbps in zip((0, 10, 20), sionna_mbps, strict=True):
        scores = outcome(cell(snr_db, NR | {"prbs": 272, "mcs_table": table}, **FULL)).scores
        assert scores["throughput_bps"] == pytest.approx(mbps * 1e6, rel=0.1)


@pytest.mark.parametrize(("target", "fading"), [(0.1, "none"), (0.1, "rayleigh"), (0.02, "doppler"), (0.3, "doppler")])
def test_first_attempts_fail_at_the_target_rate(outcome, target, fading):
    scores = outcome(cell(12, NR | {"bler_target": target}, fading, count=4, full_buffer=True, stay_s=30)).scores
    assert scores["block_errors"] == pytest.approx(target, rel=0.1)


def test_throughput_falls_with_speed_as_reports_go_stale(outcome):
    def mbps(speed_mps, **link):
        return outcome(cell(12, NR | link, "doppler", count=8, speed_mps=speed_mps, **FULL)).scores["throughput_bps"]

    assert mbps(0.5) > 1.2 * mbps(4) > 1.4 * mbps(30)
    assert mbps(30, csi_period_ms=0, csi_delay_ms=0) > 2 * mbps(30)


@pytest.mark.parametrize(
    ("snr_db", "link", "fading", "cells"),
    [
        (7, NR, "none", {}),
        (45, NR, "rayleigh", {"residual_mhz": 50, "residual_sd": 0.2}),
        (-5, NR | {"subbands": 4}, "doppler", {"antennas": 2}),
        (15, NR | {"subbands": 4}, "doppler", {"antennas": 2}),
        (5, {"subbands": 17}, "doppler", {"residual_mhz": 30}),
    ],
)
def test_the_forecast_is_what_a_lone_user_then_gets(model, snr_db, link, fading, cells):
    world = model(cell(snr_db, link, fading, cells, speed_mps=6, file_mbyte=1e6, deadline_s=15, grace_s=0)).world(0)
    forecast, got = whole_forecast(world), simulate(world, ProportionalFair()).scores["throughput_bps"]
    assert forecast.expected_rate_bps.mean() == pytest.approx(got, rel=0.05)
    assert forecast.sample_rates(np.random.default_rng(0), 8).mean() == pytest.approx(got, rel=0.05)


def test_the_forecast_knows_that_a_user_runs_out_of_harq_processes(model):
    """Half of the blocks fail, and each then holds one of 16 processes for 100 slots."""
    quick, slow = (
        model(cell(10, NR | {"bler_target": 0.5, "harq_delay_ms": ms}, "rayleigh", file_mbyte=1e6, deadline_s=15))
        for ms in (2, 50)
    )
    forecast_bps = whole_forecast(slow.world(0)).expected_rate_bps.mean()
    assert forecast_bps < 0.5 * whole_forecast(quick.world(0)).expected_rate_bps.mean()
    assert forecast_bps == pytest.approx(simulate(slow.world(0), MaxRate()).scores["throughput_bps"], rel=0.15)


MIXED = {
    "clock": {"slot_ms": 1},
    "downlink": {
        "cells": {"count": 3, "antennas": 1},
        "channel": {"fading": "doppler", "interference": "load", "shadowing": {}},
        "handover": {"offset_db": 0, "time_to_trigger_ms": 0},
        "link": NR | {"bler_target": 0.4, "harq_attempts": 2, "subbands": 4},
        "users": {
            "arrivals_per_s": 15,
            "duration_s": 2,
            "stay_s": 2,
            "classes": {
                "file": {"share": 0.3, "file_mbyte": {"uniform": [0.01, 0.1]}, "deadline_s": 1},
                "video": {"share": 0.2, "video": {"bitrate_mbps": 0.3, "segment_s": 0.2, "buffer_s": 1}},
                "timed": {"share": 0.25, "packets": {"size_byte": 300, "interval_ms": 3, "budget_ms": 12}},
                "patient": {"share": 0.25, "packets": {"size_byte": {"exponential": 200}, "interval_ms": 5}},
            },
        },
    },
}


class Slow(ProportionalFair):
    def priority(self, slot):
        slot.memory[0] += self.forget * (slot.served_bps - slot.memory[0])
        return slot.subband_rate_bps / np.maximum(slot.memory[0], 1e-200)


def test_bits_are_conserved_through_harq_for_every_traffic(model):
    simulation = Simulation(model(MIXED).world(0), Slow(), logged=range(1000))
    network, seen = simulation.link.network, set()
    for _, views, answer in simulation:
        answer(simulation.policy.priority(*views()))
        seen |= set(network.link.reordering.some_returned)
    done = simulation.link.outcome()
    users, grants = done.tables["users"], done.tables["grants"]
    assert seen == {0, 1} and done.scores["handovers"] > 0 and 0 < done.scores["timed.missed"] < 0.9
    assert np.bincount(grants["user"], grants["bits"])[: len(users)] == pytest.approx(users["delivered_bits"])
    whole = np.isin(users["class"], ["file", "patient"])
    assert users["delivered_bits"][whole] == pytest.approx(users["file_bits"][whole])
    for user in users["user"]:
        own = grants[grants["user"] == user]
        assert len(np.unique(own["slot"])) == len(own)
        assert (np.cumsum(own["bits"]) <= np.cumsum(own["rate_bps"]) * 1e-3 + 1e-3).all()
    compiled = simulate(model(MIXED).world(0), ProportionalFair(average="capacity"), logged=range(1000))
    assert np.array_equal(compiled.tables["grants"], grants)


def test_a_trial_is_the_same_whatever_the_other_policies(run):
    alone, among = (run(MIXED, policies).trials for policies in (["m-lwdf"], ["opportunistic", "optimal", "m-lwdf"]))
    assert among.iloc[-1][alone.columns].drop("decision_time_s").equals(alone.iloc[0].drop("decision_time_s"))


@pytest.mark.parametrize("link", [{}, {"subbands": 4}, NR])
def test_interference_by_load_lies_between_none_and_full(outcome, link):
    def efficiency(interference, **users):
        downlink = {"cells": {"count": 3, "residual_mhz": 20, "residual_sd": 0}, "link": link, "users": users}
        downlink["channel"] = {"interference": interference, "edge_snr_db": 20, "fading": {"delay_spread_ns": 0}}
        return outcome({"clock": {"slot_ms": 1}, "downlink": downlink}).scores["spectral_efficiency"]

    assert efficiency("load", count=30, **FULL) == pytest.approx(efficiency(True, count=30, **FULL), rel=1e-9)
    lone = {"count": 1, "full_buffer": True, "stay_s": 20}
    assert efficiency("load", **lone) == pytest.approx(efficiency(False, **lone), rel=0.02)
    assert efficiency("load", **lone) > 1.1 * efficiency(True, **lone)


def test_the_forecast_of_a_lone_user_has_no_interference_from_empty_cells(model):
    channel = {"interference": "load", "edge_snr_db": 10}
    downlink = {"cells": {"residual_mhz": 20, "residual_sd": 0, "antennas": 1}, "channel": channel, "link": NR}
    downlink["users"] = {"count": 1, "file_mbyte": 1e6, "deadline_s": 20, "grace_s": 0}
    world = model({"clock": {"slot_ms": 1}, "downlink": downlink}).world(0)
    got = simulate(world, ProportionalFair()).scores["throughput_bps"]
    assert whole_forecast(world).expected_rate_bps.mean() == pytest.approx(got, rel=0.05)


def test_air_time_saved_is_interference_saved(run):
    """Calls go first under both policies, so only interference can change the time that they take."""
    call = {"share": 0.2, "stay_s": 3, "packets": {"size_byte": 20_000, "interval_ms": 100, "budget_ms": 200}}
    settings = {
        "downlink.cells": {"residual_mhz": 20, "residual_sd": 0},
        "downlink.channel.edge_snr_db": 20,
        "downlink.cells.antennas": 2,
        "downlink.link.subbands": 20,
        "downlink.users": {
            "arrivals_per_s": 2,
            "duration_s": 150,
            "warmup_s": 30,
            "file_mbyte": 25,
            "classes": {"file": {"share": 0.8}, "call": call},
        },
    }
    sweep = {"downlink.channel.interference": [True, "load"]}
    trials = run("pra", ["edf", "optimal"], 2, overrides=settings | {"bounds": False}, sweep=sweep).trials
    busy, call_s = (
        trials[name].to_numpy().reshape(4, 2).mean(axis=1) for name in ("utilisation", "call.transmission_time_s")
    )
    assert busy[3] < 0.8 * busy[2]
    assert call_s[1] == pytest.approx(call_s[0], rel=0.02)
    assert call_s[3] < 0.9 * call_s[2] < 0.9 * call_s[0]


@pytest.mark.parametrize("traffic", [{"file_mbyte": 2, "deadline_s": 3}, {"video": {"buffer_s": 4}, "stay_s": 8}])
@pytest.mark.parametrize("subbands", [1, 5])
def test_the_slot_bound_holds_on_subbands_and_is_close(run, traffic, subbands):
    downlink = {"channel": {"fading": "doppler", "interference": "load"}, "link": {"subbands": subbands}}
    users = {"count": 6, "grace_s": 1} | traffic
    trials = run({"downlink": downlink | {"users": users}}, ["max-rate", "opportunistic"], 2).trials
    assert (trials["transmission_time_s"] / trials["slot_bound_s"]).between(1, 4).all()


def test_nr_has_no_slot_bound_and_says_why(run):
    results = run(cell(10, NR, file_mbyte=0.1), ["optimal"])
    assert results.trials["slot_bound_s"].isna().all() and results.trials["plan_bound_s"].notna().all()
    assert any("No bound is known for the NR link" in note for note in results.about.notes)


def test_prbs_follow_the_band_and_the_slot(model):
    for mhz, slot_ms, prbs in ((20, 1, 106), (20, 0.5, 51), (100, 0.5, 273), (100, 0.125, 66), (5, 0.5, 11)):
        cells = {"bandwidth_mhz": mhz, "residual_mhz": 5}
        assert (
            model({"clock": {"slot_ms": slot_ms}, "downlink": {"cells": cells, "link": NR}}).carrier.prbs.sum() == prbs
        )


@pytest.mark.parametrize(
    ("overrides", "fault"),
    [
        ({"clock.slot_ms": 10}, "clock.slot_ms.*an NR slot lasts"),
        ({"clock.slot_ms": 1}, "bandwidth_mhz.*500 PRBs"),
        ({"downlink.cells.bandwidth_mhz": 20, "downlink.cells.residual_mhz": 20, "downlink.link.prbs": 60}, "21.6 MHz"),
        ({"downlink.link.subbands": 274}, "only 273 PRBs"),
        ({"downlink.link.harq_delay_ms": 900}, "limit of 1,000 slots"),
        ({"downlink.users.rates": "log.csv"}, "no subbands or SINR"),
        ({"downlink.channel.interference": "full"}, "true, false or load"),
        ({"downlink.channel.fading": "dopler"}, "Did you mean 'doppler'"),
        ({"downlink.link.model": "shannon", "downlink.link.mcs_table": 1}, "belongs to the NR link"),
        (
            {"downlink.users.count": 1_000_000, "downlink.users.deadline_s": 0.1, "downlink.users.grace_s": 0},
            "subbands",
        ),
    ],
)
def test_a_link_with_no_meaning_is_refused(run, overrides, fault):
    with pytest.raises(netsim.InputError, match=fault):
        run(cell(0, NR), ["edf"], overrides=overrides)


def test_the_papers_link_loads_none_of_this():
    code = "import netsim, sys; netsim.run('pra', policies=['edf'], trials=1, jobs=1); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {
        "netsim.link.nr",
        "netsim.world.channel.nr_carrier",
        "netsim.engine.downlink.link_models.subbands",
    } & set(loaded)


def test_a_sweep_over_users_gives_the_capacity(run):
    """Each user needs a fifth of the slot, of which there are five."""
    scenario = cell(0, {"subbands": 5}, stay_s=0.2, packets={"size_byte": 1200, "interval_ms": 0.5, "budget_ms": 1})
    results = run(scenario, [Given(range(10))], sweep={"downlink.users.count": [4, 5, 10]})
    assert results.capacity["capacity"].tolist() == pytest.approx([6])


def test_an_agent_in_an_environment_scores_as_it_does_as_a_policy(run):
    gymnasium = pytest.importorskip("gymnasium")
    import netsim.envs

    scenario = cell(5, NR, "doppler", count=3, file_mbyte=0.2, deadline_s=0.1)
    env, total, ended = gymnasium.make("netsim/Slots-v0", scenario=scenario), 0.0, False
    observation, _ = env.reset(options={"trial": 0})

    def act(seen):
        return np.tanh(seen[:, 2] + 1)

    while not ended:
        observation, reward, ended, _, info = env.step(act(observation))
        total += reward
    time_s = run(scenario, [netsim.envs.as_policy(env, act)]).trials["transmission_time_s"][0]
    assert info["scores"]["transmission_time_s"] == time_s == pytest.approx(-total)
