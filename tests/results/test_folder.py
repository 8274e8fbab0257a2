from pathlib import Path

import h5py
import pandas as pd
import pytest
from typer.testing import CliRunner

import netsim
from netsim.cli import app
from netsim.report.link import links
from netsim.report.page import publish_report
from netsim.results.folder import Folder
from netsim.scenario.load import load
from netsim.study.collect import resolved
from netsim_policies.downlink.proportional_fair import ProportionalFair

TABLES = ("trials", "summary", "users", "devices")


def test_nothing_is_written_without_out(run):
    run("roadside", ["edf", "lcpa"])
    assert not list(Path().iterdir())


@pytest.mark.usefixtures("no_figures")
def test_stored_results_open_as_they_were(run):
    sweep = {"downlink.users.file_mbyte": [1, {"uniform": [1, 2]}], "uplink.antennas": [2, 4]}
    results = run("roadside", [{"use": "edf", "label": "é/dF"}, "optimal", "lcpa"], trials=2, sweep=sweep, out="out")
    loaded = netsim.load_results("out")
    for table in TABLES:
        pd.testing.assert_frame_equal(getattr(results, table), getattr(loaded, table), check_exact=True)
        assert list(getattr(loaded, table).columns[:2]) == list(sweep)
    assert loaded.about == results.about
    written = pd.read_csv("out/trials.csv", dtype=object)  # pandas parses the last digit loosely
    assert written["objective"].astype(float).equals(results.trials["objective"])


@pytest.mark.usefixtures("no_figures")
def test_the_stored_scenario_reruns_to_the_same_numbers(run):
    policy = ProportionalFair(0.1)
    policy.forget = 0.5
    sweep = {"downlink.users": [{"count": 5}, {"file_mbyte": 2}], "policies.optimal.guard": [True, False]}
    first = run("roadside", [policy, "optimal", "lcpa"], trials=2, seed=5, sweep=sweep, out="out")
    again = run("out/scenario.yaml", trials=None)
    pd.testing.assert_frame_equal(first.summary, again.summary, check_exact=True)


def test_the_stored_scenario_leaves_out_a_default_that_follows_the_sweep():
    scenario = {"clock": {"slot_ms": 1}, "downlink": {}, "policies": ["edf"]}
    for sweep in ({"downlink.link.model": ["shannon", "nr"]}, {"downlink.channel.shadowing": [None, {"sd_db": 3}]}):
        first = load(scenario, sweep=sweep)
        stored = resolved(first)
        assert [each.scenario for each in load(stored).points] == [each.scenario for each in first.points]
        assert stored["downlink"]["users"]["count"] == 40


@pytest.mark.parametrize("name", ["scenario.yaml", "trials.csv", "results.h5"])
@pytest.mark.usefixtures("no_figures")
def test_a_file_that_netsim_did_not_write_is_never_replaced(run, write, name):
    for folder in ("fresh", "used"):
        if folder == "used":
            run("lcpa", ["lcpa"], out=folder)
        mine = write(f"{folder}/{name}", "mine")
        with pytest.raises(netsim.InputError, match="in the way"):
            run("lcpa", ["lcpa"], trials=2, out=folder)
        assert mine.read_text() == "mine"


@pytest.mark.usefixtures("no_figures")
def test_labels_are_not_formulas_in_a_spreadsheet(run):
    results = run("lcpa", [{"use": "lcpa", "label": "=1+1"}], out="out")
    assert pd.read_csv("out/summary.csv")["policy"][0] == pd.read_csv("out/trials.csv")["policy"][0] == "'=1+1"
    assert results.trials["policy"][0] == netsim.load_results("out").trials["policy"][0] == "=1+1"


@pytest.mark.usefixtures("no_figures")
def test_a_table_is_never_read_from_a_later_run(run):
    run("lcpa", ["lcpa"], out="out")
    loaded = netsim.load_results("out")
    run("lcpa", ["lcpa"], seed=2, out="out")
    with pytest.raises(netsim.InputError, match="replaced"):
        _ = loaded.devices


@pytest.mark.usefixtures("no_figures")
def test_a_newer_format_is_refused(run):
    run("lcpa", ["lcpa"], out="out")
    with h5py.File("out/results.h5", "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(netsim.InputError, match="format version 99"):
        netsim.load_results("out")


@pytest.mark.usefixtures("no_figures")
def test_points_with_and_without_classes_share_one_table(run):
    sweep = {"downlink.users.classes": [None, {"all": {"share": 1}}]}
    results = run("pra", ["edf"], sweep=sweep, downlink__users__count=2, out="out")
    pd.testing.assert_frame_equal(results.users, netsim.load_results("out").users)
    assert results.users["class"].fillna("none").tolist() == ["none", "none", "all", "all"]


def test_results_stored_in_format_version_1_open_whole():
    stored = Path(__file__).parent / "stored"
    results = netsim.load_results(stored / "version-1.h5")
    for table in TABLES:
        pd.testing.assert_frame_equal(getattr(results, table), pd.read_csv(stored / f"version-1-{table}.csv"))
    publish_report(results, Path("out"), ())
    assert Path("out/figures/downlink-timeline.pdf").exists()


def test_results_stored_in_format_version_2_open_whole():
    stored = Path(__file__).parent / "stored"
    results = netsim.load_results(stored / "version-2.h5")
    for table in (*TABLES, "delays"):
        pd.testing.assert_frame_equal(getattr(results, table), pd.read_csv(stored / f"version-2-{table}.csv"))
    assert [(group.goal.metric, list(group.own)) for group in results.groups] == [
        ("energy_j", ["fairness"]),
        ("classification_error", []),
    ]
    publish_report(results, Path("out"), ())
    drawn = {path.stem for path in Path("out/figures").iterdir()}
    assert drawn >= {"downlink-buffers", "downlink-delays", "downlink-timeline", "uplink-timeline"}


def test_results_stored_in_format_version_3_open_whole():
    stored = Path(__file__).parent / "stored"
    results = netsim.load_results(stored / "version-3.h5")
    for table in ("trials", "summary", "users", "delays", "capacity"):
        written = pd.read_csv(stored / f"version-3-{table}.csv", dtype={"class": "str"}).fillna({"class": ""})
        pd.testing.assert_frame_equal(getattr(results, table), written)
    pd.testing.assert_frame_equal(results.summarise(), results.summary)
    assert not results.outdated


def test_the_figures_of_older_results_show_what_their_tables_do():
    results = netsim.load_results(Path(__file__).parent / "stored" / "version-2.h5")
    means, users = links(results)[0].means, results.users
    drawn = means.query("metric == 'edge_throughput_bps'")
    pooled = users.groupby([*results.about.swept, "policy"], sort=False)["throughput_bps"].quantile(0.05)
    assert drawn["mean"].tolist() == pytest.approx(pooled.tolist())


def test_small_tables_of_users_are_written_as_csv_and_large_ones_on_request(
    run, write, monkeypatch, capsys, no_figures
):
    monkeypatch.setattr("netsim.results.folder.MOST_ROWS", 50)
    small = run("pra", ["edf"], out="out")
    pd.testing.assert_frame_equal(pd.read_csv("out/users.csv"), small.users)
    large = run("pra", ["edf"], trials=2, out="out")
    assert not Path("out/users.csv").exists()
    assert "netsim report out --csv" in capsys.readouterr().err
    assert CliRunner().invoke(app, ["report", "out", "--csv"]).exit_code == 0
    pd.testing.assert_frame_equal(pd.read_csv("out/users.csv"), large.users)
    mine = write("out/users.csv", "mine")
    run("pra", ["edf"], out="out")
    assert mine.read_text() == "mine"


def test_results_load_while_h5py_has_them_open():
    path = Path(__file__).parent / "stored" / "version-1.h5"
    with h5py.File(path) as file:
        assert len(netsim.load_results(path).users) == len(file["users/user"]) == 16


@pytest.mark.parametrize("damage", [b"", b'{"a": {"b', b"\xff\x00", b"[1]"])
def test_a_damaged_ledger_is_rebuilt_and_no_file_is_lost(write, damage):
    def publish(name, text):
        Folder(Path("out")).check([name])
        with Folder(Path("out")).publish(text) as stage:
            (stage / name).write_text(text)

    publish("a.csv", "first")
    write("out/b.csv", "mine")
    write("out/.netsim/written.json", damage)
    for name, text in (("a.csv", "second"), ("b.csv", "third"), ("a.csv", "fourth")):
        publish(name, text)
        assert Path("out", name).read_text() == text
    assert sorted(each.read_text() for each in Path("out/earlier").iterdir()) == ["first", "mine"]
