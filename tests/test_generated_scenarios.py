"""Whatever a scenario holds, it runs to finite scores or is refused with a message."""

import itertools

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import netsim
from netsim.report.terminal import print_results

SEEDED = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))


def some(**keys):
    """A section with any of these keys, each with one of its values."""
    return st.fixed_dictionaries(
        {}, optional={key: st.sampled_from(each) if isinstance(each, list) else each for key, each in keys.items()}
    )


def with_keys(section, **keys):
    return st.tuples(section, st.fixed_dictionaries({key: st.sampled_from(each) for key, each in keys.items()})).map(
        lambda both: both[1] | both[0]
    )


LOSSES = [{"slope_db": 0}, {"slope_db": 100}, {"model": "uma-nlos"}, {"model": "rma-los", "carrier_ghz": 0.5}]
CLASSES = {"a": {"share": 1, "deadline_s": 0.3}, "b": {"share": 0}}
DOWNLINK = st.fixed_dictionaries(
    {
        "cells": some(
            count=[1, 2, 30],
            layout=["hex"],
            sectors=[3],
            antenna=[{"elements": 64, "tilt_deg": -90}],
            radius_m=[1, 1e6],
            antennas=[1, 4096],
            residual_mhz=[[0, 20], 1e-6],
            residual_sd=[0, 10],
        ),
        "channel": some(
            path_loss=[*LOSSES, {"model": "umi", "site_height_m": 5, "user_height_m": 5}],
            fading=["none"],
            shadowing=[{}, {"sd_db": 30}],
            interference=[True],
            edge_snr_db=[-100, 200],
        ),
        "users": with_keys(
            some(
                speed_mps=[0, 1e4],
                roads_m=[0, [1e6]],
                file_mbyte=[1e-6, 1e9, {"uniform": [1e-6, 30]}],
                classes=[CLASSES],
            ),
            deadline_s=[0.01, 2, {"uniform": [0.01, 4]}],
            grace_s=[0, 0.5],
        ).flatmap(
            lambda users: st.sampled_from(
                [
                    users | each
                    for each in ({"count": 1}, {"count": 12}, {"arrivals_per_s": 3, "duration_s": 2, "warmup_s": 1})
                ]
            )
        ),
        "handover": st.sampled_from(
            [None, None, {"offset_db": -10, "time_to_trigger_ms": 10}, {"interruption_ms": 1e6}]
        ),
        "forecast": some(
            by=["persistence", "radio-map"],
            history_s=[1e-3],
            horizon_s=[0.001, 1.5],
            gain_error_db=[30],
            bandwidth_error=[2],
            correlation_s=[1e-3],
        ),
    }
)
DEVICE = some(count=[3], path_loss_db=[0, 300, {"uniform": [60, 160]}], max_power_mw=[1e-9, 5], max_samples=[0, 10])
TASK = with_keys(
    some(weight=[1e-3, 1e6], initial_samples=[1, 10**12]),
    a=[1e-3, 7, 1e6],
    b=[1e-3, 0.7, 10],
    sample_bits=[1, 1e3, 1e15],
)
UPLINK = st.tuples(
    some(
        antennas=[1, 64],
        bandwidth_khz=[1e-3, 1e8],
        noise_dbm=[-300, 100],
        power_budget_mw=[1e-9, 1e9],
        duration_s=[0.01],
        coherence_s=[2],
        max_sinr_db=[-100, 20],
        shadowing=[{"sd_db": 30}],
    ),
    st.lists(st.tuples(TASK, DEVICE), min_size=1, max_size=3),
    st.sampled_from([{}, {}, {"fading": "doppler", "coherence_s": 2, "csi_delay_s": 0.01}]),
).map(
    lambda drawn: (
        drawn[0]
        | drawn[2]
        | {
            "tasks": {f"t{k}": task for k, (task, _) in enumerate(drawn[1])},
            "devices": [{"task": f"t{k}", **device} for k, (_, device) in enumerate(drawn[1])],
        }
    )
)
JUNK = [
    None,
    True,
    -1,
    0,
    1e308,
    10**30,
    float("nan"),
    "",
    "x",
    "a:b",
    [],
    [[]],
    {},
    {"x": 1},
    {"uniform": 3},
    {"use": 3},
    [{}],
]
KEYS = [
    *(
        [
            "seed",
            "trials",
            "bounds",
            "clock",
            "clock.slot_ms",
            "downlink",
            "uplink",
            "policies",
            "policies.edf",
            "metrics",
            "downlink.rank",
            "downlink.rank.lowest",
            "downlink.rank.safe",
            "uplink.rank.highest",
            "downlink.channel.fading.use",
            "sweep",
            "extends",
        ]
    ),
    *(
        f"downlink.cells.{key}"
        for key in ("count", "layout", "positions", "positions.columns", "residual_mhz", "residual_mhz.0")
    ),
    *(
        f"downlink.channel.{key}"
        for key in ("path_loss", "path_loss.model", "fading", "shadowing", "noise_dbm", "map", "indoor")
    ),
    *(f"downlink.{key}" for key in ("link", "link.subbands", "channel.fading.model", "channel.interference")),
    *(
        f"downlink.users.{key}"
        for key in (
            "count",
            "classes",
            "classes.a",
            "deadline_s",
            "rates",
            "mobility",
            "arrivals_per_s",
            "stay_s",
            "video",
            "video.sizes",
            "video.bitrate_mbps",
            "packets",
            "packets.jitter_ms",
            "full_buffer",
        )
    ),
    *(
        f"downlink.{key}"
        for key in ("handover", "forecast.by", "forecast.history_s", "cells.sectors", "cells.wrap_around")
    ),
    *(f"uplink.{key}" for key in ("tasks", "tasks.cnn", "devices", "devices.0", "devices.0.task", "channels", "cell")),
    *(f"policies.optimal.{key}" for key in ("use", "label", "guard", "method", "train")),
]


@settings(SEEDED, max_examples=150)
@given(DOWNLINK, some(slot_ms=[5], slots_per_frame=[3, 1000]))
def test_an_extreme_downlink_has_finite_scores(run, downlink, clock):
    policies = ["edf", "proportional-fair", "optimal", "opportunistic"]
    try:
        results = run({"downlink": downlink, "clock": clock}, policies)
    except netsim.InputError as error:
        assert "no cell has any bandwidth" in str(error)
        return
    scored = results.trials.query("requests > 0")
    assert np.isfinite(scored[["transmission_time_s", "completion_time_s", "slot_bound_s"]]).all(axis=None)
    assert scored[["missed", "undelivered", "utilisation"]].stack().between(0, 1).all()
    print_results(results)


ALWAYS = ["transmission_time_s", "throughput_bps", "energy_j", "utilisation"]
VIDEO = some(
    bitrate_mbps=[1e-3, 1e5, [0.1, 1, 900]],
    segment_s=[0.01, 1.9],
    buffer_s=[2.001, 1e6],
    request_delay_ms=[3, 1e6],
    choose=["throughput-based"],
)
PACKETS = some(
    size_byte=[1, 1e12, {"exponential": 1e4}, {"choice": [40, 1500]}],
    interval_ms=[0.1, 1e9, {"lognormal": {"mean": 20, "sd": 100}}],
    jitter_ms=[200, {"uniform": [-50, 0]}],
    budget_ms=[10, 1e4],
)
TRAFFIC = st.one_of(
    VIDEO.map(lambda video: {"video": video}),
    PACKETS.map(lambda packets: {"packets": packets}),
    st.sampled_from([{"full_buffer": True}, {"file_mbyte": {"exponential": 1}}]),
)


@settings(SEEDED, max_examples=100)
@given(DOWNLINK, TRAFFIC, TRAFFIC, st.sampled_from([0.01, 3, {"exponential": 1}]), some(slots_per_frame=[7, 1000]))
def test_any_traffic_on_an_extreme_downlink_has_finite_scores(run, downlink, one, other, stay_s, clock):
    classes = {"one": one | {"share": 0.5}, "other": other | {"share": 0.5}}
    users, cells = downlink["users"] | {"classes": classes, "stay_s": stay_s}, downlink["cells"] | {"energy": {}}
    scenario = {"downlink": downlink | {"users": users, "cells": cells}, "clock": clock}
    try:
        results = run(scenario, ["exp-pf", "srpt", "optimal", "opportunistic"])
    except netsim.InputError as error:
        assert "no cell has any bandwidth" in str(error)
        return
    scored = results.trials.query("requests > 0").reindex(columns=[*results.trials.columns.union(ALWAYS)])
    assert np.isfinite(scored[ALWAYS].astype(float)).all(axis=None)
    assert not np.isinf(scored.select_dtypes(float)).any(axis=None)
    assert not (scored["transmission_time_s"] < scored["slot_bound_s"] * (1 - 1e-9)).any()
    print_results(results)


LINK = st.one_of(
    some(subbands=[2, 275]),
    with_keys(
        some(
            subbands=[1, 3],
            prbs=[3],
            data_symbols=[1, 14],
            mcs_table=[1],
            csi_period_ms=[0, 1000],
            csi_delay_ms=[0, 300],
            bler_target=[1e-5, 0.5],
            outer_step_db=[0, 5],
            harq_attempts=[1, 16],
            harq_delay_ms=[0.1, 100],
            loss_db=[-10, 30],
            cqi=["wideband", "subband"],
        ),
        model=["nr"],
    ),
)
FADINGS = [
    {"delay_spread_ns": 1e5, "carrier_ghz": 1000},
    {"k_factor_db": 20, "interferers": True},
    {"interferers": True},
]
RADIO = some(fading=["doppler", *FADINGS], interference=["load", True], in_car=[1])


@settings(SEEDED, max_examples=25)
@given(DOWNLINK, LINK, RADIO, TRAFFIC)
def test_any_link_on_an_extreme_downlink_has_finite_scores(run, downlink, link, radio, traffic):
    users = downlink["users"] | {"classes": {"one": traffic | {"share": 0.5}, "file": {"share": 0.5}}, "stay_s": 0.5}
    changes = {"link": link, "channel": downlink["channel"] | radio, "users": users}
    changes["cells"] = downlink["cells"] | {"energy": {}}
    scenario = {"downlink": downlink | changes, "clock": {"slot_ms": 1, "slots_per_frame": 300}}
    try:
        trials = run(scenario, ["exp-pf", "optimal", "opportunistic"]).trials.query("requests > 0")
    except netsim.InputError as error:
        assert "no cell has any bandwidth" in str(error)
        return
    assert np.isfinite(trials.reindex(columns=ALWAYS).astype(float)).all(axis=None)
    assert not np.isinf(trials.select_dtypes(float)).any(axis=None)
    assert not (trials["transmission_time_s"] < trials["slot_bound_s"] * (1 - 1e-9)).any()
    assert trials["utilisation"].between(0, 1 + 1e-9).all()


@settings(SEEDED, max_examples=150)
@given(UPLINK)
def test_an_extreme_uplink_has_finite_scores(run, uplink):
    results = run(
        {"uplink": uplink}, ["lcpa", "lcpa-asymptotic", "water-filling", "max-min", "sum-rate", "equal-power"]
    )
    trials = results.trials
    assert np.isfinite(trials[["objective", "sum_rate_bps"]]).all(axis=None)
    assert trials["classification_error"].between(0, 1).all()
    assert not (trials["objective"] < trials["objective_bound"] * (1 - 1e-6)).any()
    print_results(results)


def test_junk_under_any_key_is_refused_or_runs_to_finite_scores(run):
    refused = ran = 0
    scenario = {"downlink": {"users": {"count": 2, "deadline_s": 1}}, "uplink": {}, "trials": 1}
    for key, value, given_as in itertools.product(KEYS, JUNK, ("overrides", "sweep")):
        junk = {given_as: {key: value if given_as == "overrides" else [value]}}
        try:
            trials = run(scenario | {"policies": ["edf", "optimal", "max-min"]}, trials=None, **junk).trials
        except netsim.InputError:
            refused += 1
        else:
            ran += 1
            assert np.isfinite(trials.filter(["transmission_time_s", "objective"]).max(axis=1)).all(), junk
    assert refused > 1.5 * len(KEYS) * len(JUNK) and ran > len(KEYS)
