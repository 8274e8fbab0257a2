"""Problem P1 of "Structure of Deep Neural Networks with a Priori Information in Wireless Tasks" (Guo and Yang)."""

from dataclasses import dataclass
from typing import Literal

import highspy
import numpy as np

from netsim.arrays import FloatArray, IntArray

Method = Literal["simplex", "interior-point"]
_SOLVERS = {"simplex": "simplex", "interior-point": "ipm"}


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
    user, frame = np.nonzero((rate > 0) & (usable > 0))
    count = len(user)
    if not count:
        return Plan(share, users == 0)
    # HiGHS drops small coefficients and has absolute tolerances. So each user's time is counted in units of what
    # its file needs in its best frame, and the numbers are near 1 for files of any size.
    unit = np.minimum(1 / np.maximum(rate.max(axis=1), 1e-300), 1.0)[user]
    carried = rate[user, frame] * unit
    cell_frames, cell_row = np.unique(cell[user, frame] * frames + frame, return_inverse=True)
    room = np.broadcast_to(capacity, frames)[cell_frames % frames]
    columns = np.arange(count, dtype=np.int32)
    cost = unit / unit.mean()

    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("presolve", "off")  # it takes several times as long as the solve
    highs.setOptionValue("solver", _SOLVERS[method])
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
    feasible = _solved(highs, may_be_infeasible=True)
    if not feasible:
        for row in range(users):
            highs.changeRowBounds(row, 0, 1)
        highs.changeColsCost(count, columns, -carried)
        _solved(highs)
        most = -highs.getObjectiveValue()
        highs.addRow(most * (1 - 1e-9), np.inf, count, columns, carried)
        highs.changeColsCost(count, columns, cost)
        highs.setOptionValue("solver", "simplex")  # which starts from the vertex just found
        _solved(highs)
    share[user, frame] = np.maximum(highs.getSolution().col_value, 0) * unit
    return Plan(share, feasible)


def _solved(highs: highspy.Highs, may_be_infeasible: bool = False) -> bool:
    highs.run()
    status = highs.getModelStatus()
    infeasible = (highspy.HighsModelStatus.kInfeasible, highspy.HighsModelStatus.kUnboundedOrInfeasible)
    if status != highspy.HighsModelStatus.kOptimal and not (may_be_infeasible and status in infeasible):
        raise ArithmeticError(f"HiGHS ended with: {highs.modelStatusToString(status)}")
    return status not in infeasible
