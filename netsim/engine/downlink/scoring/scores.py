"""The downlink's scores. docs/model.md defines them."""

import numpy as np

from netsim.arrays import FloatArray, IntArray, rows
from netsim.engine.downlink.forecasting.accuracy import forecast_scores
from netsim.engine.downlink.forecasting.forecasts import whole_forecast
from netsim.engine.downlink.foresight import Planning, Previewing
from netsim.engine.downlink.network import Network
from netsim.engine.downlink.scoring.bounds import time_per_user_s
from netsim.engine.downlink.scoring.logs import logs
from netsim.engine.downlink.scoring.offered_load import needed_slots
from netsim.engine.downlink.scoring.user_scores import UserColumns, user_scores
from netsim.engine.outcome import Outcome
from netsim.scenario.traffic import FILE, FULL_BUFFER, NAMES, PACKETS, VIDEO
from netsim.world.downlink import DownlinkModel, DownlinkWorld

_OWN = (
    *("transmission_time_s", "completion_time_s", "throughput_bps", "stall_s", "startup_s", "bitrate_bps", "qoe"),
    *("delay_s", "satisfied", "handovers", "file_throughput_bps"),
)
_OVERRAN = "Some cells had more work than fits in the window over which they are scored. energy_j pays for all of it."
_CONTROLLED = (
    "The bounds, and the scores of plans and forecasts, hold for a network that stays as it is, so they are empty "
    "where a controller has changed it."
)
_MEANS = {"missed": "missed_share"} | {name: name for name in _OWN}


def score(network: Network, foresight: Planning | Previewing | None, logged: range | None) -> Outcome:
    world = network.world
    state = network.state
    requests = world.requests
    config = world.model.config.users
    trace = world.model.trace
    user = np.arange(requests.scored.start, requests.scored.stop)
    columns = user_scores(network, user)
    request_class = requests.request_class[user]
    if config.classes:
        columns["class"] = np.array(list(config.classes))[request_class]
    if trace:
        columns["name"] = np.array([trace.names[each] for each in requests.source[user]], str)
    delays = state.flows.delays[:, : state.flows.longest_delay + 1] if PACKETS in world.model.demand.kinds else None
    scores = _summed_up(columns, None if delays is None else delays.sum(axis=0), state.slot_s)
    scores |= {name: _mean(columns[name]) for name in ("undelivered", "charged_time_s") if name in columns}
    scores |= _spread(columns["throughput_bps"]) if len(user) else {}
    if "file_throughput_bps" in columns:
        scores["edge_file_throughput_bps"] = _edge(columns["file_throughput_bps"])
    scores |= _cell_scores(network, user)
    if "slot_bound_s" in columns and len(user):  # NaN unless every user has one
        scores["slot_bound_s"] = columns["slot_bound_s"].sum() / len(user)
    if world.model.has_gains and (granted_hz_s := state.accounts.band_hz[user].sum() * state.slot_s):
        scores["spectral_efficiency"] = columns["delivered_bits"].sum() / granted_hz_s
        scores["granted_hz_s"] = granted_hz_s
        if attempts := int(state.accounts.first_attempts[user].sum()):
            scores["first_attempts"] = attempts
            scores["block_errors"] = state.accounts.first_failures[user].sum() / attempts
    scores |= _plan_scores(world, foresight) if network.is_usual else {}
    scores["unreachable"] = float(np.sum(network.census.window_bps[user] == 0))
    scores |= forecast_scores(world) if foresight and len(user) and network.is_usual else {}
    for index, name in enumerate(config.classes or ()):
        own = {key: values[request_class == index] for key, values in columns.items()}
        own_scores = _summed_up(own, None if delays is None else delays[index], state.slot_s)
        scores |= {f"{name}.{metric}": value for metric, value in own_scores.items() if not metric.endswith("_users")}
    tables = {"users": rows(**{name: columns[name] for name in user_columns(world.model)})}
    tables |= logs(network, logged, delays) if logged is not None else {}
    overran = "energy_j" in scores and bool((state.cell_time.busy > len(world.window)).any())
    lacks_some = not network.is_usual and bool(world.model.bounds or foresight)
    return Outcome(scores, tables, [_OVERRAN] * overran + [_CONTROLLED] * lacks_some)


def user_columns(model: DownlinkModel) -> list[str]:
    """Those of the users table."""
    applies = {
        "user arrival_s deadline_s file_bits delivered_bits transmission_time_s completion_time_s missed": True,
        "class": model.config.users.classes,
        "name": model.trace,
        "traffic throughput_bps": not model.demand.only_files,
        "stall_s startup_s bitrate_bps qoe": VIDEO in model.demand.kinds,
        "gain_db sinr_db": model.has_gains,
        "handovers": model.config.handover and model.cells > 1,
        "packets missed_share delay_s": PACKETS in model.demand.kinds,
        "file_throughput_bps": model.demand.kinds & {FILE, PACKETS},
    }
    return " ".join(names for names, condition in applies.items() if condition).split()


def _summed_up(columns: UserColumns, delays: IntArray | None, slot_s: float) -> dict[str, float]:
    """The metrics that a class has too. Each is a mean over the users who have that number."""
    scores = {metric: _mean(columns[name]) for metric, name in _MEANS.items() if name in columns}
    if delays is not None and delays.any():
        scores["delay_p99_s"] = float(np.cumsum(delays).searchsorted(0.99 * delays.sum())) * slot_s
    if "traffic" in columns:
        scores |= {f"{name}_users": float(np.sum(columns["traffic"] == name)) for name in NAMES[:FULL_BUFFER]}
    return scores | {"requests": len(columns["user"])}


def _spread(throughput_bps: FloatArray) -> dict[str, float]:
    ordered = np.sort(throughput_bps)
    count = len(throughput_bps)
    squares = ordered @ ordered
    return {
        "edge_throughput_bps": _edge(ordered),
        "utility": geometric_mean(ordered),
        "fairness": min(float(ordered.sum() ** 2 / (count * squares)), 1.0) if squares else np.nan,
    }


def _edge(values: FloatArray) -> float:
    """The 5th percentile of those that aren't NaN. NumPy's own would take as long as a small trial."""
    ordered = np.sort(values[values == values])
    count = len(ordered)
    return float(np.interp(0.05 * (count - 1), np.arange(count), ordered)) if count else np.nan


def geometric_mean(values: FloatArray) -> float:
    return float(np.exp(np.log(values).mean())) if values.all() else 0.0


def _cell_scores(network: Network, user: IntArray) -> dict[str, float]:
    world = network.world
    model = network.world.model
    census = network.census
    time = network.state.cell_time
    window_slots = census.window_slots()
    all_slots = max(window_slots.sum(), len(world.window))
    scores = {"utilisation": min(np.minimum(time.granted, len(world.window)).sum() / all_slots, 1.0)}
    if FULL_BUFFER not in model.demand.kinds:
        needed = world.shared("needed", lambda: needed_slots(world, user, census.window_bps[user], census.reach[user]))
        scores["offered_load"] = needed / all_slots
    if model.config.cells.energy:
        scores["energy_j"] = time.energy_j(model, window_slots).sum()
    return scores


def _plan_scores(world: DownlinkWorld, foresight: Planning | Previewing | None) -> dict[str, float]:
    share = foresight.first_share if isinstance(foresight, Planning) else None
    if share is None or not (forecast := whole_forecast(world)) or share.shape != forecast.cell.shape:
        return {}
    fitting = np.where(forecast.usable < 1, np.minimum(share, forecast.usable), share)
    excess = np.maximum(forecast.load(fitting) - 1, 0).sum() + (share - fitting).sum()
    shortfall = np.maximum(1 - (share * forecast.normalised_rate).sum(axis=1), 0)
    return {
        "planned_time_s": time_per_user_s(share, world),
        "plan_overload": _beyond_rounding(excess / share.sum()) if share.any() else 0.0,
        "plan_shortfall": _beyond_rounding(_mean(shortfall)),
    }


def _beyond_rounding(share: float) -> float:
    return share if share > 1e-7 else 0.0


def _mean(values: FloatArray) -> float:
    total = values.sum()
    if total != total:
        return _mean(values[~np.isnan(values)])
    return float(total / len(values)) if len(values) else np.nan
