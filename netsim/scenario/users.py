"""The schema of the downlink's users: how many come, where they are, and what they ask for."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from netsim.scenario.distributions import Random, RandomWhole, Uniform, always_between, extremes
from netsim.scenario.fields import ONE_OR_MORE, KeyedError, Whole, between, either, positive
from netsim.scenario.files import FileOrPath
from netsim.scenario.own import TakesArguments
from netsim.scenario.small_cells import Hotspots
from netsim.scenario.traffic import FILE, KEYS, MAX_SECONDS, VIDEO, Duration, FileSize, RequestClass, Traffic

MAX_USERS = 2_000_000
MOVING = ("mobility", "trajectories", "rates")


class Users(Traffic):
    count: Annotated[RandomWhole, always_between(1, MAX_USERS)] | None = None
    """Users who all come at time 0: 40, unless there are arrivals or a trace."""
    per_cell: Annotated[Whole, between(1, MAX_USERS)] | None = None
    """In place of `count`: exactly this many start in each cell, which is the one that they hear best."""
    arrivals_per_s: Annotated[float, positive(1e6)] | None = None
    """Poisson arrivals over the whole network, in place of `count`."""
    duration_s: Annotated[float, positive(MAX_SECONDS)] | None = None
    """For how long scored requests arrive: 600 by default. Unscored ones keep coming until those have left."""
    warmup_s: Annotated[float, between(0, MAX_SECONDS)] = 0.0
    """Requests that arrive before this are served, but not scored. With `count` or `per_cell`, users of packets and
    full buffers are scored from this time of their stay on."""
    roads_m: Annotated[list[Annotated[float, between(-1e6, 1e6)]], Field(min_length=1), ONE_OR_MORE] = [
        50.0,
        100.0,
        150.0,
    ]
    """Each road's distance from the line of sites. A user takes one at random."""
    speed_mps: Annotated[Random, always_between(0, 1e4)] = Uniform[float](uniform=[10.0, 25.0])
    """Each user's constant speed."""
    drop: Literal["moving", "static"] = "moving"
    """With `static`, as in 3GPP's drops, users stay where they start, and their speed sets only the Doppler fading."""
    hotspots: Hotspots | None = None
    """Gathers users round the small cells. `{}` takes the defaults."""
    file_mbyte: FileSize = 1.0
    """The size of each file, in 10⁶ bytes."""
    deadline_s: Duration = 30.0
    """The time from a request to its deadline, rounded down to whole slots."""
    grace_s: Annotated[float, between(0, MAX_SECONDS)] = 30.0
    """How long a late file stays in the network, or a queue of packets without a budget after its stay."""
    classes: Annotated[dict[str, RequestClass], Field(min_length=1, max_length=100)] | None = None
    """Kinds of request by name, which are also scored one by one."""
    mobility: Annotated[str | None, TakesArguments] = None
    """Your own model of movement, `file.py:function`."""
    trajectories: FileOrPath | None = None
    """SUMO floating-car data, GPX, ns-2 movements, or a table `user,time_s,x_m,y_m` (or `lon,lat`)."""
    rates: FileOrPath | None = None
    """Measured `user,time_s,rate_mbps` and perhaps `cell`, or a Mahimahi trace, in place of geometry and channel."""

    @model_validator(mode="before")
    @classmethod
    def _one_way_to_arrive_and_move(cls, data: Any) -> Any:
        data = either(data, "mobility", None, "trajectories", "rates")
        if not isinstance(data, dict):
            return data
        traced = data.get("trajectories") is not None or data.get("rates") is not None
        data = either(data, "count", None if traced else 40, "per_cell", "arrivals_per_s")
        return {"duration_s": 600.0} | data if data.get("arrivals_per_s") is not None else data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.duration_s and not self.arrivals_per_s:
            raise KeyedError("duration_s", "this is for how long requests arrive, so it needs arrivals_per_s")
        if self.scored_from_s:
            self._check_warmup()
        if self.warmup_s >= (self.duration_s or math.inf):
            raise KeyedError(
                "warmup_s", "no request arrives after it, so none would be scored. Lower it, or set it to null."
            )
        if (self.arrivals_per_s or 0) * (self.duration_s or 0) > MAX_USERS:
            raise KeyedError("arrivals_per_s", f"a trial would pass the limit of {MAX_USERS:,} requests")
        if self.drop == "static" and (moved := [key for key in MOVING if getattr(self, key)]):
            raise KeyedError("drop", f"a static drop places the users itself, so it can't have {moved[0]}")
        if self.hotspots and (moved := [key for key in MOVING if getattr(self, key)]):
            raise KeyedError("hotspots", f"{moved[0]} says where the users are")
        if self.per_cell and (self.trajectories or self.rates):
            raise KeyedError("per_cell", "a trace says where the users are. Give `count` in its place.")
        for name in self.classes or ():
            if not name or "." in name or not name.isprintable():
                raise KeyedError("classes", f"{name!r} can't name a class: use printable text without a point")
        if self.classes and abs((total := sum(each.share for each in self.classes.values())) - 1) > 0.005:
            raise KeyedError("classes", f"the shares add up to {total:g}, and should add up to 1")
        return self

    def _check_warmup(self) -> None:
        kinds = [each for each in self.kinds if each.share]
        if any(each.kind in (FILE, VIDEO) for each in kinds):
            raise KeyedError(
                "warmup_s",
                "a file or a video is scored whole, and all of these come at time 0, so none would be scored. "
                "Give arrivals_per_s, or set warmup_s to null.",
            )
        if self.warmup_s >= (shortest_s := min(extremes(each.allowed_s)[0] for each in kinds)):
            text = (
                f"it is a part of each user's stay, and stay_s can be as short as {shortest_s:.3g} s. Make that longer."
            )
            raise KeyedError("warmup_s", text)

    @property
    def scored_from_s(self) -> float:
        """Where all users come at time 0, the warm-up is a part of their stays. Otherwise stays are scored whole."""
        return self.warmup_s if self.count or self.per_cell else 0.0

    @property
    def driving_mps(self) -> Random:
        """The speed at which users' places change."""
        return 0.0 if self.drop == "static" else self.speed_mps

    @property
    def longest_stay_s(self) -> float:
        """The longest that a request can be in the network."""
        return max(extremes(each.allowed_s)[1] + each.linger_s(self.grace_s) for each in self.kinds)

    @property
    def kinds(self) -> list[RequestClass]:
        """Each class with all that it inherits, or one for all users if there are no classes."""
        found = []
        for each in self.classes.values() if self.classes else [RequestClass(share=1.0)]:
            inherits = each.kind == FILE and not (each.file_mbyte or each.deadline_s)
            names = ("stay_s", "file_mbyte", "deadline_s", *(KEYS if inherits else ()))
            found.append(each.model_copy(update={name: getattr(each, name) or getattr(self, name) for name in names}))
        return found
