"""Each control against Shannon's formula, on the map of `two_cells`."""

import numpy as np
import pytest

import netsim

SUBBANDS = {"link": {"subbands": 2}}
BY_LOAD = {"channel": {"interference": "load"}}


@pytest.mark.parametrize(
    ("controls", "downlink", "sinr"),
    [
        ({}, {}, [1000 / 101]),
        ({"power": [0.5, 0.1]}, {}, [500 / 11]),
        ({"power": [0.001, 1]}, {}, [1 / 101]),
        ({"power": [0, 1]}, {}, [0]),
        ({"power": [0.5, 1]}, {"channel": {"interference": False}}, [500]),
        ({"awake": [True, False]}, {}, [1000]),
        ({"awake": [False, True]}, {}, [100]),
        ({"awake": [False, False]}, {}, [0]),
        ({"bias_db": [0, 9.9]}, {}, [1000 / 101]),
        ({"bias_db": [0, 10.1]}, {}, [100 / 1001]),
        ({"bias_db": [0, 20], "awake": [1, 0]}, {}, [1000]),
        ({"cell": [1]}, {}, [100 / 1001]),
        ({"cell": [0], "bias_db": [0, 20]}, {}, [1000 / 101]),
        ({"cell": [1], "awake": [True, False]}, {}, [0]),
        ({"power": [[2, 0], [0, 2]]}, SUBBANDS, [2000, 0]),
        ({"power": [[1.5, 0.5], [0.2, 1]]}, SUBBANDS, [1500 / 21, 500 / 101]),
        ({"power": [[1.5, 0.5], [0.2, 1]]}, SUBBANDS | {"channel": {"interference": False}}, [1500, 500]),
    ],
)
def test_a_lone_users_rate(run, two_cells, steps, shannon, controls, downlink, sinr):
    controller = steps({0: controls})
    results = run(two_cells(**downlink), [{"use": "round-robin", "controller": controller}])
    assert results.users["throughput_bps"][0] == pytest.approx(shannon(*sinr))
    first, later = controller.views[0], controller.views[1]
    promised = first.rate_bps(netsim.Controls(**controls)), later.rate_bps()
    assert [each[0, later.cell[0]] for each in promised] == pytest.approx([shannon(*sinr)] * 2, rel=2e-4)


def test_under_load_a_neighbour_interferes_with_the_power_of_each_subband(run, two_cells, steps, shannon):
    policy = {"use": "round-robin", "controller": steps({0: {"power": [[1.5, 0.5], [0, 1]]}})}
    both, alone = (run(two_cells(users, **SUBBANDS, **BY_LOAD), [policy]).users["throughput_bps"] for users in (2, 1))
    assert both.tolist() == pytest.approx([shannon(1500, 500 / 101), shannon(0, 100 / 6)])
    assert alone.tolist() == pytest.approx([shannon(1500, 500)])


def test_a_control_stays_until_it_is_set_again(run, two_cells, steps, shannon):
    script = {0.2: {"power": [1, 0.1]}, 0.5: {"cell": [1]}, 0.6: {"bias_db": [0, 0]}, 0.9: {"cell": [-1]}}
    results = run(two_cells(), [{"use": "edf", "controller": steps(script)}])
    bits = 0.2 * shannon(1000 / 101) + 0.4 * shannon(1000 / 11) + 0.4 * shannon(10 / 1001)
    assert results.users["delivered_bits"][0] == pytest.approx(bits)


def test_what_a_controller_sees(run, two_cells, steps, shannon):
    controller = steps({0: {"cell": [-1, 0]}})
    run(two_cells(2, traffic={"file_mbyte": 50}), [{"use": "round-robin", "controller": controller}])
    first, second = controller.views[:2]
    rates_bps = np.array([[shannon(1000 / 101), shannon(100 / 1001)], [shannon(10 / 101), shannon(100 / 11)]])
    assert (first.now_s, first.user.tolist(), first.cell.tolist(), first.load.tolist()) == (0, [0, 1], [0, 1], [0, 0])
    assert first.gain == pytest.approx(np.array([[1e-9, 1e-10], [1e-11, 1e-10]]), rel=1e-9, abs=0)
    assert (first.noise_w * 1e12, *first.power_w, *first.tier) == pytest.approx((1, 1, 1, 0, 0))
    assert first.rate_bps() == pytest.approx(rates_bps, rel=2e-4)
    assert (second.cell.tolist(), second.controls.cell.tolist(), second.load.tolist()) == ([0, 0], [-1, 0], [1, 0])
    assert second.throughput_bps == pytest.approx(rates_bps[:, 0] / 2)
    assert second.queued_bits == pytest.approx(4e8 - 0.05 * rates_bps[:, 0])
    with pytest.raises(ValueError, match="read-only"):
        second.controls.bias_db[0] = 1


@pytest.mark.parametrize(
    ("script", "a3", "seconds", "handovers"),
    [  # the seconds in cell 0 and in cell 1
        ({0: {"cell": [1]}}, {}, (0, 1), 0),
        ({0.5: {"cell": [1]}}, {}, (0.5, 0.46), 1),
        ({0.2: {"cell": [1]}, 0.3: {"cell": [0]}}, {}, (0.86, 0.06), 2),
        ({0.5: {"bias_db": [0, 12]}}, {}, (1, 0), 0),
        ({0.5: {"bias_db": [0, 14]}}, {"time_to_trigger_ms": 0}, (0.5, 0.46), 1),
        ({0.5: {"bias_db": [0, 14]}}, {"time_to_trigger_ms": 200}, (0.7, 0.26), 1),
        ({0.5: {"bias_db": [0, 14]}, 0.6: {"bias_db": [0, 0]}}, {"time_to_trigger_ms": 200}, (1, 0), 0),
        ({0.5: {"awake": [False, True]}}, {}, (0.5, 0.46), 1),
    ],
)
def test_a_change_of_cell_costs_its_interruption(run, two_cells, steps, shannon, script, a3, seconds, handovers):
    scenario = two_cells(handover=a3, channel={"interference": False})
    user = run(scenario, [{"use": "edf", "controller": steps(script)}]).users.iloc[0]
    assert user["delivered_bits"] == pytest.approx(seconds[0] * shannon(1000) + seconds[1] * shannon(100))
    assert user["handovers"] == handovers


@pytest.mark.parametrize("slots_per_frame", [1, 10, 100])
@pytest.mark.parametrize(
    ("wake_ms", "trigger_ms"), [(None, 160), (10, 160), (50, 160), (250, 160), (250, 0), (630, 20)]
)
def test_a3_moves_a_user_after_its_time_to_trigger_in_any_frame(
    run, two_cells, steps, shannon, slots_per_frame, wake_ms, trigger_ms
):
    script = (
        {0: {"bias_db": [0, 20]}, 1: {"bias_db": [0, 0]}}
        if wake_ms is None
        else {0: {"awake": [0, 1]}, 1: {"awake": [1, 1]}}
    )
    downlink = {"handover": {"time_to_trigger_ms": trigger_ms}, "channel": {"interference": False}}
    scenario = two_cells(
        cells={"energy": {"wake_ms": wake_ms or 0}}, traffic={"full_buffer": True, "stay_s": 2}, **downlink
    )
    user = run(
        scenario, [{"use": "edf", "controller": steps(script)}], clock__slots_per_frame=slots_per_frame
    ).users.iloc[0]
    moves_s = 1 + ((wake_ms or 0) + trigger_ms) / 1000
    assert user["delivered_bits"] == pytest.approx(moves_s * shannon(100) + (2 - moves_s - 0.04) * shannon(1000))


def test_on_nr_next_to_no_power_is_as_good_as_none_and_a_muted_band_counts_as_used(run, two_cells, steps):
    policies = [
        {"use": "max-rate", "controller": steps({0: {"power": [[1, dim], [0, 0]]}}), "label": str(dim)}
        for dim in (0, 1e-9, 1e-3)
    ]
    scenario = two_cells(link={"model": "nr", "subbands": 2}) | {"clock": {"slot_ms": 1, "slots_per_frame": 100}}
    trials = run(scenario, policies).trials
    assert trials["throughput_bps"].tolist() == pytest.approx([trials["throughput_bps"][0]] * 3, rel=0.02)
    assert trials["spectral_efficiency"][0] == pytest.approx(trials["throughput_bps"][0] / 1e7)


@pytest.mark.parametrize("slots_per_frame", [1, 10])
def test_energy_counts_time_off_waking_and_the_power_sent(run, two_cells, steps, shannon, slots_per_frame):
    energy = {"awake_w": 100, "slope": 8, "sleep_w": 30, "off_w": 2, "wake_ms": 130, "wake_j": 7}
    script = {
        0: {"power": [0.5, 1], "awake": [False, True]},
        0.4: {"awake": [True, True]},
        0.8: {"awake": [True, False]},
    }
    policy = {"use": "edf", "controller": steps(script)}
    scores = run(two_cells(cells={"energy": energy}), [policy], clock__slots_per_frame=slots_per_frame).trials.iloc[0]
    first_j = 0.53 * 2 + 7 + 0.47 * (100 + 8 * 0.5)
    second_j = 0.53 * (100 + 8) + 0.27 * 30 + 0.2 * 2
    assert scores["energy_j"] == pytest.approx(first_j + second_j)
    assert scores["throughput_bps"] == pytest.approx(
        0.53 * shannon(100) + 0.27 * shannon(500 / 101) + 0.2 * shannon(500)
    )


def test_a_muted_subband_takes_no_power(run, two_cells, steps):
    scenario = two_cells(cells={"energy": {"awake_w": 0, "slope": 1, "sleep_w": 0}}, link={"subbands": 4})
    policy = {"use": "edf", "controller": steps({0: {"power": [[2, 0, 0, 1], [1, 1, 1, 1]]}})}
    assert run(scenario, [policy]).trials["energy_j"][0] == pytest.approx(0.75)


def test_a_controller_goes_on_after_the_last_user_has_left(run, two_cells, steps):
    scenario = two_cells(
        cells={"energy": {"slope": 0, "awake_w": 10, "sleep_w": 10, "off_w": 1}},
        traffic={"file_mbyte": 0.01, "deadline_s": 2},
    )
    results = run(scenario, [{"use": "edf", "controller": steps({0.5: {"awake": [False, False]}})}])
    assert results.trials["energy_j"][0] == pytest.approx(2 * (0.5 * 10 + 1.5 * 1))


def test_leaving_a_user_without_a_cell_saves_no_air_time(run, two_cells, steps, shannon):
    policy = {"use": "edf", "controller": steps({0: {"awake": [False, False]}})}
    scores = run(two_cells(traffic={"file_mbyte": 1, "deadline_s": 2}), [policy]).trials.iloc[0]
    assert (scores["missed"], scores["unreachable"]) == (1, 0)
    assert scores["transmission_time_s"] == pytest.approx(np.ceil(8e6 / shannon(1000 / 101) * 100) / 100)


@pytest.mark.parametrize("deadline_s", [0.8, 0.01])
def test_not_even_a_retransmission_or_a_late_file_takes_a_muted_slot(run, steady, deadline_s):
    class MuteOddSlots(netsim.Controller):
        period_s = 0

        def control(self, network):
            return netsim.Controls(power=[1 - round(network.now_s * 1000) % 2])

    def odd(trial):
        return {"odd": (trial.grants["slot"] % 2).sum(), "all": len(trial.grants)}

    scenario = steady(count=1, file_mbyte=0.1, deadline_s=deadline_s, grace_s=1) | {"metrics": [odd]}
    scenario |= {"clock": {"slot_ms": 1, "slots_per_frame": 1}, "bounds": False}
    policy = {"use": "edf", "controller": MuteOddSlots}
    scores = run(scenario, [policy], downlink__link={"model": "nr", "harq_delay_ms": 3}).trials.iloc[0]
    assert scores["odd"] == 0 < scores["all"] and scores["block_errors"] > 0 and scores["undelivered"] == 0


def test_a_scheduler_sees_each_users_class_and_sinr(run, two_cells):
    seen = []

    class Look(netsim.Scheduler):
        def priority(self, slot):
            seen.append((slot.user_class, slot.sinr_db))
            return slot.rate_bps

    class Compiled(netsim.Scheduler):
        @netsim.compiled
        def priority(self, slot):
            return np.where((slot.user_class == 1) & (slot.sinr_db > 9.8), 1.0, -np.inf)

    traffic = {"full_buffer": True, "stay_s": 1, "classes": {"nobody": {"share": 0}, "all": {"share": 1}}}
    users = run(two_cells(2, traffic=traffic), [Look, Compiled]).users
    assert seen[0][0].tolist() == [1, 1]
    assert seen[0][1] == pytest.approx(10 * np.log10([1000 / 101, 100 / 11]))
    assert users["transmission_time_s"].tolist() == pytest.approx([1, 1, 1, 0])


def test_utility_is_the_geometric_mean_of_the_throughputs(run, two_cells, steps, shannon):
    starving = {"use": "edf", "controller": steps({0: {"power": [1, 0]}})}
    utility = run(two_cells(2), ["edf", starving]).trials["utility"]
    assert utility.tolist() == pytest.approx([np.sqrt(shannon(1000 / 101) * shannon(100 / 11)), 0])
