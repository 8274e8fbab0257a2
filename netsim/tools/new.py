"""Starter files that run as they are."""

import json
import shlex
from pathlib import Path

from netsim.errors import InputError, suggest

# Each kind's class, and the scenario and rivals to try it against.
_PLUG_INS = {
    "scheduler": ("MyScheduler", "pra --policy edf --policy optimal"),
    "planner": ("MyPlanner", "pra --policy edf --policy optimal"),
    "controller": ("MyController", "hetnet --trials 4 --policy proportional-fair"),
    "allocator": ("MyAllocator", "lcpa --policy equal-power --policy lcpa"),
    "learned-planner": ("MyLearnedPlanner", "pra --policy edf --policy optimal"),
    "learned-allocator": ("MyLearnedAllocator", "lcpa --policy equal-power --policy lcpa"),
    "forecaster": ("MyForecaster", "highway --trials 2 --policy proportional-fair --policy opportunistic"),
}
KINDS = ("scenario", *_PLUG_INS)


def write_starter(kind: str, path: Path | None) -> tuple[Path, list[str]]:
    """Returns the file, and the commands to try next."""
    if kind not in KINDS:
        raise InputError(f"there is no starter called {kind!r}. {suggest(kind, KINDS)}")
    suffixes = (".yaml", ".yml") if kind == "scenario" else (".py",)
    path = path or Path(f"my_{kind.replace('-', '_')}")
    path = path if path.suffix else path.with_suffix(suffixes[0])
    if path.suffix not in suffixes:
        raise InputError(f"the file of a {kind} ends in {suffixes[0]}, not in {path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write((Path(__file__).parent / "starters" / f"{kind}.txt").read_text("utf-8"))
    except OSError as error:
        raise InputError(f"{path} was not written: {error.strerror}") from None
    if kind == "scenario":
        return path, [f"netsim {command} {shlex.quote(str(path))}" for command in ("check", "run")]
    name, rivals = _PLUG_INS[kind]
    target = f"{path}:{name}"
    option = "--set downlink.forecast.by=" if kind == "forecaster" else "--policy "
    entry = f"{{use: proportional-fair, controller: {json.dumps(target)}}}" if kind == "controller" else target
    return path, [f"netsim check {shlex.quote(target)}", f"netsim run {rivals} {option}{shlex.quote(entry)}"]
