import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from netsim.engine.downlink.radio.slot_sinr import rates_alone
from netsim.engine.downlink.radio.tracks import all_tracks
from netsim.engine.simulation import simulate
from netsim.policy.registry import reference
from netsim.runtime import plugins

POLICIES = ["edf", "round-robin", "max-rate", "proportional-fair", "optimal"]
DOWNLINKS = st.fixed_dictionaries(
    {
        "cells": st.fixed_dictionaries(
            {
                "count": st.integers(1, 6),
                "antennas": st.sampled_from([1, 2, 8]),
                "residual_sd": st.sampled_from([0, 0.2, 1.5]),
            }
        ),
        "channel": st.fixed_dictionaries(
            {"edge_snr_db": st.floats(-10, 30), "fading": st.sampled_from(["rayleigh", "none"])}
        ),
        "users": st.fixed_dictionaries(
            {
                "count": st.integers(1, 30),
                "file_mbyte": st.sampled_from([1e-5, 0.3, {"uniform": [0.1, 8]}]),
                "deadline_s": st.sampled_from([0.05, 4, {"uniform": [0.5, 9]}]),
                "grace_s": st.sampled_from([0, 0.37, 5]),
            }
        ),
    }
)


@settings(max_examples=120, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(DOWNLINKS, st.sampled_from(POLICIES), st.sampled_from([1, 7, 100]), st.integers(0, 1000))
def test_every_run_keeps_the_books(model, downlink, name, per_frame, trial):
    world = model({"downlink": downlink, "clock": {"slots_per_frame": per_frame}}).world(trial)
    outcome = simulate(world, plugins.load(reference(name)).value(), logged=range(1000))
    users, grants = outcome.tables["users"], outcome.tables["grants"]
    assert np.bincount(grants["user"], grants["bits"], len(users)) == pytest.approx(users["delivered_bits"])
    assert (users["delivered_bits"] <= users["file_bits"]).all()
    assert (grants["bits"] > 0).all()
    assert (grants["bits"] <= grants["rate_bps"] * 0.01).all()
    assert len(np.unique(grants[["slot", "cell"]])) == len(np.unique(grants[["slot", "user"]])) == len(grants)
    (tracks,) = all_tracks(world)
    for user, due in enumerate(world.requests.deadline):
        own = grants[(grants["user"] == user) & (grants["slot"] < due)]
        assert np.array_equal(own["rate_bps"], rates_alone(world, tracks, user)[0].sum(axis=1)[own["slot"]])
        assert users["missed"][user] == (own["bits"].sum() < users["file_bits"][user] * (1 - 1e-9))
    assert_within_bounds(outcome, world)


def assert_within_bounds(outcome, world):
    users, requests = outcome.tables["users"], world.requests
    stay_s = (requests.end - requests.arrival)[users["user"]] * world.clock.slot_s
    assert (users["transmission_time_s"] <= users["completion_time_s"] + 1e-9).all()
    assert (users["completion_time_s"] <= stay_s + 1e-9).all()
    if len(users):  # a trial in which nobody is in reach has no scores
        assert outcome.scores["transmission_time_s"] >= outcome.scores["slot_bound_s"] - 1e-12


@settings(max_examples=80, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.sampled_from([0, 0.001, 1, 20, 300]), min_size=8, max_size=8),
    st.fixed_dictionaries(
        {
            "count": st.sampled_from([1, 2, 30]),
            "file_mbyte": st.sampled_from([1e-6, 0.01, 1, 100]),
            "deadline_s": st.sampled_from([0.01, 1, 3]),
            "grace_s": st.sampled_from([0, 0.5, 30]),
        }
    ),
    st.sampled_from([*POLICIES, "opportunistic"]),
)
def test_no_policy_is_below_its_bound_on_any_log(model, write, rates, users, name):
    write("log.csv", "time_s,rate_mbps\n" + "".join(f"{time},{rate}\n" for time, rate in enumerate([*rates, 1, 1])))
    world = model({"downlink": {"users": users | {"rates": "log.csv"}}}).world(0)
    assert_within_bounds(simulate(world, plugins.load(reference(name)).value()), world)


def test_a_trial_does_not_depend_on_the_other_policies_the_trial_count_or_the_workers(run):
    def chosen(results, table):
        rows = getattr(results, table).query("trial == 3 and policy in ['optimal', 'lcpa']")
        return rows.drop(columns="decision_time_s", errors="ignore").reset_index(drop=True)

    alone = run("roadside", ["optimal", "lcpa"], trials=1, overrides={"first_trial": 3})
    for other in (
        run("roadside", ["edf", "optimal", "max-min", "lcpa"], trials=5),
        run("roadside", ["optimal", "lcpa"], trials=8, jobs=2),
    ):
        for table in ("trials", "users", "devices"):
            pd.testing.assert_frame_equal(chosen(alone, table), chosen(other, table), check_exact=True)
