"""One user who hears three cells at 100, 10 and 1 times the noise, unless a test says otherwise."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from netsim import Controls
from netsim.engine.downlink.radio.serve import serve
from netsim.scenario.downlink import Channel
from netsim.world.channel.gains import Gains
from netsim.world.network.cells import CellTable


def served(power_db=(100, 100, 100, 100), far_power=0.0, interference=True, **controls):
    """Cell 3 exists, and isn't heard. The gains aren't in the order of the cells."""
    gains = Gains(np.array([[-90.0, -80, -100]]), np.array([[1, 0, 2]]), np.array([far_power]))
    cells = replace(CellTable.alike(np.zeros((4, 2)), 1.0, 4), power_w=10 ** (np.array(power_db) / 10 - 10))
    radio = SimpleNamespace(cells=cells, power_over_noise_db=np.array(power_db, float))
    controls = Controls(**{name: np.array(value) for name, value in controls.items()})
    return serve(gains, radio, controls, Channel(interference=interference))


@pytest.mark.parametrize(
    ("settings", "cell", "sinr"),
    [
        ({}, 0, 100 / (1 + 10 + 1)),
        ({"interference": False}, 0, 100),
        ({"far_power": 8.0}, 0, 100 / (1 + 10 + 1 + 8)),
        ({"power_db": (100, 120, 100, 100)}, 1, 1000 / (1 + 100 + 1)),
        ({"power": [0.01, 0.5, 1, 1]}, 0, 1 / (1 + 5 + 1)),
        ({"power": [1.0, 0, 0, 0], "far_power": 8.0}, 0, 100),
        ({"power": [1.0, 0, 0, 0.5], "far_power": 8.0}, 0, 100 / (1 + 4)),
        ({"awake": [False, True, True, True]}, 1, 10 / (1 + 1)),
        ({"awake": [False] * 4}, 0, 0),
        ({"bias_db": [0.0, 9, 0, 0]}, 0, 100 / (1 + 10 + 1)),
        ({"bias_db": [0.0, 11, 0, 0]}, 1, 10 / (1 + 100 + 1)),
        ({"cell": [-1]}, 0, 100 / (1 + 10 + 1)),
        ({"cell": [2]}, 2, 1 / (1 + 100 + 10)),
        ({"cell": [3]}, 3, 0),
        ({"cell": [1], "awake": [True, False, True, True]}, 1, 0),
    ],
)
def test_the_cell_and_the_sinr_are_those_worked_by_hand(settings, cell, sinr):
    links = served(**settings)
    assert links.sinr == pytest.approx([sinr])
    assert links.cell.tolist() == [cell]


def test_near_cells_interfere_by_their_own_load_and_far_ones_by_the_mean():
    links = served(far_power=8.0, interference="load")
    assert links.at_load(np.array([1, 0.5, 0, 0.5])).sinr == pytest.approx([100 / (1 + 10 * 0.5 + 8 * 0.5)])


def test_far_cells_count_on_each_subband_as_the_whole_network_sends_there():
    links = served(far_power=8.0, power=[[2.0, 0], [1, 1], [0, 2], [2, 0]])
    assert links.subband_sinr[0] == pytest.approx([200 / (1 + 10 + 0 + 8 * 5 / 4), 0])
