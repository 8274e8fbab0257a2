"""The downlink's scores. docs/model.md defines them."""

import numpy as np

from netsim.arrays import FloatArray, Rows, rows
from netsim.engine.downlink.bounds import charged_slots, least_slots, time_per_user_s
from netsim.engine.downlink.forecasts import whole_forecast
from netsim.engine.downlink.foresight import Planning
from netsim.engine.downlink.run import DownlinkRun
from netsim.engine.outcome import Outcome


def score(run: DownlinkRun) -> Outcome:
    world, state, slot_s = run.world, run.network.state, run.world.clock.slot_s
    requests, accounts, window_bps = world.requests, state.accounts, run.network.window_bps
    user = requests.first_scored + np.flatnonzero(window_bps[requests.first_scored :])
    config, trace = world.model.config.users, world.model.trace
    granted, left_at, bits_left = accounts.slots[user], accounts.left_at[user], accounts.undelivered_bits[user]
    arrival, deadline, file_bits = requests.arrival[user], requests.deadline[user], requests.file_bits[user]
    charge = np.minimum(charged_slots(bits_left, window_bps[user], world), left_at - arrival - granted)
    users = rows(
        user=user,
        arrival_s=arrival * slot_s,
        deadline_s=deadline * slot_s,
        file_bits=file_bits,
        delivered_bits=file_bits - bits_left,
        transmission_time_s=(granted + charge) * slot_s,
        completion_time_s=(left_at - arrival) * slot_s,
        missed=(left_at > deadline) | (bits_left > 0),
        **({"class": np.array(list(config.classes))[requests.kind[user]]} if config.classes else {}),
        **({"name": np.array([trace.names[each] for each in requests.source[user]], str)} if trace else {}),
    )
    scores = {
        **_means(users),
        "undelivered": _mean(bits_left / file_bits),
        "charged_time_s": _mean(charge * slot_s),
        **(_load(run) if len(user) else {}),
        **_plan_scores(run),
        "slot_bound_s": _mean(least_slots(world, user, users["missed"]) * slot_s) if world.model.bounds else np.nan,
        "requests": len(user),
        "unreachable": len(requests) - requests.first_scored - len(user) + requests.too_brief,
    }
    for index, name in enumerate(config.classes or ()):
        own = users[requests.kind[user] == index]
        scores |= {f"{name}.{metric}": value for metric, value in (_means(own) | {"requests": len(own)}).items()}
    tables = {"users": users}
    if run.logged is not None:
        slot, who, cell, rate_bps, bits = state.log.rows[: state.log.count].T
        slot, who, cell = slot.astype(np.int64), who.astype(np.int64), cell.astype(np.int64)
        tables["grants"] = rows(slot=slot, time_s=slot * slot_s, user=who, cell=cell, rate_bps=rate_bps, bits=bits)
    return Outcome(scores, tables)


def _load(run: DownlinkRun) -> dict[str, float]:
    world, state, (first, stop) = run.world, run.network.state, run.world.measured
    total = state.cells.slots.sum()
    granted = run.granted_by.get(stop, total) - (run.granted_by.get(first, total) if first else 0.0)
    stop = stop or max(world.requests.deadline.max(), state.accounts.left_at.max())
    return {
        "utilisation": granted / (world.model.cells * (stop - first)),
        "offered_load": world.offered_load(run.network.window_bps),
    }


def _plan_scores(run: DownlinkRun) -> dict[str, float]:
    share = run.foresight.first_share if isinstance(run.foresight, Planning) else None
    if share is None or not (forecast := whole_forecast(run.world)):
        return dict.fromkeys(("planned_time_s", "plan_overload", "plan_shortfall"), np.nan)
    fitting = np.where(forecast.usable < 1, np.minimum(share, forecast.usable), share)
    excess = np.maximum(forecast.load(fitting) - 1, 0).sum() + (share - fitting).sum()
    shortfall = np.maximum(1 - (share * forecast.normalised_rate).sum(axis=1), 0)
    return {
        "planned_time_s": time_per_user_s(share, forecast),
        "plan_overload": _beyond_rounding(excess / share.sum()) if share.any() else 0.0,
        "plan_shortfall": _beyond_rounding(_mean(shortfall)),
    }


def _beyond_rounding(share: float) -> float:
    return share if share > 1e-7 else 0.0


def _means(users: Rows) -> dict[str, float]:
    return {name: _mean(users[name]) for name in ("transmission_time_s", "missed", "completion_time_s")}


def _mean(values: FloatArray) -> float:
    return float(values.sum() / len(values)) if len(values) else np.nan
