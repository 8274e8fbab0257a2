"""How much training the unsupervised network needs to come within 20% of the optimum: Tables II and III's runs."""

import contextlib
import json
import math
from bisect import bisect_left
from dataclasses import asdict, dataclass
from pathlib import Path

from netsim.learning.loop import Scores, fit
from netsim.learning.samples import Samples
from netsim.policy import registry
from netsim.runtime import plugins, progress
from netsim.runtime.storage import atomic, digest
from netsim.scenario.load import load
from netsim.world.downlink import DownlinkModel

TARGET = 0.2
TEST_SAMPLES = 100
STEPS_BETWEEN_TESTS = 10
PATIENCE_EPOCHS, PATIENCE_STEPS = 5, 200
LADDER = (5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)


@dataclass(frozen=True)
class Setting:
    mixed_files: bool
    """1 to 3 Mbyte, with three hidden layers, in place of 1 Mbyte with two."""
    window_s: int
    seed: int


@dataclass(frozen=True)
class Attempt:
    """Of the first test within the target, or else of the best one."""

    samples: int
    reached: bool
    epochs: float
    steps: int
    gap: float
    overload: float


class Runs:
    """Each is kept in `work` when it ends, so a stopped command carries on."""

    def __init__(self, work: Path, epochs: int) -> None:
        self.work, self.epochs = work, epochs
        self._code = plugins.load(registry.reference("dnn-unsupervised"))
        self._drawn: tuple[Setting, Samples, Samples] | None = None

    def fewest_samples(self, setting: Setting, shared: bool, most: int) -> Attempt:
        """By bisection of the ladder, which takes it that more samples don't hurt."""
        ladder = [*(rung for rung in LADDER if rung < most), most]
        rung = bisect_left(ladder, True, key=lambda samples: self.run(setting, shared, samples).reached)
        return self.run(setting, shared, ladder[min(rung, len(ladder) - 1)])

    def run(self, setting: Setting, shared: bool, samples: int) -> Attempt:
        key = digest(plugins.package_digest(), self._code.digest, asdict(setting), shared, samples, self.epochs)
        path = self.work / f"{key}.json"
        with contextlib.suppress(OSError, ValueError):
            return Attempt(**json.loads(path.read_text()))
        outcome = self._train(setting, shared, samples)
        with atomic(path) as temporary:
            temporary.write_text(json.dumps(asdict(outcome)))
        progress.say(
            f"{'1 to 3' if setting.mixed_files else 1} Mbyte, {setting.window_s} s, seed {setting.seed}, "
            f"{'with' if shared else 'without'} sharing, {samples:,} samples: "
            f"a gap of {outcome.gap:.1%} with {outcome.overload:.1%} overload after {outcome.epochs:.3g} epochs"
        )
        return outcome

    def _train(self, setting: Setting, shared: bool, samples: int) -> Attempt:
        planner = self._code.value(share_weights=shared, hidden_layers=3 if setting.mixed_files else 2)
        planner.decay = False  # or else the cap on epochs would change the course of a run
        per_epoch = math.ceil(samples / planner.batch_size)
        patience = max(PATIENCE_EPOCHS, PATIENCE_STEPS / per_epoch)
        best = Attempt(samples, False, 0.0, 0, math.inf, math.nan)

        def watch(scores: Scores) -> bool:
            nonlocal best
            epoch, gap, overload = scores["epoch"], scores["gap"], scores["overload"]
            assert epoch is not None
            if gap is not None and overload is not None and gap < best.gap:
                best = Attempt(samples, gap < TARGET, epoch, round(epoch * per_epoch), gap, overload)
            return best.reached or epoch - best.epochs > patience

        fit(planner, *self._samples(setting, samples), self.epochs, setting.seed, watch, STEPS_BETWEEN_TESTS)
        return best

    def _samples(self, setting: Setting, count: int) -> tuple[Samples, Samples]:
        if not self._drawn or self._drawn[0] != setting or len(self._drawn[1].forecasts) < count:
            users = {"deadline_s": setting.window_s, "file_mbyte": {"uniform": [1, 3]} if setting.mixed_files else 1}
            model = DownlinkModel(
                load("pra", overrides={"downlink.users": users}, seed=setting.seed).points[0].scenario
            )
            self._drawn = (
                setting,
                Samples.draw(model, count, "training"),
                Samples.draw(model, TEST_SAMPLES, "validation"),
            )
        return Samples(self._drawn[1].forecasts[:count]), self._drawn[2]
