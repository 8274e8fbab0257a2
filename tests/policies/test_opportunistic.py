import numpy as np
import pytest

import netsim
from netsim.engine.simulation import simulate
from netsim.solvers.prices import fit_prices
from netsim_policies.downlink.opportunistic import Opportunistic
from netsim_policies.downlink.optimal import Optimal


def means(results):
    return results.trials.groupby("policy").mean(numeric_only=True)


@pytest.mark.parametrize(("name", "over_optimal", "over_bound"), [("pra", 0.75, 1.10), ("pra-busy", 0.85, 1.15)])
def test_it_beats_the_papers_optimum_and_nears_the_bound(run, name, over_optimal, over_bound):
    mean = means(run(name, ["optimal", "opportunistic"], trials=50))
    own = mean.loc["opportunistic"]
    assert own["transmission_time_s"] <= over_optimal * mean.loc["optimal", "transmission_time_s"]
    assert own["slot_bound_s"] < own["transmission_time_s"] <= over_bound * own["slot_bound_s"]
    assert own["missed"] <= 0.001


@pytest.mark.parametrize(
    ("change", "over_optimal"),
    [
        ({"downlink.users.deadline_s": {"uniform": [3, 30]}}, 0.8),
        ({"downlink.cells.antennas": 1}, 0.7),
        ({"clock.slots_per_frame": 10, "downlink.users.deadline_s": 10}, 0.8),
        ({"downlink.channel.fading": "none", "downlink.cells.residual_sd": 0}, 1.02),
    ],
)
def test_it_works_with_mixed_deadlines_one_antenna_short_frames_and_no_fading(run, change, over_optimal):
    mean = means(run("pra", ["optimal", "opportunistic"], trials=15, overrides=change))
    assert mean.loc["opportunistic", "transmission_time_s"] <= over_optimal * mean.loc["optimal", "transmission_time_s"]
    assert mean.loc["opportunistic", "missed"] <= 0.002


def test_it_leads_on_the_highway_with_wrong_forecasts(run):
    mean = means(run("highway", ["edf", "proportional-fair", "opportunistic"], downlink__users__duration_s=130))
    assert mean["transmission_time_s"].idxmin() == "opportunistic"
    assert mean.loc["opportunistic", "missed"] <= mean.loc["edf", "missed"] + 0.005


def test_a_lone_users_price_is_one_over_its_worst_needed_slot():
    # 100 slots carry 1 to 100 bits. Those above 80 carry 1,810.
    bits = np.arange(1.0, 101).reshape(1, 1, 100)
    price = fit_prices(bits, np.zeros((1, 1), int), np.array([[100.0]]), np.array([1810.0]), np.zeros(1))
    assert 1 / price[0] == pytest.approx(80.5, abs=0.5)


@pytest.mark.parametrize("policy", [Opportunistic(), Optimal()], ids=["opportunistic", "optimal"])
def test_packets_go_first_and_by_deadline(model, steady, policy):
    # Each flow has a packet in every slot, which fills it. Only the tight one's budget allows next to no wait.
    def flow(budget_ms):
        return {"share": 1 / 3, "packets": {"size_byte": 12_500, "interval_ms": 10, "budget_ms": budget_ms}}

    classes = {"tight": flow(20), "loose": flow(5000), "bulk": {"share": 1 / 3, "deadline_s": 9}}
    built = model(steady(count=3, stay_s=1, classes=classes), clock__slot_ms=10)
    world = next(each for each in map(built.world, range(99)) if len(set(each.requests.request_class)) == 3)
    grants = simulate(world, policy, logged=range(3)).tables["grants"]
    assert world.requests.request_class[grants["user"][:200]].tolist() == [0] * 100 + [1] * 100


@pytest.mark.parametrize("name", ["opportunistic", "optimal"])
@pytest.mark.parametrize(("by", "speed_mps"), [("oracle", 0), ("persistence", 0), ("oracle", 0.01)])
def test_nobody_waits_for_the_end_of_a_fade_that_lasts(run, name, by, speed_mps):
    users = {"count": 20, "speed_mps": speed_mps, "file_mbyte": 2, "deadline_s": 15}
    downlink = {"cells": {"antennas": 2}, "channel": {"fading": "doppler"}, "users": users, "forecast": {"by": by}}
    assert not run({"bounds": False, "downlink": downlink}, [name], trials=3).trials["missed"].any()


@pytest.mark.parametrize("name", ["opportunistic", "optimal"])
def test_a_flow_of_packets_is_served_however_much_it_has_had(run, steady, name):
    scenario = steady(count=1, stay_s=20, packets={"size_byte": 12_500, "interval_ms": 100, "budget_ms": 50})
    assert run(scenario, [name]).users.loc[0, ["packets", "delivered_bits"]].tolist() == [200, 2e7]


class MayFail(netsim.Forecaster):
    """In nine futures the rate doubles at 10 s, and in one it ends then."""

    def predict(self, history):
        later = history.now_s[:, None] + np.arange(history.ahead) >= 10
        return 1e6 * np.where(later, np.array([0] + [20] * 9)[:, None, None], 10)


@pytest.mark.parametrize(
    ("policy", "missed"),
    [(Opportunistic(), 0), (Optimal(), 0), (Opportunistic(risk=1), 1)],
    ids=["safe", "plan", "rash"],
)
def test_a_file_waits_for_a_likely_better_rate_only_at_a_high_risk(run, write, policy, missed):
    write("log.csv", "time_s,rate_mbps\n0,10\n10,0\n20,0\n30,0\n")
    downlink = {"users": {"rates": "log.csv", "file_mbyte": 2, "deadline_s": 30}, "forecast": {"by": MayFail()}}
    assert run({"downlink": downlink}, [policy]).trials.loc[0, "missed"] == missed


def test_the_guard_brings_a_plan_forward_by_the_doubt(run, write):
    class AtTheEnd(netsim.Planner):
        def plan(self, forecast):
            return np.eye(forecast.cell.shape[1])[-1:] / np.maximum(forecast.normalised_rate, 1e-9)

    write("log.csv", "time_s,rate_mbps\n0,10\n10,0\n20,0\n30,0\n")
    downlink = {"users": {"rates": "log.csv", "file_mbyte": 1, "deadline_s": 30}, "forecast": {"by": MayFail()}}
    policies = [AtTheEnd(), {"use": AtTheEnd(), "guard": False, "label": "literal"}]
    assert run({"downlink": downlink}, policies).trials["missed"].tolist() == [0, 1]


def test_a_video_in_doubt_skips_dips_and_sits_out_an_outage_that_no_future_held(run, write):
    class Unsure(netsim.Forecaster):
        def predict(self, history):
            later = np.where(np.arange(history.ahead), np.array([0.3, 3])[:, None, None], 1)
            return later * history.rate_bps[:, -1:].clip(5e6 * (np.arange(history.ahead) > 0))

    # 10 Mbit/s but for every fifth second, and next to nothing from 60 to 80 s.
    mbps = [0.01 if 60 <= t < 80 else 0.5 if t % 5 == 4 else 10 for t in range(121)]
    write("log.csv", "time_s,rate_mbps\n" + "".join(f"{t},{each}\n" for t, each in enumerate(mbps)))
    users = {"rates": "log.csv", "stay_s": 120, "video": {"bitrate_mbps": 2, "buffer_s": 30}}
    own = run({"downlink": {"users": users, "forecast": {"by": Unsure()}}}, ["opportunistic"]).trials.loc[0]
    assert own["stall_s"] == 0
    assert own["transmission_time_s"] <= 120 * 2 / 10 + 3  # all but the first few dips go at the full rate


def test_with_a_useless_forecast_it_misses_no_more_than_edf_and_still_saves_time(run):
    change = {"downlink.users.duration_s": 130, "downlink.forecast.gain_error_db": 30, "bounds": False}
    mean = means(run("highway", ["edf", "opportunistic"], overrides=change))
    assert mean.loc["opportunistic", "missed"] <= mean.loc["edf", "missed"] + 0.005
    assert mean.loc["opportunistic", "transmission_time_s"] < 0.8 * mean.loc["edf", "transmission_time_s"]


@pytest.mark.parametrize("error_db", [15, 30])
def test_in_doubt_a_crowd_of_videos_waits_no_longer_than_under_proportional_fair(run, error_db):
    change = {
        "downlink.users.stay_s": 40,
        "downlink.channel.shadowing": {},
        "downlink.forecast.gain_error_db": error_db,
    }
    mean = means(run("video", ["proportional-fair", "opportunistic"], overrides=change | {"bounds": False}))
    waited_s = mean["startup_s"] + mean["stall_s"]
    assert waited_s["opportunistic"] <= waited_s["proportional-fair"]
