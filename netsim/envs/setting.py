"""What all episodes of an environment share: the scenario's worlds, its objective and its number of seats."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from netsim.envs.objective import Objective
from netsim.errors import InputError
from netsim.scenario.load import ScenarioLike, load
from netsim.world.base import World
from netsim.world.models import built


class Setting:
    def __init__(
        self, link: str, scenario: ScenarioLike, overrides: Mapping[str, Any] | None, miss_cost: float
    ) -> None:
        if not (isinstance(miss_cost, int | float | np.number) and 0 <= miss_cost < np.inf):
            raise InputError(f"miss_cost should be a number from 0 up, not {miss_cost!r}")
        study = load(scenario, overrides=overrides)
        if swept := [key for key in study.sweep if not key.startswith("policies.")]:
            raise InputError(f"an environment has one setting, and {swept[0]} is swept. Give it a value in overrides.")
        self.scenario_data = study.source.data
        chosen = study.points[0].scenario
        if getattr(chosen, link) is None:
            raise InputError(f"this environment runs on the {link}, and the scenario has none. Add `{link}: {{}}`.")
        chosen = chosen.model_copy(update={"bounds": False})  # which would cost more than the episode
        self.model = built(replace(study.points[0], scenario=chosen), link)
        self._trials = slice(chosen.first_trial, chosen.first_trial + chosen.trials)
        self._training = self.model.for_training()
        self.objective = Objective(chosen, self._training, float(miss_cost))

    def trial(self, number: Any) -> World:
        if not (isinstance(number, int | np.integer) and number >= 0):
            raise InputError(f"trial should be a whole number from 0 up, not {number!r}")
        self.model.check_trial(int(number))
        return self.model.world(int(number))

    def training_world(self, rng: np.random.Generator) -> World:
        for _ in range(100):
            world = self._training.world(int(rng.integers(2**62)), "training")
            if not self.model.repeats_a_trial(world, self._trials):
                return world
        raise InputError("the file's channels are all those of trials, so none is left to train on. Lower `trials`.")

    @property
    def seats(self) -> int:
        return max(self.model.most_present, self._training.most_present)
