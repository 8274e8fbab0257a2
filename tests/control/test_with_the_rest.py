"""Controllers together with every scheduler, planner, traffic, link and forecaster."""

import random
from dataclasses import replace

import numpy as np
import pytest
from textbook.draws import with_shannons_mean_rates
from textbook.scenarios import generate

import netsim
from netsim.scenario.load import load
from netsim.study.layout import check


class Fixed(netsim.Controller):
    """Sets the same controls in every call. With `seed` 0 they are the usual ones."""

    def __init__(self, seed, period_s):
        self.seed, self.period_s = seed, period_s

    def control(self, network):
        cells, rng = len(network.tier), np.random.default_rng(self.seed)
        spread = float(self.seed > 0)
        power = 1 - spread * rng.random((cells, network.subbands))
        awake, bias_db = rng.random(cells) >= 0.2 * spread, spread * rng.normal(0, 4, cells)
        return netsim.Controls(power, awake, bias_db, np.full(len(network.user), -1))


@pytest.mark.parametrize("seed", range(36))
def test_only_what_a_controller_changes_counts_and_not_how_often_it_is_asked(seed, monkeypatch):
    rng, scenario = random.Random(seed), generate(seed) | {"bounds": True}
    downlink = scenario["downlink"]
    downlink["forecast"] = {"by": rng.choice(["oracle", "oracle", "persistence", "radio-map"])}
    if rng.random() < 0.3:
        downlink["cells"]["small"], downlink["users"]["hotspots"] = {"per_cell": 2}, {}
    if rng.random() < 0.2:
        downlink["users"]["drop"] = "static"
    if rng.random() < 0.3:
        scenario["clock"]["slots_per_frame"] = 100
    monkeypatch.setattr("netsim.engine.downlink.radio.tracks._BATCH_USERS", rng.choice([2, 1024]))
    (checked,) = check(load(scenario, policies=[("proportional-fair", "optimal", "opportunistic")[seed % 3]]))

    def outcome(controller):
        with with_shannons_mean_rates():
            found = replace(checked.entrants[0], controller=controller).simulate(checked.models["downlink"].world(0))
        del found.scores["decision_time_s"]
        found.scores.pop("plan_bound_s", None)
        return str(found.scores), found.tables["users"].tobytes()

    none, once = outcome(None), outcome(Fixed(seed + 1, np.inf))
    assert outcome(Fixed(0, 0)) == none
    assert outcome(Fixed(seed + 1, 0)) == once


def test_a_controller_that_changes_nothing_keeps_the_bounds_and_one_that_does_has_none(run, steps):
    changing = {"use": "optimal", "controller": steps({0: {"power": np.full(4, 0.9)}}), "label": "changing"}
    results = run("pra", ["optimal", {"use": "optimal", "controller": Fixed(0, 5)}, changing], downlink__users__count=5)
    none, idle, changed = (row for _, row in results.trials.drop(columns=["policy", "decision_time_s"]).iterrows())
    assert idle.equals(none)
    lost = ["slot_bound_s", "plan_bound_s", "planned_time_s", "forecast_error"]
    assert none[lost].notna().all() and changed[lost].isna().all()
    assert "empty where a controller has changed it" in " ".join(results.about.notes)


def test_a_planner_plans_again_when_the_controls_change_on_a_forecast_that_holds_them(run, two_cells, steps, shannon):
    seen = {}

    class Even(netsim.Planner):
        def plan(self, forecast):
            seen[round(forecast.now_s, 6)] = forecast
            return forecast.usable

    script = {0.3: {"awake": [False, True]}, 0.4: {"awake": [False, True]}, 0.6: {"awake": [True, True]}}
    scenario = two_cells(cells={"energy": {"wake_ms": 30}}, traffic={"file_mbyte": 50, "deadline_s": 1, "grace_s": 0})
    run(scenario, [{"use": Even, "controller": steps(script)}])
    assert list(seen) == [0, 0.3, 0.63]
    for now_s, cell, sinr in ((0, 0, 1000 / 101), (0.3, 1, 100), (0.63, 0, 1000 / 101)):
        assert (seen[now_s].cell == cell).all()
        assert seen[now_s].rate_bps == pytest.approx(shannon(sinr))


def test_a_planner_serves_a_user_whom_only_the_controller_brings_within_reach(run, two_cells, steps, write):
    scenario = two_cells(link={"model": "nr"}, traffic={"file_mbyte": 0.01, "deadline_s": 0.5}) | {"bounds": False}
    scenario |= {"clock": {"slot_ms": 1, "slots_per_frame": 100}}
    write("map.csv", "x_m,y_m,cell,gain_db\n" + "".join(f"{x},0,{c},-90\n" for x in (0, 10) for c in range(400)))
    alone = {"use": "optimal", "controller": steps({0: {"awake": np.arange(400) == 0}})}
    assert run(scenario, ["optimal", alone]).trials["missed"].tolist() == [1, 0]


def test_a_forecaster_sees_the_rates_that_users_really_had_and_the_present_map(run, two_cells, steps, shannon, write):
    write(
        "keep.py",
        """import netsim
class Keep(netsim.Forecaster):
    def predict(self, history):
        if round(history.now_s[0], 6) == 0.5:
            with open("seen.txt", "a") as file:
                print(*history.rate_bps[0], *history.cell[0], history.map_at([0], [0])[0][0], file=file)
        return history.rate_bps[:, -1:].repeat(history.ahead, axis=1)
""",
    )
    forecast = {"by": "keep.py:Keep", "history_s": 0.7}
    scenario = two_cells(forecast=forecast, traffic={"file_mbyte": 50, "deadline_s": 1, "grace_s": 0})
    run(
        scenario,
        [
            {
                "use": "optimal",
                "controller": steps({0: {"power": [1, 0]}, 0.2: {"power": [1, 1]}, 0.5: {"awake": [0, 1]}}),
            }
        ],
    )
    rates_bps = [shannon(each) for each in (1000, 1000, 1000, 1000 / 101, 1000 / 101, 1000 / 101, 100)]
    assert np.loadtxt("seen.txt") == pytest.approx([*rates_bps, 0, 0, 0, 0, 0, 0, 1, shannon(100)], rel=2e-4)


def test_users_find_the_next_cell_where_the_nearest_was_the_only_one_to_matter(run, steps):
    scenario = {"downlink": {"cells": {"count": 2}, "users": {"count": 9, "full_buffer": True, "stay_s": 1}}}
    users = run(scenario, ["edf", {"use": "edf", "controller": steps({0: {"awake": [False, True]}})}]).users
    usual_db, moved_db = users["gain_db"].to_numpy().reshape(2, -1)
    assert np.isfinite(moved_db).all() and (moved_db <= usual_db).all() and 0 < (moved_db < usual_db).sum() < 9


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"power": [1, 1]}, "and not netsim.Controls"),
        (netsim.Controls(power=[1, 1, 1]), r"wrong power: it returned the shape \(3,\), and should return \(2,\)"),
        (netsim.Controls(power=[[1], [1]]), r"should return \(2, 2\)"),
        (netsim.Controls(power=[1, 1.01]), r"power\[1\] is 1.01, and should be at most 1"),
        (netsim.Controls(power=[[1, 1], [2, 0.2]]), r"power\[1\] is 1.1, and should be at most 1"),
        (netsim.Controls(power=[[1, 1], [3, -1]]), r"power\[1, 1\] is -1"),
        (netsim.Controls(power=[np.nan, 1]), r"power\[0\] is nan"),
        (netsim.Controls(awake=[0.5, 1]), r"awake\[0\] is 0.5"),
        (netsim.Controls(awake=["on", "off"]), "wrong awake"),
        (netsim.Controls(bias_db=[0, np.inf]), r"bias_db\[1\] is inf"),
        (netsim.Controls(cell=[2]), "from -1 to 1"),
        (netsim.Controls(cell=[0.5]), "a whole number"),
        (netsim.Controls(cell=[0, 0]), "each of network.user"),
    ],
)
def test_a_bad_answer_fails_the_trial_with_its_cause(run, two_cells, answer, cause):
    class Bad(netsim.Controller):
        def control(self, network):
            return answer

    with pytest.raises(netsim.PolicyError, match=cause) as caught:
        run(two_cells(link={"subbands": 2}), ["edf", {"use": "edf", "controller": Bad}])
    assert caught.value.results.trials["throughput_bps"].notna().tolist() == [True, False]


@pytest.mark.parametrize(("period_s", "times_s"), [(0.25, [0, 0.3, 0.6, 0.9]), (0.5, [0, 0.5]), (np.inf, [0])])
def test_a_period_is_rounded_up_to_whole_frames(run, two_cells, steps, period_s, times_s):
    controller = steps({})
    controller.period_s = period_s
    run(two_cells(), [{"use": "edf", "controller": controller}])
    assert [view.now_s for view in controller.views] == pytest.approx(times_s)


def test_too_many_gains_are_refused_before_they_are_drawn(run, monkeypatch):
    monkeypatch.setattr("netsim.engine.downlink.control.kept_gains.MAX_GAINS", 1000)
    with pytest.raises(netsim.InputError, match="pass the limit of 1,000"):
        run("pra", [{"use": "edf", "controller": "range-extension"}])
