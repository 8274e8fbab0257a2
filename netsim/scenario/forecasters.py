"""The built-in forecasters' names, which `netsim list` shows without loading anything."""

FORECASTERS = {
    "oracle": "Knows the future, but for the errors that the scenario gives it",
    "persistence": "Everything stays as it is now",
    "radio-map": "Each user carries straight on, over the map of mean gains",
    "analogues": "Several futures: those that followed similar pasts, in other logs or in training worlds",
}
CAUSAL = tuple(FORECASTERS)[1:]
