"""Each rule's priorities, worked by hand from its source."""

import numpy as np
import pytest

import netsim
from netsim.policy.registry import reference
from netsim.runtime import plugins

# At the end of this slot the heads have waited 0.1, 0.3 and 0.2 s, of budgets of 1, 0.5 and 0.2 s.
SLOT = {
    "user": [0, 1, 2],
    "cell": [0, 0, 1],
    "rate_bps": [600.0, 200, 300],
    "served_bps": [500.0, 0, 0],
    "delivered_bits": [80.0, 7, 0],
    "remaining_bits": [30.0, 5, 60],
    "queued_bits": [30.0, 100, 60],
    "arrival_s": [1.0, 0.8, 0.9],
    "deadline_s": [2.0, 1.3, 1.1],
    "kind": [netsim.PACKETS] * 3,
    "memory": [[100.0, 100, 800], [50, 7, 0], [0.9, 0.9, 0.7], [0, 0, 0]],  # the last was not seen in two slots
}
FAIR = np.array([600 / 200, 200 / 50, 300 / 100])  # the averages move half way to what each slot delivered
WAIT = np.array([0.1, 0.6, 1.0])


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("proportional-fair", {"forget": 0.5}, FAIR),
        ("proportional-fair", {"forget": 0.5, "average": "capacity"}, [600 / 300, 200 / 50, 300 / 400]),
        ("m-lwdf", {"forget": 0.5, "violation": np.exp(-2)}, 2 * WAIT * FAIR),
        (
            "exp-pf",
            {"forget": 0.5, "violation": np.exp(-2)},
            np.exp(np.array([-0.5, 0.5, 0]) / (1 + np.sqrt(0.7))) * FAIR,
        ),
        ("max-weight", {}, [18_000, 20_000, 18_000]),
        ("srpt", {}, [20, 40, 5]),
        ("max-rate", {}, [600, 200, 300]),
    ],
)
def test_a_rule_gives_the_priorities_of_its_formula(name, arguments, expected):
    fields = dict.fromkeys(netsim.Slot._fields) | {key: np.array(values) for key, values in SLOT.items()}
    fields |= {"now_s": 1.0, "slot_s": 0.1, "subband_rate_bps": fields["rate_bps"][None], "out": np.zeros((1, 3))}
    slot = netsim.Slot(**fields)
    assert np.ravel(plugins.load(reference(name)).value(**arguments).priority(slot)) == pytest.approx(expected)
