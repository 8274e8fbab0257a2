from pathlib import Path

import pandas as pd
import pytest

COUNTING = """
import os
import signal
import time
from pathlib import Path

import netsim
from knobs import SHARE


class Counting(netsim.PowerAllocator):
    '''Notes each call in a file. At call `at` it sends a signal, once, to its own process.'''

    def __init__(self, log, part=1.0, wait_s=0.0):
        self.log, self.part, self.wait_s = log, part, wait_s

    def allocate(self, uplink):
        time.sleep(self.wait_s)
        with open(self.log, "a") as log:
            log.write(f"{os.getpid()}\\n")
        trap = Path(self.log + ".trap")
        if trap.exists() and len(Path(self.log).read_text().split()) >= int((order := trap.read_text().split())[0]):
            try:
                trap.unlink()
            except FileNotFoundError:
                pass
            else:
                os.kill(os.getpid(), getattr(signal, order[1]))
        return [20 * SHARE * self.part, self.rng.uniform()]
"""


class Counter:
    """A plug-in file that tells how many trials were really computed."""

    def __init__(self, write):
        self.file, self.knobs = write("code/counting.py", COUNTING), write("code/knobs.py", "SHARE = 0.5\n")
        self.log = write("calls.log", "")

    def entry(self, **arguments):
        return {"use": f"{self.file}:Counting", "log": str(self.log), **arguments}

    def trap(self, call, signal):
        Path(f"{self.log}.trap").write_text(f"{call} {signal}")

    def take(self):
        """The process of each call since the last time."""
        calls = self.log.read_text().split()
        self.log.write_text("")
        return calls


@pytest.fixture
def counter(write):
    return Counter(write)


@pytest.fixture
def assert_same():
    def assert_same(first, second):
        for table in ("trials", "summary", "users", "devices"):
            left, right = (
                getattr(each, table).drop(columns="decision_time_s", errors="ignore") for each in (first, second)
            )
            pd.testing.assert_frame_equal(left, right, check_exact=True)

    return assert_same
