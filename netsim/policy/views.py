"""What policies see. Nothing here tells the future, and only `Slot.memory` can be written to."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from netsim.arrays import FloatArray, IntArray
from netsim.link.receivers import uplink_sinr
from netsim.link.shannon import shannon_bps

if TYPE_CHECKING:
    from netsim.solvers.learning import LearningProblem


# Compiled rules depend on the order of these fields, so netsim.runtime.jit's cache must notice when this file changes.
class Slot(NamedTuple):
    """The waiting users of all cells in one slot, late ones included. Each array is [user]."""

    user: IntArray
    """Users' numbers, ascending, which is their order of arrival."""
    cell: IntArray
    rate_bps: FloatArray
    """The rate that it gets if it is served in this slot."""
    mean_rate_bps: FloatArray
    """Its expected slot rate in this frame."""
    served_bps: FloatArray
    """Its rate in the last slot if it was served, and otherwise 0."""
    file_bits: FloatArray
    remaining_bits: FloatArray
    arrival_s: FloatArray
    deadline_s: FloatArray
    """Absolute. A file is late from the slot that starts then."""
    memory: FloatArray
    """[number, user]: the scheduler's own, which the engine keeps as users come and go."""
    now_s: float
    slot_s: float
    delivered_bits: FloatArray
    """All that it has received."""


@dataclass(frozen=True)
class Task:
    """A learning task, whose error with v samples is a × v^-b."""

    name: str
    a: float
    b: float
    weight: float
    sample_bits: float
    samples: float
    """The initial samples and those uploaded so far, counting a partly sent one as a fraction."""


@dataclass(frozen=True)
class Uplink:
    """One block of the uplink, during which the channels stay as they are."""

    gain: FloatArray
    """[k, l]: the gain of device l in device k's combiner. The diagonal is the wanted signal."""
    noise_mw: float
    budget_mw: float
    max_power_mw: FloatArray
    """[device]: inf without a cap, and 0 if it has no data left, which keeps it silent."""
    max_samples: FloatArray
    """[device]: the samples that it has left, inf without a limit."""
    task: IntArray
    """[device]: an index into `tasks`."""
    tasks: tuple[Task, ...]
    duration_s: float
    """Of this block."""
    bandwidth_hz: float

    def rate_bps(self, power_mw: ArrayLike) -> FloatArray:
        """[device], with interference."""
        return shannon_bps(self.bandwidth_hz, uplink_sinr(self.gain, self.noise_mw, np.asarray(power_mw, float)))

    def learning_problem(self) -> "LearningProblem":
        """This block as the arrays that `netsim.solvers.learning` takes."""
        from netsim.solvers.learning import LearningProblem  # half a second that a downlink run is spared

        samples, scale, b, bits = np.array([(t.samples, t.weight * t.a, t.b, t.sample_bits) for t in self.tasks]).T
        return LearningProblem(
            gain=self.gain / self.noise_mw,
            budget_mw=self.budget_mw,
            cap_mw=self.max_power_mw,
            task=self.task,
            samples_per_nat=self.bandwidth_hz * self.duration_s / np.log(2) / bits[self.task],
            max_samples=self.max_samples,
            initial_samples=samples,
            scale=scale,
            b=b,
        )
