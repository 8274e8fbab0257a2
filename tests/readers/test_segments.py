"""The sizes of a video's segments, in the forms that people have."""

import json

import numpy as np
import pytest

import netsim
from netsim import InputError

BYTES = [[500_000, 1_000_000], [550_000, 540_000], [450_000, 1_460_000]]  # 4 s at 1 and 2 Mbit/s
MOVIE = {
    "segment_duration_ms": 4000,
    "bitrates_kbps": [1000, 2000],
    "segment_sizes_bits": (8 * np.array(BYTES)).tolist(),
}


def rows(form):
    return "".join(form.format(low, high, n=n) + "\n" for n, (low, high) in enumerate(BYTES))


@pytest.fixture
def film(model, steady, write):
    def film(files, sizes=None, **video):
        for name, text in files.items():
            write(name, text)
        video = {"sizes": sizes or next(iter(files)), "bitrate_mbps": [1, 2], "segment_s": 4} | video
        return model(steady(count=1, video=video)).demand.films[0]

    return film


@pytest.mark.parametrize(
    "text",
    [
        "low,high\n" + rows("{},{}"),
        "1080p,480p\n" + rows("{1},{0}"),
        "1000,2000\n" + rows("{},{}"),
        "1002340,1998700\n" + rows("{},{}"),
        "0,1\n" + rows("{},{}"),
        "720p,720p\n1000,2000\n" + rows("{},{}"),
        "segment,1000,2000\n" + rows("{n},{},{}"),
        ",0,1\n" + rows("{n},{},{}"),
        "My film\n\nlow;high;\n" + rows("{},0;{},0;"),
        "low,high,file\n" + rows("{},{},part{n}.m4s"),
        rows("{},{}"),
        rows("{},0;{},0"),
        rows("{n}\t{}\t{}"),
        rows("{} {}"),
    ],
)
def test_a_table_may_have_any_names_or_none_and_its_levels_in_any_order(film, text):
    assert (film({"sizes.csv": text}).sizes_bits / 8).tolist() == BYTES


def test_a_pattern_has_a_file_for_each_level(film):
    files = {"size_10": "\ufeffbytes\r\n" + rows("{1}"), "size_9": rows("{0}")}
    assert (film(files, "size_*").sizes_bits / 8).tolist() == BYTES


def test_a_movie_gives_its_own_bitrates_and_length(film):
    found = film({"movie.json": json.dumps(MOVIE)}, bitrate_mbps=None, segment_s=None)
    assert (found.bitrate_bps.tolist(), found.config.segment_s) == ([1e6, 2e6], 4)
    assert (found.sizes_bits / 8).tolist() == BYTES


def test_a_sweep_over_movies_follows_each_and_its_results_open_without_them(run, steady, write):
    movies = [write("a.json", json.dumps(MOVIE)), write("b.json", json.dumps(MOVIE | {"bitrates_kbps": [900, 1900]}))]
    sweep = {"downlink.users.video.sizes": ["a.json", "b.json"]}
    run(steady(count=1, video={"choose": "throughput-based"}), ["edf"], sweep=sweep, out="out")
    for movie in movies:
        movie.unlink()
    results = netsim.load_results("out")
    assert results.trials["qoe"].tolist() == pytest.approx([(2 - 1 + 2) / 2, (1.9 - 1 + 1.9) / 2])
    assert "qoe" in results.summary["metric"].tolist()


@pytest.mark.parametrize(
    ("files", "video", "fault"),
    [
        ({"s.csv": rows("{},{}")}, {"segment_s": None}, "segment_s, which would be about 4"),
        ({"s.csv": rows("{},{}")}, {"segment_s": 2}, "segment_s, which would be about 4"),
        ({"s.csv": "375000,750000\n"}, {"segment_s": None}, "segment_s, which would be about 3"),
        ({"s.csv": rows("{},{}")}, {"bitrate_mbps": [1, 4]}, r"means of \[1, 2\] Mbit/s"),
        ({"s.csv": "20000,30000\n" + rows("{},{}")}, {}, "small segments or the levels' names"),
        ({"s.csv": "4000000,8000000\n"}, {}, "8 times as much. Are they bytes"),
        ({"s.txt": rows("{0} part{n}.m4s") + "1500000 total\n"}, {"bitrate_mbps": 1}, "row of totals"),
        ({"s.csv": "low,high\n500000,\n" + rows("{},{}")}, {}, "line 2"),
        ({"s.csv": "500000,1e6x\n" + rows("{},{}")}, {}, "line 1"),
        ({"s0": rows("{0}"), "s1": rows("{1}") + "7000\n"}, {"sizes": "s?"}, "4 segments, and s0 has 3"),
        ({"m.json": json.dumps(MOVIE)}, {"segment_s": 3}, "has segment_s: 4.0, and the scenario 3"),
        ({"m.json": json.dumps(MOVIE | {"segment_sizes_bits": [[1]]})}, {}, "1 sizes for segment 0"),
        ({"m.json": json.dumps(MOVIE | {"segment_sizes_bits": BYTES})}, {}, "Are they bits"),
        ({"m.json": "[]"}, {"segment_s": None}, "should be Sabre's movie"),
    ],
)
def test_sizes_that_do_not_fit_are_refused(film, files, video, fault):
    with pytest.raises(InputError, match=fault):
        film(files, **video)


def test_a_ladder_may_state_peaks_and_the_results_say_so(model, steady, write):
    video = {"sizes": write("s.csv", rows("{},{}")), "bitrate_mbps": [1.4, 3], "segment_s": 4}
    assert "means of [1, 2] Mbit/s, but QoE counts [1.4, 3.0]" in " ".join(model(steady(video=video)).notes)
