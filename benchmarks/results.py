"""Rebuild results/reference: python benchmarks/results.py [--data FOLDER] [NAME...]

The work is done in results/rebuilt, so a run that was stopped carries on. results/README.md says what FOLDER holds.
"""

import argparse
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
PRINTED = "table.txt"


class Recipe(NamedTuple):
    command: str
    """Python's arguments. {out} is the folder to work in, and {data} that of other people's files."""
    kept: tuple[str, ...] = (PRINTED,)
    """Patterns of the files that go to results/reference."""
    mnist: str = ""
    """Its option for a folder that holds MNIST, which it would otherwise download."""


def run(scenario, *figures, options=""):
    kept = "scenario.yaml", "summary.csv", *(f"figures/{name}.png" for name in figures)
    return Recipe(f"-m netsim run {scenario} {options} --out {{out}}", kept)


def measured(scenario, *figures):
    """Without scenario.yaml, which would name that folder."""
    recipe = run(scenario, *figures)
    return recipe._replace(kept=recipe.kept[1:], mnist="--set uplink.mnist={data}/mnist")


def reproduce(name, options=""):
    return Recipe(f"-m netsim reproduce {name} {options} --out {{out}}", ("*.csv", "*.png", "notes.txt"))


RECIPES = {
    "leaderboard": Recipe("benchmarks/leaderboard.py {out}", ("bench.csv", "bench.png", PRINTED)),
    "highway": run("highway", "downlink-scores", "downlink-timeline"),
    "highway-forecasters": run(
        "highway", options="--policy opportunistic --sweep downlink.forecast.by=oracle,radio-map,analogues"
    ),
    "forecast-error": run("forecast-error", "downlink-scores"),
    "city": run("city", "downlink-scores", "downlink-map"),
    "xr": run("xr", "downlink-scores"),
    "hetnet": run("hetnet", "downlink-network"),
    "night": run("night", "downlink-network"),
    "night-load": run("night", "downlink-scores", options="--sweep downlink.users.arrivals_per_s=2,5,10,20,50,100,150"),
    "lcpa-robustness": run("lcpa-robustness"),
    "lcpa-feedback": run("lcpa-feedback", "uplink-scores"),
    "lcpa-skewed": run("lcpa-skewed", "uplink-scores"),
    "lcpa-measured": measured("lcpa-measured"),
    "lcpa-measured-feedback": measured("lcpa-measured-feedback", "uplink-scores"),
    "opportunistic": Recipe("benchmarks/conditions.py opportunistic"),
    "planning-under-load": Recipe("benchmarks/conditions.py load"),
    "video": Recipe("benchmarks/traffic.py video"),
    "nr": Recipe("benchmarks/nr.py highway interference"),
    "controllers": Recipe("benchmarks/controllers.py bound"),
    "learned-planners": Recipe("benchmarks/planners.py"),
    "ppo": Recipe("benchmarks/environments.py agent"),
    "allocators": Recipe("benchmarks/allocators.py"),
    "uplink": Recipe("benchmarks/uplink.py ahead learned online labels"),
    "drives": Recipe("benchmarks/drives.py scores {data}/drives {out}", ("summary.csv", "drives.png")),
    "bitrate-rules": Recipe(
        "benchmarks/bitrate_rules.py {data}/video/hsdpa_test_traces.csv {data}/video/chunk_bytes.csv"
    ),
    "lcpa-table1": reproduce("lcpa-table1", "--channels {data}/lcpa/channels_100_antennas.csv"),
    **{name: reproduce(name) for name in ("cell-pairs", "tr38901", "imt-a", "pra-fig2", "pra-table2", "pra-table3")},
    **{
        name: reproduce(name)._replace(mnist="--mnist {data}/mnist")
        for name in ("lcpa-fig2", "lcpa-fig3b", "lcpa-fig3c")
    },
}


def rebuild(name, data):
    recipe, out, reference = RECIPES[name], ROOT / "results/rebuilt" / name, ROOT / "results/reference" / name
    command = f"{recipe.command} {recipe.mnist}" if data and (data / "mnist").is_dir() else recipe.command
    arguments = [word.format(out=out, data=data) for word in shlex.split(command)]
    printed = subprocess.run([sys.executable, *arguments], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    out.mkdir(parents=True, exist_ok=True)
    (out / PRINTED).write_bytes(printed)
    reference.mkdir(exist_ok=True)
    for pattern in recipe.kept:
        for path in out.glob(pattern):
            shutil.copy(path, reference)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=RECIPES, metavar="NAME")
    parser.add_argument("--data", type=lambda text: Path(text).resolve(), metavar="FOLDER")
    given = parser.parse_args()
    for name in given.names or RECIPES:
        if "{data}" in RECIPES[name].command and not given.data:
            print(f"{name} is left as it is: it needs other people's files. See results/README.md.", flush=True)
        else:
            print(f"Rebuilding {name}", flush=True)
            rebuild(name, given.data)


if __name__ == "__main__":
    main()
