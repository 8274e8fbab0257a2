"""The plan problem.

It is P1 of "Structure of Deep Neural Networks with a Priori Information in Wireless Tasks" (Guo and Yang).
"""

from dataclasses import dataclass
from typing import Literal

import highspy
import numpy as np

from netsim.arrays import FloatArray, IntArray

Method = Literal["simplex", "interior-point"]
_SOLVERS = {"simplex": "simplex", "interior-point": "ipm"}
_NEGLIGIBLE = 1e-7


@dataclass(frozen=True)
class Plan:
    share: FloatArray
    """[user, frame]: the fraction of its cell's slots that the user gets."""
    feasible: bool
    """Whether the plan carries every file."""


def solve_plan(
    rate: FloatArray,
    cell: IntArray,
    usable: FloatArray | float = 1.0,
    capacity: FloatArray | float = 1.0,
    method: Method = "simplex",
) -> Plan:
    """The plan that delivers every file in the least total time.

    `rate[user, frame]` is the part of the user's file that the whole frame would carry. Minimise Σ share, subject to
    Σ_frames share × rate = 1 for each user, Σ_users share ≤ capacity[frame] in each cell, and 0 ≤ share ≤ usable.
    If no plan does that, this is the quickest of those that deliver the largest sum of the files' fractions.
    """
    users, frames = rate.shape
    share = np.zeros(rate.shape)
    # HiGHS has absolute tolerances. So each user's time is counted in units of what its file needs in its best frame,
    # and the numbers are near 1 for files of any size. Frames too poor for HiGHS to see are left out.
    units = 1 / np.maximum(rate.max(axis=1), 1.0)
    user, frame = np.nonzero((rate * units[:, None] > 1e-8) & (usable > 0))
    count, unit = len(user), units[user]
    if not count:
        return Plan(share, users == 0)
    carried = rate[user, frame] * unit
    cell_frames, cell_row = np.unique(cell[user, frame] * frames + frame, return_inverse=True)
    room = np.broadcast_to(capacity, frames)[cell_frames % frames]
    columns = np.arange(count, dtype=np.int32)
    cost = unit / unit.mean()

    highs = new_solver(method)
    lower = np.concatenate([np.ones(users), np.full(len(room), -np.inf)])
    highs.addRows(len(lower), lower, np.concatenate([np.ones(users), room]), 0, columns[:0], columns[:0], cost[:0])
    highs.addCols(
        count,
        cost,
        np.zeros(count),
        np.broadcast_to(usable, rate.shape)[user, frame] / unit,
        2 * count,
        2 * columns,
        np.column_stack([user, users + cell_row]).astype(np.int32).ravel(),
        np.column_stack([carried, unit]).ravel(),
    )
    feasible = _solved(highs)
    if not feasible:
        for row in range(users):
            highs.changeRowBounds(row, 0, 1)
        highs.changeColsCost(count, columns, -carried)
        solve(highs)
        feasible = -highs.getObjectiveValue() > users - _NEGLIGIBLE  # the first solve may only have been undecided
        _keep_optimal(highs)
        highs.changeColsCost(count, columns, cost)
        solve(highs)
    share[user, frame] = np.maximum(highs.getSolution().col_value, 0) * unit
    return Plan(share, feasible)


def new_solver(method: Method) -> highspy.Highs:
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", 1)  # it would otherwise take half the cores, in every worker
    highs.setOptionValue("presolve", "off")  # it takes several times as long as the solve
    highs.setOptionValue("solver", _SOLVERS[method])
    return highs


def _keep_optimal(highs: highspy.Highs) -> None:
    """Leave only the solutions that are as good as this one, by holding each variable and row that has a price.

    A row that bounded the objective instead would leave a sliver on which the solver can stall.
    """
    solution = highs.getSolution()
    for values, duals, hold in (
        (solution.col_value, solution.col_dual, highs.changeColBounds),
        (solution.row_value, solution.row_dual, highs.changeRowBounds),
    ):
        for index in np.flatnonzero(np.abs(duals) > _NEGLIGIBLE).tolist():
            hold(index, values[index], values[index])


def _solved(highs: highspy.Highs) -> bool:
    highs.run()
    return bool(highs.getModelStatus() == highspy.HighsModelStatus.kOptimal)


def solve(highs: highspy.Highs, method: Method = "simplex") -> None:
    """For a problem that has a solution. With rates that span many orders of magnitude, one method alone can stall."""
    for solver, presolve in ((_SOLVERS[method], "off"), ("simplex", "on"), ("ipm", "on")):
        highs.setOptionValue("solver", solver)
        highs.setOptionValue("presolve", presolve)
        if _solved(highs):
            return
        highs.clearSolver()
    raise ArithmeticError("HiGHS could not solve the plan")
