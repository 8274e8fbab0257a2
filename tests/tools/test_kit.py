import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

import netsim
from netsim.scenario.source import bundled
from netsim.tools.new import KINDS, write_starter
from netsim.tools.reference import json_schema, reference_page

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("kind", KINDS)
def test_a_starter_runs_as_it_is_and_is_never_overwritten(run, kind):
    path, (check, _) = write_starter(kind, None)
    if kind == "scenario":
        trials = run(path).trials
    elif kind == "forecaster":
        trials = run("pra", ["opportunistic"], downlink__forecast__by=check.split()[-1]).trials
    elif kind == "controller":
        netsim.check_policy(check.split()[-1])
        trials = run("pra", [{"use": "edf", "controller": check.split()[-1]}]).trials
    else:
        target = check.split()[-1]
        netsim.check_policy(target)
        trials = run({"downlink": {}, "uplink": {}}, [target], trials=3).trials
    assert trials.get("missed", trials.get("classification_error")).max() < 0.15
    path.write_text("mine")
    with pytest.raises(netsim.InputError, match="File exists"):
        write_starter(kind, None)
    assert path.read_text() == "mine"


def test_the_package_in_the_docs_installs_and_runs_by_name(cli, write, tmp_path):
    for name, code in re.findall(r'title="(greedy/\S+)"\n(.*?)```', (DOCS / "policies.md").read_text("utf-8"), re.S):
        write(name, code)
    install = ["install", "-q", "--no-index", "--no-deps", "--no-build-isolation", "--target=site", "./greedy"]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    installed = {"env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    assert re.search(r"from netsim_greedy\n +greedy +Serves whoever", cli("list", **installed).stdout, re.S)
    assert "greedy passes" in cli("check", "greedy", **installed).stdout


def test_a_breakpoint_in_a_policy_works_with_one_job(cli, write):
    write(
        "stop.py",
        "import netsim\nclass Stop(netsim.Scheduler):\n def priority(self, slot):\n  breakpoint()\n  return 0",
    )
    done = cli("run", "pra", "--policy=stop.py:Stop", "--jobs=1", input="p len(slot.user) + 1000\nq\n")
    assert "(Pdb) 1040" in done.stdout
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "arguments", [["--help"], ["list"], ["run", "pra", "--policy=edf", "--policy=optimal", "--trials=1"]]
)
def test_everyday_commands_import_nothing_heavy(cli, arguments):
    done = cli(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    heavy = {"torch", "cvxpy", "sklearn"} | ({"numba", "pandas", "matplotlib"} if arguments[0] != "run" else set())
    assert (done.returncode, "typer" in imported, imported & heavy) == (0, True, set())


def test_the_json_schema_takes_real_scenarios_and_refuses_slips():
    validator = jsonschema.Draft202012Validator(json.loads(json_schema()))
    validator.check_schema(validator.schema)
    examples = [
        code
        for page in DOCS.glob("*.md")
        for code in re.findall(r"```yaml.*?\n(.*?)```", page.read_text("utf-8"), re.S)
    ]
    for text in (
        *examples,
        *(path.read_text("utf-8") for path in bundled().values()),
        "downlink: {cells: {residual_mhz: 5, count: null}}",
    ):
        validator.validate(YAML(typ="safe").load(text))
    for slip in ("downlink: {users: {cont: 3}}", "trials: many", "trials: 0", "downlink: {cells: {layout: square}}"):
        assert not validator.is_valid(YAML(typ="safe").load(slip)), slip


def test_the_reference_page_is_current():
    assert (DOCS / "reference.md").read_text("utf-8") == reference_page(), (
        "run: netsim schema --markdown > docs/reference.md"
    )
