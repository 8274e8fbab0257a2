import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import netsim
from netsim.engine.uplink.state import Upload
from netsim.solvers.power import balance_sinr, raise_sum_rate, water_fill
from netsim.solvers.untimed import untimed

ALL = ["lcpa", "lcpa-mm", "lcpa-asymptotic", "water-filling", "max-min", "sum-rate", "equal-power"]


def one_device_a_task(count, distance_m, initial, **device):
    rng = np.random.default_rng(count)
    tasks = {
        f"t{k}": {
            "a": rng.uniform(2, 9),
            "b": rng.uniform(0.4, 0.9),
            "weight": rng.uniform(1, 2),
            "sample_bits": rng.uniform(300, 6000),
            "initial_samples": initial,
        }
        for k in range(count)
    }
    devices = [{"task": name, "distance_m": distance_m, **device} for name in tasks]
    return {"uplink": {"antennas": max(4, count), "tasks": tasks, "devices": devices}}


@pytest.mark.parametrize(
    ("antennas", "key", "values"), [(4, "duration_s", [5, 10, 15, 20]), (100, "antennas", [10, 20, 40, 100])]
)
def test_the_authors_channels_give_the_exhaustive_search_results(run, data, antennas, key, values):
    channels = data / f"lcpa/channels_{antennas}_antennas.csv"
    results = run("lcpa", ALL[:-1], trials=10, uplink__channels=channels, sweep={f"uplink.{key}": values})
    trials = results.trials.groupby([f"uplink.{key}", "policy"]).mean(numeric_only=True)
    devices = results.devices.groupby([f"uplink.{key}", "policy", "task"]).mean()
    expected = pd.read_csv(data / "lcpa/expected.csv").query("antennas == 4" if antennas == 4 else "antennas > 4")
    expected = pd.concat([expected, expected.query("policy == 'lcpa'").assign(policy="lcpa-mm")])
    assert len(expected) >= 24
    for row in expected.itertuples():
        at = getattr(row, key), row.policy
        assert devices.loc[at]["power_mw"].tolist() == pytest.approx([row.cnn_power_mw, row.svm_power_mw], abs=2e-3), at
        assert (devices.loc[at]["samples"] + [300, 200]).tolist() == pytest.approx(
            [row.cnn_samples, row.svm_samples], abs=0.25, rel=1e-4
        ), at
        assert trials.loc[at, ["objective", "classification_error"]].tolist() == pytest.approx(
            [row.objective, row.classification_error], abs=2e-5
        ), at


def least_budget_mw(uplink, level):
    """What it takes to bring every task down to this error, by a linear programme in the SNRs."""
    needed = [(t.weight * t.a / level) ** (1 / t.b) - t.samples if level < t.weight * t.a else 0 for t in uplink.tasks]
    sinr = np.expm1(np.log(2) * np.maximum(needed, 0) * [t.sample_bits for t in uplink.tasks] / 9e5)
    own, on = uplink.gain.diagonal(), sinr > 0
    coupling = ((uplink.gain / own - np.eye(len(own))) * sinr)[on][:, on]  # each SNR in units of its own target
    cost = (sinr * uplink.noise_mw / own)[on]
    found = linprog(cost, coupling - np.eye(on.sum()), -np.ones(on.sum())) if on.any() else None
    return 0 if found is None else found.fun if found.success else np.inf


@pytest.mark.parametrize(
    ("count", "distance_m", "initial"),
    list(itertools.product([1, 2, 7, 20, 100], [50, {"uniform": [2, 400]}, 3000], [0, 200])),
)
def test_no_powers_reach_a_lower_level_than_lcpas(run, model, count, distance_m, initial):
    others = [name for name in ALL if count < 100 or name != "lcpa-mm" or (distance_m, initial) == (50, 200)]
    trials = run(one_device_a_task(count, distance_m, initial), others, trials=3 if count < 20 else 1).trials
    objective = trials.pivot(index="trial", columns="policy", values="objective")
    assert (objective["lcpa"] <= objective.min(axis=1) * (1 + 1e-6)).all()
    for trial, lowest in objective["lcpa"].items():
        uplink = Upload(model(one_device_a_task(count, distance_m, initial), "uplink").world(trial)).view()
        assert least_budget_mw(uplink, lowest * (1 - 1e-5)) > 20 >= least_budget_mw(uplink, lowest * (1 + 1e-5))


@pytest.mark.parametrize("cap", [{}, {"max_power_mw": 12}, {"max_samples": 150}])
def test_lcpa_matches_a_grid_search_within_the_caps(run, model, cap):
    scenario = {"uplink": {"devices": [{"task": "cnn", **cap}, {"task": "svm"}]}}
    results = run(scenario, ALL, trials=3)
    for trial, rows in results.trials.groupby("trial"):
        g = model(scenario, "uplink").world(trial).draw(0).reception.gain(None) / 10**-8.7
        p1, p2 = np.meshgrid(np.linspace(0, cap.get("max_power_mw", 20), 1501), np.geomspace(1e-3, 20, 1501))
        cnn = np.minimum(9e5 / 6276 * np.log2(1 + g[0, 0] * p1 / (g[0, 1] * p2 + 1)), cap.get("max_samples", np.inf))
        svm = 9e5 / 324 * np.log2(1 + g[1, 1] * p2 / (g[1, 0] * p1 + 1))
        best = np.maximum(7.3 * (300 + cnn) ** -0.69, 1.2 * 5.2 * (200 + svm) ** -0.72)[p1 + p2 <= 20].min()
        assert best * (1 - 1e-3) <= rows["objective"].iloc[0] <= best * (1 + 1e-9)
        assert rows["objective"].iloc[1] == pytest.approx(best, rel=2e-3)
    assert results.devices.query("task == 'cnn'")["samples"].max() <= cap.get("max_samples", np.inf)


def test_rates_samples_and_errors_follow_the_equations(run, write):
    # h0 = (1, 0) and h1 = (1, i), times 1e-5: G = [[1, 1], [1/2, 2]] × 1e-10.
    rows = ["0,0,0,1e-5,0", "0,0,1,0,0", "0,1,0,1e-5,0", "0,1,1,0,1e-5"]
    write("h.csv", "\n".join(["trial,device,antenna,re,im", *rows]))
    results = run({"uplink": {"channels": "h.csv", "antennas": 2, "noise_dbm": -90}}, ["equal-power"])
    rate = 180e3 * np.log2([1 + 1 / (1 + 1), 1 + 2 / (0.5 + 1)])
    assert results.devices["rate_bps"].tolist() == pytest.approx(rate)
    assert results.devices["samples"].tolist() == [83, 3395]
    assert results.trials.loc[0, "classification_error"] == pytest.approx(7.3 * 383**-0.69)
    assert results.trials.loc[0, "objective"] == pytest.approx(7.3 * (300 + 5 * rate[0] / 6276) ** -0.69)


def test_each_block_has_new_channels_and_the_samples_so_far(run):
    seen = []

    class Watching(netsim.PowerAllocator):
        def allocate(self, uplink):
            seen.append(uplink)
            return [10, 10]

    results = run("lcpa", [Watching()], uplink__coherence_s=2)
    assert [each.duration_s for each in seen] == [2, 2, 1]
    assert len({each.gain[0, 0] for each in seen}) == 3
    sent = np.cumsum([each.rate_bps([10, 10])[0] * each.duration_s / 6276 for each in seen])
    assert [each.tasks[0].samples for each in seen] == pytest.approx([300, 300 + sent[0], 300 + sent[1]])
    assert results.devices.loc[0, "samples"] == int(sent[2])


def test_channels_have_the_path_loss_and_more_antennas_keep_the_first_ones(model):
    devices = [{"task": "cnn", "count": 500, "distance_m": 100}, {"task": "svm", "count": 500}]
    few, many = (
        model({"uplink": {"antennas": n, "devices": devices}}, "uplink")
        .world(0)
        .draw(0)
        .reception.gain(None)
        .diagonal()
        for n in (8, 9)
    )
    assert [few[:500].mean(), few[500:].mean()] == pytest.approx([8 * 10**-11.02, 8e-10], rel=0.06)
    assert (many > few).all()


def test_several_devices_pool_their_samples_and_lcpa_leads(run):
    devices = [{"task": name, "count": 3, "distance_m": {"uniform": [30, 90]}} for name in ("cnn", "svm")]
    results = run({"uplink": {"antennas": 8, "devices": devices}}, ALL, trials=5)
    objective = results.trials.pivot(index="trial", columns="policy", values="objective")
    assert (objective["lcpa"] <= objective.min(axis=1) * 1.001).all()
    samples = results.devices.query("policy == 'equal-power' and trial == 0").groupby("task")["samples"].sum()
    error = results.trials.query("policy == 'equal-power'")["classification_error"].iloc[0]
    assert error == pytest.approx(max(7.3 * (300 + samples["cnn"]) ** -0.69, 5.2 * (200 + samples["svm"]) ** -0.72))


def test_water_filling_by_hand():
    gain = np.array([1, 0.5, 0.1])
    assert water_fill(gain, 3, np.full(3, np.inf)) == pytest.approx([2, 1, 0])
    assert water_fill(gain, 3, np.array([1, 1.5, 9])) == pytest.approx([1, 1.5, 0.5])
    assert water_fill(gain * 1e-20, 3, np.full(3, np.inf)) == pytest.approx([3, 0, 0])


@pytest.mark.parametrize("count", [7, 160])
def test_max_min_is_the_dominant_eigenvector_of_the_extended_coupling_matrix(model, count):
    gain = model(one_device_a_task(count, 60, 0), "uplink").world(0).draw(0).reception.gain(None) / 10**-8.7
    top = np.column_stack([gain - np.diag(gain.diagonal()), np.ones(count)]) / gain.diagonal()[:, None]
    values, vectors = np.linalg.eig(np.vstack([top, top.sum(axis=0) / 20]))
    vector = vectors[:, values.real.argmax()].real
    assert balance_sinr(gain, 20.0, np.full(count, np.inf)) == pytest.approx(vector[:-1] / vector[-1], rel=1e-9)


@pytest.mark.parametrize(("budget_mw", "cap_mw"), [(20.0, np.inf), (500.0, 1.0)])
def test_among_many_pairs_max_min_gives_equal_sinrs_at_a_limit(budget_mw, cap_mw):
    """No other powers do, and none give all a higher SINR."""
    gain = np.random.default_rng(4).exponential(size=(200, 200))
    power = balance_sinr(gain, budget_mw, np.append(0, np.full(199, cap_mw)))
    signal = gain.diagonal() * power
    sinr = signal / (gain @ power - signal + 1)
    assert sinr.tolist() == pytest.approx([0, *[sinr[1]] * 199], rel=1e-9)
    assert max(power.sum() / budget_mw, power.max() / cap_mw) == pytest.approx(1, rel=1e-9)


def test_sum_rate_ends_where_no_shift_of_power_helps(model, run):
    scenario = one_device_a_task(7, {"uniform": [20, 80]}, 0, max_power_mw=6)
    power = run(scenario, ["sum-rate"]).devices["power_mw"].to_numpy()
    uplink = Upload(model(scenario, "uplink").world(0)).view()
    for giver, taker in itertools.permutations(range(7), 2):
        shift = min(0.01, power[giver], 6 - power[taker]) * (np.eye(7)[taker] - np.eye(7)[giver])
        assert uplink.rate_bps(power + shift).sum() <= uplink.rate_bps(power).sum() * (1 + 1e-8)


@pytest.mark.parametrize("cap_mw", [1.0, 0.01])
def test_among_many_pairs_no_sender_gains_by_changing_its_own_power(cap_mw):
    gain = np.random.default_rng(3).exponential(size=(150, 150))

    def nats(power):
        signal = gain.diagonal() * power
        return np.log1p(signal / (gain @ power - signal + 1)).sum()

    power = raise_sum_rate(gain, 150 * cap_mw, np.full(150, cap_mw))
    for step in np.vstack([np.eye(150), -np.eye(150)]) * 1e-3 * cap_mw:
        assert nats(np.clip(power + step, 0, cap_mw)) <= nats(power) * (1 + 1e-8)


def test_loading_a_solver_is_no_part_of_a_decisions_time(run, monkeypatch):
    now_s = [0.0]
    for module in ("engine.simulation", "solvers.untimed"):
        monkeypatch.setattr(f"netsim.{module}.perf_counter", lambda: now_s[0])

    class Late(netsim.PowerAllocator):
        def allocate(self, uplink):
            with untimed():
                now_s[0] += 5
            now_s[0] += 2
            return np.zeros(len(uplink.task))

    assert run("pairs", [Late()], trials=2).trials["decision_time_s"].tolist() == pytest.approx([2, 2])


def four_tasks(count, antennas, **device):
    tasks = one_device_a_task(4, 50, 100)["uplink"]["tasks"]
    devices = [{"task": name, "count": count // 4, **device} for name in tasks]
    return {"uplink": {"antennas": antennas, "tasks": tasks, "devices": devices}}


@pytest.mark.parametrize(
    ("antennas", "device"),
    [(4, {}), (20, {"distance_m": {"uniform": [20, 150]}}), (20, {"max_power_mw": 1.5}), (8, {"max_samples": 60})],
)
def test_with_20_devices_for_4_tasks_lcpa_is_as_good_as_the_papers_algorithm(run, antennas, device):
    trials = run(four_tasks(20, antennas, **device), ["lcpa", "lcpa-mm"], trials=4).trials
    objective = trials.pivot(index="trial", columns="policy", values="objective")
    assert (objective["lcpa"] <= objective["lcpa-mm"] * 1.001).all()


def test_lcpa_spends_nothing_on_a_device_without_data(run):
    devices = [{"task": "cnn", "max_samples": 0, "path_loss_db": 80}, {"task": "cnn"}, {"task": "svm"}]
    power = run({"uplink": {"devices": devices}}, ["lcpa"]).devices["power_mw"]
    assert (power[0], power.sum()) == (0, pytest.approx(20))


def test_a_device_without_data_changes_nothing_for_the_others(run):
    devices = [{"task": "cnn"}, {"task": "svm"}]
    empty = {"task": "cnn", "max_samples": 0, "path_loss_db": 70}
    without, with_it = (run({"uplink": {"devices": each}}, ALL).trials for each in (devices, [*devices, empty]))
    for metric in ("objective", "sum_rate_bps"):
        assert with_it[metric].tolist() == pytest.approx(without[metric].tolist(), rel=1e-3)


def test_a_drained_device_falls_silent_and_only_its_real_bits_count(run, model):
    class Fixed(netsim.PowerAllocator):
        def allocate(self, uplink):
            return [10, 10]

    scenario = {"uplink": {"coherence_s": 2.5, "devices": [{"task": "cnn"}, {"task": "svm", "max_samples": 10}]}}
    results, world = run(scenario, [Fixed()]), model(scenario, "uplink").world(0)
    first, second = (world.draw(block).reception.gain(None)[0] * 10 / 10**-8.7 for block in (0, 1))
    cnn_bps = 90e3 * np.log2([1 + first[0] / (first[1] + 1), 1 + second[0]]).sum()
    assert results.devices["power_mw"].tolist() == pytest.approx([10, 5])
    assert results.trials.loc[0, "sum_rate_bps"] == pytest.approx(cnn_bps + 10 * 324 / 5)


def test_every_built_in_copes_when_all_data_is_in(run):
    devices = [{"task": name, "count": 2, "max_samples": 1} for name in ("cnn", "svm")]
    results = run({"uplink": {"coherence_s": 1.25, "devices": devices}}, ALL)
    assert results.devices.query("policy == 'equal-power'")["samples"].tolist() == [1] * 4
    assert results.failures.empty


def test_the_default_noise_follows_the_band(run):
    wide, told = (run("lcpa", ["max-min"], uplink__bandwidth_khz=1800, uplink__noise_dbm=dbm) for dbm in (None, -77))
    assert wide.trials.loc[0, "sum_rate_bps"] == pytest.approx(told.trials.loc[0, "sum_rate_bps"])


def test_lcpa_leads_with_hundreds_of_capped_devices(run):
    scenario = four_tasks(200, 32, distance_m={"uniform": [20, 150]}, max_power_mw=1, max_samples=200)
    objective = run(scenario, [name for name in ALL if name != "lcpa-mm"]).trials["objective"]
    assert objective[0] < objective[1:].min()


def test_with_many_devices_lcpa_levels_the_tasks_that_send(run):
    scenario = one_device_a_task(160, 60, 0)
    results, tasks = run(scenario, ["lcpa"]), pd.DataFrame(scenario["uplink"]["tasks"].values())
    errors = tasks["weight"] * tasks["a"] * (results.devices["rate_bps"] * 5 / tasks["sample_bits"]) ** -tasks["b"]
    assert errors.tolist() == pytest.approx([results.trials["objective"][0]] * 160)
    assert results.devices["power_mw"].sum() == pytest.approx(20)


def test_lcpa_mm_accepts_a_stalled_solve_only_as_its_last_resort():
    from netsim_policies.uplink import lcpa_mm

    class Stalling:
        status = None

        def solve(self, **options):
            asked.append("accept_unknown" in options)  # which is how cvxpy reads it

    asked = []
    with pytest.raises(ArithmeticError):
        lcpa_mm._solve(Stalling())
    assert asked == [False, False, True]
