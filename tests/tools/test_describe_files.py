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
