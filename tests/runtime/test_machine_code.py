import os
import pkgutil
import runpy
import subprocess
import sys
import time
from importlib import import_module

import numba
import pytest

import netsim
import netsim_policies
from netsim.runtime import machine_code
from netsim.runtime.progress import COMPILING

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


PROGRAM = """
from netsim.runtime.jit import kernel
from netsim.runtime.struct import Struct

GAIN = 2

class Pair(Struct):
    first: int
    second: int

    @kernel
    def spread(self):
        return self.first - self.second

def describe():
    return "plain"

@kernel
def amplify(x):
    return GAIN * x

@kernel
def answer(pair):
    return amplify(pair.spread())

print(answer(Pair(first=10, second=3)), not answer.stats.cache_hits)
"""


def test_only_an_edit_to_what_is_compiled_compiles_again(write, tmp_path):
    def answer_and_whether_compiled(old="", new=""):
        write("code.py", PROGRAM.replace(old, new))
        code = "import runpy; runpy.run_path('code.py', run_name='netsim.toy')"
        environment = os.environ | {"NETSIM_CACHE": str(tmp_path / "cache")}
        return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True).stdout

    assert answer_and_whether_compiled() == "14 True\n"
    assert answer_and_whether_compiled('"plain"', '"another"  # and lines move down\n') == "14 False\n"
    assert answer_and_whether_compiled("GAIN = 2", "GAIN = 3") == "21 True\n"
    assert answer_and_whether_compiled("self.first - self", "self.first + self") == "26 True\n"
    assert answer_and_whether_compiled("first: int\n    second", "second: int\n    first") == "14 True\n"


def test_a_struct_that_is_defined_again_in_one_process_runs_its_new_code(write, capsys):
    for source in (PROGRAM, PROGRAM.replace("self.first - self", "self.first + self")):
        runpy.run_path(write("code.py", source), run_name="__main__")
    assert capsys.readouterr().out.split()[::2] == ["14", "26"]


def test_none_of_netsims_code_holds_what_a_later_process_could_not_find_it_by():
    unnamed, seen = [], 0
    for package in (netsim, netsim_policies):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            members = [] if module.name.endswith("__main__") else list(vars(import_module(module.name)).values())
            members += [each for owner in members if isinstance(owner, type) for each in vars(owner).values()]
            for function in members:
                if isinstance(function, numba.core.dispatcher.Dispatcher):
                    machine_code.function_ingredients(function.py_func, unnamed)
                    seen += 1
    assert (unnamed, seen > 100) == ([], True)


def test_compiling_prunes_all_other_versions_but_the_last_used_and_files_that_are_long_unused(write, monkeypatch):
    now, last, older = (digit * 32 for digit in "abc")
    kept = {f"{now}/fresh": 29, f"{last}/fresh": 1, "not netsim's/notes": 90}
    days_unused = kept | {f"{now}/stale": 31, f"{last}/stale": 40, f"{older}/fresh": 2}
    for name, days in days_unused.items():
        file = write(f"compiled/{name}", "")
        os.utime(file, (time.time() - days * 86400,) * 2)
    compiled = file.parents[1]
    monkeypatch.setattr(machine_code, "_folder", lambda: compiled / now)
    machine_code._prune.cache_clear()
    runpy.run_path(write("code.py", SOURCE))["double"](1)
    assert [name for name in days_unused if (compiled / name).exists()] == list(kept)


def test_a_first_run_says_once_that_it_compiles_and_a_second_is_silent(tmp_path):
    code = "import netsim; netsim.run('pairs', policies=['wmmse'], trials=1, jobs=1, progress=True)"
    environment = os.environ | {"NETSIM_CACHE": str(tmp_path / "empty")}
    runs = [subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True) for _ in "12"]
    assert [each.stderr for each in runs] == [f"{COMPILING}\n", ""]
