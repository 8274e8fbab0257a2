"""What agents observe by default. It is made from policies' views alone, so it tells no more than they do."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from netsim.arrays import NOBODY, FloatArray, IntArray
from netsim.envs.seats import Seats
from netsim.policy.forecast import Forecast
from netsim.policy.views import Slot, Uplink
from netsim.runtime.jit import inlined, jit, kernel
from netsim.scenario.traffic import FILE, FULL_BUFFER, PACKETS, VIDEO

Observation = NDArray[np.float32]
LIMIT = 4.0
"""No default feature is further from 0."""
SLOT_FEATURES = ("present", "rate", "fading", "lead", "served", "remaining", "time_left", "need", "cell_need")
QUEUE_FEATURES = ("video", "packets", "full_buffer", "queue", "slack", "buffer", "received")
"""They follow the others in a scenario that has more than files."""
_USUAL_BPS = 1e7
_TINY = 1e-30
_PRESENT, _RATE, _FADING, _LEAD, _SERVED, _REMAINING, _TIME_LEFT, _NEED, _CELL_NEED = range(len(SLOT_FEATURES))
_IS_VIDEO, _IS_PACKETS, _IS_FULL_BUFFER, _QUEUE, _SLACK, _BUFFER, _RECEIVED = range(len(QUEUE_FEATURES))


@kernel
def observe_slot(slot: Slot, seats: Seats, out: Observation, shown: IntArray) -> int:
    """Write the `SLOT_FEATURES` and the user of each seat, and count the users who have none.

    It runs for every slot, so shares of the form x / (1 + x) stand where logarithms would cost too much, and the loops
    that call a function are apart from the arithmetic.
    """
    best_bps, load = seats.cell_best_bps, seats.cell_load
    unseated = 0
    out.fill(0)
    shown.fill(NOBODY)
    for cell in slot.cell:
        best_bps[cell] = _TINY
        load[cell] = 0.0
    for i in range(len(slot.user)):
        left_s = max(slot.deadline_s[i] - slot.now_s, 0.0)
        need = slot.remaining_bits[i] / (slot.remaining_bits[i] + slot.mean_rate_bps[i] * left_s)
        best_bps[slot.cell[i]] = max(best_bps[slot.cell[i]], slot.rate_bps[i])
        load[slot.cell[i]] += need
        seat = seats.of[slot.user[i]]
        if seat == NOBODY:
            unseated += 1
            continue
        shown[seat] = slot.user[i]
        row = out[seat]
        row[_PRESENT] = 1.0
        row[_FADING] = min(slot.rate_bps[i] / (slot.mean_rate_bps[i] + _TINY) - 1, LIMIT)
        row[_SERVED] = slot.served_bps[i] > 0
        row[_REMAINING] = slot.remaining_bits[i] / slot.file_bits[i]
        row[_TIME_LEFT] = left_s / max(slot.deadline_s[i] - slot.arrival_s[i], slot.slot_s)
        row[_NEED] = need
    for i in range(len(slot.user)):
        if seats.of[slot.user[i]] != NOBODY:
            row = out[seats.of[slot.user[i]]]
            row[_LEAD] = slot.rate_bps[i] / best_bps[slot.cell[i]]
            row[_CELL_NEED] = load[slot.cell[i]] / (1 + load[slot.cell[i]])
            row[_RATE] = _decades(np.float32(slot.rate_bps[i] * (1 / _USUAL_BPS) + 1.001e-4))
            if len(row) > len(SLOT_FEATURES):
                _observe_queue(slot, i, row[len(SLOT_FEATURES) :])
    return unseated


@kernel
def _observe_queue(slot: Slot, i: int, out: Any) -> None:
    """The `QUEUE_FEATURES`."""
    kind = slot.kind[i]
    mean_bps = slot.mean_rate_bps[i] + _TINY
    out[_IS_VIDEO] = kind == VIDEO
    out[_IS_PACKETS] = kind == PACKETS
    out[_IS_FULL_BUFFER] = kind == FULL_BUFFER
    out[_QUEUE] = _decades(1 + slot.queued_bits[i] / (mean_bps * slot.slot_s))
    slots_left = max(slot.deadline_s[i] - slot.now_s, 0.0) / slot.slot_s
    out[_SLACK] = _decades(1 + slots_left) if slot.queued_bits[i] > 0 else 0.0
    out[_BUFFER] = slot.buffer_s[i] / (slot.buffer_s[i] + 5)
    # Only a file or a full buffer has been there since its `arrival_s`.
    share = slot.delivered_bits[i] / (mean_bps * (slot.now_s - slot.arrival_s[i] + slot.slot_s))
    out[_RECEIVED] = _decades(share + 1e-3) if kind == FILE or kind == FULL_BUFFER else 0.0  # noqa: SIM109


@inlined
def _decades(ratio: Any) -> Any:
    """log10 itself is three times as slow as log."""
    return min(np.log(ratio) * (1 / np.log(10)), LIMIT)


@jit
def _observe_queues(slot: Slot) -> FloatArray:
    out = np.empty((len(slot.user), len(QUEUE_FEATURES)))
    for i in range(len(out)):
        _observe_queue(slot, i, out[i])
    return out


def frame_features(slot: Slot, forecast: Forecast, queues: bool = False) -> dict[str, FloatArray]:
    """[user] for each name. A user who isn't in the forecast has 0 for all that comes from it.

    queues: whether to add the features of video, packets and full buffers.
    """
    left_s = np.maximum(slot.deadline_s - slot.now_s, 0)
    bits = forecast.expected_rate_bps * forecast.usable * (forecast.frame_s / forecast.remaining_bits[:, None])
    ahead = np.zeros((6, len(slot.user)))
    ahead[:, slot.user.searchsorted(forecast.user)] = _look_ahead(
        forecast.expected_rate_bps, bits, forecast.cell, forecast.cells
    )
    return {
        "rate": _log(slot.mean_rate_bps / _USUAL_BPS),
        "remaining": slot.remaining_bits / np.maximum(slot.file_bits, 1),
        "time_left": left_s / np.maximum(slot.deadline_s - slot.arrival_s, slot.slot_s),
        "urgency": forecast.frame_s / np.maximum(left_s, forecast.frame_s),
        **dict(zip(("now", "later", "better", "peak", "cell_need", "peak_need"), ahead, strict=True)),
        **(dict(zip(QUEUE_FEATURES, _observe_queues(slot).T, strict=True)) if queues else {}),
    }


@jit
def _look_ahead(rate_bps: FloatArray, part: FloatArray, cell: IntArray, cells: int) -> FloatArray:
    """[feature, user]. `part` is the part of a user's queue that each whole frame would carry."""
    users, frames = rate_bps.shape
    out = np.zeros((6, users))
    wish = np.zeros((users, frames))
    load = np.zeros((cells, frames))
    for u in range(users):
        # To tell where users will compete, each is taken to spread its queue over its best few frames.
        best_bps = rate_bps[u].max() + _TINY
        wish[u] = (rate_bps[u] / best_bps) ** 16
        wish[u] /= wish[u].sum() + _TINY
        slots = 1 / ((wish[u] * part[u]).sum() + _TINY)
        better = 0.0
        for f in range(frames):
            load[cell[u, f], f] += min(wish[u, f] * slots, 1.0)
            better += part[u, f] * (rate_bps[u, f] > rate_bps[u, 0])
        out[0, u], out[1, u], out[2, u] = np.log10(np.array([part[u, 0], part[u, 1:].sum(), better]) + 0.1)
        out[3, u] = np.log2((rate_bps[u, 0] + _TINY) / (rate_bps[u, 1:].max() + _TINY)) if frames > 1 else LIMIT
    for u in range(users):
        out[4, u] = np.log1p(load[cell[u, 0], 0])
        for f in range(frames):
            out[5, u] += wish[u, f] * np.log1p(load[cell[u, f], f])
    return np.clip(out, -LIMIT, LIMIT)


def uplink_features(uplink: Uplink) -> dict[str, FloatArray]:
    """[device] for each name. Pairs have no tasks, and 0 for all that comes from one.

    Labels and feedback each add features. With feedback, the curves are those that fit it.
    """
    most_mw = most_power_mw(uplink)
    even_mw = within_budget(most_mw, uplink)
    heard = uplink.expected_gain * even_mw / uplink.noise_mw
    own = np.diagonal(heard)
    all_ = np.ones(len(most_mw))
    features = {
        "snr": _log(own) / 2,
        "hears": _log(1 + heard.sum(axis=1) - own) / 2,
        "disturbs": _log(1 + heard.sum(axis=0) - own) / 2,
        "cap": most_mw / max(most_mw.max(), _TINY),
        "time_left": all_ * uplink.left_s / (uplink.now_s + uplink.left_s),
        "energy_left": np.minimum(uplink.energy_left_mj / (most_mw * uplink.left_s + _TINY), 1),
    } | dict.fromkeys(("error", "lag", "slope", "growth", "data_left"), 0 * all_)
    if not uplink.tasks:
        return features
    task, curves = uplink.task, uplink.fitted().curves
    sample_bits, samples = np.array([(each.sample_bits, max(each.samples, 1)) for each in uplink.tasks])[task].T
    errors, falls = curves.errors_and_falls(uplink.label_samples)
    offered = uplink.rate_bps(even_mw) * uplink.duration_s / sample_bits
    features |= {
        "error": np.minimum(errors[task], 1),
        "lag": errors[task] / max(errors.max(), _TINY),
        "slope": np.minimum(curves.b[task], LIMIT),
        "growth": _log(offered / samples),
        "data_left": 1 - 1 / (1 + uplink.max_samples / (offered + _TINY)),
    }
    if uplink.has_labels:
        of_even = falls.sum(axis=1) / curves.labels
        features["label_worth"] = _log((falls[task] * uplink.label_share).sum(axis=1) / (of_even[task] + _TINY))
    if uplink.tasks[0].measured:
        measured = np.array([each.measured[-1][1] for each in uplink.tasks])
        stated = uplink.curves.errors(uplink.label_samples)
        features |= {"measured": measured[task], "surprise": _log(errors / stated)[task]}
    return features


def most_power_mw(uplink: Uplink) -> FloatArray:
    return np.minimum(uplink.max_power_mw, uplink.budget_mw)


def within_budget(power_mw: FloatArray, uplink: Uplink) -> FloatArray:
    total_mw: float = power_mw.sum()
    return power_mw * (uplink.budget_mw / total_mw) if total_mw > uplink.budget_mw else power_mw


def _log(ratio: FloatArray) -> FloatArray:
    return np.log10(np.clip(ratio, 10**-LIMIT, 10**LIMIT))
