"""The CPU time of every reader, at the usual size and at ten times it, as a Markdown table.

python benchmarks/reading.py [PATTERN]
"""

import gzip
import sys
import tempfile
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import savemat
from sizes import seconds, table

from netsim.readers.channels import read_channels
from netsim.readers.reading import read_packets, read_paths, read_rates, read_sites
from netsim.scenario.files import ChannelFile, File
from netsim.scenario.load import load
from netsim.world.models import model_of

SUMO_COLUMNS = ("id", "x", "y", "angle", "type", "speed", "pos", "lane", "edge", "slope")


def readers(folder, *only):
    rng = np.random.default_rng(5)

    def paths(size):
        user, time_s = np.indices((200 * size, 500)).reshape(2, -1)
        x_m, y_m = (rng.uniform(0, 5000, len(user)).round(2) for _ in range(2))
        return pd.DataFrame({"user": user, "time_s": time_s, "x_m": x_m, "y_m": y_m}).sort_values("time_s")

    def saved(name, rows):
        rows.to_csv(folder / name, index=False)
        return File(path=str(folder / name))

    def xml_s(size):
        with gzip.open(folder / "fcd.xml.gz", "wt", compresslevel=1) as file:
            file.write("<fcd-export>\n")
            for time_s, rows in paths(size).groupby("time_s"):
                cars = (
                    f'<vehicle id="v{u}" x="{x}" y="{y}" angle="9" speed="20" lane="a_0"/>\n'
                    for u, _, x, y in rows.values
                )
                file.write(f'<timestep time="{time_s}">\n{"".join(cars)}</timestep>\n')
            file.write("</fcd-export>\n")
        return seconds(partial(read_paths, File(path=str(folder / "fcd.xml.gz"))))

    def typed_s(suffix, size):
        rows = paths(size)
        rows.to_parquet(folder / "p.parquet") if suffix == "parquet" else rows.to_excel(folder / "p.xlsx", index=False)
        return seconds(partial(read_paths, File(path=str(folder / f"p.{suffix}"))))

    def lines_s(read, name, line, size, head="", tail="", **keys):
        """A text file with `line(user, time_s, x, y)` for each row."""
        with (folder / name).open("w") as file:
            file.writelines([head, *(line(*row) + "\n" for row in paths(size).itertuples(index=False)), tail])
        return seconds(partial(read, File(path=str(folder / name), **keys)))

    def date(user, time_s):
        return (datetime(2031, 1, 1) + timedelta(seconds=500 * user + time_s)).isoformat()

    def ns2_line(user, time_s, x, y):
        start = "" if time_s else f"$node_({user}) set X_ {x}\n$node_({user}) set Y_ {y}\n"
        return f'{start}$ns_ at {time_s} "$node_({user}) setdest {x} {y} 20.0"'

    def mahimahi_s(size):
        np.savetxt(folder / "link", rng.integers(0, 4, 100_000 * size).cumsum(), "%d")
        return seconds(lambda: read_rates(File(path=str(folder / "link"), format="mahimahi")).averaged(0.01))

    def array_s(suffix, size):
        h = rng.normal(0, 1e-5, (500 * size, 2, 200)).view(complex)
        axes = ["trial", "device", "antenna"]
        np.save(folder / "h.npy", h) if suffix == "npy" else savemat(folder / "h.mat", {"h": h})
        return seconds(
            partial(
                read_channels,
                ChannelFile(path=str(folder / f"h.{suffix}"), axes=axes),
                (len(h), 1, *h.shape[1:]),
                False,
            )
        )

    def channels_s(size):
        trial, device, antenna = np.indices((500 * size, 2, 100)).reshape(3, -1)
        real, imaginary = rng.normal(0, 1e-5, (2, len(trial)))
        saved(
            "h.csv", pd.DataFrame({"trial": trial, "device": device, "antenna": antenna, "re": real, "im": imaginary})
        )
        return seconds(partial(read_channels, ChannelFile(path=str(folder / "h.csv")), (500 * size, 1, 2, 100), False))

    def map_s(size):
        cell, x, y = np.indices((4, 100 * size, 250)).reshape(3, -1)
        rows = {"x_m": 10 * x, "y_m": 10 * y, "cell": cell, "gain_db": rng.uniform(-130, -80, len(x)).round(2)}
        channel = {"map": saved("m.csv", pd.DataFrame(rows)).path, "noise_dbm": -90}
        return seconds(partial(model_of, load({"downlink": {"channel": channel}}).points[0].scenario, "downlink"))

    def packets_s(size):
        time_s = rng.exponential(1e-3, 100_000 * size).cumsum().round(6)
        rows = pd.DataFrame({"time_s": time_s, "size_byte": rng.integers(60, 1500, len(time_s))})
        return seconds(partial(read_packets, saved("t.csv", rows)))

    def scenario_s(size):
        (folder / "s.yaml").write_text(
            "uplink:\n  devices:\n" + "    - {task: cnn, distance_m: 50}\n    - {task: svm}\n" * 50 * size
        )
        return seconds(partial(load, folder / "s.yaml"))

    rows = {
        "SUMO XML, gzipped": xml_s,
        "paths": lambda size: seconds(partial(read_paths, saved("p.csv", paths(size)))),
        "SUMO CSV": partial(
            lines_s,
            read_paths,
            "fcd.csv",
            "{1}.00;v{0};{2};{3};9.00;car;20.00;5.10;a_0;;0.00".format,
            head="timestep_time;vehicle_" + ";vehicle_".join(SUMO_COLUMNS) + "\n",
        ),
        "paths, separated by spaces": partial(
            lines_s, read_paths, "p.txt", "{} {} {} {}".format, head="user time_s x_m y_m\n"
        ),
        "paths, Parquet": partial(typed_s, "parquet"),
        "paths, xlsx": partial(typed_s, "xlsx"),
        "GPX": partial(
            lines_s,
            read_paths,
            "t.gpx",
            lambda u, t, x, y: f'<trkpt lat="{50 + y / 1e5}" lon="{x / 1e5}"><time>{date(u, t)}Z</time></trkpt>',
            head="<gpx><trk><trkseg>",
            tail="</trkseg></trk></gpx>",
        ),
        "ns-2": partial(lines_s, read_paths, "m.tcl", ns2_line),
        "Mahimahi": mahimahi_s,
        "bytes, by dates with a zone's name": partial(
            lines_s,
            read_rates,
            "b.csv",
            lambda u, t, x, _: f"{u},{date(u, t)} CET,{x:.0f}",
            head="user,time,bytes\n",
            time_format="%Y-%m-%dT%H:%M:%S %Z",
        ),
        "rates": lambda size: seconds(
            partial(read_rates, saved("r.csv", paths(size).rename(columns={"x_m": "rate_mbps"})))
        ),
        "a radio map, and finding its grid": map_s,
        "a trace of packets": packets_s,
        "channels": channels_s,
        "channels, .npy": partial(array_s, "npy"),
        "channels, .mat": partial(array_s, "mat"),
        "sites, 1,000 rows": lambda size: seconds(
            partial(read_sites, saved("s.csv", paths(1)[: 1000 * size]), "metres")
        ),
        "a scenario that lists 100 devices": scenario_s,
    }
    table("reading 100,000 rows", rows, *only)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        readers(Path(scratch), *sys.argv[1:])
