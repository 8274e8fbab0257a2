"""An upload in progress: what the devices have sent, and what a policy sees of it."""

from collections.abc import Iterator

import numpy as np

from netsim.arrays import NEVER, FloatArray, frozen
from netsim.engine.uplink.feedback import Feedback
from netsim.link.shannon import shannon_bps
from netsim.policy.views import Task, Uplink
from netsim.world.uplink import UplinkWorld


class Upload:
    """Until it is `done`: show a policy the `view`, and `send` with its powers."""

    def __init__(self, world: UplinkWorld, with_feedback: bool = True, measured: bool = True) -> None:
        """`with_feedback` is false if nobody would read it, and `measured` if it should train no classifier."""
        self.world = world
        model = world.model
        self.now = 0
        """In slots."""
        self.sample_bits = np.array([task.sample_bits for task in model.tasks] or [1.0])[model.task]
        self.energy_mj = np.zeros(len(model.task))
        self.bits = np.zeros(len(model.task))
        self._most_bits = model.max_samples * self.sample_bits
        self.feedback = Feedback(world, measured) if with_feedback and model.tests else None
        self._test_if_due()

    @property
    def done(self) -> bool:
        return self.now == self.world.model.slots

    @property
    def block_slots(self) -> int:
        """Of the block that starts now."""
        return min(self.world.model.block_slots, self.world.model.slots - self.now)

    @property
    def uploaded(self) -> FloatArray:
        """Each device's samples so far, not rounded."""
        return np.where(self.bits < self._most_bits, self.bits / self.sample_bits, self.world.model.max_samples)

    @property
    def whole(self) -> FloatArray:
        """Each device's whole samples so far, and not one less for a rounding error."""
        return np.floor(self.uploaded * (1 + 1e-12))

    def errors(self) -> FloatArray:
        """[task]: by the actual curves, on samples that aren't rounded, and without the weights."""
        errors: FloatArray = self.world.model.actual_curves.errors(self.world.label_samples(self.uploaded))
        return errors

    def view(self, actual: bool = False) -> Uplink:
        """What policies are told, or else the actual curves and the present channels."""
        model = self.world.model
        uploaded = self.uploaded
        slot_s = self.world.model.clock.slot_s
        draw = self.now // model.coherence_slots
        duration_s = self.block_slots * slot_s
        reported, reception = (self.world.draw(draw).reception,) * 2 if actual else self.world.knowledge(self.now)
        # What rounding leaves of a battery is nothing.
        left_mj = np.where(self.energy_mj < model.energy_mj * (1 - 1e-12), model.energy_mj - self.energy_mj, 0)
        cap_mw = np.where(self.bits < self._most_bits, np.minimum(model.max_power_mw, left_mj / duration_s), 0)
        equal_mw = None
        if reception.adapts:
            from netsim.solvers.power import equal_powers  # half a second that a downlink run is spared

            equal_mw = equal_powers(model.budget_mw, cap_mw)
        gain = frozen(reported.gain(equal_mw))
        return Uplink(
            gain=gain,
            expected_gain=gain if reception is reported else frozen(reception.gain(equal_mw)),
            max_sinr=model.config.max_sinr,
            noise_mw=model.noise_mw,
            budget_mw=model.budget_mw,
            max_power_mw=frozen(cap_mw),
            max_samples=frozen(model.max_samples - uploaded),
            task=frozen(model.task),
            tasks=tuple(self._tasks(uploaded, actual)) if model.tasks else (),
            duration_s=duration_s,
            bandwidth_hz=model.config.bandwidth_khz * 1e3,
            now_s=self.now * slot_s,
            left_s=(model.slots - self.now) * slot_s,
            coherent_s=(min((draw + 1) * model.coherence_slots, model.slots) - self.now) * slot_s,
            energy_left_mj=frozen(left_mj),
            reception=reception,
            label_share=self.world.label_share,
        )

    def _tasks(self, uploaded: FloatArray, actual: bool) -> Iterator[Task]:
        feedback = self.feedback
        label_samples = frozen(self.world.label_samples(uploaded))
        new = self.by_task(uploaded).tolist()
        for index, task in enumerate(self.world.model.tasks):
            a, b, floor = task.actual if actual else task.told
            stated = task.name, a, b, task.weight, task.sample_bits, task.initial_samples + new[index], floor
            tests = (feedback.measured[index], feedback.measured_labels[index]) if feedback else ((), ())
            yield Task(*stated, label_samples[index, : task.labels], *tests, task.validation_samples)

    def by_task(self, values: FloatArray) -> FloatArray:
        """[task]: the sums over each one's devices."""
        model = self.world.model
        return np.bincount(model.task, values).astype(float) if model.tasks else np.zeros(0)

    def send(self, uplink: Uplink, power_mw: FloatArray) -> None:
        """One block, with checked powers. A device sends with no more than its data and its energy allow."""
        model = self.world.model
        stop = self.now + self.block_slots
        power_mw = np.minimum(power_mw, uplink.max_power_mw)
        self.energy_mj += power_mw * uplink.duration_s
        while self.now < stop:  # the channels may change within a block, and a test may fall in it
            draw = self.now // model.coherence_slots
            reception, true = self.world.draw(draw)
            slots = min((draw + 1) * model.coherence_slots, stop, self._next_test) - self.now
            sinr = np.minimum(reception.sinr(power_mw, true), uplink.max_sinr)
            self.bits += shannon_bps(uplink.bandwidth_hz, sinr) * (slots * model.clock.slot_s)
            self.now += slots
            self._test_if_due()
        # A device given just the power for its last sample does send it.
        self.bits = np.where(self.bits * (1 + 1e-12) < self._most_bits, self.bits, self._most_bits)

    def skip_to(self, slot: int, rate_bps: FloatArray, power_mw: FloatArray) -> None:
        """As if the devices had sent like this from the start."""
        while self.now < slot:
            self.now = min(slot, self._next_test)
            past_s = self.now * self.world.model.clock.slot_s
            self.bits, self.energy_mj = rate_bps * past_s, power_mw * past_s
            self._test_if_due()

    @property
    def _next_test(self) -> int:
        return self.feedback.next_slot if self.feedback else NEVER

    def _test_if_due(self) -> None:
        if self.feedback and self.now == self.feedback.next_slot:
            self.feedback.test(self.whole)
