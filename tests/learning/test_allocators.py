import numpy as np
import pytest
import torch

import netsim
from netsim.engine.uplink.state import Upload
from netsim.learning.uplink_samples import UplinkSamples

BRIEF = {"use": "power-net", "rounds": 4, "train": {"samples": 640, "epochs": 8}}
DEVICES = [{"task": "cnn", "count": 2, "max_samples": 90}, {"task": "svm", "energy_mj": 20}]


@pytest.mark.parametrize(
    "uplink",
    [
        {"pairs": {"count": 3}},
        {"devices": DEVICES},
        {"devices": DEVICES, "receiver": "zf"},
        {"devices": [{"task": "cnn", "labels": [0, 1]}, {"task": "cnn", "labels": {"dirichlet": 1}}, {"task": "svm"}]},
        {"devices": DEVICES, "receiver": "mmse", "antennas": 2},
    ],
)
def test_a_batch_scores_as_the_trial_does_and_has_its_slope(run, model, uplink):
    def scored(first_mw):
        class Fixed(netsim.PowerAllocator):
            def allocate(self, uplink):
                return [first_mw, 0.9, 0.7]

        row = run({"uplink": uplink, "bounds": False}, [Fixed()]).trials.iloc[0]
        return -row["sum_rate_bps"] / 180e3 if "pairs" in uplink else row["objective"]

    batch = netsim.UplinkBatch.of([Upload(model({"uplink": uplink}, "uplink").world(0)).view()], devices=5)
    power_mw = torch.tensor([[0.5, 0.9, 0.7, 0, 0]], requires_grad=True)
    (objective := batch.objective(power_mw)).backward()
    assert objective.item() == pytest.approx(scored(0.5), rel=1e-5)
    assert power_mw.grad[0, 0].item() == pytest.approx((scored(0.501) - scored(0.499)) / 0.002, rel=1e-3)


def test_power_net_comes_within_a_percent_of_lcpa(run):
    means = run("lcpa", ["lcpa", BRIEF], trials=30).trials.groupby("policy")["objective"].mean()
    assert means["power-net"] <= 1.01 * means["lcpa"]


def test_one_power_net_nears_wmmse_for_any_number_of_pairs_and_its_weights_can_be_saved(run, trainings):
    results = run("pairs", ["wmmse", BRIEF], trials=40, sweep={"uplink.pairs.count": [4, 10]})
    means = results.summary.pivot(index="uplink.pairs.count", columns="policy", values="mean")
    assert (means["power-net"] > 0.95 * means["wmmse"]).all()
    assert "power-net was trained on 640 blocks of 10 pairs" in " ".join(results.about.notes)
    netsim.train("pairs", BRIEF, out="net.safetensors")
    assert len(trainings) == 1
    saved = run("pairs", [{"use": "power-net", "weights": "net.safetensors"}], trials=40)
    assert saved.summary["mean"][0] == means.loc[10, "power-net"]


def test_power_net_trains_on_few_pairs_to_serve_hundreds(run):
    results = run("pairs", [BRIEF | {"train": {"samples": 8, "epochs": 1}}], uplink__pairs__count=300)
    assert "8 blocks of 30 pairs" in " ".join(results.about.notes)
    assert len(results.devices) == 300


def test_no_sample_is_a_trials_world_even_when_gains_are_replayed(model):
    gains = np.random.default_rng(0).exponential(size=(20, 3, 3))
    np.save("g.npy", gains)
    built = model({"trials": 20, "uplink": {"pairs": {"count": 3}, "gains": "g.npy"}}, "uplink")
    drawn = np.array([each.gain for each in UplinkSamples.draw(built, 50, "training").uplinks])
    same = np.isclose(drawn[:, None], gains)
    assert same.any(axis=1).all()
    assert not same.all(axis=(2, 3)).any()


class Dense(torch.nn.Linear):
    def forward(self, batch):
        return batch.within_limits(super().forward(batch.gain.flatten(1)).sigmoid())


class Imitator(netsim.LearnedAllocator):
    samples, epochs, labelled, learning_rate = 200, 10, True, 0.05

    def limit(self, size):
        return size

    def network(self, size):
        return Dense(size.devices**2, size.devices)

    def loss(self, network, batch):
        return (network(batch) - batch.label).square().mean()


def test_a_network_of_fixed_shape_learns_from_labels_and_is_padded_or_refused(run):
    trained = netsim.train("pairs", Imitator, overrides={"uplink.pairs.count": 3})
    curve = trained.trained.record.curve
    assert 0 < curve[-1]["gap"] < curve[0]["gap"]
    assert len(run("pairs", [trained], uplink__pairs__count=2).devices) == 2
    with pytest.raises(netsim.InputError, match="takes at most 3 devices, and the trials have 10"):
        run("pairs", [trained])


def test_a_failed_training_leaves_the_other_policies_their_results(run):
    class Broken(Imitator):
        def loss(self, network, batch):
            return 1.0

    with pytest.raises(netsim.PolicyError, match="its training failed: loss should return") as caught:
        run("pairs", ["wmmse", Broken()])
    assert caught.value.results.trials["sum_rate_bps"].notna().tolist() == [True, False]


class Watched(Imitator):
    samples, epochs, labelled = 40, 1, False

    def loss(self, network, batch):
        return batch.objective(network(batch)).mean()


def test_power_net_trains_on_the_ranked_metric_and_its_weights_remember_which(run):
    def sum_rate(policy, **options):
        return run("lcpa", [policy], trials=20, **options).trials["sum_rate_bps"].mean()

    brief = BRIEF | {"train": {"samples": 320, "epochs": 4}}
    ranked = {"uplink.rank": {"highest": "sum_rate_bps"}}
    best = sum_rate("sum-rate")
    assert sum_rate(brief) < 0.9 * best  # these weights are now in the cache
    netsim.train("lcpa", brief, overrides=ranked, out="net.safetensors")
    saved = sum_rate({"use": "power-net", "weights": "net.safetensors"})
    assert saved == sum_rate(brief, overrides=ranked) > 0.95 * best


@pytest.mark.parametrize("aim", ["classification_error", "sum_rate_bps"])
def test_a_batchs_objective_is_the_ranked_metric(run, model, aim):
    tasks = {name: {"a": 5, "b": 0.5, "sample_bits": 1, "weight": 3, "initial_samples": 1e6} for name in ("cnn", "svm")}
    scenario = {"uplink": {"devices": DEVICES, "tasks": tasks}, "bounds": False}
    uplink = Upload(model(scenario, "uplink").world(0)).view()

    class Fixed(netsim.PowerAllocator):
        def allocate(self, uplink):
            return [1.0, 2.0, 3.0]

    scored = run(scenario, [Fixed()]).trials[aim][0]
    objective = netsim.UplinkBatch.of([uplink], 5, aim).objective(torch.tensor([[1.0, 2, 3, 0, 0]])).item()
    assert objective == pytest.approx(-scored / 180e3 if aim == "sum_rate_bps" else scored, rel=1e-5)


def test_a_rank_that_can_t_be_trained_on_is_named(run):
    notes = run("lcpa", [Watched], uplink__rank={"lowest": "sum_rate_bps"}).about.notes
    assert (
        "Watched is trained for the lowest objective, although uplink.rank asks for the lowest sum_rate_bps." in notes
    )


def test_training_takes_only_the_replayed_trials_that_are_not_scored(run, trainings):
    np.save("g.npy", np.arange(6.0)[:, None, None] + np.ones((6, 2, 2)))  # every gain of trial n is n + 1
    scenario = {"uplink": {"pairs": {"count": 2}, "gains": "g.npy"}}
    for first, trials, spare in [(0, 4, {5, 6}), (3, 2, {1, 2, 3, 6}), (0, 6, {1, 2, 3, 4, 5, 6})]:
        notes = run(scenario | {"first_trial": first}, [Watched], trials=trials).about.notes
        assert set(np.round([each.gain for each in trainings[-1].uplinks]).ravel()) == spare
        assert ("trains on the channels that it is scored on" in " ".join(notes)) == (trials == 6)
