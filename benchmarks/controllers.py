"""What controllers gain, and what they cost.

python benchmarks/controllers.py speed      # CPU time with a controller and without, and at ten times the size
python benchmarks/controllers.py bound      # load-balance beside the convex bound and the tuned range-extension
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import sys
import time

import cvxpy as cp
import numpy as np

import netsim

ROUNDS = 7
PLAIN = "proportional-fair"
PLANE = {"downlink.cells.wrap_around": False}
SETTINGS = {  # changes to urban-macro, which has 57 cells and 570 users
    "urban-macro": {},
    "on NR": {"downlink.link.model": "nr"},
    "with handover": {"downlink.handover": {}},
    "with interference by load": {"downlink.channel.interference": "load"},
    "in a static drop": {"downlink.users.drop": "static", "downlink.users.speed_mps": None},
    "without wrap-around": PLANE,
    "ten times that": PLANE | {"downlink.cells.count": 190, "downlink.users.count": 5700},
}


class Restless(netsim.Controller):
    """Changes every cell's power and bias, and which are awake, in every frame of 100 slots."""

    period_s = 0.1

    def control(self, network):
        uniform = self.rng.random((3, len(network.load)))
        return netsim.Controls(
            power=0.5 + uniform[0] / 2, awake=uniform[1] > 0.05, bias_db=3 * uniform[2] - network.load
        )


def under(controller):
    return {"use": PLAIN, "controller": controller}


def trial_s(policy, overrides):
    """That of a further trial, so that the first one's tables for the report don't count."""
    trials = 2 if "downlink.cells.count" in overrides or "downlink.link.model" in overrides else 6
    seconds = []
    for count in (1, 1 + trials):
        start = time.process_time()
        netsim.run("urban-macro", policies=[policy], overrides=overrides, trials=count, jobs=1, progress=False)
        seconds.append(time.process_time() - start)
    return seconds, trials


def speed():
    for name, overrides in SETTINGS.items():
        rounds = [[trial_s(policy, overrides) for policy in (PLAIN, under(Restless))] for _ in range(ROUNDS)]
        short, long = np.min([[seconds for seconds, _ in each] for each in rounds], axis=0).T
        # A plug-in's first trial is run again after the last, to see that no state leaks.
        plain_s, controlled_s = (long - short) / (rounds[0][0][1] + np.array([0, 1]))
        print(f"{name:26} {1e3 * plain_s:7.1f} ms {1e3 * controlled_s:7.1f} ms {controlled_s / plain_s - 1:+6.0%}")


def convex_bound(rate_bps):
    """The highest utility if each cell shares its time among any users, who may be in several cells at once.

    It solves the dual, which is far better scaled: any prices on the cells' time give a bound, and the best is tight.
    """
    user, cell = np.nonzero(rate_bps)
    log_price, worth = cp.Variable(rate_bps.shape[1]), cp.Variable(len(rate_bps))
    buys = worth[user] >= np.log(rate_bps[user, cell] / 1e6) - log_price[cell]
    cp.Problem(cp.Minimize(cp.sum(cp.exp(log_price)) + cp.sum(worth)), [buys]).solve()
    price = np.exp(log_price.value)
    return np.exp(np.log((rate_bps / price).max(axis=1)).mean() + price.sum() / len(rate_bps) - 1)


def bound():
    rates = []

    class Look(netsim.Controller):
        period_s = np.inf

        def control(self, network):
            rates.append(network.rate_bps())

    tuned = netsim.tune("hetnet", under("range-extension"), {"controller.bias_db": (0, 20)}, progress=False)
    policies = [PLAIN, tuned.policy, under("load-balance"), under("soft-reuse"), under(Look)]
    results = netsim.run("hetnet", policies=policies, jobs=1, progress=False)
    print(tuned)
    for metric in ("utility", "edge_throughput_bps", "throughput_bps"):
        for table in (results.summary, results.compare(PLAIN)):
            print(table[table["metric"] == metric].to_string())
    print(results.compare(tuned.policy["label"]).query("metric == 'utility'").to_string())
    reached = results.trials.query(f"policy == '{PLAIN} + load-balance'")["utility"].to_numpy()
    bounds = np.array([convex_bound(each) for each in rates[: len(reached)]])
    gap = 1 - reached / bounds
    print(f"the bound is {bounds.mean() / 1e6:.3f} Mbit/s. The gap is {gap.mean():.2%}, at most {gap.max():.2%}")


if __name__ == "__main__":
    {"speed": speed, "bound": bound}[sys.argv[1]]()
