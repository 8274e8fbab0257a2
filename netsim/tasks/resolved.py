"""A scenario's tasks as numbers: the curve that policies are told, the one that scores them, and what to train."""

from dataclasses import dataclass, field
from pathlib import Path

from netsim.errors import InputError, blaming
from netsim.scenario import uplink as schema
from netsim.tasks.curves import extrapolate
from netsim.tasks.examiner import Examiner, Named, find
from netsim.tasks.fitting import Fit, fit_file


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

    @property
    def inputs(self) -> list[object]:
        numbers = [self.told, self.actual, self.weight, self.sample_bits, self.initial_samples]
        return [self.name, *numbers, self.examiner and self.examiner.key]


class Pending:
    """A task whose files have been read and whose code has been found. Its data and training wait for `resolve`."""

    def __init__(self, name: str, uplink: schema.UplinkSettings) -> None:
        self.name, self.config, self.measure = name, uplink.tasks[name], uplink.measure
        self.key = f"uplink.tasks.{name}"
        self.notes: list[str] = []
        self.told = self._fitted(self.config, self.key, "")
        self.actual = self._fitted(self.config.actual or schema.Curve(), f"{self.key}.actual", "actual ")
        self.named: Named | None = None
        if classifier := self.config.classifier:
            used = self.config.needs_data(self.measure)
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
        return ResolvedTask(self.name, told, actual, config.weight, bits, config.initial_samples, measured)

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
