"""`netsim.explain`, on cases worked by hand: one cell gives 100,000 bits in each slot of 10 ms."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import netsim
from netsim.cli import app
from netsim.report.timeline import buffer_s, stalls

pytestmark = pytest.mark.usefixtures("no_figures")


def test_three_files_in_a_row_of_which_the_last_is_late(run, steady):
    """Each takes 0.8 s, so they end at 0.8, 1.6 and 2.4 s."""
    run(steady(count=3, deadline_s=2), ["srpt"], out="out")
    done = CliRunner().invoke(app, ["explain", "out", "--policy", "srpt", "--trial", "0"])
    assert "0.4 s late" in done.output
    assert "not the stored trial" not in done.output
    grants = pd.read_csv("out/explain/srpt-0/grants.csv")
    assert grants["user"].tolist() == [0] * 80 + [1] * 80 + [2] * 80
    assert {path.name for path in Path("out/explain/srpt-0").glob("*.png")} == {"timeline.png", "cells.png"}

    found = netsim.explain("out", "srpt")
    assert found.users["user"][0] == 2
    assert found.cells["load"] @ (found.cells["stop_s"] - found.cells["start_s"]) == pytest.approx(2.4)
    axes = found.figures["timeline"].axes[0]
    (cross,) = (line for line in axes.lines if line.get_label() == "missed")
    assert cross.get_xydata().tolist() == [[2, 0]]
    top_row = axes.images[0].get_array()[0]  # in bins of two slots
    assert top_row.tolist() == [0] * 80 + [100] * 40


def test_sharing_is_shaded_by_the_share_and_a_point_must_be_chosen(run, steady):
    results = run(steady(count=2, deadline_s=4), ["round-robin"], sweep={"downlink.users.file_mbyte": [1, 2]})
    with pytest.raises(netsim.InputError, match=r"--at downlink\.users\.file_mbyte=2"):
        netsim.explain(results, "round-robin")
    with pytest.raises(netsim.InputError, match="trials 0 to 0, not 5"):
        netsim.explain(results, "round-robin", 5, at={"downlink.users.file_mbyte": 2})
    found = netsim.explain(results, "round-robin", at={"downlink.users.file_mbyte": 2})
    assert len(found.grants) == 320
    assert set(found.figures["timeline"].axes[0].images[0].get_array().ravel()) == {0, 50}


def test_a_video_that_is_twice_too_fast_stalls_between_its_segments(run, steady):
    """A segment of 1 s takes 2 s, so they arrive at 2, 4 and 6 s, and it stalls from 3 to 4, 5 to 6 and 7 to 7.5."""
    video = {"bitrate_mbps": 20, "segment_s": 1}
    found = netsim.explain(run(steady(count=1, stay_s=7.5, video=video), ["edf"]), "edf")
    assert stalls(found.segments, found.users)[["start_s", "stop_s"]].to_numpy() == pytest.approx(
        np.array([[3, 4], [5, 6], [7, 7.5]])
    )
    assert np.interp([1, 2.25, 3.5, 4.5], *buffer_s(found.segments, 0, 7.5)) == pytest.approx([0, 0.75, 0, 0.5])


def test_the_worst_trial_is_the_default_and_a_changed_policy_is_noticed(run, write):
    code = "import netsim\nclass Mine(netsim.Scheduler):\n    def priority(self, slot):\n        return {}slot.rate_bps"
    write("mine.py", code.format(""))
    results = run("pra", ["mine.py:Mine"], trials=4, out="out", downlink__users__count=8, downlink__cells__count=1)
    found = netsim.explain("out", "Mine")
    assert (found.trial, found.notes) == (results.trials["transmission_time_s"].idxmax(), [])
    write("mine.py", code.format("-"))
    assert "not the stored trial" in netsim.explain("out", "Mine").notes[0]


def test_an_upload_is_explained_by_device_and_over_time(run):
    results = run("lcpa", ["equal-power"], uplink__coherence_s=1)
    found = netsim.explain(results, "equal-power")
    assert found.devices["power_mw"].tolist() == pytest.approx([10, 10])
    assert list(found.figures) == ["devices", "upload"]
