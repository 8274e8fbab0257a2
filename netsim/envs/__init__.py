"""Gymnasium environments. Importing this registers them. docs/reinforcement-learning.md is their manual."""

import multiprocessing
from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

from netsim.envs.env import ENVIRONMENTS, as_policy
from netsim.envs.features import frame_features, uplink_features
from netsim.envs.network import network_features

if TYPE_CHECKING:
    from netsim.envs.multi_agent import parallel
    from netsim.study.record import record

__all__ = ["as_policy", "frame_features", "network_features", "parallel", "record", "uplink_features"]
# Imported on first use. `record` sets policies up as a run does, so its code lives a layer higher.
_HOMES = {"parallel": "envs.multi_agent", "record": "study.record"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'netsim.envs' has no attribute {name!r}")
    return getattr(import_module(f"netsim.{_HOMES[name]}"), name)


for _id, _kind in ENVIRONMENTS.items():
    gymnasium.register(
        _id,
        entry_point=f"netsim.envs.env:{_kind.__name__}",
        vector_entry_point=f"netsim.envs.vector:many_{_kind.__name__.removesuffix('Env').lower()}",
    )

# Stable-Baselines3 sends its subprocesses only an environment's id, so they have to have imported this already.
if "forkserver" in multiprocessing.get_all_start_methods():
    multiprocessing.set_forkserver_preload(["__main__", __name__])
