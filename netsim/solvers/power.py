"""Power control with interference. Gains are G[k, l] over the noise power, so that a power in mW gives an SINR."""

import bisect

import numba
import numpy as np
from scipy.optimize import brentq

from netsim.arrays import FloatArray
from netsim.link.receivers import cross_gain
from netsim.runtime.jit import jit

_FASTER_BY_LAPACK = 150  # devices
_FEW = 20  # senders


@numba.njit(error_model="numpy")  # type: ignore[untyped-decorator]  # as `jit` has no `objmode`
def least_powers(gain: FloatArray, sinr: FloatArray, budget_mw: float, cap_mw: FloatArray, power: FloatArray) -> bool:
    """Write to `power` the least powers that give each device its SINR. False if they break a limit or don't exist.

    They solve p_k = sinr_k (Σ_{l≠k} G_kl p_l + 1) / G_kk. The targets can be met exactly when that system is an
    M-matrix, which is when elimination without pivoting meets only positive pivots.

    `np.linalg.solve` takes 5 times as long for 2 devices and 3 times for 20, and `lcpa` solves 50 systems a block.
    """
    count = len(sinr)
    for k in range(count):
        if not sinr[k] / gain[k, k] <= min(budget_mw, cap_mw[k]):
            return False
    if count > _FASTER_BY_LAPACK:
        with numba.objmode(fits="boolean"):
            fits = _least_powers_of_many(gain, sinr, budget_mw, cap_mw, power)
        return fits  # noqa: RET504  (numba allows no return inside the block)
    system = np.empty((count, count + 1))
    for k in range(count):
        need = sinr[k] / gain[k, k]
        for j in range(count):
            system[k, j] = -need * gain[k, j]
        system[k, k], system[k, count] = 1.0, need
    for k in range(count):
        if not system[k, k] > 0:
            return False
        pivot_row = system[k, k + 1 :]
        for i in range(k + 1, count):
            factor, row = system[i, k] / system[k, k], system[i, k + 1 :]
            for j in range(len(row)):
                row[j] -= factor * pivot_row[j]
    total = 0.0
    for k in range(count - 1, -1, -1):
        rest = system[k, count]
        for j in range(k + 1, count):
            rest -= system[k, j] * power[j]
        power[k] = rest / system[k, k]
        total += power[k]
        if not (power[k] <= cap_mw[k] and total <= budget_mw):
            return False
    return True


def _least_powers_of_many(
    gain: FloatArray, sinr: FloatArray, budget_mw: float, cap_mw: FloatArray, power: FloatArray
) -> bool:
    """It solves for the senders' interference plus noise, which is at least 1 if the targets can be met.

    If they can't, some come out negative, so rounding can't confuse the two.
    """
    power[:] = sinr / gain.diagonal()
    sending = np.flatnonzero(power)
    system = (gain if len(sending) == len(gain) else gain[sending][:, sending]) * -power[sending]
    np.fill_diagonal(system, 1.0)
    try:
        interference = np.linalg.solve(system, np.ones(len(sending)))
    except np.linalg.LinAlgError:
        return False
    power[sending] *= interference
    return bool((interference > 0.5).all() and (power <= cap_mw).all() and power.sum() <= budget_mw)


def equal_powers(budget_mw: float, cap_mw: FloatArray) -> FloatArray:
    """The same power for all, but no more than each one's cap. What the caps save goes to the others."""
    return water_fill(np.ones(len(cap_mw)), budget_mw, cap_mw)


def water_fill(gain: FloatArray, budget_mw: float, cap_mw: FloatArray) -> FloatArray:
    """Powers that maximise the sum rate if devices don't interfere, from each one's own gain.

    p_k = clip(level - 1 / g_k, 0, cap_k), with the level that spends the budget.
    """
    cap_mw = np.minimum(cap_mw, budget_mw)
    if cap_mw.sum() <= budget_mw:
        return cap_mw
    floor = 1 / gain
    # Levels are measured from the highest floor under water, or else far devices' floors would round the budget away.
    floors = np.unique(floor)
    floor -= floors[bisect.bisect_left(floors, budget_mw, key=lambda at: np.clip(at - floor, 0, cap_mw).sum()) - 1]
    level = brentq(
        lambda at: np.clip(at - floor, 0, cap_mw).sum() - budget_mw, 0, 2 * budget_mw, xtol=1e-14 * budget_mw
    )
    return np.clip(level - floor, 0, cap_mw)  # type: ignore[no-any-return]


def balance_sinr(gain: FloatArray, budget_mw: float, cap_mw: FloatArray) -> FloatArray:
    """Powers that maximise the lowest SINR of the devices whose cap isn't 0, which makes their SINRs equal."""
    gain, cap_mw = np.array(gain, float, order="C"), np.array(cap_mw, float)
    is_large = np.count_nonzero(cap_mw) > _FASTER_BY_LAPACK
    return _balance(gain, budget_mw, cap_mw, *(_bracket(gain, budget_mw, cap_mw) if is_large else (-np.inf, np.inf)))


@np.errstate(all="ignore")
def _bracket(gain: FloatArray, budget_mw: float, cap_mw: FloatArray) -> tuple[float, float]:
    """Bounds on the log of the balanced SINR. They spare most of the bisection's systems, which cost devices³ each.

    It lies between the lowest and the highest SINR of any powers that reach a limit. Each step evens those out.
    """
    on = np.flatnonzero(cap_mw)
    own, cross, power = gain.diagonal()[on], cross_gain(gain[np.ix_(on, on)]), np.ones(len(on))
    for _ in range(50):
        power *= min(budget_mw / power.sum(), (cap_mw[on] / power).min())
        sinr = own * power / (cross @ power + 1)
        power /= sinr
    return np.log(sinr.min()) - 1e-12, np.log(sinr.max()) + 1e-12


@jit(signature="float64[::1](float64[:, ::1], float64, float64[::1], float64, float64)")
def _balance(gain: FloatArray, budget_mw: float, cap_mw: FloatArray, least: float, most: float) -> FloatArray:
    power = np.zeros(len(gain))
    low, high = -100.0, 100.0  # log SINR
    for _ in range(52):
        middle = (low + high) / 2
        if middle < least:
            low = middle
        elif middle > most:
            high = middle
        elif least_powers(gain, (cap_mw > 0) * np.exp(middle), budget_mw, cap_mw, power):
            low = middle
        else:
            high = middle
    least_powers(gain, (cap_mw > 0) * np.exp(low), budget_mw, cap_mw, power)
    return power


def raise_sum_rate(gain: FloatArray, budget_mw: float, cap_mw: FloatArray) -> FloatArray:
    """A local maximum of the sum rate, by difference-of-convex programming from equal powers."""
    cap_mw = np.minimum(cap_mw, budget_mw)
    power = equal_powers(budget_mw, cap_mw)
    for _ in range(200):
        # Most of many devices fall silent early, and the steps are far cheaper without them.
        power[power < 1e-20 * power.max()] = 0
        on = np.flatnonzero(power)
        among, sending = np.array(gain[np.ix_(on, on)], float, order="C"), power[on]
        cross = cross_gain(among)
        done = _climb(among.diagonal().copy(), cross, cross.T.copy(), budget_mw, cap_mw[on], sending)
        power[on] = sending
        if done:
            break
    return power


@jit
def spend(
    weight: FloatArray, price: FloatArray, floor: FloatArray, budget_mw: float, cap_mw: FloatArray, power: FloatArray
) -> float:
    """Maximise Σ weight log(floor + p) - price p within the limits, and return λ, the budget's own price.

    `power` becomes clip(weight / (price + λ) - floor, 0, cap), for the least λ ≥ 0 that keeps to the budget.
    """
    low, high, shadow = 0.0, 0.0, 0.0
    for k in range(len(power)):
        high += weight[k] / (budget_mw + floor[k])
    for _ in range(100):
        total, levels, slope = 0.0, 0.0, 0.0
        for k in range(len(power)):
            level = weight[k] / (price[k] + shadow + 1e-300)
            power[k] = min(max(level - floor[k], 0.0), cap_mw[k])
            total += power[k]
            if 0 < power[k] < cap_mw[k]:
                levels += level
                slope += level / (price[k] + shadow + 1e-300)
        over = total - budget_mw
        if abs(over) < 1e-13 * (budget_mw + levels) or (shadow == 0 and over < 0):
            break
        low, high = (shadow, high) if over > 0 else (low, shadow)
        shadow += over * levels / (levels - over) / slope  # Newton's step on 1 / levels, which is nearly straight
        if not low < shadow < high:
            shadow = (low + high) / 2
    return shadow


@jit(signature="boolean(float64[::1], float64[:, ::1], float64[:, ::1], float64, float64[::1], float64[::1])")
def _climb(
    own: FloatArray, into: FloatArray, out_of: FloatArray, budget_mw: float, cap_mw: FloatArray, power: FloatArray
) -> bool:
    """Some steps on `power`, and whether it has settled. `into` is the cross gain, and `out_of` its transpose.

    The sum rate is Σ log(received) - Σ log(interference). Each step replaces the second sum by its tangent and the
    first by Jensen's lower bound. That has a closed-form maximum, and the sum rate never falls.

    Those steps shrink as one over the number of senders. So with many, the bound is mostly a tighter one, which
    replaces each rate by its tangent in log(SINR). Any mixture of the two bounds has the same fixed points.
    """
    count = len(power)
    jensen = min(_FEW / count, 1.0) ** 2  # its part of the mixture
    weight, price, interference = np.empty(count), np.empty(count), np.empty(count)
    previous, no_floor = -np.inf, np.zeros(count)
    for _ in range(200 if count <= _FEW else 25):
        weight[:], price[:], interference[:], sum_rate = 0.0, 0.0, 1.0, 0.0
        for j in range(count):
            sent = power[j]
            for k in range(count):
                interference[k] += out_of[j, k] * sent
        for k in range(count):
            signal = own[k] * power[k]
            sum_rate += np.log1p(signal / interference[k])
            per_received, per_interference = 1 / (signal + interference[k]), 1 / interference[k]
            weight[k] += own[k] * per_received
            gained, lost = jensen * per_received, per_interference - (1 - jensen) * per_received
            for j in range(count):
                weight[j] += into[k, j] * gained
                price[j] += into[k, j] * lost
        if sum_rate - previous <= 1e-13 * sum_rate:
            return True
        previous = sum_rate
        for k in range(count):
            weight[k] *= power[k]
        spend(weight, price, no_floor, budget_mw, cap_mw, power)
        for k in range(count):
            if power[k] < 1e-60 * budget_mw:  # denormal numbers would slow every later step
                power[k] = 0.0
    return False
