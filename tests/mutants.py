"""Plant random one-line faults, one at a time, in a copy of the project, and see whether the tests notice.

cosmic-ray makes the faults. Its own runner would edit the working tree, and try all of its thousands.
"""

import argparse
import ast
import contextlib
import difflib
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from cosmic_ray import plugins
from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code

from netsim.runtime.storage import cache_folder

ROOT = Path(__file__).parents[1]
# The slips that people make. Others, such as << for +, would fail at once and flatter the tests.
OPERATORS = [
    *(f"ReplaceBinaryOperator_{each}" for each in ("Add_Sub", "Sub_Add", "Mul_Div", "Div_Mul")),
    *(f"ReplaceComparisonOperator_{each}" for each in ("Lt_LtE", "LtE_Lt", "Gt_GtE", "GtE_Gt", "Eq_NotEq", "NotEq_Eq")),
    *("ReplaceAndWithOr", "ReplaceOrWithAnd", "ReplaceUnaryOperator_Delete_USub", "ReplaceUnaryOperator_Delete_Not"),
    *("NumberReplacer", "AddNot"),
]
# For each package, the tests that are run, the likeliest to notice first.
TESTS = {
    "engine": "textbook engine policies envs test_invariants.py link world report study",
    "link": "link textbook engine/test_subbands.py policies world",
    "world": "world textbook engine scenario readers policies test_invariants.py learning",
    "results": "results report study",
}
TIME_LIMIT_S = 900  # a fault may make an endless loop


class Mutant(NamedTuple):
    path: Path
    line: int
    source: str

    def __str__(self):
        before = (ROOT / self.path).read_text().splitlines()
        changed = [each for each in difflib.ndiff(before, self.source.splitlines()) if each[0] in "+-"]
        return "\n    ".join([f"{self.path}:{self.line}", *(f"{each[0]} {each[1:].strip()}" for each in changed)])


def sample(seed):
    """Mutants in a random order. Each line that can have a fault is equally likely."""
    lines = {}
    for path in sorted(path for package in TESTS for path in (ROOT / "netsim" / package).rglob("*.py")):
        nodes = list(ast_nodes(get_ast(path.read_text())))
        for name in OPERATORS:
            operator = plugins.get_operator(f"core/{name}")()
            places = (start for node in nodes for start, _ in operator.mutation_positions(node))
            for occurrence, (line, _) in enumerate(places):
                lines.setdefault((path, line), []).append((operator, occurrence))
    rng = random.Random(seed)
    for path, line in rng.sample(sorted(lines), len(lines)):
        source = mutate_code(path.read_text(), *rng.choice(lines[path, line]))
        with contextlib.suppress(SyntaxError):  # such as `not` before :=
            ast.parse(source)
            yield Mutant(path.relative_to(ROOT), line, source)


def first_failure(mutant, tests=None):
    """The test that notices it, or None."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "project")
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "site", "build", "*.egg-info"))
        Path(scratch, "shared").symlink_to(ROOT.parent / "shared")  # or the tests on reference data are skipped
        (copy / mutant.path).write_text(mutant.source)
        shutil.move(copy / "scenarios", copy / "policies/netsim_scenarios")
        paths = os.pathsep.join(map(str, (copy, copy / "policies")))
        environment = os.environ | {"PYTHONPATH": paths, "NETSIM_CACHE": f"{scratch}/cache", "OMP_NUM_THREADS": "1"}
        if (warm := cache_folder("compiled")).is_dir():  # then only what the fault changes is compiled
            shutil.copytree(warm, Path(scratch, "cache", "compiled"))
        folders = (tests or TESTS[mutant.path.parts[1]]).split()
        command = [sys.executable, "-m", "pytest", "-qx", "--tb=no", *(f"tests/{each}" for each in folders)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True}
        with subprocess.Popen(command, cwd=copy, env=environment, **options) as process:
            try:
                output = process.communicate(timeout=TIME_LIMIT_S)[0].splitlines()
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                return "the time limit"
        named = [each.split(" - ")[0] for each in output if each.startswith(("FAILED", "ERROR"))]
        return (named or [f"the exit status {process.returncode}"])[0] if process.returncode else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--only", type=int, nargs="+", help="just these numbers of the sample")
    parser.add_argument("--tests", help="what to run under tests/, in place of the package's usual ones")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--list", action="store_true", help="show the sample, and run nothing")
    arguments = parser.parse_args()
    mutants = dict(zip(range(arguments.count), sample(arguments.seed), strict=False))
    numbers = arguments.only or list(mutants)
    print(f"--seed {arguments.seed}", flush=True)
    if arguments.list:
        print("\n".join(f"{number}. {mutants[number]}" for number in numbers))
        return

    def is_caught(number):
        start, failure = time.monotonic(), first_failure(mutants[number], arguments.tests)
        verdict = f"caught by {failure}" if failure else "SURVIVED"
        print(f"{number}. {mutants[number]}\n    {verdict}, in {time.monotonic() - start:.0f} s", flush=True)
        return bool(failure)

    with ThreadPoolExecutor(arguments.jobs) as pool:
        caught = sum(pool.map(is_caught, numbers))
    print(f"The tests caught {caught} of {len(numbers)}. Read each survivor: it may change nothing.")


if __name__ == "__main__":
    main()
