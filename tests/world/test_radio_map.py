import numpy as np
import pytest

from netsim import InputError
from netsim.engine.downlink.radio.tracks import first_batch, track

# Tiles of 10 m along a road. The one at 220 m is missing, and at 230 m the ray tracer found no path.
GAINS = """x_m,y_m,cell,gain_db
200,0,2,-100
200,0,10,-110
210,0,2,-107
210,0,10,-104
230,0,10,-inf
240,0,10,-90
"""


@pytest.fixture
def road(write):
    """The noise is 100 dB below the power. In frame f the user is at 200 + 5f m, less a hair."""
    write("gains.csv", GAINS)
    write("path.csv", "user,time_s,x_m,y_m\ncar,0,197,1\ncar,10,247,1\n")
    cells = {"power_w": 1, "antennas": 1, "residual_mhz": 10, "residual_sd": 0}
    channel = {"map": "gains.csv", "noise_dbm": -70, "fading": "none"}
    users = {"trajectories": "path.csv", "full_buffer": True, "stay_s": 10}
    return {"downlink": {"cells": cells, "channel": channel, "users": users}}


def tracks_of(model):
    return first_batch(model.world(0))


def test_a_position_has_its_tiles_gains_and_a_missing_tile_is_an_outage(model, run, road):
    tracks = tracks_of(model(road))
    assert tracks.links.sinr == pytest.approx(np.repeat([1, 10**-0.4, 0, 0, 10], 2))
    assert tracks.links.cell.tolist() == [
        0,
        0,
        1,
        1,
        1,
        1,
        1,
        1,
        1,
        1,
    ]  # cell 2 comes before cell 10, and an outage keeps it
    results = run(road, ["round-robin"])
    assert results.trials.loc[0, ["transmission_time_s", "handovers"]].tolist() == pytest.approx([6, 1])
    assert results.users.loc[0, ["gain_db", "sinr_db"]].tolist() == pytest.approx([-100, 0])


def test_the_maps_other_cells_interfere(model, road):
    tracks = tracks_of(model(road, downlink__channel__interference=True))
    assert tracks.links.sinr[[0, 2, 8]] == pytest.approx([1 / 1.1, 10**-0.4 / (1 + 10**-0.7), 10])


def test_handover_holds_on_to_a_worse_cell_until_it_is_gone(model, road):
    tracks = tracks_of(model(road, downlink__handover={"offset_db": 4}))
    assert tracks.links.gain_db[[2, 8]].tolist() == [-107, -90]
    assert tracks.links.cell.tolist() == [0] * 8 + [1, 1] and len(tracks.handover_slots(0)) == 1


def test_a_surveys_points_hold_as_far_as_their_reach(model, road, write):
    write("gains.csv", "x_m,y_m,cell,gain_db\n199.5,0,a,-100\n201.3,2,a,-100\n203,0.7,a,-100\n")  # about 2.2 m apart
    assert (tracks_of(model(road)).links.sinr > 0).sum() == 2
    assert (tracks_of(model(road, downlink__channel__map_reach_m=20)).links.sinr > 0).sum() == 5


def test_drawn_users_stay_on_the_map(model, road, write):
    write("gains.csv", "x_m,y_m,cell,gain_db\n" + "".join(f"{x},{y},0,-95\n" for x in (500, 520) for y in (0, 5, 10)))
    tracks = tracks_of(model(road, downlink__users__trajectories=None))
    assert tracks.links.gain_db == pytest.approx(-95)
    assert [tracks.x_m.min(), tracks.x_m.max()] == pytest.approx([490, 530], abs=1)


def test_an_edited_map_is_another_world(model, road, write):
    before = model(road).inputs()
    write("gains.csv", GAINS.replace("-90", "-91"))
    assert model(road).inputs() != before


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (GAINS.replace(",-1", ",1"), "line 2.*above 0 dB"),
        (GAINS.replace("cell", "site"), "cell"),
        (GAINS + "250,0,,-90\n", "line 8"),
    ],
)
def test_a_faulty_map_is_refused(model, road, write, text, fault):
    write("gains.csv", text)
    with pytest.raises(InputError, match=fault):
        model(road)


def test_a_map_past_the_limit_is_refused(model, road, write, monkeypatch):
    monkeypatch.setattr("netsim.readers.maps.MAX_ROWS", 3)
    write("gains.csv", GAINS)
    with pytest.raises(InputError, match="limit of 3 rows"):
        model(road)


@pytest.mark.parametrize(("row_m", "covered"), [((200, 210, 230, 240), 8), ((200, 210, 225, 235), 10)])
def test_only_points_on_a_grid_have_tiles(model, road, write, row_m, covered):
    write("gains.csv", "x_m,y_m,cell,gain_db\n" + "".join(f"{x},0,0,-100\n" for x in row_m))
    assert (tracks_of(model(road)).links.sinr > 0).sum() == covered


def test_each_of_a_hundred_cells_interferes_and_stands_at_its_best_point(model, road, write):
    rows = (f"{x},0,{cell},{-100 - 10 * (x != 200 + 10 * (cell % 2))}\n" for x in (200, 210) for cell in range(100))
    write("gains.csv", "x_m,y_m,cell,gain_db\n" + "".join(rows))
    built = model(road, downlink__channel__interference=True)
    assert tracks_of(built).links.sinr[:5] == pytest.approx([1 / (1 + 49 + 50 * 0.1)] * 4 + [0])
    assert built.sites_m.tolist() == [[200, 0], [210, 0]] * 50


def test_shadowing_comes_on_top_of_a_map(model, road):
    change = {"downlink__users": {"count": 3000, "stay_s": 1, "speed_mps": 0}, "downlink__users__trajectories": None}
    plain, shadowed = (model(road, downlink__channel__shadowing=each, **change) for each in (None, {}))
    plain, shadowed = (track(each.world(0), np.arange(3000)).links.gain_db for each in (plain, shadowed))
    lone_db = shadowed[plain == -90]
    assert [lone_db.mean(), lone_db.std()] == pytest.approx([-90, 6], abs=0.6)
