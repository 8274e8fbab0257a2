"""One steady cell against queueing theory. A slot of 1 ms carries 1,250 bytes.

A mean may be four standard errors from its formula, and the error has to be small enough for that to tell.
"""

import numpy as np
import pytest

SLOT_BYTE = 1250
SERVICE_S = 0.1
LOAD = 0.6
SERVICE_MBYTE = 100 * SLOT_BYTE / 1e6


@pytest.fixture
def cell(steady):
    def cell(**users):
        return steady(**users) | {"clock": {"slot_ms": 1, "slots_per_frame": 100_000}, "bounds": False}

    return cell


@pytest.fixture
def files(cell):
    def files(file_mbyte, warmup_s, duration_s):
        times = {"warmup_s": warmup_s, "duration_s": duration_s, "deadline_s": 100, "grace_s": 0}
        return cell(arrivals_per_s=LOAD / SERVICE_S, file_mbyte=file_mbyte, **times)

    return files


def assert_mean(totals, counts, expected, within):
    """`totals` and `counts` are those of each trial, and trials are independent."""
    mean = totals.sum() / counts.sum()
    error = np.sqrt(((totals - mean * counts) ** 2).sum()) / counts.sum()
    assert 4 * error < within * expected
    assert mean == pytest.approx(expected, abs=4 * error)


def assert_completion(results, expected_s, within):
    by_trial = results.users.groupby("trial")["completion_time_s"]
    assert_mean(by_trial.sum(), by_trial.size(), expected_s, within)


@pytest.mark.parametrize(
    "file_mbyte",
    [SERVICE_MBYTE, {"exponential": SERVICE_MBYTE}, {"choice": [0.2 * SERVICE_MBYTE] * 4 + [4.2 * SERVICE_MBYTE]}],
    ids=["equal", "exponential", "few large"],
)
def test_processor_sharing_takes_the_same_time_whatever_the_sizes(run, files, file_mbyte):
    # In order of arrival, equal files would take 0.7 times this, and those with a few large ones 1.5 times.
    results = run(files(file_mbyte, 10, 100), ["round-robin"], trials=100)
    assert_completion(results, SERVICE_S / (1 - LOAD), within=0.25)


def test_the_last_arrivals_meet_as_busy_a_cell_as_the_others(run, files):
    results = run(files(SERVICE_MBYTE, 3, 3.15), ["round-robin"], trials=1200)
    assert_completion(results, SERVICE_S / (1 - LOAD), within=0.25)


def test_files_in_order_of_arrival_wait_as_pollaczek_and_khinchine_say(run, files):
    results = run(files(SERVICE_MBYTE, 10, 100), ["edf"], trials=20)
    assert_completion(results, SERVICE_S + LOAD * SERVICE_S / (2 * (1 - LOAD)), within=0.1)
    trials = results.trials  # Little's law for the cell itself: it is busy for the arrival rate × the service time
    assert_mean(trials["utilisation"], np.ones(len(trials)), LOAD, within=0.05)


@pytest.mark.parametrize("slots", [[100], [20, 20, 20, 20, 420]], ids=["equal", "few large"])
def test_many_users_packets_without_a_budget_wait_as_pollaczek_and_khinchine_say(run, cell, slots):
    packets = {"size_byte": {"choice": [each * SLOT_BYTE for each in slots]}}
    packets["interval_ms"] = {"exponential": 4 * 1000 * SERVICE_S / LOAD}
    users = run(cell(count=4, stay_s=400, packets=packets), ["edf"], trials=20).users
    wait_s = LOAD / SERVICE_S * np.mean(np.square(slots)) * 1e-6 / (2 * (1 - LOAD))
    by_trial = users.assign(total_s=users["delay_s"] * users["packets"]).groupby("trial").sum(numeric_only=True)
    assert_mean(by_trial["total_s"], by_trial["packets"], SERVICE_S + wait_s, within=0.12)


@pytest.mark.parametrize("policy", ["edf", "round-robin", "srpt"])
def test_the_files_in_the_cell_are_the_arrival_rate_times_the_completion_time(run, files, policy):
    def in_the_cell(trial):
        """Counted slot by slot from the grants, over all the time in which any is there."""
        arrives = np.round(trial.users["arrival_s"].to_numpy() / trial.slot_s)
        last = trial.grants.groupby("user")["slot"].max()[trial.users["user"]].to_numpy()
        slot = np.arange(last.max() + 1)[:, None]
        return {"file_seconds": ((arrives <= slot) & (slot <= last)).sum() * trial.slot_s}

    scenario = files({"exponential": SERVICE_MBYTE}, 1, 9) | {"metrics": [in_the_cell]}
    trials = run(scenario, [policy], trials=2).trials
    assert trials["file_seconds"].tolist() == pytest.approx((trials["requests"] * trials["completion_time_s"]).tolist())
