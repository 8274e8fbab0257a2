"""Table I of "Deep Actor-Critic Learning for Distributed Power Control in Wireless Mobile Networks" (Nasir and Guo)."""

from pathlib import Path
from typing import Any

import pandas as pd

from netsim.results import statistics
from netsim.study.api import run
from netsim.tools.reproduce import Reproduction

_LINKS = (40, 60, 100)
_COUNT = "uplink.pairs.count"
_YARDSTICK, _AGENTS = ("wmmse", "present"), ("their agents", "old")
PUBLISHED = {
    ("equal-power", "present"): (0.60, 0.35, 0.17),
    _YARDSTICK: (2.09, 1.68, 1.23),
    _AGENTS: (1.97, 1.58, 1.14),
}
"""Bit/s/Hz a link, by the policy and the channels that it knows."""


def cell_pairs(
    work: Path,
    trials: int = 200,
    seed: int = 1,
    samples: int | None = None,
    epochs: int | None = None,
    jobs: int | None = None,
) -> Reproduction:
    train = {name: value for name, value in (("samples", samples), ("epochs", epochs)) if value is not None}
    runs: dict[str, dict[str, Any]] = {
        "present": {"policies": ["equal-power", "wmmse"], "overrides": {"uplink.csi_delay_s": 0}},
        "old": {"policies": ["wmmse", "sum-rate", {"use": "power-net", "train": train}]},
    }
    found = {}
    for known, options in runs.items():
        results = run(
            "cell-pairs", sweep={_COUNT: _LINKS}, trials=trials, seed=seed, jobs=jobs, out=work / known, **options
        )
        band_hz = 1e3 * results.about.scenario["uplink"]["bandwidth_khz"]
        for policy, own in results.trials.groupby("policy", sort=False):
            rate_bps = own.pivot(index="trial", columns=_COUNT, values="sum_rate_bps")
            found[str(policy), known] = rate_bps / rate_bps.columns / band_hz
    table = pd.DataFrame([row for links in _LINKS for row in _rows(found, links)])
    notes = [
        f"Rates are in bit/s/Hz a link, in 20 cells, over {trials:,} trials of cell-pairs. ± is half a 95% interval.",
        "`channels` are those that a policy knows: the present ones, or those of the last block, 20 ms ago.",
        "`of wmmse` is the rate over that of WMMSE on the present channels, in the same trials or in their table.",
        "equal-power is full power. power-net is trained once, for all three sizes.",
        "Their agents each see only their neighbours. The policies here see all links, as their WMMSE does.",
        "On old channels, sum-rate and power-net also know each path's mean gain and each user's speed.",
    ]
    return Reproduction({"rates": table.round(3)}, notes=notes)


def _rows(found: dict[tuple[str, str], pd.DataFrame], links: int) -> list[dict[str, Any]]:
    published = {method: values[_LINKS.index(links)] for method, values in PUBLISHED.items()}
    yardstick = found[_YARDSTICK][links].to_numpy()
    rows = []
    for method in (*found, _AGENTS):
        row = {"policy": method[0], "channels": method[1], "links": links, "published": published.get(method)}
        if method == _AGENTS:
            rows.append(row | {"of wmmse": published[method] / published[_YARDSTICK]})
            continue
        rate = found[method][links].to_numpy()
        own, excess = statistics.student(rate), statistics.excess(rate, yardstick)
        row |= {"netsim": own.mean, "±": own.ci_high - own.mean}
        rows.append(row | {"of wmmse": 1 + excess.mean, "ratio ±": excess.ci_high - excess.mean})
    return rows
