import numpy as np
import pytest
from scipy.io import savemat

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


ROWS = [(200, 2, -100), (200, 10, -110), (210, 2, -107), (210, 10, -104), (230, 10, None), (240, 10, -90)]
SINRS = np.repeat([1, 10**-0.4, 0, 0, 10], 2)


@pytest.mark.parametrize(
    ("header", "written", "no_signal"),
    [
        ("gain", lambda db: 10 ** (db / 10), 0),
        ("rx_dbm", lambda db: db + 30, "-inf"),
        ("RSS (dBm)", lambda db: db + 30, -999),
        ("gain_db", lambda db: db, -300),
    ],
)
def test_gains_may_be_ratios_or_received_powers(model, road, write, header, written, no_signal):
    rows = (f"{x},0,{cell},{no_signal if db is None else written(db)}\n" for x, cell, db in ROWS)
    write("gains.csv", f"x_m,y_m,cell,{header}\n" + "".join(rows))
    assert tracks_of(model(road)).links.sinr == pytest.approx(SINRS, rel=1e-9, abs=0)


def test_the_power_that_is_sent_does_not_change_one_that_is_received(run, road, write):
    write("gains.csv", GAINS.replace("gain_db", "rx_dbm"))
    with pytest.raises(InputError, match="the map holds the power that is received"):
        run(road, ["edf"], downlink__cells__power_w=2)


@pytest.mark.parametrize(
    ("header", "values", "columns", "fault"),
    [
        ("g", (1e-10, 0), {"gain_db": "g"}, r"columns: \{gain: 'g'\}"),
        ("rss_dbm", (-70, -74), {"gain_db": "rss_dbm"}, r"columns: \{rx_dbm: 'rss_dbm'\}"),
        ("gain", (-100, -104), {}, r"columns: \{gain_db: 'gain'\}"),
        ("gain", (100, 104), {}, "below 1"),
        ("gain_db", (-100, 0), {}, "line 3.*gain of 0 dB"),
        ("rx_dbm", (-70, 0), {}, "line 3.*leave it blank"),
        ("rx_dbm", (1e-10, 2e-10), {}, "watts"),
        ("rx_dbm", (-5, 31), {}, "sends no more"),
        ("RSRP", (-100, -104), {"rx_dbm": "RSRP"}, "one subcarrier"),
    ],
)
def test_gains_in_another_unit_are_refused(model, road, write, header, values, columns, fault):
    write("gains.csv", "x_m,y_m,cell,{}\n200,0,a,{}\n210,0,a,{}\n".format(header, *values))
    with pytest.raises(InputError, match=fault):
        model(road, downlink__channel__map={"columns": columns})


def test_two_unicode_forms_of_a_name_are_one_cell(model, road, write):
    write("gains.csv", "x_m,y_m,cell,gain_db\n200,0,S\u00fcd,-100\n210,0,Su\u0308d,-100\n")
    assert model(road).cells == 1


TILES = {"tile_m": [10, 20], "origin_m": [200, -20]}


def ratios():
    """[cell, y, x] of ROWS, in the middle one of three rows."""
    gain = np.full((2, 3, 5), 1e-15)
    gain[:, 1] = 0
    for x, cell, db in ROWS:
        gain[cell // 10, 1, (x - 200) // 10] = np.nan if db is None else 10 ** (db / 10)
    return gain


@pytest.mark.parametrize(
    ("save", "keys"),
    [
        (lambda gain: np.save("g.npy", gain.astype(np.float32)), {"path": "g.npy"}),
        (lambda gain: [np.save(f"tx{9 + n}.npy", each) for n, each in enumerate(gain)], {"path": "tx*.npy"}),
        (lambda gain: savemat("g.mat", {"G": gain.transpose(1, 2, 0)}), {"path": "g.mat", "axes": ["y", "x", "cell"]}),
    ],
)
def test_an_array_has_a_ratio_for_each_cell_and_tile(model, road, save, keys):
    save(ratios())
    links = tracks_of(model(road, downlink__channel__map=keys | TILES)).links
    assert (links.sinr, links.cell[:4].tolist()) == (pytest.approx(SINRS), [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("gain", "keys", "fault"),
    [
        (ratios(), {}, "tile_m: 10, origin_m"),
        (np.full((2, 3, 5), -100), TILES, "ratios of power"),
        (np.ones((4, 5, 1)) * [1e-10, 1e-12], TILES, "cells may be first or last"),
        (np.ones((9, 9, 1)) * np.tile([1e-10, 1e-12], 5), TILES, "cells may be first or last"),
        (np.zeros((2, 3, 5)), TILES, "no gains"),
        (np.full((1, 2, 3, 5), 1e-9), TILES, "Name its axes"),
    ],
)
def test_a_faulty_array_is_refused(model, road, gain, keys, fault):
    np.save("g.npy", gain)
    with pytest.raises(InputError, match=fault):
        model(road, downlink__channel__map={"path": "g.npy"} | keys)


@pytest.mark.parametrize(
    ("turn", "off_m", "second_cell_m"), [(0, 0.8, None), (0.5, 0, None), (2, 0.4, None), (0, 0, 1e-6), (0.5, 0, 3 + 4j)]
)
def test_a_grid_keeps_its_holes_if_it_is_turned_or_its_points_are_a_little_off(
    model, road, write, turn, off_m, second_cell_m
):
    rng = np.random.default_rng(0)
    tiles = np.array([complex(x, y) for x in range(12) for y in range(9) if not (4 <= x <= 6 and 3 <= y <= 4)])

    def metres(tiles):
        return (10 * tiles.real + 15j * tiles.imag) * np.exp(1j * turn)

    points = metres(tiles) + rng.uniform(-off_m, off_m, (len(tiles), 2)) @ [1, 1j]
    cells = {"a": points} | ({"b": points + second_cell_m * np.exp(1j * turn)} if second_cell_m else {})
    rows = (f"{each.real},{each.imag},{name},-100\n" for name, own in cells.items() for each in own)
    write("gains.csv", "x_m,y_m,cell,gain_db\n" + "".join(rows))
    places = rng.uniform(-3, 14, (20_000, 2)) @ [1, 1j]
    radio = model(road, downlink__users__trajectories=None).channel
    heard = np.isfinite(radio.typical(metres(places).real, metres(places).imag).gain_db).sum(axis=1)
    inside = [np.isin(np.round(places + 0.12 * corner), tiles) for corner in (1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j)]
    assert (heard[np.all(inside, axis=0)] == len(cells)).all()
    assert not heard[~np.any(inside, axis=0)].any()


@pytest.mark.parametrize("fine_to_m", [280, 220])
def test_cells_with_different_tiles_are_refused(model, road, write, fine_to_m):
    tiles = {"a": range(200, 280, 20), "b": range(200, fine_to_m, 5)}
    rows = (f"{x},{y - 200},{cell},-100\n" for cell, places in tiles.items() for x in places for y in places)
    write("gains.csv", "x_m,y_m,cell,gain_db\n" + "".join(rows))
    with pytest.raises(InputError, match="'b' of 5 m and 'a' of 20 m"):
        model(road)


def test_a_survey_along_a_straight_road_is_no_grid(model, road, write):
    rows = (f"{10 * n + 0.3 * np.sin(n)},{8 + 0.3 * np.cos(n)},a,-100\n" for n in range(15, 30))
    write("gains.csv", "x_m,y_m,cell,gain_db\n" + "".join(rows))
    assert tracks_of(model(road)).links.sinr == pytest.approx(1)
