from dataclasses import replace

import numpy as np
import pytest
import torch

import netsim
from netsim.engine.downlink.forecasting.forecasts import forecast as forecast_at
from netsim.engine.downlink.radio.tracks import first_batch
from netsim.learning.samples import Samples
from netsim_policies.downlink.dnn_unsupervised import DnnUnsupervised
from netsim_policies.downlink.price_net import PriceNet

FORMS = [
    {"use": "dnn-supervised"},
    {"use": "dnn-unsupervised"},
    {"use": "dnn-unsupervised", "share_weights": False, "hidden_nodes": 16, "constraint": "penalty"},
    {"use": "price-net"},
]


@pytest.fixture
def busy(model):
    return Samples.draw(model("pra-busy"), 2, "validation")


def test_the_shared_layer_is_the_block_matrix_of_proposition_2():
    layer, x = netsim.SharedLinear(3, 2, scale=0.25).double(), torch.randn(7, 5, 3, dtype=torch.double)
    own = torch.eye(5, dtype=torch.double)
    matrix = torch.kron(own, layer.U) + torch.kron(1 - own, 0.25 * layer.V)
    torch.testing.assert_close(layer(x).flatten(1), x.flatten(1) @ matrix.T + layer.bias.repeat(5))
    order = torch.tensor([3, 0, 4, 1, 2])
    torch.testing.assert_close(layer(x[:, order]), layer(x)[:, order])


def test_the_shared_layer_keeps_absent_users_and_other_groups_out():
    layer, x = netsim.SharedLinear(3, 2).double(), torch.randn(5, 3, dtype=torch.double)
    present = torch.tensor([True, False, True, True, False])
    torch.testing.assert_close(layer(x, present)[present], layer(x[present]))
    grouped = layer.grouped(x, present.long(), 2)
    torch.testing.assert_close(grouped[present], layer(x[present]))
    torch.testing.assert_close(grouped[~present], layer(x[~present]))


def test_dnn_s_is_the_papers_network_run_on_each_cells_input(busy):
    network = DnnUnsupervised(constraint="penalty").network(busy.size)
    batch = netsim.Batch.of(busy.forecasts[:1], users=45)
    rate, weight = batch.rate[0], torch.zeros(45, 30)
    for cell in range(4):
        served = batch.cell[0] == cell
        x = rate * served / busy.size.rate
        present = x.any(dim=1)
        for layer in network.layers:
            x = torch.nn.functional.softplus(layer(x, present))
        weight += x * served
    expected = (weight / (weight * rate).sum(dim=1, keepdim=True))[:40]
    typical = rate[:40].amax(dim=1) <= 4 * busy.size.rate
    assert typical.all()
    torch.testing.assert_close(network(batch)[0, :40], expected)
    torch.testing.assert_close(network(netsim.Batch.of(busy.forecasts[:1]))[0], expected)  # without the absent five


def test_a_step_lowers_the_lagrangian_in_dnn_s_and_raises_it_in_dnn_lambda(busy):
    planner, batch = DnnUnsupervised(learning_rate=1e-4, dual_learning_rate=1e-4), netsim.Batch.of(busy.forecasts)
    for moved, frozen, sign in (("primal", "dual", -1), ("dual", "primal", 1)):
        network = planner.network(busy.size)
        optimiser, before = planner.optimiser(network), planner.loss(network, batch)
        before.backward()
        getattr(network, frozen).zero_grad()
        optimiser.step()
        assert sign * (planner.loss(network, batch) - before) > 0, moved


def test_price_net_is_equivariant_over_users_frames_and_cells(busy):
    network, batch = PriceNet().network(busy.size).double(), netsim.Batch.of(busy.forecasts)
    batch = batch.map(lambda each: each.double() if each.is_floating_point() else each)
    for each in network.parameters():
        each.data += 0.1 * torch.randn_like(each)
    users, frames, cells = torch.randperm(40), torch.randperm(30), torch.tensor([2, 0, 3, 1])

    def shuffle(each):
        return each[:, users][:, :, frames] if each.dim() == 3 else each[:, frames]

    torch.testing.assert_close(network(replace(batch, cell=cells[batch.cell]).map(shuffle)), shuffle(network(batch)))


def test_a_batch_scores_a_plan_as_worked_by_hand():
    """Two users in one cell. Half of the first frame is gone, and user 1's deadline is a quarter into the second."""
    usable = torch.tensor([[[0.5, 1], [0.5, 0.25]]])
    batch = netsim.Batch(torch.tensor([[[1.0, 3], [2, 0]]]), torch.zeros(1, 2, 2).long(), usable, usable[:, 0], 1)
    share = torch.tensor([[[0.4, 0.9], [0.3, 0.5]]])
    assert batch.time(share).item() == pytest.approx(2.1)
    assert batch.overload(share).item() == pytest.approx((0.7 - 0.5) + (0.5 - 0.25) + (0.9 + 0.25 - 1))
    torch.testing.assert_close(batch.normalise(torch.zeros(1, 2, 2)), torch.tensor([[[0.25, 0.25], [0.5, 0]]]))


@pytest.mark.parametrize("entry", FORMS, ids=str)
def test_every_planner_carries_each_file_on_any_forecast(entry, small, model):
    planner = netsim.train(small, entry, samples=4, epochs=1, progress=False)
    mixed = {"deadline_s": {"uniform": [3.1, 9]}, "count": 90}
    world = model("pra", downlink__users=mixed, downlink__cells__count=300).world(0)
    tracks = first_batch(world)
    for users, now in ((1, 0), (7, 237), (90, 299)):
        forecast = forecast_at(world, tracks, np.arange(users), np.geomspace(8e6, 1e-9, users), now)
        for silent in (slice(1, 2), slice(None)):
            rate_bps = forecast.rate_bps.copy()
            rate_bps[silent] = 0
            share = planner.plan(each := replace(forecast, rate_bps=rate_bps))
            assert (share >= 0).all() and not share[rate_bps == 0].any()
            np.testing.assert_allclose((share * each.normalised_rate).sum(axis=1), rate_bps.any(axis=1), atol=1e-12)


def gap(trials):
    return trials["planned_time_s"].mean() / trials["plan_bound_s"].mean() - 1


def test_price_net_is_within_a_percent_of_the_optimum_also_on_other_sizes(run):
    planner = netsim.train("pra-busy", "price-net", progress=False)
    larger = {"downlink.users.count": 200, "downlink.cells.count": 10, "downlink.users.deadline_s": 60}
    cut_short = {"downlink.users.deadline_s": {"uniform": [10, 30]}}
    for overrides, count in (({}, 10), (larger, 1), (cut_short, 10)):
        trials = run("pra-busy", ["optimal", planner], count, overrides=overrides).trials.dropna()
        best, own = (trials[trials["policy"] == label] for label in ("optimal", "PriceNet"))
        assert gap(own) < 0.01 and own["plan_overload"].mean() < 0.01 and not own["plan_shortfall"].any()
        assert own["transmission_time_s"].mean() < 1.02 * best["transmission_time_s"].mean()


@pytest.mark.parametrize("name", ["dnn-unsupervised", "dnn-supervised"])
def test_the_papers_networks_learn_and_validation_agrees_with_the_trials(name, run):
    scenario = {"downlink": {"users": {"count": 10, "deadline_s": 20}}}
    planner = netsim.train(scenario, {"use": name, "batch_size": 8}, samples=400, epochs=6, progress=False)
    trials, curve = run(scenario, [planner], 40).trials, planner.trained.record.curve
    assert gap(trials) < 0.2 < curve[0]["gap"]
    assert gap(trials) == pytest.approx(curve[-1]["gap"], abs=0.03)
