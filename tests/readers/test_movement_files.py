import numpy as np
import pytest

from netsim import InputError
from netsim.readers.reading import read_paths
from netsim.scenario.files import File

START = "$node_(0) set X_ 0.0\n$node_(0) set Y_ 0.0\n$node_(0) set Z_ 0.0\n"


def track(name="Ride", day=1):
    point = '<trkpt lat="50" lon="10.00{0}"><ele>9</ele><time>2031-06-0{1}T09:00:{2:02}Z</time></trkpt>\n'
    return f"<trk><name>{name}</name><trkseg>{''.join(point.format(i, day, 5 * i) for i in range(5))}</trkseg></trk>"


def gpx(body):
    about = "<metadata><time>2040-01-01T00:00:00Z</time></metadata>"
    return f'<gpx xmlns="http://www.topografix.com/GPX/1/1">{about}<wpt lat="1" lon="1"/>{body}</gpx>'


def paths(path):
    return read_paths(File(path=str(path)))[0]


def test_a_gpx_track_has_its_length_and_time(write):
    trace = paths(write("t.gpx", gpx(track())))
    # At 50° a degree of longitude is 71,696 m.
    assert (trace.names, trace.leaves_s.tolist()) == (["t.gpx"], [20])
    assert np.linalg.norm(trace.values[-1] - trace.values[0]) == pytest.approx(286.78, abs=0.02)


def test_tracks_are_users_even_if_their_titles_are_alike(write):
    write("a.gpx", gpx(track() + track() + track("Walk")))
    write("b.gpx", gpx(track(day=2)))
    trace = paths("*.gpx")
    assert sorted(trace.names) == ["a.gpx Walk", "a.gpx track 1", "a.gpx track 2", "b.gpx"]
    assert not trace.appears_s.any()


def test_ns2_nodes_wait_arrive_and_turn_as_ordered(write):
    text = START + (
        '# $ns_ at 0.0 "$node_(0) setdest 0.0 0.0 0.0"\n'
        '$ns_ at 20.0 "$node_(0) setdest 300.0 0.0 10.0"\n'
        '$ns_ at 60.0 "$node_(0) setdest 300.0 400.0 10.0"\n'
        '$ns_ at 70.0 "$node_(0) setdest 0.0 500.0 5.0"\n'
        '$ns_ at 70.0 "$god_ set-dist 0 1 2"\n'
        "$node_(1) set X_ 7\n$node_(1) set Y_ 8\n"
    )
    trace = paths(write("walk.ns_movements", text))
    assert (trace.names, trace.leaves_s.tolist()) == (["0", "1"], [170, 70])
    places = trace.interpolated(np.array([0, 0, 0, 0, 0, 1]), np.array([10.0, 35, 55, 70, 120, 30]))
    assert places.tolist() == [[0, 0], [150, 0], [300, 0], [300, 100], [150, 300], [7, 8]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.gpx", gpx('<rte><rtept lat="1" lon="1"/></rte>'), "no <trkpt> with a <time>"),
        ("t.gpx", gpx(track()).replace("09:00:05", "9h"), "line 2: the time"),
        ("t.gpx", gpx(track())[:-9], "not whole XML"),
        ("m.tcl", START, "has no line such as"),
        ("m.tcl", START + '$ns_ at 1 "$node_(1) setdest 1 2 3"\n', "node 1 has no `set X_`"),
        ("m.tcl", START + '$ns_ at 1 "$node_(0) setdest 1,5 2 3"\n', "line 4"),
        ("m.tcl", START + '$ns_ at 1 "$node_(0) set X_ 5"\n', "line 4"),
    ],
    ids=range(7),
)
def test_movements_that_cannot_be_followed_are_refused(write, name, text, message):
    with pytest.raises(InputError, match=message):
        paths(write(name, text))
