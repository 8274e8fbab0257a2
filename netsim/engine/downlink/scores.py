"""The downlink's scores and bounds. docs/model.md defines them."""

import numpy as np

from netsim.arrays import FloatArray, Rows, rows
from netsim.engine.downlink import state as w
from netsim.engine.downlink.forecasts import whole_forecast
from netsim.engine.downlink.run import DownlinkRun
from netsim.engine.outcome import Outcome
from netsim.policy.forecast import Forecast
from netsim.solvers.plan import solve_plan
from netsim.world.downlink import DownlinkWorld


def score(run: DownlinkRun, logged: bool) -> Outcome:
    world, state, slot_s = run.world, run.cells.state, run.world.clock.slot_s
    requests = world.requests
    user = requests.first_scored + np.flatnonzero(run.cells.window_bps[requests.first_scored :])
    config, trace = world.model.config.users, world.model.trace
    granted, left_at, bits_left = state.outcome[:, user]
    arrival, deadline, file_bits = requests.arrival[user], requests.deadline[user], requests.file_bits[user]
    charge_s = bits_left / run.cells.window_bps[user]  # or else a policy could save time by never finishing
    users = rows(
        user=user,
        arrival_s=arrival * slot_s,
        deadline_s=deadline * slot_s,
        file_bits=file_bits,
        delivered_bits=file_bits - bits_left,
        transmission_time_s=granted * slot_s + charge_s,
        completion_time_s=(left_at - arrival) * slot_s + charge_s,
        missed=(left_at > deadline) | (bits_left > 0),
        **({"class": np.array(list(config.classes))[requests.kind[user]]} if config.classes else {}),
        **({"name": np.array([trace.names[each] for each in requests.source[user]], str)} if trace else {}),
    )
    slots = max(requests.deadline.max(initial=0), state.outcome[w.LEFT_AT].max(initial=0)) - world.clock.slots(
        config.warmup_s
    )
    scores = {
        "decision_time_s": run.decision_time_s,
        **_means(users),
        "undelivered": _mean(bits_left / file_bits),
        "utilisation": (run.cells.grants - run.warmup_grants) / (world.model.cells * slots) if len(user) else np.nan,
        **_plan_scores(run.first_plan, whole_forecast(world) if run.first_plan is not None else None),
        "requests": len(user),
        "unreachable": len(requests) - requests.first_scored - len(user) + requests.too_brief,
    }
    for index, name in enumerate(config.classes or ()):
        own = users[requests.kind[user] == index]
        scores |= {f"{name}.{metric}": value for metric, value in (_means(own) | {"requests": len(own)}).items()}
    tables = {"users": users}
    if logged:
        slot, who, cell, rate_bps, bits = state.log[: state.tally[w.LOGGED]].T
        slot, who, cell = slot.astype(np.int64), who.astype(np.int64), cell.astype(np.int64)
        tables["grants"] = rows(slot=slot, time_s=slot * slot_s, user=who, cell=cell, rate_bps=rate_bps, bits=bits)
    return Outcome(scores, tables)


def bounds(world: DownlinkWorld) -> Outcome:
    plan_bound_s = np.nan
    if forecast := whole_forecast(world):
        plan = solve_plan(forecast.normalised_rate, forecast.cell, forecast.usable)
        if plan.feasible:
            plan_bound_s = _time_per_user_s(plan.share, forecast)
    alone_s = [
        _time_alone_s(
            world.rates(tracks, row), world.requests.file_bits[user], tracks.window_bps[row], world.clock.slot_s
        )
        for tracks in world.all_tracks()
        for row, user in enumerate(tracks.user)
        if tracks.window_bps[row] > 0 and user >= world.requests.first_scored
    ]
    return Outcome({"plan_bound_s": plan_bound_s, "slot_bound_s": _mean(np.array(alone_s))})


def _time_alone_s(rate_bps: FloatArray, file_bits: float, mean_bps: float, slot_s: float) -> float:
    """The time of a user who takes its best slots. If they aren't enough, the rest is charged as for a late file."""
    rate_bps.sort()
    sent = np.cumsum(rate_bps[::-1] * slot_s)
    if sent[-1] < file_bits:
        return float(np.count_nonzero(rate_bps) * slot_s + (file_bits - sent[-1]) / mean_bps)
    return float(np.searchsorted(sent, file_bits * (1 - 1e-12)) + 1) * slot_s


def _plan_scores(share: FloatArray | None, forecast: Forecast | None) -> dict[str, float]:
    if share is None or forecast is None:
        return dict.fromkeys(("planned_time_s", "plan_overload", "plan_shortfall"), np.nan)
    fitting = np.where(forecast.usable < 1, np.minimum(share, forecast.usable), share)
    excess = np.maximum(forecast.load(fitting) - 1, 0).sum() + (share - fitting).sum()
    shortfall = np.maximum(1 - (share * forecast.normalised_rate).sum(axis=1), 0)
    return {
        "planned_time_s": _time_per_user_s(share, forecast),
        "plan_overload": _beyond_rounding(excess / share.sum()) if share.any() else 0.0,
        "plan_shortfall": _beyond_rounding(_mean(shortfall)),
    }


def _time_per_user_s(share: FloatArray, forecast: Forecast) -> float:
    return float(share.sum() * forecast.frame_s / len(share))


def _beyond_rounding(share: float) -> float:
    return share if share > 1e-7 else 0.0


def _means(users: Rows) -> dict[str, float]:
    return {name: _mean(users[name]) for name in ("transmission_time_s", "missed", "completion_time_s")}


def _mean(values: FloatArray) -> float:
    return float(values.sum() / len(values)) if len(values) else np.nan
