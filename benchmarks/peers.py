"""netsim beside its peers, in CPU time on one core. The contestants take turns, and each one's best round counts.

pip install -r benchmarks/requirements.txt
python benchmarks/peers.py
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", MPLBACKEND="Agg")

import time
from functools import partial

import numpy as np
from scipy import optimize, sparse

import netsim
from netsim.engine.downlink.forecasting.forecasts import whole_forecast
from netsim.scenario.load import load
from netsim.world.downlink import DownlinkModel

SLOTS = 3000
ROUNDS = 5


class PlainFair(netsim.Scheduler):
    memory = (1.0,)

    def __init__(self, forget=0.02):
        self.forget = forget

    def priority(self, slot):
        average = slot.memory[0]
        average += self.forget * (slot.served_bps - average)
        return slot.rate_bps / average


class CompiledFair(PlainFair):
    @netsim.compiled
    def priority(self, slot):
        average = slot.memory[0]
        average += self.forget * (slot.served_bps - average)
        return slot.rate_bps / average


def cpu_s(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def best(contestants):
    """Each contestant returns its own speed."""
    rounds = [{name: speed() for name, speed in contestants.items()} for _ in range(ROUNDS)]
    return {name: max(each[name] for each in rounds) for name in contestants}


def netsim_speed(policy, cells, users, trials):
    """Whole trials through netsim.run, with files so large that every user always waits."""
    waiting = {"count": users, "file_mbyte": 1e6, "deadline_s": SLOTS / 100, "grace_s": 0}
    scenario = {"bounds": False, "downlink": {"cells": {"count": cells}, "users": waiting}}
    return trials * users * SLOTS / cpu_s(lambda: netsim.run(scenario, policies=[policy], trials=trials, jobs=1).trials)


def sionna_speed(cells, users, batch):
    """Sionna's scheduler on 8-antenna Rayleigh rates: its slot loop alone, for `batch` drops at once."""
    import torch
    from sionna.sys import PFSchedulerSUMIMO

    torch.set_num_threads(1)
    shape, slots = (batch, cells, users // cells), min(SLOTS, 8_000_000 // (batch * users))
    scheduler = PFSchedulerSUMIMO(shape[2], 1, 1, batch_size=[batch, cells])
    snr = 10**0.5 * torch.empty(shape).uniform_(0.2, 1.1) ** -3.67

    @torch.no_grad()
    def loop():
        served = torch.zeros(shape)
        for _ in range(slots):
            rate = torch.log2(1 - snr * torch.rand(*shape, 8).clamp_min(1e-4).prod(-1).log())
            served = rate * scheduler(served, rate[:, :, None, None])[:, :, 0, 0, :, 0]

    return batch * users * slots / cpu_s(loop)


def crrm_speed(cells, users):
    """CRRM's fading, SINR and MCS in each slot (more physics than netsim's), with a NumPy proportional-fair pick."""
    import CRRM

    rng, slots = np.random.default_rng(0), 1000
    parameters = CRRM.Parameters(
        cell_locations=np.c_[250 + 500.0 * np.arange(cells), np.zeros(cells), np.full(cells, 25.0)],
        ue_initial_locations=np.c_[
            rng.uniform(0, 500 * cells, users), rng.choice([50, 100, 150], users), np.full(users, 1.5)
        ],
        h_BS_default=25.0,
        h_UT_default=1.5,
        p_W=40.0,
        bw_MHz=20.0,
        pathloss_model_name="UMa",
        rayleigh_fading=True,
        smart_update=False,
    )
    simulator, step = CRRM.Simulator(parameters), np.c_[rng.uniform(10, 25, users), np.zeros((users, 2))]
    simulator.update()

    def loop():
        average = np.ones(users)
        for slot in range(slots):
            if slot % 100:
                simulator.sinr.update()
            else:
                simulator.move_ue_locations("all", step)
            simulator.get_UE_throughputs()
            rate, cell = simulator.se_from_mcs.data[:, 0], simulator.a.data
            order = np.lexsort((-rate / average, cell))
            winners = order[np.r_[True, np.diff(cell[order]) != 0]]
            average *= 0.98
            average[winners] += 0.02 * rate[winners]

    return users * slots / cpu_s(loop)


def slot_loops():
    for cells, users in ((4, 40), (57, 570)):
        batches = sorted({1, *(size // users for size in (5_000, 10_000, 20_000, 40_000, 80_000))})
        speed = best(
            {
                "proportional-fair": partial(netsim_speed, "proportional-fair", cells, users, 30_000 // users),
                "compiled plug-in": partial(netsim_speed, CompiledFair(), cells, users, 30_000 // users),
                "plain plug-in": partial(netsim_speed, PlainFair(), cells, users, 20),
                "CRRM": partial(crrm_speed, cells, users),
                **{batch: partial(sionna_speed, cells, users, batch) for batch in batches},
            }
        )
        batch = max(batches, key=speed.get)
        print(f"{cells} cells, {users} users, in million user-slots a second")
        print(f"  Sionna {speed[batch] / 1e6:.1f} (batch {batch}; unbatched {speed[1] / 1e6:.2f})")
        print(f"  CRRM {speed['CRRM'] / 1e6:.2f}")
        for name in ("proportional-fair", "compiled plug-in"):
            print(f"  {name} {speed[name] / 1e6:.1f}: {speed[name] / speed[batch]:.2f}× Sionna")
        print(f"  plain plug-in {speed['plain plug-in'] / 1e6:.1f}: {speed['plain plug-in'] / speed['CRRM']:.1f}× CRRM")


def optimal_trial(trials=100):
    model, problems = DownlinkModel(load("pra").points[0].scenario), []
    for trial in range(trials):
        forecast = whole_forecast(model.world(trial))
        user, frame = np.indices(forecast.cell.shape).reshape(2, -1)
        column = np.arange(len(user))
        load_rows = sparse.csr_array(
            (np.ones(len(user)), (forecast.cell.ravel() * 30 + frame, column)), (120, len(user))
        )
        files = sparse.csr_array((forecast.normalised_rate.ravel(), (user, column)))
        problems.append((np.ones(len(user)), load_rows, np.ones(120), files, np.ones(40)))
    whole = partial(netsim.run, "pra", policies=["optimal"], overrides={"bounds": False}, trials=trials, jobs=1)
    speed = best(
        {
            "netsim": lambda: trials / cpu_s(lambda: whole().trials),
            "linprog": lambda: trials / cpu_s(lambda: [optimize.linprog(*problem) for problem in problems]),
        }
    )
    print(
        f"A whole optimal trial {1e3 / speed['netsim']:.2f} ms, linprog on its LP alone {1e3 / speed['linprog']:.2f} ms"
    )


def allocations():
    for count, trials in ((2, 20), (20, 5), (100, 3)):
        kinds = [
            {"a": 7.3, "b": 0.69, "sample_bits": 6276, "initial_samples": 300},
            {"a": 5.2, "b": 0.72, "weight": 1.2, "sample_bits": 324, "initial_samples": 200},
        ]
        tasks = {f"task {k}": kinds[k % 2] for k in range(count)}
        scenario = {"uplink": {"antennas": 2 * count, "tasks": tasks, "devices": [{"task": name} for name in tasks]}}
        # Each runs alone, so that neither finds the processor's caches full of the other's code.
        rows = [netsim.run(scenario, policies=[name], trials=trials, jobs=1).trials for name in ("lcpa", "lcpa-mm")]
        fast, slow = (each["decision_time_s"].median() for each in rows)
        print(f"{count} devices: lcpa {1e3 * fast:.3f} ms, lcpa-mm {1e3 * slow:.0f} ms: {slow / fast:.0f}×")


if __name__ == "__main__":
    slot_loops()
    optimal_trial()
    allocations()
