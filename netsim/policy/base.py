"""The four kinds of policy. A plug-in subclasses one and writes its one method."""

from __future__ import annotations  # so that `inspect.signature` needs none of the imports that are left to mypy

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike

    from netsim.policy.controls import Controls, Network
    from netsim.policy.forecast import Forecast
    from netsim.policy.views import Slot, Uplink


class Policy(ABC):
    """Each trial gets a deep copy of the policy as it was constructed."""

    link: ClassVar[str]
    local: bool = False
    """Whether, inside a frame, the forecast may cover only the cells in which something has happened.

    Otherwise each arrival replans everyone, which costs the square of the network's size.
    """
    _new_rng: Callable[[], np.random.Generator]
    _constructed_with: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        policy = super().__new__(cls)
        policy._constructed_with = args, kwargs  # so that a stored scenario can name an instance
        return policy

    def uses_forecast(self) -> bool:
        return isinstance(self, Planner)

    @cached_property
    def rng(self) -> np.random.Generator:
        """Seeded for each trial."""
        if not hasattr(self, "_new_rng"):
            raise AttributeError("self.rng is seeded for each trial, so it isn't there yet in __init__")
        return self._new_rng()


class Scheduler(Policy):
    """Decides slot by slot whom each cell serves."""

    link = "downlink"
    memory: tuple[float, ...] = ()
    """The starting values of the numbers that the engine keeps for each user, in `slot.memory`."""

    @abstractmethod
    def priority(self, slot: Slot) -> ArrayLike:
        """A number for each waiting user. Each cell serves its highest (ties: the lowest user); -inf waits.

        With subbands, users take their best free ones in that order, each until its queue is covered. Or it returns
        [subband, user], and each subband goes to its own highest.
        """

    def on_frame(self, slot: Slot, forecast: Forecast) -> ArrayLike | None:
        """Optional. Called before `priority` when a frame starts or users arrive, to write to `slot.memory`.

        To be called sooner than that, it returns the seconds to wait: one number, or one for each user of the forecast.
        """
        return None

    def uses_forecast(self) -> bool:
        return type(self).on_frame is not Scheduler.on_frame


class Planner(Policy):
    """Shares out frames ahead of time. The engine follows the plan."""

    link = "downlink"

    @abstractmethod
    def plan(self, forecast: Forecast) -> ArrayLike:
        """share[user, frame]: the fraction of its cell's slots that each user should get."""


class Controller(Policy):
    """Sets the network up, every so often. A scheduler or planner then works within it."""

    link = "downlink"
    period_s: float = 1.0
    """The time to its next call, rounded up to whole frames. It is read after each call, and inf is never."""

    @abstractmethod
    def control(self, network: Network) -> Controls | None:
        """It is first called at time 0. None leaves all as it is."""


class PowerAllocator(Policy):
    """Shares the power budget among the uplink's devices."""

    link = "uplink"
    needs_tasks: bool = False
    """Whether it has no meaning for `pairs`, which have no learning tasks."""
    reads_feedback: bool = True
    """If false, `task.measured` stays empty, which with `uplink.measure` saves a training for each test."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.reads_feedback = vars(cls).get("reads_feedback", True)  # a subclass may read what its base doesn't

    @abstractmethod
    def allocate(self, uplink: Uplink) -> ArrayLike:
        """mW for each device: each within its cap, and in all within the budget."""


def compiled[F: Callable[..., Any]](priority: F) -> F:
    """Run a scheduler's `priority` inside the compiled slot loop.

    It must be code that numba can compile. `self` holds the scheduler's attributes that are numbers, as floats.
    """
    priority.netsim_compiled = True  # type: ignore[attr-defined]
    return priority


def metric[F: Callable[..., Any]](*links: str) -> Callable[[F], F]:
    """Name the links that a metric is for: "downlink", "uplink" or both."""
    if not links or not set(links) <= {"downlink", "uplink"}:
        raise ValueError('name the links, as in @netsim.metric("uplink") or @netsim.metric("downlink", "uplink")')

    def mark(function: F) -> F:
        function.netsim_links = links  # type: ignore[attr-defined]
        return function

    return mark
