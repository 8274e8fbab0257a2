"""Running some trials of some policies, in whichever process this is."""

import bdb
import contextlib
import itertools
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np

from netsim.arrays import Rows, rows
from netsim.engine import simulation as engine
from netsim.engine.outcome import Outcome
from netsim.errors import InputError, PolicyError
from netsim.results.store import Piece
from netsim.runtime import plugins
from netsim.study.entrants import Entrant
from netsim.study.example import example_tables, example_users
from netsim.study.metrics import add_metrics
from netsim.world.downlink import DownlinkWorld


@dataclass
class Job:
    """All that runs in the worlds of one model."""

    model: engine.Model
    trials: range
    metrics: list[Callable[..., Any]]
    entrants: dict[str, Entrant | None] = field(default_factory=dict)
    """By the key of their pieces. None stands for the bounds."""


@dataclass(frozen=True)
class Failure:
    key: str
    trial: int
    error: str
    traceback: str = ""


@dataclass(frozen=True)
class Done:
    trials: range
    seconds: float
    pieces: list[Piece]
    failures: list[Failure]
    """The first of each key."""


def work(job: Job, keys: tuple[str, ...], trials: range, budget_s: float) -> Done:
    """Run these trials in order, and stop early, after one at least, when the time is up."""
    start = perf_counter()
    outcomes: dict[str, dict[int, Outcome]] = {key: {} for key in keys}
    failures: dict[str, Failure] = {}
    for trial in trials:
        world = job.model.world(trial)
        for key in keys:
            try:
                outcomes[key][trial] = _run(job, world, job.entrants[key])
            except (Exception, SystemExit) as error:
                if isinstance(error, bdb.BdbQuit | InputError):
                    raise
                text = str(error) if isinstance(error, PolicyError) else plugins.describe(error)
                failures.setdefault(key, Failure(key, trial, text, plugins.own_traceback(error)))
        if perf_counter() - start > budget_s:
            break
    pieces = [piece for key in keys for piece in _pieces(key, outcomes[key])]
    return Done(range(trials.start, trial + 1), perf_counter() - start, pieces, list(failures.values()))


def _run(job: Job, world: engine.World, entrant: Entrant | None) -> Outcome:
    if entrant is None:
        return engine.bounds(world)
    shown = logged = None
    if isinstance(world, DownlinkWorld):
        shown = example_users(world) if world.streams.trial == job.trials.start else None
        logged = world.requests.scored if job.metrics else shown
    outcome = engine.simulate(world, entrant.policy, guard=entrant.guard, logged=logged)
    if shown and isinstance(world, DownlinkWorld):
        outcome.tables |= example_tables(world, outcome.tables["grants"])
    if job.metrics:
        with _quiet_on_empty_tables():
            add_metrics(outcome, job.metrics, job.model.link, job.model.clock.slot_s)
    outcome.tables.pop("grants", None)
    return outcome


@contextlib.contextmanager
def _quiet_on_empty_tables() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "invalid value|Mean of empty slice", RuntimeWarning)
        yield


def _pieces(key: str, outcomes: dict[int, Outcome]) -> Iterator[Piece]:
    """One for each run of consecutive trials."""
    for _, run in itertools.groupby(enumerate(outcomes), lambda pair: pair[1] - pair[0]):
        trials = [trial for _, trial in run]
        each = [outcomes[trial] for trial in trials]
        names = dict.fromkeys(name for outcome in each for name in outcome.scores)
        scores = {name: np.array([outcome.scores.get(name, np.nan) for outcome in each], float) for name in names}
        held: dict[str, dict[int, Rows]] = defaultdict(dict)
        for trial, outcome in zip(trials, each, strict=True):
            notes = {"notes": rows(text=np.array(outcome.notes))} if outcome.notes else {}
            for name, table in (outcome.tables | notes).items():
                held[name][trial] = table
        tables = {name: _stack(by_trial) for name, by_trial in held.items()}
        yield Piece(key, range(trials[0], trials[-1] + 1), {"trials": rows(trial=np.array(trials), **scores), **tables})


def _stack(tables: dict[int, Rows]) -> Rows:
    names = next(iter(tables.values())).dtype.names or ()
    columns = {name: np.concatenate([table[name] for table in tables.values()]) for name in names}
    return rows(trial=np.repeat(list(tables), [len(table) for table in tables.values()]), **columns)
