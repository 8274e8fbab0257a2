"""What is installed, as far as it can change a number."""

import functools
import sys
from collections.abc import Iterable
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from netsim.runtime.storage import digest, file_digest

_LIBRARIES = ("numpy", "scipy", "numba", "simpy", "highspy", "cvxpy", "clarabel", "torch", "scikit-learn", "pandas")


@functools.cache
def libraries() -> dict[str, str]:
    return {"python": "{}.{}".format(*sys.version_info)} | {name: version(name) for name in _LIBRARIES}


@functools.cache
def source_digest(name: str) -> str:
    """Of a top-level package or module. Read once, as the process keeps running the code that it first imported."""
    spec = find_spec(name)
    if spec is None:
        return "none"
    files = [file for folder in spec.submodule_search_locations or () for file in sorted(Path(folder).rglob("*.py"))]
    return digest([file_digest(file) for file in files or [Path(spec.origin or "")]])[:12]


def installation(packages: Iterable[str] = ()) -> dict[str, str]:
    """The libraries' releases, without a build such as `+cpu`, and the source of netsim and of these packages."""
    releases = {name: each.partition("+")[0] for name, each in libraries().items()}
    return releases | {name: source_digest(name) for name in sorted({"netsim", "netsim_policies", *packages})}
