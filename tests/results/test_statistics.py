import numpy as np
import pandas as pd
import pytest
from scipy import stats

import netsim
from netsim.results import statistics
from netsim.results.ranking import rank
from netsim.results.tables import Group
from netsim.scenario.rank import Goal


def test_the_summary_has_students_interval(run):
    results = run("pra", ["edf"], trials=12)
    row = results.summary.set_index("metric").loc["transmission_time_s"]
    values = results.trials["transmission_time_s"]
    assert [row["ci_low"], row["ci_high"]] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert (row["mean"], row["trials"]) == (pytest.approx(values.mean()), 12)


def test_compare_is_the_paired_t_interval(run):
    results = run("roadside", ["edf", "max-rate", "lcpa"], trials=12)
    row = results.compare("edf").set_index("metric").loc["transmission_time_s"]
    time_s = results.trials.pivot(index="trial", columns="policy", values="transmission_time_s")
    assert row["policy"] == "max-rate"
    assert [row["ci_low"], row["ci_high"]] == pytest.approx(
        stats.ttest_rel(time_s["max-rate"], time_s["edf"]).confidence_interval()
    )
    with pytest.raises(netsim.InputError, match="Did you mean 'edf'"):
        results.compare("edff")


@pytest.mark.parametrize("missed", [[0] * 10, [0] * 9 + [0.025], [1] * 10, [1] * 9 + [0.5]])
def test_a_share_is_never_certain_and_stays_between_0_and_1(missed):
    trials = pd.DataFrame({"missed": missed, "requests": 40})
    _, low, high, _ = statistics.estimate(trials, "missed")
    exact = stats.binomtest(round(40 * sum(missed)), 400).proportion_ci()
    assert 0 <= low <= exact.low + 1e-9 < exact.high - 1e-9 <= high <= 1
    assert statistics.difference(trials, trials, "missed").ci_high > 0


def test_means_differences_and_ratios_are_over_requests(run):
    classes = {"small": {"share": 0.8}, "large": {"share": 0.2, "file_mbyte": 40, "deadline_s": 4}}
    users = {"count": {"uniform": [1, 30]}, "classes": classes}
    results = run({"downlink": {"users": users}}, ["edf", "max-rate"], trials=12)
    summary, compared = results.summary.set_index(["policy", "metric"]), results.compare("edf").set_index("metric")
    for prefix, own in [("", results.users), *((f"{name}.", own) for name, own in results.users.groupby("class"))]:
        for metric in ("transmission_time_s", "missed", "completion_time_s"):
            edf, other = own.groupby("policy")[metric].mean()
            assert summary.loc[("edf", prefix + metric), "mean"] == pytest.approx(edf)
            assert compared.loc[prefix + metric, "difference"] == pytest.approx(other - edf)
    edf, other = results.groups[0].trials.values()
    means = results.users.groupby("policy")["completion_time_s"].mean()
    ratio = statistics.relative(other, "completion_time_s", edf["completion_time_s"])
    assert ratio.mean == pytest.approx(means["max-rate"] / means["edf"] - 1)


@pytest.mark.parametrize("bad", [0, 1, 7, 20])
def test_trials_that_miss_all_or_nothing_get_the_exact_interval_over_trials(bad):
    trials = pd.DataFrame({"missed": np.arange(20) < bad, "requests": 40})
    _, low, high, _ = statistics.estimate(trials, "missed")
    exact = stats.binomtest(bad, 20).proportion_ci()
    assert (low, high) == pytest.approx(exact, abs=0.05 if 0 < bad < 20 else 1e-9)


@pytest.mark.parametrize("chance", [0.01, 0.05, 0.15, 0.5, 1])
def test_the_interval_of_missed_covers_when_misses_come_in_bursts(chance):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        trials = pd.DataFrame({"missed": (rng.random(20) < chance) * rng.beta(1, 4, 20), "requests": 48})
        _, low, high, _ = statistics.estimate(trials, "missed")
        covered += low <= chance / 5 <= high
    assert covered >= 180


def test_the_charge_never_decides_a_star():
    def group(charged_s):
        columns = {"missed": 0.0, "requests": 10, "transmission_time_s": [1.0, 1.1, 1.2]}
        leader = pd.DataFrame(columns | {"charged_time_s": 0.0})
        other = pd.DataFrame(columns | {"charged_time_s": charged_s}).eval(
            "transmission_time_s = transmission_time_s + 1"
        )
        return Group(
            {}, "downlink", {"leader": leader, "other": other}, {}, Goal("transmission_time_s", safe=("missed",))
        )

    assert [rank(group(charged_s)).best for charged_s in (0.5, 1.0, 1.5)] == ["leader", None, None]


def test_the_interval_of_a_ratio_covers_the_truth_95_times_in_100():
    rng = np.random.default_rng(0)
    covered = 0
    for _ in range(2000):
        base = rng.gamma(9, size=40)
        _, low, high, _ = statistics.excess(base + rng.normal(4.5, 1, 40), base)
        covered += low < 0.5 < high
    assert 0.93 < covered / 2000 < 0.97


class Idle(netsim.Scheduler):
    def priority(self, slot):
        return np.where(slot.rate_bps > 1.5e8, slot.rate_bps, -np.inf)


def test_a_policy_that_misses_more_is_marked_and_never_best(run):
    (group,) = run(
        "pra", ["edf", "max-rate", Idle()], trials=6, downlink__users__deadline_s=8, downlink__users__grace_s=0
    ).groups
    assert (set(rank(group).unsafe), rank(group).best) == ({"Idle"}, "max-rate")


def test_nobody_is_best_without_a_clear_lead(run):
    (group,) = run(
        "pra", ["edf", "optimal", {"use": "optimal", "method": "interior-point", "label": "ip"}], trials=6
    ).groups
    assert rank(group).best is None
    assert rank(run("pra", ["edf", "optimal"], trials=1).groups[0]).best is None
