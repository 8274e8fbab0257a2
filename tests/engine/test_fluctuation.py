"""Rician fading in line of sight, and interferers that fade."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import netsim
from netsim.engine.downlink.forecasting.forecasts import forecast, whole_forecast
from netsim.engine.downlink.radio.slot_sinr import rates_alone
from netsim.engine.downlink.radio.tracks import first_batch
from netsim.engine.simulation import simulate
from netsim.world.channel.air import fading_gains
from netsim_policies.downlink.max_rate import MaxRate

K = 10**0.9


def scenario(fading, channel=(), link=(), cells=(), **users):
    """Users keep their places, and fade at 15 m/s on 2 GHz."""
    downlink = {
        "cells": {"count": 1, "antennas": 1, "bandwidth_mhz": 5, "residual_mhz": 5, "residual_sd": 0} | dict(cells),
        "channel": {"fading": {"carrier_ghz": 2} | fading} | dict(channel),
        "link": {"subbands": 3} | dict(link),
        "users": {"count": 1, "drop": "static", "speed_mps": 15, "file_mbyte": 1e6, "grace_s": 0} | users,
    }
    return {"clock": {"slot_ms": 1, "slots_per_frame": 1000}, "downlink": downlink}


def gains(world, slots):
    """[user, slot, subband]"""
    tracks, slot = first_batch(world), np.arange(slots)
    air = tracks.set_fading(world.model.carrier.air(world.streams))
    return np.array([fading_gains(air, 0, start + slot // 1000, slot) for start in tracks.start])


@pytest.mark.parametrize("antennas", [1, 8])
def test_rician_gains_have_their_distribution(model, antennas):
    found = gains(model(scenario({"k_factor_db": 9}, cells={"antennas": antennas}, count=40)).world(0), 2000)
    rng = np.random.default_rng(0)
    scattered = rng.normal(0, np.sqrt(0.5), (2, 200_000, antennas))
    expected = ((np.sqrt(K) + scattered[0]) ** 2 + scattered[1] ** 2).sum(axis=1) / (K + 1)
    levels = [1, 10, 50, 90, 99]
    assert np.percentile(found, levels) == pytest.approx(np.percentile(expected, levels), rel=0.04)


def test_the_direct_ray_turns_at_its_own_doppler_shift(model):
    found = gains(model(scenario({"k_factor_db": 9}, count=40)).world(0), 2000)[:, :, 0]
    turn = 2 * np.pi * 15 * 2e9 / 3e8 * 3e-3
    expected = (special.j0(turn) ** 2 + 2 * K * special.j0(turn) * np.cos(0.7 * turn)) / (1 + 2 * K)
    assert np.corrcoef(found[:, 3:].ravel(), found[:, :-3].ravel())[0, 1] == pytest.approx(expected, abs=0.03)


def test_just_the_users_outdoors_in_line_of_sight_are_rician(model):
    def world(name, indoor=0.0):
        channel = {"path_loss": {"model": name}, "indoor": indoor}
        return model(scenario({"k_factor_db": 9}, channel, count=60, deadline_s=1, roads_m=60)).world(0)

    def gain_db(*settings):
        return first_batch(world(*settings)).links.gain_db

    in_sight = np.isclose(gain_db("itu-uma", 0.3), gain_db("itu-uma-los"))
    assert 5 < in_sight.sum() < 30
    variance = gains(world("itu-uma", 0.3), 1000).var(axis=(1, 2))  # 0.21, or 1
    assert ((variance < 0.45) == in_sight).all()


def between_two_cells(fading, link=(), cells=(), **users):
    """One interferer, and next to no noise."""
    channel = {"interference": True, "edge_snr_db": 90}
    return scenario({"interferers": True} | fading, channel, link, {"count": 2} | dict(cells), **users)


def test_one_fading_interferer_gives_the_rate_of_the_closed_form(model):
    """The ratio of two Rayleigh gains has E log2(1 + s x) = s log2(s) / (s - 1)."""
    world = model(between_two_cells({}, count=6, deadline_s=10, roads_m=300)).world(0)
    tracks = first_batch(world)
    s = tracks.links.sinr[tracks.start]
    expected_bps = 5e6 * s * np.log2(s) / (s - 1)
    assert [rates_alone(world, tracks, row)[0].sum(axis=1).mean() for row in range(6)] == pytest.approx(
        expected_bps, rel=0.03
    )
    assert tracks.mean_bps[tracks.start] == pytest.approx(expected_bps, rel=0.01)


def test_an_interferer_in_line_of_sight_is_rician_too(model):
    world = model(between_two_cells({"k_factor_db": 9}, deadline_s=20)).world(0)
    tracks = first_batch(world)
    sinr_db = 10 * np.log10(2 ** (rates_alone(world, tracks, 0)[0] / (5e6 / 3)) - 1)
    law = stats.ncx2(2, 2 * K)
    mean, square = (integrate.quad(lambda x, n=n: (10 * np.log10(x)) ** n * law.pdf(x), 0, 200)[0] for n in (1, 2))
    assert sinr_db.var() == pytest.approx(2 * (square - mean**2), rel=0.1)


@pytest.mark.parametrize(
    ("fading", "link", "cells"),
    [
        ({"k_factor_db": 9, "interferers": False}, {}, {}),
        ({}, {}, {"count": 7, "layout": "hex"}),
        ({"k_factor_db": 9}, {"model": "nr", "cqi": "wideband"}, {"count": 7, "layout": "hex"}),
        ({}, {"model": "nr", "cqi": "subband"}, {"count": 3}),
    ],
)
def test_the_forecast_is_what_a_lone_user_then_gets(model, fading, link, cells):
    world = model(between_two_cells(fading, link, cells, deadline_s=20, speed_mps=6, roads_m=300)).world(0)
    got_bps = simulate(world, MaxRate()).scores["throughput_bps"]
    assert whole_forecast(world).expected_rate_bps.mean() == pytest.approx(got_bps, rel=0.06)


def test_the_slot_bound_knows_the_interferers_fading(model):
    """A lone user who needs nearly every slot can't do better than the bound, and can't do much worse."""
    world = model(between_two_cells({}, deadline_s=2, roads_m=900)).world(0)
    all_bits = rates_alone(world, first_batch(world), 0)[0].sum() * 1e-3
    world = model(between_two_cells({}, deadline_s=2, roads_m=900, file_mbyte=0.999 * all_bits / 8e6)).world(0)
    scores = simulate(world, MaxRate()).scores
    assert not scores["missed"]
    assert 0.95 * scores["transmission_time_s"] < scores["slot_bound_s"] <= scores["transmission_time_s"]


@pytest.mark.parametrize("fading", [{"k_factor_db": 9, "interferers": False}, {"k_factor_db": 9}, {}])
def test_a_forecasts_slots_vary_as_the_real_ones_do(model, fading):
    world = model(between_two_cells(fading, deadline_s=20, roads_m=300)).world(0)
    tracks, seen = first_batch(world), whole_forecast(world)
    real_bps = rates_alone(world, tracks, 0)[0].sum(axis=1)
    assert seen.sample_rates(np.random.default_rng(0), 256).std() == pytest.approx(real_bps.std(), rel=0.25)
    assert seen.rate_bps == pytest.approx(5e6 * np.log2(1 + tracks.links.sinr[0]))


def test_a_user_who_stands_still_is_foreseen_to_keep_its_interferers_fades(model):
    world = model(between_two_cells({}, count=8, deadline_s=2, speed_mps=0)).world(0)
    tracks = first_batch(world)
    seen = forecast(world, tracks, tracks.user, np.ones(8), 0)
    real_bps = [rates_alone(world, tracks, row)[0].sum(axis=1).mean() for row in range(8)]
    assert seen.expected_rate_bps[:, 1] == pytest.approx(real_bps)


def test_a_controller_is_told_the_rate_that_its_users_get(model):
    class Look(netsim.Controller):
        def control(self, network):
            told.append(network.rate_bps()[0, network.cell[0]])
            return netsim.Controls()

    told = []
    world = model(between_two_cells({}, deadline_s=5, roads_m=300)).world(0)
    got_bps = simulate(world, MaxRate(), controller=Look()).scores["throughput_bps"]
    assert told[0] == pytest.approx(got_bps, rel=0.04)


def test_interferers_that_are_idle_leave_the_noise_steady(model):
    links = first_batch(model(between_two_cells({}, deadline_s=1)).world(0)).links
    assert links.noise_variance == pytest.approx(1)
    assert links.at_load(np.zeros(2)).noise_variance == 0
    assert links.at_load(np.full(2, 1 / links.near_power[0, 0])).noise_variance == pytest.approx(0.25)
