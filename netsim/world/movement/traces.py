"""Whether a trace fits its scenario, and what a reader of the results should know of it."""

from collections.abc import Iterator

import numpy as np

from netsim.errors import InputError
from netsim.readers.trace import Trace
from netsim.scenario.distributions import mean_of
from netsim.scenario.downlink import MAX_CELLS
from netsim.scenario.files import File
from netsim.scenario.schema import Scenario
from netsim.scenario.users import MAX_USERS, Users

_SHORT_DRIVE_S = 1.0
_MOST_MPS = 1000
_LEAST_BPS, _MOST_BPS = 1000, 20e9  # the latter is IMT-2020's peak


def check_trace(trace: Trace, scenario: Scenario, cells: int, has_files: bool) -> Iterator[str]:
    assert scenario.downlink
    users = scenario.downlink.users
    if not (trace.leaves_s - trace.appears_s >= scenario.clock.slot_s).any():
        text = "A drive ends at its last row, or at a gap of over max_gap_s, so each needs two."
        raise InputError(f"no user stays for as long as a slot. {text}")
    _check_units(trace, users)
    if cells > MAX_CELLS or len(trace.first_drives) > MAX_USERS:
        raise InputError(f"it passes the limit of {MAX_CELLS:,} cells or {MAX_USERS:,} users")
    if not (users.count or users.arrivals_per_s):
        appears_s, leaves_s = trace.appears_s[trace.first_drives], trace.leaves_s[trace.first_drives]
        at_once = (np.searchsorted(appears_s, appears_s + scenario.stay_s) - np.arange(len(appears_s))).max()
        if fault := scenario.too_large(appears_s[-1], int(at_once)):
            raise InputError(f"{fault}. Are its times in seconds? With `count`, trials draw windows from it.")
        if users.warmup_s > appears_s[-1]:
            raise InputError("no user appears after it, so none would be scored", "downlink.users.warmup_s")
        is_cut = appears_s + scenario.stay_s - users.grace_s > leaves_s
        at_the_end = np.count_nonzero(is_cut & (leaves_s == trace.leaves_s.max()) & (appears_s < leaves_s))
        if scenario.downlink.forecast.by == "oracle":
            if at_the_end > 1 and has_files:
                yield (
                    f"The end of the trace cuts the deadlines of up to {at_the_end:,} users to one moment, so a policy "
                    "that defers work may miss them. With `count` or `arrivals_per_s`, they don't fall together."
                )
        elif is_cut.any():
            yield (
                f"The drives of up to {is_cut.sum():,} users end before their deadlines. Only the oracle knows of that "
                "in advance, so a policy that defers their work misses it."
            )
        if (later := np.count_nonzero(np.delete(trace.leaves_s - trace.appears_s, trace.first_drives))) > 0:
            yield (
                f"Each user asks once, in its first drive, which leaves {later:,} of the drives unused. "
                "With `count` or `arrivals_per_s`, requests are drawn from all."
            )
    yield from trace.notes
    yield f"The trace has {trace}. The intervals hold for this trace only."


def _check_units(trace: Trace, users: Users) -> None:
    """Refuse figures that only a mistaken unit explains."""
    longest_s = (trace.leaves_s - trace.appears_s).max()
    asked_s = min(mean_of(each.allowed_s) for each in users.kinds)
    if longest_s < min(_SHORT_DRIVE_S, asked_s / 2):
        raise InputError(
            f"its longest drive lasts {longest_s:.3g} s, and users ask for {asked_s:g} s. If its times are in another "
            "unit, call their column so, such as time_day. If they are right, shorten deadline_s or stay_s."
        )
    if users.rates:
        check_rate_unit(trace, users.rates)
    elif (typical_mps := np.median(trace.speed_mps[trace.step_s > 0])) > _MOST_MPS:
        raise InputError(f"its typical speed is {typical_mps:,.0f} m/s. Are its times seconds, and its places metres?")


def check_rate_unit(trace: Trace, file: File) -> None:
    rate_bps = trace.values[:, 0]
    typical_bps = np.median(rate_bps[rate_bps > 0]) if rate_bps.any() else 0.0
    is_odd = 0 < rate_bps.max() < _LEAST_BPS or typical_bps > _MOST_BPS
    is_confirmed = any(name == header and "rate" in name for name, header in file.columns.items())
    if is_odd and not is_confirmed:
        raise InputError(
            f"its typical rate is {typical_bps:,.0f} bit/s. Take the name with the column's own unit, as in "
            "columns: {rate_kbps: HEADER}. If it is right, repeat its header, as in {rate_mbps: rate_mbps}."
        )
