import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import netsim
from netsim.results import statistics
from netsim.results.group import Group
from netsim.results.ranking import rank
from netsim.scenario.goals import Goal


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
    means = results.users.groupby("policy")["completion_time_s"].mean()
    ratio = results.groups[0].relative("max-rate", "edf", "completion_time_s")
    assert ratio.mean == pytest.approx(means["max-rate"] / means["edf"] - 1)


def missed(shares, requests=10):
    return statistics.estimate(pd.DataFrame({"missed": shares, "requests": requests}), "missed")


@pytest.mark.parametrize("bad", [0, 1, 7, 20])
def test_lone_users_get_at_least_the_exact_interval(bad):
    exact = stats.binomtest(bad, 20).proportion_ci()
    assert missed(np.arange(20) < bad, 1)[1:3] == pytest.approx(exact, abs=0.03 if 0 < bad < 20 else 1e-9)


@pytest.mark.parametrize(("shares", "unseen"), [([0] * 20, 0.1), ([0, 0.02, 0.05], 0.2), ([0.3, 0.5, 0.2, 0.3], 0.7)])
def test_the_upper_end_is_the_empirical_likelihoods_with_one_worse_trial(shares, unseen):
    requests = 1e6 * (1 + np.arange(len(shares)) % 3 * any(shares))
    values, weights = np.append(shares, unseen), np.append(requests, requests.mean())
    likely = {"type": "ineq", "fun": lambda x: stats.chi2.ppf(0.95, 1) + 2 * np.log(len(x) * special.softmax(x)).sum()}
    found = optimize.minimize(
        lambda x: -np.average(values, weights=weights * np.exp(x)), 0 * values, constraints=likely, tol=1e-12
    )
    assert missed(shares, requests).ci_high == pytest.approx(-found.fun, rel=1e-4)
    assert missed(1 - np.array(shares), requests).ci_low == pytest.approx(1 + found.fun, rel=1e-4)


def test_the_interval_of_missed_starts_under_2_percent_and_rises_with_every_miss():
    rng = np.random.default_rng(0)
    for requests in (10, rng.integers(1, 50, 20)):
        shares, ends = np.zeros(20), []
        for trial in [*range(20), *rng.integers(20, size=100)]:
            ends.append(missed(shares, requests)[1:3])
            shares[trial] = min(shares[trial] + 10 ** rng.uniform(-5, 0), 1)
        assert ends[0][0] == 0 < ends[0][1] <= 0.02
        assert np.diff(ends, axis=0).min() > -1e-8


@pytest.mark.parametrize("chance", [0.01, 0.05, 0.15, 0.5, 1])
def test_the_interval_of_missed_covers_when_misses_come_in_bursts(chance):
    """At its worst, with 3 bursts expected, it covers 91 times in 100."""
    rng = np.random.default_rng(0)
    found = [missed((rng.random(20) < chance) * rng.beta(1, 4, 20), 48) for _ in range(200)]
    assert sum(low <= chance / 5 <= high for _, low, high, _ in found) >= (170 if chance == 0.15 else 180)


def test_unseen_bursts_widen_a_difference_away_from_zero_only():
    none, some = (pd.DataFrame({"missed": [share] * 20, "requests": 1e6}) for share in (0, 0.01))
    high = missed([0.01] * 20, 1e6).ci_high
    assert statistics.difference(some, none, "missed")[:3] == pytest.approx([0.01, 0.01, high])
    assert statistics.difference(none, some, "missed")[:3] == pytest.approx([-0.01, -high, -0.01])
    assert statistics.difference(none, none, "missed")[1:3] == pytest.approx([-0.0193, 0.0193], abs=1e-4)
    assert np.isnan([missed([0.1]).ci_high, statistics.difference(some[:1], none[:1], "missed").ci_high]).all()
    assert missed([0, 0]).ci_high > 0


def test_a_weighted_mean_has_the_interval_of_a_ratio_of_sums():
    """It is 14 / 4. The residuals 2 - 3.5 and 12 - 3 × 3.5 have a standard error of 1.5, over a mean weight of 2."""
    trials = pd.DataFrame({"completion_time_s": [2, 4, np.nan, 9], "requests": [1, 3, 5, 0]})
    half = stats.t.ppf(0.975, 1) * 0.75
    assert statistics.estimate(trials, "completion_time_s") == pytest.approx([3.5, 3.5 - half, 3.5 + half, 2])
    assert statistics.estimate(trials[2:], "completion_time_s").trials == 0


@pytest.mark.parametrize(
    ("metric", "counts"),
    [
        ("stall_s", {"requests": 9, "video_users": [1, 3], "file_users": [8, 6]}),
        ("missed", {"requests": 9, "file_users": [1, 1], "packets_users": [0, 2], "video_users": [8, 6]}),
        ("missed", {"requests": [1, 3], "file_users": np.nan}),
        ("a.missed", {"requests": 9, "a.requests": [1, 3], "file_users": 9}),
        ("block_errors", {"requests": 9, "first_attempts": [1, 3]}),
        ("spectral_efficiency", {"requests": 9, "granted_hz_s": [1, 3]}),
        ("plan_overload", {"requests": [2, 1], "planned_time_s": [1, 6]}),
    ],
)
def test_a_trial_counts_by_what_its_value_is_a_mean_over(metric, counts):
    trials = pd.DataFrame({metric: [0.2, 0.6]} | counts)
    assert statistics.estimate(trials, metric).mean == pytest.approx(0.5)
    assert statistics.estimate(trials, metric, own=[metric]).mean == pytest.approx(0.4)


def test_each_policys_ratio_is_over_its_own_denominator():
    one, other = (pd.DataFrame({"block_errors": [0.2, 0.6], "first_attempts": each}) for each in ([1, 3], [3, 1]))
    assert statistics.difference(one, other, "block_errors").mean == pytest.approx(0.5 - 0.3)
    assert statistics.relative(one, "block_errors", other, "block_errors").mean == pytest.approx(0.5 / 0.3 - 1)


def test_a_runs_spectral_efficiency_is_all_bits_over_all_air_time(run):
    results = run("pra", ["edf"], trials=3, downlink__cells__residual_mhz=10, downlink__cells__residual_sd=0)
    bits, time_s = results.users[["delivered_bits", "transmission_time_s"]].sum()
    assert results.groups[0].estimate("edf", "spectral_efficiency").mean == pytest.approx(bits / time_s / 1e7)


def test_an_interval_keeps_to_what_its_metric_can_be():
    trials = pd.DataFrame(dict.fromkeys(["utilisation", "stall_s", "qoe"], (0.0, 1.0)) | {"requests": 1})
    half = stats.t.ppf(0.975, 1) / 2
    assert statistics.estimate(trials, "utilisation")[1:3] == (0, 1)
    assert statistics.difference(trials, 1 - trials, "utilisation")[1:3] == (-1, 1)
    assert statistics.estimate(trials, "stall_s")[1:3] == pytest.approx([0, 0.5 + half])
    assert statistics.estimate(trials, "qoe")[1:3] == pytest.approx([0.5 - half, 0.5 + half])


def test_a_ratio_is_over_the_trials_that_have_both_and_needs_a_base():
    assert statistics.excess(np.array([3, 6, 50.0]), np.array([2, 4, np.nan])) == pytest.approx([0.5, 0.5, 0.5, 2])
    assert statistics.excess(np.ones(2), np.zeros(2)).trials == 0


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
