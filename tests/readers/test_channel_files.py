from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from netsim import InputError
from netsim.readers.channels import read_channels
from netsim.scenario.files import ChannelFile

HEADER = "trial,device,antenna,re,im\n"
GOOD = "0,0,0,1e-5,0\n0,1,0,0,1e-5\n"


@pytest.mark.parametrize(
    ("rows", "trials", "message"),
    [
        (GOOD, 2, "holds 1 trial, and the scenario has 2"),
        (GOOD + "0,2,0,1,1\n", 1, "holds 3 devices"),
        (GOOD + "0,1,0,1,1\n", 1, "line 4: .*listed twice"),
        (GOOD + "1,1,0,1,1\n", 2, "lacks 1 of the rows"),
        ("0,1,0,1,1\n0,2,0,1,1\n", 1, "device starts at 1"),
        ("0,0,0,0,0\n0,1,0,1,1\n", 1, "all zero"),
    ],
)
def test_a_channel_file_that_does_not_fit_is_refused(run, write, rows, trials, message):
    write("h.csv", HEADER + rows)
    with pytest.raises(InputError, match=message):
        run({"uplink": {"channels": "h.csv", "antennas": 1}}, ["lcpa"], trials=trials)


H = np.arange(1, 41).reshape(5, 2, 4) * (1 + 2j)


def save_hdf5(path, h):
    """As MATLAB's -v7.3 does."""
    with h5py.File(path, "w", userblock_size=512) as file:
        file["h"] = np.rec.fromarrays([h.real.T, h.imag.T], names="real,imag")
    with Path(path).open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize(
    ("name", "save"),
    [("h.npy", np.save), ("h.mat", lambda path, h: savemat(path, {"draws": h, "noise": 1.0})), ("h.mat", save_hdf5)],
)
def test_an_array_gives_its_first_antennas(name, save):
    save(name, H)
    assert (read_channels(ChannelFile(path=name), (2, 1, 2, 3), False)[0] == H[:, None, :, :3]).all()


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (H[0], r"holds complex128 \(2, 4\)"),
        (H.transpose(0, 2, 1), "holds 4 devices"),
        (H * np.nan, "not finite"),
        (H.astype(object), "can't be read"),
    ],
)
def test_an_array_that_does_not_fit_is_refused(array, message):
    np.save("h.npy", array)
    with pytest.raises(InputError, match=message):
        read_channels(ChannelFile(path="h.npy"), (2, 1, 2, 2), False)


@pytest.mark.parametrize(("given", "antennas"), [({}, 8), ({"antennas": 2}, 2)])
def test_all_of_a_file_s_antennas_are_used_unless_fewer_are_asked_for(run, given, antennas):
    np.save("h.npy", np.full((1, 1, 8), 1e-5))
    task = {"tasks": {"only": {"a": 1, "b": 0.5, "sample_bits": 1000}}, "devices": [{"task": "only"}]}
    results = run({"uplink": {"channels": "h.npy", "noise_dbm": -90} | task | given}, ["equal-power"])
    snr = 20 * antennas * 1e-10 / 1e-9
    for each in (results, run(results.about.scenario)):
        assert each.trials["sum_rate_bps"][0] == pytest.approx(180e3 * np.log2(1 + snr))


def channels(name, shape=(2, 1, 2, 2), **keys):
    return read_channels(ChannelFile(path=name, **keys), shape, shape[1] > 1)[0]


@pytest.mark.parametrize(
    ("name", "save", "variable"),
    [
        ("h.npy", np.save, None),
        ("h.npz", lambda path, h: np.savez(path, h=2 * h, estimate=h), "estimate"),
        ("h.mat", lambda path, h: savemat(path, {"H": 2 * h, "G": h}), "G"),
        ("h.mat", save_hdf5, "h"),
    ],
)
def test_axes_and_variable_say_how_an_array_is_stored(name, save, variable):
    save(name, np.einsum("tda->adt", H))
    assert (channels(name, (5, 1, 2, 4), axes=["antenna", "device", "trial"], variable=variable) == H[:, None]).all()


def test_the_last_axes_that_matlab_drops_have_the_length_one():
    savemat("h.mat", {"H": H[0]})
    assert (channels("h.mat", (1, 1, 2, 4), axes=["device", "antenna", "trial"]) == H[:1, None]).all()
    savemat("h.mat", {"H": H[:, :, 0]})
    assert (channels("h.mat", (5, 1, 2, None)) == H[:, None, :, :1]).all()


@pytest.mark.parametrize(
    ("name", "lengths", "shape", "in_doubt"),
    [
        ("h.mat", (2, 2, 20), (2, 1, 2, 2), True),
        ("h.mat", (4, 2, 20), (2, 1, 2, None), True),
        ("h.mat", (2, 2, 2), (2, 1, 2, 2), True),
        ("h.mat", (2, 2, 2, 9), (2, 2, 2, 2), True),
        ("h.npy", (2, 2, 20), (2, 1, 2, 2), True),
        ("h.npy", (4, 2, 1000), (2, 1, 2, None), True),
        ("h.mat", (64, 2, 50), (20, 1, 2, None), True),
        ("h.npy", (8, 2, 1000), (5, 1, 2, 8), True),
        ("h.mat", (10, 2, 4), (2, 1, 2, None), False),
        ("h.mat", (20, 2, 2), (2, 1, 2, 2), False),
        ("h.mat", (3, 2, 8), (3, 1, 2, 8), False),
        ("h.npy", (10, 2, 100), (10, 1, 2, 10), False),
    ],
)
def test_an_array_that_may_have_its_trials_last_needs_its_axes(name, lengths, shape, in_doubt):
    savemat("h.mat", {"H": np.ones(lengths)})
    np.save("h.npy", np.ones(lengths))
    if in_doubt:
        with pytest.raises(InputError, match=r"trials may be first or last.*axes"):
            channels(name, shape)
    else:
        assert len(channels(name, shape)) == lengths[0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "holds A, B. Say which"),
        ({"variable": "C"}, "no variable 'C'"),
        ({"variable": "A", "axes": ["trial", "device"]}, "Name its axes"),
        ({"variable": "A", "axes": ["trial", "device", "receiver"]}, "no receiver here"),
    ],
)
def test_keys_that_do_not_fit_the_array_are_refused(keys, message):
    savemat("h.mat", {"A": H, "B": H})
    with pytest.raises(InputError, match=message):
        channels("h.mat", **keys)


def test_a_table_may_count_from_one(write):
    write("h.csv", HEADER + "1,1,1,3,0\n1,2,1,0,4\n")
    assert channels("h.csv", (1, 1, 2, 1)).ravel().tolist() == [3, 4j]


def lone_device(file, noise_dbm, **device):
    tasks = {"only": {"a": 1, "b": 0.5, "sample_bits": 1000}}
    return {"uplink": {"tasks": tasks, "devices": [{"task": "only"} | device], "noise_dbm": noise_dbm} | file}


@pytest.mark.parametrize("key", ["channels", "gains"])
@pytest.mark.parametrize(
    ("gain", "noise_dbm", "device", "snr"),
    [
        (2, -90, {"path_loss_db": 100}, 4),
        (2, -20, {"path_loss_db": 30}, 4),
        (2, -36.8, {"distance_m": 1}, 40),
        (2, 0, {}, 40),
        (50, -90, {"path_loss_db": 100}, 100),
        (2e-10, -90, {"path_loss_db": 70}, 4),
    ],
)
def test_channels_that_hold_fading_alone_get_the_scenarios_path_loss(run, key, gain, noise_dbm, device, snr):
    np.save("h.npy", np.full((1, 1, 1), gain**0.5 if key == "channels" else gain))
    results = run(lone_device({key: {"path": "h.npy"}}, noise_dbm, **device), ["equal-power"])
    assert ("path_loss_db has no effect" in " ".join(results.about.notes)) == (gain < 1)
    for each in (results, run(results.about.scenario)):
        assert each.trials["sum_rate_bps"][0] == pytest.approx(180e3 * np.log2(1 + snr))


@pytest.mark.parametrize(("gain", "device"), [(1, {}), (1e4, {"path_loss_db": 100})])
def test_a_gain_that_no_path_has_is_refused(model, gain, device):
    np.save("g.npy", np.full((1, 1, 1), gain))
    with pytest.raises(InputError, match=r"typical gain of \d+ dB.*path_loss_db"):
        model(lone_device({"gains": "g.npy"}, -87, **device), "uplink", trials=1)


def test_other_axes_are_another_world(model):
    np.save("h.npy", 1e-5 * H[:2, :, :2])
    first, last = (
        model({"trials": 1, "uplink": {"channels": {"path": "h.npy", "axes": axes}}}, "uplink").inputs()
        for axes in (["trial", "device", "antenna"], ["device", "antenna", "trial"])
    )
    assert first != last


def test_another_file_keeps_the_axes_of_the_scenario(model):
    np.save("g.npy", 1e-5 * H.transpose(2, 1, 0))
    scenario = {"trials": 1, "uplink": {"channels": {"path": "h.npy", "axes": ["antenna", "device", "trial"]}}}
    assert (model(scenario, "uplink", uplink__channels="g.npy").replayed == 1e-5 * H[:, None]).all()
