"""Words, units and digits for people: of metrics, swept keys and estimates."""

import math
import re
from collections.abc import Sequence

import numpy as np

from netsim.results.metrics import Metric
from netsim.results.statistics import Estimate

_PREFIXES = {
    "s": [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")],
    "bit/s": [(1e6, "Mbit/s"), (1e3, "kbit/s"), (1.0, "bit/s")],
    "J": [(1e6, "MJ"), (1e3, "kJ"), (1.0, "J")],
}
_UNITS = {"per_s": "1/s", "mps": "m/s", "bps": "bit/s", "mbps": "Mbit/s", "bits": "bit", "deg": "degrees"}
_UNITS |= {unit.lower(): unit for unit in ("s", "ms", "ns", "m", "byte", "Mbyte", "dB", "dBm", "kHz", "MHz", "GHz")}
_UNITS |= {unit.lower(): unit for unit in ("W", "mW", "J", "mJ")}
_WORDS = {
    "file": "file size",
    "size": "packet size",
    "interval": "packet interval",
    "budget": "delay budget",
    "residual": "residual bandwidth",
    "arrivals": "arrival rate",
    "radius": "cell radius",
    "slot": "slot length",
    "gain error": "forecast's gain error",
    "bandwidth error": "forecast's bandwidth error",
    "horizon": "forecast horizon",
    "by": "forecaster",
}
_CAPITALS = {"snr": "SNR", "sinr": "SINR", "csi": "CSI", "sd": "SD", "bler": "BLER", "harq": "HARQ", "mcs": "MCS"}
_CAPITALS |= {"prbs": "PRBs", "qoe": "QoE"}
_VAGUE = ("model", "use", "SD", "mean", "low", "high", "uniform", "exponential", "path", "a", "b")


def name_and_unit(name: str) -> tuple[str, str]:
    """`edge_snr_db` is the edge SNR, in dB."""
    suffix = next((each for each in _UNITS if name.endswith(f"_{each}")), "")
    words = name.removesuffix(f"_{suffix}" if suffix else "").split("_")
    return " ".join(_CAPITALS.get(word, word) for word in words), _UNITS.get(suffix, "")


def key_titles(keys: Sequence[str]) -> dict[str, str]:
    """Words and a unit for each swept key. Keys that would read the same keep the parts that tell them apart."""
    titles = {key: _key_title(key) for key in keys}
    return {
        key: title if list(titles.values()).count(title) == 1 else f"{' '.join(key.split('.')[:-1])}: {title}"
        for key, title in titles.items()
    }


def _key_title(key: str) -> str:
    *outer, last = key.split(".")
    if len(outer) > 1 and outer[0] in ("policies", "metrics"):
        words, unit = name_and_unit(last)
        words = f"{words} of {'metric ' * outer[1].isdigit()}{'.'.join(outer[1:])}"
        return f"{words} ({unit})" if unit else words
    words, unit = name_and_unit(last)
    words = _WORDS.get(words, words)
    if last == "count" and outer:
        words = f"number of {'devices' if outer[-1].isdigit() else outer[-1]}"
    while outer[1:] and (words.partition(" ")[0] in _VAGUE or words.isdigit()):
        inner, inner_unit = name_and_unit(outer.pop())
        words, unit = f"{_WORDS.get(inner, inner)} {words}".removesuffix(" use"), unit or inner_unit
    for holder, owner in (("classes", "{}"), ("tasks", "task {}"), ("devices", "device {}")):
        words += f", {owner.format(outer[outer.index(holder) + 1])}" if holder in outer[:-1] else ""
    return f"{words} ({unit})" if unit else words


def value_text(value: object) -> str:
    """A file goes by its name and its folder's."""
    return (
        f"{value:g}" if isinstance(value, float) else re.sub(r"(?<![^\s'\"])/(?:[^/,]+/)+(?=[^/,]+/)", "", str(value))
    )


def setting_text(title: str, value: object) -> str:
    """As in "deadline = 30 s"."""
    named = re.fullmatch(r"(.*) \((\S+)\)", title)
    if named and isinstance(value, int | float | np.number):
        return f"{named[1]} = {value_text(value)} {named[2].replace('1/s', 'a second')}"
    return f"{title} = {value_text(value)}"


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
