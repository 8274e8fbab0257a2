"""lcpa, lcpa-ahead and the bounds, against searches and solvers that share nothing with them."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

ALL = ["lcpa", "lcpa-ahead", "lcpa-asymptotic", "water-filling", "max-min", "sum-rate", "wmmse", "equal-power"]
NOISE_MW = 10**-8.7
TASKS = {
    "x": {"a": 7.3, "b": 0.69, "sample_bits": 6276, "initial_samples": 300},
    "y": {"a": 5.2, "b": 0.72, "sample_bits": 2000, "initial_samples": 50, "floor": 0.02},
    "z": {"a": 4.0, "b": 0.6, "sample_bits": 900, "initial_samples": 700},
}


def scenario(names, device=None, **uplink):
    devices = [{"task": name, "path_loss_db": 93, **(device or {})} for name in names]
    return {"uplink": {"tasks": {name: TASKS[name] for name in names}, "devices": devices} | uplink}


def worst_error(names, nats):
    """From the mean nats[..., device] over the 5 s."""
    errors = []
    for name in dict.fromkeys(names):
        task, own = TASKS[name], nats[..., [each == name for each in names]].sum(axis=-1)
        samples = task["initial_samples"] + own * 9e5 / np.log(2) / task["sample_bits"]
        errors.append(task.get("floor", 0) + task["a"] * samples ** -task["b"])
    return np.max(errors, axis=0)


def nats_of(receiver, h, power):
    """[try, device], from the textbook's combiners."""
    if receiver == "mrc":
        combiner = h.conj()[None]
    elif receiver == "zf":
        combiner = np.linalg.pinv(h.T * (power > 0)[:, None], 1e-12) + 1e-30
    else:
        combiner = h.conj() @ np.linalg.inv(NOISE_MW * np.eye(h.shape[1]) + (h.T * power[:, None]) @ h.conj())
    heard = abs(combiner @ h.T) ** 2 * power[:, None]
    own = np.einsum("nkk->nk", heard)
    return np.log1p(own / (heard.sum(axis=2) - own + NOISE_MW * (abs(combiner) ** 2).sum(axis=2)))


def search(cost, count):
    """The least cost on a grid over all ways to spend 20 mW, which then closes in on its best point."""
    centre, width, side = np.full(count - 1, 0.5), 0.5, 200 if count == 2 else 31
    for _ in range(9):
        cuts = centre + width * np.stack(np.meshgrid(*[np.linspace(-1, 1, side)] * (count - 1)), -1).reshape(
            -1, count - 1
        )
        cuts = np.sort(cuts.clip(0, 1))
        costs = cost(20 * np.diff(cuts, prepend=0, append=1))
        centre, width = cuts[costs.argmin()], width / 3
    return costs.min()


@pytest.mark.parametrize("receiver", ["mrc", "zf", "mmse"])
@pytest.mark.parametrize(("names", "antennas"), [("xy", 2), ("xyz", 4), ("xyz", 2)])
def test_lcpa_and_the_bound_match_an_exhaustive_search(run, model, receiver, names, antennas):
    given = scenario(names, receiver=receiver, antennas=antennas)
    for row in run(given, ["lcpa"], trials=3).trials.itertuples():
        h = model(given, "uplink").world(row.trial).channel(0)
        best = search(lambda power: worst_error(names, nats_of(receiver, h, power)), len(names))  # noqa: B023
        assert best * (1 - 1e-3) <= row.objective <= best * (1 + 1e-7)
        assert row.objective_bound <= best * (1 + 1e-7)
        assert row.objective_bound >= best * (1 - 1e-3) or (receiver == "zf" and antennas < len(names))


@pytest.mark.parametrize("names", ["xx", "xyx"])
def test_the_relaxed_bound_matches_an_exhaustive_search_without_interference(run, model, names):
    snr = (abs(model(scenario(names), "uplink").world(0).channel(0)) ** 2).sum(axis=1) / NOISE_MW
    best = search(lambda power: worst_error(names, np.log1p(snr * power)), len(names))
    assert run(scenario(names), ["equal-power"]).trials["objective_bound"][0] == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize("limit", [{}, {"energy_mj": 12}, {"max_power_mw": 6}, {"max_samples": 330, "energy_mj": 40}])
def test_the_relaxed_bound_is_the_convex_problems_optimum(run, model, limit):
    given = scenario("xyzx", limit, coherence_s=2)
    world, seconds = model(given, "uplink").world(0), np.array([2, 2, 1])
    snr = np.array([(abs(world.channel(draw)) ** 2).sum(axis=1) for draw in range(3)]) / NOISE_MW
    power = cp.Variable((3, 4), bounds=[0, limit.get("max_power_mw", 20)])
    bits = seconds @ cp.log(1 + cp.multiply(snr, power)) * 180e3 / np.log(2)
    errors = []
    for name, task in TASKS.items():
        sent = [
            cp.minimum(bits[k] / task["sample_bits"], limit.get("max_samples", 1e4))
            for k in range(4)
            if "xyzx"[k] == name
        ]
        thousands = (task["initial_samples"] + sum(sent)) / 1000
        errors.append(task.get("floor", 0) + task["a"] * 1000 ** -task["b"] * cp.exp(-task["b"] * cp.log(thousands)))
    limits = [cp.sum(power, axis=1) <= 20, seconds @ power <= limit.get("energy_mj", 100)]
    best = cp.Problem(cp.Minimize(cp.maximum(*errors)), limits).solve(cp.CLARABEL)
    assert best * (1 - 1e-4) <= run(given, ["equal-power"]).trials["objective_bound"][0] <= best * (1 + 1e-6)


DEVICES = st.fixed_dictionaries(
    {"path_loss_db": st.sampled_from([40, 80, 100, 140])},
    optional={
        "count": st.integers(1, 3),
        "max_power_mw": st.sampled_from([0.01, 5]),
        "energy_mj": st.sampled_from([0.01, 20]),
        "max_samples": st.sampled_from([0, 3, 200]),
    },
)
RADIOS = st.fixed_dictionaries(
    {"receiver": st.sampled_from(["mrc", "zf", "mmse"]), "antennas": st.sampled_from([1, 2, 8])},
    optional={
        "csi_error": st.just(0.2),
        "fading": st.just({"rician_k_db": 20}),
        "coherence_s": st.sampled_from([0.7, 2.5]),
        "allocate_s": st.sampled_from([1, 5]),
    },
)


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(DEVICES, min_size=1, max_size=3), RADIOS, st.booleans())
def test_no_policy_is_below_the_bound(run, devices, radio, empty):
    tasks = {name: TASKS[name] | ({"initial_samples": 0} if empty else {}) for name in "xyz"[: len(devices)]}
    devices = [device | {"task": name} for device, name in zip(devices, tasks, strict=True)]
    trials = run({"uplink": {"tasks": tasks, "devices": devices} | radio}, ALL).trials
    assert (trials["objective"] >= trials["objective_bound"] * (1 - 1e-7)).all()


@pytest.mark.parametrize("receiver", ["zf", "mmse"])
def test_the_papers_algorithm_reaches_lcpa_with_any_receiver_and_a_floor(run, receiver):
    objective = run(scenario("xy", receiver=receiver), ["lcpa", "lcpa-mm"]).trials["objective"]
    assert objective[1] == pytest.approx(objective[0], rel=1e-3)


def test_lcpa_ahead_is_far_ahead_of_lcpa_over_many_blocks(run):
    tasks = {name: TASKS["x"] | {"initial_samples": 100} for name in "abcd"}
    uplink = {"coherence_s": 0.1, "tasks": tasks, "devices": [{"task": name, "path_loss_db": 80} for name in tasks]}
    means = run({"uplink": uplink}, ["lcpa-ahead", "lcpa"], trials=5).trials.groupby("policy")["objective"].mean()
    assert means["lcpa-ahead"] <= 0.72 * means["lcpa"]


def test_lcpa_ahead_takes_turns_when_devices_outnumber_the_antennas(run, model):
    given = scenario("xyz", {"path_loss_db": 70}, antennas=1, allocate_s=0.05)
    alone = np.log1p(abs(model(given, "uplink").world(0).channel(0)[:, 0]) ** 2 * 20 / NOISE_MW)
    best_turns = search(lambda part: worst_error("xyz", alone * part / 20), 3)
    assert run(given, ["lcpa-ahead"]).trials["objective"][0] <= best_turns * 1.005


@pytest.mark.parametrize(
    "given",
    [
        scenario("xy", {"path_loss_db": 100}, coherence_s=0.5),
        scenario("xy", {"energy_mj": 20}, coherence_s=0.5, antennas=64),
        scenario("xyz", {"max_power_mw": 1}, coherence_s=0.5, power_budget_mw="unlimited"),
        scenario("xyx", {"max_samples": 150}, allocate_s=0.5, receiver="zf"),
    ],
)
def test_lcpa_ahead_is_level_with_the_best_where_there_is_little_to_gain(run, given):
    means = run(given, ALL, trials=4).trials.groupby("policy")["objective"].mean()
    assert means["lcpa-ahead"] <= 1.005 * means.min()
