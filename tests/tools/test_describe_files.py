import numpy as np

from netsim.scenario.load import load
from netsim.tools.check_scenario import describe_scenario


def checked(scenario):
    return "\n".join(describe_scenario(load(scenario)))


def test_check_gives_each_logs_drives_and_its_typical_rate_over_time(write):
    write("a.csv", "time_s,rate_mbps\n0,8\n9,1\n10,1\n11,1\n12,1\n100,8\n101,8\n")
    write("b.csv", "time_s,rate_kbps\n0,8\n5,8\n")
    text = checked({"downlink": {"users": {"rates": "*.csv"}}, "policies": ["edf"]})
    assert "*.csv (2 files): 2 users, 3 drives, 18 s in all" in text
    assert "a.csv: 1 user, 2 drives, 13 s in all, within 101 s; a row every 1 s; typical rate 8 Mbit/s" in text
    assert "typical rate 0.008 Mbit/s" in text


def test_check_gives_speeds_extents_and_gains(write):
    write("p.csv", "time_s,x_m,y_m\n0,0,0\n10,300,400\n")
    write("s.csv", "x_m,y_m\n0,0\n600,0\n")
    np.save("h.npy", np.full((1, 2, 4), 1e-5j))
    downlink = {"cells": {"positions": "s.csv"}, "users": {"trajectories": "p.csv"}}
    uplink = {"channels": "h.npy", "antennas": 4}
    text = checked({"downlink": downlink, "uplink": uplink, "trials": 1, "policies": ["edf", "lcpa"]})
    for fact in ("typical speed 50 m/s", "extent 300 by 400 m", "2 sites, typically 600 m", "gain -100.0 dB"):
        assert fact in text


def test_check_gives_a_films_means_a_traces_rate_and_a_maps_tiles(write):
    write("sizes.csv", "500000,1100000\n500000,1100000\n")
    write("frames.csv", "size_byte,gap_ms\n1000,10\n4000,10\n1000,40\n")
    np.save("g.npy", np.array([[[1e-9, 1e-9, 1e-9, 0]]]))
    film = {"share": 0.5, "video": {"bitrate_mbps": [1, 2], "segment_s": 4, "sizes": "sizes.csv"}}
    users = {"count": 2, "stay_s": 1, "classes": {"a": film, "b": {"share": 0.5, "packets": {"trace": "frames.csv"}}}}
    channel = {"map": {"path": "g.npy", "tile_m": [10, 20], "origin_m": [5, -7]}, "noise_dbm": -90}
    text = checked({"downlink": {"users": users, "channel": channel}, "policies": ["edf"]})
    assert "sizes.csv: 2 segments of 4 s, 8 s in all; 2 levels, whose sizes have means of 1, 2.2 Mbit/s" in text
    assert "3 packets in 0.06 s, a mean of 0.8 Mbit/s; typical size 1,000 bytes, at most 4,000; typical gap 10" in text
    assert "4 points on a grid of 10 by 20 m; typical best gain -90.0 dB, and no signal at 25%" in text
    assert "extent 30 by 0 m from x = 5, y = -7" in text


def test_check_gives_the_gains_of_pairs_at_their_own_receivers():
    np.save("g.npy", np.array([[[10, 1e-3], [1e-3, 10]]]))
    text = checked({"uplink": {"pairs": {"count": 2}, "gains": "g.npy"}, "trials": 1, "policies": ["wmmse"]})
    assert "g.npy: 1 trial, 2 devices, 2 receivers in use; typical gain 10.0 dB" in text
