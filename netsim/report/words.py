"""Words, units and digits for people: of metrics and estimates."""

import math
import re
from collections.abc import Sequence

from netsim.results.metrics import Metric
from netsim.results.statistics import Estimate

_PREFIXES = {
    "s": [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")],
    "bit/s": [(1e6, "Mbit/s"), (1e3, "kbit/s"), (1.0, "bit/s")],
    "J": [(1e6, "MJ"), (1e3, "kJ"), (1.0, "J")],
}


def value_text(value: object) -> str:
    """A file goes by its name and its folder's."""
    return (
        f"{value:g}" if isinstance(value, float) else re.sub(r"(?<![^\s'\"])/(?:[^/,]+/)+(?=[^/,]+/)", "", str(value))
    )


def unit_for(metric: Metric, typical: float) -> tuple[float, str]:
    """The size and name of the unit in which a metric of this magnitude reads best."""
    if metric.share or metric.unit == "%":
        return 0.01, "%"
    units = _PREFIXES.get(metric.unit, [(1.0, metric.unit)])
    return next((each for each in units if typical >= each[0] or not typical), units[-1])


def amount(metric: Metric, value: float) -> str:
    size, unit = unit_for(metric, abs(value))
    return "" if math.isnan(value) else f"{value / size:.4g}{' ' * (unit not in ('', '%'))}{unit}"


def heading(metric: Metric, unit: str) -> str:
    return f"{metric.title} ({unit})" if unit else metric.title


def show(estimate: Estimate, unit: float = 1.0, sign: str = "", least_half: float = 0.0) -> str:
    """With as many digits as the interval supports. One that is far from symmetric is given by its ends."""
    mean, low, high = (value / unit for value in estimate[:3])
    if math.isnan(mean):
        return ""
    half = (high - low) / 2
    if not half > max(1e-9 * abs(mean), least_half):
        return f"{mean:{sign}.4g}" if abs(mean) > least_half else "0"
    digits = max(0, 1 - math.floor(math.log10(half)))
    if digits > 8 or abs(mean) > 1e9:
        return f"{mean:{sign}.3e} ± {half:.1e}"
    if abs(low + high - 2 * mean) > 0.3 * half or low == 0:  # at 0 it was cut, and ± would reach below
        ends = [_short(value, digits) for value in (0 if 0 < low < mean / 1000 else low, high)]
        return f"{sign * (mean > 0)}{_short(mean, digits)} ({(' to ' if low < 0 else '–').join(ends)})"
    return f"{mean:{sign if mean else ''}.{digits}f} ± {half:.{digits}f}"


def _short(value: float, digits: int) -> str:
    """With these decimals, or those that keep a small number from reading as 0."""
    return f"{value:.{max(digits, 1 - math.floor(math.log10(abs(value))))}f}" if abs(value) > 1e-7 else "0"


def percent(estimate: Estimate, sign: str = "+") -> str:
    text = show(estimate, 0.01, sign, least_half=5e-4)
    return text and f"{text}%"


def listed(words: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)
