"""A discrete-event wireless network simulator with plug-in policies."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from netsim.errors import InputError as InputError
    from netsim.errors import PolicyError as PolicyError
    from netsim.policy.base import Planner as Planner
    from netsim.policy.base import PowerAllocator as PowerAllocator
    from netsim.policy.base import Scheduler as Scheduler
    from netsim.policy.base import compiled as compiled
    from netsim.policy.batch import Batch as Batch
    from netsim.policy.layers import SharedLinear as SharedLinear
    from netsim.policy.learned import LearnedPlanner as LearnedPlanner
    from netsim.policy.learned import Size as Size
    from netsim.policy.views import Slot as Slot
    from netsim.policy.views import Task as Task
    from netsim.policy.views import Uplink as Uplink
    from netsim.report.results import load_results as load_results
    from netsim.study.api import run as run
    from netsim.study.training import train as train
    from netsim.tools.check_policy import check_policy as check_policy
    from netsim.world.forecast import Forecast as Forecast

# Imported on first use, so that `netsim --help` doesn't wait for numba and pandas.
_HOMES = {
    "Batch": "policy.batch",
    "Forecast": "world.forecast",
    "InputError": "errors",
    "LearnedPlanner": "policy.learned",
    "Planner": "policy.base",
    "PolicyError": "errors",
    "PowerAllocator": "policy.base",
    "Scheduler": "policy.base",
    "SharedLinear": "policy.layers",
    "Size": "policy.learned",
    "Slot": "policy.views",
    "Task": "policy.views",
    "Uplink": "policy.views",
    "check_policy": "tools.check_policy",
    "compiled": "policy.base",
    "load_results": "report.results",
    "run": "study.api",
    "train": "study.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'netsim' has no attribute {name!r}")
    return getattr(import_module(f"netsim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
