"""How `extends`, `--set` and sweeps change scenario data. Nothing here changes its arguments."""

import fnmatch
from pathlib import Path
from typing import Any

from netsim.errors import InputError, suggest
from netsim.scenario import distributions, downlink, foresight, policies, rank, uplink
from netsim.scenario.files import as_file
from netsim.scenario.policies import as_entry
from netsim.scenario.schema import Scenario

_REPLACED_WHOLE = {"uplink.tasks"}
# For the sections that match each pattern: groups of keys, of which setting one drops the inherited others.
_ALTERNATIVES = [*downlink.ALTERNATIVES, *uplink.ALTERNATIVES, *rank.ALTERNATIVES]
# Patterns of the keys that hold a path, and of those that may hold file.py:name.
_FILES = (*downlink.FILES, *uplink.FILES)
_PATHS = (*_FILES, *(f"{key}.path" for key in _FILES), *downlink.PATHS, *uplink.PATHS, *policies.PATHS)
_MODELS = (*downlink.CODE, *uplink.CODE, "metrics.*", policies.CONTROLLER)
_BUILT_IN = {"model", "rician_k_db"}  # the keys that name a model of netsim's
_CODE = (*_MODELS, *(f"{key}.use" for key in _MODELS), *policies.CODE)


def merge(old: Any, new: Any, key: str = "") -> Any:
    """`new` laid over `old`, at this dotted key."""
    if isinstance(new, list):
        return [merge(None, item, f"{key}.{index}") for index, item in enumerate(new)]
    if isinstance(old, dict) and _matches(key, uplink.FILES):
        new = as_file(new)  # without its `axes`, another array would be misread with no sign of it
    if not isinstance(new, dict):
        return new
    old = _longhand(old, key)
    return _overlay(old if isinstance(old, dict) and key not in _REPLACED_WHOLE else {}, new, key)


def _longhand(value: Any, key: str) -> Any:
    """A bare path, or the bare name of the user's code, as the mapping that it stands for."""
    if (callable(value) or (isinstance(value, str) and ":" in value)) and _matches(key, _MODELS):
        return {"use": value}
    if (value is not None and _matches(key, (policies.CONTROLLER,))) or (key == foresight.BY and value == "analogues"):
        return as_entry(value)
    if key == "uplink.fading" and value == "doppler":
        return {"model": value}
    return as_file(value) if _matches(key, _FILES) else value


def _overlay(old: dict[str, Any], new: dict[str, Any], key: str) -> dict[str, Any]:
    merged = {} if _replaces(old, new, key) else dict(old)
    _drop_alternatives(merged, new, key)
    for name, value in new.items():
        if value is None and not key.startswith("policies."):  # there, None is an argument like any other
            merged.pop(name, None)
        else:
            merged[name] = merge(merged.get(name), value, f"{key}.{name}" if key else name)
    return merged


def assign(data: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    """The data with one dotted key set. A list item goes by its index, a policy by its label, a metric by its name."""

    def descend(node: Any, parts: list[str], at: str) -> Any:
        name, inner = parts[0], f"{at}.{parts[0]}" if at else parts[0]
        if node is None and (isinstance(default_of(at), list) or at in _REPLACED_WHOLE):
            node = default_of(at)  # so that one item of it can be set
        if isinstance(node, list):
            if at == "policies" or (at == "metrics" and not name.isdigit()):
                index, parts = _find(node, parts, "policy is labelled" if at == "policies" else "metric is called")
            elif name.isdigit() and int(name) < len(node):
                index = int(name)
            else:
                raise InputError(f"{at} is a list whose items are 0 to {len(node) - 1}, so it has no {name!r}")
            item = descend(node[index], parts[1:], inner) if parts[1:] else merge(node[index], value, inner)
            return [*node[:index], item, *node[index + 1 :]]
        node = _longhand(node, at)
        node = dict(node) if isinstance(node, dict) else {}
        if at.startswith("policies.") and at.endswith(".train.set"):  # its keys are dotted themselves
            return node | {".".join(parts): value}
        if parts[1:]:
            return node | {name: descend(node.get(name), parts[1:], inner)}
        return _overlay(node, {name: value}, at)

    result: dict[str, Any] = descend(data, key.split("."), "")
    return result


def label_of(entry: Any) -> str:
    entry = as_entry(entry)
    controller = entry.get("controller")
    return str(entry.get("label") or _name_of(entry) + ("" if controller is None else f" + {_name_of(controller)}"))


def _name_of(entry: Any) -> str:
    use = as_entry(entry).get("use")
    return use.rpartition(":")[2] if isinstance(use, str) else str(getattr(use, "__name__", type(use).__name__))


def anchor(value: Any, folder: Path, key: str = "") -> Any:
    """The value with its paths made absolute, so that they stay relative to the file that names them."""
    if key == "sweep" and isinstance(value, dict):
        return {
            name: [anchor(each, folder, name) for each in values] if isinstance(values, list) else values
            for name, values in value.items()
        }
    if key == "policies" and isinstance(value, list):
        value = [as_entry(entry) for entry in value]
    if isinstance(value, list):
        return [anchor(item, folder, f"{key}.{index}") for index, item in enumerate(value)]
    if isinstance(value, dict) and key.endswith(foresight.BY) and ":" in str(value.get("use")):
        return value | {"use": anchor(value["use"], folder, key)}  # its own `train` needn't be a path
    if isinstance(value, dict):
        return {name: anchor(item, folder, f"{key}.{name}" if key else name) for name, item in value.items()}
    if not isinstance(value, str):
        return value
    key = key.rpartition(".train.set.")[2]
    file, colon, name = value.rpartition(":")
    if _matches(key, _CODE) and file.endswith(".py"):
        return f"{(folder / Path(file).expanduser()).resolve()}{colon}{name}"
    if _matches(key, _PATHS) or (_matches(key, (policies.AGENT_SCENARIO,)) and value.endswith((".yaml", ".yml"))):
        return str((folder / Path(value).expanduser()).resolve())
    return value


def _matches(key: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch.fnmatchcase(key, pattern) for pattern in patterns)


def _replaces(old: dict[str, Any], new: dict[str, Any], key: str) -> bool:
    if _matches(key, _MODELS) and ("use" in new or "use" in old):  # one function's arguments are not another's
        return new.get("use", old.get("use")) != old.get("use") or ("use" not in new and bool(_BUILT_IN & new.keys()))
    another_model = key.endswith("path_loss") and new.get("model", old.get("model")) != old.get("model", "log-distance")
    return bool(distributions.NAMES & new.keys()) or (another_model and "model" in new)


def _drop_alternatives(merged: dict[str, Any], new: dict[str, Any], key: str) -> None:
    given = {name for name, value in new.items() if value is not None}
    for pattern, groups in _ALTERNATIVES:
        if _matches(key, (pattern,)) and any(group & given for group in groups):
            for name in set().union(*(group for group in groups if not group & given)):
                merged.pop(name, None)


def are_alternatives(key: str, other: str) -> bool:
    """Whether setting one of these dotted keys, or a part of it, drops the other."""
    for length, (name, other_name) in enumerate(zip(key.split("."), other.split("."), strict=False)):
        if name != other_name:
            kept = {other_name: True}
            _drop_alternatives(kept, {name: True}, ".".join(key.split(".")[:length]))
            return not kept
    return False


def default_of(key: str) -> Any:
    node: Any = Scenario.model_validate({"downlink": {}, "uplink": {}}).model_dump(exclude_none=True)
    for name in key.split("."):
        node = {str(index): item for index, item in enumerate(node)} if isinstance(node, list) else node
        node = node.get(name) if isinstance(node, dict) else None
    return node


def _find(entries: list[Any], parts: list[str], what: str) -> tuple[int, list[str]]:
    """The entry that a key names, and the key's parts with its label, which may hold dots, as one."""
    labels = [label_of(entry) for entry in entries]
    for length in range(len(parts), 0, -1):
        if (label := ".".join(parts[:length])) in labels:
            return labels.index(label), [label, *parts[length:]]
    # An earlier key may have given it a controller, and so a longer label.
    if len(found := [index for index, label in enumerate(labels) if label.startswith(f"{parts[0]} + ")]) == 1:
        return found[0], parts
    raise InputError(f"no {what} {parts[0]!r}. {suggest(parts[0], labels)}")
