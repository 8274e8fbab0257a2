"""Users' metrics and models take arguments from the scenario."""

import pytest

import netsim
from netsim.scenario.load import load

CODE = """
import numpy as np

def fade(time_s, antennas, rng, gain: float = 1.0):
    return np.full(len(time_s), gain)

def other(time_s, antennas, rng):
    return np.ones(len(time_s))

def loss(distance_m, rng, db=0):
    return np.full(distance_m.shape, db)

def park(time_s, rng, x_m):
    return np.full(len(time_s), x_m), np.zeros(len(time_s))

def level(player, which=0):
    return which

def late(trial, after_s=0.0):
    return {"late": (trial.users["completion_time_s"] > after_s).mean()}
"""


@pytest.fixture(autouse=True)
def mine(write):
    write("mine.py", CODE)


@pytest.mark.usefixtures("no_figures")
def test_a_models_argument_is_swept_and_its_scenario_reruns(run, steady):
    """At an SNR of 1 and 3, 10 MHz carry 10 and 20 Mbit/s, so 8 Mbit take 0.8 and 0.4 s."""
    settings = {"downlink.channel.fading": "mine.py:fade", "metrics": [{"use": "mine.py:late", "after_s": 0.6}]}
    sweep = {"downlink.channel.fading.gain": [1, 3], "metrics.late.after_s": [0.6, 0.1]}
    results = run(steady(count=1), ["edf"], overrides=settings, sweep=sweep, out="out")
    assert results.trials["transmission_time_s"].tolist() == pytest.approx([0.8, 0.8, 0.4, 0.4])
    assert results.trials["late"].tolist() == [1, 1, 0, 1]
    assert netsim.run("out/scenario.yaml", jobs=1).summary.equals(results.summary)


def test_every_kind_of_model_takes_arguments(run, steady):
    scenario = steady(count=1, stay_s=4, mobility={"use": "mine.py:park", "x_m": 7})
    scenario["downlink"]["users"]["video"] = {"bitrate_mbps": [1, 2], "choose": {"use": "mine.py:level", "which": 1}}
    scenario["downlink"]["channel"]["path_loss"] = {"use": "mine.py:loss", "db": 3}
    results = run(scenario, ["edf"])
    assert results.trials["bitrate_bps"].tolist() == [2e6]
    assert set(next(results.parts("example_paths"))["x_m"]) == {7}


def test_another_function_or_a_built_in_model_inherits_no_arguments():
    def channel(**changes):
        own = {"fading": {"use": "mine.py:fade", "gain": 2}, "path_loss": {"use": "mine.py:loss", "db": 1}}
        study = load({"downlink": {"channel": own}}, overrides={"downlink.channel": changes})
        return study.points[0].scenario.downlink.channel.model_dump()

    assert channel(fading={"gain": 5})["fading"]["gain"] == 5
    assert channel(fading={"use": "mine.py:other"})["fading"].endswith("mine.py:other")
    assert channel(path_loss={"model": "uma-los"})["path_loss"]["model"] == "uma-los"


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"downlink.channel.fading": {"use": "mine.py:fade", "gian": 2}}, "no argument 'gian'. Did you mean 'gain'"),
        ({"downlink.channel.fading": {"use": "mine.py:fade", "gain": "high"}}, "gain should be a number"),
        ({"downlink.channel.fading": {"use": "rayleigh", "gain": 1}}, "fading.use: should be your own"),
        ({"metrics": [{"use": "mine.py:late", "after": 1}]}, "Did you mean 'after_s'"),
        ({"metrics": [{"after_s": 1}]}, "`use` is needed"),
    ],
)
def test_a_bad_argument_is_named(run, settings, fault):
    with pytest.raises(netsim.InputError, match=fault):
        run("pra", ["edf"], overrides=settings)
