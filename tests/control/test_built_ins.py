import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial import KDTree

import netsim
from netsim.policy.registry import registered
from netsim_policies.controllers.soft_reuse import SoftReuse


def under(controller):
    return {"use": "proportional-fair", "controller": controller}


@pytest.mark.parametrize("name", registered("controller"))
def test_each_passes_the_check(name):
    assert netsim.check_policy(name).passed


def test_load_balance_is_within_3_percent_of_the_convex_bound_and_beats_any_bias(run, steps):
    look = steps({})
    biased = [
        under({"use": "range-extension", "bias_db": bias_db}) | {"label": f"{bias_db} dB"} for bias_db in (3, 6, 9, 12)
    ]
    utility = run("hetnet", [under("load-balance"), under(look), *biased], seed=5).trials["utility"]
    rate = look.views[0].rate_bps() / 1e6
    rate[rate < 0.02 * rate.max(axis=1, keepdims=True)] = 0  # so that it is solved quickly
    user, cell = np.nonzero(rate)
    share = cp.Variable(len(user), nonneg=True)
    got = cp.hstack([rate[user, cell][user == each] @ share[np.flatnonzero(user == each)] for each in range(len(rate))])
    problem = cp.Problem(cp.Maximize(cp.mean(cp.log(got))), [(cell == np.arange(105)[:, None]) @ share <= 1])
    assert 0.97 < utility[0] / 1e6 / np.exp(problem.solve()) < 1
    assert utility[0] > utility[1:].max()


def test_switch_off_saves_energy_at_night_and_misses_no_more(run):
    dozing, switched = (
        run("night", trials=2, seed=5, downlink__users__duration_s=25)
        .trials.groupby("policy")
        .mean(numeric_only=True)
        .to_dict("records")
    )
    assert switched["energy_j"] < 0.7 * dozing["energy_j"]
    assert switched["missed"] <= dozing["missed"] + 0.005


def test_switch_off_keeps_up_with_a_busy_network(run):
    users = {"arrivals_per_s": 100, "duration_s": 12, "warmup_s": 2}
    dozing, switched = run("night", downlink__users=users).trials.to_dict("records")
    assert switched["missed"] <= dozing["missed"] + 0.005


@pytest.mark.parametrize("cells", [{"layout": "hex", "count": 37}, {"count": 9}, {"count": 1, "sectors": 3}])
def test_soft_reuse_gives_neighbours_different_thirds(run, steps, cells):
    look = steps({})
    run({"downlink": {"cells": cells, "link": {"subbands": 6}, "users": {"count": 1, "deadline_s": 1}}}, [under(look)])
    network = look.views[0]
    power = SoftReuse(boost_db=10).control(network).power
    assert np.sort(power, axis=1) == pytest.approx(np.tile([0.25] * 4 + [2.5] * 2, (len(power), 1)))
    one, other = KDTree(np.column_stack([network.x_m, network.y_m])).query_pairs(501, output_type="ndarray").T
    assert len(one) and not ((power[one] > 1) & (power[other] > 1)).any()


def test_soft_reuse_says_that_it_needs_subbands(run):
    with pytest.raises(netsim.PolicyError, match="at least three subbands"):
        run("pra", [under("soft-reuse")])
