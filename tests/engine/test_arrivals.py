import numpy as np
import pandas as pd
import pytest
from scipy import stats

import netsim
from netsim.engine.downlink.forecasting.forecasts import forecast, typical_forecast
from netsim.engine.downlink.radio.slot_sinr import rates_alone
from netsim.engine.downlink.radio.tracks import first_batch
from netsim.engine.simulation import simulate
from netsim_policies.downlink.optimal import Optimal

SHORT = {"downlink__users__duration_s": 40, "downlink__users__warmup_s": 10}


def test_arrivals_are_poisson_in_any_slot_and_classes_have_their_shares(model):
    requests = model("highway", downlink__users__duration_s=5000).world(0).requests
    assert len(requests) == pytest.approx(10_000, abs=400)
    assert stats.kstest(np.diff(requests.arrival) / 100, stats.expon(scale=0.5).cdf).statistic < 0.025
    assert len(set(requests.arrival % 100)) == 100
    assert set(zip(requests.request_class, requests.file_bits, requests.deadline - requests.arrival, strict=True)) == {
        (0, 1.6e6, 200),
        (1, 8e7, 6000),
    }
    assert requests.request_class.mean() == pytest.approx(0.7, abs=0.02)


def test_classes_are_scored_one_by_one_and_the_warm_up_not_at_all(run):
    results = run("highway", ["edf", "optimal"], **SHORT)
    assert results.users["arrival_s"].min() >= 10
    assert results.users["user"].min() > 5
    for (policy, kind), own in results.users.groupby(["policy", "class"]):
        row = results.trials.set_index("policy").loc[policy]
        assert [row[f"{kind}.transmission_time_s"], row[f"{kind}.requests"]] == pytest.approx(
            [own["transmission_time_s"].mean(), len(own)]
        )
    assert results.trials[["plan_bound_s", "planned_time_s"]].isna().all(axis=None)
    assert (results.trials["transmission_time_s"] > results.trials["slot_bound_s"]).all()


@pytest.mark.parametrize("fading", ["rayleigh", "own.py:fading"])
def test_the_size_of_a_batch_of_users_changes_nothing(run, monkeypatch, write, fading):
    write("own.py", "def fading(time_s, antennas, rng):\n    return rng.gamma(antennas, size=len(time_s))")
    change = SHORT | {"downlink__channel__fading": fading, "downlink__channel__interference": True}
    whole = run("highway", ["proportional-fair", "optimal"], **change)
    monkeypatch.setattr("netsim.engine.downlink.radio.tracks._BATCH_USERS", 3)
    batched = run("highway", ["proportional-fair", "optimal"], **change)
    pd.testing.assert_frame_equal(whole.users, batched.users, check_exact=True)
    assert whole.trials["slot_bound_s"].equals(batched.trials["slot_bound_s"])


def test_a_planner_plans_on_each_arrival_and_on_schedule_within_the_horizon(model):
    seen = []

    class Watching(Optimal):
        def plan(self, forecast):
            seen.append(forecast)
            return super().plan(forecast)

    world = model("highway", **SHORT).world(0)
    assert simulate(world, Watching(rates="paper")).scores["missed"] == 0
    slots = {round(each.now_s * 100) for each in seen}
    assert slots >= {*world.requests.arrival[world.requests.arrival < max(slots)], *range(500, 4000, 500)}
    assert all(slot % 500 == 0 for slot in slots - set(world.requests.arrival))
    assert max(each.rate_bps.shape[1] for each in seen) == 31
    for each in seen:
        assert each.usable.sum(axis=1) == pytest.approx(np.minimum(each.deadline_s - each.now_s, each.capacity.sum()))


def test_a_plan_made_inside_a_frame_fits_what_is_left_of_it(model):
    world = model("pra-busy", downlink__users__count=70).world(0)
    tracks = first_batch(world)
    late = forecast(world, tracks, tracks.user, world.requests.file_bits, 80)
    assert late.load(Optimal(rates="paper").plan(late))[:, 0].max() == pytest.approx(0.2)


def test_on_frame_can_ask_to_be_called_sooner(model, steady):
    times = []

    class Eager(netsim.Scheduler):
        def on_frame(self, slot, forecast):
            times.append(slot.now_s)
            return 0.4

        def priority(self, slot):
            return slot.rate_bps

    simulate(model(steady(count=1, file_mbyte=2)).world(0), Eager())
    assert times == pytest.approx([0, 0.4, 0.8, 1, 1.4])


def test_forecast_errors_grow_with_the_lead_and_persist(model, steady):
    world = model(steady(count=4000), downlink__forecast={"gain_error_db": 3}).world(0)
    tracks = first_batch(world)
    first, second = (
        10 * np.log10(2 ** (forecast(world, tracks, tracks.user, np.ones(4000), now).rate_bps / 1e7) - 1)
        for now in (0, 100)
    )
    assert first.std(axis=0) == pytest.approx(3 * np.sqrt(1 - np.exp(-2 * np.arange(30) / 5)), abs=0.12)
    assert np.corrcoef(first[:, 20], first[:, 22])[0, 1] == pytest.approx(np.exp(-2 / 5), abs=0.04)
    assert np.corrcoef(first[:, 10], second[:, 9])[0, 1] > 0.98


def test_bandwidth_errors_are_a_cells_own_and_leave_the_slots_alone(run, model, steady):
    errors = []
    for trial in range(300):
        world = model(steady(count=2), downlink__forecast={"bandwidth_error": 0.2}).world(trial)
        one, other = forecast(world, first_batch(world), np.arange(2), np.ones(2), 0).rate_bps
        assert np.array_equal(one, other)
        errors.append(one[-1] / 1e7 - 1)
    assert np.std(errors) == pytest.approx(0.2, rel=0.15)
    trials = run("pra", ["edf", "optimal"], trials=2, sweep={"downlink.forecast.bandwidth_error": [0, 0.5]}).trials
    assert trials.groupby(["policy", "trial"])["transmission_time_s"].nunique().tolist() == [1, 1, 2, 2]
    assert trials.groupby("trial")["plan_bound_s"].nunique().tolist() == [1, 1]


def test_sampled_rates_have_the_slots_distribution(model):
    world = model("pra", downlink__cells__antennas=2).world(0)
    typical = typical_forecast(world)
    samples = typical.sample_rates(np.random.default_rng(0), 256)
    assert samples.mean(axis=2) == pytest.approx(typical.expected_rate_bps, rel=0.03)
    real = np.array([rates_alone(world, first_batch(world), row)[0].sum(axis=1) for row in range(40)]).reshape(
        40, 30, 100
    )
    assert samples.std(axis=2).mean() == pytest.approx(real.std(axis=2, ddof=1).mean(), rel=0.03)


def test_a_trial_without_requests_has_no_scores_and_is_no_failure(run, steady):
    results = run(steady(arrivals_per_s=0.1, duration_s=7), ["edf", "optimal"], trials=12, out="out")
    assert set(results.trials["requests"] == 0) == {True, False}
    assert results.trials["transmission_time_s"].isna().equals(results.trials["requests"] == 0)
    assert 0 < results.summary.set_index("metric").loc["transmission_time_s", "trials"].max() < 12
    assert (results.trials["utilisation"] == 0).equals(results.trials["requests"] == 0)  # an idle network counts
