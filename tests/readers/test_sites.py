import numpy as np
import pytest
from scipy.spatial import KDTree

from netsim.engine.downlink.radio.tracks import first_batch

TOWN = "lon,lat\n10.000,50.000\n10.007,50.000\n10.000,50.004\n10.007,50.004\n"
SCENARIO = {"downlink": {"cells": {"positions": "s.csv"}, "users": {"count": 500}}}


@pytest.mark.parametrize(
    ("text", "cells", "left_out"),
    [
        (TOWN + "0,0\n", 4, True),
        (TOWN + ",50.1\n", 4, True),
        ("x_m,y_m\n536660,183800\n0,0\n537032,184006\n", 2, True),
        ("x_m,y_m\n500,0\n0,0\n", 2, False),
    ],
)
def test_rows_without_a_real_position_are_left_out_with_a_note(model, write, text, cells, left_out):
    write("s.csv", text)
    built = model(SCENARIO)
    assert (built.cells, "left out 1 row" in " ".join(built.notes)) == (cells, left_out)


@pytest.mark.parametrize(
    "text",
    [TOWN + "20,45\n", "x_m,y_m\n" + "".join(f"{400 * i},{400 * i}\n" for i in range(60))],
    ids=["a town and a far site", "a diagonal motorway"],
)
def test_users_stay_near_scattered_sites_and_reach_all(model, write, text):
    write("s.csv", text)
    built = model(SCENARIO)
    tracks = first_batch(built.world(0))
    distance_m, site = KDTree(built.sites_m).query(np.column_stack([tracks.x_m, tracks.y_m]))
    assert distance_m.max() < 1050
    assert len(set(site)) == built.cells
    assert "scattered over" in " ".join(built.notes)


def test_users_cross_all_the_land_between_close_sites(model, write):
    write("s.csv", "x_m,y_m\n0,0\n1000,0\n0,1000\n1000,1000\n")
    x_m = first_batch(model(SCENARIO).world(0)).x_m
    assert np.percentile(x_m, [0, 25, 50, 100]) == pytest.approx([-250, 125, 500, 1250], abs=70)
