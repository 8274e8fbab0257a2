"""Names in code as words with a unit, for axes and headings: of any swept key, its values, and a user's metric."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from netsim.report.words import value_text

_UNITS = {"mps": "m/s", "kmh": "km/h", "bps": "bit/s", "kbps": "kbit/s", "mbps": "Mbit/s", "gbps": "Gbit/s"}
_UNITS |= {"bits": "bit", "bytes": "byte", "deg": "degrees", "us": "µs", "percent": "%", "pct": "%"}
_UNITS |= {unit.lower(): unit for unit in ("s", "ms", "ns", "m", "km", "bit", "Mbit", "byte", "kbyte", "Mbyte")}
_UNITS |= {unit.lower(): unit for unit in ("dB", "dBm", "dBi", "Hz", "kHz", "MHz", "GHz", "W", "mW", "J", "mJ", "kWh")}
_ANY_UNIT = "|".join(_UNITS)
_WITH_UNIT = re.compile(rf"(.+?)(?:_({_ANY_UNIT}))?(?:_(?:per_|(?<=_m_)|(?<=bps_))({_ANY_UNIT}))?", re.DOTALL)
"""As in `delay_ms` and `cost_j_per_bit`. `speed_m_s` and `efficiency_bps_hz` leave out the "per"."""

_ACRONYMS = "SNR SINR CSI CQI BLER HARQ MCS PRBs QoE QoS RSRP NR MRC ZF MMSE UMa UMi RMa MNIST CNN SVM MPC"
_SPELLED = {word.lower(): word for word in _ACRONYMS.split()}
_SPELLED |= {name.lower(): name for name in ("Rayleigh", "Rician", "Doppler", "Shannon", "Dirichlet")}
_SPELLED |= {"sd": "standard deviation", "max": "maximum", "min": "minimum"}

_OWNERS = {"classes": "class {}", "tasks": "task {}", "devices": "device {}", "metrics": "metric {}", "policies": "{}"}
"""The sections whose items have a name or a number."""
_PARTS = {
    "exponential": "mean {}",
    "normal.mean": "mean {}",
    "lognormal.mean": "mean {}",
    "normal.sd": "standard deviation of {}",
    "lognormal.sd": "standard deviation of {}",
    "uniform": "range of {}",
    "uniform.0": "lowest {}",
    "uniform.1": "highest {}",
    "normal.low": "lowest {}",
    "normal.high": "highest {}",
    "normal": "distribution of {}",
    "lognormal": "distribution of {}",
    "choice": "choices of {}",
    "path": "{} file",
    "use": "{}",
}
"""The ends of a key that are a part of its value, and so have its unit."""
_SECTIONS = dict.fromkeys(("downlink", "uplink", "clock", "cells", "channel", "users", "link", *_OWNERS), "")
_SECTIONS |= {"packets": "packet", "hotspots": "hotspot", "small": "small-cell", "pairs": "", "train": "training"}
_SECTIONS |= {"by": "forecaster", "actual": "true", "energy": "", "set": ""}
"""How a section reads before one of its keys, where that isn't as its name."""
_PHRASES = {
    "": {"trials": "number of trials", "seed": "random seed"},
    "clock": {"slot": "slot length"},
    "cells": {
        "count": "number of sites",
        "layout": "layout of sites",
        "positions": "site positions",
        "sectors": "sectors per site",
        "radius": "cell radius",
        "antennas": "number of transmit antennas",
        "power": "transmit power",
        "residual": "residual bandwidth",
        "residual_sd": "relative standard deviation of residual bandwidth",
        "energy": "energy model",
        "small": "small cells",
    },
    "antenna": {
        "elements": "number of antenna elements",
        "h": "horizontal beamwidth",
        "v": "vertical beamwidth",
        "floor": "maximum antenna attenuation",
        "spread": "azimuth spread",
    },
    "energy": {
        "awake": "power draw when awake",
        "slope": "power draw per watt of output",
        "sleep": "power draw when asleep",
        "sleep_after": "idle time before sleep",
        "off": "power draw when off",
        "wake_ms": "wake-up time",
        "wake_j": "wake-up energy",
    },
    "small": {
        "per_cell": "small cells per macro cell",
        "power": "small-cell transmit power",
        "gain": "small-cell antenna gain",
        "energy": "small-cell energy model",
    },
    "path_loss": {
        "carrier": "carrier frequency",
        "site_height": "site height",
        "user_height": "user height",
        "slope": "path loss per decade of distance",
    },
    "channel": {
        "map": "radio map",
        "noise": "noise power",
        "indoor": "share of users indoors",
        "in_car": "share of outdoor users in cars",
    },
    "fading": {
        "carrier": "carrier frequency",
        "delay_spread": "delay spread",
        "k_factor": "Rician K-factor",
        "rician_k": "Rician K-factor",
        "interferers": "fading of interferers",
    },
    "shadowing": {"decorrelation": "shadowing decorrelation distance"},
    "users": {
        "count": "number of users",
        "per_cell": "users per cell",
        "arrivals": "arrival rate",
        "duration": "duration of arrivals",
        "warmup": "warm-up time",
        "stay": "length of stay",
        "roads": "distance of roads",
        "speed": "user speed",
        "drop": "user drop",
        "file": "file size",
        "grace": "grace period",
        "rates": "measured rates",
    },
    "classes": {"file": "file size", "stay": "length of stay", "share": "share of requests"},
    "video": {"segment": "video segment length", "choose": "bitrate selection", "sizes": "video segment sizes"},
    "packets": {"budget": "delay budget"},
    "hotspots": {"share": "share of users in hotspots"},
    "link": {
        "model": "link model",
        "subbands": "number of subbands",
        "prbs": "number of PRBs",
        "data_symbols": "data symbols per slot",
        "cqi": "CQI report",
        "interference_average": "interference averaging time",
        "outer_step": "outer-loop step",
        "loss": "receiver loss",
    },
    "forecast": {"by": "forecaster", "replan": "replanning interval", "correlation": "forecast error correlation time"},
    "by": {"train": "forecaster's training logs"},
    "rank": {"lowest": "metric to minimise", "highest": "metric to maximise", "safe": "safe metrics"},
    "uplink": {
        "antennas": "number of receive antennas",
        "noise": "noise power",
        "duration": "upload time",
        "coherence": "coherence time",
        "allocate": "allocation interval",
        "cell": "cell that lends the band",
        "measure": "measured training",
        "schedule": "training schedule",
    },
    "feedback": {"every": "feedback interval", "validation_samples": "validation samples per test"},
    "tasks": {"sample": "sample size", "labels": "number of labels"},
    "devices": {"count": "number of copies", "energy": "energy budget", "max_power": "maximum transmit power"},
    "labels": {"dirichlet": "label concentration"},
    "pairs": {
        "count": "number of pairs",
        "cells": "number of cells",
        "radius": "cell radius",
        "area": "side of the area",
        "distance": "link distance",
        "energy": "energy budget",
        "max_power": "maximum transmit power",
    },
    "policies": {"forget": "forgetting factor", "violation": "violation probability", "use": "policy"},
}
"""By section, the whole title of each key whose name doesn't say enough. Other keys need no entry."""
_CURVE = {"a": "scale a", "b": "exponent b", "floor": "floor", "first": "points fitted", "curve": "table"}
_PHRASES["tasks"] |= {name: f"learning-curve {words}" for name, words in _CURVE.items()}
_PHRASES["actual"] = {name: f"true learning-curve {words}" for name, words in _CURVE.items()}


def name_and_unit(name: str) -> tuple[str, str]:
    """`edge_snr_db` is the edge SNR, in dB."""
    stem, unit = _without_unit(name)
    return _spelled(stem), unit


def titled(words: str, unit: str) -> str:
    return f"{words} ({unit})" if unit else words


def key_titles(keys: Sequence[str], labels: Collection[str] = ()) -> dict[str, str]:
    """Words and a unit for each swept key. `labels` are the policies', which may hold dots themselves.

    Keys that would read the same start with their sections.
    """
    titles = {key: _key_title(_names(key, labels)) for key in keys}
    return {
        key: title if list(titles.values()).count(title) == 1 else f"{_spelled(key.rpartition('.')[0])}: {title}"
        for key, title in titles.items()
    }


def value_words(value: object) -> str:
    """A swept key's value, which tables hold as YAML text unless it is simple."""
    if isinstance(value, str) and (value.startswith(("{", "[")) or ": " in value or value in ("null", "true", "false")):
        try:
            return _said(YAML(typ="safe", pure=True).load(value))
        except YAMLError:
            return value
    return _said(value)


def setting_text(title: str, value: object) -> str:
    """As in "deadline = 30 s", or "interference: on"."""
    text = value_words(value)
    if not re.fullmatch(r"[-+.,e\d ]*\d", text):
        return f"{title}: {text}"
    if named := re.fullmatch(r"(.*) \((\S+)\)", title):
        return f"{named[1]} = {text} {named[2].replace('1/s', 'a second')}"
    return f"{title} = {text}"


def _without_unit(name: str) -> tuple[str, str]:
    if name.endswith("nakagami_m") or not (found := _WITH_UNIT.fullmatch(name)):  # that m is no length
        return name, ""
    stem, unit, per = found.groups()
    if per and not unit and per != "s":  # `cost_per_bit` is words, and has no unit of its own
        return name, ""
    return stem, f"{_UNITS.get(unit, '1')}/{_UNITS[per]}" if per else _UNITS.get(unit, "")


def _spelled(name: str) -> str:
    *words, last = re.split(r"[_.]", name)
    last = last if words and last == "min" else _SPELLED.get(last, last)  # there it may be minutes
    return " ".join(filter(None, [*(_SPELLED.get(word, word) for word in words), last]))


def _names(key: str, labels: Collection[str]) -> list[str]:
    label = max((each for each in labels if key.startswith(f"policies.{each}.")), key=len, default=None)
    return ["policies", label, *key.removeprefix(f"policies.{label}.").split(".")] if label else key.split(".")


def _key_title(names: list[str]) -> str:
    owner = ""
    if holder := next((name for name in names[:-1] if name in _OWNERS), None):
        at = names.index(holder) + 1
        item, names = names[at], names[:at] + names[at + 1 :]
        owner = _OWNERS[holder].format(item if holder == "policies" else item.replace("_", " "))
        if len(names) == at:
            return owner
    words, unit = _words_and_unit(names)
    return titled(f"{words} of {owner}" if owner else words, unit)


def _words_and_unit(names: list[str]) -> tuple[str, str]:
    *sections, last = names
    stem, unit = _without_unit(last)
    phrases = _PHRASES.get(sections[-1] if sections else "", {})
    phrase = phrases.get(last) or phrases.get(stem)
    for size in (2, 1) if not phrase else ():
        part = _PARTS.get(".".join(names[-size:])) or ("{} " + last if size == 1 and last.isdigit() else "")
        if part and names[:-size] and not (last == "path" and names[-2] in _OWNERS):
            words, unit = _words_and_unit(names[:-size])
            return part.format(words), unit
    words = phrase or _spelled(stem)
    for name in reversed(sections[:-1] if phrase else sections):
        section = _SECTIONS.get(name, _spelled(name))
        words = words if words.startswith(section) else f"{section} {words}"
    return words, unit


def _said(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "on" if value else "off"
    if isinstance(value, list):
        return ", ".join(map(_said, value))
    if isinstance(value, dict):
        return ", ".join(_entry(str(name), each) for name, each in value.items()) or "defaults"
    if isinstance(value, str) and (code := re.fullmatch(r"(.*\.\w+):(\w+)", value)):
        file = code[1].replace("\\", "/").rpartition("/")[2].removesuffix(".py")  # two files may use one name
        is_told = file.replace("_", "").lower() == code[2].replace("_", "").lower()
        return _spelled(code[2]) if is_told else f"{_spelled(code[2])} ({_spelled(file)})"
    if isinstance(value, str) and re.fullmatch(r"[a-z]\w*", value):
        return _spelled(value)
    return "not set" if value is None else value_text(value)


def _entry(name: str, value: Any) -> str:
    if name in ("model", "use", "path"):
        return _said(value)
    if name == "uniform" and isinstance(value, list):
        return f"uniform {' to '.join(map(_said, value))}"
    words, unit = name_and_unit(name)
    return f"{words} {_said(value)} {unit}".rstrip()
