"""Each key of the schema is changed in each kind of scenario. It has to change the results, or else be named."""

import typing
from pathlib import Path

import numpy as np
import pytest
from pydantic import BaseModel

import netsim
from netsim.engine import simulation
from netsim.errors import InputError
from netsim.results.metrics import METRICS
from netsim.scenario.load import load, variant
from netsim.scenario.merge import assign
from netsim.scenario.schema import Scenario
from netsim.scenario.source import bundled, parse_value
from netsim.study.collect import resolved
from netsim.study.goals import why_absent
from netsim.study.idle import idle_notes
from netsim.study.layout import check
from netsim.tools.check_scenario import describe_scenario

FILES = {
    "sites.csv": "x_m,y_m\n0,0\n300,50\n",
    "paths.csv": "user,time_s,x_m,y_m\na,0,10,20\na,1,150,20\na,4,290,20\nb,0,280,60\nb,1,140,60\nb,4,0,0\n",
    "rates.csv": "user,time_s,rate_mbps,cell\na,0,5,1\na,1,9,1\na,4,9,1\nb,0,20,2\nb,1,3,2\nb,4,3,2\n",
    "long.csv": "time_s,rate_mbps\n" + "".join(f"{t},{1 + t * t % 17}\n" for t in range(99)),
    "map.csv": "x_m,y_m,cell,gain_db\n"
    + "".join(f"{x},{y},a,{-100 - x}\n{x},{y},b,{x - 130}\n" for x in (0, 10, 20, 30) for y in (0, 10)),
    "sizes.csv": "low,high\n20000,90000\n30000,140000\n20000,100000\n",
    "curve.csv": "samples,error\n10,0.5\n30,0.3\n100,0.2\n300,0.1\n1000,0.08\n",
}
SHORT = "clock: {slot_ms: 10, slots_per_frame: 20}, downlink: "
FAST = "speed_mps: 200"
BASES = {
    "roads": SHORT
    + f"{{users: {{count: 6, file_mbyte: 9, deadline_s: 1, grace_s: 1, {FAST}}}, forecast: {{gain_error_db: 9}}}}",
    "nr": """clock: {slot_ms: 1, slots_per_frame: 50}, downlink: {
        cells: {layout: hex, count: 7, sectors: 3, energy: {}}, link: {model: nr}, handover: {offset_db: 0},
        channel: {path_loss: {model: uma}, noise_dbm: -92, fading: {model: doppler}, interference: load, shadowing: {}},
        users: {count: 30, full_buffer: true, stay_s: 0.3, speed_mps: 100}}""",
    "map": SHORT + "{channel: {map: {path: map.csv}, noise_dbm: -80}, users: {count: 4, file_mbyte: 9, deadline_s: 1}}",
    "paths": SHORT
    + """{cells: {positions: {path: sites.csv}}, channel: {noise_dbm: -80, fading: none},
        users: {trajectories: {path: paths.csv}, count: 6, file_mbyte: {choice: [1, 20]}, deadline_s: 1},
        forecast: {by: persistence}}""",
    "rates": SHORT + "{cells: {energy: {}}, users: {rates: {path: rates.csv}, deadline_s: 1}}",
    "analogues": SHORT
    + "{users: {rates: rates.csv, deadline_s: 1, grace_s: 1}, forecast: {by: {use: analogues, train: long.csv}}}",
    "video": SHORT
    + """{cells: {count: 1}, channel: {fading: {model: doppler}},
        users: {count: 4, stay_s: 3, video: {bitrate_mbps: [1, 4], segment_s: 0.2, buffer_s: 1}}}""",
    "packets": SHORT
    + """{users: {arrivals_per_s: 9, duration_s: 1, stay_s: 1, speed_mps: 200,
        packets: {size_byte: 1e5, budget_ms: 50}}}""",
    "classes": SHORT
    + """{users: {count: 8, stay_s: 1, deadline_s: 1, speed_mps: 200, classes: {
        a: {share: 0.5, file_mbyte: 9}, b: {share: 0.5, packets: {size_byte: 1e5}}, c: {share: 0, video: {}}}}}""",
    "static": SHORT + "{channel: {shadowing: {}}, users: {count: 4, full_buffer: true, stay_s: 1, drop: static}}",
    "small": SHORT
    + """{cells: {count: 2, energy: {}, small: {per_cell: 3, path_loss: {model: umi}}}, channel: {interference: true},
        users: {count: 30, file_mbyte: {choice: [0.05, 0.1, 0.2, 0.3, 1]}, deadline_s: 0.2, speed_mps: 200,
        hotspots: {}}}""",
    "tasks": """uplink: {coherence_s: 2.5, devices: [{task: a, distance_m: 50}, {task: b}],
        tasks: {a: {a: 7, b: 0.7, sample_bits: 6000}, b: {a: 5, b: 0.7, sample_bits: 300}}}""",
    "learning": """uplink: {feedback: {every_s: 1}, coherence_s: 2, devices: [{task: a, labels: [0, 2]}, {task: b}],
        tasks: {a: {a: 7, b: 0.7, sample_bits: 6000, labels: 3}, b: {a: 5, b: 0.7, sample_bits: 300}}}""",
    "pairs": "uplink: {pairs: {count: 3}}",
    "area": "uplink: {pairs: {count: 3, area_m: 100}, path_loss: {model: umi-nlos}}",
    "cells": """uplink: {pairs: {count: 3, cells: 2, max_power_mw: 900}, fading: doppler, shadowing: {sd_db: 4},
        duration_s: 0.1, csi_delay_s: 0.01}""",
    "replayed": """uplink: {channels: h.npy,
        tasks: {a: {curve: curve.csv, sample_bits: 900}}, devices: [{task: a, count: 2}]}""",
    "gains": "uplink: {gains: g.npy, pairs: {count: 2}}",
}
LOSS = "intercept_db: 60, slope_db: 25, carrier_ghz: 20, site_height_m: 40, user_height_m: 9"
TRAFFIC = "stay_s: 0.2, file_mbyte: 30, deadline_s: 0.1"
WAKING = "off_w: 3, wake_ms: 9, wake_j: 3"
TABLE = "max_gap_s: 2"
CHANGES = {
    "clock": "slots_per_frame: 7",
    "downlink": "handover: {offset_db: 50}",
    "downlink.cells": """layout: hex, count: 3, sectors: 3, wrap_around: true, radius_m: 90, antennas: 2, power_w: 3,
        bandwidth_mhz: 40, residual_mhz: 2, residual_sd: 0.5, energy: {awake_w: 300}""",
    "downlink.cells.antenna": "elements: 2, tilt_deg: 2, gain_dbi: 9, h_deg: 90, v_deg: 5, floor_db: 9, spread_deg: 30",
    "downlink.cells.energy": "awake_w: 100, slope: 1, sleep_w: 9, sleep_after_ms: 30, " + WAKING,
    "downlink.cells.small": "per_cell: 1, power_w: 9, gain_dbi: 0",
    "downlink.cells.small.energy": "awake_w: 100, slope: 1, sleep_w: 9, sleep_after_ms: 30, " + WAKING,
    "downlink.users.hotspots": "share: 0.1, radius_m: 90",
    "downlink.cells.positions": TABLE + ", time_format: ISO8601",
    "downlink.channel": """map_reach_m: 1, edge_snr_db: 20, noise_dbm: -60, indoor: 0.9, shadowing: {sd_db: 9},
        interference: true, in_car: 0.9""",
    "downlink.channel.path_loss": LOSS,
    "downlink.channel.map": TABLE + ", time_format: ISO8601",
    "downlink.channel.fading": "delay_spread_ns: 10, carrier_ghz: 0.1, k_factor_db: 9, interferers: true",
    "downlink.channel.shadowing": "sd_db: 20, decorrelation_m: 2",
    "downlink.handover": "offset_db: 30, time_to_trigger_ms: 10, interruption_ms: 1",
    "downlink.users": f"""{TRAFFIC}, count: 3, arrivals_per_s: 4, duration_s: 2, warmup_s: 0.5, roads_m: 9,
        speed_mps: 1, grace_s: 0, drop: static, per_cell: 1""",
    "downlink.users.trajectories": TABLE,
    "downlink.users.rates": TABLE + ", coordinates: degrees",
    "downlink.users.video": """bitrate_mbps: 3, segment_s: 0.4, buffer_s: 0.3, choose: throughput-based,
        sizes: sizes.csv, request_delay_ms: 90""",
    "downlink.users.packets": "size_byte: 900, interval_ms: 70, jitter_ms: 9, budget_ms: 200",
    "downlink.users.classes.a": TRAFFIC,
    "downlink.users.classes.b": TRAFFIC,
    "downlink.link": """subbands: 2, prbs: 30, data_symbols: 9, mcs_table: 1, csi_period_ms: 20, csi_delay_ms: 9,
        interference_average_ms: 5, bler_target: 0.3, outer_step_db: 2, harq_attempts: 1,
        harq_delay_ms: 9, loss_db: 3, cqi: wideband""",
    "downlink.forecast": """by: radio-map, history_s: 0.2, horizon_s: 0.2, replan_s: 0.1, gain_error_db: 20,
        bandwidth_error: 1, correlation_s: 0.1""",
    "downlink.forecast.by": "draws: 5",
    "uplink": """antennas: 2, receiver: zf, csi_error: 0.3, fading: {rician_k_db: 9}, bandwidth_khz: 90, noise_dbm: -70,
        power_budget_mw: 0.5, duration_s: 3, coherence_s: 1, allocate_s: 5, mnist: nowhere, schedule: full,
        csi_delay_s: 0.5, max_sinr_db: -40, shadowing: {sd_db: 9}""",
    "uplink.fading": "carrier_ghz: 0.5, rician_k_db: 3",
    "uplink.feedback": "every_s: 1.5, validation_samples: 10",
    "uplink.path_loss": LOSS,
    "uplink.pairs": """count: 4, max_power_mw: 9, energy_mj: 0.01, area_m: 30, distance_m: 20, cells: 3, radius_m: 90,
        min_distance_m: 390, speed_mps: 9""",
    "uplink.devices.0": """count: 3, path_loss_db: 80, distance_m: 90, max_power_mw: 1, energy_mj: 1, max_samples: 3,
        labels: {dirichlet: 0.3}, speed_mps: 9""",
    "uplink.tasks.a": """a: 3, b: 0.3, floor: 0.05, first: 3, classifier: svm-digits, actual: {b: 0.2},
        sample_bits: 5e4, weight: 3, initial_samples: 9, labels: 5""",
}
NOT_CHANGED = {
    *("seed", "trials", "first_trial", "bounds", "policies", "metrics", "slot_ms", "model", "measure", "cell"),
    *("rank", "lowest", "highest", "safe", "use", "label", "controller", "guard", "train", "set", "samples", "epochs"),
    *("path", "format", "columns", "mobility", "channels", "gains", "curve", "task", "share", "full_buffer"),
    *("trace", "variable", "axes", "tile_m", "origin_m"),
}
"""They choose what is run or read, or have tests of their own."""
SKIPPED = {
    "static": "clock.slots_per_frame",  # only for a policy that doesn't look at frames
    "nr": "downlink.channel.map_reach_m",  # setting it drops the path loss, as a map's key
    **dict.fromkeys(("pairs", "area", "replayed", "gains"), "uplink.allocate_s"),  # one block either way
}


@pytest.fixture(autouse=True)
def files(in_empty_folder):
    for name, text in FILES.items():
        Path(name).write_text(text)
    np.save("h.npy", np.random.default_rng(1).normal(0, 1e-5, (1, 2, 6)).view(complex))
    np.save("g.npy", np.random.default_rng(1).exponential(1, (1, 2, 2)))


def scenario(base):
    data = parse_value(f"{{{BASES[base]}}}", base)
    planned = base in ("roads", "paths", "rates", "analogues")
    return data | {"trials": 1, "policies": ["max-min" if "uplink" in data else "optimal" if planned else "edf"]}


def outcome(checked):
    ((entrant,), (model,)) = checked.entrants, checked.models.values()
    found = simulation.simulate(model.world(0), entrant.policy)
    return {name: value for name, value in found.scores.items() if name != "decision_time_s" and value == value}


def changes(settings):
    """Those in the sections that the scenario has."""
    for section, text in CHANGES.items():
        node = settings
        for name in section.split("."):
            node = dict(zip("01", node, strict=False)) if isinstance(node, list) else node
            node = node.get(name) if isinstance(node, dict) else None
        if isinstance(node, dict):
            values = parse_value(f"{{{text}}}", section).items()
            yield from ((f"{section}.{key}", value) for key, value in values if value != node.get(key))


@pytest.mark.parametrize("base", BASES)
def test_a_key_changes_the_results_or_is_named_and_never_both(base, monkeypatch):
    # What a link is worth to a forecast takes a third of a second to work out for each new setting of it.
    monkeypatch.setattr(
        "netsim.world.channel.nr_carrier.NrCarrier.share_of_shannon", lambda self, snr, cell, pace: np.ones_like(snr)
    )
    data = scenario(base) | {"bounds": False}
    (checked,) = check(load(data))
    before, wrong = outcome(checked), []
    for key, value in changes(checked.point.scenario.model_dump()):
        try:
            study = load(assign(data, key, value))
            (checked,) = check(study)
        except InputError:
            continue
        named = key in " ".join(idle_notes(study, [checked]))
        if key != SKIPPED.get(base) and named != (outcome(checked) == pytest.approx(before, rel=1e-9)):
            wrong.append(f"{key} is {'named' if named else 'silent'}")
    assert not wrong, ", ".join(wrong)


def test_every_key_of_the_schema_is_tried():
    def keys(kind):
        if isinstance(kind, type) and issubclass(kind, BaseModel) and not kind.__module__.endswith("distributions"):
            for name, field in kind.model_fields.items():
                yield from (name, *keys(field.annotation))
        for inner in typing.get_args(kind):
            yield from keys(inner)

    tried = " ".join(f"{section.replace('.', ': ')}: {text}" for section, text in CHANGES.items())
    assert {key for key in keys(Scenario) if f"{key}:" not in tried} - NOT_CHANGED == set()


@pytest.mark.parametrize("bounds", [True, False])
@pytest.mark.parametrize("base", BASES)
def test_a_rank_is_refused_just_where_its_metric_is_not_scored(base, bounds):
    data = scenario(base) | {"bounds": bounds}
    if "downlink" in data:  # so small that a plan can carry them, or there is no plan bound
        data["downlink"]["users"]["file_mbyte"] = 0.01
    (checked,) = check(load(data))
    ((link, model),) = checked.models.items()
    scores = outcome(checked) | (simulation.bounds(model.world(0)).scores if bounds else {})
    names = [f"{part}{name}" for part in ("", "a.", "b.", "c.") for name in METRICS[link]]
    scored = {name for name in names if not np.isnan(scores.get(name, np.nan))} - {"c.requests"}
    assert {name for name in names if not why_absent(checked, link, name)} == scored


def test_a_metric_of_ones_own_excuses_only_a_rank_that_it_could_return(run):
    data = {"downlink": {"users": {"count": 2}}, "metrics": [lambda trial: {"block_errors": 0.5}]}
    assert run(data, ["edf"], downlink__rank={"lowest": "block_errors"}).trials["block_errors"][0] == 0.5
    with pytest.raises(netsim.InputError, match="planned_time_s is scored only for a planner"):
        run(data, ["edf"], downlink__rank={"lowest": "planned_time_s"})


def notes(data, **options):
    study = load(data, **options)
    return " ".join(idle_notes(study, check(study)))


@pytest.mark.parametrize("base", BASES)
def test_the_defaults_that_a_run_writes_out_are_not_named(base):
    assert notes(resolved(load(scenario(base)))) == notes(scenario(base))


def test_the_bundled_scenarios_have_no_idle_key():
    assert {name: found for name in bundled() if (found := notes(name))} == {}


def test_a_files_keys_that_no_policy_of_the_run_uses_are_named():
    data = {"downlink": {"forecast": {"horizon_s": 5, "gain_error_db": 3}}, "uplink": {"antennas": 2, "duration_s": 1}}
    assert notes(data, policies=["edf"]) == (
        "downlink.forecast.horizon_s, downlink.forecast.gain_error_db have no effect, because no policy that is run "
        "looks at the forecast. uplink has no effect, because no uplink policy is run."
    )
    assert notes(data, policies=["optimal", "lcpa"]) == ""


def test_a_wider_band_is_named_if_the_residual_band_stays():
    sweep = {"downlink.cells.bandwidth_mhz": [20, 100]}
    fixed, following = {"downlink": {"cells": {"residual_mhz": [10, 5]}}}, {"downlink": {}}
    assert "bandwidth_mhz has next to no effect" in notes(fixed, policies=["edf"], sweep=sweep)
    assert notes(following, policies=["edf"], sweep=sweep) == ""
    wide = variant(load(following).points[0].scenario, {"downlink.cells.bandwidth_mhz": 100}, "train.set")
    assert wide.downlink.cells.residual_mhz == [50, 25]


@pytest.mark.parametrize(
    "sweep",
    [
        {"downlink.cells.bandwidth_mhz": [20, 100], "downlink.link.model": ["shannon", "nr"]},
        {"downlink.link.model": ["nr", "shannon"]},
        {"uplink.channels": [None, "h.npy"], "uplink.devices.0.count": [1, 2]},
    ],
)
def test_the_written_scenario_gives_the_same_points_where_defaults_follow_a_swept_key(sweep):
    study = load({"downlink": {}, "uplink": {}, "policies": ["edf"]}, sweep=sweep)
    assert [each.scenario for each in load(resolved(study)).points] == [each.scenario for each in study.points]


@pytest.mark.parametrize(
    ("base", "name", "header"),
    [
        ("paths", "sites.csv", "Tilt (deg)"),
        ("paths", "paths.csv", "deadline_s"),
        ("rates", "rates.csv", "bandwidth_mhz"),
        ("map", "map.csv", "TxPower_dBm"),
        ("replayed", "curve.csv", "weight"),
        ("gains", "g.csv", "path_loss_db"),
    ],
)
def test_a_column_that_looks_like_a_setting_is_named_by_run_and_check(run, base, name, header):
    gains = "trial,receiver,device,gain\n0,0,0,1\n0,0,1,1\n0,1,0,1\n0,1,1,1\n"
    first, *rows = FILES.get(name, gains).splitlines()
    Path(name).write_text("\n".join([f"{first},RSRP,{header}", *(f"{row},-90,1" for row in rows)]))
    data = assign(scenario(base), "uplink.gains", name) if base == "gains" else scenario(base)
    data |= {"bounds": False, "policies": ["equal-power" if "uplink" in data else "edf"]}
    for said in (run(data).about.notes, describe_scenario(load(data))):
        assert any(f"{name}: the column {header} has no effect" in each for each in said)
