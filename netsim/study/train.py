"""`netsim.train`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from netsim.errors import InputError, PolicyError
from netsim.learning import weights
from netsim.learning.base import Learned
from netsim.learning.trainer import Trainer
from netsim.runtime.progress import telling_of_compiling
from netsim.scenario.load import ScenarioLike, load
from netsim.scenario.merge import label_of
from netsim.study.layout import check
from netsim.study.learned import trained


def train(
    scenario: ScenarioLike,
    policy: Any,
    *,
    overrides: Mapping[str, Any] | None = None,
    samples: int | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Learned[Any, Any]:
    """Train a learned policy, or find it in the cache. What comes back can be passed to `netsim.run`.

    policy: anything that `policies` takes. A label from the scenario keeps that entry's arguments and `train`.
    samples, epochs, seed: in place of those of `train`.
    out: a file for the weights, to be used as `{use: NAME, weights: FILE}`.
    """
    label, overrides = label_of(policy), dict(overrides or {})
    if "seed" in overrides:
        raise InputError("the scenario's seed has no effect on training. Give the training seed, with --seed.")
    entry = load(scenario, policies=[policy], overrides=overrides).points[0].scenario.policies[0]
    if "weights" in entry.arguments:  # they may be the very ones to be made now
        overrides[f"policies.{label}.weights"] = None
    given = {"samples": samples, "epochs": epochs, "seed": seed}
    overrides |= {f"policies.{label}.train.{name}": value for name, value in given.items() if value is not None}
    entrants = [each.entrants[0] for each in check(load(scenario, policies=[policy], overrides=overrides))]
    recipes = {(each.recipe.source_key, each.recipe.training_key) for each in entrants if each.recipe}
    if not recipes:
        raise InputError(
            f"{label} has nothing to train: it is no netsim.LearnedPlanner or LearnedAllocator, or is trained already"
        )
    if len(recipes) > 1:
        raise InputError(f"the sweep needs {len(recipes)} different networks. Choose one point of it, with --set.")
    if out is not None:
        weights.check_writable(Path(out))
    try:
        with telling_of_compiling(progress):
            learned = trained(entrants[0], Trainer(progress)).policy
    except PolicyError as error:
        raise PolicyError(f"{label}: {error}") from error.__cause__
    assert isinstance(learned, Learned) and learned.trained
    if out is not None:
        weights.check_writable(Path(out))  # again, as training takes a while
        weights.write(learned.trained, Path(out))
    return learned
