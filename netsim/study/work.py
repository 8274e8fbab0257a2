"""Running some trials of some policies, in whichever process this is."""

import bdb
import itertools
import traceback
import warnings
from collections import defaultdict
from collections.abc import Iterator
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
from netsim.runtime.storage import bytes_digest, digest
from netsim.study.entrants import Entrant
from netsim.study.example import binned_delays, example_tables, what_to_log
from netsim.study.metrics import add_metrics
from netsim.world.base import Model, World
from netsim.world.draws import Purpose


@dataclass
class Job:
    """All that runs in the worlds of one model."""

    model: Model
    trials: range
    metrics: list[plugins.Code]
    purpose: Purpose = "evaluation"
    entrants: dict[str, Entrant | None] = field(default_factory=dict)
    """By the key of their pieces. None stands for the bounds."""
    repeated: set[str] = field(default_factory=set)
    """The keys whose first trial is run again after the last, to see whether state leaks between trials."""

    def code(self, key: str) -> list[Any]:
        """The plug-ins that this key's trials run."""
        if not (entrant := self.entrants[key]):
            return self.model.code
        policies = [type(each) for each in (entrant.policy, entrant.controller) if each]
        return [*self.model.code, *policies, *(each.value for each in self.metrics)]

    def runs_users_code(self, key: str) -> bool:
        return not all(map(plugins.is_built_in, self.code(key)))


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
    conduct: dict[str, str | None]
    """If the job's first trial was among them: how users' code behaved in it, or None if it failed or had no work."""


def work(job: Job, keys: tuple[str, ...], trials: range, budget_s: float) -> Done:
    """Run these trials in order, and stop early, after one at least, when the time is up."""
    start = perf_counter()
    outcomes: dict[str, dict[int, Outcome]] = {key: {} for key in keys}
    failures: dict[str, Failure] = {}
    for trial in trials:
        world = job.model.world(trial, job.purpose)
        for key in keys:
            if isinstance(outcome := _attempt(job, world, key), Failure):
                failures.setdefault(key, outcome)
            else:
                outcomes[key][trial] = outcome
        if perf_counter() - start > budget_s:
            break
    first, last = job.trials[0], job.trials[-1]
    conduct = {key: _conduct(outcomes[key].get(first)) for key in keys if first in trials and job.runs_users_code(key)}
    for key in (key for key in keys if key in job.repeated and first != last and last in outcomes[key]):
        if again := _conduct(_attempt(job, job.model.world(first, job.purpose), key)):
            outcomes[key][last].tables["repeat"] = rows(conduct=np.array([again]))
    pieces = [piece for key in keys for piece in _pieces(key, outcomes[key])]
    return Done(range(trials.start, trial + 1), perf_counter() - start, pieces, list(failures.values()), conduct)


def _conduct(outcome: Outcome | Failure | None) -> str | None:
    if not isinstance(outcome, Outcome) or outcome.scores.get("requests") == 0:
        return None
    scores = {name: float(value) for name, value in outcome.scores.items() if name != "decision_time_s"}
    return digest(
        scores,
        [bytes_digest(outcome.tables[name].tobytes()) for name in ("users", "devices") if name in outcome.tables],
    )


def _attempt(job: Job, world: World, key: str) -> Outcome | Failure:
    try:
        return _run(job, world, job.entrants[key])
    except (Exception, SystemExit) as error:
        if isinstance(error, InputError) or _left_debugger(error):
            raise
        text = str(error) if isinstance(error, PolicyError) else plugins.describe(error)
        return Failure(key, world.streams.trial, text, plugins.own_traceback(error))


def _left_debugger(error: BaseException) -> bool:
    """After `breakpoint()`, pdb quits by `sys.exit`. That ends the run, while a policy's own exit fails one trial."""
    *_, (innermost, _) = traceback.walk_tb(error.__traceback__)
    return isinstance(error, bdb.BdbQuit) or innermost.f_code.co_qualname == "Pdb.do_quit"


def _run(job: Job, world: World, entrant: Entrant | None) -> Outcome:
    if entrant is None:
        return engine.bounds(world)
    is_example = world.streams.trial == job.trials.start
    logs = what_to_log(world, is_example, bool(job.metrics))
    outcome = entrant.simulate(world, **logs)
    if is_example:
        outcome.tables |= example_tables(world, outcome.tables)
    if job.metrics:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "invalid value|Mean of empty slice", RuntimeWarning)  # NaN is allowed
            add_metrics(outcome, job.metrics, job.model.link, job.model.clock.slot_s)
    if "delays" in outcome.tables:
        outcome.tables["delays"] = binned_delays(
            outcome.tables["delays"], outcome.tables["users"], job.model.clock.slot_s
        )
    for log in ("grants", "segments", "packets", "links"):
        outcome.tables.pop(log, None)
    return outcome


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
