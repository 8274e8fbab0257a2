"""Refusing a `rank` that names a metric which the run can't have, before anything is computed."""

from collections.abc import Iterator, Sequence
from typing import Any

from netsim.engine.trial import links_of
from netsim.errors import suggest
from netsim.policy.base import Planner
from netsim.results.metrics import METRICS
from netsim.scenario.distributions import extremes
from netsim.scenario.goals import goal_of
from netsim.scenario.schema import Scenario
from netsim.scenario.traffic import FILE, FULL_BUFFER, NAMES, VIDEO
from netsim.study.entrants import Checked
from netsim.world.downlink import DownlinkModel
from netsim.world.uplink import UplinkModel

_OF_A_PART = {
    "downlink": (
        *("transmission_time_s", "completion_time_s", "missed", "throughput_bps", "handovers", "requests"),
        *("stall_s", "startup_s", "bitrate_bps", "qoe", "delay_s", "delay_p99_s", "satisfied"),
        "file_throughput_bps",
    ),
    "uplink": ("measured_error",),
}
"""The metrics that each class or task has too."""
_PERCENTILE_OF = {"delay_p99_s": "delay_s", "edge_file_throughput_bps": "file_throughput_bps"}
_PLANS = "planned_time_s plan_overload plan_shortfall"


def check_goals(checked: Sequence[Checked], link: str) -> None:
    for name in dict.fromkeys(name for each in checked for name in _named(each.point.scenario, link)):
        if all(why_absent(each, link, name) for each in checked):
            raise checked[0].point.source.fault(f"{link}.rank", why_absent(checked[0], link, name))


def _named(scenario: Scenario, link: str) -> tuple[str, ...]:
    goal = goal_of(scenario, link)
    return goal.metric, *goal.safe


def why_absent(checked: Checked, link: str, name: str) -> str:
    """Empty if the point's trials can have this metric."""
    scenario, model = checked.point.scenario, checked.models.get(link)
    part, _, base = name.rpartition(".")
    metric = METRICS[link].get(base)
    has_own = any(link in links_of(code.value, scenario) for code in checked.metrics)
    # The names of the user's own are known only once they have run.
    if name == "decision_time_s" or (has_own and not part and (metric is None or metric.added)):
        return ""
    if metric is None or model is None:
        return f"the {link} has no metric {base!r}. {suggest(base, METRICS[link])}"
    if part and part not in model.parts:
        return f"there is no {model.part_noun} {part!r}. {suggest(part, model.parts)}"
    if part and base not in _OF_A_PART[link]:
        return f"{base} is scored for the whole {link}, and not for each {model.part_noun}"
    if metric.needs:
        section = scenario
        for key in metric.needs.partition(":")[0].split("."):
            section = getattr(section, key)
        if not section:
            return f"{name} is scored only with `{metric.needs}`. Add that."
    needs = _NEEDS[link](checked, model, part)
    return next(
        (f"{name} is scored only {when}" for names, met, when in needs if base in names.split() and not met), ""
    )


def _downlink(checked: Checked, model: DownlinkModel, part: str) -> Iterator[tuple[str, object, str]]:
    """Metrics, whether the point has what they need, and what that is."""
    config, users = model.config, model.config.users
    classes = zip(users.classes or [""], users.kinds, strict=True)
    kinds = {each.kind for name, each in classes if part in ("", name) and each.share}
    yield " ".join(_OF_A_PART["downlink"]), kinds, "for a class whose share is above 0"
    for name in METRICS["downlink"]:
        if wanted := METRICS["downlink"][_PERCENTILE_OF.get(name, name)].users:
            traffic = " or ".join(each.removesuffix("_users").replace("file", "files") for each in wanted)
            met = any(f"{NAMES[kind]}_users" in wanted for kind in kinds)
            yield name, met, f"for users of {traffic}, and there are none"
    yield "file_users video_users packets_users", kinds != {FILE}, "with other traffic than files"
    yield "offered_load", FULL_BUFFER not in kinds, "without full buffers, whose load has no end"
    yield "block_errors first_attempts", config.link.model == "nr", "on the NR link. Set downlink.link.model to nr."
    yield "spectral_efficiency granted_hz_s", not users.rates, "with a band, and measured rates have none"
    yield "handovers", model.cells > 1, "with several cells"
    policies = [each.policy for each in checked.entrants if each.policy.link == "downlink"]
    looks_ahead = any(each.uses_forecast() for each in policies)
    yield "forecast_error forecast_coverage foreseen_bits", looks_ahead, "for a policy that looks at the forecast"
    yield (
        "foreseen_bits",
        config.forecast.by != "oracle" or config.forecast.has_errors,
        "for a forecast that may be wrong",
    )
    yield "forecast_coverage", config.forecast.may_have_several, "for a forecast with several futures"
    yield _PLANS, any(isinstance(each, Planner) for each in policies), "for a planner, and none is run"
    yield "plan_bound_s slot_bound_s", model.bounds, "with `bounds: true`"
    yield "slot_bound_s", model.slot_bounds and kinds <= {FILE, VIDEO}, "for files and video on Shannon's link"
    at_once = users.count or (model.trace and not model.trace.appears_s[model.trace.first_drives].any())
    yield (
        f"{_PLANS} plan_bound_s",
        kinds == {FILE} and at_once and not users.arrivals_per_s,
        "for files that all come at time 0",
    )
    if (horizon_s := config.forecast.horizon_s) and not model.trace:  # the end of a drive may cut a deadline
        seen = model.clock.slots(min(extremes(each.allowed_s)[0] for each in users.kinds)) <= model.clock.slots(
            horizon_s
        )
        yield f"{_PLANS} plan_bound_s", seen, "if downlink.forecast.horizon_s reaches the deadlines"


def _uplink(checked: Checked, model: UplinkModel, part: str) -> Iterator[tuple[str, object, str]]:
    tasks = model.config.tasks
    yield "classification_error objective objective_bound", tasks, "for learning tasks, and pairs have none"
    yield "objective_bound", checked.point.scenario.bounds, "with `bounds: true`"
    yield "measured_error", not part or len(tasks) > 1, "beside other tasks. Name measured_error."


_NEEDS: dict[str, Any] = {"downlink": _downlink, "uplink": _uplink}
