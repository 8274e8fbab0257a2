"""Handing out the missing work, about a second at a time, and storing it as it comes back."""

import itertools
import uuid
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass, replace

from netsim.errors import InputError
from netsim.results.store import Piece, Store
from netsim.runtime import progress
from netsim.runtime.children import can_fork
from netsim.runtime.threads import one_thread
from netsim.study.trainings import announce_trainings
from netsim.study.work import Done, Failure, Job, work
from netsim.study.workers import Cluster, Processes, Workers, pack

MAX_JOBS = 1024
_BUDGET_S = 1.0
_WORTH_WORKERS_S = 5.0  # they take about two seconds to start
_WORTH_A_FORK_S = 0.15
_PROBE_S = 0.05  # of trials, to see whether forks are worth it
_WORTH_SHARING_S = 0.2
_LONGER_THAN_COMPILING_S = 20.0


@dataclass(frozen=True)
class _Todo:
    job: Job
    keys: tuple[str, ...]
    trials: range
    deaths: int = 0
    """Workers that died while it was running."""
    suspect_s: float = 0.0
    """For this long it runs alone, a trial at a time, so that another death names its cause."""
    trial_s: float = 0.0
    """What each of the trials before these took."""

    checks: bool = False
    """Whether it is the first trial alone, whose outcome says which stored trials of users' code still hold."""

    @property
    def size(self) -> int:
        return len(self.keys) * len(self.trials)


class Crew:
    """The workers of a command. They start when they are first needed, and stay for any further work."""

    def __init__(self, processes: int | None, cluster: str | None, may_fork: bool = False) -> None:
        if processes is not None and (type(processes) is not int or not 1 <= processes <= MAX_JOBS):
            raise InputError(f"jobs should be a whole number from 1 to {MAX_JOBS}, not {processes!r}")
        if processes is not None and cluster:
            raise InputError("give either jobs or cluster, not both: a cluster has its own workers")
        self.processes, self.cluster = processes, cluster
        self.may_fork = may_fork
        """Whether only netsim's own code runs in this process. Others' may hold threads or devices."""
        self.rounds_left = 1.0
        """How many times as much work as that in hand is still to come."""
        self.warm: set[str] = set()
        """The links whose code has been loaded here, so that a trial's time says how long others will take."""
        self._workers: Workers | None = None

    @property
    def starts_here(self) -> bool:
        return not self.cluster and self.processes in (None, 1) and self._workers is None

    @property
    def forks(self) -> bool:
        return self.may_fork and self.processes != 1 and can_fork()

    def pays_for(self, work_s: float) -> bool:
        """Whether to start workers for so much work, if the user has left that open."""
        if self.processes is not None or work_s <= (_WORTH_A_FORK_S if self.forks else _WORTH_WORKERS_S):
            return False
        return (cores := _cores()) > 1 and work_s > min(cores * _WORTH_A_FORK_S, _WORTH_WORKERS_S)

    def workers(self) -> Workers:
        if self._workers is None:
            self._workers = Cluster(self.cluster) if self.cluster else Processes(self.processes or _cores(), self.forks)
        return self._workers

    def close(self) -> None:
        if self._workers:
            self._workers.close()
        self._workers = None


def run_missing(jobs: list[Job], store: Store, crew: Crew, shown: bool, tells_reuse: bool = True) -> dict[str, Failure]:
    """Fill the store. Returns the first failure of each key that has any."""
    crew.may_fork &= not any(job.runs_users_code(key) for job in jobs for key in job.entrants)
    queue = deque(todo for job in jobs for todo in _to_start(job, store))
    announce_trainings([(todo.job, todo.keys, len(todo.trials)) for todo in queue], shown)
    total = sum(len(todo.keys) * len(todo.job.trials) if todo.checks else todo.size for todo in queue)
    with progress.bar("Running", total, shown) as advance:
        dispatcher = _Dispatcher(queue, store, advance)
        if crew.starts_here:
            dispatcher.run_here(crew)
        if queue:
            dispatcher.run_on(crew.workers())
    counted = [(key, len(job.trials)) for job in jobs for key in job.entrants if job.entrants[key]]
    if reused := sum(count - dispatcher.computed[key] for key, count in counted if key not in dispatcher.failures):
        progress.say(
            f"Reused {reused:,} of {sum(count for _, count in counted):,} trials. --fresh reuses none.",
            shown and tells_reuse,
        )
    return dispatcher.failures


def _cores() -> int:
    import joblib

    return int(joblib.cpu_count())


def _to_start(job: Job, store: Store) -> list[_Todo]:
    doubted = tuple(key for key in job.entrants if job.runs_users_code(key) and store.has_branches(key))
    others = _missing(job, [key for key in job.entrants if key not in doubted], job.trials, store)
    return [_Todo(job, doubted, job.trials[:1], checks=True), *others] if doubted else others


def _missing(job: Job, keys: Sequence[str], trials: range, store: Store) -> list[_Todo]:
    """Runs of trials that lack the same keys, so that each world is drawn once."""
    gaps = {key: store.missing(key, trials) for key in keys}
    edges = sorted({edge for each in gaps.values() for gap in each for edge in (gap.start, gap.stop)})
    todos = [
        _Todo(job, tuple(key for key in gaps if any(first in gap for gap in gaps[key])), range(first, stop))
        for first, stop in itertools.pairwise(edges)
    ]
    return [todo for todo in todos if todo.keys]


class _Dispatcher:
    def __init__(self, queue: deque[_Todo], store: Store, advance: Callable[[float], None]) -> None:
        self.queue, self.store, self.advance = queue, store, advance
        self.failures: dict[str, Failure] = {}
        self.computed = Counter[str]()
        self._held: dict[str, list[Piece]] = defaultdict(list)
        """Pieces of users' code that came back before its first trial did."""
        self._parcel: tuple[Job, bytes] | None = None

    def run_here(self, crew: Crew) -> None:
        with one_thread():  # as in the workers
            total = sum(each.size for each in self.queue)
            budgets_s = iter((0.0, _PROBE_S) if crew.forks else ())  # the first trial loads the code
            while self.queue:
                todo = self.queue.popleft()
                done = work(todo.job, todo.keys, todo.trials, next(budgets_s, _BUDGET_S))
                self._requeue(todo, done)
                self._keep(todo, done)
                left = sum(each.size for each in self.queue) + (crew.rounds_left - 1) * total
                left_s = left * done.seconds / (len(done.trials) * len(todo.keys))
                timed = todo.job.model.link in crew.warm or done.seconds > _LONGER_THAN_COMPILING_S
                if timed and crew.pays_for(left_s):
                    crew.workers()
                    return
                crew.warm.add(todo.job.model.link)

    def run_on(self, workers: Workers) -> None:
        running: dict[Future[Done], _Todo] = {}
        finished: list[tuple[_Todo, Done]] = []
        while self.queue or running or finished:
            self._fill(workers, running)
            while finished:  # only now, so that no worker waits for the disk
                self._keep(*finished.pop())
            for future in wait(running, timeout=5, return_when=FIRST_COMPLETED).done:
                todo = running.pop(future)
                try:
                    finished.append((todo, future.result()))
                except CancelledError:
                    raise ConnectionError("the cluster's scheduler has gone") from None
                except ImportError as error:
                    raise InputError(f"a worker lacks netsim, or a package that a plug-in needs: {error}") from None
                except workers.death:
                    self._after_death(todo)
                else:
                    self._requeue(*finished[-1])

    def _fill(self, workers: Workers, running: dict[Future[Done], _Todo]) -> None:
        free = workers.room() - len(running)
        while self.queue and free > 0:
            if running and any(each.suspect_s > 0 for each in (self.queue[0], *running.values())):
                return
            todo = self.queue.popleft()
            # Half of the last work is left for whoever is free next, so that all finish together.
            takers = max(free, 2) if len(todo.trials) * todo.trial_s > _WORTH_SHARING_S else free
            if len(self.queue) < takers - 1 and len(todo.trials) > 1 and todo.suspect_s <= 0:
                cut = -(-len(todo.trials) // (takers - len(self.queue)))
                self.queue.appendleft(replace(todo, trials=todo.trials[cut:]))
                todo = replace(todo, trials=todo.trials[:cut])
            if self._parcel is None or self._parcel[0] is not todo.job:
                self._parcel = todo.job, pack(todo.job)
            running[workers.submit(self._parcel[1], todo.keys, todo.trials, 0 if todo.suspect_s > 0 else _BUDGET_S)] = (
                todo
            )
            free -= 1

    def _requeue(self, todo: _Todo, done: Done) -> None:
        if rest := todo.trials[len(done.trials) :]:
            suspect_s, trial_s = todo.suspect_s - done.seconds, done.seconds / len(done.trials)
            self.queue.appendleft(replace(todo, trials=rest, deaths=0, suspect_s=suspect_s, trial_s=trial_s))

    def _keep(self, todo: _Todo, done: Done) -> None:
        for key, conduct in done.conduct.items():
            self._choose(key, conduct)
        for piece in done.pieces:
            if todo.job.runs_users_code(piece.key) and piece.key not in self.store.branches:
                self._held[piece.key].append(piece)
            else:
                self._add(piece)
        for failure in done.failures:
            self._fail(failure)
        if todo.checks:
            rest = _missing(todo.job, todo.keys, todo.job.trials[1:], self.store)
            self.queue.extendleft(reversed(rest))
            self.advance(len(todo.keys) * len(todo.job.trials) - sum(each.size for each in rest))
        else:
            self.advance(len(done.trials) * len(todo.keys))

    def _choose(self, key: str, conduct: str | None) -> None:
        """A first trial that shows nothing of the code's conduct vouches for no stored trial."""
        if key not in self.store.branches:
            self.store.choose(key, conduct or uuid.uuid4().hex)
        for piece in self._held.pop(key, ()):
            self._add(piece)

    def _add(self, piece: Piece) -> None:
        if self.store.missing(piece.key, piece.trials):
            self.store.add(piece)
            self.computed[piece.key] += len(piece.trials)

    def _after_death(self, todo: _Todo) -> None:
        """One death takes all running work with it, and may have come from outside, so the first is forgiven."""
        if todo.suspect_s > 0:
            error = "its worker died (a crash, or no memory left), so its remaining trials were not run"
            self._fail(Failure(todo.keys[0], todo.trials[0], error))
            if todo.job.runs_users_code(todo.keys[0]):
                self._choose(todo.keys[0], None)
            others = [
                replace(each, keys=tuple(key for key in each.keys if key not in todo.keys)) for each in self.queue
            ]
            self.queue.clear()
            self.queue.extend(each for each in others if each.keys)
        elif todo.deaths:
            self.queue.extendleft(replace(todo, keys=(key,), suspect_s=2 * _BUDGET_S) for key in todo.keys)
        else:
            self.queue.appendleft(replace(todo, deaths=1))

    def _fail(self, failure: Failure) -> None:
        self.failures[failure.key] = min(self.failures.get(failure.key, failure), failure, key=lambda each: each.trial)
