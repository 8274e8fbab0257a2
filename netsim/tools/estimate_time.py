"""How long a study will take, from timing a trial of each policy at a few of its points."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from time import process_time

import numpy as np
from threadpoolctl import threadpool_limits

from netsim.engine import simulation as engine
from netsim.errors import PolicyError
from netsim.runtime import plugins
from netsim.scenario.load import variant
from netsim.scenario.schema import Scenario
from netsim.study.entrants import Checked, Entrant
from netsim.study.learned import briefly_trained
from netsim.tasks.curves import duration
from netsim.world.base import Model
from netsim.world.downlink import DownlinkModel
from netsim.world.models import model_of

_ENOUGH_S, _MOST_S = 0.3, 2.0
"""A part of a trial that takes this long stands for the whole: once the network has filled, and before."""
_MOST_HALVINGS = 10
_TINY = {"downlink": {"users": {"count": 2, "deadline_s": 2}}, "uplink": {}}


def describe_time(checked: list[Checked]) -> Iterator[str]:
    """The first, middle and last points stand for the others."""
    timed: dict[str, list[float]] = defaultdict(list)
    sample = [checked[index] for index in sorted({0, len(checked) // 2, len(checked) - 1})]
    # Loading a classifier's data may download it, and its first result takes a training.
    untimed = {"uplink" for each in sample if "uplink" in each.models and _trains_classifiers(each.point.scenario)}
    with threadpool_limits(1):
        for each in sample:
            for entrant in (entrant for entrant in each.entrants if entrant.policy.link not in untimed):
                try:
                    ready = briefly_trained(entrant, each.point)
                    timed[entrant.label].append(_seconds(each, entrant.policy.link, ready))
                except Exception as error:
                    reason = error if isinstance(error, PolicyError) else plugins.describe(error)
                    yield f"\nThe run's time is unknown, as {entrant.label} fails: {reason}"
                    return
            if each.point.scenario.bounds and (links := each.models.keys() - untimed):
                timed["the bounds"].append(sum(_seconds(each, link, None) for link in links))
    runs = len(checked) * checked[0].point.scenario.trials
    seconds = {label: runs * float(np.mean(each)) for label, each in timed.items()}
    yield ""
    if (total := sum(seconds.values())) > 2:
        slowest = max(seconds, key=lambda label: seconds[label])
        share = seconds[slowest] / total
        yield f"The trials take about {duration(total)} on one core, {share:.0%} of it for {slowest}."
    elif seconds:
        yield "The trials take a second or two at most."
    if untimed:
        yield "The uplink isn't timed, as it trains classifiers. The run says how long that will take."
    if untrained := [each.label for each in checked[0].entrants if each.recipe]:
        yield f"Training comes first, unless the weights are cached: {', '.join(untrained)}."


def _trains_classifiers(scenario: Scenario) -> bool:
    uplink = scenario.uplink
    return bool(uplink and any(uplink.needs_data(name) for name in uplink.tasks))


def _seconds(checked: Checked, link: str, entrant: Entrant | None) -> float:
    """Of one trial. A long one is cut short, and then doubled in length until it takes long enough to tell."""
    scenario, model = checked.point.scenario, checked.models[link]
    with contextlib.suppress(Exception):  # compiles and imports what the trial needs; the policy may not like it
        _time(model_of(Scenario.model_validate(_TINY), link), entrant)
    if not isinstance(model, DownlinkModel):
        return _time(model, entrant)
    users = model.config.users
    if not (users.arrivals_per_s and users.duration_s):
        return _time(model, entrant)
    shortest_s = max(users.duration_s / 2**_MOST_HALVINGS, 10 / users.arrivals_per_s, scenario.clock.frame_s)
    length_s, before = min(shortest_s, users.duration_s), (0.0, 0.0)
    while True:
        shorter = {"downlink.users.duration_s": length_s, "downlink.users.warmup_s": 0}
        seconds = _time(model_of(variant(scenario, shorter, "check"), link), entrant)
        enough_s = _ENOUGH_S if length_s >= scenario.stay_s else _MOST_S
        if length_s >= users.duration_s or (seconds > enough_s and before[0]):
            return seconds + max(seconds - before[1], 0) * (users.duration_s - length_s) / (length_s - before[0])
        length_s, before = min(2 * length_s, users.duration_s), (length_s, seconds)


def _time(model: Model, entrant: Entrant | None) -> float:
    start, world = process_time(), model.world(0)
    if entrant:
        entrant.simulate(world)
    else:
        engine.bounds(world)
    return process_time() - start
