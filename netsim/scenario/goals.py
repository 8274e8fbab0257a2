"""What "best" means on a link: as `rank` says, or else by the scenario's traffic."""

from typing import NamedTuple

from netsim.scenario.rank import Rank
from netsim.scenario.schema import Scenario
from netsim.scenario.traffic import FILE, FULL_BUFFER, PACKETS, VIDEO
from netsim.scenario.users import Users

_COSTS = ("transmission_time_s", "energy_j", "utilisation")  # least for a policy that sends nothing


class Goal(NamedTuple):
    """A link's `rank`, with its defaults filled in."""

    metric: str
    highest: bool = False
    safe: tuple[str, ...] = ()
    safer_high: tuple[str, ...] = ()
    """Those of `safe` that the scenario wants high. A built-in metric knows its own direction."""


def goal_of(scenario: Scenario, link: str) -> Goal:
    if link == "downlink":
        assert scenario.downlink
        given, default = scenario.downlink.rank, _for_traffic(scenario.downlink.users)
    else:
        assert scenario.uplink
        error = "measured_error" if scenario.uplink.measure else "classification_error"
        given, default = scenario.uplink.rank, Goal("sum_rate_bps", True) if scenario.uplink.pairs else Goal(error)
    given = given or Rank()
    metric = given.lowest or given.highest or default.metric
    highest = default.highest if not (given.lowest or given.highest) else bool(given.highest)
    if given.safe is None:
        counted = {metric, "stall_s"} if metric == "qoe" else {metric}  # QoE has a price for stalls
        # Full buffers and adaptive video take what they are given, so they can be starved without a miss or a stall.
        starvable = default.metric in ("throughput_bps", "qoe") and metric in _COSTS
        wanted = default.safe + ("throughput_bps",) * starvable
        return Goal(metric, highest, tuple(name for name in wanted if name not in counted))
    safe = dict.fromkeys(each if isinstance(each, str) else each.highest for each in given.safe)
    return Goal(metric, highest, tuple(safe), tuple(each.highest for each in given.safe if not isinstance(each, str)))


def _for_traffic(users: Users) -> Goal:
    """Traffic that takes all it can get is ranked by what it got, and the rest by what it cost."""
    classes = [each for each in users.kinds if each.share]
    kinds = {each.kind for each in classes}
    safe = ("missed",) * bool(kinds & {FILE, PACKETS}) + ("stall_s", "startup_s") * (VIDEO in kinds)
    if FULL_BUFFER in kinds:
        return Goal("throughput_bps", True, safe or ("edge_throughput_bps",))
    if any(each.video and len(each.video.bitrate_mbps) > 1 for each in classes):
        return Goal("qoe", True, safe)
    if kinds == {PACKETS}:
        return Goal(
            "missed" if any(each.packets and each.packets.budget_ms for each in classes) else "delay_s", safe=safe
        )
    return Goal("transmission_time_s", safe=safe)
