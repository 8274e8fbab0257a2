import os
import runpy
import subprocess
import sys

import numba
import pytest

from netsim.runtime import machine_code

SOURCE = """
from netsim.runtime.jit import jit

@jit
def double(x):
    return 2 * x
"""


def test_without_a_writable_cache_code_compiles_and_nothing_is_kept_beside_its_source(write, tmp_path, monkeypatch):
    """What numba keeps there would outlive a change to a function in another file."""
    monkeypatch.setattr(machine_code, "_folder", lambda: write("a file", "") / "cache")
    assert runpy.run_path(write("install/code.py", SOURCE))["double"](21) == 42
    assert [path.name for path in (tmp_path / "install").iterdir()] == ["code.py"]


@pytest.fixture
def compiles(write, tmp_path, monkeypatch):
    """Whether a new process would have to compile."""
    monkeypatch.setattr(machine_code, "_folder", lambda: tmp_path / "cache")
    source = write("code.py", SOURCE)

    def compiles():
        double = runpy.run_path(source, run_name="__main__")["double"]
        assert double(21) == 42
        return not double.stats.cache_hits

    return compiles


@pytest.mark.parametrize("damage", [lambda _: b"", lambda code: code[:-9], lambda code: code.replace(b"ELF", b"elf")])
def test_damaged_machine_code_is_compiled_again(compiles, tmp_path, damage):
    assert [compiles(), compiles()] == [True, False]
    (file,) = (each for each in (tmp_path / "cache").iterdir() if each.suffix != ".lock")
    file.write_bytes(damage(file.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_machine_code_is_not_shared_between_kinds_of_cpu(compiles, monkeypatch):
    assert compiles()
    monkeypatch.setattr(numba.core.codegen.JITCPUCodegen, "magic_tuple", lambda _: ("another", "cpu", ""))
    assert [compiles(), compiles()] == [True, False]


def test_without_numbas_compiler_the_numbers_are_the_same(run):
    scenario = {"downlink": {"users": {"count": 3, "deadline_s": 3}}, "policies": ["proportional-fair", "optimal"]}
    code = f"import netsim; print(netsim.run({scenario}, trials=1).users['completion_time_s'].tolist())"
    plain = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True
    )
    assert (plain.stdout, plain.stderr) == (f"{run(scenario).users['completion_time_s'].tolist()}\n", "")
