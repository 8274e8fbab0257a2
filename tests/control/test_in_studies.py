"""Naming a controller, and sweeping, tuning, explaining, reusing and checking one."""

import numpy as np
import pandas as pd
import pytest

import netsim
from netsim_policies.controllers.range_extension import RangeExtension

SMALL = {
    "downlink.cells.wrap_around": False,
    "downlink.cells.count": 1,
    "downlink.users.count": 40,
    "downlink.users.stay_s": 0.3,
}
DIM = """import numpy as np
import netsim
class Dim(netsim.Controller):
    def __init__(self, level=0.5):
        self.level = level
    def control(self, network):
        return netsim.Controls(power=np.array([self.level, 1]))
"""


@pytest.mark.usefixtures("no_figures")
def test_each_way_to_name_one_gives_the_same_numbers_and_reruns_from_its_folder(run):
    ways = ["range-extension", {"use": "range-extension", "bias_db": 6}, RangeExtension, RangeExtension(6.0)]
    policies = [{"use": "edf", "controller": way, "label": f"way {n}"} for n, way in enumerate(ways[:3])]
    results = run("hetnet", [*policies, {"use": "edf", "controller": ways[3]}, "edf"], overrides=SMALL, out="a")
    assert results.trials["policy"].tolist()[3:] == ["edf + RangeExtension", "edf"]
    assert results.trials["throughput_bps"].nunique() == 2 == results.trials["throughput_bps"][3:].nunique()
    again = run("a/scenario.yaml", fresh=True).trials
    pd.testing.assert_frame_equal(*(each.drop(columns="decision_time_s") for each in (again, results.trials)))


def test_its_arguments_and_the_controller_itself_can_be_swept(run, two_cells, write, shannon):
    write("dim.py", DIM)
    policy = {"use": "edf", "controller": "dim.py:Dim"}
    levels = run(two_cells(), [policy], sweep={"policies.edf + Dim.controller.level": [0.1, 1]}).trials
    assert levels["throughput_bps"].tolist() == pytest.approx([shannon(100 / 101), shannon(1000 / 101)])
    kinds = [None, "dim.py:Dim", {"use": "dim.py:Dim", "level": 0.1}]
    swept = run(two_cells(), ["edf"], sweep={"policies.edf.controller": kinds}).trials
    assert swept["throughput_bps"].tolist() == pytest.approx([shannon(each / 101) for each in (1000, 500, 100)])
    assert set(swept["policy"]) == {"edf"}
    with pytest.raises(netsim.InputError, match="would name one controller for all"):
        run(two_cells(), [policy], sweep={"policies.edf + Dim.controller": kinds})
    overrides = {"policies.edf.controller": "dim.py:Dim", "policies.edf.controller.level": 0.1}
    changed = run(two_cells(), ["edf"], overrides=overrides).trials.iloc[0]
    assert (changed["policy"], changed["throughput_bps"]) == ("edf + Dim", pytest.approx(shannon(100 / 101)))


def test_tune_finds_its_best_argument(two_cells, write):
    write("dim.py", DIM)
    policy, vary = {"use": "edf", "controller": "dim.py:Dim"}, {"controller.level": [0.1, 0.9, 0.3]}
    tuned = netsim.tune(two_cells(), policy, vary, budget=8, search_trials=2, trials=2, jobs=1, progress=False)
    assert tuned.arguments == {"controller.level": 0.9}


@pytest.mark.usefixtures("no_figures")
def test_an_edit_to_it_is_not_reused_and_workers_run_it(run, two_cells, write, shannon):
    policy, found = {"use": "edf", "controller": "dim.py:Dim"}, []
    for code, jobs in ((DIM, 1), (DIM.replace("self.level, 1", "self.level / 5, 1"), 2)):
        write("dim.py", code)
        found += run(two_cells(), [policy], trials=2, jobs=jobs, out="a").trials["throughput_bps"].tolist()
    assert found == pytest.approx([shannon(500 / 101)] * 2 + [shannon(100 / 101)] * 2)


def test_the_report_and_an_explanation_show_the_controlled_network(run, two_cells, steps, shannon):
    policy = {"use": "edf", "controller": steps({0.5: {"awake": [False, True]}}), "label": "late"}
    results = run(two_cells(), ["edf", policy], out="a")
    drawn = pd.read_csv("a/figures/downlink-network.csv")
    loads = drawn.query("kind == 'cell'").set_index(["cell", "start_s"])[["users", "load", "off"]]
    assert loads.loc[[(0, 0.49), (0, 0.5), (1, 0.49), (1, 0.5)]].to_numpy().tolist() == [
        [1, 1, 0],
        [0, 0, 1],
        [0, 0, 0],
        [1, 1, 0],
    ]
    assert drawn.query("kind == 'user'")["cell"].tolist() == [1]
    rates = (
        pd.read_csv("a/figures/downlink-timeline.csv").query("kind == 'mean rate'").groupby("policy")["mean_rate_bps"]
    )
    assert rates.last().tolist() == pytest.approx([shannon(1000 / 101), shannon(100)], rel=2e-4)
    explained = netsim.explain(results, "late", out="b")
    assert not explained.notes
    assert explained.tables["paths"]["cell"].tolist() == [0] * 5 + [1] * 5
    assert explained.cells.groupby("cell")["off"].mean().tolist() == pytest.approx([0.5, 0])


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("load-balance", "needs a scheduler or planner beside it"),
        (RangeExtension, "needs a scheduler or planner beside it"),
        ({"use": "edf", "controller": "load-balanse"}, "no controller is called 'load-balanse'.*load-balance"),
        ({"use": "edf", "controller": "netsim_policies.downlink.srpt:Srpt"}, "subclass of netsim.Controller"),
        ({"use": "edf", "controller": {"bias_db": 3}}, "needs `use`"),
        ({"use": "edf", "controller": {"use": "range-extension", "bias": 3}}, "no argument 'bias'"),
        ({"use": "edf", "controller": {"use": "switch-off", "period_s": -1}}, "period_s should be"),
        ({"use": "max-min", "controller": "switch-off"}, "runs on the uplink"),
    ],
)
def test_a_wrong_entry_is_refused_before_any_trial(run, entry, cause):
    with pytest.raises(netsim.InputError, match=cause):
        run({"downlink": {}, "uplink": {}}, [entry])


def test_the_worst_users_by_utility_are_those_with_the_least_throughput(run):
    users = netsim.explain(run("hetnet", ["proportional-fair"], overrides=SMALL), "proportional-fair").users
    assert users["throughput_bps"].is_monotonic_increasing


def test_measured_rates_are_refused(run, write):
    write("log.csv", "time_s,rate_mbps\n0,5\n40,5\n")
    with pytest.raises(netsim.InputError, match="measured rates have no gains"):
        run({"downlink": {"users": {"rates": "log.csv"}}}, [{"use": "edf", "controller": "switch-off"}])


def test_check_finds_a_controller_that_fails_when_nobody_is_there_or_leaks():
    class Busiest(netsim.Controller):
        def control(self, network):
            return netsim.Controls(bias_db=-3.0 * (np.arange(len(network.tier)) == np.bincount(network.cell).argmax()))

    class Leaky(netsim.Controller):
        calls = []  # noqa: RUF012

        def control(self, network):
            self.calls.append(1)

    with pytest.raises(netsim.PolicyError, match="FAIL  times when nobody is there"):
        netsim.check_policy(Busiest)
    with pytest.raises(netsim.PolicyError, match="it changes the class attribute calls"):
        netsim.check_policy(Leaky())
