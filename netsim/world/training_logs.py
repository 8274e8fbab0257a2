"""What `analogues` learns from, which is never what is scored."""

import numpy as np

from netsim.errors import InputError, blaming
from netsim.readers.trace import Trace
from netsim.runtime.storage import digest
from netsim.scenario.foresight import BY, TRAIN, AnalogueSettings
from netsim.world.analogues import Analogues, samples_to_hold, windows_of
from netsim.world.movement.traces import check_rate_unit
from netsim.world.predictor import Predictor, Untrained

_NEEDS_OTHER_LOGS = (
    "analogues would learn from the very logs that are scored. Name other logs of rates, as in "
    "{use: analogues, train: 'other-logs/*.csv'}"
)


def load_analogues(
    by: AnalogueSettings, scored: Trace | None, frame_s: float, past: int, ahead: int, notes: list[str]
) -> Predictor | Untrained:
    """For histories of `past` frames, and forecasts of up to `ahead`."""
    with blaming(BY):
        samples_to_hold(past + ahead)
        if not by.train:
            if scored:
                raise InputError(_NEEDS_OTHER_LOGS)
            return Untrained(by.draws)
    from netsim.readers.reading import read_rates

    with blaming(TRAIN):
        logs = read_rates(by.train)
        check_rate_unit(logs, by.train)
        known = _drives(logs)
        if both := [name for rows, name in _drives(scored).items() if rows in known] if scored else []:
            raise InputError(f"it holds a drive of {both[0]}, which is scored too. Train on other logs.")
        samples = windows_of(logs, frame_s, past, ahead)
    notes += [*logs.notes, f"analogues learned from other logs, which have {logs}."]
    return Predictor(Analogues(*samples, by.draws), digest("analogues", by.draws, logs.digest))


def _drives(trace: Trace) -> dict[bytes, str]:
    """Users' names by the rates of their drives, so that a copy is known under any name or clock.

    A steady rate is left out, as two made-up logs may well share one.
    """
    rates = np.split(trace.values[:, 0].astype(np.float32), trace.first_row[1:-1])
    return {each.tobytes(): name for each, name in zip(rates, trace.names, strict=True) if len(np.unique(each)) > 2}
