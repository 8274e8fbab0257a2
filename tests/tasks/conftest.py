import sys

import pytest

from netsim.cli import main

COUNTED = """
import os
from pathlib import Path

import numpy as np
from sklearn.neighbors import NearestCentroid

from netsim.tasks import Classifier, Data

HERE = Path(__file__).parent


class Logged(NearestCentroid):
    def fit(self, x, y):
        with (HERE / "fits.log").open("a") as log:
            log.write(f"{len(y)}\\n")
        if len(y) == int(os.environ.get("DIE_AT", 0)):
            os._exit(9)
        return super().fit(x, y)


class Blobs(Classifier):
    def data(self):
        rng = np.random.default_rng(int((HERE / "seed.txt").read_text()))
        y = rng.integers(4, size=3000)
        return Data.split(rng.normal(size=(3000, 40)) + 0.4 * rng.normal(size=(4, 40))[y], y, test=1 / 3)

    def model(self):
        return Logged()
"""


@pytest.fixture
def blobs(write):
    """Writes the plug-in blobs.py:Blobs. Returns a function that lists the sample count of each fit so far.

    Those on 1,000 samples are left out: by such a short one, netsim knows and times a classifier.
    """
    write("blobs.py", COUNTED)
    write("seed.txt", "0")
    log = write("fits.log", "")
    return lambda: [int(line) for line in log.read_text().split() if line != "1000"]


@pytest.fixture
def command(monkeypatch, capsys):
    """The command line in this process: its exit status and all that it printed."""

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["netsim", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return command
