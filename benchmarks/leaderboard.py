"""The leaderboard: every built-in policy on each task that suits it, with its defaults and tuned alike.

python benchmarks/leaderboard.py OUT [TASK...]

It also writes each task's best built-ins into its scenario, which is where `netsim bench` finds them.
"""

import sys
from pathlib import Path

import netsim
from netsim.benchmark import suite
from netsim.benchmark.run import run_tasks, tuned
from netsim.benchmark.standings import board_of
from netsim.learning.base import Learned
from netsim.policy import registry
from netsim.report.terminal import print_board
from netsim.runtime import plugins
from netsim.scenario.load import load
from netsim.scenario.merge import label_of
from netsim.scenario.source import bundled, dump
from netsim.study.layout import check

FAIR = {"forget": (1e-4, 0.5, "log"), "average": ["delivered", "capacity"]}
DELAY_AWARE = FAIR | {"violation": (1e-4, 0.5, "log")}
RANGES = {  # The others have no argument, or only some that say how long to search or to train.
    "proportional-fair": FAIR,
    "m-lwdf": DELAY_AWARE,
    "exp-pf": DELAY_AWARE,
    "opportunistic": {"last_frame": (0.2, 1.0), "risk": (0.02, 1.0, "log")},
    "optimal": {"rates": ["expected", "paper"], "guard": [True, False]},
    "range-extension": {"bias_db": (0.0, 20.0)},
    "load-balance": {"period_s": (0.1, 5.0, "log")},
    "switch-off": {"max_load": (0.05, 0.95), "max_wait_s": (0.05, 2.0, "log"), "memory_s": (0.2, 20.0, "log")},
    "soft-reuse": {"boost_db": (0.0, 20.0)},
    "lcpa-online": {"caution": (0.0, 4.0)},
}
LEADERS = 3
HEADING = "# The best built-ins, as benchmarks/leaderboard.py has found them.\n"


def built_ins(task):
    """Their names, and the entries of those that can run this task."""
    for name in (name for noun in ("policy", "controller") for name in registry.registered(noun)):
        entry = suite.entry_of(name)
        if task in suite.tasks_for(entry):
            try:
                check(load(suite.scenario_of(task), policies=[entry]))
                yield name, entry
            except netsim.InputError as error:
                print(f"{name} is left out of {task}: {error}")
    if netsim.Controller in suite.TASKS[task].kinds:
        yield "no-controller", {"use": suite.BASELINE, "label": "no-controller"}


def entries_for(task, out):
    """A tuned policy keeps its defaults' row too, as those may be better on the benchmark's own worlds."""
    for name, entry in built_ins(task):
        yield entry
        if name in RANGES:
            print(f"Tuning {name} for {task}", file=sys.stderr)
            if label_of(best := tuned(task, entry, RANGES[name], out / "work" / name, progress=False)) != name:
                yield best


def learns(entry):
    return issubclass(plugins.load(registry.reference(entry["use"])).value, Learned)


def leaders(standing, entries):
    """The best, and the next few that need no training."""
    by_label = {label_of(entry): entry for entry in entries}
    best_of_each = {}
    for label in standing.ranking.order:
        if not best_of_each or not learns(by_label[label]):
            best_of_each.setdefault(label.removesuffix("-tuned"), label)
    return [by_label[label] for label in best_of_each.values()][:LEADERS]


def write_leaders(task, entries):
    path = bundled()[suite.scenario_of(task)]
    lines = [f"  - {dump(entry['use'] if len(entry) == 1 else entry, inline=True)}\n" for entry in entries]
    path.write_text("".join([path.read_text("utf-8").partition(HEADING)[0], HEADING, "policies:\n", *lines]), "utf-8")


def main(out, *tasks):
    entries = {task: list(entries_for(task, Path(out))) for task in tasks or suite.TASKS}
    standings = run_tasks({}, entries, Path(out), progress=True)
    print_board(board_of(standings))
    for task, standing in standings.tasks.items():
        write_leaders(task, leaders(standing, entries[task]))


if __name__ == "__main__":
    main(*sys.argv[1:])
