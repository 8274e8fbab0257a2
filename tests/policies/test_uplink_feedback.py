"""The edge's tests of its models, and those who learn from them."""

import gymnasium
import numpy as np
import pytest
from scipy import stats

import netsim
import netsim.envs
from netsim.engine.uplink.state import Upload
from netsim.solvers.posterior import posterior
from netsim_policies.uplink.equal_power import EqualPower

WRONG = {"uplink.tasks.cnn.a": 12, "uplink.tasks.cnn.b": 0.6, "uplink.tasks.cnn.actual": {"a": 7.3, "b": 0.69}}


def views(run, **overrides):
    seen = []

    class Watching(EqualPower):  # which doesn't read the feedback itself
        def allocate(self, uplink):
            seen.append(uplink)
            return super().allocate(uplink)

    run("lcpa", [Watching()], overrides=WRONG | {f"uplink.{key}": value for key, value in overrides.items()})
    return seen


def test_the_errors_are_independent_binomial_draws_round_the_actual_curve(run):
    task, other = views(run, feedback={"every_s": 0.02, "validation_samples": 400}, allocate_s=2.5)[1].tasks
    samples, errors = np.array(task.measured).T
    chance = 7.3 * samples**-0.69
    scores = (errors - chance) / np.sqrt(chance * (1 - chance) / 400)
    assert errors * 400 == pytest.approx(np.round(errors * 400))
    assert stats.kstest(scores, "norm").pvalue > 0.001
    assert abs(np.corrcoef(scores[1:], scores[:-1])[0, 1]) < 0.3
    assert (task.a, task.b) == (12, 0.6)
    samples, errors = np.array(other.measured).T
    assert abs(np.corrcoef(scores, errors - 5.2 * samples**-0.72)[0, 1]) < 0.3


def test_a_training_sample_has_the_tests_of_the_blocks_that_it_skips(model):
    devices = [{"task": "cnn", "labels": [0]}, {"task": "svm"}]
    upload = Upload(model({"uplink": {"feedback": {"every_s": 1}, "devices": devices}}, "uplink").world(0))
    upload.skip_to(2 * upload.block_slots, np.array([7 * 6276.0, 0]), np.ones(2))
    task = upload.view().tasks[0]
    assert [samples for samples, _ in task.measured] == [300, 307, 314]
    assert task.measured_labels[-1].tolist() == [30 + 14] + [30] * 9


@pytest.mark.parametrize(("allocate_s", "tests"), [(None, [1, 2, 3, 4]), (1, [1, 1, 2, 3, 3]), (4, [1, 3])])
def test_there_is_a_test_at_the_start_and_then_on_time_whatever_the_blocks(run, allocate_s, tests):
    seen = views(run, feedback={"every_s": 1.5}, allocate_s=allocate_s)
    assert [len(each.tasks[0].measured) for each in seen] == tests
    per_s = seen[0].rate_bps([10, 10])[0] / 6276
    assert [each[0] for each in seen[-1].tasks[0].measured] == [300 + int(per_s * 1.5 * k) for k in range(tests[-1])]


@pytest.mark.parametrize(("coherence_s", "allocate_s", "noted"), [(0.1, None, True), (0.1, 1, False), (2, None, False)])
def test_a_note_says_if_feedback_alone_makes_blocks_outlast_the_channels(model, coherence_s, allocate_s, noted):
    uplink = {"feedback": {"every_s": 1}, "coherence_s": coherence_s, "allocate_s": allocate_s}
    assert ("their powers stay" in " ".join(model({"uplink": uplink}, "uplink").notes)) == noted


def test_the_posterior_finds_a_curve_from_exact_errors_by_label():
    samples = np.geomspace(50, 150, 12)[:, None] * [0, 1, 3]
    errors = (1 + (3 * (3 * samples[:, 1:]) ** -0.5).sum(axis=1)) / 3
    a, b, _ = posterior((15, 0.45, 0), samples, errors, 10**6).curve
    assert a * 450**-b == pytest.approx(3 * 450**-0.5, rel=0.03)


def test_the_posterior_s_doubt_is_that_of_the_pooled_tests():
    found = posterior((50, 0.7, 0), np.full((4, 1), 500.0), np.full(4, 0.1), 100)
    assert found.doubt(np.array([500.0])) == pytest.approx(np.sqrt(0.9 / (0.1 * 400)), rel=0.1)


def test_lcpa_online_nears_lcpa_told_the_truth(run):
    truth = run("lcpa", ["lcpa"], trials=8).trials["objective"].mean()
    policies = ["lcpa", "lcpa-online", {"use": "lcpa-online", "caution": 0, "label": "bold"}]
    told = run("lcpa", policies, trials=8, overrides=WRONG | {"uplink.feedback.every_s": 1, "bounds": False})
    above = told.trials.groupby("policy")["objective"].mean() / truth - 1
    assert above["lcpa-online"] < min(0.02, above["bold"])
    assert above["lcpa"] > 0.3


@pytest.mark.parametrize("radio", [{"antennas": 1}, {"receiver": "zf"}], ids=["turns pay", "steady powers pay"])
def test_told_the_truth_it_is_as_good_as_lcpa_in_one_block_or_in_many(run, radio):
    task = {"a": 7.3, "b": 0.69, "sample_bits": 6276}
    tasks = {"x": task | {"initial_samples": 100}, "y": task | {"initial_samples": 400}}
    uplink = {"tasks": tasks, "devices": [{"task": name, "path_loss_db": 75} for name in tasks]} | radio
    feedback = {"every_s": 0.25, "validation_samples": 10**5}
    online, blocks = run({"uplink": uplink | {"feedback": feedback}}, ["lcpa-online", "lcpa"]).trials["objective"]
    whole = run({"uplink": uplink}, ["lcpa"]).trials["objective"][0]
    assert online <= 1.005 * min(blocks, whole) < max(blocks, whole)


def test_a_task_without_samples_is_not_starved_for_being_told_as_easy(run):
    task = {"a": 5, "b": 0.7, "sample_bits": 3000}
    tasks = {"x": task | {"a": 0.001, "actual": {"a": 5}}, "y": task}
    uplink = {"tasks": tasks, "devices": [{"task": "x"}, {"task": "y"}], "feedback": {}}
    online, fair = run({"uplink": uplink}, ["lcpa-online", "max-min"]).trials["objective"]
    assert online < 1.1 * fair  # which is best for twin tasks


def test_without_feedback_lcpa_online_is_lcpa(run):
    objective = run("lcpa", ["lcpa", "lcpa-online"], uplink__coherence_s=2).trials["objective"]
    assert objective[0] == objective[1]


def test_agents_and_batches_see_the_curve_that_the_tests_show(model):
    given = WRONG | {"uplink.feedback": {"every_s": 1, "validation_samples": 10**6}}
    uplink = Upload(model("lcpa", "uplink", **given).world(0)).view()
    features, batch, true = netsim.envs.uplink_features(uplink), netsim.UplinkBatch.of([uplink]), 7.3 * 300**-0.69
    assert [features["measured"][0], features["error"][0]] == pytest.approx([true, true], rel=0.02)
    assert features["surprise"][0] == pytest.approx(np.log10(true / (12 * 300**-0.6)), abs=0.01)
    assert batch.measured[0, 0, -1].tolist() == pytest.approx([300, true], rel=0.02)
    assert batch.errors(0 * batch.max_power_mw)[0, 0].item() == pytest.approx(true, rel=0.02)
    shapes = [gymnasium.make("netsim/Uplink-v0", overrides=each).observation_space.shape for each in ({}, given)]
    assert shapes == [(2, 12), (2, 14)]


@pytest.mark.parametrize(
    ("uplink", "fault"),
    [
        ({"feedback": {"every_s": 0.015}}, "feedback.every_s: 0.015 s is not a whole number of slots"),
        ({"feedback": {"every_s": 0.01}, "duration_s": 1000}, "limit of 10,000 tests"),
        ({"feedback": {"validation_samples": 0}}, "at least 1"),
        ({"feedback": {}, "pairs": {}}, "either pairs or feedback"),
    ],
)
def test_bad_feedback_is_refused(run, uplink, fault):
    with pytest.raises(netsim.InputError, match=fault):
        run({"uplink": uplink}, ["equal-power"])
