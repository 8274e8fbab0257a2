import pytest

import netsim
from netsim.scenario.load import load
from netsim.scenario.source import bundled
from netsim.study.layout import check


def first(*arguments, **options):
    return load(*arguments, **options).points[0].scenario


@pytest.mark.parametrize("name", bundled())
def test_bundled_scenarios_are_valid(name):
    assert all(point.entrants for point in check(load(name)))


def test_extends_merges_mappings_and_replaces_the_rest(write):
    write("base/a.yaml", "extends: pra-busy\nuplink: {channels: h.csv}\ndownlink:\n  users: {count: 7, grace_s: 1}\n")
    path = write(
        "b.yaml",
        "extends: base/a.yaml\nuplink: {tasks: {x: {a: 1, b: 1, sample_bits: 1e3}}, devices: [{task: x}]}\n"
        "downlink:\n  channel: {noise_dbm: -90}\n  users: {file_mbyte: {choice: [1, 2]}, grace_s: null}\n",
    )
    scenario = first(path)
    users = scenario.downlink.users
    assert (users.count, users.grace_s, users.file_mbyte.model_dump()) == (7, 30, {"choice": [1, 2]})
    assert (scenario.downlink.channel.edge_snr_db, list(scenario.uplink.tasks)) == (None, ["x"])
    assert scenario.uplink.channels == str(path.parent / "base" / "h.csv")


def test_an_override_reaches_into_defaults_lists_and_policies():
    overrides = {"uplink.tasks.cnn.a": 5, "uplink.devices.1.distance_m": 30, "policies.optimal.guard": False}
    scenario = first("roadside", overrides=overrides)
    assert (scenario.uplink.tasks["cnn"].a, scenario.uplink.tasks["cnn"].b, len(scenario.uplink.tasks)) == (5, 0.69, 2)
    assert [device.path_loss_db for device in scenario.uplink.devices] == [100, None]
    assert [entry.use for entry in scenario.policies if entry.guard is False] == ["optimal"]


def test_a_sweep_takes_every_combination_until_a_key_is_set(write):
    path = write("s.yaml", "extends: pra\nsweep:\n  downlink.users.count: [1, 2]\n  seed: [3, 4]\n")
    assert [(p.scenario.downlink.users.count, p.scenario.seed) for p in load(path).points] == [
        (1, 3),
        (1, 4),
        (2, 3),
        (2, 4),
    ]
    assert list(load(path, overrides={"downlink.users.count": 9}).sweep) == ["seed"]
    assert list(load(write("t.yaml", "extends: s.yaml\nseed: 8\n")).sweep) == ["downlink.users.count"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_reads_the_same(write, encoding):
    text = "# Größe\r\nextends: pra\r\ntrials: 1e3\r\ndownlink:\r\n  users: {file_mbyte: 2e-1}\r\n"
    scenario = first(write("s.yaml", text.encode(encoding)))
    assert (scenario.trials, scenario.downlink.users.file_mbyte) == (1000, 0.2)


LAUGHS = "a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "downlink:\n  users:\n    cont: 3",
            r"s.yaml, line 4: downlink.users.cont: unknown key. Did you mean 'count'\?",
        ),
        ("downlink:\n  users:\n    deadline: 3", "Did you mean 'deadline_s'"),
        ("downlink:\n  antennas: 3", "line 3: .*Did you mean downlink.cells.antennas"),
        ("uplink:\n  radius_m: 3", "radius_m: unknown key. (?!.*downlink)"),
        ("downlink:\n  coherence_s: 3", "coherence_s: unknown key. (?!.*uplink)"),
        ("Trials: 3", "Did you mean 'trials'"),
        ("seed: 1\nseed: 2", 'line 3: found duplicate key "seed"'),
        ("trials: true", "line 2: trials: should be a whole number, not true"),
        ("trials: 2.5", "should be a whole number, not 2.5"),
        ("trials: 0", "trials: should be at least 1, not 0"),
        ("downlink: {users: {file_mbyte: .nan}}", "file_mbyte: should be a finite number"),
        ("downlink: {users: {file_mbyte: [1, 3]}}", r"write \{uniform"),
        ("downlink: {users: {file_mbyte: {uniform: [3, 1]}}}", "the range is empty"),
        ("downlink: {users: {file_mbyte: {gamma: [3, 1]}}}", "gamma: unknown key"),
        ("downlink: {users: {deadline_s: 0.001}}", "shorter than a slot"),
        ("downlink: {users: {count: 1e9}}", "at most 2,000,000"),
        ("downlink: {cells: {residual_mhz: [30]}}", "more than bandwidth_mhz"),
        ("downlink: {channel: {edge_snr_db: 3, noise_dbm: -90}}", "either edge_snr_db or noise_dbm"),
        ("downlink:\n\tusers: {}", "line 3: .*not tabs"),
        ("seed: !!python/object/apply:os.getpid []", "seed|tags"),
        ("uplink: {devices: [{task: cnn}]}", "no device uploads for the task 'svm', which is a default one"),
        ("uplink: {devices: [{task: cn}, {task: svm}]}", "Did you mean 'cnn'"),
        ("uplink: {cell: 4}", "cells are 0 to 3"),
        ("uplink: {duration_s: 0.015}", "whole number of slots"),
        ("uplink: {channels: none.csv}\npolicies: [lcpa]", "line 2: uplink.channels: .*none.csv can't be read"),
        ("policies: []", "no policy to run"),
        ("policies:\n  - edf\n  - optimum", "line 4: .*Did you mean 'optimal'"),
        ("policies: [lcpa]", "runs on the uplink, and the scenario has none"),
        ("policies: [edf, edf]", "two policies are labelled 'edf'"),
        ("policies: [{use: optimal, metod: simplex}]", "Did you mean 'method'"),
        ("policies: [{use: optimal, method: fast}]", "'simplex' or 'interior-point', not 'fast'"),
        ("policies: [{use: proportional-fair, forget: true}]", "forget should be a number"),
        ("policies: [{use: edf, guard: false}]", "only a planner"),
        ("policies: [nowhere.py:Mine]", "there is no file"),
        ("policies: ['json:JSONDecoder']", "should be a subclass"),
        ("sweep: {downlink.cells.power_w: [10, 40]}", "no effect, because edge_snr_db fixes the SNR"),
        ("uplink: {}\nsweep: {uplink.antennas: [1, 2]}", "no effect, because no uplink policy is run"),
        ("sweep:\n  downlink.users.count: [10, -1]", "line 3: downlink.users.count: should be at least 1"),
        ("policies: [edf]\nsweep: {downlink.forecast.gain_error_db: [0, 3]}", "no policy .* looks at the forecast"),
        ("sweep: {downlink.users.count: []}", "at least one value"),
        ("sweep: {downlink.users.count: [1, 1]}", "listed twice"),
        ("sweep: {policies.optiml.method: [simplex]}", "Did you mean 'optimal'"),
        (f"sweep: {{seed: {list(range(200))}, downlink.users.count: {list(range(1, 200))}}}", "39,800 points"),
        ("seed: " + "[" * 500 + "]" * 500, "nested deeper"),
        ("seed: &a [*a]", "nested deeper|whole number"),
        (LAUGHS, "aliases expanded"),
        ("#" * 1_100_000, "larger than"),
    ],
    ids=lambda value: value[:40],
)
def test_bad_input_is_refused_by_name(write, text, message):
    with pytest.raises(netsim.InputError, match=message):
        check(load(write("s.yaml", f"extends: pra\n{text}\n")))


def test_an_extends_cycle_is_named(write):
    write("b.yaml", "extends: a.yaml")
    with pytest.raises(netsim.InputError, match=r"a.yaml -> b.yaml -> a.yaml"):
        load(write("a.yaml", "extends: b.yaml"))


def test_a_fault_in_an_inherited_file_names_that_file(write):
    write("base.yaml", "downlink:\n  users: {count: 0}")
    with pytest.raises(netsim.InputError, match=r"base.yaml, line 2"):
        load(write("s.yaml", "extends: base.yaml"))


def test_a_key_in_a_file_that_has_no_effect_is_noted(run):
    assert run({"downlink": {"cells": {"power_w": 40}}}, ["edf"]).about.notes == []
    (note,) = run({"downlink": {"cells": {"power_w": 10}}}, ["edf"]).about.notes
    assert note.startswith("downlink.cells.power_w has no effect, because edge_snr_db")


def test_setting_one_task_keeps_the_others_and_drops_its_alternative():
    tasks = first("lcpa", overrides={"uplink.tasks.cnn": {"curve": "c.csv"}}).uplink.tasks
    assert (tasks["cnn"].a, tasks["cnn"].sample_bits, tasks["svm"].a) == (None, 6276, 5.2)
