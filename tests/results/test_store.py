"""Pieces of work, the HDF5 tables and the folder's ledger, without a run."""

import errno
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import netsim
from netsim.arrays import rows
from netsim.results import folder, hdf
from netsim.results.folder import Folder
from netsim.results.store import Piece, Store


def piece(start, stop):
    return Piece("key", range(start, stop), {"users": rows(trial=np.repeat(np.arange(start, stop), 2))})


@pytest.mark.parametrize("path", [None, Path("pieces")])
def test_overlapping_pieces_give_each_trial_once_and_the_gaps(path):
    store = Store(path)
    for each in ((6, 8), (1, 3), (2, 5), (1, 4)):
        store.add(piece(*each))
    store = Store(path) if path else store
    assert store.missing("key", range(10)) == [range(1), range(5, 6), range(8, 10)]
    assert store.missing("key", range(2, 5)) == []
    assert [each["trial"].tolist() for each in store.read("key", "users", range(2, 7))] == [
        [2, 2, 3, 3],
        [4, 4],
        [6, 6],
    ]
    assert not list(store.read("key", "devices"))
    assert [name[:3] for name in store.names("key", range(5))] == (["key", "1-3", "2-4"] if path else ["key"])


def test_a_damaged_or_forgotten_piece_or_another_branchs_is_missing():
    store, whole = Store(Path("pieces")), range(2)
    assert not store.has_branches("key")
    store.choose("key", "one")
    store.add(piece(0, 1))
    store.add(piece(1, 2))
    assert store.has_branches("key")
    next(Path("pieces/key/one").glob("1-*")).write_bytes(b"damaged")
    for branch, missing in (("other", whole), ("one", range(1, 2))):
        store.choose("key", branch)
        assert store.missing("key", whole) == [missing]
    store.forget("key")
    assert not Path("pieces/key").exists()


@pytest.fixture
def results(by_hand):
    users = {"policy": "a", "name": [None, *"bcdefgh", "b", None], "a/b": np.arange(10), "a%2Fb": 0.5, ".": True}
    return by_hand([{"policy": "a", "missed": [0, 1]}], users=[users])


def test_a_table_is_stored_and_read_in_parts_whatever_its_names(results, monkeypatch):
    monkeypatch.setattr(hdf, "_PART_ROWS", 4)
    hdf.write(results, Path("results.h5"))
    loaded = netsim.load_results(".")
    assert [len(part) for part in loaded.parts("users")] == [4, 4, 2]
    pd.testing.assert_frame_equal(loaded.users.fillna("none"), results.users.fillna("none"))
    with h5py.File("results.h5") as file:
        assert (file.attrs["format_version"], file["users/name"][:].tolist()) == (3, [-1, *range(7), 0, -1])


def test_what_holds_no_results_is_refused(write):
    h5py.File("other.h5", "w").close()
    for path, fault in ((".", "there is no"), ("other.h5", "doesn't hold"), (write("a.h5", "text"), "can't be read")):
        with pytest.raises(netsim.InputError, match=fault):
            netsim.load_results(path)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that acts as a full disk")
def test_a_full_disk_is_an_error_and_no_crash(results):
    with pytest.raises(OSError, match=str(errno.ENOSPC)):
        hdf.write(results, Path("/dev/full"))


@pytest.mark.parametrize(
    ("most", "whole", "written"), [(10, False, True), (9, False, False), (6, False, False), (6, True, True)]
)
def test_rows_are_written_up_to_a_limit_or_on_request(results, monkeypatch, most, whole, written):
    monkeypatch.setattr(folder, "MOST_ROWS", most)
    assert len(folder.publish_rows(results, Path("out"), whole)) == (not written)
    assert [pd.read_csv(each)["a/b"].tolist() for each in Path("out").glob("*.csv")] == [list(range(10))] * written


def test_rows_give_way_to_the_users_own_file(results, write):
    mine = write("out/users.csv", "mine")
    assert "in the way" in folder.publish_rows(results, Path("out"))[0]
    assert mine.read_text() == "mine"


def test_no_text_is_written_as_a_formula():
    folder.write_csv(pd.DataFrame({"@a": [" +1", "-x", "fine"], "b": -1}), Path("a.csv"))
    assert Path("a.csv").read_text().splitlines() == ["'@a,b", "' +1,-1", "'-x,-1", "fine,-1"]


def publish(key, clear=(), **files):
    with Folder(Path("out")).publish(key, clear) as stage:
        for name, text in files.items():
            (stage / name).write_text(text)


def test_files_take_their_places_together_and_only_netsims_own_are_cleared(write):
    out = Folder(Path("out"))
    publish("first", a="1", b="1")
    write("out/mine", "mine")
    assert (out.holds("first"), out.holds("second")) == (True, False)
    with pytest.raises(netsim.InputError, match="in the way"):
        publish("second", a="2", mine="2")
    assert out.holds("first")
    publish("second", ["?", "mine"], a="2")
    assert {path.name: path.read_text() for path in out.path.glob("[a-z]*")} == {"a": "2", "mine": "mine"}
    assert (out.holds("first"), out.holds("second")) == (False, True)
    publish("third", mine="mine")  # the same bytes destroy nothing


def test_a_key_that_is_published_again_keeps_its_older_files_replaceable():
    publish("key", a="1", b="1")
    publish("key", a="2")
    publish("other", b="3")
    assert Path("out/b").read_text() == "3"


def test_a_folder_inside_a_file_is_refused(write):
    with pytest.raises(netsim.InputError, match="not a writable folder"):
        Folder(write("file", "") / "out").check([])
