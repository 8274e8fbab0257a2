"""What has to hold in any scenario, on the generated ones of the textbook simulator."""

import gymnasium
import numpy as np
import pandas as pd
import pytest
from textbook.draws import with_shannons_mean_rates
from textbook.scenarios import Nobody, generate

import netsim.envs
from netsim.results.ranking import rank

KINDS = ["file", "video", "packets", "full_buffer"]
MIXES = [*([kind] for kind in KINDS), ["file", "video", "packets"], KINDS]
SCHEDULERS = ["edf", "round-robin", "max-rate", "proportional-fair", "m-lwdf"]


@pytest.fixture(autouse=True)
def quick_mean_rates():
    with with_shannons_mean_rates():
        yield


def metrics(results):
    return results.trials.drop(columns=["trial", "policy", "link", "decision_time_s"])


@pytest.mark.parametrize("seed", range(20))
def test_the_frame_changes_nothing_for_users_who_stand_still(run, seed):
    scenario, policies = generate(seed), [SCHEDULERS[seed % len(SCHEDULERS)]]
    fine, coarse = (
        metrics(run(scenario, policies, trials=2, downlink__users__speed_mps=0, clock__slots_per_frame=slots))
        for slots in (1, 47)
    )
    pd.testing.assert_frame_equal(fine, coarse, rtol=1e-9)


@pytest.mark.parametrize("seed", range(20, 30))
def test_a_finer_frame_changes_no_score_beyond_its_error(run, seed):
    # Users drive 4 m in the longer frame, and cross a cell in 300 slots.
    scenario, policies = generate(seed), [SCHEDULERS[seed % len(SCHEDULERS)]]
    scenario["downlink"]["users"]["speed_mps"] = 400 / scenario["clock"]["slot_ms"]
    fine, coarse = (metrics(run(scenario, policies, trials=30, clock__slots_per_frame=slots)) for slots in (1, 10))
    # Its 95% interval, and four standard errors of the difference, which is measured on the same trials.
    allowed = 2 * fine.sem() + 4 * (coarse - fine).sem() + 1e-9 * fine.mean().abs()
    change = (coarse - fine).mean().abs()
    assert change[change > allowed].to_dict() == {}


@pytest.mark.parametrize("ranked", [None, {"lowest": "energy_j"}, {"lowest": "transmission_time_s"}], ids=str)
@pytest.mark.parametrize("seed", range(18))
def test_a_policy_that_serves_nobody_never_wins(run, seed, ranked):
    kinds = MIXES[seed % len(MIXES)]
    # The marks overlook a tenth of a second of stalls, so a video has to last for seconds.
    slow = {"link": ["band", "subbands"][seed // len(MIXES) % 2], "slot_ms": 200} if "video" in kinds else {}
    scenario = generate(seed, kinds=kinds, **slow)
    results = run(scenario, ["edf", "proportional-fair", Nobody()], trials=4, downlink__rank=ranked)
    (group,) = results.groups
    assert len(group.trials) == 3
    assert rank(group).best != "Nobody"


EARNED = {
    "transmission_time_s": KINDS,
    "throughput_bps": KINDS,
    "missed": ["file", "packets"],
    "completion_time_s": ["file"],
    "stall_s": ["video"],
    "startup_s": ["video"],
    "qoe": ["video"],
    "delay_s": ["packets"],
}
"""The metrics that an environment pays as they are earned, and the traffic that has each."""


def act(observation):
    """It depends on every feature, and leaves some slots idle."""
    return np.sin(observation @ np.arange(observation.shape[1]) + np.arange(len(observation))) + 0.5


def play(env, trial=0):
    observation, ended, rewards = env.reset(options={"trial": trial})[0], False, []
    while not ended:
        observation, reward, ended, _, info = env.step(act(observation))
        rewards.append(reward)
    return np.array(rewards), info["scores"]


@pytest.mark.parametrize("name", ["Slots", "Frames"])
@pytest.mark.parametrize(
    ("seed", "metric", "kind"),
    [(seed, *pair) for seed, pair in enumerate((metric, kind) for metric, kinds in EARNED.items() for kind in kinds)],
)
def test_rewards_add_up_to_the_scores_as_they_are_earned(run, name, seed, metric, kind):
    """The last step pays whatever is owed, so the sum alone would be right whatever the others paid."""
    scenario, steps = generate(seed, kinds=[kind]), []
    sign = 1 if metric in ("throughput_bps", "qoe") else -1
    scenario["downlink"]["rank"] = {"highest" if sign > 0 else "lowest": metric, "safe": []}
    env = gymnasium.make(f"netsim/{name}-v0", scenario=scenario)
    trial = next(trial for trial in range(20) if abs(play(env, trial)[1].get(metric, 0)) > 0)
    rewards, scores = play(env, trial)
    play(gymnasium.make(f"netsim/{name}-v0", scenario=scenario, reward=lambda step: steps.append(step) or 0), trial)
    users = run(scenario | {"first_trial": trial}, [netsim.envs.as_policy(env, act)]).users.set_index("user")
    if kind == "file":
        users["throughput_bps"] = users["delivered_bits"] / users["completion_time_s"]
    if kind == "packets":
        users["missed"] = users["missed_share"]

    earned = pd.DataFrame([dict(zip(step.user, getattr(step, metric), strict=True)) for step in steps])
    earned = earned.reindex(columns=users.index).fillna(0)  # [step, scored user]
    assert earned.sum().tolist() == pytest.approx(users[metric].astype(float).fillna(0).tolist(), abs=1e-9)
    price = sign / (1e7 if metric == "throughput_bps" else 1)
    assert rewards[:-1] == pytest.approx(price * earned.mean(axis=1).to_numpy()[:-1], abs=1e-9)
    assert rewards.sum() == pytest.approx(price * scores[metric], abs=1e-9)


@pytest.mark.parametrize("name", ["Slots", "Frames"])
@pytest.mark.parametrize("metric", ["energy_j", "utilisation", "fairness", "packets2.delay_p99_s"])
def test_rewards_add_up_to_any_other_score_and_the_cost_of_the_unsafe(name, metric):
    scenario = generate(3, kinds=KINDS, arrivals=True)
    scenario["downlink"]["rank"] = {"lowest": metric, "safe": ["missed", "stall_s"]}
    env = gymnasium.make(f"netsim/{name}-v0", scenario=scenario, miss_cost=3)
    rewards, scores = play(env)
    unsafe = scores["missed"] + scores["stall_s"]
    assert rewards.sum() == pytest.approx(-scores[metric] / env.unwrapped.reward_unit - 3 * unsafe)
