"""From a name, a file or a dict, and what the user changes in it, to validated sweep points."""

import contextlib
import itertools
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from netsim.errors import InputError
from netsim.scenario import distributions
from netsim.scenario.idle import why_no_effect
from netsim.scenario.merge import anchor, are_alternatives, assign, default_of, label_of, merge
from netsim.scenario.messages import validate
from netsim.scenario.policies import as_entry
from netsim.scenario.schema import Scenario, clock_of
from netsim.scenario.source import Source, locate, plain, read

MAX_POINTS = 10_000
_NEVER_SWEPT = ("extends", "sweep", "policies", "metrics", "trials", "first_trial", "bounds")
FOLLOW_OTHERS = (
    "downlink.cells.residual_mhz",
    "downlink.cells.residual_sd",
    "downlink.cells.antennas",
    "downlink.channel.fading",
    "downlink.channel.edge_snr_db",
    "downlink.channel.noise_dbm",
)
"""Keys whose defaults depend on other keys, and so have to be worked out again when those change."""

ScenarioLike = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Point:
    """One combination of the swept keys' values, and the scenario that it gives."""

    values: dict[str, Any]
    scenario: Scenario
    source: Source


@dataclass(frozen=True)
class Study:
    name: str
    source: Source
    """The scenario with its overrides, before any swept key is set."""
    sweep: dict[str, list[Any]]
    points: list[Point]
    changed: list[str]
    """The dotted keys that are swept or overridden."""

    def idle(self, why: Callable[[str, int], str | None]) -> dict[str, str]:
        """The keys that are moved from their defaults, and for which `why` has a reason at every point, with it.

        A file's keys may be inherited, so they aren't refused.
        """
        given = (leaf for item in self.source.data.items() for leaf in _settings(*item))
        return {
            key: reason
            for key, value in given
            if (reason := why(key, 0))
            and all(why(key, index) for index in range(1, len(self.points)))
            and not _is_default(self.points[0], key, value)
        }

    def refuse_idle(self, why: Callable[[str, int], str | None]) -> None:
        """Refuse a changed key for which `why(key, point index)` has a reason at every point."""
        for key in self.changed:
            if all(why(key, index) for index in range(len(self.points))):
                raise self.points[0].source.fault(key, f"this can have no effect, because {why(key, 0)}")


def load(
    scenario: ScenarioLike,
    *,
    policies: Sequence[Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Any] | None = None,
    trials: int | None = None,
    seed: int | None = None,
) -> Study:
    here = Path.cwd()
    if isinstance(scenario, Mapping):
        name, own = "scenario", Source()
        own.data = plain(dict(scenario), "", own.places)
        source = _extend(own, here, [])
    else:
        path = locate(os.fspath(scenario), Path())
        name, source = path.stem, _extend(read(path), path.parent, [path.resolve()])
    swept = source.data.pop("sweep", {})
    if policies is not None:
        swept = _replace_policies(source, policies, swept)
    changed = []
    counts = {key: value for key, value in (("trials", trials), ("seed", seed)) if value is not None}
    for key, value in (dict(overrides or {}) | counts).items():
        value = anchor(plain(value, key, {}), here, key)
        source = _with(source, key, value, "override")
        leaves = list(_leaves(key, value))
        changed += [leaf for leaf, each in leaves if each is not None and not any(_within(leaf, s) for s in swept)]
        swept = _unswept(swept, leaves)
    swept = _without_alternatives(swept, list(sweep or ()))
    for key, values in anchor(plain(dict(sweep or {}), "sweep", {}), here, "sweep").items():
        swept[key] = values
        source.places[f"sweep.{key}"] = "sweep"
    source = _with_fixed_labels(source, swept)
    study = Study(name, source, swept, _points(source, swept), [*changed, *swept])
    study.refuse_idle(lambda key, index: why_no_effect(study.points[index].scenario, key))
    return study


def variant(scenario: Scenario, overrides: Mapping[str, Any], place: str) -> Scenario:
    """A validated scenario with some dotted keys set to other values."""
    source = Source(scenario.model_dump(exclude_none=True, exclude={"policies", "metrics"}))
    for key in FOLLOW_OTHERS if scenario.downlink and overrides else ():
        with contextlib.suppress(InputError):
            if validate(unset := _with(source, key, None, place)).downlink == scenario.downlink:
                source = unset
    for key, value in overrides.items():
        source = _with(source, key, value, place)
    return validate(source)


def _extend(own: Source, folder: Path, chain: list[Path]) -> Source:
    base = Source()
    if (name := own.data.pop("extends", None)) is not None:
        if not isinstance(name, str):
            raise own.fault("extends", "should be a bundled scenario's name or a path")
        try:
            path = locate(name, folder)
        except InputError as error:
            raise own.fault("extends", str(error)) from None
        if path.resolve() in chain:
            raise own.fault("extends", f"this is a cycle: {' -> '.join(each.name for each in [*chain, path])}")
        base = _extend(read(path), path.parent, [*chain, path.resolve()])
    data = anchor(own.data, folder.resolve())
    own_sweep = data.pop("sweep", {})
    if not isinstance(own_sweep, dict | None):
        raise own.fault("sweep", "should map dotted keys to lists of values")
    inherited = _unswept(base.data.pop("sweep", {}), [leaf for item in data.items() for leaf in _leaves(*item)])
    inherited = _without_alternatives(inherited, [key for key, values in (own_sweep or {}).items() if values])
    swept = {} if own_sweep is None else {k: v for k, v in (inherited | own_sweep).items() if v is not None}
    return Source(merge(base.data, data) | {"sweep": swept}, base.places | own.places)


def _replace_policies(source: Source, policies: Sequence[Any], swept: dict[str, Any]) -> dict[str, Any]:
    """A bare label keeps the scenario's entry for it. Returns the sweep without the dropped policies' keys."""
    if isinstance(policies, str) or not isinstance(policies, Sequence):
        raise InputError("policies should be a list")
    old = source.data.get("policies")
    listed = {label_of(entry): entry for entry in old} if isinstance(old, list) else {}
    entries = [listed.get(entry, entry) if isinstance(entry, str) else entry for entry in policies]
    source.data["policies"] = anchor(plain(entries, "policies", {}), Path.cwd(), "policies")
    source.places = {key: place for key, place in source.places.items() if not _within(key, "policies")}
    source.places["policies"] = ""
    dropped = listed.keys() - {label_of(entry) for entry in entries}
    return {key: each for key, each in swept.items() if not any(_within(key, f"policies.{gone}") for gone in dropped)}


def _with(source: Source, key: str, value: Any, place: str) -> Source:
    places = {name: each for name, each in source.places.items() if not _within(name, key)} | {key: place}
    changed = Source(source.data, places)
    try:
        changed.data = assign(source.data, key, value)
    except InputError as error:
        raise changed.fault(key, str(error)) from None
    parts = key.split(".")
    for length in range(1, len(parts)):  # a misspelt section is blamed before its key
        places.setdefault(".".join(parts[:length]), place)
    return changed


def _with_fixed_labels(source: Source, swept: dict[str, Any]) -> Source:
    """A default label names the controller, so it would differ from point to point of a sweep over controllers."""
    for key in swept:
        if found := re.fullmatch(r"policies\.(.+)\.controller(\.use)?", key):
            label = found[1]
            if " + " in label and label not in (
                as_entry(each).get("label") for each in source.data.get("policies", ())
            ):
                raise source.fault(f"sweep.{key}", "its label would name one controller for all. Give it a `label`.")
            source = _with(source, f"policies.{label}.label", label, "sweep")
    return source


def _points(source: Source, swept: dict[str, Any]) -> list[Point]:
    for key, values in swept.items():
        if key in _NEVER_SWEPT or key.split(".")[1:2] == ["rank"]:
            raise source.fault(f"sweep.{key}", "this key can't be swept")
        if not isinstance(values, list) or not values:
            raise source.fault(f"sweep.{key}", "should be a dotted key with a list of at least one value")
    if (count := math.prod(len(values) for values in swept.values())) > MAX_POINTS:
        raise source.fault("sweep", f"{count:,} points are more than the limit of {MAX_POINTS:,}")
    for key, values in swept.items():
        if repeated := [value for index, value in enumerate(values) if value in values[:index]]:
            raise source.fault(f"sweep.{key}", f"{repeated[0]} is listed twice")
        if later := [other for other in list(swept)[list(swept).index(key) + 1 :] if _within(key, other)]:
            raise source.fault(f"sweep.{key}", f"the sweep over {later[0]} would overwrite it. List that one first")
        if other := next((other for other in swept if are_alternatives(other, key)), None):
            raise source.fault(f"sweep.{key}", f"{other} takes its place, so only one of them can be swept")
    points = []
    for values in itertools.product(*swept.values()):
        at = source
        for key, value in zip(swept, values, strict=True):
            at = _with(at, key, value, source.places.get(f"sweep.{key}", "sweep"))
        points.append(Point(dict(zip(swept, values, strict=True)), validate(at), at))
    return _on_one_clock(points)


def _on_one_clock(points: list[Point]) -> list[Point]:
    """The default slot suits each point, and a sweep takes the shortest, so that its curves don't show the clock."""
    clocks = [point.source.data.get("clock", {}) for point in points]
    defaults_ms = {
        each.scenario.clock.slot_ms for each, clock in zip(points, clocks, strict=True) if "slot_ms" not in clock
    }
    for index, (point, clock) in enumerate(zip(points, clocks, strict=True)):
        if "slot_ms" not in clock and len(defaults_ms) > 1:
            data = point.source.data | {"clock": clock_of(min(defaults_ms)) | clock}
            points[index] = replace(point, scenario=validate(Source(data, point.source.places)))
    return points


def _leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The dotted keys that a value sets, with what it sets them to."""
    if isinstance(value, dict) and not {*distributions.NAMES, "model"} & value.keys():
        for name, inner in value.items():
            yield from _leaves(f"{key}.{name}", inner)
    else:
        yield key, value


def _settings(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """As `_leaves`, and also inside a model and each device. An empty section, which turns it on, is one too."""
    if key == "uplink.devices" and isinstance(value, list):
        value = dict(enumerate(value))
    if value and isinstance(value, dict) and not {*distributions.NAMES, "use"} & value.keys():
        for name, inner in value.items():
            yield from _settings(f"{key}.{name}", inner)
    else:
        yield key, value


def _is_default(point: Point, key: str, value: Any) -> bool:
    """The scenario.yaml that a run writes has every default, and some of those follow other keys."""
    try:
        return value == default_of(key) or validate(_with(point.source, key, None, "")) == point.scenario
    except InputError:
        return False


def _unswept(swept: dict[str, Any], leaves: list[tuple[str, Any]]) -> dict[str, Any]:
    """Setting a swept key ends that sweep, and so does setting a key that takes its place."""
    swept = _without_alternatives(swept, [leaf for leaf, value in leaves if value is not None])
    return {
        key: values
        for key, values in swept.items()
        if not any(_within(key, leaf) or _within(leaf, key) for leaf, _ in leaves)
    }


def _without_alternatives(swept: dict[str, Any], given: list[str]) -> dict[str, Any]:
    return {
        key: values for key, values in swept.items() if not any(are_alternatives(str(each), str(key)) for each in given)
    }


def _within(key: str, outer: str) -> bool:
    return f"{key}.".startswith(f"{outer}.")
