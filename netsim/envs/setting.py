"""What all episodes of an environment share: the scenario's worlds, its objective and its number of seats."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import pdtrik

from netsim.engine.simulation import Model, World
from netsim.envs.objective import Objective
from netsim.errors import InputError
from netsim.scenario.distributions import extremes
from netsim.scenario.load import ScenarioLike, load
from netsim.world.model import DownlinkModel
from netsim.world.uplink import UplinkModel, UplinkWorld


class Setting:
    def __init__(
        self, link: str, scenario: ScenarioLike, overrides: Mapping[str, Any] | None, miss_cost: float
    ) -> None:
        if not (isinstance(miss_cost, int | float | np.number) and 0 <= miss_cost < np.inf):
            raise InputError(f"miss_cost should be a number from 0 up, not {miss_cost!r}")
        study = load(scenario, overrides=overrides)
        if swept := [key for key in study.sweep if not key.startswith("policies.")]:
            raise InputError(f"an environment has one setting, and {swept[0]} is swept. Give it a value in overrides.")
        source, chosen = study.points[0].source, study.points[0].scenario
        if getattr(chosen, link) is None:
            raise InputError(f"this environment runs on the {link}, and the scenario has none. Add `{link}: {{}}`.")
        chosen = chosen.model_copy(update={"bounds": False})  # which would cost more than the episode
        try:
            self.model: Model = DownlinkModel(chosen) if link == "downlink" else UplinkModel(chosen)
        except InputError as error:
            raise source.fault(error.key or link, str(error)) from error.__cause__
        self._trials = slice(chosen.first_trial, chosen.first_trial + chosen.trials)
        self._training = _for_training(self.model)
        self.objective = Objective(chosen, self._training, float(miss_cost))

    def trial(self, number: Any) -> World:
        if not (isinstance(number, int | np.integer) and number >= 0):
            raise InputError(f"trial should be a whole number from 0 up, not {number!r}")
        if isinstance(self.model, UplinkModel) and (held := self.model.replayed) is not None and number >= len(held):
            raise InputError(f"the file of channels holds trials 0 to {len(held) - 1}, and not {number}")
        return self.model.world(int(number))

    def training_world(self, rng: np.random.Generator) -> World:
        for _ in range(100):
            world = self._training.world(int(rng.integers(2**62)), "training")
            held = self.model.replayed if isinstance(self.model, UplinkModel) else None
            if held is None or not isinstance(world, UplinkWorld):
                return world
            # It takes each link from a trial of its own, and may by chance have taken all from the same.
            if not (held[self._trials, 0] == world.channel(0)).all(axis=(1, 2)).any():
                return world
        raise InputError("the file's channels are all those of trials, so none is left to train on. Lower `trials`.")

    @property
    def has_queues(self) -> bool:
        return isinstance(self.model, DownlinkModel) and not self.model.demand.only_files

    @property
    def seats(self) -> int:
        return max(_most_present(self.model), _most_present(self._training))


def _for_training(model: Model) -> Model:
    """Other random draws are not enough where measured rates give the whole channel."""
    if isinstance(model, UplinkModel):
        return model
    model = copy.copy(model)
    if model.trace and (users := model.config.users).rates and not (users.count or users.arrivals_per_s):
        drives, last_s = len(model.trace.appears_s), float(model.trace.appears_s[-1])
        windows = {"arrivals_per_s": drives / last_s, "duration_s": last_s} if last_s else {"count": drives}
        model.config = model.config.model_copy(update={"users": users.model_copy(update=windows)})
    return model


def _most_present(model: Model) -> int:
    """With Poisson arrivals, at all but one moment in a billion."""
    if isinstance(model, UplinkModel):
        return len(model.task)
    users = model.config.users
    if users.count:
        return max(round(extremes(users.count)[1]), 1)
    if users.arrivals_per_s and users.duration_s:
        return int(pdtrik(1 - 1e-9, users.arrivals_per_s * min(model.stay_s, users.duration_s))) + 1
    assert model.trace
    appears_s = model.trace.appears_s
    leaves_s = np.sort(np.minimum(model.trace.leaves_s, appears_s + model.stay_s) + 2 * model.clock.slot_s)
    return int((np.arange(len(appears_s)) + 1 - leaves_s.searchsorted(appears_s)).max())
