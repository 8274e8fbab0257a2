from typing import get_args

import netsim
from netsim.arrays import FloatArray
from netsim.solvers.plan import Method, solve_plan


class Optimal(netsim.Planner):
    """The plan with the least total time on the forecast: the optimum of Guo and Yang's P1."""

    def __init__(self, method: Method = "simplex") -> None:
        if method not in get_args(Method):
            raise ValueError(f"method should be simplex or interior-point, not {method!r}")
        self.method = method

    def plan(self, forecast: netsim.Forecast) -> FloatArray:
        return solve_plan(
            forecast.normalised_rate, forecast.cell, forecast.usable, forecast.capacity, self.method
        ).share
