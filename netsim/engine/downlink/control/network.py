"""The network under a controller. Its links are worked out a span at a time, up to whatever may next change them."""

import math
from collections.abc import Generator
from typing import Any

import numpy as np

from netsim.arrays import NEVER, Rows, frozen, rows
from netsim.engine.downlink import slots
from netsim.engine.downlink.control import settings
from netsim.engine.downlink.control.kept_gains import KeptGains, near_cells
from netsim.engine.downlink.control.measurements import Measured
from netsim.engine.downlink.control.spans import Attachment, Span, served
from netsim.engine.downlink.forecasting.histories import Histories, histories_of
from netsim.engine.downlink.network import Network
from netsim.engine.downlink.radio.serve import Sending
from netsim.engine.downlink.radio.tracks import Tracks, batch, in_reach
from netsim.engine.questions import Question
from netsim.policy import controls as shown
from netsim.policy.base import Controller
from netsim.runtime.jit import direct


class ControlledNetwork(Network):
    """`foresees` is whether the scheduler or planner looks at the forecast. The rest is as for any `Network`."""

    def __init__(self, controller: Controller, foresees: bool, *others: Any) -> None:
        super().__init__(*others)
        world = self.world
        self.present.reserve(0)  # its table is read before anybody has come
        self._controller = controller
        self._settings = settings.Settings(world)
        self.span = Span(0, 0, np.arange(0), self._settings.in_force(0), np.arange(0))
        self._at_start = self._at_end = Attachment.of_newcomers(world, np.arange(0))
        self._gains: KeptGains | None = None
        self._gains_stop = 0 if len(world.requests) else NEVER
        """The start of the first frame in which somebody arrives whose gains aren't kept."""
        self._triggers: list[int] = []
        """The slots at which A3 may move many users, whose cells shouldn't wait for the middle of a frame."""
        self._outlook: Tracks | None = None
        self._keeps_histories = foresees and not world.model.forecaster.foresees
        self._histories: Histories | None = None
        self._last_call = self._next_call = 0
        self._granted, self._delivered_bits = np.zeros(world.model.cells), np.zeros(len(world.requests))
        """At the last call."""
        self.logged = range(0)
        """The users whose `links` are kept."""
        self._links: list[Rows] = []
        cells = world.radio.cells
        x_m, y_m = cells.sites_m[cells.site].T
        fixed = {"tier": cells.tier, "power_w": cells.power_w, "bearing_deg": cells.bearing_deg, "x_m": x_m, "y_m": y_m}
        self._fixed: dict[str, Any] = {name: frozen(values.copy()) for name, values in fixed.items()}

    def next_span(self, now: int) -> Generator[Question, None, bool]:
        """Start one at this slot, after asking the controller if it is due. Returns whether the controls changed."""
        self.state.slot = now
        direct(slots.catch_up, self.state, self.queues)(self.state, self.queues)
        if now >= self._gains_stop:
            self._keep_gains(now)
        user = frozen(self.user.copy())
        was_put = self._settings.put[user]
        if now >= self._next_call:
            view = self._view(user, now)
            yield Question("control", lambda: (view,), lambda decision: self._obey(view, decision))
        controls = self._settings.in_force(now)
        is_put_anew = bool((was_put != self._settings.put[user]).any())
        changed = is_put_anew or not settings.are_same(controls, self.span.controls)
        if changed:
            self.is_usual = False
            self._await_a3(now, controls, is_put_anew)
            self.state.cell_time.level[:] = Sending.of(controls, self._fixed["power_w"]).level
            self.state.cell_time.is_off[:] = ~controls.awake
        self._triggers = [slot for slot in self._triggers if slot > now]
        stop = min(self._next_call, self._settings.next_waking(now), self._gains_stop, *self._triggers)
        coming = np.arange(*self.world.requests.arrival.searchsorted([now + 1, stop]))
        user = np.concatenate([user, coming])
        self.span = Span(now, stop, user, controls, self._settings.put[user])
        if len(user):
            self._serve(self.span)
        return changed

    def finish(self) -> None:
        """The run may be garbage for long before it is collected, so its gains go now."""
        self.state.cell_time.pass_time(self.world.window.stop)
        self._gains = None

    def links(self) -> dict[str, Rows]:
        """A table of the logged users' cells and mean rates in each frame."""
        return {"links": np.concatenate(self._links)} if self._links else {}

    def _view(self, user: np.ndarray, now: int) -> shown.Network:
        state = self.state
        passed = max(now - self._last_call, 1)
        delivered_bits = self.present.delivered_bits[: len(user)]
        granted = state.cell_time.ever_granted.copy()
        throughput_bps = (delivered_bits - self._delivered_bits[user]) / (passed * state.slot_s)
        load = np.minimum((granted - self._granted) / passed, 1.0)
        self._last_call, self._granted, self._delivered_bits[user] = now, granted, delivered_bits
        stated = self._settings.stated(user)
        frame = now // self.world.clock.slots_per_frame
        return shown.Network(
            user=user,
            queued_bits=frozen(self.present.queued_bits[: len(user)].copy()),
            throughput_bps=frozen(throughput_bps),
            load=frozen(load),
            controls=stated,
            now_s=now * state.slot_s,
            noise_w=self.world.radio.noise_w,
            subbands=self.world.model.carrier.subbands,
            _measurements=Measured(self.world, self._gains, user, frame, stated, self.span.controls, self._at_end),
            **self._fixed,
        )

    def _obey(self, view: shown.Network, decision: Any) -> None:
        now = self._last_call
        woken = self._settings.change(settings.checked(decision, view.controls, view.subbands), view.user, now)
        if now in self.world.window:
            self.state.cell_time.wakes[woken] += 1
        self._next_call = now + settings.period_slots(self._controller, self.world.clock)

    def _await_a3(self, now: int, controls: shown.Controls, is_put_anew: bool) -> None:
        old, a3 = self.span.controls, self.world.model.config.handover
        if not (a3 and now):
            return
        if (controls.bias_db != old.bias_db).any() or (controls.awake > old.awake).any() or is_put_anew:
            self._triggers.append(now + math.ceil(a3.time_to_trigger_ms / self.world.clock.slot_ms - 1e-6))

    def _keep_gains(self, now: int) -> None:
        """Those of the users present, and of a batch of those to come, up to the end of a frame."""
        world = self.world
        arrival = world.requests.arrival
        per_frame = world.clock.slots_per_frame
        first = int(arrival.searchsorted(now))
        last = batch(world, first, self.present.count, near_cells(world))[-1]
        stop = int(arrival.searchsorted((arrival[last] // per_frame + 1) * per_frame))
        user = np.concatenate([self.user[self.user < first], np.arange(first, stop)])
        self._gains = None  # before the next ones are drawn
        self._gains = KeptGains(world, user) if now else KeptGains.first(world, user)
        self._gains_stop = int(arrival[stop]) // per_frame * per_frame if stop < len(arrival) else NEVER
        self.census.add_demand(self._gains.usual)

    def _serve(self, span: Span) -> None:
        assert self._gains
        self._at_start = self._at_end
        tracks, self._at_end = served(self.world, self._gains, span, self._at_start)
        self._outlook = None
        slot = tracks.handovers.slot
        is_new = self.world.requests.arrival[span.user] >= span.first
        self.census.add_links(tracks, is_new, (span.first <= slot) & (slot < span.stop))
        if self._keeps_histories:
            self._histories = histories_of(self.world, tracks, self._histories)
        if self.logged and span.user[0] < self.logged.stop:
            user = span.user[tracks.frames.row]
            links = rows(user=user, frame=tracks.frames.frame, cell=tracks.links.cell, mean_rate_bps=tracks.mean_bps)
            self._links.append(links[(self.logged.start <= user) & (user < self.logged.stop)])
        self._use(tracks)

    def _locate(self, first: int, stop: int) -> None:
        if self.env.now < self.span.stop:  # or else the next span is about to start
            self._point_at_tracks(stop - first)

    def _future(self) -> Tracks:
        """As if the controls stayed as they are."""
        if self._outlook is None:
            assert self._gains
            world = self.world
            per_frame = world.clock.slots_per_frame
            stop = int(world.requests.deadline[self.span.user].max())
            if horizon_s := world.model.config.forecast.horizon_s:
                stop = min(stop, self.span.stop + world.clock.slots(horizon_s))
            stop = max((stop // per_frame + 1) * per_frame, self.span.stop)
            self._outlook = served(world, self._gains, self.span._replace(stop=stop), self._at_start)[0]
        return self._outlook

    def _in_reach(self) -> np.ndarray:
        reached = super()._in_reach()
        if not reached.all():
            future = self._future()
            window_bps, _ = in_reach(
                self.world.model, future.frames, future.links, future.mean_bps, future.fading_speed
            )
            reached |= window_bps[future.user.searchsorted(self.user)] > 0
        return reached
