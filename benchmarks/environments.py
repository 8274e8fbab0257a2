"""The environments beside their peers, in steps per CPU second, with actions drawn beforehand and resets included.

The contestants take turns, and each one's best round counts.

pip install -r benchmarks/requirements.txt
pip install --no-deps mobile-env==2.1.0
python benchmarks/environments.py
python benchmarks/environments.py agent    # trains the docs' agent with three seeds, and scores it
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", MPLBACKEND="Agg")

import re
import sys
import time
from pathlib import Path

import gymnasium

import netsim.envs

ROUNDS = 5
BUSY = {"scenario": "pra-busy"}
LIKE_MOBILE_LARGE = {  # 13 cells, 30 moving users, and 100 steps of one slot
    "clock": {"slot_ms": 10, "slots_per_frame": 1},
    "downlink.cells": {"count": 13, "sectors": 1, "wrap_around": False},
    "downlink.users": {"count": 30, "stay_s": 1, "speed_mps": 10},
    "downlink.rank": {"highest": "utility", "safe": []},
}
CONTESTANTS = [  # id, worlds, calls of step, arguments
    ("CartPole-v1", 1, 50_000, {}),
    ("mobile-small-central-v0", 1, 200, {}),
    ("mobile-large-central-v0", 1, 20, {}),
    ("netsim/Slots-v0", 1, 50_000, BUSY),
    ("netsim/Slots-v0", 64, 7_000, BUSY),
    ("netsim/Slots-v0", 64, 2_000, {"scenario": "highway"}),
    ("netsim/Frames-v0", 1, 1_000, BUSY),
    ("netsim/Network-v0", 1, 3_000, {"scenario": "urban-macro", "overrides": LIKE_MOBILE_LARGE}),
    ("netsim/Network-v0", 1, 200, {"scenario": "hetnet"}),
    ("netsim/Uplink-v0", 1, 1_000, {"scenario": "lcpa", "overrides": {"uplink.coherence_s": 0.1}}),
]


def steps_per_s(env, worlds, calls):
    env.reset(seed=1)
    env.action_space.seed(1)
    actions = [env.action_space.sample() for _ in range(100)]
    start = time.process_time()
    for call in range(calls):
        ended = env.step(actions[call % 100])[2:4]
        if worlds == 1 and any(ended):
            env.reset()
    return worlds * calls / (time.process_time() - start)


def speeds():
    import mobile_env  # noqa: F401

    made = [
        (gymnasium.make(name, **given) if worlds == 1 else gymnasium.make_vec(name, worlds, **given), worlds, calls)
        for name, worlds, calls, given in CONTESTANTS
    ]
    rounds = [[steps_per_s(*each) for each in made] for _ in range(ROUNDS)]
    best = [max(each) for each in zip(*rounds, strict=True)]
    for (name, worlds, _, given), speed in zip(CONTESTANTS, best, strict=True):
        print(
            f"{name:24} {given.get('scenario', ''):11} {worlds:3} worlds {speed:10,.0f}"
            f" {speed / best[0]:8.4f}× CartPole {speed / best[2]:8.1f}× mobile-env's large one"
        )


def agent(trials=400):
    page, scope = (Path(__file__).parents[1] / "docs" / "reinforcement-learning.md").read_text("utf-8"), {}
    exec(next(code for code in re.findall(r"```python\n(.*?)```", page, re.S) if "def train" in code), scope)
    policies = ["proportional-fair", "optimal", policy_of(scope["env"], scope["train"](0, steps=0), "untrained")]
    for seed in range(3):
        start = time.process_time()
        policies.append(policy_of(scope["env"], scope["train"](seed), f"seed {seed}"))
        print(f"seed {seed} trained in {time.process_time() - start:.0f} CPU s", flush=True)
    results = netsim.run("pra-busy", policies=policies, trials=trials, overrides={"bounds": False}, jobs=1)
    print(results.trials.groupby("policy", sort=False)[["transmission_time_s", "missed"]].mean())


def policy_of(env, model, label):
    return netsim.envs.as_policy(env, lambda observation: model.predict(observation, deterministic=True)[0], label)


if __name__ == "__main__":
    agent() if sys.argv[1:] == ["agent"] else speeds()
