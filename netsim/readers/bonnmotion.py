"""BonnMotion's own format: a line for each node, with its waypoints `t x y t x y ...`."""

from pathlib import Path

import numpy as np

from netsim.arrays import FloatArray
from netsim.errors import InputError
from netsim.readers.trace import Log
from netsim.runtime.opening import opened
from netsim.scenario.traffic import MAX_SECONDS


def read_bonnmotion(path: Path) -> Log:
    """BonnMotion writes no waypoint for a last pause, so each node stays where it is until the file's last time."""
    nodes, width = [], 3
    with opened(path) as file:
        for number, line in enumerate(file, 1):
            if (text := line.strip()) == "#3D":
                width = 4
            elif text and not text.startswith("#"):
                nodes.append(_waypoints(text, width, f"{path}, line {number}"))
    if not nodes:
        raise InputError(f"{path} holds no positions")
    end_s = max(each[-1, 0] for each in nodes) or MAX_SECONDS  # the model Static has only time 0
    nodes = [np.vstack([each, [end_s, *each[-1, 1:]]]) for each in nodes]
    user = np.repeat(np.arange(len(nodes)), [len(each) for each in nodes])
    rows = np.concatenate(nodes)
    # Every file counts its nodes from 0, so their names start with its own.
    names = [f"{path} node {node}" for node in range(len(nodes))]
    return Log(names, user, rows[:, 0], rows[:, 1:], "metres", unbroken=True)


def _waypoints(line: str, width: int, place: str) -> FloatArray:
    """[waypoint, 3]: the time, x and y."""
    try:
        numbers = np.array(line.split(), float)
    except ValueError as error:
        raise InputError(f"{place}: {str(error)[:120]}. Write numbers with decimal points, between spaces.") from None
    if len(numbers) % width or not np.isfinite(numbers).all() or (np.diff(numbers[::width], prepend=0) < 0).any():
        form = "`t x y z`" if width == 4 else "`t x y`, or `t x y z` below a first line #3D"
        raise InputError(f"{place}: a node's line should hold its waypoints in order of time, each as {form}")
    return numbers.reshape(-1, width)[:, :3]
