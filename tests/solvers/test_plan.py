import cvxpy as cp
import numpy as np
import pytest

from netsim.engine.downlink.forecasting.forecasts import whole_forecast
from netsim.solvers.plan import solve_plan
from netsim_policies.downlink.optimal import Optimal


def p1(forecast):
    """As the paper writes it, with a matrix M_i for each cell."""
    share = cp.Variable(forecast.rate_bps.shape, nonneg=True)
    rate = forecast.rate_bps * forecast.frame_s / forecast.remaining_bits[:, None]
    limits = [cp.sum(cp.multiply(share, forecast.cell == cell), axis=0) <= 1 for cell in range(4)]
    return share, cp.sum(cp.multiply(share, rate), axis=1), [*limits, share <= forecast.usable]


def solved(objective, constraints):
    return cp.Problem(objective, constraints).solve(solver=cp.CLARABEL, tol_gap_rel=1e-10, tol_feas=1e-10)


@pytest.mark.parametrize("method", ["simplex", "interior-point"])
@pytest.mark.parametrize(("name", "deadline"), [("pra", 30), ("pra-busy", 30), ("pra-busy", {"uniform": [20, 30]})])
def test_optimal_matches_an_independent_model(model, name, deadline, method):
    for trial in range(3):
        forecast = whole_forecast(model(name, downlink__users__deadline_s=deadline).world(trial))
        share, delivered, limits = p1(forecast)
        best = solved(cp.Minimize(cp.sum(share)), [*limits, delivered == 1])
        share.value = Optimal(method, rates="paper").plan(forecast)
        assert share.value.sum() == pytest.approx(best, rel=1e-6)
        assert delivered.value == pytest.approx(1, abs=1e-6)
        assert max(np.max(limit.violation()) for limit in limits) < 1e-6


@pytest.mark.parametrize("method", ["simplex", "interior-point"])
def test_an_infeasible_problem_delivers_the_most_in_the_least_time(model, method):
    forecast = whole_forecast(model("pra", downlink__users__deadline_s=5, downlink__users__file_mbyte=3).world(0))
    plan = solve_plan(forecast.normalised_rate, forecast.cell, method=method)
    share, delivered, limits = p1(forecast)
    most = solved(cp.Maximize(cp.sum(delivered)), [*limits, delivered <= 1])
    least = solved(cp.Minimize(cp.sum(share)), [*limits, delivered <= 1, cp.sum(delivered) >= most - 1e-6])
    assert not plan.feasible
    assert (plan.share * forecast.normalised_rate).sum() == pytest.approx(most, rel=1e-6)
    assert plan.share.sum() == pytest.approx(least, rel=1e-5)


def test_files_of_very_different_sizes_each_take_their_best_frame():
    rate = np.array([[1e7, 2e7, 1.9999e7], [2.0, 1.0, 4.0], [3e3, 1e3, 2.999e3]])
    expected = [[0, 5e-8, 0], [0, 0, 0.25], [1 / 3e3, 0, 0]]
    assert solve_plan(rate, np.zeros((3, 3), int)).share == pytest.approx(np.array(expected), rel=1e-6, abs=1e-14)


def test_rates_that_span_many_orders_of_magnitude_never_stall_the_solver():
    rng = np.random.default_rng(0)
    for index in range(300):
        users, frames = rng.integers(1, 50), rng.integers(1, 30)
        rate = np.exp(rng.normal(rng.normal(-1, 2, (users, 1)), 9, (users, frames))).clip(0, 1e6)
        plan = solve_plan(rate, rng.integers(0, 4, rate.shape), method=("simplex", "interior-point")[index % 2])
        carried = (plan.share * rate).sum(axis=1)
        assert carried.max() < 1 + 1e-4
        assert plan.feasible == (carried.min() > 1 - 1e-6)
