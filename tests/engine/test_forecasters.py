import copy

import numpy as np
import pytest

import netsim
from netsim import InputError
from netsim.engine.downlink.forecasting.accuracy import forecast_scores
from netsim.engine.downlink.forecasting.forecasts import forecast, typical_forecast, whole_forecast
from netsim.engine.downlink.forecasting.histories import histories_of
from netsim.engine.downlink.radio.tracks import first_batch, track
from netsim.engine.simulation import simulate
from netsim.learning.trainer import Trainer
from netsim.policy.registry import registered
from netsim.scenario.load import load
from netsim.study.layout import check
from netsim.study.learned import ready
from netsim.tools import check_forecaster
from netsim.tools.new import write_starter

OWN = """
import numpy as np
import netsim
class Flat(netsim.Forecaster):
    def __init__(self, rate_bps=3e6, cell=1):
        self.rate_bps, self.cell = rate_bps, cell
    def predict(self, history):
        shape = len(history.user), history.ahead
        return np.full(shape, self.rate_bps), np.full(shape, self.cell)
class FromFile(Flat):
    def predict(self, history):
        return super().predict(history)[0] * float(np.loadtxt("factor.txt"))
class Short(netsim.Forecaster):
    def predict(self, history):
        return history.rate_bps
class ByColumn(netsim.Forecaster):
    def predict(self, history):
        recent = np.nan_to_num(history.columns["Signal (dB)"][:, -3:]).sum(axis=1, keepdims=True)
        return np.array([0.1e6, 1e6])[:, None, None] * recent * np.ones(history.ahead)
class Counting(Flat):
    calls = []
    def predict(self, history):
        self.calls.append(1)
        return super().predict(history)[0] * len(self.calls)
"""
BY = "downlink.forecast.by"
FORK_S = 4
DOWNLINK = sorted(name for name, targets in registered().items() if ".downlink." in targets[0])


def first_forecast(model, now=0):
    world = model.world(0)
    tracks = first_batch(world)
    return forecast(world, tracks, tracks.user, world.requests.file_bits, now, model.forecaster)


def forked(kind, other):
    """Logs that are the same up to the fork. After it, in the other world, drives differ and some end early."""
    rng, lines = np.random.default_rng(0), []
    for user in range(6):
        time_s = np.arange(0, 14, 0.25)
        rate, cell, x_m = rng.uniform(1, 9, len(time_s)), (time_s // 3 + user) % 2, 150 * user + 25 * time_s
        rate[time_s <= FORK_S + 0.3] *= user != 5  # who has a rate only after the fork, and only in one world
        later = time_s > FORK_S + 0.1 if kind == "rates" else time_s > FORK_S
        if other:
            rate[later], cell[later], x_m[later] = (user != 5) * 9 * rate[later], 1 - cell[later], 900 - x_m[later]
        values = (rate, cell.astype(int)) if kind == "rates" else (x_m, np.full(len(x_m), 60))
        signal = np.where(later | (time_s < 2 * (user % 2)), rate, np.nan)  # blanks that only the future could fill
        rows = zip(time_s, *values, signal, strict=True)
        lines += [f"{user},{t},{a},{b},{c}\n" for t, a, b, c in rows if not (other and user < 2 and t > FORK_S + 1)]
    return f"user,time_s,{'rate_mbps,cell' if kind == 'rates' else 'x_m,y_m'},Signal (dB)\n" + "".join(lines)


def grants_in_both_worlds(write, model, kind, by, traffic, names):
    """For each policy: its grants before the fork, in the two worlds. In a log, that is inside a frame."""
    downlink = {"users": {kind: "log.csv", **traffic}, "forecast": {"by": by}}
    if kind == "trajectories":
        downlink |= {"cells": {"count": 2}, "channel": {"shadowing": {}}, "handover": {}}
        downlink["channel"] |= {"fading": "doppler"} if traffic is VIDEO else {}
    learned = ("dnn-supervised", "dnn-unsupervised", "price-net")
    policies = [{"use": name, "train": {"samples": 4, "epochs": 1}} if name in learned else name for name in names]
    write("log.csv", forked(kind, other=False))
    study, found = load({"downlink": downlink, "policies": policies}), []
    entrants = [ready(each, study.points[0], Trainer()) for each in check(study)[0].entrants]
    for other in (False, True):
        write("log.csv", forked(kind, other))
        world = model({"downlink": downlink}).world(0)
        found.append([simulate(world, each.policy, logged=range(6)).tables["grants"] for each in entrants])
    until_s = FORK_S + 0.25 * (kind == "rates") - 1e-6
    return {name: [each[each["time_s"] < until_s] for each in both] for name, *both in zip(names, *found, strict=True)}


FILES = {"file_mbyte": 2, "deadline_s": 10, "grace_s": 1}
VIDEO = {"video": {"bitrate_mbps": 1, "segment_s": 1, "buffer_s": 4}, "stay_s": 10}
ANALOGUES = {"use": "analogues", "train": "other.csv"}
PACKETS = {"packets": {"size_byte": 4e4, "interval_ms": 200}, "stay_s": 10, "grace_s": 1}


@pytest.mark.parametrize(
    ("kind", "by", "traffic"),
    [
        ("rates", "persistence", FILES),
        ("trajectories", "radio-map", FILES),
        ("trajectories", "persistence", VIDEO),
        ("rates", "persistence", PACKETS),
        ("rates", ANALOGUES, FILES),
        ("rates", ANALOGUES, VIDEO),
        ("trajectories", ANALOGUES, VIDEO),
        ("rates", "own.py:ByColumn", FILES),
    ],
)
def test_no_policy_learns_of_the_future(write, model, kind, by, traffic):
    write("own.py", OWN)
    write("other.csv", "time_s,rate_mbps\n" + "".join(f"{t},{(t // 9 * 7) % 10}\n" for t in range(400)))
    names = [name for name in DOWNLINK if traffic is FILES or not name.startswith(("dnn", "price"))]
    if by not in ("persistence", "radio-map"):  # the rest see nothing of them, but through the guard
        names = ["edf", "optimal", "opportunistic"]
    found = grants_in_both_worlds(write, model, kind, by, traffic, names)
    assert [name for name, (one, other) in found.items() if not np.array_equal(one, other)] == []
    assert all(len(found[name][0]) > 10 for name in ("edf", "opportunistic"))


@pytest.mark.parametrize("kind", ["rates", "trajectories"])
def test_the_oracle_does(write, model, kind):
    found = grants_in_both_worlds(write, model, kind, "oracle", FILES, ["optimal", "opportunistic"])
    assert not any(np.array_equal(*both) for both in found.values())


def test_nothing_that_a_scheduler_sees_holds_the_future(write, model):
    class Spy(netsim.Scheduler):
        def on_frame(self, slot, forecast):
            views = [each for each in vars(forecast).values() if isinstance(each, np.ndarray)]
            seen.append((slot.now_s, copy.deepcopy([*slot, *views, forecast.sample_rates(self.rng, 2)])))
            return 0.1

        def priority(self, slot):
            return slot.rate_bps

    worlds = []
    for other in (False, True):
        write("log.csv", forked("rates", other))
        seen, downlink = [], {"users": {"rates": "log.csv", **FILES}, "forecast": {"by": "persistence"}}
        simulate(model({"downlink": downlink}).world(0), Spy())
        worlds.append([views for now_s, views in seen if now_s < FORK_S + 0.25])
    assert len(worlds[0]) == 43
    np.testing.assert_equal(*worlds)


def test_all_of_a_forecast_follows_from_the_prediction(model, write):
    write("own.py", OWN)
    built = model("pra", **{BY: {"use": "own.py:Flat", "rate_bps": 7e6}})
    found = first_forecast(built)
    assert (found.cell == 1).all()
    assert (found.expected_rate_bps == 7e6).all()
    assert found.sample_rates(np.random.default_rng(0), 256).mean() == pytest.approx(7e6, rel=0.003)
    assert 7e6 < found.rate_bps.min() == found.rate_bps.max() < 7.5e6
    assert (typical_forecast(built.world(0, "training")).expected_rate_bps == 7e6).all()


def test_a_map_foresees_straight_roads_without_shadowing_from_the_first_frame(model):
    true, found = whole_forecast(model("pra").world(0)), first_forecast(model("pra", **{BY: "radio-map"}))
    assert np.array_equal(found.cell, true.cell)
    assert found.rate_bps == pytest.approx(true.rate_bps, rel=1e-3)


def test_shadowing_runs_on_into_the_past_and_tells_nothing_more_of_the_future(model, steady):
    scenario = steady(count=3000, speed_mps=20, deadline_s=2, grace_s=0)
    settings = {"downlink.cells.radius_m": 1e6, "downlink.channel.shadowing": {"sd_db": 2}, BY: "persistence"}
    world = model(scenario, **settings).world(0)
    tracks = track(world, np.arange(3000))
    rate_bps = histories_of(world, tracks).at(tracks.user, np.full(3000, 100), 1).rate_bps
    assert np.corrcoef(rate_bps.T)[-1] == pytest.approx(np.exp(-20 * np.arange(9, -1, -1) / 50), abs=0.06)


RAMP = "user,time_s,rate_mbps\n" + "".join(f"car,{t},{t + 1}\n" for t in range(41))


def test_the_error_is_the_share_by_which_the_rates_ahead_are_wrong(run, write):
    write("own.py", OWN)
    write("log.csv", "user,time_s,rate_mbps\ncar,0,4\ncar,5,4\n")
    scenario = {"downlink": {"users": {"rates": "log.csv", "deadline_s": 5}}}
    sweep = {BY: ["oracle", "persistence", {"use": "own.py:Flat", "cell": 0}]}
    trials = run(scenario, ["edf", "opportunistic"], sweep=sweep).trials
    assert trials.query("policy == 'opportunistic'")["forecast_error"].tolist() == [0, 0, 0.25]
    assert trials.query("policy == 'edf'")["forecast_error"].isna().all()


def test_the_oracles_error_grows_with_its_noise(model):
    errors = [
        forecast_scores(
            model("pra", downlink__forecast__bandwidth_error=sd, downlink__forecast__correlation_s=0.01).world(0)
        )["forecast_error"]
        for sd in (0.1, 0.2)
    ]
    assert errors == pytest.approx(np.sqrt(2 / np.pi) * np.array([0.1, 0.2]), rel=0.2)


def test_samples_pair_each_history_with_its_own_future(write):
    write("log.csv", RAMP)
    users = {"rates": "log.csv", "deadline_s": 38}
    scenario = {
        "downlink": {"users": users, "forecast": {"by": "not_there_yet.py:Mine", "horizon_s": 4, "history_s": 3}}
    }
    history, future_bps = netsim.forecast_samples(scenario, 50)
    assert (history.rate_bps.shape, future_bps.shape, history.ahead) == ((50, 3), (50, 5), 5)
    assert history.rate_bps / 1e6 == pytest.approx(np.maximum(history.now_s[:, None] + [-1, 0, 1], 1))
    assert future_bps / 1e6 == pytest.approx(history.now_s[:, None] + [1, 2, 3, 4, 5])
    assert np.ptp(history.now_s) > 25
    with pytest.raises(InputError, match="shorter horizon_s"):
        netsim.forecast_samples(
            scenario, 5, overrides={"downlink.forecast.horizon_s": None, "downlink.users.deadline_s": 50}
        )


def test_samples_come_from_no_trials_world(model):
    history, _ = netsim.forecast_samples("pra", 100)
    assert not np.isin(history.x_m, track(model("pra").world(0), np.arange(40)).x_m).any()


@pytest.mark.usefixtures("no_figures")
def test_a_forecaster_runs_on_workers_and_is_rerun_when_what_it_reads_changes(run, write):
    write("own.py", OWN)
    options = {
        "overrides": {BY: "own.py:FromFile", "downlink.users.count": 3, "downlink.users.deadline_s": 3},
        "trials": 2,
    }
    errors = []
    for factor, jobs in ((1, 1), (9, 1), (9, 2)):
        write("factor.txt", str(factor))
        errors.append(run("pra", ["optimal"], out=f"out{jobs}", jobs=jobs, **options).trials["forecast_error"].tolist())
    assert errors[0] != errors[1] == errors[2]


@pytest.mark.parametrize(
    ("by", "fault"),
    [
        ("own.py:Short", r"Short.predict returned float64 of the shape \(40, 10\).*\(40, 30\)"),
        ({"use": "own.py:Flat", "rate_bps": -1}, "the rate -1"),
        ({"use": "own.py:Flat", "cell": 4}, "from 0 to 3"),
        ({"use": "own.py:Flat", "speed": 4}, "no argument 'speed'"),
        ("own.py:np", "subclass of netsim.Forecaster"),
        ("radiomap", "radio-map"),
    ],
)
def test_a_faulty_forecaster_is_named(run, write, by, fault):
    write("own.py", OWN)
    with pytest.raises(InputError, match=fault):
        run("pra", ["optimal"], overrides={BY: by})


def test_check_passes_the_starter_and_finds_state_that_outlives_a_trial(write):
    write("own.py", OWN)
    path, _ = write_starter("forecaster", None)
    assert check_forecaster.is_forecaster(f"{path}:MyForecaster")
    assert all(check_forecaster.examine(by).passed for by in (f"{path}:MyForecaster", "radio-map", "own.py:ByColumn"))
    faults = dict(check_forecaster.examine("own.py:Counting").findings)
    assert "calls" in faults["no state outlives a trial"]
    assert faults["repeatable"]


def test_on_the_highway_a_map_halves_the_time(run):
    trials = run("highway", ["proportional-fair", "opportunistic"], overrides={BY: "radio-map", "bounds": False}).trials
    assert trials.loc[1, "transmission_time_s"] <= 0.5 * trials.loc[0, "transmission_time_s"]
    assert trials.loc[1, "missed"] <= 0.005


@pytest.mark.parametrize("traffic", [{"video": {"buffer_s": 5}}, {"file_mbyte": 1, "deadline_s": 7.5}], ids=str)
def test_a_forecaster_is_never_asked_for_more_than_the_samples_hold(run, write, traffic):
    scenario = {"downlink": {"users": {"arrivals_per_s": 1, "duration_s": 5} | traffic}}
    frames = netsim.forecast_samples(scenario, 5).future_bps.shape[1]
    predict = f"def predict(self, history):\n        return history.rate_bps[:, [-1] * {frames}][:, : history.ahead]"
    write("fixed.py", f"import netsim\nclass Fixed(netsim.Forecaster):\n    {predict}\n")
    assert run(scenario, ["optimal"], downlink__forecast__by="fixed.py:Fixed").trials.loc[0, "forecast_error"] > 0
