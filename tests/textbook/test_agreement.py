"""The engine and the textbook simulator give the same grants and scores in generated scenarios."""

import itertools
import math
from collections import Counter
from functools import cache

import pandas as pd
import pytest

from netsim.engine.simulation import simulate
from netsim.policy.registry import reference
from netsim.runtime import plugins
from netsim.scenario.load import load
from netsim.world.models import model_of
from textbook import scores
from textbook.draws import Draws, with_shannons_mean_rates
from textbook.radio import TooCloseToCall
from textbook.scenarios import Nobody, Script, generate, generate_as_3gpp, generate_with_controls, generate_with_files
from textbook.simulator import RULES, Simulator

WITH_FILES = range(180, 204)
WITH_CONTROLS = range(204, 294)
AS_3GPP = range(294, 330)
AS_3GPP_WITH_CONTROLS = AS_3GPP[::3]
SEEDS = range(AS_3GPP.stop)
RULE_NAMES = [*RULES]


def rule_of(seed):
    return RULE_NAMES[seed % len(RULE_NAMES)]


@cache
def textbook_run(seed):
    """The world of the first trial that has something to compare, the finished run, its rows and its scores."""
    make = generate_with_files if seed in WITH_FILES else generate_as_3gpp if seed in AS_3GPP else generate
    is_controlled = seed in WITH_CONTROLS or seed in AS_3GPP_WITH_CONTROLS
    scenario, frames = generate_with_controls(seed, make) if is_controlled else (make(seed), 0)
    model = model_of(load(scenario).points[0].scenario, "downlink")
    script = Script(seed, frames, model.clock.frame_s) if frames else None
    for trial in range(20):
        world = model.world(trial)
        try:
            if world.requests.scored:
                run = Simulator(Draws(world), rule_of(seed), script).run()
                rows = [scores.user_row(run, user) for user in run.users if user.request.scored]
                return world, run, rows, scores.trial_scores(run, rows)
        except TooCloseToCall:
            pass
    pytest.fail("no trial could be compared")


@pytest.fixture(autouse=True)
def quick_mean_rates():
    with with_shannons_mean_rates():
        yield


def same(found, expected):
    if isinstance(expected, str):
        return found == expected
    return math.isclose(found, expected, rel_tol=1e-7, abs_tol=1e-9) or (math.isnan(found) and math.isnan(expected))


def differences(found, expected):
    """The textbook leaves out what the engine has as NaN."""
    pairs = {name: (value, expected.get(name, math.nan)) for name, value in found.items()}
    return {name: pair for name, pair in pairs.items() if not same(*pair)}


@pytest.mark.parametrize("seed", SEEDS)
def test_both_give_the_same_grants_and_scores(seed):
    world, run, rows, expected = textbook_run(seed)
    policy = Nobody() if rule_of(seed) == "nobody" else plugins.load(reference(rule_of(seed))).value()
    script = getattr(run.network, "script", None)
    outcome = simulate(world, policy, controller=script, logged=range(len(world.requests)))

    last = max(user.left for user in run.users if user.request.scored)
    columns = ["slot", "user", "cell", "rate_bps", "bits", "share"]
    grants = sorted(each for each in outcome.tables["grants"][columns].tolist() if each[0] < last)
    for found, grant in itertools.zip_longest(grants, (each for each in run.grants if each.slot < last)):
        agree = found and grant and all(map(same, found, grant[: len(columns)], strict=True))
        assert agree, f"{found} in the engine, and {grant}"

    users = pd.DataFrame(outcome.tables["users"]).to_dict("records")
    for found, row in zip(users, rows, strict=True):
        assert not differences(found, row)

    if "packets" in outcome.tables:
        packets = pd.DataFrame(outcome.tables["packets"])
        assert len(packets) == sum(row.get("packets", 0) for row in rows)
        delays_s = [each for row in rows for each in row.get("delays_s", [])]
        assert packets.loc[~packets["missed"], "delay_s"].tolist() == pytest.approx(delays_s)

    found = {name: value for name, value in outcome.scores.items() if name != "decision_time_s"}
    assert {name for name, value in expected.items() if value} <= {*found}
    assert not differences(found, expected)

    for shown, (loads, throughput_bps) in zip(script.views if script else (), run.network.views, strict=False):
        assert shown.load == pytest.approx(loads)
        seen = dict(zip(shown.user.tolist(), shown.throughput_bps, strict=True))
        assert {user: seen[user] for user in throughput_bps} == pytest.approx(throughput_bps)


def test_the_scenarios_exercise_every_feature():
    wanted = [
        *("retransmissions", "retransmissions put off", "exhausted HARQ", "full HARQ", "several code blocks"),
        *("blocks returned at a handover", "bits freed by a drop", "reports out of reach", "interruptions"),
        *("partly busy interferers", "far interferers", "shared slots"),
        *("fading interferers", "wideband reports", "subband reports", "a warm-up in a stay"),
        *("late files", "charged files", "dropped packets", "satisfied users", "full buffers"),
        *(
            "stalls",
            "videos that never start",
            "three levels",
            "films that end",
            "changes of level by mpc",
            "handovers",
        ),
        *("waking cells", "users with no cell", "handovers by a controller", "muted subbands", "dim subbands left out"),
        *("users out of reach", "a warm-up", "later users", "work past the window"),
        *("cells that linger and sleep", "cells that never wake", "nr in slots of 1 ms", "nr in slots of 0.5 ms"),
    ]
    trials = Counter()
    for seed in sorted(SEEDS, key=lambda seed: seed % 11):  # some of each kind first, so that it can stop early
        _, run, rows, found = textbook_run(seed)
        world, scored = run.world, [user for user in run.users if user.request.scored]
        features = run.seen | Counter(
            {
                "late files": any(
                    row["traffic"] == "file" and row["missed"] and not row["undelivered"] for row in rows
                ),
                "charged files": found.get("charged_time_s", 0) > 0,
                "dropped packets": any(0 < row.get("missed_share", 0) < 1 for row in rows),
                "satisfied users": found.get("satisfied", 0) > 0,
                "stalls": any(row.get("stall_s") and row["bitrate_bps"] for row in rows),
                "videos that never start": any(row.get("bitrate_bps") == 0 for row in rows),
                "three levels": any(len({level for _, level in getattr(user, "asked", [])}) > 2 for user in scored),
                "films that end": any(getattr(user, "has_all", False) for user in scored),
                "changes of level by mpc": any(
                    user.film.choose == "mpc" and len({level for _, level in user.asked}) > 1
                    for user in scored
                    if user.request.kind == "video"
                ),
                "full buffers": any(row["traffic"] == "full_buffer" for row in rows),
                "handovers": world.interruption and found["handovers"] > 0,
                "users out of reach": found["unreachable"] > 0,
                "a warm-up": any(grant.user < scored[0].number for grant in run.grants),
                "a warm-up in a stay": any(grant.slot < world.scored_from for grant in run.grants),
                "later users": any(grant.user > scored[-1].number for grant in run.grants),
                "shared slots": any(0 < grant.share < 0.99 for grant in run.grants),
                f"{world.link.model} in slots of {1000 * world.slot_s:g} ms": True,
            }
        )
        trials.update(name for name, count in features.items() if count)
        if all(trials[name] >= 3 for name in wanted):
            break
    assert {name: trials[name] for name in wanted if trials[name] < 3} == {}
