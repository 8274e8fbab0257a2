"""The players' rules in Pensieve's test: python benchmarks/bitrate_rules.py TRACES SIZES

TRACES is a table trace,time_s,mbit_per_s of its 142 test traces, and SIZES one of its video's bytes, by level.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import netsim

RULES = ["buffer-based", "throughput-based", "mpc"]
VIDEO = {"bitrate_mbps": [0.3, 0.75, 1.2, 1.85, 2.85, 4.3], "segment_s": 4, "buffer_s": 60, "request_delay_ms": 80}


def scores(traces, sizes, folder):
    """The users table. Each user is alone in a cell, with one trace."""
    looped = []
    for name, trace in pd.read_csv(traces).groupby("trace"):
        # A row gives the rate up to its time, of which 95% is payload, and a trace starts again at its end.
        step_s, rate = np.tile(np.diff(trace["time_s"]), 12), np.tile(trace["mbit_per_s"][1:], 12)
        own = pd.DataFrame({"user": name, "cell": name, "time_s": np.cumsum(step_s) - step_s, "rate_mbps": 0.95 * rate})
        looped.append(own[own["time_s"] < 400])
    pd.concat(looped).to_csv(folder / "traces.csv", index=False)
    pd.read_csv(sizes)[:48].to_csv(folder / "sizes.csv", index=False)
    rates = {"path": folder / "traces.csv", "max_gap_s": 60}
    users = {"rates": rates, "stay_s": 350, "video": VIDEO | {"sizes": folder / "sizes.csv"}}
    scenario = {"downlink": {"users": users}, "bounds": False, "sweep": {"downlink.users.video.choose": RULES}}
    results = netsim.run(scenario, policies=["max-rate"], trials=1, jobs=1)
    return results.users.rename(columns={"downlink.users.video.choose": "rule"})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        users = scores(*sys.argv[1:], Path(folder))
    print(users.groupby("rule", sort=False)[["qoe", "bitrate_bps", "stall_s", "startup_s"]].mean())
    qoe = users.pivot(index="user", columns="rule", values="qoe")
    gain = qoe["mpc"] - qoe["buffer-based"]
    print(f"mpc gains {gain.mean():.3f} ± {1.96 * gain.sem():.3f}, and wins on {(gain > 0).sum()} of {len(gain)}")
