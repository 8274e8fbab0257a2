"""Validating a scenario, and saying how big it is and how long it will take."""

from collections.abc import Callable, Iterator

import numpy as np

from netsim.engine.downlink.radio.tracks import each_track
from netsim.engine.downlink.scoring.offered_load import needed_slots
from netsim.readers.trace import counted
from netsim.scenario.load import Study
from netsim.study.idle import idle_notes
from netsim.study.layout import check
from netsim.tools.describe_files import describe_files
from netsim.tools.estimate_time import describe_time
from netsim.world.downlink import DownlinkModel
from netsim.world.uplink import UplinkModel

_MOST_POINTS = 20
_MOST_USERS = 1000


def describe_scenario(study: Study) -> Iterator[str]:
    checked = check(study)
    trials, runs = study.points[0].scenario.trials, sum(len(each.entrants) for each in checked)
    counts = counted(len(checked), "sweep point"), counted(trials, "trial"), counted(runs * trials, "policy run")
    yield f"{study.name} is valid: {', '.join(counts)}."
    sample = [checked[index] for index in np.unique(np.linspace(0, len(checked) - 1, _MOST_POINTS).astype(int))]
    for link in ("downlink", "uplink"):
        if labels := [each.label for each in checked[0].entrants if each.policy.link == link]:
            yield f"\n{link.capitalize()}: {', '.join(labels)}"
            models = [each.models[link] for each in sample if link in each.models]
            sizes = [_SIZES[link](model) for model in models]
            for name in sizes[0]:
                form = _percent if "load" in name else "{:,.0f}".format
                yield f"  {name:22}{_span([size[name] for size in sizes], form)}"
    if "downlink" in checked[0].models:
        yield "\nThe load is the share of all cells' time that the first trial's users need at their mean rates."
    yield from describe_files(model for each in sample for model in each.models.values())
    yield from idle_notes(study, checked)
    yield from dict.fromkeys(note for each in checked for entrant in each.entrants for note in entrant.notes)
    yield from dict.fromkeys(note for each in checked for model in each.models.values() for note in model.notes)
    yield from describe_time(checked)


def _downlink(model: DownlinkModel) -> dict[str, float]:
    world = model.world(0)
    requests = world.requests
    user = np.array(requests.scored[:_MOST_USERS], np.int64)  # who stand for the rest
    means = np.array([(tracks.window_bps[row], tracks.reach[row]) for tracks, row in each_track(world, user)])
    needed = needed_slots(world, user, *means.reshape(-1, 2).T) * len(requests.scored) / max(len(user), 1)
    slots = int(requests.end.max(initial=0))
    return {
        "cells": model.cells,
        "requests a trial": requests.scored.stop,
        "slots a trial, at most": slots,
        "offered load": needed / (model.cells * len(world.window)),
    }


def _uplink(model: UplinkModel) -> dict[str, float]:
    return {
        "devices": len(model.task),
        "tasks": len(model.config.tasks),
        "blocks a trial": -(-model.slots // model.block_slots),
    }


_SIZES: dict[str, Callable[..., dict[str, float]]] = {"downlink": _downlink, "uplink": _uplink}


def _span(values: list[float], form: Callable[[float], str]) -> str:
    return " " + " to ".join(dict.fromkeys(map(form, (min(values), max(values)))))


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 else f"{100 * share:.2g}%"
