"""Who is scored, and over what time. The link carries 10 Mbit/s, and a cell draws 448 W sending and 150 W asleep."""

import numpy as np
import pytest

import netsim


class NeverSends(netsim.Scheduler):
    """Its files get only the idle slots after their deadlines."""

    @netsim.compiled
    def priority(self, slot):
        return np.full(len(slot.user), -np.inf)


@pytest.fixture
def logged(write):
    def logged(rows="a,0,10,0\na,10000,10,0\n", energy=(), **users):
        write("log.csv", "user,time_s,rate_mbps,cell\n" + rows)
        rates = {"path": "log.csv", "max_gap_s": 1e4}
        return {"bounds": False, "downlink": {"cells": {"energy": dict(energy)}, "users": {"rates": rates} | users}}

    return logged


@pytest.mark.parametrize(("sleep_after_ms", "lingering_s"), [(0, 0), (500, 0.5), (509.9, 0.5), (1e9, 2)])
def test_the_same_air_time_costs_the_same_whenever_it_is_sent(run, logged, sleep_after_ms, lingering_s):
    scenario = logged(energy={"sleep_after_ms": sleep_after_ms}, count=1, file_mbyte=10, deadline_s=10)
    trials = run(scenario, ["edf", NeverSends()]).trials
    assert trials["completion_time_s"].tolist() == [8, 18]
    assert trials["utilisation"].tolist() == [0.8, 0.8]
    assert trials["energy_j"].tolist() == pytest.approx([8 * 448 + 260 * lingering_s + 150 * (2 - lingering_s)] * 2)


def test_a_cell_with_more_work_than_its_window_is_full_and_pays_for_all(run, logged):
    results = run(logged("a,0,10,0\na,99,10,0\nb,0,120,1\nb,99,120,1\n", file_mbyte=15, deadline_s=10), ["edf"])
    found = results.trials.loc[0, ["utilisation", "offered_load", "energy_j"]].tolist()
    assert found == pytest.approx([(1 + 0.1) / 2, (1.2 + 0.1) / 2, 13 * 448 + 9 * 150])
    assert "energy_j pays for all" in " ".join(results.about.notes)


def test_the_last_packet_of_a_log_is_the_last_with_its_whole_budget(run, logged):
    """One comes in each of the log's 100 slots. Those of slots 0 to 95 have five slots left."""
    packets = {"size_byte": 10, "interval_ms": 10, "budget_ms": 50}
    users = run(logged("a,0,10,0\na,1,10,0\n", packets=packets, stay_s=5), ["edf"]).users
    assert users["packets"].tolist() == [96]


def test_full_buffers_put_nothing_off(run, logged):
    results = run(logged(full_buffer=True, stay_s=30, arrivals_per_s=1, duration_s=10), ["round-robin"])
    idle_s = results.users["arrival_s"].min()
    assert results.trials.loc[0, "energy_j"] == pytest.approx(150 * idle_s + 448 * (10 - idle_s))


def test_a_user_offers_no_more_than_the_slots_of_its_stay(run, logged):
    scenario = logged("a,0,0.001,0\na,99,0.001,0\n", stay_s=10, video={})
    assert run(scenario, ["edf"]).trials.loc[0, "offered_load"] == 1


def test_a_deadline_that_means_never_does_not_stop_arrivals(run, steady):
    scenario = steady(arrivals_per_s=30, duration_s=1, deadline_s=86_400, file_mbyte=0.01) | {"bounds": False}
    assert run(scenario, ["edf"], clock__slots_per_frame=10**6).trials.loc[0, "missed"] == 0


@pytest.mark.parametrize("name", ["optimal", "opportunistic"])
def test_a_user_whom_only_its_fading_peaks_reach_is_planned_for(run, steady, name):
    scenario = steady(count=1, speed_mps=1, file_mbyte=0.02, deadline_s=5)
    scenario["downlink"]["channel"] |= {"edge_snr_db": -13, "fading": "doppler"}
    trials = run(scenario, [name], trials=3, downlink__link__model="nr").trials
    assert not trials[["unreachable", "missed"]].any(axis=None)


@pytest.mark.parametrize("warmup_s", [0, 4, 15])
def test_work_put_off_past_the_last_arrival_still_counts(run, logged, warmup_s):
    users = {"file_mbyte": 0.125, "deadline_s": 10, "grace_s": 3}
    scenario = logged(arrivals_per_s=5, warmup_s=warmup_s, duration_s=warmup_s + 20, **users)
    means = run(scenario, ["edf", NeverSends()], trials=25).trials.groupby("policy")[["utilisation", "energy_j"]].mean()
    # 2,500 files in all make a standard error of 2%.
    assert means.to_numpy() == pytest.approx(np.array([[0.5, 10 * (448 + 150)]] * 2), rel=0.07)


def test_a_cell_that_never_sleeps_is_awake_for_the_whole_window(run, logged):
    scenario = logged(energy={"sleep_after_ms": 1e9}, arrivals_per_s=2, warmup_s=2, duration_s=12, file_mbyte=0.125)
    trials = run(scenario, ["edf"], trials=3).trials
    assert trials["energy_j"].to_numpy() == pytest.approx(10 * (260 + 188 * trials["utilisation"]))


def test_of_a_log_only_the_cells_met_in_time_are_scored(run, logged):
    rows = "".join(f"a,{10 * cell},10,{cell}\n" for cell in range(10))
    for deadline_s, cells in ((5, 1), (25, 3)):
        found = run(logged(rows, file_mbyte=5, deadline_s=deadline_s), ["edf"]).trials.loc[0]
        assert found["energy_j"] == pytest.approx(4 * 448 + (cells * deadline_s - 4) * 150)
        assert found[["utilisation", "offered_load"]].tolist() == pytest.approx([4 / (cells * deadline_s)] * 2)


def test_a_metric_sees_the_grants_to_unscored_users_too(run, logged):
    def busy(trial):
        measured = trial.grants[trial.grants["slot"].between(500, 799)]
        scored = trial.grants[trial.grants["scored"]]
        return {"busy": len(measured) / 300, "scored_s": len(scored) * trial.slot_s / len(trial.users)}

    scenario = logged(full_buffer=True, stay_s=5, arrivals_per_s=4, warmup_s=5, duration_s=8) | {"metrics": [busy]}
    found = run(scenario, ["round-robin"]).trials.loc[0]
    assert found["busy"] == found["utilisation"] == 1
    assert found["scored_s"] == pytest.approx(found["transmission_time_s"])


def test_users_in_a_hole_of_the_map_are_scored(run, write):
    write("map.csv", "x_m,y_m,cell,gain_db\n" + "".join(f"{x},0,0,-90\n" for x in (0, 10, 20, 30, 70, 80, 90)))
    users = {"count": 400, "stay_s": 2, "speed_mps": 0, "packets": {"size_byte": 40, "interval_ms": 1000}}
    scenario = {"clock": {"slot_ms": 1}, "downlink": {"channel": {"map": "map.csv", "noise_dbm": -92}, "users": users}}
    found = run(scenario, ["edf"], downlink__users__grace_s=1).trials.loc[0]
    assert found["requests"] == 400 and found["satisfied"] == pytest.approx(1 - found["unreachable"] / 400)
    assert found["satisfied"] == pytest.approx(0.7, abs=0.07)
    assert found["offered_load"] == pytest.approx(0.4 * found["satisfied"])  # a slot a second for each in reach


@pytest.mark.parametrize(("snr_db", "unreachable"), [(-20, 1), (-5, 0)])
def test_a_user_out_of_nrs_reach_offers_no_load(run, steady, snr_db, unreachable):
    scenario = steady(count=1, stay_s=1, packets={"size_byte": 1000, "interval_ms": 20, "budget_ms": 50})
    found = run(scenario, ["edf"], downlink__link__model="nr", downlink__channel__edge_snr_db=snr_db).trials.loc[0]
    assert found["unreachable"] == found["missed"] == unreachable
    assert found["offered_load"] == pytest.approx(found["utilisation"], rel=0.2)


@pytest.mark.parametrize(
    ("subbands", "packets", "load"),
    [
        (1, {"size_byte": 20, "interval_ms": 20}, 0.5),
        (1, {"size_byte": 20, "interval_ms": 1}, 1),  # ten share a grant
        (4, {"size_byte": 7000, "interval_ms": 20}, 0.5),  # of two subbands that are free, it takes both
        (4, {"size_byte": 6000, "interval_ms": 20}, 0.25),
    ],
)
def test_packets_offer_whole_grants(run, steady, subbands, packets, load):
    scenario = steady(count=1, stay_s=2, packets=packets)
    found = run(scenario, ["edf"], downlink__link__subbands=subbands, clock__slot_ms=10).trials.loc[0]
    assert found[["offered_load", "utilisation"]].tolist() == pytest.approx([load, load])


def test_what_is_asked_for_in_an_outage_is_no_load(run, logged):
    scenario = logged("a,0,10,0\na,1,0,0\na,10,0,0\n", stay_s=10, video={"bitrate_mbps": 5})
    assert run(scenario, ["edf"]).trials.loc[0, "offered_load"] == pytest.approx(0.05)


@pytest.mark.parametrize("name", ["edf", "optimal", "opportunistic"])
def test_packets_without_a_budget_are_served_in_order_of_arrival(run, steady, name):
    """With arrivals, so that users' stays end at different times."""
    packets = {"size_byte": {"choice": [12_500, 50_000]}, "interval_ms": {"exponential": 200}}
    scenario = steady(arrivals_per_s=1, duration_s=10, stay_s=5, packets=packets)
    users = run(scenario, [name], sweep={"downlink.users.packets.budget_ms": [None, 20_000]}).users
    without, with_one = users["delay_s"].to_numpy().reshape(2, -1)
    assert without == pytest.approx(with_one) and without.max() > 0.04
