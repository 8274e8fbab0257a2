from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from netsim import InputError
from netsim.readers.channels import read_channels

HEADER = "trial,device,antenna,re,im\n"
GOOD = "0,0,0,1e-5,0\n0,1,0,0,1e-5\n"


@pytest.mark.parametrize(
    ("rows", "trials", "message"),
    [
        (GOOD, 2, "holds 1 trial, and the scenario has 2"),
        (GOOD + "0,2,0,1,1\n", 1, "holds 3 devices"),
        (GOOD + "0,1,0,1,1\n", 1, "line 4: .*listed twice"),
        (GOOD + "1,1,0,1,1\n", 2, "lacks 1 of the rows"),
        ("1,1,1,1,1\n1,2,1,1,1\n", 1, "counted from 0"),
        ("0,0,0,0,0\n0,1,0,1,1\n", 1, "all zero"),
    ],
)
def test_a_channel_file_that_does_not_fit_is_refused(run, write, rows, trials, message):
    write("h.csv", HEADER + rows)
    with pytest.raises(InputError, match=message):
        run({"uplink": {"channels": "h.csv", "antennas": 1}}, ["lcpa"], trials=trials)


H = np.arange(1, 25).reshape(3, 2, 4) * (1 + 2j)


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
    assert (read_channels(Path(name), (2, 1, 2, 3), False)[0] == H[:, None, :, :3]).all()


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
        read_channels(Path("h.npy"), (2, 1, 2, 2), False)


@pytest.mark.parametrize(("given", "antennas"), [({}, 8), ({"antennas": 2}, 2)])
def test_all_of_a_file_s_antennas_are_used_unless_fewer_are_asked_for(run, given, antennas):
    np.save("h.npy", np.full((1, 1, 8), 1e-5))
    task = {"tasks": {"only": {"a": 1, "b": 0.5, "sample_bits": 1000}}, "devices": [{"task": "only"}]}
    results = run({"uplink": {"channels": "h.npy", "noise_dbm": -90} | task | given}, ["equal-power"])
    snr = 20 * antennas * 1e-10 / 1e-9
    for each in (results, run(results.about.scenario)):
        assert each.trials["sum_rate_bps"][0] == pytest.approx(180e3 * np.log2(1 + snr))
