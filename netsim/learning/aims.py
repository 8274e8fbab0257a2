"""The metric that a learned allocator is trained on, which follows `uplink.rank` where it can."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from netsim.policy.views import Uplink

OBJECTIVE, ERROR, SUM_RATE = "objective", "classification_error", "sum_rate_bps"
_RANKS = {OBJECTIVE: "lowest", ERROR: "lowest", SUM_RATE: "highest"}


def aim_of(settings: Mapping[str, Any]) -> str:
    """`settings` is a scenario as plain data, as a training's record has it."""
    uplink = settings.get("uplink", {})
    if uplink.get("pairs"):
        return SUM_RATE
    return next((metric for metric, best in _RANKS.items() if uplink.get("rank", {}).get(best) == metric), OBJECTIVE)


def rank_for(aim: str) -> dict[str, str]:
    return {_RANKS[aim]: aim}


def as_aimed(uplink: Uplink, aim: str) -> Uplink:
    """The classification error is the objective with every weight 1."""
    return replace(uplink, tasks=tuple(replace(task, weight=1.0) for task in uplink.tasks)) if aim == ERROR else uplink
