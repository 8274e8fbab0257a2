"""Episodes worked by hand. In `steady` a slot of 10 ms carries 12,500 bytes."""

import numpy as np
import pytest

import netsim
from netsim.envs import frame_features

SLOT_MBYTE = 0.0125


def always(*action):
    return lambda observation: np.array(action, np.float32)


def column(env, observations, name):
    return observations[..., env.unwrapped.features.index(name)]


def test_a_cell_serves_its_highest_action_and_each_slot_costs_its_air_time(make, play, steady):
    env = make("Slots", steady(count=2, file_mbyte=2 * SLOT_MBYTE, deadline_s=1))
    observations, rewards, infos = play(env, always(0.2, 0.7))
    assert rewards == pytest.approx([-0.005] * 4)
    assert [each["user_reward"].argmin() for each in infos[1:]] == [1, 1, 0, 0]
    assert [each["user"].tolist() for each in infos] == [[0, 1], [0, 1], [0, -1], [0, -1], [-1, -1]]
    assert column(env, observations, "present").tolist() == [[1, 1], [1, 1], [1, 0], [1, 0], [0, 0]]
    assert dict(zip(env.unwrapped.features, observations[1, 1], strict=True)) == pytest.approx(
        {"present": 1, "rate": 0, "fading": 0, "lead": 1, "served": 1, "remaining": 0.5, "time_left": 0.99}
        | {"need": 1 / 100, "cell_need": 1 - 1 / (1 + 1 / 100 + 2 / 101)},
        abs=1e-4,
    )
    assert ["scores" in each for each in infos] == [False] * 4 + [True]


def test_a_miss_costs_at_its_deadline_and_an_unfinished_file_as_it_leaves(make, play, steady):
    env = make("Slots", steady(count=1, file_mbyte=5 * SLOT_MBYTE, deadline_s=0.04, grace_s=0.02), miss_cost=3)
    _, rewards, _ = play(env, always(0))
    # Four idle slots, and two that the engine gives to the late file. Three more were needed.
    assert rewards == pytest.approx([0, 0, 0, -3, -0.01, -0.04])


@pytest.mark.parametrize("name", ["Slots", "Frames"])
def test_nothing_is_left_to_pay_at_the_end_of_an_overloaded_trial(make, play, model, name):
    users = {"arrivals_per_s": 6, "duration_s": 6, "warmup_s": 1, "file_mbyte": 4, "deadline_s": 1.5, "grace_s": 0.5}
    scenario, steps = {"downlink": {"users": users}}, []
    act = lambda observation: 0.6 - observation[:, 2] - (name == "Frames") * 0.5  # noqa: E731
    _, rewards, infos = play(make(name, scenario), act)
    play(make(name, scenario, reward=lambda step: steps.append(step) or 0), act)
    scores = infos[-1]["scores"]
    assert scores["charged_time_s"] > 0 < scores["missed"] < 1
    assert rewards.sum() == pytest.approx(-scores["transmission_time_s"] - 10 * scores["missed"])
    scored = model(scenario).world(0).requests.scored  # the others only keep the cells busy
    owed = [(step.transmission_time_s + 10 * step.missed)[np.isin(step.user, scored)].sum() for step in steps]
    assert scored.start > 0 and max(step.user.max() for step in steps) >= scored.stop
    assert rewards * scores["requests"] == pytest.approx(-np.array(owed), abs=1e-9)
    assert [each["user_reward"].sum() for each in infos[1:]] == pytest.approx(rewards, abs=1e-9)


@pytest.mark.parametrize("name", ["Slots", "Frames"])
def test_a_user_keeps_its_seat_and_those_without_one_are_counted(make, play, steady, name):
    env = make(name, steady(count=3, file_mbyte=150 * SLOT_MBYTE, deadline_s=9), seats=2)
    _, rewards, infos = play(env, always(-1, 1) if name == "Frames" else always(1, 0))
    seen = list(dict.fromkeys((*each["user"].tolist(), each["unseated"]) for each in infos))
    assert seen[0] == (0, 1, 1)
    assert (2, 1, 0) in seen
    assert not any(first == 1 or second in (0, 2) for first, second, _ in seen)
    assert rewards.sum() == pytest.approx(-1.5 - 10 / 3)  # user 1 is never served in time


def test_a_reward_function_is_told_of_those_who_only_wait(make, play, steady):
    env = make("Slots", steady(count=2, file_mbyte=2 * SLOT_MBYTE), reward=lambda step: -step.completion_time_s)
    assert play(env, always(1, 0.5))[1] == pytest.approx([-0.02, -0.02, -0.01, -0.01])


def test_a_stall_costs_as_it_happens(make, play, steady):
    video = {"bitrate_mbps": 20, "segment_s": 0.5, "buffer_s": 1}  # so a segment takes 1 s to arrive
    for name, steps_a_second in (("Frames", 1), ("Slots", 100)):
        rewards = play(
            make(name, steady(count=1, stay_s=4, video=video), miss_cost=2), always(-1 if name == "Frames" else 1)
        )[1]
        assert rewards.reshape(4, steps_a_second).sum(axis=1) == pytest.approx([-3, -2, -2, -2])  # with the start-up
    assert rewards[100:200] == pytest.approx([-0.01] * 50 + [-0.03] * 50)


def test_a_packet_costs_its_share_as_it_is_dropped(make, play, steady):
    packets = {"size_byte": 99, "interval_ms": 100, "budget_ms": 20}
    env = make("Slots", steady(count=1, stay_s=1, packets=packets) | {"clock": {"slot_ms": 10}})
    observations, rewards, _ = play(env, always(0))
    assert rewards == pytest.approx([0, -0.1] * 10)
    assert column(env, observations, "slack")[:2, 0] == pytest.approx(np.log10([3, 2]))
    assert play(env, always(1))[1] == pytest.approx([0] * 10)


def test_a_full_buffer_earns_its_throughput(make, play, steady):
    env = make("Slots", steady(count=2, stay_s=0.05, full_buffer=True))
    observations, rewards, _ = play(env, always(1, 0))
    assert rewards == pytest.approx([0.1] * 4 + [0.1 + 10 * 0.05])  # in 10 Mbit/s, with the 5th percentile of (0, 1)
    assert column(env, observations, "received")[3] == pytest.approx([np.log10(0.751), -3])


def test_quality_is_paid_segment_by_segment(make, play, steady, write):
    write("levels.py", "def choose(player):\n    return player.segment % 2")
    video = {"bitrate_mbps": [1, 1.5], "segment_s": 1, "buffer_s": 2, "choose": "levels.py:choose"}
    _, rewards, infos = play(make("Frames", steady(count=1, stay_s=5, video=video), miss_cost=0), always(-1))
    # After the first, the five segments earn 1, 0.5, 1 and 0.5: their Mbit/s less the switch.
    assert rewards[:3] == pytest.approx([1 / 5, 0.5 / 5, 1 / 5])
    assert rewards.sum() == pytest.approx(infos[-1]["scores"]["qoe"]) == 3 / 4


def test_rewards_follow_rank_to_the_user_s_own_metrics(make, play, steady, write):
    write("own.py", "def last(trial, scale):\n    return {'last': scale * trial.grants.slot.max()}")
    scenario = steady(count=1, file_mbyte=3 * SLOT_MBYTE) | {"metrics": [{"use": "own.py:last", "scale": 7}]}
    rank = {"highest": "last", "safe": ["transmission_time_s"]}
    rewards = play(make("Slots", scenario, downlink__rank=rank, miss_cost=2), always(1))[1]
    assert rewards == pytest.approx([-0.02, -0.02, 14 - 0.02])
    with pytest.raises(netsim.InputError, match=r"no metric 'lasd'. Did you mean 'last'"):
        play(make("Slots", scenario, downlink__rank={"lowest": "lasd"}), always(1))


def test_energy_is_paid_slot_by_slot(make, play, steady):
    energy = {"awake_w": 100, "slope": 0, "sleep_w": 20, "sleep_after_ms": 0}
    scenario = steady(count=1, file_mbyte=3 * SLOT_MBYTE, deadline_s=1)
    env = make("Slots", scenario, downlink__cells__energy=energy, downlink__rank={"lowest": "energy_j"})
    assert env.unwrapped.reward_unit == 80  # a second on the air
    assert play(env, always(1))[1] * 80 == pytest.approx([-0.8, -0.8, -0.8 - 20])


def test_a_frame_s_action_is_the_bar_that_a_slot_must_clear(make, play):
    scenario = {"downlink": {"users": {"count": 1, "file_mbyte": 500, "deadline_s": 1, "grace_s": 0}}}
    slots = make("Slots", scenario, observe=lambda slot: np.stack([slot.rate_bps, slot.mean_rate_bps], axis=1))
    _, rate_bps, mean_bps = play(slots, always(0))[0][:-1, 0].T.astype(float)
    frames = make("Frames", scenario, reward=lambda step: step.delivered_bits)
    for action, bar in ((-1, 0), (-0.2, (2 / 3) ** 0.5), (0, 1), (0.1, (11 / 9) ** 0.5), (1, np.inf)):
        assert play(frames, always(action))[1] == pytest.approx([0.01 * rate_bps[rate_bps > bar * mean_bps].sum()])


@pytest.mark.parametrize("compiled", [netsim.compiled, lambda plain: plain], ids=["compiled", "plain"])
def test_the_action_reaches_the_user_s_own_rule(make, play, steady, compiled):
    class Scaled(netsim.Scheduler):
        memory = (0.0,)

        def __init__(self, sign):
            self.sign = sign

        @compiled
        def priority(self, slot):
            return self.sign * slot.memory[0]

    scenario = steady(count=2, file_mbyte=100 * SLOT_MBYTE, deadline_s=5)
    for sign, first in ((1, [0, -0.5]), (-1, [-0.5, 0])):
        infos = play(make("Frames", scenario, rule=Scaled(sign)), always(0.1, 0.3))[2]
        assert infos[1]["user_reward"] == pytest.approx(first)


def test_frame_features_of_a_forecast_worked_by_hand():
    one, rate = np.ones(2), np.array([[2e6, 1e6, 4e6]])
    slot = dict.fromkeys(netsim.Slot._fields, one) | {"user": np.array([3, 7]), "now_s": 2.0, "arrival_s": 0 * one}
    slot |= {"deadline_s": np.array([1.0, 5]), "mean_rate_bps": 1e6 * one, "file_bits": 4e6 * one}
    forecast = netsim.Forecast(
        user=np.array([7]),
        remaining_bits=2e6 * one[:1],
        deadline_s=5 * one[:1],
        rate_bps=rate,
        expected_rate_bps=rate,
        cell=np.array([[0, 0, 1]]),
        usable=np.ones((1, 3)),
        capacity=np.ones(3),
        cells=2,
        now_s=2.0,
        frame_s=1.0,
        slot_s=0.01,
    )
    features = frame_features(netsim.Slot(**slot | {"remaining_bits": 2e6 * one}), forecast)
    expected = {"rate": -1, "remaining": 0.5, "time_left": 0.6, "urgency": 1 / 3, "peak": -1, "cell_need": 0}
    expected |= {"now": np.log10(1.1), "later": np.log10(2.6), "better": np.log10(2.1), "peak_need": np.log(1.5)}
    assert {name: features[name][1] for name in expected} == pytest.approx(expected, abs=1e-3)
    assert [features[name][0] for name in ("time_left", "now", "peak")] == [0, 0, 0]  # user 3 is late


@pytest.mark.parametrize(
    ("action", "power_mw"),
    [((-1, 0), (0, 2.5)), ((0, 1), (10, 5)), ((1, 1), (16, 4)), ((9, -9), (20, 0))],
)
def test_powers_are_scaled_into_the_caps_and_the_budget(make, play, action, power_mw):
    devices, steps = [{"task": "cnn"}, {"task": "svm", "max_power_mw": 5}], []
    env = make("Uplink", "lcpa", uplink__devices=devices, uplink__coherence_s=1, reward=lambda s: steps.append(s) or 1)
    assert play(env, always(*action))[1].tolist() == [1] * 5
    assert steps[2].energy_mj == pytest.approx(power_mw)


def test_an_uplink_reward_is_the_fall_in_the_error(make, play):
    _, rewards, infos = play(make("Uplink", "lcpa", uplink__coherence_s=1), always(0, 0))
    short = play(make("Uplink", "lcpa", uplink__coherence_s=1, uplink__duration_s=2), always(0, 0))[2]
    assert rewards[:2].sum() == pytest.approx(-short[-1]["scores"]["classification_error"])
    assert rewards.sum() == pytest.approx(-infos[-1]["scores"]["classification_error"])
    assert [each["user_reward"].sum() for each in infos[1:]] == pytest.approx(rewards)


@pytest.mark.parametrize(("name", "scenario"), [("Slots", "pra"), ("Frames", "pra"), ("Uplink", "lcpa")])
def test_training_never_meets_a_trial(make, name, scenario):
    env = make(name, scenario).unwrapped
    trials = {env.reset(options={"trial": n})[0].tobytes() for n in range(4)}
    seeded = {env.reset(seed=n)[0].tobytes() for n in range(4)}
    env.np_random = type("Zero", (), {"integers": lambda self, high: 0})()  # training world 0 isn't trial 0 either
    assert len(trials | seeded | {env.reset()[0].tobytes()}) == 9


def test_training_takes_windows_from_measured_rates_that_trials_replay_whole(make, write):
    write("rates.csv", "time_s,user,rate_mbps\n" + "".join(f"{t},a,{1 + t}\n" for t in range(500)))
    scenario = {"downlink": {"users": {"rates": "rates.csv", "deadline_s": 2}}}
    env = make("Slots", scenario, observe=lambda slot: {"mbps": slot.rate_bps / 1e6})
    assert env.reset(options={"trial": 5})[0][0, 1] == 1
    assert len({env.reset(seed=seed)[0][0, 1] for seed in range(3)} - {1}) == 3


def test_a_pair_earns_its_own_rate(make, play):
    uplink = {"pairs": {"count": 2, "max_power_mw": 1}, "gains": "gains.npy", "noise_dbm": 0, "bandwidth_khz": 1}
    np.save("gains.npy", np.array([[[3.0, 0], [0, 15]], [[1, 1], [1, 1]]]))
    infos = play(make("Uplink", {"trials": 1, "uplink": uplink | {"allocate_s": 2.5}}), always(1, 1))[2]
    assert np.array([each["user_reward"] for each in infos[1:]]) == pytest.approx(np.array([[1, 2]] * 2))  # bit/s/Hz


@pytest.mark.parametrize("trials", [2, 3])
def test_training_takes_replayed_channels_from_spare_trials_or_else_mixes_them(make, trials):
    np.save("h.npy", np.arange(1, 4)[:, None, None] * np.ones((3, 2, 1)))
    scenario = {"trials": trials, "uplink": {"channels": "h.npy", "antennas": 1, "noise_dbm": 0}}
    env = make("Uplink", scenario, observe=lambda uplink: uplink.channel.real)
    met = {tuple(env.reset(seed=seed)[0][:, 1]) for seed in range(40)}
    assert met == ({(3, 3)} if trials == 2 else {(1, 2), (1, 3), (2, 1), (2, 3), (3, 1), (3, 2)})


def test_a_world_without_requests_ends_at_once(make, play):
    env = make("Slots", {"downlink": {"users": {"arrivals_per_s": 0.001, "duration_s": 1}}})
    observations, rewards, infos = play(env, lambda observation: observation[:, 0])
    assert (observations.any(), rewards.tolist(), infos[-1]["scores"]["requests"]) == (False, [0], 0)


def test_observe_takes_named_columns_or_an_array(make, play, steady):
    scenario = steady(count=2, file_mbyte=SLOT_MBYTE, deadline_s=1)
    named = make("Slots", scenario, seats=3, observe=lambda slot: {"bits": slot.remaining_bits, "n": slot.user})
    assert named.unwrapped.features == ("present", "bits", "n")
    assert play(named, always(1, 0.5, 0))[0][1].tolist() == [[0, 0, 0], [1, 1e5, 1], [0, 0, 0]]
    plain = make("Frames", scenario, observe=lambda slot, forecast: forecast.rate_bps)
    assert plain.reset(seed=0)[0].tolist() == [[1, 1e7]] * 2


@pytest.mark.parametrize(
    ("name", "scenario", "options", "message"),
    [
        ("Slots", "lcpa", {}, "runs on the downlink"),
        ("Uplink", "pra", {}, "runs on the uplink"),
        ("Frames", "forecast-error", {}, "is swept"),
        ("Slots", "pra", {"seats": 0}, "seats should be"),
        ("Slots", "pra", {"miss_cost": -1}, "miss_cost should be"),
        ("Slots", "pra", {"worlds": 0}, "num_envs should be"),
        ("Slots", "pra", {"reward": 1}, "reward should be a function"),
        ("Slots", "pra", {"downlink__users__cuont": 1}, "Did you mean 'count'"),
        ("Frames", "pra", {"rule": "edf"}, "rule should be"),
        ("Frames", "pra", {"rule": type("Bare", (netsim.Scheduler,), {"priority": None})}, "needs a memory"),
    ],
)
def test_bad_arguments_are_refused_by_name(make, name, scenario, options, message):
    with pytest.raises(netsim.InputError, match=message):
        make(name, scenario, **options)


@pytest.mark.parametrize(
    ("options", "action", "message"),
    [
        ({}, [1, np.nan], r"NaN at \[1\]"),
        ({}, [1], r"shape \(1,\), and should have \(2,\)"),
        ({"reward": lambda step: None}, [1, 1], "reward returned None"),
        ({"reward": lambda step: [1, 2, 3]}, [1, 1], "reward returned"),
        ({"observe": lambda slot: slot.rate_bps}, [1, 1], "observe should return"),
        ({"observe": lambda slot: {"odd": slot.rate_bps * np.nan}}, [1, 1], "NaN.* in odd"),
    ],
)
def test_a_bad_action_or_function_never_becomes_a_score(make, play, steady, options, action, message):
    with pytest.raises(netsim.PolicyError, match=message):
        play(make("Slots", steady(count=2), **options), lambda observation: action)
