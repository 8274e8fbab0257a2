"""Timing something at its usual size and at ten times that, for the scripts that print such tables."""

import re
import subprocess
import sys
import tempfile
import time
from functools import partial

SIZES = (1, 10)
SHORT_RUN = "run pra --policy edf --policy optimal"


def seconds(function, clock=time.process_time):
    start = clock()
    function()
    return clock() - start


def command_s(*arguments, env=None):
    """The wall-clock time of a netsim command, in an empty folder, so that it finds no results to reuse."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "netsim", *map(str, arguments)]
        run = partial(subprocess.run, command, cwd=folder, env=env, check=True, capture_output=True)
        return seconds(run, time.perf_counter)


def table(heading, rows, only=""):
    """Each row has a function from the size to seconds. `only` is a pattern for the rows' titles."""
    chosen = [title for title in rows if re.search(only, title)]
    if chosen:
        print(f"\n| {heading} | usual | ten times | ratio |\n|---|---|---|---|")
    for title in chosen:
        usual, large = map(rows[title], SIZES)
        print(f"| {title} | {_text(usual)} | {_text(large)} | {large / usual:.1f} |", flush=True)


def _text(time_s):
    return f"{time_s:.3g} s" if time_s >= 1 else f"{1000 * time_s:.3g} ms"
