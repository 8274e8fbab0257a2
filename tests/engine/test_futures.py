"""Forecasts with several futures: a user's, the oracle's with errors, and `analogues`."""

import numpy as np
import pytest

import netsim
from netsim import InputError
from netsim.engine.downlink.forecasting.accuracy import forecast_scores
from netsim.engine.downlink.forecasting.forecasts import forecast
from netsim.engine.downlink.forecasting.training import forecaster_of
from netsim.engine.downlink.radio.tracks import first_batch
from netsim.scenario.load import load

BY = "downlink.forecast.by"


class Levels(netsim.Forecaster):
    """Each future is flat, at one of these rates."""

    def __init__(self, *mbps):
        self.mbps = mbps

    def predict(self, history):
        return 1e6 * np.array(self.mbps)[:, None, None] * np.ones((len(history.user), history.ahead))


def first(model, now=0):
    world = model.world(0)
    tracks = first_batch(world)
    return forecast(world, tracks, tracks.user, world.requests.file_bits, now, forecaster_of(model))


def log(mbps):
    return "time_s,rate_mbps\n" + "".join(f"{t},{each}\n" for t, each in enumerate(mbps))


def test_the_expected_rate_is_the_mean_of_the_futures_and_a_point_forecast_has_one(model):
    found = first(model("pra", **{BY: Levels(1, 2, 9)}))
    assert found.futures_bps.shape == (3, 40, 30)
    assert (found.futures_bps[:, 5, 5].tolist(), found.expected_rate_bps[5, 5]) == ([1e6, 2e6, 9e6], 4e6)
    exact = first(model("pra"))
    assert np.array_equal(exact.futures_bps, exact.expected_rate_bps[None])
    assert exact.cautious() is exact


def test_sampled_slots_come_from_all_futures_alike(model, steady):
    found = first(model(steady(count=2), **{BY: Levels(1, 2, 9)}))
    for count in (3, 12):
        samples = np.sort(found.sample_rates(np.random.default_rng(0), count))
        assert samples[1, 7] == pytest.approx(np.repeat([1e6, 2e6, 9e6], count // 3), rel=1e-3)


@pytest.mark.parametrize(
    ("mbps", "risk", "doubt", "planned_mbps"),
    [((9, 1, 10, 20), 0.25, 1, 1), ((9, 1, 10, 20), 0.5, 5 / 6, 35 / 6), ((7, 13), 0.1, 0.5, 8.5), ((7, 13), 1, 0, 10)],
)
def test_a_cautious_forecast_leans_to_the_worst_futures_by_what_they_lack(
    model, steady, mbps, risk, doubt, planned_mbps
):
    cautious = first(model(steady(count=1, deadline_s=20), **{BY: Levels(*mbps)})).cautious(risk)
    assert cautious.doubt == pytest.approx([doubt])  # all of it if they lack 60% of the mean, which is 10
    assert cautious.expected_rate_bps == pytest.approx(planned_mbps * 1e6)
    assert cautious.margin_s == pytest.approx([0.6 * doubt * 20])


def test_coverage_is_the_share_of_true_rates_within_the_central_futures(run, write):
    write("log.csv", log([4] * 6))
    scenario = {"downlink": {"users": {"rates": "log.csv", "deadline_s": 5}}}
    # Of ten futures, the central 80% end half way between the two lowest, and between the two highest.
    by = [Levels(1, *[6] * 9), Levels(3, *[6] * 9), Levels(*[1] * 9, 8), Levels(*[1] * 9, 6), Levels(4), "oracle"]
    trials = run(scenario, ["opportunistic"], sweep={BY: by}).trials
    np.testing.assert_equal(trials["forecast_coverage"].to_numpy(), [1, 0, 1, 0, np.nan, np.nan])
    assert trials[BY].nunique() == 6


@pytest.mark.parametrize("errors", [{"gain_error_db": 6}, {"bandwidth_error": 0.2}], ids=str)
def test_the_oracles_futures_follow_the_law_of_its_errors(model, errors):
    built = model("pra", downlink__forecast=errors)
    covered = [forecast_scores(built.world(trial))["forecast_coverage"] for trial in range(20)]
    assert np.mean(covered) == pytest.approx(0.8, abs=0.04)
    found = first(built)
    assert found.expected_rate_bps == pytest.approx(found.futures_bps.mean(axis=0))
    assert not np.ptp(found.futures_bps[:, :, 0], axis=0).any()


def test_analogues_foresee_a_rhythm_at_any_level(model, write):
    beat = [8, 8, 8, 4, 2, 1, 3]
    write("train.csv", log(beat * 400))
    write("test.csv", log(np.multiply(beat * 30, 2)))
    users = {"rates": "test.csv", "deadline_s": 200}
    by = {"use": "analogues", "train": "train.csv"}
    found = first(model({"downlink": {"users": users, "forecast": {"by": by, "horizon_s": 14}}}), now=70 * 100)
    assert found.futures_bps.shape == (64, 1, 14)
    assert np.median(found.futures_bps, axis=0)[0] == pytest.approx(2e6 * np.array(beat * 2), rel=0.03)


def test_the_results_say_when_the_logs_are_of_a_far_faster_network_or_a_column_is_left_out(run, write):
    write("train.csv", log(range(100, 199)))
    write("test.csv", "time_s,rate_mbps,cqi\n0,4,1\n1,4,n.a.\n5,4,1\n")
    scenario = {"downlink": {"users": {"rates": "test.csv", "deadline_s": 5}}}
    notes = " ".join(
        run(scenario, ["optimal"], sweep={BY: [{"use": "analogues", "train": "train.csv"}, Levels(1)]}).about.notes
    )
    assert "those logs is 148 Mbit/s, and that of the scored ones 4." in notes
    assert "test.csv, line 3: cqi is 'n.a.'" in notes


def test_analogues_learn_from_training_worlds_and_know_their_doubt(model):
    shadowed = {"downlink.channel.shadowing": {}, "downlink.users.deadline_s": 10}
    learned, plain = (model("pra", **shadowed, **{BY: by}) for by in ("analogues", "persistence"))
    scores = [forecast_scores(learned.world(trial)) for trial in range(4)]
    assert 0.7 < np.mean([each["forecast_coverage"] for each in scores]) < 0.9
    assert scores[0]["forecast_error"] < forecast_scores(plain.world(0))["forecast_error"]


@pytest.mark.parametrize(
    ("by", "fault"),
    [
        ("analogues", "very logs that are scored"),
        ({"use": "analogues", "train": "*.csv"}, "names test.csv, which is scored too"),
        ({"use": "analogues", "train": "copy.txt"}, "a drive of test.csv, which is scored too"),
        ({"use": "analogues", "train": "short.csv"}, "too little to learn from"),
        ({"use": "analogues", "train": "slow.txt"}, "column's own unit"),
        ({"use": "analogue", "train": "short.csv"}, "Did you mean 'analogues'"),
        (Levels(), r"\[draw, user, ahead\]"),
    ],
)
def test_what_cant_be_learned_from_is_refused(run, write, by, fault):
    for name, mbps in {
        "test.csv": range(99),
        "copy.txt": range(60, 199),
        "short.csv": [1, 2],
        "slow.txt": [1e-5] * 99,
    }.items():
        write(name, log(mbps))
    with pytest.raises(InputError, match=fault):
        run({"downlink": {"users": {"rates": "test.csv"}, "forecast": {"by": by}}}, ["optimal"])


def test_train_lies_beside_its_scenario_unless_it_is_an_own_forecasters_argument(write):
    path = write("study/s.yaml", "downlink: {forecast: {by: {use: analogues, train: logs/*.csv}}}")
    assert load(path).points[0].scenario.downlink.forecast.by.train.path == str(path.parent / "logs/*.csv")
    own = load(path, overrides={BY: {"use": "own.py:Mine", "train": "quick"}})
    assert own.points[0].scenario.downlink.forecast.by.arguments == {"train": "quick"}


@pytest.mark.usefixtures("no_figures")
def test_stored_results_follow_the_training_logs_an_instances_state_and_the_columns(run, write):
    class ByColumn(Levels):
        def predict(self, history):
            return super().predict(history) * history.columns["cqi"][:, -1:]

    def error(by, cqi=1, trained_on=range(99)):
        write("train.csv", log(trained_on))
        write("test.csv", f"time_s,rate_mbps,cqi\n0,4,{cqi}\n5,4,1\n")
        scenario = {"downlink": {"users": {"rates": "test.csv", "deadline_s": 5}, "forecast": {"by": by}}}
        return run(scenario, ["optimal"], out="out").trials.loc[0, "forecast_error"]

    assert [error(ByColumn(2)), error(ByColumn(3)), error(ByColumn(3), cqi=2)] == [0.5, 0.25, 0.5]
    by = {"use": "analogues", "train": "train.csv"}
    assert error(by) > error(by, trained_on=[4] * 99) == pytest.approx(0)


def test_a_history_has_the_logs_other_numbers_up_to_now(write):
    # Out of order, with decimal commas, blanks, text, a reading without a rate, and a file that lacks the column.
    write(
        "logs/a.csv",
        "time_s;rate_mbps;RSRP (dBm);mode\n1;2;;5G\n0,5;;-91,5;5G\n0;1;-;4G\n2;3;;5G\n3;4;-80;5G\n6;4;-70;5G\n",
    )
    write("logs/b.csv", log([50] * 7))
    users = {"rates": "logs/*.csv", "deadline_s": 4}
    history, _ = netsim.forecast_samples(
        {"downlink": {"users": users, "forecast": {"horizon_s": 1, "history_s": 2}}}, 99
    )
    assert list(history.columns) == ["RSRP (dBm)"]
    by_rate = {1: [np.nan] * 2, 2: [np.nan, -91.5], 3: [-91.5] * 2, 4: [-91.5, -80], 50: [np.nan] * 2}
    assert set(history.rate_bps[:, -1] / 1e6) == set(by_rate)
    np.testing.assert_equal(history.columns["RSRP (dBm)"], [by_rate[each] for each in history.rate_bps[:, -1] / 1e6])
    with pytest.raises(KeyError, match=r"RSRP \(dBm\)"):
        history.columns["RSRP"]
