from pathlib import Path

import numpy as np
import pytest

from netsim import InputError
from netsim.readers.reading import read_paths
from netsim.scenario.files import File

OUTPUT = Path(__file__).with_name("sumo") / "output"
# As all.csv marks: ann rides the bus from 8 to 24 s, a car and a walker are both called 1, and box is a container.
DRIVES = [("person 1", 0, 28), ("person ann", 0, 6), ("bus", 2, 38), ("1", 12, 32), ("person ann", 26, 36)]


def paths(path, **keys):
    return read_paths(File(path=str(path), **keys))[0]


def drives(trace):
    return list(zip(trace.names, trace.appears_s, trace.leaves_s, strict=True))


@pytest.mark.parametrize(
    "name", ["default.xml", "default.csv", "default.parquet", "all.csv", "clock.csv", "plain.csv", "xml2csv.csv"]
)
@pytest.mark.parametrize("keys", [{}, {"format": "sumo"}])
def test_every_form_of_a_run_has_its_users_but_no_riders_or_containers(name, keys):
    trace = paths(OUTPUT / name, **keys)
    assert drives(trace) == DRIVES
    assert trace.values == pytest.approx(paths(OUTPUT / "default.xml").values, abs=0.0051)


def test_persons_are_found_under_a_vehicles_headers_and_open_types_are_named():
    trace = paths(OUTPUT / "vehicle-first.csv")
    assert trace.names == ["bus", "person 1", "person ann", "1", "person ann"]
    assert "type slow count as persons" in trace.notes[0]


def test_a_table_that_cannot_tell_its_elements_apart_is_refused():
    with pytest.raises(InputError, match="doesn't tell vehicles, persons and containers apart"):
        paths(OUTPUT / "xy.csv")


def test_a_person_who_rides_in_between_asks_once(run):
    users = run({"downlink": {"users": {"trajectories": OUTPUT / "default.xml"}}}, ["edf"]).users
    assert users[["name", "arrival_s", "deadline_s"]].to_numpy().tolist() == [
        ["person 1", 0, 28],
        ["person ann", 0, 6],
        ["bus", 2, 32],
        ["1", 12, 32],
    ]


def test_xml_without_a_suffix_is_read_with_the_format_that_the_message_names(write):
    path = write("fcdData", (OUTPUT / "default.xml").read_bytes())
    with pytest.raises(InputError, match="`format: sumo`"):
        paths(path)
    assert drives(paths(path, format="sumo")) == DRIVES


def test_exported_ns2_vehicles_are_there_from_their_first_step_to_their_last():
    trace = paths(OUTPUT / "vehicles.tcl")
    assert drives(trace) == [("0", 0, 36), ("1", 10, 30)]
    assert trace.interpolated(np.array([0]), np.array([2.0])).tolist() == [[12.2, -0.39]]
