import numpy as np
import pytest

from netsim.arrays import NOBODY
from netsim.engine.downlink.link_models.tournament import Tournament


@pytest.mark.parametrize("subbands", [1, 2, 3, 17, 170])
def test_subbands_are_taken_as_if_sorted_anew_after_each_change(subbands):
    rng = np.random.default_rng(subbands)
    order, ranks = Tournament(subbands), {}
    for changed in (range(subbands), *rng.integers(subbands, size=(20, 3))):
        for b in changed:
            priority, user, rate = float(rng.integers(3)), int(rng.integers(3)), float(rng.integers(3))  # many ties
            order.enter(b, priority, user, rate)
            ranks[b] = -priority, user, -rate, b
        for b in sorted(ranks, key=ranks.get)[: rng.integers(12)]:
            assert order.take_best() == b
            del ranks[b]
    assert [order.take_best() for _ in range(len(ranks) + 2)] == [*sorted(ranks, key=ranks.get), NOBODY, NOBODY]
