"""A scenario's `rank` as one number, which an episode's rewards add up to."""

from collections.abc import Mapping

import numpy as np

from netsim.engine.outcome import Outcome
from netsim.engine.simulation import simulate
from netsim.engine.trial import Trial, links_of
from netsim.envs.agents import Choosy
from netsim.errors import InputError, blaming, suggest
from netsim.runtime import plugins
from netsim.scenario.goals import goal_of
from netsim.scenario.policies import as_entry
from netsim.scenario.schema import Scenario
from netsim.world.base import Model
from netsim.world.downlink import DownlinkModel
from netsim.world.own_code import with_arguments
from netsim.world.uplink import UplinkModel

_SAFER_HIGH = ("_bps", "fairness", "qoe", "satisfied", "spectral_efficiency")
_UTILITY = {"utility": "throughput_bps"}
_MAY_BE_ABSENT = "delay_p99_s"  # if no packet has arrived


class Objective:
    def __init__(self, scenario: Scenario, model: Model, miss_cost: float) -> None:
        goal = goal_of(scenario, model.link)
        self._link = model.link
        self._slot_s = model.clock.slot_s
        self.own_metrics: list[plugins.Code] = []
        for entry in scenario.metrics:
            arguments = dict(as_entry(entry))
            use = arguments.pop("use", "")
            with blaming("metrics"):
                code = with_arguments(plugins.load(use) if isinstance(use, str) else plugins.of(use), arguments)
            if model.link in links_of(code.value, scenario):
                self.own_metrics.append(code)
        self.has_own_utility = "utility" in (goal.metric, *goal.safe) and self._returns("utility", model)
        """Whether a metric of the user's takes the place of the built-in one."""
        # The built-in utility is a rate, and is scaled like the others.
        alike = {name: name for name in (goal.metric, *goal.safe)} | ({} if self.has_own_utility else _UTILITY)
        self.unit = _unit(alike[goal.metric], model)
        signs = {name: 1 if name in goal.safer_high or alike[name].endswith(_SAFER_HIGH) else -1 for name in goal.safe}
        self.weights = {name: sign * miss_cost / _unit(alike[name], model) for name, sign in signs.items()}
        self.weights[goal.metric] = (1 if goal.highest else -1) / self.unit
        """The objective is the sum of these metrics, each times its weight."""

    def scores(self, outcome: Outcome) -> dict[str, float]:
        """A finished trial's, with the user's own and without bounds."""
        scores = {name: value for name, value in outcome.scores.items() if "_bound" not in name}
        if scores.get("requests") != 0:
            for function in self.own_metrics:
                scores |= function(Trial(self._link, self._slot_s, outcome.tables))
            for name in self.weights.keys() - scores.keys():
                if not name.endswith(_MAY_BE_ABSENT):
                    raise InputError(f"{self._link}.rank: an episode has no metric {name!r}. {suggest(name, scores)}")
        return {name: float(value) for name, value in scores.items()}

    def _returns(self, name: str, model: Model) -> bool:
        """Whether one of the user's metrics does. Their names are known only once they have run."""
        if not (self.own_metrics and isinstance(model, DownlinkModel)):
            return bool(self.own_metrics)
        worlds = (model.world(trial, "training") for trial in range(100))
        if (world := next((each for each in worlds if each.requests.scored), None)) is None:
            return False
        trial = Trial(self._link, self._slot_s, simulate(world, Choosy(), logged=world.loggable).tables)
        return any(name in function(trial) for function in self.own_metrics)

    def worth(self, scores: Mapping[str, float]) -> float:
        """A metric that is empty, as in a trial without requests, counts as 0."""
        return float(np.nansum([weight * scores.get(name, np.nan) for name, weight in self.weights.items()]))


def airtime_w(model: DownlinkModel) -> float:
    """Roughly what a cell draws for sending, over what it draws asleep."""
    cells = model.config.cells
    return cells.energy.awake_w - cells.energy.sleep_w + cells.energy.slope * cells.power_w if cells.energy else 0.0


def _unit(metric: str, model: Model) -> float:
    """How much of a metric counts as one, so that rewards are near 1 and `miss_cost` means as much beside each."""
    if metric == "energy_j" and isinstance(model, DownlinkModel):
        return max(airtime_w(model) * len(model.world(0, "training").requests.scored), 1.0)
    if metric == "sum_rate_bps" and isinstance(model, UplinkModel):
        return model.config.bandwidth_khz * 1e3
    return 1e7 if metric.endswith("_bps") else 1.0
