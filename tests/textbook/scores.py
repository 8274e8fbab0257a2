"""The scores of docs/model.md, from a finished run's grants and users."""

import math
from collections import Counter
from itertools import pairwise
from statistics import fmean, geometric_mean, median, quantiles

STALL_COST = 4.3
_OF_ALL = ("transmission_time_s", "completion_time_s", "throughput_bps", "handovers")
_OF_SOME = ("stall_s", "startup_s", "bitrate_bps", "qoe", "delay_s", "satisfied", "file_throughput_bps")
USER_MEANS = {"missed": "missed_share"} | {name: name for name in _OF_ALL + _OF_SOME}
"""The metrics that a class has too, and the number of each user that they are the mean of."""


def user_row(run, user):
    """A number that its traffic doesn't have is left out."""
    world, request, slot_s = run.world, user.request, run.world.slot_s
    grants = [grant for grant in run.grants if grant.user == user.number and grant.queued_at >= world.scored_from]
    first = user.first_path or world.path(user.number, request.arrival)
    row = {
        "user": user.number,
        "class": request.class_name,
        "traffic": request.kind,
        "arrival_s": request.arrival * slot_s,
        "deadline_s": request.deadline * slot_s,
        "delivered_bits": sum(grant.bits for grant in grants),
        "transmission_time_s": sum(grant.share for grant in grants) * slot_s,
        "missed": False,
        "gain_db": first.gain_db,
        "sinr_db": 10 * math.log10(first.sinr) if first.sinr else -math.inf,
        "handovers": sum(world.scored_from <= slot < user.left for slot in request.handovers),
    }
    by_kind = {"file": _file, "video": _video, "packets": _packets, "full_buffer": _full_buffer}
    return row | by_kind[request.kind](user, row, slot_s)


def _file(user, row, slot_s):
    request, lacking_bits = user.request, user.queued_bits
    stay_s = (user.left - request.arrival) * slot_s
    needed_s = math.ceil(lacking_bits / (request.mean_rate_bps * slot_s)) * slot_s if request.mean_rate_bps else 0
    charge_s = min(needed_s, stay_s - row["transmission_time_s"])
    missed = lacking_bits > 0 or user.left > request.deadline
    return {
        "file_bits": request.file_bits,
        "transmission_time_s": row["transmission_time_s"] + charge_s,
        "charged_time_s": charge_s,
        "completion_time_s": stay_s,
        "missed": missed,
        "missed_share": missed,
        "undelivered": lacking_bits / request.file_bits,
        "throughput_bps": row["delivered_bits"] / stay_s,
        "file_throughput_bps": 0 if lacking_bits else request.file_bits / stay_s,
    }


def _video(user, row, slot_s):
    request, segments = user.request, user.whole
    end = min(request.end, user.runs_out) if user.has_all else request.end
    stay_s = (end - request.arrival) * slot_s
    found = {"file_bits": row["delivered_bits"] + user.queued_bits, "throughput_bps": row["delivered_bits"] / stay_s}
    if not segments:
        return found | {"startup_s": stay_s, "stall_s": stay_s, "bitrate_bps": 0, "qoe": -STALL_COST * stay_s}
    stalls = [max(segment.done - segment.due, 0) for segment in segments[1:]] + [max(end - user.runs_out, 0)]
    mbps = [user.film.bitrates_bps[level] / 1e6 for _, level in user.asked[: len(segments)]]
    quality = [now - abs(now - before) for before, now in pairwise(mbps)] or mbps  # a lone segment counts itself
    return found | {
        "startup_s": (segments[0].done - request.arrival) * slot_s,
        "stall_s": sum(stalls) * slot_s,
        "bitrate_bps": 1e6 * fmean(mbps),
        "qoe": (sum(quality) - STALL_COST * sum(stalls) * slot_s) / len(quality),
    }


def _packets(user, row, slot_s):
    request = user.request
    sizes_bits = [bits for slot, bits in request.packets if slot >= request.scored_from]
    whole = [packet for packet in user.whole if packet.arrival >= request.scored_from]
    count, offered_bits, whole_bits = len(sizes_bits), sum(sizes_bits), sum(packet.bits for packet in whole)
    stay_s = (max(request.deadline, user.left) - request.scored_from) * slot_s
    found = {"file_bits": offered_bits, "packets": count, "missed": len(whole) < count}
    found["throughput_bps"] = whole_bits / stay_s
    found["delays_s"] = [(packet.done - packet.arrival) * slot_s for packet in whole]
    if count:
        found["missed_share"] = 1 - len(whole) / count
        found["undelivered"] = 1 - whole_bits / offered_bits
        found["satisfied"] = len(whole) > 0.99 * count
        rates_bps = [packet.bits / delay_s for packet, delay_s in zip(whole, found["delays_s"], strict=True)]
        found["file_throughput_bps"] = sum(rates_bps) / count
    if whole:
        found["delay_s"] = fmean(found["delays_s"])
    return found


def _full_buffer(user, row, slot_s):
    stay_s = (user.left - user.request.scored_from) * slot_s
    return {"file_bits": row["delivered_bits"], "throughput_bps": row["delivered_bits"] / stay_s}


def trial_scores(run, rows):
    """`rows` are those of the scored users. A metric that no user has is left out."""
    world, scored = run.world, [user for user in run.users if user.request.scored]
    scores = _summary(rows) | _means(rows, {"undelivered": "undelivered", "charged_time_s": "charged_time_s"})
    for name in world.classes:
        scores |= {f"{name}.{k}": v for k, v in _summary([row for row in rows if row["class"] == name]).items()}
    scores["unreachable"] = sum(not user.request.mean_rate_bps for user in scored)
    if world.kinds != {"file"}:
        scores |= {f"{k}_users": sum(row["traffic"] == k for row in rows) for k in ("file", "video", "packets")}

    rates_bps = [row["throughput_bps"] for row in rows]
    scores["edge_throughput_bps"] = _edge(rates_bps)
    if perceived_bps := [row["file_throughput_bps"] for row in rows if "file_throughput_bps" in row]:
        scores["edge_file_throughput_bps"] = _edge(perceived_bps)
    scores["utility"] = geometric_mean(rates_bps) if all(rates_bps) else 0
    if any(rates_bps):
        scores["fairness"] = sum(rates_bps) ** 2 / (len(rows) * sum(each**2 for each in rates_bps))
    grants = [
        grant for grant in run.grants if run.users[grant.user].request.scored and grant.queued_at >= world.scored_from
    ]
    if used_hz := sum(grant.band_hz for grant in grants):
        scores["granted_hz_s"] = used_hz * world.slot_s
        scores["spectral_efficiency"] = sum(row["delivered_bits"] for row in rows) / scores["granted_hz_s"]
    if attempts := [failed for user in scored for failed in user.first_attempts]:
        scores["first_attempts"] = len(attempts)
        scores["block_errors"] = fmean(attempts)
    scores |= _cell_scores(run, scored)
    if "full_buffer" in world.kinds:
        del scores["offered_load"]
    return scores


def _edge(values):
    return quantiles(values, n=20, method="inclusive")[0] if values[1:] else values[0]


def _means(rows, columns):
    found = {metric: [row[name] for row in rows if name in row] for metric, name in columns.items()}
    return {metric: fmean(values) for metric, values in found.items() if values}


def _summary(rows):
    scores = _means(rows, USER_MEANS) | {"requests": len(rows)}
    if delays_s := sorted(delay_s for row in rows for delay_s in row.get("delays_s", [])):
        scores["delay_p99_s"] = delays_s[math.ceil(0.99 * len(delays_s)) - 1]
    return scores


def _cell_scores(run, scored):
    world, network, first = run.world, run.network, run.world.warmup
    stop = world.duration or max(user.request.deadline for user in run.users)
    window = stop - first

    def counts(grant):
        """Work that is put off past the window's end counts, for as long a time of arrivals as the window is."""
        request = run.users[grant.user].request
        early = not world.duration or request.arrival < window
        early &= not world.scored_from or grant.queued_at < window
        return grant.slot >= first and (grant.slot < stop or (early and request.kind != "full_buffer"))

    all_shares = energy_w_slots = 0
    for cell in range(world.cells):
        grants = [grant for grant in run.grants if grant.cell == cell and grant.share]
        shares = sum(grant.share for grant in grants if counts(grant))
        busy = {grant.slot for grant in grants if counts(grant)}
        energy = world.energy[cell]
        off = sum(first <= slot < stop for slot in network.off[cell])
        idle = max(window - off - len(busy), 0)
        sent = sorted({grant.slot for grant in grants})
        gaps = [
            len(set(range(before + 1, slot)) - network.off[cell]) for before, slot in pairwise(sent) if slot in busy
        ]
        gaps.append(max(idle - sum(gaps), 0))
        lingering = sum(min(gap, world.sleep_after[cell]) for gap in gaps) / sum(gaps) if busy and idle else 0
        awake, asleep = len(busy) + idle * lingering, idle * (1 - lingering)
        output_w_slots = (
            sum(grant.output for grant in grants if counts(grant)) * world.mean_free[cell] * world.power_w[cell]
        )
        energy_w_slots += awake * energy.awake_w + energy.slope * output_w_slots + asleep * energy.sleep_w
        wakes = sum(first <= slot < stop for slot in network.woken[cell])
        off_w = energy.sleep_w / 55 if energy.off_w is None else energy.off_w
        wake_j = energy.sleep_w / 55 if energy.wake_j is None else energy.wake_j
        energy_w_slots += off * off_w + wakes * wake_j / world.slot_s
        all_shares += min(shares, window)
        run.seen["cells that linger and sleep"] += 0 < lingering < 1
        run.seen["cells that never wake"] += not busy
        run.seen["work past the window"] += any(slot >= stop for slot in busy)

    needed = [min(_needed_slots(world, user.request), user.request.end - user.request.scored_from) for user in scored]
    return {
        "utilisation": all_shares / (world.cells * window),
        "energy_j": energy_w_slots * world.slot_s,
        "offered_load": sum(needed) / (world.cells * window),
    }


def _needed_slots(world, request):
    """At its mean rate while it is in reach. A file, and the packets of one slot, take whole subbands."""
    if not (request.mean_rate_bps and request.reach):
        return 0
    subbands = int(median(max(round(free * world.subbands), 1) for free in world.mean_free))
    subband_bits = request.mean_rate_bps / request.reach * world.slot_s / subbands
    if request.kind == "video":
        bits = request.film.bitrates_bps[0] * (request.deadline - request.arrival) * world.slot_s
        return request.reach * bits / subband_bits / subbands
    if request.kind == "packets":
        by_slot = Counter()
        for slot, bits in request.packets:
            by_slot[slot] += bits * (slot >= request.scored_from)
        return request.reach * sum(math.ceil(bits / subband_bits) for bits in by_slot.values()) / subbands
    return math.ceil(request.file_bits / subband_bits) / subbands
