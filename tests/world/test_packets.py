"""When packets come."""

import numpy as np
import pytest
from scipy import stats
from textbook.draws import packets_of

from netsim.world.traffic.packets import Cursor


@pytest.fixture
def slots_of(model, steady):
    def slots_of(count, stay_s, **packets):
        """Each user's, in slots of 1 ms."""
        world = model(steady(count=count, stay_s=stay_s, packets=packets), clock__slot_ms=1).world(0)
        cursor = Cursor.at_first(world.sources)
        return [np.array([slot for slot, _ in packets_of(world.sources, cursor, user)], int) for user in range(count)]

    return slots_of


@pytest.mark.parametrize("jitter_ms", [0, 300, {"uniform": [100, 900]}, {"choice": [-500, 0]}])
@pytest.mark.parametrize(
    "interval_ms",
    [500, {"exponential": 500}, {"choice": [100, 900]}, {"lognormal": {"mean": 500, "sd": 1000}}],
    ids=str,
)
def test_packets_are_as_likely_at_any_time_of_a_stay(slots_of, interval_ms, jitter_ms):
    slots = np.concatenate(slots_of(8000, 1, interval_ms=interval_ms, jitter_ms=jitter_ms))
    assert np.bincount(slots // 250) / 8000 == pytest.approx([0.5] * 4, abs=0.04)


def test_each_user_has_a_phase_of_its_own(slots_of):
    first = [slots[0] for slots in slots_of(2000, 1, interval_ms=500)]
    assert stats.kstest(first, stats.uniform(0, 500).cdf).pvalue > 1e-3


def test_jitter_above_the_interval_makes_no_bursts(slots_of):
    # Each of the packets within reach falls in a slot independently, with its own chance.
    (slots,) = slots_of(1, 200, interval_ms=2, jitter_ms=20)
    chance = np.diff(stats.truncnorm(-2, 2, scale=20).cdf(np.arange(-40, 41)))[::2]
    assert (np.diff(slots) >= 0).all() and len(slots) == pytest.approx(100_000, abs=15)
    assert len(np.unique(slots)) / 200_000 == pytest.approx(1 - np.prod(1 - chance), abs=0.003)


def test_packets_at_the_same_instant_all_come(slots_of):
    (slots,) = slots_of(1, 10, interval_ms=4, jitter_ms={"choice": [0, 4]})
    assert len(slots) == pytest.approx(2500, abs=1)
    assert np.mean(np.diff(slots) == 0) == pytest.approx(0.25, abs=0.03)
