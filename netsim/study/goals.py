"""Refusing a `rank` that names a metric which the run can't have, before anything is computed."""

from collections.abc import Sequence

from netsim.errors import suggest
from netsim.results.metrics import METRICS
from netsim.scenario.load import Point
from netsim.scenario.rank import goal_of
from netsim.scenario.schema import Scenario
from netsim.scenario.traffic import NAMES


def check_goals(points: Sequence[Point], link: str) -> None:
    """For a link without metrics of the user's own, whose names are known only once they have run."""
    for name in dict.fromkeys(name for point in points for name in _named(point.scenario, link)):
        if all(_why_absent(point.scenario, link, name) for point in points):
            raise points[0].source.fault(f"{link}.rank", _why_absent(points[0].scenario, link, name))


def _named(scenario: Scenario, link: str) -> tuple[str, ...]:
    goal = goal_of(scenario, link)
    return goal.metric, *goal.safe


def _why_absent(scenario: Scenario, link: str, name: str) -> str:
    if name == "decision_time_s":
        return ""
    part, _, base = name.rpartition(".")
    if base not in METRICS[link]:
        return f"the {link} has no metric {base!r}. {suggest(base, METRICS[link])}"
    metric, section = METRICS[link][base], getattr(scenario, link)
    parts = (section.users.classes or {}) if link == "downlink" else section.tasks
    if part and part not in parts:
        return f"there is no {'class' if link == 'downlink' else 'task'} {part!r}. {suggest(part, parts)}"
    if metric.users:
        classes = [each for own, each in zip(parts or [""], section.users.kinds, strict=True) if part in ("", own)]
        if not any(f"{NAMES[each.kind]}_users" in metric.users for each in classes):
            kinds = " or ".join(each.removesuffix("_users").replace("file", "files") for each in metric.users)
            return f"{name} is scored only for users of {kinds}, and there are none"
    if metric.needs:
        for key in metric.needs.partition(":")[0].split(".")[1:]:
            section = getattr(section, key, None)
        if not section:
            return f"{name} is scored only with `{metric.needs}`. Add that."
    return ""
