"""The downlink's state during one run. Compiled code and Python see the same fields."""

from netsim.arrays import FloatArray, IntArray
from netsim.engine.downlink.cell_time import CellTime
from netsim.engine.downlink.packets import Flows
from netsim.engine.downlink.users import Users
from netsim.runtime.jit import inlined
from netsim.runtime.struct import Columns, FloatRow, IntRow, Struct


class Cells(Columns):
    """Those that have users are numbered as groups, so that a slot's cost doesn't grow with the empty ones."""

    groups: int
    group: IntRow
    """[cell]: its group, if `cell` agrees."""
    cell: IntRow
    """[group]"""


class Grants(Columns):
    """One slot's, at most one for each user."""

    count: int
    column: IntRow
    """The user, as a column of those who wait."""
    share: FloatRow
    """Of what its cell has free."""
    output: FloatRow
    """Of the power that its cell would send, at its mean level, on all that real-time traffic leaves."""
    band_hz: FloatRow
    rate_bps: FloatRow
    """What is sent, over the length of the slot."""
    bits: FloatRow
    """What arrives, if the queue holds as much."""
    queued_at: IntRow
    """For packets, the slot in which the oldest that it carries came. For other traffic, this slot."""


class Accounts(Columns):
    """Counters for all the trial's users, by number. They are current after every slot."""

    scored_from: int
    """Blocks count from this slot on, and so do grants, by their `queued_at`."""
    slots: FloatRow
    """The shares of its grants."""
    band_hz: FloatRow
    """Their bandwidths, summed."""
    delivered_bits: FloatRow
    first_attempts: IntRow
    first_failures: IntRow
    """Of NR's blocks."""
    left_at: IntRow
    """The slot at which it left, or 0."""
    undelivered_bits: FloatRow
    """What it left without."""
    last_cell: IntRow
    """The one that it left."""


class Log(Columns):
    """The grants to the users from `first_user` up to `stop_user`."""

    first_user: int
    stop_user: int
    count: int
    slot: IntRow
    user: IntRow
    cell: IntRow
    queued_at: IntRow
    rate_bps: FloatRow
    bits: FloatRow
    share: FloatRow


class Frames(Struct):
    """The long arrays of the `Tracks` in use."""

    slots: int
    """In a frame."""
    cell: IntArray
    sinr: FloatArray
    sinr_db: FloatArray
    mean_bps: FloatArray
    handover_slot: IntArray
    interruption: int
    """The slots that a handover takes."""


class State(Struct):
    slot: int
    """The one that is being decided, or is next."""
    stop: int
    """Slots run up to here, where SimPy has an event."""
    is_open: int
    """Whether `slot` has been reported, and waits for the rule."""
    slot_s: float
    frame: int
    frame_stop: int
    """Users' cells, mean rates and SINRs hold up to this slot."""
    first_deadline: int
    first_end: int
    """No user's deadline, or end, is earlier."""
    rule_address: int
    rule_self: Struct
    """Those of a compiled rule: its machine code, or 0, and what it sees as `self`."""
    present: Users
    some_idle: int
    """Whether those who wait are only some of those present. They are then in `gathered`."""
    gathered: Users
    flows: Flows
    cells: Cells
    cell_time: CellTime
    grants: Grants
    accounts: Accounts
    log: Log
    frames: Frames
    targets: FloatArray
    """Under a planner: all that a user should have received by a frame's end. Element 0 is for one with no plan."""


@inlined
def waiting(state: State) -> Users:
    """The users who have something to receive in this slot."""
    return state.gathered if state.some_idle else state.present
