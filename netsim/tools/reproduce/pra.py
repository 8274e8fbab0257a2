"""Guo and Yang, "Structure of Deep Neural Networks with a Priori Information in Wireless Tasks"."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from netsim.errors import InputError
from netsim.report.style import looks, new_figure
from netsim.results.statistics import difference, excess, student
from netsim.study.api import run
from netsim.tools.reproduce import Reproduction
from netsim.tools.reproduce.pra_training import (
    LADDER,
    PATIENCE_EPOCHS,
    PATIENCE_STEPS,
    STEPS_BETWEEN_TESTS,
    TARGET,
    TEST_SAMPLES,
    Attempt,
    Runs,
    Setting,
)

_USERS = "downlink.users.count"
_TIME = "transmission_time_s"
_METHODS = {"Proposed": "dnn-unsupervised", "Supervised": "dnn-supervised", "Optimal": "optimal", "Baseline": "edf"}
_WINDOWS_S = (5, 15, 30)
# By (1 to 3 Mbyte, sharing), for each window.
_Published = dict[tuple[bool, bool], tuple[int, int, int]]
_TABLE_II: _Published = {(False, True): (2000, 3000, 4000), (False, False): (7000, 10_000, 10_000)}
_TABLE_III: _Published = {
    (False, True): (20, 33, 32),
    (False, False): (59, 80, 60),
    (True, True): (19, 24, 35),
    (True, False): (97, 101, 170),
}
_TOLERATED_OVERLOAD = 0.01


def fig2(
    work: Path,
    trials: int = 100,
    seed: int = 1,
    seeds: int = 3,
    samples: int | None = None,
    epochs: int | None = None,
    jobs: int | None = None,
) -> Reproduction:
    """The four methods against the number of users. A network's value in a trial is its mean over training seeds."""
    _check_counts(seeds=seeds, samples=samples, epochs=epochs)
    policies: list[Any] = [{"use": "edf", "label": "Baseline"}]
    policies += [{"use": "optimal", "label": "Optimal", "method": "interior-point", "rates": "paper"}]
    policies += [
        {
            "use": _METHODS[name],
            "label": f"{name} {each}",
            "train": {"seed": each, "samples": samples, "epochs": epochs},
        }
        for name, each in product(("Proposed", "Supervised"), range(seeds))
    ]
    sweep = {_USERS: [1, 5, 10, 15, 20, 25, 30, 35, 40]}
    results = run("pra", policies=policies, sweep=sweep, trials=trials, seed=seed, jobs=jobs, out=work)
    each_seed = results.trials.assign(method=results.trials["policy"].astype(str).str.split().str[0])
    pooled = each_seed.groupby([_USERS, "method", "trial"]).mean(numeric_only=True)
    rows = []
    for users, method in product(sweep[_USERS], _METHODS):
        own, time = pooled.loc[users, method], student(pooled.loc[users, method][_TIME].to_numpy())
        by_seed = each_seed[(each_seed[_USERS] == users) & (each_seed["method"] == method)].groupby("policy")[_TIME]
        rows.append(
            {"users": users, "method": method, _TIME: time.mean, "ci_low": time.ci_low, "ci_high": time.ci_high}
            | {"best_seed": by_seed.mean().min(), "worst_seed": by_seed.mean().max(), "missed": own["missed"].mean()}
            | {"gap": excess(own["planned_time_s"].to_numpy(), own["plan_bound_s"].to_numpy()).mean}
            | {name: own[name].mean() for name in ("plan_overload", "plan_shortfall")}
        )
    data = pd.DataFrame(rows)
    table = (data.pivot(index="users", columns="method", values=_TIME)[list(_METHODS)] * 1000).round(1)
    notes = [
        f"Mean transmission time per user in ms, over {trials} trials (seed {seed}) and {seeds} training seeds. The "
        "intervals are over trials, for these networks. There are no published values to set beside it.",
        *_fig2_claims({method: pooled.loc[40, method] for method in _METHODS}),
        *results.about.notes,
    ]
    return Reproduction({"time_ms": table.reset_index()}, {"fig2": (_fig2_figure(data), data)}, notes)


def table2(work: Path, seeds: int = 3, samples: int = LADDER[-1], epochs: int = 200) -> Reproduction:
    """The fewest samples with which a network comes within 20% of the optimum."""
    _check_counts(seeds=seeds, samples=samples, epochs=epochs)
    runs = Runs(work, epochs)
    method = (
        f"The fewest training samples, out of {', '.join(str(each) for each in LADDER if each < samples)} and "
        f"{samples}, found by bisection"
    )
    return _table("samples", _TABLE_II, seeds, epochs, method, partial(runs.fewest_samples, most=samples))


def table3(work: Path, seeds: int = 3, samples: int = 16_000, epochs: int = 200) -> Reproduction:
    """The epochs after which a network first comes within 20% of the optimum."""
    _check_counts(seeds=seeds, samples=samples, epochs=epochs)
    runs, counts = Runs(work, epochs), {False: min(samples, 10_000), True: min(samples, 16_000)}
    method = (
        f"The epochs of {counts[False]:,} samples (for 1 to 3 Mbyte: {counts[True]:,} samples and three hidden layers)"
    )
    return _table(
        "epochs", _TABLE_III, seeds, epochs, method, lambda at, shared: runs.run(at, shared, counts[at.mixed_files])
    )


def _table(
    need: str, published: _Published, seeds: int, epochs: int, method: str, measure: Callable[[Setting, bool], Attempt]
) -> Reproduction:
    """`need` is the field of the outcomes to set beside the published values."""
    rows = [
        {
            "file_mbyte": "1 to 3" if mixed else "1",
            "window_s": window_s,
            "sharing": "with" if shared else "without",
            "published": published[mixed, shared][_WINDOWS_S.index(window_s)],
            "seed": seed,
            **asdict(measure(Setting(mixed, window_s, seed), shared)),
        }
        for mixed in dict.fromkeys(mixed for mixed, _ in published)
        for window_s, seed, shared in product(_WINDOWS_S, range(seeds), (True, False))
    ]
    runs = pd.DataFrame(rows)
    cells = runs.assign(needed=runs[need].where(runs["reached"], np.inf)).groupby(list(runs.columns[:4]))
    table = cells.agg(
        median=("needed", "median"),
        least=("needed", "min"),
        most=("needed", "max"),
        gap=("gap", "median"),
        overload=("overload", "median"),
    ).reset_index()
    notes = [
        f"{method}, with which dnn-unsupervised first comes within {TARGET:.0%} of the optimum's time on "
        f"{TEST_SAMPLES} test samples: the median and range over {seeds} training seeds, with the median gap and "
        f"overload at that moment. It is tested every {STEPS_BETWEEN_TESTS} steps. 'not reached' means not within "
        f"{epochs} epochs, or no new best in the last {PATIENCE_EPOCHS} epochs and {PATIENCE_STEPS} steps.",
        *_table_claims(table, need),
    ]
    if len(easy := runs[runs["reached"] & (runs["steps"] <= STEPS_BETWEEN_TESTS)]):
        notes.append(
            f"With a window of {' or '.join(map(str, easy['window_s'].unique()))} s, {len(easy)} runs passed their "
            "very first test. There the target asks for next to no learning, and can't tell the networks apart."
        )
    shown = table.round({"gap": 3, "overload": 3})
    for name in ("median", "least", "most"):
        shown[name] = table[name].map(lambda value: f"{round(value, 2):g}" if np.isfinite(value) else "not reached")
    return Reproduction({f"{need}_needed": shown, "runs": runs.drop(columns="published").round(4)}, {}, notes)


def _table_claims(table: pd.DataFrame, need: str) -> list[str]:
    shared, unshared = (table[table["sharing"] == each].reset_index() for each in ("with", "without"))
    fewer, more = int((shared["median"] < unshared["median"]).sum()), int((shared["median"] > unshared["median"]).sum())
    verdict = "Reproduces in part" if 0 < fewer < len(shared) and not more else _verdict(fewer == len(shared))
    close = int((table["median"] / table["published"]).between(0.5, 2).sum())
    overloaded = int((table["overload"] > _TOLERATED_OVERLOAD).sum())
    notes = [
        f"{verdict}: sharing needs fewer {need}. It does in {fewer} of {len(shared)} settings, and more in {more}.",
        f"{_verdict(close == len(table))}: the published values. {close} of {len(table)} are within a factor of 2.",
    ]
    if overloaded:
        notes.append(
            f"The paper's test looks at time alone. In {overloaded} of {len(table)} rows the plans put over "
            f"{_TOLERATED_OVERLOAD:.0%} of their time above cells' capacity, so their gap flatters them."
        )
    return notes


def _fig2_claims(trials: dict[str, pd.DataFrame]) -> list[str]:
    def versus(method: str) -> tuple[float, float, str]:
        ratio = excess(trials["Proposed"][_TIME].to_numpy(), trials[method][_TIME].to_numpy())
        text = f"With 40 users its time differs by {ratio.mean:+.1%} ({ratio.ci_low:+.1%} to {ratio.ci_high:+.1%})."
        return ratio.mean, difference(trials["Proposed"], trials[method], _TIME).ci_high, text

    above, _, text = versus("Optimal")
    notes = [f"{_verdict(above < TARGET)}: Proposed is close to Optimal, taken as within {TARGET:.0%}. {text}"]
    for method in ("Baseline", "Supervised"):
        _, at_most, text = versus(method)
        notes.append(f"{_verdict(at_most < 0)}: Proposed beats {method}. {text}")
    for name, words in (("missed", "Deadlines missed"), ("plan_overload", "Planned time above cells' capacity")):
        shares = (f"{method} {own[name].mean():.2%}" for method, own in trials.items() if own[name].notna().any())
        notes.append(f"{words} with 40 users: {', '.join(shares)}.")
    return notes


def _fig2_figure(data: pd.DataFrame) -> Figure:
    figure, axes = new_figure()
    for method, look in looks(_METHODS).items():
        own = data[data["method"] == method]
        axes.plot(own["users"], own[_TIME] * 1000, label=f"{method} ({_METHODS[method]})", markersize=4, **look)
        axes.fill_between(
            own["users"], own["ci_low"] * 1000, own["ci_high"] * 1000, color=look["color"], alpha=0.15, lw=0
        )
    axes.set(xlabel="Users", ylabel="Transmission time per user (ms)", ylim=(0, None))
    axes.legend(frameon=False, loc="lower right", ncols=2)
    return figure


def _verdict(holds: bool) -> str:
    return "Reproduces" if holds else "Does not reproduce"


def _check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count < 1:
            raise InputError(f"--{name} should be at least 1, not {count}")
