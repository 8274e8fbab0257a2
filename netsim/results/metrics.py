"""The built-in metrics: their order, and how they are named and scaled for people."""

from typing import NamedTuple


class Metric(NamedTuple):
    title: str
    unit: str = ""
    share: bool = False
    """Whether it lies between 0 and 1."""


METRICS = {
    "downlink": {
        "transmission_time_s": Metric("transmission time", "s"),
        "missed": Metric("deadlines missed", share=True),
        "completion_time_s": Metric("completion time", "s"),
        "undelivered": Metric("undelivered", share=True),
        "utilisation": Metric("utilisation", share=True),
        "planned_time_s": Metric("planned time", "s"),
        "plan_overload": Metric("plan overload", share=True),
        "plan_shortfall": Metric("plan shortfall", share=True),
        "plan_bound_s": Metric("plan bound", "s"),
        "slot_bound_s": Metric("slot bound", "s"),
        "requests": Metric("requests"),
        "unreachable": Metric("requests with no rate"),
    },
    "uplink": {
        "classification_error": Metric("classification error", share=True),
        "objective": Metric("objective"),
        "objective_bound": Metric("objective bound"),
        "sum_rate_bps": Metric("sum rate", "bit/s"),
        "measured_error": Metric("measured error", share=True),
    },
}
MAIN = {"downlink": "transmission_time_s", "uplink": "classification_error"}
"""The metric that policies are ranked by."""
BOUNDS = ("plan_bound_s", "slot_bound_s", "objective_bound")
NOT_METRICS = ("trial", "policy", "link", "decision_time_s")
"""The other columns of the trials table, after the swept keys."""
BUILT_IN = METRICS["downlink"] | METRICS["uplink"]


def describe(name: str) -> Metric:
    """Also of a class's metric, `class.metric`, and of a user's own."""
    kind, _, base = name.rpartition(".")
    if name == "decision_time_s":
        return Metric("decision time", "s")
    if base not in BUILT_IN:
        return Metric(name)
    return BUILT_IN[base]._replace(title=f"{BUILT_IN[base].title}, {kind}") if kind else BUILT_IN[base]
