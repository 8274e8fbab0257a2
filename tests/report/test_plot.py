"""`Results.plot`, on one cell that gives 10 Mbit/s: a file of 1 Mbyte takes 0.8 s of air time."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import netsim
from netsim.report.figures import drawings
from netsim.report.link import links
from netsim.report.style import TALLEST_IN, lay_out, looks

SIZE, COUNT = "downlink.users.file_mbyte", "downlink.users.count"


@pytest.fixture
def results(run, steady):
    return run(steady(), ["srpt", "round-robin", "edf"], trials=2, sweep={SIZE: [1, 2, 3], COUNT: [1, 4]})


def test_a_column_wide_figure_has_the_chosen_policies_under_the_chosen_names(results):
    labels = {"edf": "$E$", SIZE: "size"}
    figure = results.plot(at={COUNT: 4}, policies=["edf", "srpt"], labels=labels, width=1, logy=True)
    (axes,) = figure.axes
    assert (figure.get_figwidth(), axes.get_xlabel(), axes.get_yscale()) == (3.5, "size", "log")
    assert [line.get_label() for line in axes.lines] == ["$E$", "srpt", "slot bound"]
    assert axes.lines[0].get_xydata() == pytest.approx(np.array([[1, 0.8], [2, 1.6], [3, 2.4]]))
    assert axes.lines[0].get_marker() == results.plot(at={COUNT: 4}).axes[0].lines[2].get_marker()
    figure.savefig("figure.pdf")
    assert b"Type3" not in Path("figure.pdf").read_bytes()
    own = Figure().subplots()
    assert results.plot(at={COUNT: 1}, ax=own) is own.figure
    assert own.get_xlabel() == "file size (Mbyte)"


def test_two_swept_keys_are_panels_or_a_heat_map(results):
    """Four files in a row end after 2.5 files' time on average."""
    assert [axes.get_title() for axes in results.plot().axes] == ["number of users = 1", "number of users = 4"]
    (mesh,) = results.plot(y="completion_time_s", kind="heatmap", policies=["srpt"]).axes[0].collections
    assert np.array(mesh.get_array()) == pytest.approx(np.array([[0.8, 1.6, 2.4], [2, 4, 6]]))


def test_a_distribution_steps_at_each_users_value(results):
    at = {SIZE: 1, COUNT: 4}
    for kind, shares in (("cdf", [25, 50, 75, 100]), ("ccdf", [75, 50, 25, 0])):
        figure = results.plot(y="completion_time_s", kind=kind, at=at, policies=["srpt"], logy=False)
        assert pytest.approx(np.array([[0.8, 1.6, 2.4, 3.2], shares])) == figure.axes[0].lines[0].get_xydata()[1:].T


def test_no_label_of_a_trade_off_covers_another(results):
    figure = results.plot(x="completion_time_s", at={COUNT: 1}, width=1)  # all three policies coincide
    lay_out(figure)
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert len(boxes) > 2
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


def test_what_cannot_be_drawn_is_refused_by_name(results):
    for options, fault in [
        ({"policies": ["efd"]}, "Did you mean 'edf'"),
        ({"labels": {"sprt": "x"}}, "Did you mean 'srpt'"),
        ({"at": {COUNT: 5}}, "Choose from: 1, 4"),
        ({"ax": Figure().subplots()}, "2 panels"),
        ({"kind": "heatmap", "at": {COUNT: 1}}, "two swept keys"),
        ({"width": 3.5}, "1 or 2"),
    ]:
        with pytest.raises(netsim.InputError, match=fault):
            results.plot(**options)


def test_twelve_policies_differ_in_both_marker_and_line_and_more_in_one_of_them():
    styles = [(each["marker"], each["linestyle"]) for each in looks(map(str, range(40))).values()]
    assert [len(set(each)) for each in zip(*styles[:12], strict=True)] == [12, 12]
    assert len(set(styles)) == 40


@pytest.mark.parametrize(
    "options", [{"width": 1}, {"width": 2}, {"width": 1, "kind": "heatmap"}, {"at": {SIZE: 1, COUNT: 4}}], ids=str
)
def test_long_names_stay_on_the_page_and_clear_of_the_data_and_each_other(results, options):
    long = "WMMSE WITH MOMENTUM AND MEMORY, "
    labels = {"srpt": long * 2, "edf": long, "round-robin": "MMMM WWWW", SIZE: "the size of a file " * 4}
    figure = results.plot(labels=labels, **options)
    figure.draw_without_rendering()
    panels = [axes for axes in figure.axes if axes.get_visible()]
    legends = [each.get_window_extent() for each in figure.legends]
    assert len(legends) == (options.keys() == {"width"})
    assert not any(legend.overlaps(axes.get_tightbbox()) for legend in legends for axes in panels)
    texts = [each for axes in panels for each in (axes.xaxis.label, axes.yaxis.label, axes.title)]
    texts += panels[0].get_yticklabels() if "at" in options else []
    boxes = [*legends, *(each.get_window_extent() for each in texts if each.get_text())]
    assert all(figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1) for box in boxes)
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    assert figure.get_figheight() <= TALLEST_IN


def test_a_default_figure_is_a_column_wide_in_words_and_has_no_panel_of_zeros(run, steady):
    def late(trial, longer_than_s=1):
        return {"worst_wait_ms": 1000 * max(trial.users["completion_time_s"].max() - longer_than_s, 0)}

    results = run(
        steady(count=2), ["edf", "srpt"], overrides={"metrics": [late]}, sweep={"metrics.late.longer_than_s": [0, 1]}
    )
    chart = next(drawings(links(results)))()
    assert [axes.get_ylabel() for axes in chart.figure.axes] == ["transmission time (ms)"]
    assert chart.figure.get_figwidth() == 3.5
    assert "0 for every policy at every point: deadlines missed" in chart.caption
    (axes,) = results.plot(y="worst_wait_ms").axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("longer than of metric late (s)", "worst wait (ms)")
    assert axes.lines[1].get_ydata() == pytest.approx([1600, 600])
