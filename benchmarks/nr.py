"""The NR link: its speed beside Sionna SYS, in CPU time on one core, and what prediction gains on it.

pip install -r benchmarks/requirements.txt
python benchmarks/nr.py [speed | highway | interference]
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", MPLBACKEND="Agg")

import sys
import time
from functools import partial

from nr_networks import AS_SIONNA, EVERYTHING, PRBS, SUBBANDS, as_3gpp, urban_macro

import netsim

SLOTS, TRIALS, ROUNDS = 10_000, 4, 3
BATCH_USERS = 3_400, 10_000  # over all of Sionna's drops
NR_CLOCK = {"clock.slot_ms": 1, "clock.slots_per_frame": 1000, "downlink.link.model": "nr", "bounds": False}


class PlainFair(netsim.Scheduler):
    memory = (1.0,)

    def priority(self, slot):
        average = slot.memory[0]
        average += 0.02 * (slot.served_bps - average)
        return slot.subband_rate_bps / average


def netsim_speed(scenario, policy="proportional-fair"):
    """Whole trials through netsim.run."""
    start = time.process_time()
    users = netsim.run(scenario, policies=[policy], trials=TRIALS, jobs=1).trials["requests"].sum()
    return users * SLOTS / (time.process_time() - start)


def sionna_timer(cells, drops):
    """Its scheduler, outer loop, EESM and block errors under torch.compile. Drawing the fading isn't timed."""
    import torch
    from sionna import sys as system

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    shape, elements = [drops, cells], PRBS // SUBBANDS * 144
    phy, eesm = system.PHYAbstraction(), system.EESM()
    fair = system.PFSchedulerSUMIMO(10, SUBBANDS, 1, batch_size=shape)
    outer = system.OuterLoopLinkAdaptation(phy, 10, batch_size=shape)

    @torch.compile(dynamic=False)
    def slot(sinr, bits, feedback, effective):
        taken = fair(bits / elements, torch.log2(1 + sinr))
        size = elements * taken.sum((2, 3, 5), dtype=torch.int32)
        mcs = outer(size, harq_feedback=feedback, sinr_eff=effective, mcs_table_index=1, mcs_category=1)
        effective = eesm(sinr[..., None] * taken, mcs_index=mcs, mcs_table_index=1)
        return *phy(mcs, sinr_eff=effective, num_allocated_re=size, mcs_table_index=1, mcs_category=1)[:2], effective

    def speed(slots=100):
        none, spent_s = torch.zeros(*shape, 10, dtype=torch.int32), 0.0
        state = none, none - 1, none.float()
        for _ in range(slots):
            sinr = torch.empty(*shape, 1, SUBBANDS, 10).exponential_(0.1)
            start = time.process_time()
            state = slot(sinr, *state)
            spent_s += time.process_time() - start
        return drops * cells * 10 * slots / spent_s

    return speed


def speed():
    for sites in (7, 19):
        size = sites, SLOTS / 2000
        ours = {
            "proportional-fair": partial(netsim_speed, urban_macro(*size, *AS_SIONNA)),
            "with Doppler, HARQ and interference by load": partial(netsim_speed, urban_macro(*size, *EVERYTHING)),
            "and Rician and interferers' fading, and wideband CQI": partial(netsim_speed, as_3gpp(*size)),
            "or subband CQI": partial(netsim_speed, as_3gpp(*size, cqi="subband")),
            "or wideband CQI every 5 ms": partial(netsim_speed, as_3gpp(*size, csi_period_ms=5)),
            "the first in plain NumPy": partial(netsim_speed, urban_macro(*size, *AS_SIONNA), PlainFair()),
        }
        peers = {drops: sionna_timer(3 * sites, drops) for drops in (round(each / 30 / sites) for each in BATCH_USERS)}
        rounds = [{name: timed() for name, timed in (ours | peers).items()} for _ in range(ROUNDS)]
        best = {name: max(each[name] for each in rounds) for name in rounds[0]}
        print(f"{3 * sites} cells, {30 * sites} users, in million user-slots a second")
        print("  Sionna", ", ".join(f"{best[drops] / 1e6:.2f} with {drops} drops" for drops in peers))
        for name in ours:
            print(f"  {name} {best[name] / 1e6:.1f}: {best[name] / max(map(best.get, peers)):.1f}× Sionna", flush=True)


def highway():
    trials = netsim.run("highway", overrides=NR_CLOCK, trials=4, jobs=1).trials
    print(trials.groupby("policy", sort=False)[["transmission_time_s", "missed", "block_errors"]].mean())


def interference():
    """Calls go first under each of these policies, so only interference can change the time that they take."""
    calls = {"share": 0.1, "stay_s": 3, "packets": {"size_byte": 4000, "interval_ms": 20, "budget_ms": 50}}
    changes = {
        "downlink.cells": {"antennas": 2, "residual_mhz": 20, "residual_sd": 0},
        "downlink.channel.edge_snr_db": 20,
        "downlink.users": {"duration_s": 150, "arrivals_per_s": 3},
        "downlink.users.classes": {"urgent": {"share": 0.2}, "call": calls},
    }
    sweep = {"downlink.channel.interference": [True, "load"]}
    policies = ["edf", "opportunistic"]
    trials = netsim.run(
        "highway", policies=policies, overrides=NR_CLOCK | changes, sweep=sweep, trials=2, jobs=1
    ).trials
    shown = ["utilisation", "bulk.transmission_time_s", "call.transmission_time_s", "missed"]
    print(trials.groupby([*sweep, "policy"], sort=False)[shown].mean().to_string())


if __name__ == "__main__":
    for part in (speed, highway, interference):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
