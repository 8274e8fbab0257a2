import re
from pathlib import Path

import pytest

import netsim
from netsim.cli.options import results_folder
from netsim.report.page import publish_report
from netsim.runtime.progress import COMPILING


def test_run_compares_both_links_and_stores_the_tables(cli):
    done = cli(
        "run", "roadside", "--trials", 8, *(f"--policy={name}" for name in ("edf", "optimal", "lcpa", "max-min"))
    )
    assert (done.returncode, done.stderr.removeprefix(f"{COMPILING}\n")) == (0, "")
    assert re.search(r"optimal \* +1\d\d\.\d ± \d\.\d .* \+4\d\.\d+ ± .* 0 \(0–\d\.\d\) ", done.stdout)
    assert re.search(r"lcpa \* +\d\.\d+ ± ", done.stdout)
    assert {"trials.csv", "summary.csv", "results.h5", "scenario.yaml"} <= {
        path.name for path in Path("results/roadside").iterdir()
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["roadsid"], "Did you mean 'roadside'"),
        (["pra", "--set", "downlink.user.count=3"], "Did you mean 'users'"),
        (["pra", "--set", "trials"], "key=value"),
        (["pra", "--sweep", "downlink.users.count=10,0"], "at least 1"),
        (["pra", "--policy", "EDF"], "Did you mean 'edf'"),
    ],
)
def test_bad_input_gets_one_line_status_2_and_no_results(cli, arguments, message):
    done = cli("run", *arguments)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr
    assert not Path("results").exists()


def test_no_scenario_writes_to_the_tracked_results_by_default():
    folders = [results_folder(name).as_posix() for name in ("pra", "reference", "Reference")]
    assert folders == ["results/pra", "results/reference-run", "results/Reference-run"]


def test_list_names_scenarios_and_policies_by_link(cli):
    order = r"Scenarios.* roadside .*Downlink.* optimal .*Uplink.* water-filling .*Classifiers.* svm-digits "
    assert re.search(order, cli("list").stdout, re.S)


def test_a_painter_draws_the_report_that_the_command_itself_would(cli):
    assert cli("run", "lcpa", "--trials", 2, "--policy", "equal-power", "--out", "out").returncode == 0
    publish_report(netsim.load_results("out"), Path("again"), ())
    assert Path("out/report.html").read_bytes() == Path("again/report.html").read_bytes()
