"""The engine's state, laid out for compiled code: a column for each waiting user, in order of arrival."""

from typing import NamedTuple

from netsim.arrays import FloatArray, IntArray

# Rows of `real`. The first three change in every slot.
RATE, SERVED, REMAINING, MEAN_RATE, FILE, ARRIVAL_S, DEADLINE_S, SNR, REAL_ROWS = range(9)
# Rows of `whole`. GROUP is the user's cell as an index into the cells that have users.
USER, CELL, GROUP, SLOT_KEY, TRACK, DEADLINE, END, WHOLE_ROWS = range(8)
# Elements of `tally`.
WAITING, GROUPS, GRANTS, NEXT_END, FIRST_DEADLINE, MEMORY_ROWS, LOGGED, LOG_FIRST, LOG_STOP, COUNTS = range(10)
# Rows of `cell_whole` and `cell_real`, whose columns are groups; GROUP_OF's are cells.
GROUP_CELL, WINNER, GROUP_OF, CELL_WHOLE_ROWS = range(4)
BAND, BEST, CELL_REAL_ROWS = range(3)
# Rows of `outcome`, whose columns are all the trial's users.
SLOTS, LEFT_AT, BITS_LEFT, OUTCOME_ROWS = range(4)


class State(NamedTuple):
    real: FloatArray
    whole: IntArray
    memory: FloatArray
    """The scheduler's [number, user] array, packed at the start, because rules run faster on contiguous rows."""
    tally: IntArray
    cell_whole: IntArray
    cell_real: FloatArray
    priority: FloatArray
    """Also scratch space while rates are drawn."""
    outcome: FloatArray
    log: FloatArray
    """A row (slot, user, cell, rate, bits) for each grant to the users from LOG_FIRST up to LOG_STOP."""
    slot_s: float


# Compiled code takes these numbers as constants, so netsim.runtime.jit's cache must notice when this file changes.
