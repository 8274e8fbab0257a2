"""ns-2 movement files, as SUMO's traceExporter and BonnMotion write them."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from netsim.errors import InputError
from netsim.readers.trace import Log
from netsim.runtime.opening import opened

_NUMBER = r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)"
_END = r"\s*(?:;.*)?$"
_PLACE = re.compile(rf"\s*\$node_?\((\w+)\)\s+set\s+([XY])_\s+{_NUMBER}{_END}")
_ORDER = re.compile(
    rf'\s*\$ns_?\s+at\s+{_NUMBER}\s+"\s*\\?\$node_?\((\w+)\)\s+setdest\s+{_NUMBER}\s+{_NUMBER}\s+{_NUMBER}\s*"{_END}'
)
_MOVEMENT = re.compile(r"^\s*[^#\s].*(setdest|set\s+[XY]_)", re.IGNORECASE)

_Order = tuple[float, complex, float]
"""From this time on, go to this place at this speed."""


def read_ns2(path: Path) -> Log:
    """The corners of each node's path, as ns-2 would move it."""
    starts, orders = _commands(path)
    if not orders:
        raise InputError(f'{path} has no line such as $ns_ at 0.0 "$node_(0) setdest 300.0 0.0 10.0"')
    for node in orders.keys() | starts.keys():
        if len(starts[node]) < 2:
            raise InputError(f"{path}: node {node} has no `set X_` and `set Y_` to start from")
    end_s = max(order[0] for own in orders.values() for order in own)
    user, rows = array("q"), array("d")
    for number, (node, start) in enumerate(starts.items()):
        for time_s, place in _corners(complex(start["X"], start["Y"]), orders[node], end_s):
            user.append(number)
            rows.extend((time_s, place.real, place.imag))
    found = np.frombuffer(rows).reshape(-1, 3)
    return Log(list(starts), np.frombuffer(user, np.int64), found[:, 0], found[:, 1:], "metres", unbroken=True)


def _commands(path: Path) -> tuple[dict[str, dict[str, float]], dict[str, list[_Order]]]:
    starts: dict[str, dict[str, float]] = defaultdict(dict)
    orders: dict[str, list[_Order]] = defaultdict(list)
    with opened(path) as file:
        for number, line in enumerate(file, 1):
            if (found := _ORDER.match(line)) and float(found[5]) >= 0:
                time, node, x, y, speed = found.groups()
                orders[node].append((float(time), complex(float(x), float(y)), float(speed)))
            elif found := _PLACE.match(line):
                starts[found[1]][found[2]] = float(found[3])
            elif _MOVEMENT.match(line):
                text = "is neither a starting position nor a `setdest` with x, y and a speed"
                raise InputError(f"{path}, line {number}: {line.strip()[:120]!r} {text}")
    return starts, orders


def _corners(place: complex, orders: list[_Order], end_s: float) -> Iterator[tuple[float, complex]]:
    """A node is there from time 0 until it arrives, or until `end_s` if that is later.

    SUMO announces a vehicle by sending it to where it stands, and gives it an order in every step until it leaves.
    """
    orders.sort(key=lambda order: order[0])
    announced = bool(orders) and orders[0][1] == place
    if not announced:
        yield 0.0, place
    for index, (time_s, goal, speed_mps) in enumerate(orders, 1):
        yield time_s, place
        if index == len(orders) > 2 and announced:
            return
        left_s = (orders[index][0] if index < len(orders) else math.inf) - time_s
        if speed_mps and (takes_s := abs(goal - place) / speed_mps):
            if takes_s < left_s:
                yield time_s + takes_s, goal
                end_s = max(end_s, time_s + takes_s)
            place += (goal - place) * min(left_s / takes_s, 1)
    if not announced:
        yield end_s, place
