"""How much of the cells' time the scored users ask for."""

import numpy as np

from netsim.arrays import NEVER, FloatArray, IntArray
from netsim.runtime.jit import jit
from netsim.scenario.traffic import PACKETS
from netsim.world.downlink import DownlinkWorld
from netsim.world.traffic.packets import Cursor, Sources, advance, packet_bits

_ROUNDING = 1e-9


def needed_slots(world: DownlinkWorld, user: IntArray, window_bps: FloatArray, reach: FloatArray) -> float:
    """The slots that these users need at their mean rates, for which `Tracks` has the other arguments.

    A file, and the packets of one slot, take whole grants. Video counts at its lowest bitrate. Nothing counts that is
    asked for out of reach, and no user counts for more than all the slots that it can stay.
    """
    requests = world.requests
    first = requests.scored_from
    demand = world.model.demand
    reached = (window_bps > 0) & (reach > 0)
    user, reach = user[reached], reach[reached]
    grants_a_slot = world.model.carrier.grants_a_slot
    grant_bits = window_bps[reached] / reach * world.clock.slot_s / grants_a_slot
    request_class = requests.request_class[user]
    stay_s = (requests.deadline - requests.arrival)[user] * world.clock.slot_s
    grants = np.ceil(requests.file_bits[user] / grant_bits - _ROUNDING)
    grants += reach * demand.video_bps[request_class] * stay_s / grant_bits
    if (own := demand.kind[request_class] == PACKETS).any():
        cursor = Cursor.at_first(world.sources)
        grants[own] = reach[own] * _packet_grants(world.sources, cursor, user[own], grant_bits[own], first)
    return float(np.minimum(grants / grants_a_slot, (requests.end - requests.arrival)[user] - first).sum())


@jit
def _packet_grants(sources: Sources, cursor: Cursor, users: IntArray, grant_bits: FloatArray, first: int) -> FloatArray:
    """For the packets that come from the slot `first` on."""
    grants = np.zeros(len(users))
    for i, user in enumerate(users):
        number = 0
        while cursor.slot[user] != NEVER:
            slot = cursor.slot[user]
            bits = 0.0
            while cursor.slot[user] == slot:
                bits += packet_bits(sources, user, number)
                number += 1
                advance(sources, cursor, user)
            if slot >= first:
                grants[i] += np.ceil(bits / grant_bits[i] - _ROUNDING)
    return grants
