import pandas as pd
import pytest

from netsim.report.results import Results
from netsim.results.tables import About
from netsim.scenario.goals import Goal


@pytest.fixture
def by_hand():
    """Downlink results from lists of dicts of columns. A table's rows come in parts of 7."""

    def by_hand(trials, swept=(), goal=None, cells=(), **others):
        usual = {"link": "downlink", "decision_time_s": 1.0, "requests": 1}
        trials = [pd.DataFrame(usual | each).rename_axis("trial").reset_index() for each in trials]
        trials = pd.concat([each[list(dict.fromkeys([*swept, *each]))] for each in trials], ignore_index=True)
        tables = {name: pd.concat(map(pd.DataFrame, rows), ignore_index=True) for name, rows in others.items()}
        tables["trials"] = trials

        def parts(name):
            return (tables[name][first : first + 7] for first in range(0, len(tables.get(name, ())), 7))

        goals = {"downlink": [(goal or Goal("transmission_time_s", safe=("missed",)))._asdict()]}
        links = dict(zip(trials["policy"], trials["link"], strict=True))
        goals["uplink"] = goals["downlink"]
        return Results(About("name", "key", {}, list(swept), links, {}, goals=goals, cells=list(cells)), parts)

    return by_hand
