"""The results of a run, as `netsim.run` and `netsim.load_results` return them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any

import pandas as pd

from netsim.errors import InputError, suggest
from netsim.results import percentiles, statistics
from netsim.results.capacity import LOAD_KEYS, Capacity, capacities
from netsim.results.group import Group
from netsim.results.metrics import BOUNDS, COUNTS, NOT_METRICS
from netsim.results.percentiles import Key, Percentile
from netsim.results.statistics import Estimate
from netsim.scenario.goals import Goal

EMPTY = {
    "users": "user arrival_s deadline_s file_bits delivered_bits transmission_time_s completion_time_s missed",
    "devices": "device task power_mw rate_bps samples",
    "delays": "class delay_s packets",
}
EXAMPLE = (
    "example_grants",
    "example_paths",
    "example_sites",
    "example_segments",
    "example_loads",
    "example_places",
    "example_upload",
)
"""The tables from which the report draws the first trial of the last sweep point."""
TIMELINE_USERS = 12
"""Those of its users whose grants are kept."""


@dataclass(frozen=True)
class About:
    """All that is known of a run but its tables. It is plain data, which is stored as JSON."""

    name: str
    key: str
    """Equal for two runs exactly if their tables are."""
    scenario: dict[str, Any]
    """Fully resolved: it reruns to the same numbers."""
    swept: list[str]
    links: dict[str, str]
    """Each policy's link, by label."""
    versions: dict[str, str]
    notes: list[str] = field(default_factory=list)
    failures: list[dict[str, Any]] = field(default_factory=list)
    goals: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """For each link, its resolved `rank` at each sweep point, or just one if they are all the same."""
    own_metrics: dict[str, list[str]] = field(default_factory=dict)
    """For each link, the names that the user's metrics returned."""
    cells: list[int] = field(default_factory=list)
    """The downlink's at each sweep point."""


class Tables:
    """Every table starts with one column for each swept key."""

    outdated = False
    """Whether the stored summary was worked out by rules that have changed since."""

    def __init__(self, about: About, parts: Callable[[str], Iterator[pd.DataFrame]]) -> None:
        self.about = about
        self.parts = parts
        """A table by name, a part at a time, for when it is too large to hold."""

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each trial and policy. A failed trial's row has no numbers."""
        return self._whole("trials")

    @cached_property
    def users(self) -> pd.DataFrame:
        """A row for each trial, policy and user. It is loaded when it is first asked for."""
        return self._whole("users")

    @cached_property
    def devices(self) -> pd.DataFrame:
        """A row for each trial, policy and device."""
        return self._whole("devices")

    @cached_property
    def delays(self) -> pd.DataFrame:
        """With packets, how many of each class had each delay, in each trial. That of a dropped one is infinite."""
        return self._whole("delays")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each policy and metric: the mean and its 95% interval. A policy that failed has no mean."""
        stored = list(self.parts("summary"))
        return pd.concat(stored, ignore_index=True) if stored else self.summarise()

    @property
    def percentiles(self) -> dict[Key, Percentile]:
        return self._percentiles()

    @cached_property
    def _percentiles(self) -> Callable[[], dict[Key, Percentile]]:
        """It doesn't refer to these results, so that their groups, which hold it, don't keep them alive."""
        return cache(partial(percentiles.of_run, self.parts, self.about.swept, self.trials))

    @property
    def capacity(self) -> pd.DataFrame:
        """With packets and a sweep over the users' count: a row for each policy, of the users that a cell carries."""
        found = capacities(self.groups)
        rows = [(*point.values(), label, *each) for point, policies in found for label, each in policies.items()]
        others = [key for key in self.about.swept if key not in LOAD_KEYS]
        return pd.DataFrame(rows, columns=[*others, "policy", *Capacity._fields])

    def summarise(self) -> pd.DataFrame:
        """The summary, worked out afresh."""
        found = []
        for group in self.groups:
            for label, trials in group.trials.items():
                found += [(group, label, name, group.estimate(label, name)) for name in self._scored(trials)]
            names = dict.fromkeys(
                name for each in (group.trials | group.failed).values() for name in self._scored(each)
            )
            found += [(group, label, name, statistics.UNKNOWN) for label in group.failed for name in names]
        rows = [(*group.point.values(), label, name, *estimate) for group, label, name, estimate in found]
        return pd.DataFrame(rows, columns=[*self.about.swept, "policy", "metric", *Estimate._fields])

    @property
    def failures(self) -> pd.DataFrame:
        """A row for each policy and point with failed trials: the first one's error, and how to replay it."""
        columns = [*self.about.swept, "policy", "failed_trials", "trial", "error", "traceback", "replay"]
        return pd.DataFrame(self.about.failures, columns=columns)

    @cached_property
    def groups(self) -> list[Group]:
        swept, groups, points = self.about.swept, [], dict[tuple[Any, ...], int]()
        for (*values, link), rows in self.trials.groupby([*swept, "link"], sort=False):
            each = dict(tuple(rows.groupby("policy", sort=False)))
            failed = {label: trials for label, trials in each.items() if trials["decision_time_s"].isna().any()}
            finished = {label: trials for label, trials in each.items() if label not in failed}
            index = points.setdefault(tuple(values), len(points))
            point, goal = dict(zip(swept, values, strict=True)), self._goal(link, index, rows)
            own = self.about.own_metrics.get(link, ())
            cells = self.about.cells[index] if self.about.cells and link == "downlink" else 0
            groups.append(
                Group(point, link, finished, failed, goal, own, cells, partial(_percentile, self._percentiles, *values))
            )
        return groups

    def baselines(self, chosen: str | Sequence[str] | None = None) -> dict[str, str]:
        """Each link's baseline: the chosen label on that link, or else its first policy."""
        links = self.about.links
        chosen = [chosen] if isinstance(chosen, str) else list(chosen or ())
        check_baselines(chosen, links)
        return {link: label for label, link in reversed(links.items())} | {links[label]: label for label in chosen}

    def compare(self, baseline: str) -> pd.DataFrame:
        """Each other policy on the baseline's link, minus the baseline, trial by trial, with 95% intervals."""
        check_baselines([baseline], self.about.links)
        rows = []
        for group in self.groups:
            everyone = group.trials | group.failed
            if baseline not in everyone:
                continue
            for label, trials in everyone.items():
                shared = [name for name in self._scored(trials) if name in self._scored(everyone[baseline])]
                for name in shared if label != baseline else ():
                    if name in (*BOUNDS, "offered_load", "unreachable"):
                        continue
                    whole = label in group.trials and baseline in group.trials
                    estimate = group.difference(label, baseline, name) if whole else statistics.UNKNOWN
                    rows.append((*group.point.values(), label, baseline, name, *estimate))
        columns = ["policy", "baseline", "metric", "difference", *Estimate._fields[1:]]
        return pd.DataFrame(rows, columns=[*self.about.swept, *columns])

    def __repr__(self) -> str:
        return f"<Results of {self.about.name}: {', '.join(self.about.links)}>"

    def _goal(self, link: str, point: int, trials: pd.DataFrame) -> Goal:
        if goals := self.about.goals.get(link):
            stored = goals[point if len(goals) > 1 else 0]
            return Goal(stored["metric"], stored["highest"], tuple(stored["safe"]), tuple(stored["safer_high"]))
        # Format version 1 had one way to rank each link.
        if link == "downlink":
            return Goal("transmission_time_s", safe=("missed",))
        return Goal("measured_error" if trials["measured_error"].notna().any() else "classification_error")

    def _scored(self, trials: pd.DataFrame) -> list[str]:
        """The metrics that these trials have."""
        held = trials.columns[trials.notna().to_numpy().any(axis=0)][len(self.about.swept) :]
        names = [name for name in held if name not in NOT_METRICS and name.rpartition(".")[2] not in COUNTS]
        return [name for name in names if name != "unreachable" or trials[name].any()]

    def _whole(self, table: str) -> pd.DataFrame:
        if parts := list(self.parts(table)):
            return pd.concat(parts, ignore_index=True)
        return pd.DataFrame(columns=[*self.about.swept, "trial", "policy", *EMPTY[table].split()])


def _percentile(of_run: Callable[[], dict[Key, Percentile]], *key: Any) -> Percentile | None:
    return of_run().get(key)


def check_baselines(chosen: Sequence[str], links: dict[str, str]) -> None:
    for label in chosen:
        if label not in links:
            raise InputError(f"baseline: no policy is labelled {label!r}. {suggest(label, links)}")
    if len({links[label] for label in chosen}) < len(set(chosen)):
        raise InputError("baseline: give at most one for each link")
