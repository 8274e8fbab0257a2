"""Every policy and every feature of a scenario, at its usual size and at ten times that, as Markdown tables.

python benchmarks/features.py python [PATTERN]     # CPU time for a trial, through netsim.run
python benchmarks/features.py commands [PATTERN]   # wall-clock time of `netsim run` for two trials and their report
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

from sizes import command_s, seconds, table
from threadpoolctl import threadpool_limits

import netsim

FAIR = "proportional-fair"
SPREAD = {"uniform": [20, 120]}
FAST_SLOTS = {"slot_ms": 1, "slots_per_frame": 100}
FRAMES = {"interval_ms": {"exponential": 10}, "size_byte": 14_000, "budget_ms": 50}


def files(size, users=(), **downlink):
    mixed = {"count": 40 * size, "file_mbyte": {"uniform": [2, 9]}, "deadline_s": {"uniform": [12, 40]}}
    return {"downlink": {"cells": {"count": 4 * size, "antennas": 4}, "users": mixed | dict(users), **downlink}}


def scaled(name, size, cells, users, stay=(), **downlink):
    """A bundled scenario with `size` times so many cells and users."""
    grown = {"cells": {"count": cells * size, **downlink.pop("sites", {})}, "users": {"count": users * size}}
    grown["users"].update(stay)
    return {"extends": name, "downlink": grown | downlink}


def subbands(size, model):
    """Heavy packets, so that it matters which subband is granted first."""
    cells, link = {"bandwidth_mhz": 40, "residual_mhz": 40}, {"model": model, "subbands": 17 * size}
    users = {"count": 40, "stay_s": 2, "packets": FRAMES}
    return {"clock": FAST_SLOTS, "downlink": {"cells": cells, "users": users, "link": link}}


def arrivals(size, **downlink):
    users = {"arrivals_per_s": 2 * size, "duration_s": 30, "warmup_s": 10}
    return {"extends": "highway", "downlink": {"cells": {"count": 6 * size}, "users": users, **downlink}}


def night(size):
    users = {"arrivals_per_s": 10 * size, "duration_s": 10, "warmup_s": 1}
    return {"extends": "night", "downlink": {"cells": {"count": 7 * size, "wrap_around": False}, "users": users}}


def devices(size, each=2, antennas=8, device=(), **uplink):
    listed = [{"task": task, "count": each * size, "distance_m": SPREAD, **dict(device)} for task in ("cnn", "svm")]
    return {"uplink": {"antennas": antennas * size, "devices": listed, **uplink}}


def labels(size, measure):
    held = ([0, 1, 2], [3, 4, 5, 6], [6, 7, 8, 9])
    listed = [{"task": "svm", "labels": each, "count": 2 * size, "distance_m": SPREAD} for each in held]
    return {"extends": "lcpa-skewed", "uplink": {"measure": measure, "devices": listed}}


def pairs(size, **settings):
    return {"extends": "pairs", "uplink": {"pairs": {"count": 100 * size, **settings}}}


def links(size):
    return {"extends": "cell-pairs", "uplink": {"duration_s": 0.1, "pairs": {"count": 100 * size, "cells": 20 * size}}}


def controlled(name):
    return {"use": FAIR, "controller": name}


def each_of(policies, scenario, title=""):
    return {f"{title}`{name}`": (scenario, name) for name in policies.split()}


OPEN = {"wrap_around": False}  # as only some numbers of sites can wrap around
macro = partial(scaled, "urban-macro", cells=7, users=210, sites=OPEN)
hetnet = partial(scaled, "hetnet", cells=7, users=630, stay={"stay_s": 0.5}, sites=OPEN)
video = partial(scaled, "video", cells=4, users=40, stay={"stay_s": 30})
LADDER = {"stay_s": 30, "video": {"bitrate_mbps": [0.5, 1, 2, 4], "choose": "mpc"}}
RULES = f"edf round-robin max-rate {FAIR} optimal opportunistic price-net"
SOLVERS = "lcpa lcpa-mm lcpa-asymptotic water-filling max-min sum-rate wmmse equal-power"

# For each heading: a title, with a function from the size to a scenario, and the policy.
FEATURES = {
    "files: 4 cells, 40 users": each_of(RULES, files)
    | {
        "with bounds": (lambda size: files(size) | {"bounds": True}, "edf"),
        "8 subbands, with bounds": (lambda size: files(size, link={"subbands": 8}) | {"bounds": True}, FAIR),
    },
    "30 s of `highway`: 6 cells": {
        f"`optimal`, forecasts by `{by}`": (
            partial(arrivals, forecast={"by": by} | dict.fromkeys(("gain_error_db", "bandwidth_error"), 0)),
            "optimal",
        )
        for by in ("oracle", "persistence", "radio-map", "analogues")
    },
    "30 s of video: 4 cells, 40 users": each_of(f"{FAIR} optimal opportunistic", video, "video, ")
    | {"video, bitrates by `mpc`": (partial(video, stay=LADDER), FAIR)},
    "2 s of packets: 4 cells, 56 users": each_of(
        "edf m-lwdf exp-pf max-weight srpt",
        partial(scaled, "packets", cells=4, users=56, stay={"stay_s": 2}),
        "packets, ",
    ),
    "17 subbands": {
        "subbands at Shannon's rate": (partial(subbands, model="shannon"), FAIR),
        "subbands on NR": (partial(subbands, model="nr"), FAIR),
    },
    "7 sites, 210 users": {
        "`urban-macro`": (macro, FAIR),
        "handover": (partial(macro, stay={"speed_mps": 30}, handover={}), FAIR),
        "interference by load": (partial(macro, channel={"interference": "load"}), FAIR),
        "NR": (partial(macro, stay={"stay_s": 0.5}, link={"model": "nr"}), FAIR),
        "`imt-a-uma`": (
            partial(scaled, "imt-a-uma", cells=7, users=210, stay={"stay_s": 0.5, "warmup_s": 0.1}, sites=OPEN),
            "round-robin",
        ),
    },
    "7 sites with 84 small cells": {"small cells": (hetnet, FAIR)}
    | {f"`{name}`": (hetnet, controlled(name)) for name in ("range-extension", "load-balance", "soft-reuse")}
    | {"`switch-off`, with energy": (night, controlled("switch-off"))},
    "4 devices, 8 antennas": each_of(SOLVERS, devices)
    | {f"`lcpa` under `{name}`": (partial(devices, receiver=name), "lcpa") for name in ("zf", "mmse")}
    | {
        "`lcpa` in 10 blocks, with bounds": (lambda size: devices(size, coherence_s=0.5) | {"bounds": True}, "lcpa"),
        "`lcpa-online`, with feedback": (partial(devices, feedback={"every_s": 0.5}), "lcpa-online"),
    },
    "40 devices, 8 antennas": {"`lcpa-ahead` in 10 blocks": (partial(devices, each=20, coherence_s=0.5), "lcpa-ahead")},
    "6 devices with labels": {
        "labels, `lcpa`": (partial(labels, measure=False), "lcpa"),
        "labels, with the SVM trained": (partial(labels, measure=True), "lcpa"),
    },
    "100 pairs": each_of("sum-rate wmmse max-min power-net", pairs, "pairs, ")
    | {"pairs, `sum-rate` with caps of 0.01 mW": (partial(pairs, max_power_mw=0.01), "sum-rate")}
    | each_of("sum-rate wmmse", links, "5 blocks in 20 cells, "),
}


def whole(scenario, policy, size):
    return {"seed": 77, "bounds": False, **scenario(size), "policies": [policy]}


def python(scenario, policy, size):
    run = partial(netsim.run, whole(scenario, policy, size), jobs=1, progress=False)
    run(trials=1)  # compiles and trains
    once_s = seconds(partial(run, trials=1))
    trials = min(int(0.5 / once_s), 100)
    return once_s if trials < 2 else seconds(partial(run, trials=trials)) / trials


def commands(scenario, policy, size):
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "feature.yaml")).write_text(json.dumps(whole(scenario, policy, size)))
        return command_s("run", file, "--trials=2")


if __name__ == "__main__":
    measure, *only = {"python": python, "commands": commands}[sys.argv[1]], *sys.argv[2:]
    threadpool_limits(1)
    for heading, rows in FEATURES.items():
        table(heading, {title: partial(measure, *row) for title, row in rows.items()}, *only)
