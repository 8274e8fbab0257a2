import gzip

import numpy as np
import pytest

from netsim import InputError
from netsim.readers.reading import read_paths
from netsim.scenario.files import File

FLAT = "0.0 0.0 50.0 1.0 10.0 50.0 2.0 20 50 3 30 50 4 40 50 6.0E1 600.0 50.0\n0.0 500.0 0.0 20.0 300.0 400.0\n"
HIGH = "#3D\n0 0 50 7 60 600 50 7\r\n\r\n0 500 0 1 20 300 400 9\r\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.movements", FLAT), ("a.movements", HIGH), ("a.movements.gz", gzip.compress(FLAT.encode()))],
)
def test_nodes_move_between_waypoints_and_then_stay(write, name, content):
    trace, _ = read_paths(File(path=str(write(name, content))))
    assert trace.leaves_s.tolist() == [60, 60]
    places = trace.interpolated(np.array([0, 1, 1]), np.array([30.0, 10, 50]))
    assert places.tolist() == [[300, 50], [400, 200], [300, 400]]


def test_nodes_that_never_move_stay_as_long_as_they_are_needed(run, write):
    write("a.movements", "0.0 200.0 50.0\n0.0 700.0 50.0\n")
    results = run({"downlink": {"users": {"trajectories": "a.movements"}}}, ["edf"])
    assert results.users["deadline_s"].tolist() == [30, 30]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (FLAT + "0 1\n", "line 3"),
        ("0 0 50 7 30 300 50 7 60 20 50 7\n", "#3D"),
        ("0,0 5,0 7,0\n", "decimal points"),
        ("0 nan 5\n", "line 1"),
        ("\n", "no positions"),
    ],
)
def test_a_faulty_file_is_refused(write, text, fault):
    with pytest.raises(InputError, match=fault):
        read_paths(File(path=str(write("a.movements", text))))
