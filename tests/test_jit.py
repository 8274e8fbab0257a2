import runpy

from netsim.runtime import jit

SOURCE = """
from netsim.runtime.jit import jit

@jit()
def double(x):
    return 2 * x
"""


def test_without_a_writable_cache_code_compiles_and_nothing_is_kept_beside_its_source(write, tmp_path, monkeypatch):
    """What numba keeps there would outlive a change to a function in another file."""
    monkeypatch.setattr(jit, "_folder", lambda: str(write("a file", "") / "cache"))
    assert runpy.run_path(write("install/code.py", SOURCE))["double"](21) == 42
    assert [path.name for path in (tmp_path / "install").iterdir()] == ["code.py"]
