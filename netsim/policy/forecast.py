"""What a policy is told about the future."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from netsim.arrays import FloatArray, IntArray, frozen
from netsim.link.shannon import log2_1p
from netsim.runtime.jit import kernel
from netsim.world import quantiles

# These were chosen by cross-validation on real drives.
_RISK = 0.1
_LACKING_AT_MOST = 0.6  # of the expected bits. If the worst futures lack this much, the doubt is 1
_FILE_MARGIN, _VIDEO_MARGIN = 0.6, 0.2  # of the time up to `deadline_s`, at a doubt of 1

_ORDERS = 61  # shuffles of the fading strata, from which each user-frame takes one


@dataclass(frozen=True)
class Forecast:
    """Users with a video, or a file that isn't late, over the frames from this one on. Its arrays are read-only."""

    user: IntArray
    """[user], ascending."""
    remaining_bits: FloatArray
    """[user]. For a video, what leaves its buffer half full in its last frame."""
    deadline_s: FloatArray
    """[user], absolute. For a video, the end of its last frame."""
    rate_bps: FloatArray
    """[user, frame]: the rate at the mean gain and bandwidth (Guo and Yang's equation 5). 0 past the deadline."""
    expected_rate_bps: FloatArray
    """[user, frame]: the mean of the slot rates over all futures, which `rate_bps` overstates. 0 past the deadline."""
    cell: IntArray
    """[user, frame]"""
    usable: FloatArray
    """[user, frame]: the fraction of the frame that is still to come and lies before the deadline."""
    capacity: FloatArray
    """[frame]: the fraction of the frame that is still to come."""
    cells: int
    now_s: float
    frame_s: float
    slot_s: float
    slot_statistics: SlotStatistics | None = None
    """What `sample_rates` draws from. Without it, slots don't vary."""
    corridor: tuple[FloatArray, FloatArray] | None = None
    """`due_bits` and `room_bits`, if any user watches a video."""
    retry_s: float = 0.0
    """On a link that loses blocks, the time that all attempts at one take, and one more. Otherwise 0."""
    fade_s: FloatArray | float = 0.0
    """[user]: with Doppler fading, how long a fade lasts, which is the time to move half a wavelength. Otherwise 0."""
    emptiness: FloatArray | float = 0.0
    """[user]: the share that a video's buffer lacks of all that it could hold now. 0 for a file."""
    draws_bps: FloatArray | None = None
    """`futures_bps`, if there are several."""
    doubt: FloatArray | float = 0.0
    """[user]: in a `cautious` forecast, how far to distrust the expected rates, from 0 to 1. Otherwise 0."""

    @property
    def futures_bps(self) -> FloatArray:
        """[draw, user, frame]: equally likely mean rates, whose mean is `expected_rate_bps`. There may be just one."""
        return self.expected_rate_bps[None] if self.draws_bps is None else self.draws_bps

    def cautious(self, risk: float = _RISK) -> Forecast:
        """One to plan on, from the worst `risk` of each user's futures: those with the fewest bits by its deadline.

        Its `doubt` follows what they lack of the expected bits. They count by that, and the expected rates for the
        rest, so that small errors cost little. A forecast with one future stays as it is.
        """
        if self.draws_bps is None:
            return self
        carried = np.vecdot(self.draws_bps, self.usable)
        worst = np.sort(carried.argsort(axis=0, kind="stable")[: max(round(risk * len(carried)), 1)], axis=0)
        user = np.arange(len(self.user))
        expected = carried.mean(axis=0)
        lacking = (expected - carried[worst, user].mean(axis=0)) / np.maximum(expected, 1e-300)
        doubt = frozen((lacking / _LACKING_AT_MOST).clip(0, 1))
        draws_bps = frozen(doubt[:, None] * self.draws_bps[worst, user] + (1 - doubt[:, None]) * self.expected_rate_bps)
        return replace(self, draws_bps=draws_bps, expected_rate_bps=frozen(draws_bps.mean(axis=0)), doubt=doubt)

    @property
    def margin_s(self) -> FloatArray:
        """[user]: how much early to finish: `fade_margin_s`, and for a file more, the greater the `doubt`."""
        rest_s = self.deadline_s - self.now_s - self.fade_margin_s
        margin_s: FloatArray = self.fade_margin_s + _FILE_MARGIN * self.doubt * rest_s * self._is_file[:, 0]
        return margin_s

    @property
    def _is_file(self) -> np.ndarray:
        """[user, 1]. So is the last segment of a video."""
        total = self.remaining_bits[:, None]
        if not self.corridor:
            return np.ones(total.shape, bool)
        due, room = self.corridor
        return np.asarray((room[:, :1] == total) & ((due == 0) | (due == total)).all(axis=1, keepdims=True))

    @property
    def fade_margin_s(self) -> FloatArray:
        """[user]: how much early to finish, so as to sit a slow fade out: three of them, or half of the time left."""
        return np.minimum(3 * self.fade_s, (self.deadline_s - self.now_s) / 2)

    @property
    def due_bits(self) -> FloatArray:
        """[user, frame]: the least that must arrive from now to the frame's end, or else it is late or stalls."""
        if self.corridor:
            return self.corridor[0]
        edges_s = self.now_s + np.cumsum(self.capacity) * self.frame_s
        return self.remaining_bits[:, None] * (self.deadline_s[:, None] <= edges_s + self.slot_s / 2)

    @property
    def room_bits(self) -> FloatArray:
        """[user, frame]: the most that can arrive by then. A player takes no more than its buffer holds."""
        return self.corridor[1] if self.corridor else np.broadcast_to(self.remaining_bits[:, None], self.cell.shape)

    def safe_corridor(self, early_s: float) -> tuple[FloatArray, FloatArray]:
        """Both, for a plan that is followed frame by frame: a video's bits are due `early_s` sooner, in whole frames.

        With `doubt`, it keeps more of its buffer full. All the remaining bits are due in the user's last frame.
        """
        due, room, total = self.due_bits, self.room_bits, self.remaining_bits[:, None]
        frame, last = np.arange(due.shape[1]), np.count_nonzero(self.usable, axis=1)[:, None] - 1
        early = (early_s + _VIDEO_MARGIN * self.doubt * (self.deadline_s - self.now_s)) / self.frame_s
        later = np.minimum(frame + np.ceil(early[:, None] - 1e-9).astype(np.int64), frame[-1])
        sooner = np.take_along_axis(due, later, axis=1)
        due = np.where(frame >= last, total, np.where(self._is_file, 0.0, np.minimum(sooner, room)))
        return due, np.maximum(room, due)

    @property
    def normalised_rate(self) -> FloatArray:
        """[user, frame]: the part of the remaining bits that the whole frame would carry."""
        return self.rate_bps * (self.frame_s / self.remaining_bits[:, None])

    @property
    def net_rate_bps(self) -> FloatArray:
        """[user, frame]: the expected rate, less what is lost because a file holds whole slots.

        That is half a slot on average, and all but a little of one for a small file, which still prefers a high rate.
        """
        slots = self.remaining_bits[:, None] / np.maximum(self.expected_rate_bps * self.slot_s, 1e-200)
        rate: FloatArray = self.expected_rate_bps / np.maximum(1 + 0.5 / slots, 0.1 + 1 / slots)
        return rate

    def plan_on_net_rates(self, plan: Callable[[Forecast], FloatArray], fill: float = 0.97) -> FloatArray:
        """Have `plan` decide on `fill` × `net_rate_bps`, so that what it fits into a frame will really arrive.

        Returns the shares that carry the same bits at `rate_bps`, which is how the engine reads a plan.
        """
        # Of equal frames the earlier is safer, and a flat forecast would otherwise leave every file until its last.
        sooner = np.linspace(1, 1 - 1e-3, self.rate_bps.shape[1])
        rate_bps = frozen(fill * sooner * self.net_rate_bps * (self.rate_bps > 0))
        return plan(replace(self, rate_bps=rate_bps)) * rate_bps / np.maximum(self.rate_bps, 1e-300)

    def load(self, share: FloatArray) -> FloatArray:
        """[cell, frame]: the sum of a plan's shares."""
        frames = share.shape[1]
        load = np.bincount((self.cell * frames + np.arange(frames)).ravel(), share.ravel(), self.cells * frames)
        return load.reshape(self.cells, frames).astype(float, copy=False)

    def sample_rates(self, rng: np.random.Generator, count: int) -> FloatArray:
        """[user, frame, count]: equally likely slot rates, given this forecast. They are not the trial's own slots.

        Sample i is one slot of the frame in one future, so users in the same cell share its bandwidth. The samples are
        stratified.
        """
        known = self.slot_statistics
        if self.draws_bps is None:
            return known.sample(rng, count) if known else np.repeat(self.rate_bps[:, :, None], count, axis=2)
        draws = len(self.draws_bps)
        draw = rng.permutation((np.arange(count) * draws + rng.integers(draws)) // count)
        futures_bps = self.draws_bps.transpose(1, 2, 0)
        if not known:
            return futures_bps.take(draw, axis=2)
        rates = known.sample(rng, count)
        rates *= (futures_bps / np.maximum(known.mean_bps, 1e-300)[:, :, None]).take(draw, axis=2)
        return rates


@dataclass(frozen=True)
class SlotStatistics:
    snr: FloatArray
    band_hz: FloatArray
    mean_bps: FloatArray
    """[user, frame], as forecast. 0 past the deadline."""
    fading: list[FloatArray]
    kind: IntArray | int
    """Tables of quantiles, and which of them each [user, frame] has."""
    band_sd: float
    full_hz: float
    shape_only: bool = False
    """Whether samples are then scaled to `mean_bps`, as with subbands or NR."""
    lasting: FloatArray | None = None
    """[user, frame]: with Doppler fading, the correlation of its gain with the present one."""

    def sample(self, rng: np.random.Generator, count: int) -> FloatArray:
        strata = np.array([quantiles.strata(table, count) for table in self.fading])
        orders = rng.permuted(strata.repeat(_ORDERS, axis=0), axis=1)
        spread = 1 + self.band_sd * quantiles.strata(quantiles.normal(), count)
        order = rng.integers(_ORDERS, size=self.snr.shape) + _ORDERS * self.kind
        rates = np.zeros((*self.snr.shape, count))
        _sample_slots(self.snr, self.band_hz, self.full_hz, spread, orders, order, rates)
        if self.shape_only:
            rates *= (self.mean_bps / np.maximum(rates.mean(axis=2), 1e-300))[:, :, None]
        if self.lasting is not None:  # no better slot will come while the present fade lasts
            mean = self.mean_bps[:, :, None]
            rates = mean + np.sqrt(1 - self.lasting[:, :, None] ** 2) * (rates - mean)
        return rates


@kernel
def _sample_slots(
    snr: FloatArray,
    band_hz: FloatArray,
    full_hz: float,
    spread: FloatArray,
    gains: FloatArray,
    order: IntArray,
    rate: FloatArray,
) -> None:
    """Write `rate[user, frame, sample]`, with the bandwidth `band_hz × spread` and the fading `gains[order]`."""
    for user in range(snr.shape[0]):
        for frame in range(snr.shape[1]):
            mean_hz, mean = band_hz[user, frame], snr[user, frame]
            if mean_hz > 0:
                own, gain = rate[user, frame], gains[order[user, frame]]
                for i in range(len(spread)):
                    own[i] = max(min(mean_hz * spread[i], full_hz), 0.0) * log2_1p(mean * gain[i])
