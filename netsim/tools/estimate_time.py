"""How long a study will take, from timing a trial of each policy at a few of its points."""

import contextlib
from collections.abc import Iterator
from time import process_time

import numpy as np
from threadpoolctl import threadpool_limits

from netsim.engine import simulation as engine
from netsim.errors import PolicyError
from netsim.runtime import plugins
from netsim.scenario.load import variant
from netsim.scenario.schema import Scenario
from netsim.study.entrants import Entrant
from netsim.study.estimate import training_seconds
from netsim.study.layout import Checked, model_of
from netsim.study.learned import briefly_trained
from netsim.tasks.curves import duration
from netsim.world.uplink import UplinkModel

_ENOUGH_S = 0.5
"""A part of a trial that takes this long stands for the whole."""
_MOST_HALVINGS = 10
_TINY = {"downlink": {"users": {"count": 2, "deadline_s": 2}}, "uplink": {}}


def describe_time(checked: list[Checked]) -> Iterator[str]:
    """The first, middle and last points stand for the others."""
    chosen = sorted({0, len(checked) // 2, len(checked) - 1})
    timed: dict[str, list[float]] = {}
    with threadpool_limits(1):
        for each in (checked[index] for index in chosen):
            for entrant in each.entrants:
                try:
                    timed.setdefault(entrant.label, []).append(_policy_seconds(each, entrant))
                except Exception as error:
                    reason = error if isinstance(error, PolicyError) else plugins.describe(error)
                    yield f"\nThe run's time is unknown, as {entrant.label} fails: {reason}"
                    return
            if each.point.scenario.bounds:
                timed.setdefault("the bounds", []).append(sum(_seconds(each, link, None) for link in each.models))
    runs = len(checked) * checked[0].point.scenario.trials
    seconds = {label: runs * float(np.mean(each)) for label, each in timed.items()}
    total, slowest = sum(seconds.values()), max(seconds, key=lambda label: seconds[label])
    if total < 2:
        yield "\nThe trials take a second or two at most."
    else:
        share = seconds[slowest] / total
        yield f"\nThe trials take about {duration(total)} on one core, {share:.0%} of it for {slowest}."
    if untrained := [each.label for each in checked[0].entrants if each.recipe]:
        yield f"Training {' and '.join(untrained)} comes first, unless the weights are cached."


def _policy_seconds(checked: Checked, entrant: Entrant) -> float:
    model = checked.models[entrant.policy.link]
    measuring_s = training_seconds(model) if isinstance(model, UplinkModel) and model.config.measure else 0.0
    return measuring_s + _seconds(checked, model.link, briefly_trained(entrant, checked.point))


def _seconds(checked: Checked, link: str, entrant: Entrant | None) -> float:
    """Of one trial. A long one is cut short, and then doubled in length until it takes long enough to tell."""
    scenario, model = checked.point.scenario, checked.models[link]
    with contextlib.suppress(Exception):  # compiles and imports what the trial needs; the policy may not like it
        _time(model_of(Scenario.model_validate(_TINY), link), entrant)
    if isinstance(model, UplinkModel):
        if model.config.measure:
            model = model_of(variant(scenario, {"uplink.measure": False}, "check"), link)
        return _time(model, entrant)
    users = model.config.users
    if not (users.arrivals_per_s and users.duration_s):
        return _time(model, entrant)
    shortest_s = max(users.duration_s / 2**_MOST_HALVINGS, 10 / users.arrivals_per_s, scenario.clock.frame_s)
    length_s, before = min(shortest_s, users.duration_s), (0.0, 0.0)
    while True:
        shorter = {"downlink.users.duration_s": length_s, "downlink.users.warmup_s": 0}
        seconds = _time(model_of(variant(scenario, shorter, "check"), link), entrant)
        if length_s >= users.duration_s or (seconds > _ENOUGH_S and before[0]):
            return seconds + max(seconds - before[1], 0) * (users.duration_s - length_s) / (length_s - before[0])
        length_s, before = min(2 * length_s, users.duration_s), (length_s, seconds)


def _time(model: engine.Model, entrant: Entrant | None) -> float:
    start, world = process_time(), model.world(0)
    if entrant:
        engine.simulate(world, entrant.policy, guard=entrant.guard)
    else:
        engine.bounds(world)
    return process_time() - start
