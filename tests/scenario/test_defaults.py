"""Defaults that follow other keys."""

import pytest

from netsim.scenario.link import Band, Link
from netsim.scenario.load import load

NR = {"model": "nr"}
LOG = {"users": {"rates": "log.csv"}}


def loaded(downlink, **more):
    return load({"downlink": downlink} | more).points[0].scenario


def test_the_residual_band_follows_the_band(run):
    channel = {"fading": "none", "path_loss": {"slope_db": 0}, "edge_snr_db": 0}
    cells = {"count": 1, "antennas": 1, "residual_sd": 0}
    scenario = {"downlink": {"cells": cells, "channel": channel, "users": {"count": 1, "full_buffer": True}}}
    trials = run(scenario, ["edf"], sweep={"downlink.cells.bandwidth_mhz": [4, 100]}).trials
    assert trials["throughput_bps"].tolist() == pytest.approx([2e6, 50e6])
    assert loaded({"cells": {"bandwidth_mhz": 100}}).downlink.cells.residual_mhz == [50, 25]


def test_nr_has_the_whole_band_and_doppler_fading_unless_told_otherwise():
    downlink = loaded({"link": NR, "cells": {"bandwidth_mhz": 40}}).downlink
    assert (downlink.cells.residual_mhz, downlink.cells.residual_sd) == ([40], 0)
    assert downlink.channel.fading.model == "doppler"
    downlink = loaded({"link": NR, "cells": {"residual_mhz": 10}, "channel": {"fading": "rayleigh"}}).downlink
    assert (downlink.cells.residual_mhz, downlink.cells.residual_sd, downlink.channel.fading) == ([10], 0.2, "rayleigh")


@pytest.mark.parametrize(("antennas", "bps"), [({}, 20e6), ({"antennas": 3}, 40e6)])
def test_a_maps_gain_includes_the_antennas(run, write, antennas, bps):
    write("map.csv", "x_m,y_m,cell,gain_db\n0,0,0,-120\n10,0,0,-120\n")
    downlink = {
        "cells": {"power_w": 1, "residual_mhz": 20, "residual_sd": 0} | antennas,
        "channel": {"map": "map.csv", "noise_dbm": -90, "fading": "none"},
        "users": {"count": 1, "full_buffer": True, "stay_s": 1, "speed_mps": 0},
    }
    results = run({"downlink": downlink}, ["edf"])
    assert results.trials.loc[0, "throughput_bps"] == pytest.approx(bps)
    assert any("comes on top" in note for note in results.about.notes) == bool(antennas)


@pytest.mark.parametrize(
    ("budget_ms", "downlink", "slot_ms"),
    [
        (None, {}, 1),
        (5000, {}, 1),
        (50, LOG, 10),
        (49, LOG, 1),
        (2, {}, 0.25),
        (0.1, {}, 0.01),
        (None, {"link": NR}, 1),
        (None, {"link": NR, "cells": {"bandwidth_mhz": 100}}, 0.5),
        (0.5, {"link": NR}, 0.125),
    ],
)
def test_the_default_slot_suits_the_link_and_the_budget(budget_ms, downlink, slot_ms):
    clock = loaded(downlink | {"users": downlink.get("users", {}) | {"packets": {"budget_ms": budget_ms}}}).clock
    assert (clock.slot_ms, clock.frame_s) == (slot_ms, pytest.approx(1))


def test_a_sweep_has_one_default_clock():
    study = load({"downlink": {"users": {"packets": {}}}, "sweep": {"downlink.users.packets.budget_ms": [99, 4, 9]}})
    assert {point.scenario.clock.slot_ms for point in study.points} == {0.5}


def test_defaults_that_change_along_a_sweep_are_named(run):
    scenario = {"downlink": {"cells": {"residual_sd": 0}, "users": {"count": 1, "deadline_s": 0.01, "grace_s": 0}}}
    notes = run(scenario, ["edf"], sweep={"downlink.link.model": ["shannon", "nr"]}).about.notes
    assert "sweep too: downlink.cells.residual_mhz, downlink.channel.fading. " in " ".join(notes)


def test_light_traffic_misses_nothing_on_the_default_clock(run):
    packets = {"size_byte": 32, "interval_ms": {"exponential": 20}, "budget_ms": 10}
    scenario = {"downlink": {"cells": {"count": 1}, "users": {"count": 4, "stay_s": 10, "packets": packets}}}
    assert run(scenario, ["edf"]).trials.loc[0, "missed"] == 0


@pytest.mark.parametrize(
    ("band", "prbs"),
    [
        ((70, 0.5, 3.5), 189),
        ((35, 1, 2), 188),
        ((45, 1, 2), 242),
        ((35, 0.5, 3.5), 92),
        ((45, 0.5, 3.5), 119),
        ((50, 0.25, 28), 66),
        ((100, 0.25, 28), 132),
        ((100, 0.25, 3.5), 135),
        ((200, 0.25, 3.5), 264),
        ((12, 1, 3.5), 60),  # which the standard doesn't have
    ],
)
def test_the_prbs_are_those_of_ts_38_101(band, prbs):
    assert Link(model="nr").prbs_in(Band(*band)) == prbs


def test_a_standard_path_loss_is_absolute_over_thermal_noise(run):
    downlink = {"channel": {"path_loss": {"model": "uma-nlos"}}, "users": {"count": 3, "deadline_s": 1}}
    users = run({"downlink": downlink}, ["edf"], sweep={"downlink.cells.bandwidth_mhz": [10, 100]}).users
    assert (users["sinr_db"] - users["gain_db"]).tolist() == pytest.approx([46 + 95] * 3 + [46 + 85] * 3, abs=0.03)
