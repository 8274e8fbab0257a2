"""The built-in metrics: their order, and how they are named, scaled and shown to people."""

from collections.abc import Collection
from typing import NamedTuple


class Metric(NamedTuple):
    title: str
    unit: str = ""
    share: bool = False
    """Whether it lies between 0 and 1."""
    per_request: bool = False
    """Whether a trial's value is a mean over its requests, so that it counts by their number."""
    over: tuple[str, ...] = ()
    """For another ratio, the columns whose product is a trial's denominator, so that it counts by that."""
    percentile: bool = False
    """Whether it is taken over the users or packets of all trials together."""
    bursty: bool = False
    """Whether it is a share that a few bad trials can dominate."""
    users: tuple[str, ...] = ()
    """In mixed traffic, the columns that count the users whom it is a mean over, if it isn't over all."""
    added: bool = False
    """Whether the trials table has it only where it has a value. A user's metric of the same name replaces it."""
    high: bool = False
    """Whether more is better."""
    slack: float = 0.0
    """As a `safe` metric: a difference that is too small to count, unless the paired interval shows it."""
    negligible: float = 0.0
    """And one that is too small to count even then."""
    needs: str = ""
    """A setting without which it isn't scored, as `dotted.key: value`."""
    table: str = "More scores"
    """The title of the table that shows it, or MAIN, or nothing. A ranked metric's whole table joins the main one.
    The terminal leaves out those in `REPORT_ONLY`."""
    drawn: bool = True
    """Whether the report draws it even where it isn't ranked."""
    if_any: bool = False
    """Whether it is shown only where it isn't all zeros."""
    by_class: bool = False
    """Whether each class's or task's is shown, even where it isn't ranked."""
    bound: str = ""
    """The metric that it can't be below."""


MAIN, OWN, PLANS, THROUGHPUT, VIDEO, PACKETS = "main", "own", "Plans", "Throughput", "Video", "Packets"
DETAILS = "Details"
REPORT_ONLY = (THROUGHPUT, DETAILS)
"""The tables that the terminal leaves out."""
_FILES, _VIDEO, _PACKETS = ("file_users",), ("video_users",), ("packets_users",)
_DUE = _FILES + _PACKETS
COUNTS = ("requests", *_FILES, *_VIDEO, *_PACKETS, "first_attempts", "granted_hz_s", "foreseen_bits")
"""They weigh the trials, and are no scores."""
METRICS = {
    "downlink": {
        "transmission_time_s": Metric(
            "transmission time", "s", per_request=True, table=MAIN, by_class=True, bound="slot_bound_s"
        ),
        "missed": Metric(
            "deadlines missed", share=True, per_request=True, bursty=True, users=_DUE, table=MAIN, by_class=True
        ),
        "completion_time_s": Metric("completion time", "s", per_request=True, users=_FILES, table=MAIN, drawn=False),
        "undelivered": Metric(
            "undelivered", share=True, per_request=True, bursty=True, users=_DUE, table=MAIN, drawn=False, if_any=True
        ),
        "charged_time_s": Metric(
            "charged time", "s", per_request=True, users=_FILES, table=MAIN, drawn=False, if_any=True
        ),
        "stall_s": Metric(
            "stall time", "s", per_request=True, users=_VIDEO, added=True, slack=0.1, table=VIDEO, by_class=True
        ),
        "startup_s": Metric(
            "startup time", "s", per_request=True, users=_VIDEO, added=True, negligible=0.5, table=VIDEO, drawn=False
        ),
        "bitrate_bps": Metric("bitrate", "bit/s", per_request=True, users=_VIDEO, added=True, high=True, table=VIDEO),
        "qoe": Metric("QoE", per_request=True, users=_VIDEO, added=True, high=True, table=VIDEO, drawn=False),
        "delay_s": Metric("delay", "s", per_request=True, users=_PACKETS, added=True, table=PACKETS, drawn=False),
        "delay_p99_s": Metric(
            "99th percentile of delay", "s", percentile=True, added=True, table=PACKETS, by_class=True
        ),
        "satisfied": Metric(
            "users satisfied",
            share=True,
            per_request=True,
            bursty=True,
            users=_PACKETS,
            added=True,
            high=True,
            table=PACKETS,
        ),
        "throughput_bps": Metric(
            "throughput", "bit/s", per_request=True, added=True, high=True, table=THROUGHPUT, drawn=False
        ),
        "edge_throughput_bps": Metric(
            "edge throughput", "bit/s", percentile=True, added=True, high=True, table=THROUGHPUT, drawn=False
        ),
        "file_throughput_bps": Metric(
            "user-perceived throughput",
            "bit/s",
            per_request=True,
            users=_DUE,
            added=True,
            high=True,
            table=THROUGHPUT,
            drawn=False,
        ),
        "edge_file_throughput_bps": Metric(
            "edge user-perceived throughput",
            "bit/s",
            percentile=True,
            added=True,
            high=True,
            table=THROUGHPUT,
            drawn=False,
        ),
        "utility": Metric("utility", "bit/s", per_request=True, added=True, high=True, table=THROUGHPUT, drawn=False),
        "fairness": Metric("fairness", added=True, high=True, table=THROUGHPUT, drawn=False),
        "energy_j": Metric("energy", "J", added=True, needs="downlink.cells.energy: {}", table=MAIN),
        "block_errors": Metric(
            "block errors", share=True, over=("first_attempts",), added=True, table=THROUGHPUT, drawn=False
        ),
        "spectral_efficiency": Metric(
            "spectral efficiency",
            "bit/s/Hz",
            over=("granted_hz_s",),
            added=True,
            high=True,
            table=THROUGHPUT,
            drawn=False,
        ),
        "handovers": Metric("handovers", per_request=True, added=True, table=DETAILS, drawn=False),
        "forecast_error": Metric(
            "forecast error", "%", over=("foreseen_bits",), added=True, table=DETAILS, drawn=False, if_any=True
        ),
        "forecast_coverage": Metric("forecast coverage", share=True, added=True, table=DETAILS, drawn=False),
        "utilisation": Metric("utilisation", share=True, table=MAIN, drawn=False),
        "offered_load": Metric("offered load", "%", table=MAIN, drawn=False),
        "planned_time_s": Metric("planned time", "s", per_request=True, table=PLANS, drawn=False, bound="plan_bound_s"),
        "plan_overload": Metric(
            "plan overload", share=True, over=("planned_time_s", "requests"), table=PLANS, drawn=False
        ),
        "plan_shortfall": Metric("plan shortfall", share=True, per_request=True, table=PLANS, drawn=False),
        "plan_bound_s": Metric("plan bound", "s", per_request=True, table=""),
        "slot_bound_s": Metric("slot bound", "s", per_request=True, table=""),
        "requests": Metric("requests", table=""),
        "file_users": Metric("users of files", added=True, table=""),
        "video_users": Metric("users of video", added=True, table=""),
        "packets_users": Metric("users of packets", added=True, table=""),
        "first_attempts": Metric("blocks sent", added=True, table=""),
        "foreseen_bits": Metric("bits in the frames that were forecast", added=True, table=""),
        "granted_hz_s": Metric("bandwidth and time granted", added=True, table=""),
        "unreachable": Metric("requests with no rate", table=""),
    },
    "uplink": {
        "classification_error": Metric("classification error", share=True, table=MAIN),
        "objective": Metric("objective", table=MAIN, bound="objective_bound"),
        "objective_bound": Metric("objective bound", table=""),
        "sum_rate_bps": Metric("sum rate", "bit/s", high=True, table=MAIN, drawn=False),
        "measured_error": Metric("measured error", share=True, needs="uplink.measure: true", table=MAIN, by_class=True),
    },
}
SOLVER_NOISE = 1e-6
"""The relative difference below which two scores, or a score and its bound, count as equal."""
NOT_METRICS = ("trial", "policy", "link", "decision_time_s")
"""The other columns of the trials table, after the swept keys."""
BUILT_IN = METRICS["downlink"] | METRICS["uplink"]
BOUNDS = tuple(metric.bound for metric in BUILT_IN.values() if metric.bound)


def describe(name: str, own: Collection[str] = ()) -> Metric:
    """Also of a class's metric, `class.metric`, and of a user's own. `own` names those, as they may hide a built-in."""
    kind, _, base = name.rpartition(".")
    if name == "decision_time_s":
        return Metric("decision time", "s", table="")
    if name in own or base not in BUILT_IN:
        return Metric(name, table=OWN)
    return BUILT_IN[base]._replace(title=f"{BUILT_IN[base].title}, {kind}", bound="") if kind else BUILT_IN[base]
