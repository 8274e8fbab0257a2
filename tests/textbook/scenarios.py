"""Small scenarios that mix every feature of the downlink. The same seed gives the same scenario."""

import random
from pathlib import Path

import numpy as np

import netsim

LINKS = ["band", "subbands", "nr", "nr", "nr"]


class Nobody(netsim.Scheduler):
    """Leaves every slot idle."""

    def priority(self, slot):
        return np.full(len(slot.user), -np.inf)


class Script(netsim.Controller):
    """Sets controls at random, as a function of the call and the user alone. It keeps what it has been shown."""

    def __init__(self, seed, frames, frame_s):
        self.seed, self.frames, self.period_s = seed, frames, (frames - 0.5) * frame_s
        self.views = []

    def __deepcopy__(self, memo):
        return self

    def decide(self, call, users, cells, subbands):
        rng = random.Random(f"{self.seed} {call}")
        by_subband = [[rng.choice([0, 0.01, 0.2, 1, 1.3]) for _ in range(subbands)] for _ in range(cells)]
        by_subband = [[each / max(sum(row) / subbands, 1) for each in row] for row in by_subband]
        own = [random.Random(f"{self.seed} {call} {user}") for user in users]
        controls = {
            "power": rng.choice([by_subband, by_subband, [rng.choice([0, 0.1, 0.5, 1, 1]) for _ in range(cells)]]),
            "awake": [rng.random() < 0.7 for _ in range(cells)],
            "bias_db": [rng.uniform(-10, 10) for _ in range(cells)],
            "cell": [each.choice([-1, -1, each.randrange(cells)]) for each in own],
        }
        return {name: values for name, values in controls.items() if rng.random() < 0.5}

    def control(self, network):
        self.views.append(network)
        users = network.user.tolist()
        return netsim.Controls(**self.decide(len(self.views) - 1, users, len(network.tier), network.subbands))


def generate_as_3gpp(seed):
    """With Rician and interferers' fading, cars, quantised reports, `per_cell`, and a warm-up in users' stays."""
    rng = random.Random(-seed)
    has_warmup = rng.random() < 0.6
    kinds = rng.choice([["packets"], ["packets", "full_buffer"], ["full_buffer"]]) if has_warmup else None
    scenario = generate(seed, rng.choice(["subbands", "nr", "nr"]), kinds, False if has_warmup else None, 1)
    cells, channel, link, users = (scenario["downlink"][name] for name in ("cells", "channel", "link", "users"))
    cells |= {"antennas": 1, "bandwidth_mhz": 5, "residual_mhz": rng.choice([5, 3]), "count": rng.choice([2, 3, 7])}
    link["subbands"] = 3
    channel |= {"path_loss": {"model": "itu-umi"}, "in_car": 0.5, "interference": rng.choice([True, "load"])}
    channel["fading"] = {"k_factor_db": rng.choice([None, 9, 9]), "interferers": rng.random() < 0.8}
    if link.get("model") == "nr":
        link |= {"cqi": rng.choice(["wideband", "subband"]), "data_symbols": 10.5}
    if has_warmup:
        users["warmup_s"] = 0.0155
    if "count" in users and rng.random() < 0.5:
        users |= {"count": None, "per_cell": 1}
    return scenario


def generate_with_controls(seed, generate):
    """A scenario, and the frames in its controller's period."""
    rng = random.Random(seed)
    scenario = generate(seed)
    downlink, clock = scenario["downlink"], scenario["clock"]
    cells = downlink["cells"]
    cells["count"] = max(cells["count"], 2)
    if rng.random() < 0.2:  # so many that some are far
        cells["count"], downlink["channel"]["interference"] = 23, rng.choice([True, "load"])
        downlink.pop("handover", None)
    wake_slots = rng.choice([0, 2.5, 9, 30])
    if "handover" in downlink:  # A3 then has one step a frame, and never fires
        downlink["handover"]["offset_db"] = 100
        cells["count"] = min(cells["count"], 4)
        clock["slots_per_frame"] = min(clock["slots_per_frame"], int(20 / clock["slot_ms"]))
        wake_slots = int(wake_slots / 4) * clock["slots_per_frame"]
    cells["energy"] |= {"wake_ms": wake_slots * clock["slot_ms"]} | rng.choice([{}, {"off_w": 20, "wake_j": 0.3}])
    if rng.random() < 0.4:
        cells["small"] = {"per_cell": 1, "power_w": 5, "energy": {"wake_ms": 0, "sleep_after_ms": 7}}
        downlink["users"]["hotspots"] = {"share": 0.4, "radius_m": 15}
    return scenario, -(-rng.choice([5, 20, 45]) // clock["slots_per_frame"])


def generate(seed, link=None, kinds=None, arrivals=None, slot_ms=None):
    """A few cells, a handful of users and some hundreds of slots. What isn't given is drawn."""
    rng = random.Random(seed)
    pick = lambda *options: rng.choice(options)  # noqa: E731
    link = link or pick(*LINKS)
    slot_ms = slot_ms or (pick(1, 0.5) if link == "nr" else pick(1, 2, 10))
    band_mhz = pick(5, 5, 20) / min(slot_ms, 1)
    fading = pick("rayleigh", "doppler", "doppler" if link == "nr" else "none")
    subbands = {"band": 1, "subbands": pick(2, 3, 5), "nr": pick(1, 3, 6)}[link]
    antennas = pick(1, 2, 8)
    if fading == "doppler":  # few kinds, as each has a large table to be made
        band_mhz, antennas, subbands = 5 / min(slot_ms, 1), 1, 1 if link == "band" else 3

    cells = {"count": pick(1, 2, 2, 3, 3, 3, 4, 23), "radius_m": 60, "antennas": antennas, "bandwidth_mhz": band_mhz}
    cells |= pick(
        {"residual_mhz": band_mhz, "residual_sd": 0},
        {"residual_mhz": [0.8 * band_mhz, 0.5 * band_mhz], "residual_sd": pick(0.2, 0.8)},
        {"residual_mhz": [band_mhz, 0.6 * band_mhz, 0], "residual_sd": 0.1},  # the third cell has nothing left
    )
    cells["energy"] = {"sleep_after_ms": pick(0, 1, 4, 25) * slot_ms}
    channel = {"fading": fading, "edge_snr_db": pick(-12, -3, 5, 12, 25)}
    channel["interference"] = pick(False, True, "load", "load")
    downlink = {"cells": cells, "channel": channel, "link": {"subbands": subbands}}
    if link == "nr":
        downlink["link"] |= _nr(pick, slot_ms)

    slot_s = slot_ms / 1000
    slot_bits = band_mhz * 1e6 * slot_s * 10 ** (channel["edge_snr_db"] / 40) * pick(0.3, 1, 2)  # sets the load
    users = {"roads_m": [10, 40], "grace_s": pick(0, 15, 60) * slot_s}
    # Fast enough to cross a cell within a stay, or slow enough for reports to tell of the fading.
    users["speed_mps"] = pick({"uniform": [0.2 / slot_s, 0.9 / slot_s]}, {"uniform": [0.2 / slot_s, 0.9 / slot_s]}, 3)
    if pick(False, True) if arrivals is None else arrivals:
        users |= {"arrivals_per_s": pick(0.04, 0.08) / slot_s, "duration_s": 130 * slot_s}
        users["warmup_s"] = pick(0, 37) * slot_s
    else:
        users["count"] = pick(2, 4, 7)
    kinds = kinds or rng.sample(["file", "file", "video", "packets", "packets", "full_buffer"], pick(1, 2, 3, 4))
    classes = {f"{kind}{n}": _traffic(pick, kind, slot_s, slot_bits) for n, kind in enumerate(kinds)}
    if len(kinds) == 1:
        users |= classes.popitem()[1]
    else:
        users["classes"] = {name: own | {"share": 1 / len(kinds)} for name, own in classes.items()}
    downlink["users"] = users
    if cells["count"] > 1 and pick(False, True, True):
        downlink["handover"] = {"offset_db": pick(0, 3), "time_to_trigger_ms": pick(0, 6) * slot_ms}
        downlink["handover"]["interruption_ms"] = pick(0, 2.5, 9) * slot_ms
        channel["shadowing"] = {"sd_db": 6, "decorrelation_m": 20}
    clock = {"slot_ms": slot_ms, "slots_per_frame": pick(1, 7, 13, 50)}
    return {"seed": seed, "bounds": False, "clock": clock, "downlink": downlink}


def generate_with_files(seed):
    """A video of real sizes or under `mpc`, beside a trace of packets. The files go into the working folder."""
    rng = random.Random(seed)
    # Only with segments of seconds does a stall cost enough to hold `mpc` back.
    link, slot_ms = rng.choice([("band", 500), ("subbands", 250), ("band", 250), ("nr", 1)])
    scenario = generate(seed, link, ["video", "packets"], slot_ms=slot_ms)
    film, flow = scenario["downlink"]["users"]["classes"].values()
    video = film["video"]
    video["choose"] = rng.choice(["mpc", "mpc", video["choose"]])
    if rng.random() < 0.7:
        nominal_byte = np.array(video["bitrate_mbps"]) * video["segment_s"] * 1e6 / 8
        video["sizes"] = "sizes.txt"
        np.savetxt("sizes.txt", [nominal_byte * rng.uniform(0.7, 1.3) for _ in range(rng.choice([4, 30]))], "%d")
    rows = (f"{rng.randint(1, 2000)},{rng.choice([0, 2.5, 7, 11]) * slot_ms}\n" for _ in range(9))
    Path("trace.csv").write_text("size_byte,gap_ms\n" + "".join(rows))
    flow["packets"] |= {"trace": "trace.csv", "size_byte": None, "interval_ms": None}
    return scenario


def _nr(pick, slot_ms):
    return {
        "model": "nr",
        "mcs_table": pick(1, 2),
        "data_symbols": pick(9, 12, 14),
        "csi_period_ms": pick(0, 2, 5),
        "csi_delay_ms": pick(0, 1.2, 4),
        "interference_average_ms": pick(0, 8, 100),
        "bler_target": pick(0.01, 0.1, 0.3),
        "outer_step_db": pick(None, None, 0, 2),
        "harq_attempts": pick(1, 2, 4),
        "harq_delay_ms": pick(1, 3, 3.5, 8, 40) * slot_ms,
        "loss_db": pick(0, 2.6),
    }


def _traffic(pick, kind, slot_s, slot_bits):
    slot_ms, slot_byte = 1000 * slot_s, slot_bits / 8
    if kind == "file":
        file_mbyte = {"uniform": [slot_byte / 1e6, 40 * slot_byte / 1e6]}
        return {"file_mbyte": file_mbyte, "deadline_s": pick(60 * slot_s, {"uniform": [10 * slot_s, 150 * slot_s]})}
    stay = {"stay_s": pick(120 * slot_s, {"uniform": [20 * slot_s, 160 * slot_s]})}
    if kind == "full_buffer":
        return stay | {"full_buffer": True}
    if kind == "video":
        levels = [share * slot_bits / slot_s / 1e6 for share in pick([0.3], [0.1, 0.25, 0.7], [0.05, 0.2, 0.4, 1.5])]
        video = {"bitrate_mbps": levels, "choose": pick("buffer-based", "throughput-based")}
        video |= {"segment_s": round(pick(8, 12.25) * slot_s, 9), "buffer_s": round(pick(26, 45) * slot_s, 9)}
        return stay | {"video": video | {"request_delay_ms": pick(0, 1.7) * slot_ms}}
    size_byte = pick(round(slot_byte), {"uniform": [1, 0.4 * slot_byte]}, {"uniform": [1, 4 * slot_byte]})
    packets = {"size_byte": size_byte, "interval_ms": pick(6.3 * slot_ms, {"exponential": pick(1.5, 9) * slot_ms})}
    packets |= {"jitter_ms": pick(0, 4) * slot_ms, "budget_ms": pick(None, 3 * slot_ms, 7.5 * slot_ms, 20 * slot_ms)}
    return stay | {"packets": packets}
