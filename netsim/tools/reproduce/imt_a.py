"""The throughputs of the IMT-Advanced calibration: 3GPP TR 36.814, annex A.2.2, on the models of ITU-R M.2135."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from netsim.report.style import new_figure
from netsim.scenario.load import load
from netsim.study.api import run
from netsim.tools.reproduce import Reproduction, curves
from netsim.tools.reproduce.imt_a_published import CELL_MEAN, PUBLISHED

_SCENARIOS = ("imt-a-uma", "imt-a-umi", "imt-a-rma")
_MEAN = "organisations' mean"


def imt_a(work: Path, trials: int = 40, seed: int = 1, jobs: int | None = None) -> Reproduction:
    found, compared = [], []
    for name in _SCENARIOS:
        downlink = load(name).points[0].scenario.downlink
        assert downlink
        results = run(name, trials=trials, seed=seed, jobs=jobs)
        efficiency = results.users["throughput_bps"] / (downlink.cells.bandwidth_mhz * 1e6)
        curve = curves.beside(efficiency, PUBLISHED.get(name), _MEAN)
        found.append(curve.assign(scenario=name)[["scenario", *curve]])
        cell = {"netsim": results.trials["spectral_efficiency"].mean()}
        cell |= zip((_MEAN, "least", "greatest"), CELL_MEAN.get(name, ()), strict=False)
        compared.append({"scenario": name, "throughput": "a cell's mean"} | cell)
        for row in curve[curve["percentile"].isin((5, 50, 95))].to_dict("records"):
            compared.append({"scenario": name, "throughput": f"users' {row.pop('percentile'):g}th percentile"} | row)
    table = pd.DataFrame(compared)
    table["difference (%)"] = np.round(100 * (table["netsim"] / table[_MEAN] - 1), 1) + 0  # and so never -0
    data = pd.concat(found, ignore_index=True)
    notes = [
        f"Throughputs over the band, in bit/s/Hz, of {len(efficiency):,} users of each scenario, in {trials:,} trials.",
        "The five organisations' values are those that the WINNER+ evaluation group collected.",
        "netsim doesn't hold their values for imt-a-umi.",
    ]
    return Reproduction({"throughputs": table.round(4)}, {"calibration": (_figure(data), data)}, notes)


def _figure(data: pd.DataFrame) -> Figure:
    figure, axes = new_figure(1, len(_SCENARIOS), (9.6, 3.4), sharey=True)
    for axis, (name, own) in zip(axes.flat, data.groupby("scenario", sort=False), strict=True):
        curves.draw(axis, own, _MEAN, "5 organisations")
        axis.set(title=name, xlabel="a user's throughput (bit/s/Hz)", xlim=(0, 0.45))
    axes[0].set_ylabel("users below (%)")
    axes[0].legend(frameon=False, loc="lower right")
    return figure
