"""A classifier with its data loaded, whose trainings are each done once and kept."""

import inspect
import os
import pickle
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from filelock import FileLock

from netsim.arrays import IntArray
from netsim.errors import InputError, suggest
from netsim.runtime import plugins
from netsim.runtime.storage import atomic, cache_folder, digest, file_digest
from netsim.scenario.classifiers import CLASSIFIERS
from netsim.tasks.classifier import Classifier
from netsim.tasks.data import Data
from netsim.tasks.paper import SCHEDULES, CnnMnist, SvmDigits
from netsim.tasks.testing import Seed, conduct, is_network, subset, train_and_test

_PROBE_SAMPLES, _PROBE_STEPS = 1000, 8
_LOADED: WeakValueDictionary[tuple[str, float], Examiner] = WeakValueDictionary()
"""So that the points of a sweep hold one copy of the data."""


@dataclass(frozen=True)
class Named:
    """A classifier whose code has been found, but not its data."""

    name: str
    classifier: Classifier
    code: str
    """The digest of a user's source, and of what its constructor stored."""

    def load(self, kept_since: float = 0.0) -> Examiner:
        """Trainings that were kept before the time `kept_since` are done again."""
        with _blamed(self.name, "can't load its data"):
            data = self.classifier.data()
        if not isinstance(data, Data):
            raise InputError(f"{self.name}: data() should return a netsim.tasks.Data, not a {type(data).__name__}")
        examiner = Examiner(self, data, kept_since)
        return _LOADED.setdefault((examiner.key, kept_since), examiner)


def find(classifier: str | type[Classifier], mnist: str | Path | None = None, schedule: str = "quick") -> Named:
    """By a built-in name, `file.py:Class`, `package.module:Class`, or the class. The options are `cnn-mnist`'s."""
    if schedule not in SCHEDULES:
        raise InputError(f"no schedule is called {schedule!r}. {suggest(schedule, SCHEDULES)}")
    if classifier == "cnn-mnist":
        return Named("cnn-mnist", CnnMnist(Path(mnist).expanduser() if mnist else None, SCHEDULES[schedule]), "")
    if classifier == "svm-digits":
        return Named("svm-digits", SvmDigits(), "")
    if isinstance(classifier, str) and ":" not in classifier:
        own = "Your own is file.py:Class."
        raise InputError(f"no classifier is called {classifier!r}. {suggest(classifier, CLASSIFIERS)} {own}")
    code = plugins.load(classifier) if isinstance(classifier, str) else plugins.of(classifier)
    if not (inspect.isclass(code.value) and issubclass(code.value, Classifier)):
        raise InputError(f"{classifier} should be a subclass of netsim.tasks.Classifier")
    with _blamed(code.value.__name__, "can't be made"):
        made = code.value()
    return Named(code.value.__name__, made, digest(code.digest, plugins.state_digest(vars(made))))


class Examiner:
    def __init__(self, named: Named, data: Data, kept_since: float = 0.0) -> None:
        self.name, self.classifier, self.data, self._named = named.name, named.classifier, data, named
        self.size, self._kept_since = data.size, kept_since
        content = [plugins.state_digest(each) for each in vars(data).values()]
        if not plugins.is_built_in(type(self.classifier)):  # it may read anything, so it is also known by its conduct
            with _blamed(self.name, f"failed on {min(self.size, _PROBE_SAMPLES):,} samples"):
                content.append(conduct(self.classifier, subset(data, _PROBE_SAMPLES, (0,))))
        self.key = digest(_own_code(), named.name, named.code, astuple(self.classifier.schedule), content)
        """Of all that determines a training, but for its sample count and seed."""
        self._packed = b""

    def within(self, samples: int, seed: Seed) -> Examiner:
        """One that has only this subset to draw from."""
        return Examiner(self._named, subset(self.data, samples, seed), self._kept_since)

    def knows(self, samples: int, seed: Seed) -> bool:
        return self._is_kept(self._path(samples, seed))

    def error(self, samples: int, seed: Seed) -> float:
        """The test error after training on this many samples, or on all of them if there are fewer."""
        return self._kept(self._path(samples, seed), lambda: subset(self.data, samples, seed), seed)

    def error_of(self, rows: IntArray, seed: Seed, validation: IntArray | None = None) -> float:
        """After training on these training samples: the test error, or the error on those other training samples."""

        def data() -> Data:
            part = self.data.only(rows)
            if validation is not None:
                unseen = self.data.only(validation)
                part.test_x, part.test_y = unseen.train_x, unseen.train_y
            return part

        chosen = digest(rows.tolist(), None if validation is None else validation.tolist())
        return self._kept(self._path(len(rows), (*seed, chosen)), data, seed)

    def _is_kept(self, path: Path) -> bool:
        try:
            return path.stat().st_mtime >= self._kept_since and 0 <= float(path.read_text()) <= 1
        except OSError, ValueError:  # not there, or damaged
            return False

    def _kept(self, path: Path, data: Callable[[], Data], seed: Seed) -> float:
        if not self._is_kept(path):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"trainings can't be kept ({error}). Set NETSIM_TRAININGS to a folder.") from None
            with FileLock(path.with_suffix(".lock")):  # whoever comes second waits for the first one's result
                if not self._is_kept(path):
                    result = self._train(data(), seed)
                    with atomic(path) as temporary:
                        temporary.write_text(repr(result))
        return float(path.read_text())

    def seconds(self, samples: int) -> float:
        """Roughly how long a training takes on this machine, scaled up from a short one."""
        probe_s, network = self._probe
        if network:
            return probe_s * self.classifier.schedule.steps_for(min(samples, self.size)) / _PROBE_STEPS
        return probe_s * min(samples, self.size) / min(_PROBE_SAMPLES, self.size)

    @cached_property
    def _probe(self) -> tuple[float, bool]:
        data = subset(self.data, _PROBE_SAMPLES, (0,))
        with _blamed(self.name, f"failed on {data.size:,} samples"):
            network = is_network(self.classifier.model())
            times = []
            # The difference of two lengths leaves out the start-up and the test.
            for steps in (1, 1, 1 + _PROBE_STEPS) if network else (1,):
                start = time.perf_counter()
                train_and_test(
                    self.classifier, data, (0,), replace(self.classifier.schedule, steps=steps, least_passes=0)
                )
                times.append(time.perf_counter() - start)
        return (max(times[2] - times[1], 0.0) if network else times[0]), network

    def _train(self, data: Data, seed: Seed) -> float:
        with _blamed(self.name, f"failed on {data.size:,} samples"):
            return train_and_test(self.classifier, data, seed, self.classifier.schedule)

    def _path(self, samples: int, seed: tuple[int | str, ...]) -> Path:
        folder = Path(os.environ.get("NETSIM_TRAININGS") or cache_folder("trainings"))
        return folder / self.key / f"{'-'.join(map(str, (min(samples, self.size), *seed)))}.txt"

    # A worker may have neither our disk nor a network, so the data goes along, compressed once.
    def __getstate__(self) -> dict[str, Any]:
        self._packed = self._packed or zlib.compress(pickle.dumps(self.data))
        return {name: value for name, value in vars(self).items() if name != "data"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, data=pickle.loads(zlib.decompress(state["_packed"])))


@cache
def _own_code() -> list[str]:
    """Not all of netsim's source, so that hours of training outlive an upgrade that doesn't touch them."""
    sources = [
        file_digest(Path(__file__).with_name(f"{name}.py")) for name in ("classifier", "data", "paper", "testing")
    ]
    return [*sources, *map(version, ("numpy", "scipy", "scikit-learn", "torch"))]


@contextmanager
def _blamed(name: str, what: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the classifier {name} {what}: {plugins.describe(error)}") from error
