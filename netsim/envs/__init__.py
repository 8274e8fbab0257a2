"""Gymnasium environments. Importing this registers them. docs/reinforcement-learning.md is their manual."""

import multiprocessing

import gymnasium

from netsim.envs.env import as_policy
from netsim.envs.features import frame_features, uplink_features
from netsim.envs.network import network_features

__all__ = ["as_policy", "frame_features", "network_features", "uplink_features"]

for _name in ("Slots", "Frames", "Network", "Uplink"):
    gymnasium.register(
        f"netsim/{_name}-v0",
        entry_point=f"netsim.envs.env:{_name}Env",
        vector_entry_point=f"netsim.envs.vector:many_{_name.lower()}",
    )

# Stable-Baselines3 sends its subprocesses only an environment's id, so they have to have imported this already.
if "forkserver" in multiprocessing.get_all_start_methods():
    multiprocessing.set_forkserver_preload(["__main__", __name__])
