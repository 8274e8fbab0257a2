"""Video against proportional-fair, and the cost of packets and full buffers: python benchmarks/traffic.py [PART...]"""

import resource
import sys
import time

import netsim

MILLISECONDS = {"slot_ms": 1, "slots_per_frame": 1000}


def video(trials=40):
    for bitrate_mbps in (2, 4):
        policies, change = (
            ["proportional-fair", "optimal", "opportunistic"],
            {"downlink.users.video.bitrate_mbps": bitrate_mbps},
        )
        table = netsim.run("video", policies=policies, overrides=change, trials=trials, jobs=1).trials
        mean = table.groupby("policy", sort=False)[
            ["transmission_time_s", "stall_s", "startup_s", "slot_bound_s", "decision_time_s"]
        ].mean()
        mean[["time ratio", "stall ratio"]] = (mean / mean.iloc[0])[["transmission_time_s", "stall_s"]]
        print(f"\n{bitrate_mbps} Mbit/s, {trials} trials\n{mean.to_string(float_format='{:.4g}'.format)}", flush=True)


def cpu_s(users, cells, policy, clock=None, trials=1):
    """The best of three runs, and the users table."""
    scenario, times = (
        {"clock": clock or {}, "bounds": False, "downlink": {"cells": {"count": cells}, "users": users}},
        [],
    )
    for _ in range(3):
        start = time.process_time()
        results = netsim.run(scenario, policies=[policy], trials=trials, jobs=1, progress=False)
        times.append(time.process_time() - start)
    return min(times), results.users


def packets():
    print("\nPackets under m-lwdf, in slots of 1 ms")
    for count, interval_ms, stay_s in ((100, 10, 100), (1000, 100, 100), (100, 10, 1000), (100, 1, 1000)):
        flow = {"interval_ms": {"exponential": interval_ms}, "size_byte": 200, "budget_ms": 50}
        seconds, users = cpu_s({"count": count, "stay_s": stay_s, "packets": flow}, count // 5, "m-lwdf", MILLISECONDS)
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{count:,} users, {users['packets'].sum():,.0f} packets: {seconds:.2f} s, at most {peak_mb:.0f} MB so far"
        )


def full_buffers():
    full, _ = cpu_s({"count": 570, "stay_s": 30, "full_buffer": True}, 57, "proportional-fair", trials=20)
    files, _ = cpu_s({"count": 570, "file_mbyte": 1e6, "grace_s": 0}, 57, "proportional-fair", trials=20)
    print(f"\nFull buffers take {full / files:.2f} times as long as files that never finish")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (packets, full_buffers, video)}
    for name in sys.argv[1:] or parts:
        parts[name]()
