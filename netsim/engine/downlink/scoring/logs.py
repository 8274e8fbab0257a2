"""The tables that only some runs keep: for the report's example, for percentiles, and for users' own metrics."""

import numpy as np

from netsim.arrays import IntArray, Rows, rows
from netsim.engine.downlink.network import Network
from netsim.engine.downlink.packets import listed_packets
from netsim.scenario.traffic import VIDEO


def logs(network: Network, logged: range, delays: IntArray | None) -> dict[str, Rows]:
    log = network.state.log
    slot_s = network.state.slot_s
    scored = network.world.requests.scored
    slot, user, cell = log.integers[log.span("slot", "user", "cell"), : log.count]
    grants = {"slot": slot, "time_s": slot * slot_s, "user": user, "cell": cell}
    grants |= {name: getattr(log, name)[: log.count] for name in ("rate_bps", "bits", "share")}
    is_scored = (
        (scored.start <= user)
        & (user < scored.stop)
        & (log.queued_at[: log.count] >= network.world.requests.scored_from)
    )
    tables = {"grants": rows(**grants, scored=is_scored)}
    if VIDEO in network.world.model.demand.kinds:
        found = [
            (user, number, each.level, each.bits, each.due_s, each.arrived_s, each.play_s, viewer.film.config.segment_s)
            for user, viewer in network.viewers.items()
            for number, each in enumerate(viewer.segments if user in logged and user in scored else ())
        ]
        whole, real = ("user", "segment", "level"), ("bits", "due_s", "arrived_s", "play_s", "length_s")
        tables["segments"] = np.array(found, [*((name, np.int64) for name in whole), *((name, float) for name in real)])
    if delays is not None:
        index, slots = np.nonzero(delays)
        names = np.array(list(network.world.model.config.users.classes or [""]))
        tables["delays"] = rows(**{"class": names[index]}, delay_s=slots * slot_s, packets=delays[index, slots])
        tables |= {"packets": _packets(network)} if network.packets_logged else {}
    return tables


def _packets(network: Network) -> Rows:
    """Those that are scored."""
    flows = network.state.flows
    user, slot, bits = listed_packets(network.world, network.packets_logged)
    number = np.arange(len(user)) - flows.first_logged[user]
    delay_s = np.where(flows.logged_delay > 0, flows.logged_delay * flows.slot_s, np.nan)
    table = rows(user=user, arrival_s=slot * flows.slot_s, bits=bits, delay_s=delay_s, missed=flows.logged_delay == 0)
    return table[(flows.is_scored[user] > 0) & (flows.early[user] <= number) & (number < flows.tail[user])]
