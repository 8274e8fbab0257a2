import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import netsim
from netsim.report.latex import latex
from netsim.report.scoreboard import Board, Row, Section, boards
from netsim.report.terminal import print_results
from netsim.report.words import show
from netsim.results.statistics import Estimate
from netsim_policies.downlink.optimal import Optimal

NASTY = r"=<script>x</script> $\input{a}_% [red]"


def test_the_report_is_whole_and_labels_stay_text(run, cli, capsys):
    policies = [{"use": "edf", "label": NASTY}, {"use": "optimal", "label": "_mine"}, "lcpa", "max-min"]
    results = run("roadside", policies, trials=3, sweep={"downlink.users.deadline_s": [0.5, 30]}, out="out")
    page, tex = Path("out/report.html").read_text("utf-8"), Path("out/summary.tex").read_text("utf-8")
    names = {path.stem for path in Path("out/figures").iterdir()}
    kinds = {f"downlink-{kind}" for kind in ("scores", "trade-off", "map", "timeline", "users")}
    assert names == kinds | {"uplink-scores", "uplink-tasks", "decision-time"}
    assert len(list(Path("out/figures").iterdir())) == 3 * page.count('src="data:image/png') == 3 * len(names)
    assert not re.search(r'<script|href=|src="[^d]', page)
    assert "&lt;script&gt;" in page
    assert r"\$\textbackslash{}input\{a\}\_\% {[}red{]}" in tex
    assert not any(re.search(r'(^|,)"?=', path.read_text("utf-8"), re.M) for path in Path("out").rglob("*.csv"))
    print_results(results)
    assert NASTY in capsys.readouterr().out
    drawn = pd.read_csv("out/figures/downlink-scores.csv").query("policy == '_mine' and metric == 'missed'")
    assert drawn["mean"].tolist() == pytest.approx(
        results.summary.query("policy == '_mine' and metric == 'missed'")["mean"].tolist()
    )

    Path("copy").mkdir()
    shutil.copy("out/results.h5", "copy")
    assert cli("report", "copy").returncode == 0
    assert Path("copy/report.html").read_text("utf-8") == page


def test_latex_has_what_pdflatex_can_set_and_no_table_taller_than_a_page():
    rows = [Row(f"DNN-λ --Δ {index}", "", ["-1.5 ± 0.2%"]) for index in range(80)]
    tex = latex([Board("Downlink", ["vs edf"], [Section([], rows)])])
    assert tex.isascii()
    assert r"DNN-$\lambda$ -{}-$\Delta$ 19 & $-$1.5 $\pm$ 0.2\% \\" in tex
    assert [table.count("DNN") for table in tex.split(r"\begin{table}")[1:]] == [36, 36, 8]


def test_a_sweeps_latex_has_policies_down_and_points_across(run, steady):
    """At 10 Mbit/s, files of 1 and 2 Mbyte take 0.8 and 1.6 s."""
    results = run(steady(count=1), ["edf", "max-rate"], sweep={"downlink.users.file_mbyte": [1, 2]})
    first = latex(boards(results)).split(r"\end{tabular}")[0]
    assert "Downlink: transmission time (s)" in first
    assert r"\multicolumn{2}{c}{file size (Mbyte)}" in first
    assert re.findall(r"^(\S+) & (.*) \\\\$", first, re.M) == [
        ("policy", "1 & 2"),
        ("edf", "0.8 & 1.6"),
        ("max-rate", "0.8 & 1.6"),
    ]


def test_a_new_run_clears_netsims_old_figures_and_keeps_the_users(run, write):
    run("pra", ["edf"], out="out")
    mine = write("out/figures/mine.png", "mine")
    run("lcpa", ["lcpa"], out="out")
    assert not list(Path("out/figures").glob("downlink*"))
    assert mine.read_text() == "mine"


def test_plot_traces_one_metric_against_another_or_a_swept_key(run):
    key = "policies.proportional-fair.forget"
    results = run("pra", ["proportional-fair", "edf"], trials=3, sweep={key: [0.001, 0.01, 0.5]})
    means = results.summary.query("policy == 'proportional-fair'").pivot(index=key, columns="metric", values="mean")
    traced, once = results.plot(x="completion_time_s", y="transmission_time_s").axes[0].lines
    assert traced.get_xydata() == pytest.approx(
        means[["completion_time_s", "transmission_time_s"]].to_numpy() * [1, 1000]
    )
    assert len(once.get_xydata()) == 1
    axes = results.plot(x=key).axes[0]
    assert (axes.get_ylabel(), [line.get_label() for line in axes.lines]) == (
        "transmission time (ms)",
        ["proportional-fair", "edf", "slot bound"],
    )
    with pytest.raises(netsim.InputError, match="Did you mean 'missed'"):
        results.plot(y="mised")
    assert "<td" in results._repr_html_()


def test_the_uplinks_timeline_ends_at_the_trials_scores(run):
    results = run("lcpa", ["lcpa", "equal-power"], uplink__coherence_s=0.01, uplink__duration_s=4.01, out="out")
    drawn = pd.read_csv("out/figures/uplink-timeline.csv").query("policy == 'lcpa' and task == 'cnn'")
    device = results.devices.iloc[0]
    assert len(drawn) <= 201
    assert drawn["error"].iloc[[0, -1]].tolist() == pytest.approx(
        7.3 * np.array([300, 300.5 + device["samples"]]) ** -0.69, rel=1e-3
    )
    assert (drawn["power_mw"] * drawn["time_s"].diff()).sum() == pytest.approx(4.01 * device["power_mw"])
    assert len(next(netsim.load_results("out").parts("example_upload"))) == 4 * len(drawn)


class Half(netsim.Planner):
    def plan(self, forecast):
        return Optimal().plan(forecast) / 2


def test_a_plan_that_undercuts_its_bound_gets_no_gap_and_no_line(run):
    results = run("pra", [Half()], trials=2, downlink__users__count=4)
    plans = next(board for board in boards(results) if board.title == "Plans")
    assert plans.sections[0].rows[0].cells[plans.headers.index("above plan bound")] == ""
    assert "undercuts the bound" in plans.notes[0]
    assert not results.plot(y="planned_time_s").axes[0].texts


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((188.44, 186.0, 190.88), "188.4 ± 2.4"),
        ((0, 0, 0.0922), "0 (0–0.092)"),
        ((5.4, 0, 12.6), "5.4 (0–12.6)"),
        ((0.0031, 0, 46), "0.0031 (0–46)"),
        ((0.13, 2e-7, 2.1), "0.13 (0–2.1)"),
        ((-0.2, -46, 0), "-0.20 (-46 to 0)"),
        ((1.23456, float("nan"), float("nan")), "1.235"),
    ],
)
def test_a_number_has_the_digits_that_its_interval_supports(numbers, text):
    assert show(Estimate(*numbers, 10)) == text
