"""Agents that a scenario names."""

import numpy as np
import pytest

import netsim

AGENT = """
import numpy as np

def act(observation):
    return np.sin(3 * observation.sum(axis=1)) / 2 + 0.3

def observe(slot, forecast):
    return {"mbyte": slot.remaining_bits / 8e6}
"""
DOWNLINK = "downlink: {channel: {interference: true}, users: {count: 5, file_mbyte: 2, deadline_s: 2}}\ntrials: 2\n"


def act(observation):
    return np.sin(3 * observation.sum(axis=1)) / 2 + 0.3


def observe(slot, forecast):
    return {"mbyte": slot.remaining_bits / 8e6}


@pytest.mark.parametrize(
    ("name", "entry", "options"),
    [
        ("Slots", "{use: agent.py:act, env: netsim/Slots-v0}", {}),
        ("Frames", "{use: agent.py:act, env: netsim/Frames-v0, seats: 3}", {"seats": 3}),
        ("Frames", "{use: agent.py:act, env: netsim/Frames-v0, observe: agent.py:observe}", {"observe": observe}),
        ("Network", "{use: agent.py:act, env: netsim/Network-v0, control: power}", {"control": "power"}),
        ("Network", "{use: edf, controller: {use: agent.py:act, env: netsim/Network-v0}}", {"rule": "edf"}),
        ("Uplink", "{use: agent.py:act, env: netsim/Uplink-v0}", {}),
    ],
)
def test_it_gets_the_scores_of_its_episode(write, make, play, name, entry, options):
    write("study/agent.py", AGENT)
    path = write("study/mine.yaml", f"{DOWNLINK}uplink: {{coherence_s: 1}}\npolicies: [{entry}]")
    trial = netsim.run(path, jobs=1).trials.iloc[1]
    scores = play(make(name, path, **options), act, options={"trial": 1})[2][-1]["scores"]
    metric = "objective" if name == "Uplink" else "completion_time_s"
    assert trial["policy"].endswith("act") and trial[metric] == scores[metric]


def test_it_sees_the_features_of_the_scenario_that_it_names():
    def fixed(observation):
        return observation @ np.ones(12) * 0

    agent, tested = {"use": fixed, "env": "netsim/Uplink-v0"}, {"uplink": {"feedback": {"every_s": 2.5}}}
    errors = netsim.run(tested, policies=[agent | {"scenario": "lcpa"}, "equal-power"], trials=1).trials["objective"]
    assert errors[0] == pytest.approx(errors[1])
    with pytest.raises(netsim.PolicyError, match="observes 'measured'"):
        netsim.run("lcpa", policies=[agent | {"scenario": tested}], trials=1)


def test_its_stored_scenario_runs_again_and_an_edit_is_noticed(write, no_figures):
    write("agent.py", AGENT)
    path = write("mine.yaml", DOWNLINK + "policies: [{use: agent.py:act, env: netsim/Frames-v0}]")
    first = netsim.run(path, out="out").trials["completion_time_s"]
    assert netsim.run("out/scenario.yaml").trials["completion_time_s"].equals(first)
    write("agent.py", AGENT.replace("+ 0.3", "- 0.3"))
    assert (netsim.run(path, out="out").trials["completion_time_s"] != first).all()


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({}, "needs `env`"),
        ({"env": "netsim/Frame-v0"}, "netsim/Frames-v0"),
        ({"env": "netsim/Slots-v0", "control": "power"}, "has no argument 'control'"),
        ({"env": "netsim/Uplink-v0"}, "runs on the uplink"),
        ({"env": "netsim/Network-v0", "controller": "switch-off"}, "a controller itself"),
    ],
)
def test_a_slip_is_named(entry, message):
    with pytest.raises(netsim.InputError, match=message):
        netsim.run("pra", policies=[{"use": act} | entry])
