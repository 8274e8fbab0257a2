"""Other processes to work in: on this machine through joblib's loky, or on a Dask cluster."""

import annotationlib
import contextlib
import functools
import io
import operator
import os
import pickle
import sys
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Protocol

import cloudpickle

from netsim.errors import InputError
from netsim.runtime import progress, versions
from netsim.runtime.children import ONE_THREAD, fork_context, start_worker
from netsim.runtime.sources import is_library
from netsim.runtime.threads import one_thread
from netsim.study.work import Done, Job, work

_BACKLOG = 12
"""Tasks for each of a cluster's workers. An adaptive one asks for a worker for each 5 s of tasks that it holds."""
_PATIENCE_S = 1800
_last_job: tuple[bytes, Job] | None = None


class Workers(Protocol):
    death: type[BaseException]
    """What a future raises when its worker has died."""

    def room(self) -> int:
        """How many tasks to keep submitted."""

    def submit(self, parcel: bytes, keys: tuple[str, ...], trials: range, budget_s: float) -> Future[Done]: ...
    def close(self) -> None:
        """Stop all work."""


class Processes:
    """They start when they are first needed, and again after one has died."""

    def __init__(self, count: int, forked: bool) -> None:
        from joblib.externals import loky

        self._count, self.death = count, loky.BrokenProcessPool
        self._pool: Any = None
        self._context = fork_context() if forked else loky.backend.get_context()
        self._unsaid = self._context.Semaphore(progress.is_unsaid())

    def room(self) -> int:
        return self._count

    def submit(self, *arguments: Any) -> Future[Done]:
        from joblib.externals import loky

        while True:
            self._pool = self._pool or loky.ProcessPoolExecutor(
                self._count,
                context=self._context,
                initializer=start_worker,
                initargs=(os.getpid(), self._unsaid),
                env=ONE_THREAD,
            )
            try:
                return self._pool.submit(_work_on, *arguments)  # type: ignore[no-any-return]
            except self.death:
                self.close()

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        self._pool = None


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("--cluster needs Dask. Install netsim with its extra [cluster].") from None
        self.death = distributed.KilledWorker
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        self._sent: tuple[bytes | None, Any] = None, None
        self._executor = self._client.get_executor(pure=False)
        self._address, self._had_workers = address, False
        self._empty_since: float | None = None

    def room(self) -> int:
        """Asked anew every few seconds, as workers come and go."""
        count, now = len(self._client.nthreads()), time.monotonic()
        if count:
            self._had_workers, self._empty_since = True, None
        elif self._empty_since is None:
            self._empty_since = now
            when = "left" if self._had_workers else "yet"
            progress.say(f"The cluster at {self._address} has no workers {when}. Waiting for one.")
        elif self._had_workers and now - self._empty_since > _PATIENCE_S:  # the first may be hours in a batch queue
            raise ConnectionError(f"the cluster has had no workers for {_PATIENCE_S / 60:g} minutes")
        return _BACKLOG * max(count, 1)

    def submit(self, parcel: bytes, *arguments: Any) -> Future[Done]:
        if self._sent[0] is not parcel:
            # Sent once, as a task: unlike scattered data, the scheduler can make it again when a worker dies. And as
            # bytes, because the scheduler unpickles tasks, and needn't have netsim.
            sealed = pickle.dumps(functools.partial(_work_on, parcel))
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._sent = parcel, self._client.submit(pickle.loads, sealed, pure=False)
        return self._executor.submit(operator.call, self._sent[1], *arguments)  # type: ignore[no-any-return]

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        self._client.close()


def pack(job: Job) -> bytes:
    """The job with its users' code and data, so that a worker needs no file of ours, and the versions to match."""
    code = [each for key in job.entrants for each in job.code(key)]
    tops = (sys.modules.get(each.__module__.partition(".")[0]) for each in code)
    installed = [top.__name__ for top in tops if top and (file := getattr(top, "__file__", None)) and is_library(file)]
    try:
        with _by_value(code):
            _Pickler(content := io.BytesIO()).dump(job)
        return pickle.dumps((installed, versions.installation(installed), content.getvalue()))
    except Exception as error:
        raise InputError(f"a policy or metric can't be sent to workers ({error}). It can run with --jobs 1.") from error


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Sends annotations as text where they name what only a type checker imports."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, annotationlib.ForwardRef):  # a dataclass's field has one, which holds its whole scope
            return annotationlib.ForwardRef, (value.__forward_arg__,)
        try:
            return super().reducer_override(value)
        except NameError:
            annotate = value.__annotate__
            value.__annotations__ = annotationlib.get_annotations(value, format=annotationlib.Format.STRING)
            try:
                return super().reducer_override(value)
            finally:
                value.__annotate__ = annotate  # which drops the text again


@contextlib.contextmanager
def _by_value(code: list[Any]) -> Iterator[None]:
    """Send whole the modules of the user's own that this code comes from, and those beside them."""

    def home(module: Any) -> Path | None:
        file = getattr(module, "__file__", None)
        if not file or is_library(file) or module.__name__ in ("netsim_policies", "netsim_scenarios"):
            return None
        return Path(file).parents[1 if hasattr(module, "__path__") else 0]

    homes = {home(sys.modules.get(each.__module__.partition(".")[0])) for each in code} - {None}
    tops = [module for name, module in list(sys.modules.items()) if "." not in name and not name.startswith("__")]
    modules = [each for each in tops if home(each) in homes and sys.modules.get(each.__name__) is each]
    modules = [each for each in modules if each.__name__ not in cloudpickle.list_registry_pickle_by_value()]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _work_on(parcel: bytes, keys: tuple[str, ...], trials: range, budget_s: float) -> Done:
    global _last_job
    last = _last_job
    if last is None or last[0] != parcel:
        packages, wanted, job = pickle.loads(parcel)
        found = versions.installation(packages)
        if other := [
            f"{name} ({found.get(name)}, not {each})" for name, each in wanted.items() if found.get(name) != each
        ]:
            raise InputError(f"a worker has another {', '.join(other)}, whose numbers might differ. Install the same.")
        last = _last_job = parcel, pickle.loads(job)
        one_thread()
    return work(last[1], keys, trials, budget_s)
