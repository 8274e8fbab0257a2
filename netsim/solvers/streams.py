"""The plan with the least total time when bits must arrive inside a corridor, as a video's must."""

import numpy as np

from netsim.arrays import FloatArray, IntArray
from netsim.solvers.plan import Method, new_solver, solve

_BEHIND_COST = 1000.0  # frames of air time, for all of a user's bits to be a frame late


def solve_streams(
    rate: FloatArray,
    cell: IntArray,
    usable: FloatArray,
    capacity: FloatArray,
    due: FloatArray,
    room: FloatArray,
    method: Method = "simplex",
) -> FloatArray:
    """share[user, frame], as from `solve_plan`, with the part delivered by each frame's end between `due` and `room`.

    Being behind is allowed at a high price, so an overloaded network gets the plan with the least backlog.
    """
    from scipy import sparse

    frames = rate.shape[1]
    user, frame = np.nonzero(usable > 0)
    count, each = len(user), np.arange(len(user))
    unit = 1 / np.maximum(rate.max(axis=1), 1.0)[user]  # as in solve_plan
    cell_frames, cell_row = np.unique(cell[user, frame] * frames + frame, return_inverse=True)
    # The columns are the shares, and the part delivered as `due` + ahead - behind. Rows chain the frames.
    follows = np.flatnonzero(np.diff(user) == 0)
    step = sparse.eye_array(count) - sparse.coo_array((np.ones(len(follows)), (follows + 1, follows)), (count, count))
    load = sparse.coo_array((unit, (cell_row, each)), (len(cell_frames), count))
    matrix = sparse.block_array(
        [[sparse.diags_array(rate[user, frame] * unit), -step, step], [load, None, None]]
    ).tocsc()
    newly_due, ahead = step @ due[user, frame], (room - due)[user, frame]

    highs = new_solver(method)
    lower = np.concatenate([newly_due, np.full(len(cell_frames), -np.inf)])
    upper = np.concatenate([newly_due, capacity[cell_frames % frames]])
    highs.addRows(len(lower), lower, upper, 0, matrix.indices[:0], matrix.indices[:0], lower[:0])
    cost = np.concatenate([unit, np.zeros(count), np.full(count, _BEHIND_COST)])
    most = np.concatenate([usable[user, frame] / unit, ahead, np.full(count, np.inf)])
    highs.addCols(
        3 * count, cost, np.zeros(3 * count), most, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data
    )
    solve(highs, method)
    share = np.zeros(rate.shape)
    share[user, frame] = np.maximum(highs.getSolution().col_value[:count], 0) * unit
    return share
