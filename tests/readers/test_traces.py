import gzip

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from netsim import InputError
from netsim.engine.downlink.radio.tracks import first_batch
from netsim.readers.coordinates import project
from netsim.readers.reading import read_paths, read_sites
from netsim.scenario.files import File

PATHS = (
    "user,time_s,x_m,y_m\nb,102,400,50\na,100,200,50\na,104,280,50\nb,105,,\nb,110,400,130\na,104,240,50\nc,103,0,0\n"
)
XML = """<?xml version="1.0"?><fcd-export>
<timestep time="00:01:40"><vehicle id="a" x="200" y="50"/><person id="p" x="200" y="50" vehicle="a"/></timestep>
<timestep time="00:01:42"><vehicle id="b" x="400" y="50"/></timestep>
<timestep time="103"><vehicle id="c" x="0" y="0"/></timestep>
<timestep time="104"><vehicle id="a" x="240" y="50"/></timestep>
<timestep time="110"><vehicle id="b" x="400" y="130"/></timestep></fcd-export>"""


def scenario(**users):
    return {"downlink": {"users": users}}


@pytest.mark.parametrize(
    ("name", "content"),
    [("p.csv", PATHS), ("p.xml", XML), ("p.xml.gz", gzip.compress(XML.encode()))],
    ids=lambda each: str(each)[:8],
)
def test_users_ask_on_appearing_and_deadlines_end_when_they_leave(run, model, write, name, content):
    write(name, content)
    results = run(scenario(trajectories=name, deadline_s=6), ["edf", "optimal", "opportunistic"])
    assert results.users[["name", "arrival_s", "deadline_s"]][:2].to_numpy().tolist() == [["a", 0, 4], ["b", 2, 8]]
    assert results.trials[["unreachable", "missed"]].to_numpy().tolist() == [[0, 0]] * 3
    tracks = first_batch(model(scenario(trajectories=name)).world(0))
    assert tracks.x_m[:4].tolist() == [205, 215, 225, 235]
    assert tracks.y_m[4:6].tolist() == [55, 65]


def test_the_results_say_when_the_end_of_a_trace_cuts_deadlines_to_one_moment(run, write):
    stays = {"early": (0, 20), "leaves": (14, 18), "cut": (12, 20), "cut too": (19, 20)}
    write("r.csv", "user,time_s,rate_mbps\n" + "".join(f"{name},{t},50\n" for name in stays for t in stays[name]))
    results = run(scenario(rates="r.csv", deadline_s=10), ["edf"])
    assert (results.users["deadline_s"] == 20).sum() == 2
    assert "cuts the deadlines of up to 2 users" in " ".join(results.about.notes)
    assert "cuts" not in " ".join(run(scenario(rates="r.csv", deadline_s=10, count=4), ["edf"]).about.notes)


def test_a_measured_rate_holds_until_the_next_row_as_it_is(run, write):
    write("r.csv", "user,time_s,rate_mbps\nu,0,9\nu,0,1\nu,0.25,-\nu,0.5,0\nu,1.5,10\nu,3,2\nzero,0,0\nzero,9,0\n")
    trials = run(scenario(rates="r.csv"), ["edf", "optimal"]).trials
    # edf sends 0.5 Mbit in the first half second, and the other 7.5 from 1.5 s on. The other user waits for 9 s.
    found = trials.loc[0, ["transmission_time_s", "completion_time_s", "slot_bound_s"]].to_numpy(float)
    assert found == pytest.approx([1.25 / 2, (2.25 + 9) / 2, 0.8 / 2])
    assert trials[["unreachable", "missed"]].to_numpy().tolist() == [[1, 0.5]] * 2


def test_a_name_spelt_in_two_ways_never_becomes_two_users_or_cells(run, write):
    def users(*rows):
        write("r.csv", "user,cell,time_s,rate_mbps\n" + "".join(f"{row},{t},9\n" for t, row in enumerate(rows)))
        return run(scenario(rates="r.csv"), ["edf"]).users[["name", "deadline_s"]].to_numpy().tolist()

    assert users("Zo\u00eb,a", "Zo\u00eb,a", "Zoe\u0308,a") == [["Zo\u00eb", 2]]
    with pytest.raises(InputError, match="'ann' and 'Ann' may be one user or two"):
        users("ann,a", "ann,a", "Ann,a")
    with pytest.raises(InputError, match="'1f' and '1F' may be one cell or two"):
        users("ann,1f", "ann,1F")


def test_users_compete_only_within_a_cell(run, write):
    for cells, completion_s in (("xy", [0.8, 0.8]), ("xx", [1.59, 1.6]), ("--", [1.59, 1.6])):
        write(
            "r.csv",
            "user,time_s,rate_kbps,cell\n" + "".join(f"{u},0,1e4,{c}\n{u},9,1e4,\n" for u, c in enumerate(cells)),
        )
        assert run(scenario(rates="r.csv"), ["edf"]).users["completion_time_s"].tolist() == pytest.approx(completion_s)


def test_each_log_is_a_user_and_count_draws_whole_windows(run, model, write):
    for day, seconds in ((1, 40), (2, 10)):
        write(f"logs/{day}.csv", f"When;Rate\n2024-01-0{day} 10:00:00;1,5\n2024-01-0{day} 10:00:{seconds};1,5\n")
    logs = {"path": "logs/*.csv", "columns": {"time_s": "When", "rate_mbps": "Rate"}, "time_format": "ISO8601"}
    assert run(scenario(rates=logs), ["edf"]).users[["name", "arrival_s", "deadline_s"]].to_numpy().tolist() == [
        ["1.csv", 0, 30],
        ["2.csv", 0, 10],
    ]
    requests = model(scenario(rates=logs, count=2000)).world(0).requests
    assert set(zip(requests.source, requests.deadline, strict=True)) == {(0, 3000), (1, 1000)}
    assert requests.source.mean() == pytest.approx(0.2, abs=0.03)
    assert np.percentile(requests.offset_s[requests.source == 0], [0, 50, 100]) == pytest.approx([0, 5, 10], abs=0.4)


def test_an_edited_trace_is_read_again_and_an_unchanged_one_once(run, write, monkeypatch, no_figures):
    from netsim.readers import sumo

    calls, real = [], sumo.read_xml
    monkeypatch.setattr(sumo, "read_xml", lambda path: calls.append(path) or real(path))
    times = []
    for text in (XML, XML.replace('y="50"', 'y="90"')):
        write("p.xml", text)
        times.append(
            run(scenario(trajectories="p.xml"), ["edf"], trials=2, sweep={"seed": [1, 2]}, out="out").trials[
                "transmission_time_s"
            ]
        )
    assert len(calls) == 2
    assert (times[1] > times[0]).all()


def test_a_degree_has_its_length_on_wgs84():
    # At 45° a degree is 111,132 m of latitude and 78,847 m of longitude.
    metres = project(np.array([[180, 45.005], [180, 44.995], [179.995, 45], [-179.995, 45]]), np.array([180.0, 45]))
    assert [metres[0, 1] - metres[1, 1], metres[3, 0] - metres[2, 0]] == pytest.approx([1111.32, 788.47], abs=0.02)


DEGREES = "user,time_s,{}\na,0,13.60,52.31\na,5,13.61,52.31\n"


@pytest.mark.parametrize(
    ("paths", "sites", "message"),
    [
        (DEGREES.format("x,y"), None, "may be degrees or metres"),
        (DEGREES.format("x_m,y_m"), None, "may be degrees or metres"),
        (DEGREES.format("lon,lat"), None, "need cells.positions in degrees"),
        (DEGREES.format("lon,lat"), "x_m,y_m\n500,0\n", "sites are in metres and the paths in degrees"),
        (DEGREES.format("lat,lon"), "lon,lat\n13.6,52.3\n", "longitude first"),
        (PATHS, "lon,lat\n13.6,52.3\n", "sites are in degrees and the paths in metres"),
        (PATHS.replace("x_m,y_m", "lon,lat"), None, "no longitude and latitude"),
        ("user,time_s,x_m,y_m\na,0,500,0\n", None, "each needs two"),
        ("user,time_s,x_m,y_m\na,2024-01-01,500,0\n", None, "give time_format"),
        ("user,x_m,y_m\na,500,0\n", None, "needs a header line with time_s or time_ms.*, and x_m,y_m"),
        ("ue,time_s,x_m,y_m\na,0,500,0\nb,0,0,0\na,1,500,0\nb,1,0,0\n", None, "as if it held several users"),
        (PATHS + "d,1700000000,1,1\n", None, "Are its times in seconds"),
    ],
)
def test_unclear_paths_and_sites_are_refused(model, write, paths, sites, message):
    write("p.csv", paths)
    cells = {"positions": write("s.csv", sites)} if sites else {}
    with pytest.raises(InputError, match=message):
        model({"downlink": {"cells": cells, "users": {"trajectories": "p.csv"}}})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (XML[:200], "Did SUMO finish"),
        ("<routes/>", "not SUMO's <fcd-export>"),
        (XML.replace(' x="400"', "", 1), "line 3: the attribute 'x' is missing"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><fcd-export/>', "entities"),
        ("<fcd-export/>", "no positions"),
        (
            XML.replace('"200"', '"20"').replace('"400"', '"40"').replace('"240"', '"24"').replace("130", "13"),
            "degrees or metres",
        ),
    ],
    ids=range(6),
)
def test_bad_xml_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_paths(File(path=str(write("p.xml", text))))


def test_one_sumo_run_in_three_forms_gives_the_same_distances(data):
    names = ("a10_metres.xml", "a10_metres_native.csv", "a10_geo.xml")
    xml, table, degrees = (read_paths(File(path=str(data / "traces" / name)))[0] for name in names)
    assert len(xml.names) == 208
    assert xml.digest == table.digest
    assert degrees.names == xml.names
    metres, projected = pdist(xml.values[::9]), pdist(degrees.values[::9])
    # Six decimals of a degree are a tenth of a metre, so close pairs are judged by that.
    assert np.abs(projected - metres).max() < 0.001 * metres.max()
    assert np.abs(projected / metres.clip(1) - 1)[metres > 200].max() < 0.001


@pytest.mark.parametrize("name", ["trento_metres.xml", "friction_traci_metres.xml", "a10_geo.xml"])
def test_sumo_users_own_output_runs(run, data, name):
    users = {"trajectories": data / "traces" / name, "file_mbyte": 0.01}
    trials = run({"downlink": {"cells": {"layout": "hex", "count": 91}, "users": users}}, ["edf", "optimal"]).trials
    assert (trials["transmission_time_s"] >= trials["slot_bound_s"]).all()


def test_real_site_lists_and_driving_logs(run, data):
    london = File(path=str(data / "traces/london_cell_towers.csv"))
    metres, degrees = read_sites(london, "metres").points, read_sites(london, "degrees").points
    assert pdist(project(degrees, degrees[0])) == pytest.approx(pdist(metres), rel=0.001, abs=2)
    rows = np.loadtxt(data / "traces/opencellid_314.csv", delimiter=",", usecols=(6, 7))
    listed = read_sites(File(path=str(data / "traces/opencellid_314.csv"), columns={"lon": 7, "lat": 8}), "metres")
    sites, unit = listed.points, listed.unit
    assert (unit, sites[0].tolist(), len(sites)) == ("degrees", rows[0].tolist(), len(np.unique(rows, axis=0)))
    columns = {"time_s": "Timestamp", "rate_kbps": "DL_bitrate", "cell": "RAWCELLID"}
    logs = {"path": data / "traces/Download_*.csv", "columns": columns, "time_format": "%Y.%m.%d_%H.%M.%S"}
    time_s = (
        run(scenario(rates=logs, count=10), ["edf", "optimal"], trials=20)
        .trials.groupby("policy")["transmission_time_s"]
        .mean()
    )
    assert time_s["optimal"] < time_s["edf"]


def test_a_trace_may_be_split_by_time_but_two_runs_are_not_mixed(write):
    for name, times in (("a1", (0, 5)), ("a2", (5, 9)), ("b1", (0, 5)), ("b2", (1, 9))):
        write(f"{name}.csv", "user,time_s,x_m,y_m\n" + "".join(f"car,{time},{500 + time},0\n" for time in times))
    assert read_paths(File(path="a?.csv"))[0].time_s.tolist() == [0, 5, 9]
    with pytest.raises(InputError, match="'car' is in two files at once"):
        read_paths(File(path="b?.csv"))
