from typing import Literal, get_args

import netsim
from netsim.arrays import FloatArray
from netsim.solvers.plan import Method, solve_plan
from netsim.solvers.streams import solve_streams

_EARLY_S = 1.0  # a video keeps this much in hand, against fading


class Optimal(netsim.Planner):
    """The plan with the least total time: Guo and Yang's linear programme, on the rates that the link will deliver.

    `rates: paper` solves it to the letter, on their equation 5, which overstates them. A video's bits are planned
    between those that are due and those that its buffer has room for. Where there are several futures, it plans on the
    cautious forecast.
    """

    def __init__(self, method: Method = "simplex", rates: Literal["expected", "paper"] = "expected") -> None:
        if method not in get_args(Method):
            raise ValueError(f"method should be simplex or interior-point, not {method!r}")
        if rates not in ("expected", "paper"):
            raise ValueError(f"rates should be expected or paper, not {rates!r}")
        self.method, self.rates, self.local = method, rates, rates != "paper"

    def plan(self, forecast: netsim.Forecast) -> FloatArray:
        return self._solve(forecast) if self.rates == "paper" else forecast.cautious().plan_on_net_rates(self._solve)

    def _solve(self, forecast: netsim.Forecast) -> FloatArray:
        problem = forecast.normalised_rate, forecast.cell, forecast.usable, forecast.capacity
        if not forecast.corridor:
            return solve_plan(*problem, self.method).share
        due, room = (bits / forecast.remaining_bits[:, None] for bits in forecast.safe_corridor(_EARLY_S))
        return solve_streams(*problem, due, room, self.method)
