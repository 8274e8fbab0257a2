"""The sum rate, where an SINR counts only up to a limit. Gains are G[k, l] over the noise power.

The ascent multiplies each power by its own marginal rate over the marginal harm that it does. Of links that drown each
other out, it leaves one on, and not always the best. So a silent link may then take the place of its strongest
interferer, and the ascent goes on.
"""

from typing import NamedTuple

import numba
import numpy as np

from netsim.arrays import FloatArray
from netsim.link.receivers import cross_gain
from netsim.runtime.jit import jit
from netsim.solvers.power import equal_powers, spend

_MOST_EXCHANGES = 2
_MOST_STEPS = 40
_SETTLED = 2e-4  # the part by which the powers that matter still change in a step
_DROWNS = 0.9  # interference over signal
_FAINT = 1e-5  # a link's part of all marginal rates, below which it is switched off if its power is falling


class Links(NamedTuple):
    own: FloatArray
    """[link]: the gain of its wanted signal."""
    into: FloatArray
    """[k, l]: the interference of link l on link k."""
    out_of: FloatArray
    """[l, k]: the same. With both, each product runs along memory."""
    cap_mw: FloatArray
    budget_mw: float
    max_sinr: float


class Margins(NamedTuple):
    """[link] each, at the present powers."""

    interference: FloatArray
    """With the noise."""
    worth: FloatArray
    """Of a nat of its own: 1, but at the highest SINR only the harm that it would spare by sending with less."""
    loss: FloatArray
    """The nats that it loses to a unit of interference."""
    harm: FloatArray
    """The nats that the others lose to a mW of its own."""


def raise_capped_sum_rate(gain: FloatArray, budget_mw: float, cap_mw: FloatArray, max_sinr: float) -> FloatArray:
    """Powers in mW, [link], near a local maximum of Σ log(1 + min(SINR, `max_sinr`))."""
    cross = np.ascontiguousarray(cross_gain(gain))
    cap_mw = np.minimum(cap_mw, budget_mw)
    power = np.array(equal_powers(budget_mw, cap_mw))
    _search(Links(gain.diagonal().copy(), cross, cross.T.copy(), cap_mw, float(budget_mw), float(max_sinr)), power)
    return power


@jit
def _margins(count: int) -> Margins:
    return Margins(np.empty(count), np.ones(count), np.empty(count), np.empty(count))


@jit
def _copy(source: FloatArray, target: FloatArray) -> None:
    """An assignment to a slice takes seconds to compile."""
    for k in range(len(source)):
        target[k] = source[k]


@jit
def _fit(power: FloatArray, budget_mw: float) -> None:
    """An exchange may overspend."""
    spent = 0.0
    for k in range(len(power)):
        spent += power[k]
    if spent > budget_mw:
        for k in range(len(power)):
            power[k] *= budget_mw / spent


@jit
def _update(links: Links, power: FloatArray, margins: Margins) -> None:
    """All but `worth`."""
    interference, harm, count = margins.interference, margins.harm, len(power)
    for k in range(count):
        interference[k], harm[k] = 1.0, 0.0
    for j in range(count):
        sent = power[j]
        if sent > 0:  # most fall silent early
            for k in range(count):
                interference[k] += links.out_of[j, k] * sent
    for k in range(count):
        signal = links.own[k] * power[k]
        loss = margins.worth[k] * signal / (interference[k] * (interference[k] + signal))
        margins.loss[k] = loss
        if loss > 0:
            for j in range(count):
                harm[j] += links.into[k, j] * loss


@jit
def _ascend(links: Links, power: FloatArray, margins: Margins) -> tuple[float, float]:
    """It returns the sum of the nats and the budget's price.

    Links at the highest SINR can make the steps go round in circles, so `power` becomes the best that was met.
    """
    count = len(power)
    slope, most_mw, last_mw, no_floor = np.empty(count), np.empty(count), np.empty(count), np.zeros(count)
    best = power.copy()
    most_nats, price = 0.0, 0.0
    for _ in range(_MOST_STEPS):
        _fit(power, links.budget_mw)
        _update(links, power, margins)
        nats, total = 0.0, 0.0
        for k in range(count):
            signal = links.own[k] * power[k]
            slope[k] = signal / (margins.interference[k] + signal)  # of its nats, in the log of its power
            most_mw[k] = min(links.cap_mw[k], links.max_sinr * margins.interference[k] / links.own[k])
            last_mw[k] = power[k]
            total += slope[k]
            if signal > 0:
                nats += np.log1p(min(signal / margins.interference[k], links.max_sinr))
        if nats > most_nats:
            most_nats = nats
            _copy(power, best)
        price = spend(slope, margins.harm, no_floor, links.budget_mw, most_mw, power)
        moved = 0.0
        for k in range(count):
            margins.worth[k] = 1.0
            if slope[k] > 0:
                moved += slope[k] * abs(power[k] / last_mw[k] - 1)
                if power[k] == most_mw[k] < links.cap_mw[k]:
                    margins.worth[k] = (margins.harm[k] + price) * power[k] / slope[k]
                elif slope[k] < _FAINT * total and power[k] < 0.9 * last_mw[k]:
                    power[k] = 0.0
        if moved <= _SETTLED * total:
            break
    _copy(best, power)
    return most_nats, price


@jit
def _ascend_senders(links: Links, power: FloatArray, margins: Margins) -> tuple[float, float]:
    """`_ascend` without the silent links, which it would leave so, and which soon are most."""
    on = np.flatnonzero(power)
    count = len(on)
    into, out_of = np.empty((count, count)), np.empty((count, count))
    own, cap_mw, sent, theirs = np.empty(count), np.empty(count), np.empty(count), _margins(count)
    for i, k in enumerate(on):
        own[i], cap_mw[i], sent[i], theirs.worth[i] = links.own[k], links.cap_mw[k], power[k], margins.worth[k]
        for j in range(count):
            into[i, j], out_of[i, j] = links.into[k, on[j]], links.out_of[k, on[j]]
    found = _ascend(Links(own, into, out_of, cap_mw, links.budget_mw, links.max_sinr), sent, theirs)
    for i, k in enumerate(on):
        power[k], margins.worth[k] = sent[i], theirs.worth[i]
    return found


@jit
def _best_power(links: Links, k: int, interference: float, cost: float) -> tuple[float, float]:
    """Link k's, if a mW costs so many nats, and what it then earns over its cost."""
    sinr_per_mw = links.own[k] / interference
    power = min(max(1 / (cost + 1e-300) - 1 / sinr_per_mw, 0.0), links.cap_mw[k], links.max_sinr / sinr_per_mw)
    return power, np.log1p(sinr_per_mw * power) - cost * power


@jit
def _exchange(links: Links, power: FloatArray, margins: Margins, price: float) -> bool:
    """Replace each sender by the silent link, of those that it drowns out, that would earn most more. False if none."""
    _update(links, power, margins)
    count = len(power)
    to_beat, heir, heir_mw = np.empty(count), np.full(count, -1), np.zeros(count)
    for k in range(count):
        _, earned = _best_power(links, k, margins.interference[k], margins.harm[k] + price)
        to_beat[k] = earned * (1 + _SETTLED)
    for k in range(count):
        if power[k] > 0:
            continue
        sender, heard = 0, 0.0
        for j in range(count):
            if links.into[k, j] * power[j] > heard:
                sender, heard = j, links.into[k, j] * power[j]
        cost = max(margins.harm[k] - links.into[sender, k] * margins.loss[sender], 0.0) + price
        sent, earned = _best_power(links, k, max(margins.interference[k] - heard, 1.0), cost)
        if heard > 0 and earned > to_beat[sender]:
            to_beat[sender], heir[sender], heir_mw[sender] = earned, k, sent
    found = False
    for j in range(count):
        if heir[j] >= 0:
            power[j], power[heir[j]] = 0.0, heir_mw[j]
            found = True
    return found


@jit
def _apart(links: Links) -> FloatArray:
    """Full power for one link after another, strongest first, unless it and an earlier one would drown each other.

    Among many links from one site, equal powers are so near a saddle that the ascent can't leave them.
    """
    count = len(links.own)
    power, left = np.zeros(count), np.empty(count)
    for k in range(count):
        left[k] = links.own[k] * links.cap_mw[k]
    while True:
        j = 0
        for k in range(count):
            if left[k] > left[j]:
                j = k
        if not left[j] > 0:
            return power
        signal = left[j]
        power[j], left[j] = links.cap_mw[j], 0.0
        for k in range(count):
            if (
                links.out_of[j, k] * power[j] > _DROWNS * left[k]
                or links.into[j, k] * links.cap_mw[k] > _DROWNS * signal
            ):
                left[k] = 0.0


_ROW, _MATRIX = numba.float64[::1], numba.float64[:, ::1]
_LINKS = numba.types.NamedTuple([_ROW, _MATRIX, _MATRIX, _ROW, numba.float64, numba.float64], Links)


@jit(signature=(_LINKS, _ROW))
def _search(links: Links, best: FloatArray) -> None:
    """From `best`, and from a few links alone. It keeps the best powers, as an exchange is not sure to gain."""
    count = len(best)
    most_nats = 0.0
    for power in (best.copy(), _apart(links)):
        margins = _margins(count)
        for _ in range(_MOST_EXCHANGES + 1):
            nats, price = _ascend_senders(links, power, margins)
            if nats > most_nats:
                most_nats = nats
                _copy(power, best)
            if not _exchange(links, power, margins, price):
                break
