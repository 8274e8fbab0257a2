"""A scenario's tasks as numbers: the curve that policies are told, the one that scores them, and what to train."""

from dataclasses import dataclass, field
from pathlib import Path

from netsim.errors import InputError, blaming
from netsim.scenario import uplink as schema
from netsim.tasks.curves import extrapolate
from netsim.tasks.examiner import Examiner, Named, find
from netsim.tasks.fitting import Fit, fit_file

_MOST_HELD_OUT = 0.25


@dataclass(frozen=True)
class ResolvedTask:
    name: str
    told: tuple[float, float, float]
    """a, b and the floor."""
    actual: tuple[float, float, float]
    weight: float
    sample_bits: float
    initial_samples: int
    examiner: Examiner | None = field(repr=False)
    """Only if it is measured."""
    labels: int = 1
    """How many are told apart."""
    validation_samples: int = 0
    """In each test, with feedback."""
    held_out: int = 0
    """The samples of a measured task's training data that those tests take from."""

    @property
    def inputs(self) -> list[object]:
        numbers = [self.told, self.actual, self.weight, self.sample_bits, self.initial_samples, self.labels]
        return [self.name, *numbers, self.examiner and self.examiner.key]


class Pending:
    """A task whose files have been read and whose code has been found. Its data and training wait for `resolve`."""

    def __init__(self, name: str, uplink: schema.UplinkSettings) -> None:
        self.name, self.config, self.measure = name, uplink.tasks[name], uplink.measure
        self.uplink = uplink
        self.key = f"uplink.tasks.{name}"
        self.notes: list[str] = []
        self.told = self._fitted(self.config, self.key, "")
        self.actual = self._fitted(self.config.actual or schema.Curve(), f"{self.key}.actual", "actual ")
        self.named: Named | None = None
        if classifier := self.config.classifier:
            used = uplink.needs_data(name)
            with blaming("uplink.mnist" if classifier == "cnn-mnist" else f"{self.key}.classifier"):
                named = find(classifier, uplink.mnist if used else None, uplink.schedule)
            self.named = named if used else None

    def resolve(self, seed: int, shown: bool, kept_since: float) -> ResolvedTask:
        try:
            return self._resolve(seed, shown, kept_since)
        except InputError as error:
            raise InputError(f"{self.key}: {error}") from error.__cause__

    def _resolve(self, seed: int, shown: bool, kept_since: float) -> ResolvedTask:
        config, (a, b, floor), bits = self.config, self.told, self.config.sample_bits
        examiner = self.named.load(kept_since) if self.named else None
        if examiner:
            bits = self._bits(examiner)
            if config.initial_samples > examiner.size and (self.measure or config.extrapolated):
                raise InputError(
                    f"initial_samples is more than the {examiner.size:,} that {examiner.name} has to train on"
                )
            if config.extrapolated:
                fit = extrapolate(examiner, config.initial_samples, seed, shown)
                self._note(fit, f"curve is extrapolated from {config.initial_samples:,} samples")
                a, b = fit.a, fit.b
        assert a and b and bits
        told = a, b, floor or 0.0
        actual = self.actual[0] or a, self.actual[1] or b, told[2] if self.actual[2] is None else self.actual[2]
        measured = examiner if self.measure else None
        extras = self._labels(examiner), *self._validation(measured)
        return ResolvedTask(self.name, told, actual, config.weight, bits, config.initial_samples, measured, *extras)

    def _labels(self, examiner: Examiner | None) -> int:
        if self.name not in self.uplink.by_label:
            return 1
        if self.config.known_labels and not self.measure:
            return self.config.known_labels
        assert examiner
        classes = examiner.data.classes.tolist()
        if self.config.labels not in (None, len(classes)):
            raise InputError(f"labels is {self.config.labels}, but {examiner.name} has {len(classes):,}")
        if len(classes) > schema.MAX_LABELS:
            raise InputError(f"{examiner.name} has {len(classes):,} labels, past the limit of {schema.MAX_LABELS:,}")
        order = f"{examiner.name}'s in sorted order, from {classes[0]!r} to {classes[-1]!r}"
        if fault := self.uplink.unknown_label(self.name, len(classes)):
            raise InputError(f"uplink.{fault[0]}: {fault[1]}. They stand for {order}")
        if classes != list(range(len(classes))):
            self.notes.append(f"Task {self.name}: the labels 0 to {len(classes) - 1} stand for {order}.")
        return len(classes)

    def _validation(self, measured: Examiner | None) -> tuple[int, int]:
        """The samples in each test, and how many are held out for all tests."""
        if not self.uplink.feedback:
            return 0, 0
        asked, tests = self.uplink.feedback.validation_samples, self.uplink.tests
        if not measured:
            return asked, 0
        held = min(asked * tests, int(_MOST_HELD_OUT * measured.size), measured.size - self.config.initial_samples)
        if not held:
            raise InputError(f"feedback needs samples to validate on, and initial_samples takes all {measured.size:,}")
        note = f"Task {self.name}: {held:,} of the {measured.size:,} training samples of {measured.name} are held out"
        note += f" for feedback, so each test is on {held:,}, not {asked:,}." if held < asked else " for feedback."
        shared = " Tests share samples, so their errors are not independent."
        self.notes.append(note + shared * (held < min(asked, held) * tests))
        return min(asked, held), held

    def _bits(self, examiner: Examiner) -> float:
        given, own = self.config.sample_bits, examiner.data.sample_bits
        if own and given != own:
            instead = f", but sample_bits is {given:,.15g}" if given else ""
            self.notes.append(f"Task {self.name}: a sample of {examiner.name} takes {own:,} bits{instead}.")
        if bits := given or own:
            return float(bits)
        raise InputError("give sample_bits, as the samples are not a dense array of numbers")

    def _fitted(self, config: schema.Curve, key: str, which: str) -> tuple[float | None, ...]:
        if not config.curve:
            return config.a, config.b, config.floor if config.floor != "fit" else None
        with blaming(f"{key}.curve"):
            fit = fit_file(config.curve, config.first, floor=config.floor == "fit" or config.floor or 0.0)
        self._note(fit, f"{which}curve is fitted to {Path(config.curve).name}")
        return fit.a, fit.b, fit.floor

    def _note(self, fit: Fit, source: str) -> None:
        self.notes.append(" ".join([f"Task {self.name}: its {source}: {fit}.", *fit.doubts]))
