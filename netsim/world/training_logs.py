"""What `analogues` learns from, which is never what is scored."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from netsim.errors import InputError, blaming
from netsim.readers.formats import files_of
from netsim.readers.trace import Trace
from netsim.runtime.storage import digest
from netsim.scenario.downlink import Downlink
from netsim.scenario.files import File
from netsim.scenario.foresight import BY, TRAIN, AnalogueSettings
from netsim.world.analogues import Analogues, samples_to_hold, windows_of
from netsim.world.movement.traces import check_rate_unit
from netsim.world.predictor import Predictor, Untrained

_RUN = 20  # rows
_MOST_TIMES = 2
_UNLIKE = 10  # times the mean rate
_NEEDS_OTHER_LOGS = (
    "analogues would learn from the very logs that are scored. Name other logs of rates, as in "
    "{use: analogues, train: 'other-logs/*.csv'}"
)


def load_analogues(
    config: Downlink, scored: Trace | None, frame_s: float, past: int, ahead: int, notes: list[str]
) -> Predictor | Untrained:
    """For histories of `past` frames, and forecasts of up to `ahead`."""
    by = config.forecast.by
    assert isinstance(by, AnalogueSettings)
    with blaming(BY):
        samples_to_hold(past + ahead)
        if not by.train:
            if scored:
                raise InputError(_NEEDS_OTHER_LOGS)
            return Untrained(by.draws)
    from netsim.readers.reading import read_rates

    with blaming(TRAIN):
        if (rates := config.users.rates) and (both := _files(by.train) & _files(rates)):
            raise InputError(f"it names {min(both).name}, which is scored too. Train on other logs.")
        logs = read_rates(by.train)
        check_rate_unit(logs, by.train)
        if scored and (name := _in_both(logs, scored)):
            raise InputError(f"it holds a drive of {name}, which is scored too. Train on other logs.")
        samples = windows_of(logs, frame_s, past, ahead)
    notes += [*logs.notes, f"analogues learned from other logs, which have {logs}."]
    if scored and min(means := [_mean_mbps(each) for each in (logs, scored)]) * _UNLIKE < max(means):
        notes.append(
            f"The mean rate of those logs is {means[0]:,.3g} Mbit/s, and that of the scored ones {means[1]:,.3g}. "
            "Forecasts from so unlike a network are poor. Are both in the right unit?"
        )
    return Predictor(Analogues(*samples, frame_s, by.draws), digest("analogues", by.draws, logs.digest))


def _files(file: File) -> set[Path]:
    return {each.resolve() for each in files_of(file.path)}


def _mean_mbps(logs: Trace) -> float:
    return float(logs.values[:, 0] @ logs.step_s / max(logs.step_s.sum(), 1e-9)) / 1e6


def _in_both(logs: Trace, scored: Trace) -> str | None:
    """A scored user with a run of varied rates that is in the logs too, under whatever name or clock.

    A run that comes again and again is the pattern of a made-up log, and tells nothing.
    """
    if min(len(logs.values), len(scored.values)) < _RUN:
        return None
    runs = [sliding_window_view(each.values[:, 0].astype(np.float32).view(np.int32), _RUN) for each in (logs, scored)]
    own, other = (each @ np.random.default_rng(0).integers(2**62, size=_RUN) for each in runs)  # a hash of each run
    known, times = np.unique(own, return_counts=True)
    for row in np.flatnonzero(np.isin(other, known[times <= _MOST_TIMES])):
        if len(set(runs[1][row])) > _RUN / 2:
            return scored.names[scored.first_row.searchsorted(row + _RUN // 2, "right") - 1]
    return None
