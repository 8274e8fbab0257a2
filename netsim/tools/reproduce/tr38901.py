"""The large-scale calibration of 3GPP TR 38.901, clause 7.8.1, at 6 GHz."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from netsim.engine.downlink.radio.tracks import all_tracks
from netsim.report.style import new_figure
from netsim.scenario.load import load
from netsim.tools.reproduce import Reproduction, curves
from netsim.tools.reproduce.tr38901_published import PUBLISHED
from netsim.world.downlink import DownlinkModel

_TITLES = {"gain_db": "coupling gain (dB)", "sinr_db": "SINR (dB)"}
_MEAN = "companies' mean"


def tr38901(work: Path, trials: int = 100, seed: int = 1) -> Reproduction:
    users = {name: _drops(name, trials, seed) for name in dict.fromkeys(name for name, _ in PUBLISHED)}
    found = [
        curves.beside(users[name][quantity], published, _MEAN).assign(scenario=name, quantity=quantity)
        for (name, quantity), published in PUBLISHED.items()
    ]
    data = pd.concat(found, ignore_index=True)[
        ["scenario", "quantity", "percentile", "netsim", _MEAN, "least", "greatest"]
    ]
    data["difference"] = data["netsim"] - data[_MEAN]
    table = data.dropna().astype({"percentile": int})
    worst = table["difference"].abs().groupby([table["scenario"], table["quantity"]], sort=False).max()
    notes = [
        f"{len(next(iter(users.values()))):,} users of each bundled scenario, at their arrival, in {trials:,} trials.",
        "The companies' values are those of the 21 who took part in 3GPP's calibration (R1-165974).",
        f"The largest difference from their mean, at every fifth percentile from 5 to 95, is {worst.max():.2f} dB.",
    ]
    shown = table[table["percentile"].isin((5, 50, 95))]
    tables = {"percentiles": shown.round(2), "largest-differences": worst.reset_index().round(2)}
    return Reproduction(tables, {"calibration": (_figure(data), data)}, notes)


def _drops(name: str, trials: int, seed: int) -> pd.DataFrame:
    """The users table's two columns, without running any slots."""
    scenario = load(name, trials=trials, seed=seed).points[0].scenario
    model, parts = DownlinkModel(scenario), []
    for trial in range(scenario.trials):
        for tracks in all_tracks(model.world(trial)):
            at = tracks.start
            parts.append(
                pd.DataFrame({"gain_db": tracks.links.gain_db[at], "sinr_db": 10 * np.log10(tracks.links.sinr[at])})
            )
    return pd.concat(parts)


def _figure(data: pd.DataFrame) -> Figure:
    figure, axes = new_figure(2, 2, (8.4, 6.2), sharey=True)
    for axis, ((name, quantity), own) in zip(
        axes.flat, data.groupby(["scenario", "quantity"], sort=False), strict=True
    ):
        curves.draw(axis, own, _MEAN, "21 companies")
        axis.set(title=name, xlabel=_TITLES[str(quantity)])
    for axis in axes[:, 0]:
        axis.set_ylabel("users below (%)")
    axes[0, 0].legend(frameon=False, loc="upper left")
    return figure
