import numpy as np
import pytest
from scipy.spatial import KDTree

from netsim import InputError
from netsim.engine.downlink.radio.tracks import first_batch
from netsim.readers.reading import read_sites
from netsim.scenario.files import File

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


MASTS = [("A", 2, 1), ("A", -2, 1), ("A", 0, -2), ("B", 502, 1), ("B", 498, 1), ("B", 500, -2)]


def sites(write, header, rows, **keys):
    path = write("s.csv", header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
    return read_sites(File(path=str(path), **keys), "metres").points


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("mast,x_m,y_m", MASTS),
        ("colour,x_m,y_m", MASTS),
        ("site,x_m,y_m", [("A", -20, 0), ("B", 480, 9), ("A", 20, 0), ("B", 520, -9)]),
        ("tower,x_m,y_m", [("steel", 0, 0), ("steel", 500, 0)]),
    ],
)
def test_a_masts_antennas_are_one_site_at_their_middle(write, header, rows):
    assert sites(write, header, rows).tolist() == [[0, 0], [500, 0]]


def test_antennas_in_degrees_are_joined_by_their_distance_in_metres(write):
    found = sites(write, "lon,lat", [(10, 50), (10.00004, 50), (10.001, 50)])  # 3 m and 72 m east
    assert found == pytest.approx(np.array([[10.00002, 50], [10.001, 50]]), abs=1e-9)


def test_a_dense_network_keeps_its_sites(write):
    corridor = [(f"ap{n}", 100 + 8 * n, 0) for n in range(6)]
    assert len(sites(write, "name,x_m,y_m", corridor)) == 6
    with pytest.raises(InputError, match="one mast's antennas or several sites"):
        sites(write, "name,x_m,y_m", corridor[:2])
    assert len(sites(write, "name,x_m,y_m", corridor[:2], columns={"site": "name"})) == 2
    assert len(sites(write, "site,x_m,y_m", corridor[:2])) == 2
    assert len(sites(write, "x_m,y_m", [(100 + 9 * (n % 3), 30 * (n // 3)) for n in range(6)])) == 6
