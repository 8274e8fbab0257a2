"""A discrete-event wireless network simulator with plug-in policies."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from netsim.version import VERSION

__version__ = VERSION

if TYPE_CHECKING:
    from netsim.benchmark.run import bench as bench
    from netsim.errors import InputError as InputError
    from netsim.errors import PolicyError as PolicyError
    from netsim.learning.allocator import LearnedAllocator as LearnedAllocator
    from netsim.learning.base import Size as Size
    from netsim.learning.base import UplinkSize as UplinkSize
    from netsim.learning.batch import Batch as Batch
    from netsim.learning.layers import SharedLinear as SharedLinear
    from netsim.learning.planner import LearnedPlanner as LearnedPlanner
    from netsim.learning.uplink_batch import UplinkBatch as UplinkBatch
    from netsim.policy.base import Controller as Controller
    from netsim.policy.base import Planner as Planner
    from netsim.policy.base import PowerAllocator as PowerAllocator
    from netsim.policy.base import Scheduler as Scheduler
    from netsim.policy.base import compiled as compiled
    from netsim.policy.base import metric as metric
    from netsim.policy.controls import Controls as Controls
    from netsim.policy.controls import Network as Network
    from netsim.policy.forecast import Forecast as Forecast
    from netsim.policy.views import Slot as Slot
    from netsim.policy.views import Task as Task
    from netsim.policy.views import Uplink as Uplink
    from netsim.report.results import load_results as load_results
    from netsim.scenario.traffic import FILE as FILE
    from netsim.scenario.traffic import FULL_BUFFER as FULL_BUFFER
    from netsim.scenario.traffic import PACKETS as PACKETS
    from netsim.scenario.traffic import VIDEO as VIDEO
    from netsim.study.api import run as run
    from netsim.study.explain import explain as explain
    from netsim.study.forecast_samples import forecast_samples as forecast_samples
    from netsim.study.train import train as train
    from netsim.study.tune import tune as tune
    from netsim.tools.check_policy import check_policy as check_policy
    from netsim.world.analogues import Analogues as Analogues
    from netsim.world.forecasters import Forecaster as Forecaster
    from netsim.world.forecasters import History as History

# Imported on first use, so that `netsim --help` doesn't wait for numba and pandas.
_HOMES = {
    "FULL_BUFFER": "scenario.traffic",
    "PACKETS": "scenario.traffic",
    "VIDEO": "scenario.traffic",
    "FILE": "scenario.traffic",
    "Analogues": "world.analogues",
    "Batch": "learning.batch",
    "Controller": "policy.base",
    "Controls": "policy.controls",
    "Forecast": "policy.forecast",
    "Forecaster": "world.forecasters",
    "History": "world.forecasters",
    "InputError": "errors",
    "LearnedAllocator": "learning.allocator",
    "LearnedPlanner": "learning.planner",
    "Network": "policy.controls",
    "Planner": "policy.base",
    "PolicyError": "errors",
    "PowerAllocator": "policy.base",
    "Scheduler": "policy.base",
    "SharedLinear": "learning.layers",
    "Size": "learning.base",
    "Slot": "policy.views",
    "Task": "policy.views",
    "Uplink": "policy.views",
    "UplinkBatch": "learning.uplink_batch",
    "UplinkSize": "learning.base",
    "bench": "benchmark.run",
    "check_policy": "tools.check_policy",
    "compiled": "policy.base",
    "explain": "study.explain",
    "forecast_samples": "study.forecast_samples",
    "load_results": "report.results",
    "metric": "policy.base",
    "run": "study.api",
    "train": "study.train",
    "tune": "study.tune",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'netsim' has no attribute {name!r}")
    return getattr(import_module(f"netsim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
