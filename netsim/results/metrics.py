"""The built-in metrics: their order, and how they are named and scaled for people."""

from typing import NamedTuple


class Metric(NamedTuple):
    title: str
    unit: str = ""
    share: bool = False
    """Whether it lies between 0 and 1."""
    per_request: bool = False
    """Whether a trial's value is a mean over its requests, so that it counts by their number."""
    bursty: bool = False
    """Whether it is a share that a few bad trials can dominate."""
    users: tuple[str, ...] = ()
    """In mixed traffic, the columns that count the users whom it is a mean over, if it isn't over all."""
    added: bool = False
    """Whether the trials table has it only where it has a value. A user's metric of the same name replaces it."""


_FILES, _VIDEO, _PACKETS = ("file_users",), ("video_users",), ("packets_users",)
_DUE = _FILES + _PACKETS
COUNTS = ("requests", *_FILES, *_VIDEO, *_PACKETS)
"""They weigh the trials, and are no scores."""
METRICS = {
    "downlink": {
        "transmission_time_s": Metric("transmission time", "s", per_request=True),
        "missed": Metric("deadlines missed", share=True, per_request=True, bursty=True, users=_DUE),
        "completion_time_s": Metric("completion time", "s", per_request=True, users=_FILES),
        "undelivered": Metric("undelivered", share=True, per_request=True, bursty=True, users=_DUE),
        "charged_time_s": Metric("charged time", "s", per_request=True, users=_FILES),
        "stall_s": Metric("stall time", "s", per_request=True, users=_VIDEO, added=True),
        "startup_s": Metric("startup time", "s", per_request=True, users=_VIDEO, added=True),
        "bitrate_bps": Metric("bitrate", "bit/s", per_request=True, users=_VIDEO, added=True),
        "qoe": Metric("QoE", per_request=True, users=_VIDEO, added=True),
        "delay_s": Metric("delay", "s", per_request=True, users=_PACKETS, added=True),
        "delay_p99_s": Metric("99th percentile of delay", "s", added=True),
        "satisfied": Metric("users satisfied", share=True, per_request=True, users=_PACKETS, added=True),
        "throughput_bps": Metric("throughput", "bit/s", per_request=True, added=True),
        "edge_throughput_bps": Metric("edge throughput", "bit/s", added=True),
        "fairness": Metric("fairness", added=True),
        "energy_j": Metric("energy", "J", added=True),
        "handovers": Metric("handovers", per_request=True, added=True),
        "utilisation": Metric("utilisation", share=True),
        "offered_load": Metric("offered load", "%"),
        "planned_time_s": Metric("planned time", "s", per_request=True),
        "plan_overload": Metric("plan overload", share=True),
        "plan_shortfall": Metric("plan shortfall", share=True, per_request=True),
        "plan_bound_s": Metric("plan bound", "s", per_request=True),
        "slot_bound_s": Metric("slot bound", "s", per_request=True),
        "requests": Metric("requests"),
        "file_users": Metric("users of files", added=True),
        "video_users": Metric("users of video", added=True),
        "packets_users": Metric("users of packets", added=True),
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
BOUND_OF = {"planned_time_s": "plan_bound_s", "transmission_time_s": "slot_bound_s", "objective": "objective_bound"}
BOUNDS = tuple(BOUND_OF.values())
SOLVER_NOISE = 1e-6
"""The relative difference below which two scores, or a score and its bound, count as equal."""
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
