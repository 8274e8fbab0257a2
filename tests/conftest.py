import compileall
import os
import subprocess
import sys
from pathlib import Path

import pytest

import netsim
from netsim.runtime.children import collect_seldom, idle_quietly
from netsim.scenario.load import load
from netsim.world.models import model_of

DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_configure(config):
    """As pip would. Under PYTHONDONTWRITEBYTECODE, each process that a test starts would spend 0.8 s on the sources."""
    collect_seldom()
    idle_quietly()
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # the same for torch's and scikit-learn's threads
    if not hasattr(config, "workerinput"):  # xdist's workers start later
        for folder in ("netsim", "policies"):
            compileall.compile_dir(config.rootpath / folder, quiet=2)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def own_trainings_and_no_download(tmp_path_factory, monkeypatch):
    """No test, and no example in the docs, writes to the user's cache of trainings or asks the network for MNIST."""
    folder = tmp_path_factory.mktemp("trainings")
    monkeypatch.setenv("NETSIM_TRAININGS", str(folder))
    monkeypatch.setattr("netsim.tasks.mnist.ADDRESS", f"{folder.as_uri()}/")
    return folder


@pytest.fixture(autouse=True)
def own_weight_cache(tmp_path, monkeypatch):
    """Only the weights move: compiled code stays cached where it was."""
    monkeypatch.setattr("netsim.learning.trainer.cache_folder", lambda name: tmp_path / "cache" / name)
    monkeypatch.delenv("NETSIM_DEVICE", raising=False)


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing a report takes a second or two, which tests of what is stored and reused can spare."""
    monkeypatch.setattr("netsim.report.page.draw_figures", lambda *_: [])


@pytest.fixture
def data():
    """Other people's data sets, which are not part of the project."""
    if not DATA.is_dir():
        pytest.skip("the reference data is not here")
    return DATA


@pytest.fixture
def run():
    """netsim.run in this process. Keyword arguments with `__` for the dots are overrides."""

    def run(scenario, policies=None, trials=1, **options):
        overrides = {key.replace("__", "."): options.pop(key) for key in list(options) if "__" in key}
        options = {"jobs": 1, "overrides": overrides | options.pop("overrides", {})} | options
        return netsim.run(scenario, policies=policies, trials=trials, **options)

    return run


@pytest.fixture
def model():
    def model(scenario, link="downlink", **overrides):
        study = load(scenario, overrides={key.replace("__", "."): value for key, value in overrides.items()})
        return model_of(study.points[0].scenario, link)

    return model


@pytest.fixture
def cli():
    def cli(*arguments, **options):
        command = [sys.executable, "-m", "netsim", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=240, **options)

    return cli


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def steady():
    """One cell in which every user gets exactly 10 Mbit/s, or 100,000 bits a slot: 10 MHz at an SNR of 1."""

    def steady(**users):
        cells = {"count": 1, "antennas": 1, "residual_mhz": 10, "residual_sd": 0}
        channel = {"path_loss": {"slope_db": 0}, "edge_snr_db": 0, "fading": "none"}
        return {"downlink": {"cells": cells, "channel": channel, "users": users}}

    return steady
