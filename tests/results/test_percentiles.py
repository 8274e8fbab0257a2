"""Percentiles over the users and packets of all trials."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import netsim
from netsim.arrays import rows
from netsim.results import hdf
from netsim.results.percentiles import Percentile, percentile
from netsim.results.ranking import rank
from netsim.scenario.goals import Goal
from netsim.study.example import binned_delays

EDGE = "edge_throughput_bps"


def test_the_edge_is_that_of_all_users_in_every_table_and_mark(by_hand):
    """101 users get 0 to 100 bit/s from `files`, and twice that and 50 more from `full`. Trials' own edges mislead."""
    trial, rate = np.arange(101) % 5, np.arange(101.0)
    users = [
        {"policy": "files", "trial": trial, "delivered_bits": 2 * rate, "completion_time_s": 2.0 * (rate > 0)},
        {
            "policy": "full",
            "trial": trial,
            "delivered_bits": 1,
            "completion_time_s": 1,
            "throughput_bps": 2 * rate + 50,
        },
    ]
    trials = [{"policy": "files", EDGE: [9] * 6}, {"policy": "full", EDGE: [1] * 6}]
    results = by_hand(trials, goal=Goal(EDGE, True), users=users)
    hdf.write(results, Path("results.h5"))
    loaded = netsim.load_results(".")
    Path("results.h5").unlink()
    for each in (results, loaded):
        assert each.summary[["mean", "trials"]].to_numpy().tolist() == [[5, 6], [60, 6]]
        assert each.compare("files")["difference"].tolist() == [55]
        assert each.groups[0].relative("full", "files", EDGE).mean == 11
        assert rank(each.groups[0]).best == "full"
    assert loaded.compare("files").equals(results.compare("files"))


def test_the_delay_is_that_of_all_delivered_packets_and_of_each_class_at_each_point(by_hand):
    """Of 1,000 calls' packets 990 take 1 s. With 1,000 games' of 3 s, that is the percentile of all."""
    delays = {"policy": "a", "trial": [0, 0, 1, 1, 1], "class": ["call"] * 4 + ["game"]}
    delays |= {"packets": [990, 500, 5, 5, 1000]}
    delays = [{"x": x} | delays | {"delay_s": x * np.array([1, np.inf, 2, 4, 3])} for x in (1, 10)]
    names = ["delay_p99_s", "call.delay_p99_s", "game.delay_p99_s"]
    trials = [{"x": x, "policy": "a"} | dict.fromkeys(names, (0.0, 0.0)) for x in (1, 10)]
    assert by_hand(trials, ["x"], delays=delays).summary["mean"].tolist() == [3, 1, 3, 30, 10, 30]


def test_delays_are_kept_to_the_slot_or_to_three_digits():
    slots = np.array([1, 21, 999, 1001, 1010, 12345])
    delays = rows(**{"class": np.full(6, "")}, delay_s=slots * 5e-4, packets=np.ones(6, int))
    kept = binned_delays(delays, rows(packets=np.array([8]), missed_share=np.array([0.25])), 5e-4)
    assert kept["delay_s"] / 5e-4 == pytest.approx([1, 21, 999, 1010, 12400, np.inf])
    assert kept["packets"].tolist() == [1, 1, 1, 2, 1, 2]


@pytest.mark.parametrize("level", [0.05, 0.99])
def test_trials_that_agree_get_the_binomial_interval_of_order_statistics(level):
    ranks = np.arange(10_000)
    found = percentile(level, ranks % 4, ranks + 1.0).estimate()
    assert found[1:3] == pytest.approx(stats.binom.ppf([0.025, 0.975], 10_000, level) + np.array([0, 1]), abs=2)


def test_trials_that_differ_get_woodruffs_interval():
    """Of 100,000 values, the lower half are shared 3 to 2 between the odd and the even of 400 trials."""
    ranks = np.arange(100_000)
    trial = 2 * (ranks // 5 % 200) + (ranks % 5 < np.where(ranks < 50_000, 3, 2))
    inner = stats.sem(np.bincount(trial, ranks < 25_000) / 250) / np.sqrt(0.25 * 0.75)
    half = 100_000 * stats.t.ppf(0.975, 399) * inner * np.sqrt(0.05 * 0.95)
    _, low, high, _ = percentile(0.05, trial, ranks + 1.0).estimate()
    assert (high - low) / 2 == pytest.approx(half, rel=0.01)


def test_a_sample_too_small_for_its_percentile_says_so():
    """All of 71 values are above the 5th percentile 2.6 times in 100, and all of 367 below the 99th 2.501 times."""

    def ends(level, count, trials=2):
        return percentile(level, np.arange(count) % trials, np.full(count, 7.0)).estimate()[1:3]

    assert [ends(0.05, 71), ends(0.05, 72), ends(0.99, 368)] == [(0, 7), (7, 7), (7, 7)]
    assert np.isnan([*ends(0.99, 367), *ends(0.05, 500, trials=1)]).all()


@pytest.mark.parametrize(("surplus", "correlation"), [([1, -1, 0], 1), ([2, 0, -2], 0.5), ([0, 0, 0], 0)])
def test_a_difference_is_as_narrow_as_the_trials_are_paired(surplus, correlation):
    normal = stats.norm.ppf((np.arange(100) + 0.5) / 100)
    one, other = Percentile(30, 30 + 2 * normal, np.array([3, -3, 0])), Percentile(10, 10 + normal, np.array(surplus))
    half = 1.96 * np.sqrt(4 + 1 - 2 * 2 * correlation)
    assert one.difference(other) == pytest.approx([20, 20 - half, 20 + half, 3], abs=0.1)
    if correlation == 1:
        assert one.relative(other)[:3] == pytest.approx([2, 33.92 / 11.96 - 1, 26.08 / 8.04 - 1], abs=1e-3)
    assert one.relative(other._replace(value=0)).trials == 0


@pytest.mark.parametrize(("level", "trials", "size"), [(0.05, 100, 4), (0.05, 10, 40), (0.99, 20, 200)])
def test_the_intervals_cover_when_a_trials_values_are_alike(level, trials, size):
    rng, trial, truth = np.random.default_rng(0), np.repeat(np.arange(trials), size), np.exp(stats.norm.ppf(level))
    covered = np.zeros(2)
    for _ in range(200):
        shared, own = 0.5 * rng.normal(size=(2, trials))[:, trial] + 0.75**0.5 * rng.normal(size=(2, len(trial)))
        one = percentile(level, trial, np.exp(shared))
        other = percentile(level, trial, 2 * np.exp(0.8 * shared + 0.6 * own))
        covered += [each.ci_low <= truth <= each.ci_high for each in (one.estimate(), other.difference(one))]
    assert covered.min() >= 180


def test_a_runs_percentiles_are_its_users_and_its_rows_stay_their_own(run):
    three, two = (run("pra", ["edf"], trials=trials, downlink__users__count=4) for trials in (3, 2))
    rate_bps = three.users["delivered_bits"] / three.users["completion_time_s"]
    assert three.summary.set_index("metric")["mean"][EDGE] == pytest.approx(np.percentile(rate_bps, 5))
    assert three.trials[EDGE].tolist()[:2] == two.trials[EDGE].tolist()
