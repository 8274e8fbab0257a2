import numpy as np
import pytest

import netsim


class Steps(netsim.Controller):
    """Sets the controls that are listed for each time, and keeps what it was shown."""

    period_s = 0.1

    def __init__(self, by_time):
        self.by_time, self.views = by_time, []

    def __deepcopy__(self, memo):
        return self

    def control(self, network):
        self.views.append(network)
        return netsim.Controls(**self.by_time.get(round(network.now_s, 6), {}))


@pytest.fixture
def steps():
    return Steps


@pytest.fixture
def two_cells(write):
    """Full buffers for 1 s in 10 MHz. User 0 hears the cells at 1,000 and 100 times the noise, user 1 at 10 and 100."""
    write("map.csv", "x_m,y_m,cell,gain_db\n0,0,0,-90\n0,0,1,-100\n10,0,0,-110\n10,0,1,-100\n")

    def two_cells(users=1, **downlink):
        write(
            "paths.csv",
            "user,time_s,x_m,y_m\n" + "".join(f"u{u},{t},{10 * u},0\n" for u in range(users) for t in (0, 9)),
        )
        cells = {"power_w": 1, "bandwidth_mhz": 10, "residual_mhz": 10, "residual_sd": 0} | downlink.pop("cells", {})
        channel = {"map": "map.csv", "noise_dbm": -90, "fading": "none", "interference": True}
        traffic = downlink.pop("traffic", {"full_buffer": True, "stay_s": 1})
        parts = {"cells": cells, "channel": channel | downlink.pop("channel", {})}
        parts["users"] = {"trajectories": "paths.csv"} | traffic
        return {"clock": {"slot_ms": 10, "slots_per_frame": 10}, "downlink": parts | downlink}

    return two_cells


@pytest.fixture
def shannon():
    """The rate in 10 MHz, as a mean over subbands of these SINRs."""
    return lambda *sinr: 1e7 * np.mean(np.log2(1 + np.array(sinr)))
