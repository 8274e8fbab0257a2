"""The summary, the comparison and the metrics' descriptions, from trials that are written by hand."""

import numpy as np
import pytest

import netsim
from netsim.report.scoreboard import boards
from netsim.results.metrics import BUILT_IN, describe

TIME = "transmission_time_s"


@pytest.fixture
def results(by_hand):
    world = {"x": 1, "requests": 5, "c.requests": 2, "offered_load": 1, "slot_bound_s": 1, "unreachable": [0, 3]}
    trials = [
        world | {"policy": "a", TIME: [1, 3], "planned_time_s": 1},
        world | {"policy": "b", TIME: [4, 6], "energy_j": 1},
        world | {"policy": "broken", TIME: [1, np.nan], "decision_time_s": [1, np.nan]},
        {"x": 1, "policy": "up", "link": "uplink", "objective": [1, 2], "unreachable": 0},
    ]
    return by_hand(trials, ["x"])


def test_the_summary_has_each_policys_own_metrics_and_no_mean_for_one_that_failed(results):
    means = {
        label: dict(zip(own["metric"], own["mean"], strict=True)) for label, own in results.summary.groupby("policy")
    }
    assert means["a"] == {"offered_load": 1, "slot_bound_s": 1, "unreachable": 1.5, TIME: 2, "planned_time_s": 1}
    assert means["up"] == {"objective": 1.5}
    assert means["broken"].keys() == means["a"].keys() | {"energy_j"}
    assert np.isnan(list(means["broken"].values())).all()


def test_a_comparison_is_of_the_scores_that_both_have_on_one_link(results):
    found = results.compare("a")[["x", "policy", "baseline", "metric", "difference", "trials"]].fillna(-9)
    assert found.to_numpy().tolist() == [[1, "b", "a", TIME, 3, 2], [1, "broken", "a", TIME, -9, 0]]
    assert results.compare("broken")["difference"].isna().all()


def test_each_link_has_one_baseline_by_default_its_first_policy(results):
    assert results.baselines() == {"downlink": "a", "uplink": "up"}
    assert results.baselines("b") == results.baselines(["b", "up", "b"]) == {"downlink": "b", "uplink": "up"}
    with pytest.raises(netsim.InputError, match="at most one"):
        results.baselines(["a", "b"])


def test_a_table_that_a_run_lacks_is_empty_but_has_its_columns(results):
    assert list(results.delays) == ["x", "trial", "policy", "class", "delay_s", "packets"]
    assert list(results.failures)[:3] == ["x", "policy", "failed_trials"]


def test_requests_out_of_reach_are_among_those_scored(results):
    assert "3 of 10 requests were out of reach, and score as users who got nothing." in next(boards(results)).notes


def test_a_class_shares_a_metrics_description_but_not_its_bound():
    assert describe(f"big.{TIME}") == describe(TIME)._replace(title="transmission time, big", bound="")
    assert describe("fairness", ["fairness"]).table == describe("mine").table == "own"
    assert describe("decision_time_s").unit == "s"


@pytest.mark.parametrize(
    ("trait", "names"),
    [
        (
            "high",
            "bitrate_bps qoe satisfied throughput_bps edge_throughput_bps fairness spectral_efficiency sum_rate_bps "
            "utility file_throughput_bps edge_file_throughput_bps",
        ),
        ("bursty", "missed undelivered satisfied"),
        ("percentile", "delay_p99_s edge_throughput_bps edge_file_throughput_bps"),
        (
            "share",
            "missed undelivered satisfied block_errors utilisation plan_overload plan_shortfall classification_error "
            "measured_error forecast_coverage",
        ),
        (
            "per_request",
            "transmission_time_s missed completion_time_s undelivered charged_time_s stall_s startup_s bitrate_bps qoe "
            "delay_s satisfied throughput_bps handovers planned_time_s plan_shortfall plan_bound_s slot_bound_s "
            "utility file_throughput_bps",
        ),
    ],
)
def test_the_traits_that_decide_a_number_or_a_mark(trait, names):
    assert {name for name, metric in BUILT_IN.items() if getattr(metric, trait)} == set(names.split())
