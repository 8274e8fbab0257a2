"""Learning a task's curve from tests of its model, with the stated curve as the prior.

The stated curve is either right, or off by log-normal factors on its height, its exponent and its floor. A test's count
of errors is binomial. The posterior of the factors is taken to be normal round its mode (Laplace's method).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netsim.arrays import FloatArray
from netsim.solvers.curves import Curves

Curve = tuple[float, float, float]
"""a, b and the floor."""

_ODDS_OF_RIGHT = 1.0
_PRIOR_SD = np.array([1.0, 0.3, 0.7])  # of the logs of the three factors
# Real errors follow no power law exactly. They scatter round it by the first part, and leave it by the second times the
# squared log of the ratio of sample counts. So old tests count for less.
_SCATTER, _BEND = 0.03, 0.03
_NUDGE = 1e-5
_MOST_STEPS = 30


class Posterior(NamedTuple):
    curve: Curve
    """The likeliest."""
    neighbours: FloatArray
    """[3, 3]: that curve, moved by a small step along each of the posterior's axes, in standard deviations."""
    labels: int

    def doubt(self, label_samples: FloatArray) -> float:
        """The standard deviation of the log of the error with these samples, [label]."""
        log_errors = np.log(_errors(np.vstack([self.curve, self.neighbours]), label_samples[None, : self.labels]))
        return float(np.linalg.norm(log_errors[1:] - log_errors[0]) / _NUDGE)


def posterior(stated: Curve, label_samples: FloatArray, errors: FloatArray, validation_samples: int) -> Posterior:
    """From the tests' samples[test, label] and errors[test], each of them on so many validation samples."""
    labels = label_samples.shape[1]
    has_model = label_samples.sum(axis=1) > 0
    if not has_model.any():
        if len(errors) > 1:  # a curve that is told as too easy would keep its task without samples, and so untested
            stated = max(stated[0], 1.0), *stated[1:]
        return Posterior(stated, _Family(stated, 1.0).curves(_NUDGE * np.eye(3)), labels)
    tests = _Tests.of(stated, label_samples[has_model], errors[has_model], validation_samples)
    mode, cost, precision = tests.mode()
    log_odds = np.log(_ODDS_OF_RIGHT) + cost + np.linalg.slogdet(precision)[1] / 2 - tests.cost(np.zeros(3))
    wrong = max(float(np.exp(-np.logaddexp(0, log_odds))), 1e-9)
    covariance = wrong * np.linalg.inv(precision) + wrong * (1 - wrong) * np.outer(mode, mode)
    variances, axes = np.linalg.eigh(covariance)
    steps = np.vstack([np.zeros(3), _NUDGE * (axes * np.sqrt(variances.clip(0))).T])
    curves = tests.family.curves(wrong * mode + steps)
    return Posterior(tuple(curves[0].tolist()), curves[1:], labels)


def _errors(curves: FloatArray, label_samples: FloatArray) -> FloatArray:
    """[curve, test], of curves[curve, 3] and samples[test, label]."""
    a, b, floor = curves.T[:, :, None]
    errors: FloatArray = Curves.of(a, b, floor, np.array([label_samples.shape[1]])).errors(label_samples)
    return errors.clip(1e-12, 1 - 1e-6)


class _Family(NamedTuple):
    """The curves round the stated one."""

    stated: Curve
    pivot: float
    """The sample count at which a change of b leaves the error as it is."""

    def curves(self, offsets: FloatArray) -> FloatArray:
        """[curve, 3], for offsets[curve, 3] in the prior's standard deviations."""
        a, b, floor = (np.array(self.stated) * np.exp(offsets * _PRIOR_SD)).T
        b = b.clip(max=10)
        return np.array([a * self.pivot ** (b - self.stated[1]), b, floor.clip(max=1)]).T


@dataclass(frozen=True)
class _Tests:
    family: _Family
    label_samples: FloatArray
    errors: FloatArray
    worth: FloatArray
    """[test]: the validation samples of a test that would tell as much, if the curve's form were exact."""
    start: FloatArray
    """The offsets of a curve near the last test. The stated one may be flat there, at an error of 1."""

    @classmethod
    def of(cls, stated: Curve, label_samples: FloatArray, errors: FloatArray, validation_samples: int) -> _Tests:
        log_samples = np.log(label_samples.sum(axis=1))
        family = _Family(stated, float(np.exp(log_samples.mean())))
        a, b, floor = stated
        typical = min((errors.sum() * validation_samples + 0.5) / (len(errors) * validation_samples + 1), 0.9)
        start = np.log(typical / (floor + a * family.pivot**-b)) * np.array([1, 0, floor > 0]) / _PRIOR_SD
        misfit = _SCATTER + _BEND * (log_samples[-1] - log_samples) ** 2
        worth = 1 / (1 / validation_samples + misfit**2 * typical / (1 - typical))
        return cls(family, label_samples, errors, worth, start)

    def predicted(self, offsets: FloatArray) -> FloatArray:
        return _errors(self.family.curves(offsets), self.label_samples)

    def cost(self, offset: FloatArray) -> float:
        """Minus the log of the posterior, but for a constant."""
        (chance,) = self.predicted(offset[None])
        log_likelihood = self.errors * np.log(chance) + (1 - self.errors) * np.log1p(-chance)
        return float(offset @ offset / 2 - self.worth @ log_likelihood)

    def mode(self) -> tuple[FloatArray, float, FloatArray]:
        """The offsets with the least `cost`, that cost, and its curvature. By Fisher scoring, with backtracking."""
        offset, cost = self.start, self.cost(self.start)
        for _ in range(_MOST_STEPS):
            chance, *nudged = self.predicted(offset + _NUDGE * np.eye(4, 3, -1))
            slopes = (np.array(nudged) - chance) / _NUDGE
            weighted = slopes * self.worth / (chance * (1 - chance))
            precision = weighted @ slopes.T + np.eye(3)
            downhill = weighted @ (self.errors - chance) - offset
            step = np.linalg.solve(precision, downhill)
            step /= max(np.abs(step).max(), 1)
            while step @ downhill > 1e-3 and (lower := self.cost(offset + step)) >= cost:
                step /= 2
            if not step @ downhill > 1e-3:
                break
            offset, cost = offset + step, lower
        return offset, cost, precision
