"""Fading that is correlated in time and frequency."""

import numpy as np
import pytest
from scipy import special, stats

from netsim.engine.downlink.radio.tracks import first_batch
from netsim.world.channel.air import fading_gains

SLOTS = 4000


@pytest.fixture
def faded(model):
    def faded(users=40, antennas=1, **moving):
        """[user, slot, subband], in slots of 0.5 ms on 17 subbands of 1 MHz."""
        downlink = {
            "cells": {"count": 1, "antennas": antennas, "bandwidth_mhz": 17},
            "channel": {"fading": {"delay_spread_ns": 100}, "path_loss": {"model": "uma-nlos", "carrier_ghz": 2}},
            "link": {"subbands": 17},
            "users": {"count": users, "deadline_s": 2, "grace_s": 0} | (moving or {"speed_mps": 15}),
        }
        world = model({"clock": {"slot_ms": 0.5}, "downlink": downlink}).world(0)
        tracks, slot = first_batch(world), np.arange(SLOTS)
        air = tracks.set_fading(world.model.carrier.air(world.streams))
        return np.array([fading_gains(air, 0, start + slot // 100, slot) for start in tracks.start])

    return faded


def correlation(one, other):
    return np.corrcoef(one.ravel(), other.ravel())[0, 1]


def jakes(speed_mps, lag):
    """The correlation of the power."""
    return special.j0(2 * np.pi * speed_mps * 2e9 / 3e8 * lag * 0.5e-3) ** 2


def test_it_has_jakess_autocorrelation_and_the_delay_spreads_in_frequency(faded):
    gain = faded()
    for lag in (1, 3, 5, 8, 12, 22, 150):
        assert correlation(gain[:, lag:], gain[:, :-lag]) == pytest.approx(jakes(15, lag), abs=0.02)
    for apart in (1, 2, 5, 16):
        expected = 1 / (1 + (2 * np.pi * apart * 1e6 * 100e-9) ** 2)
        assert correlation(gain[..., apart:], gain[..., :-apart]) == pytest.approx(expected, abs=0.02)
    assert abs(correlation(gain[1:], gain[:-1])) < 0.02
    assert stats.kstest(gain[:, ::20].ravel(), "expon").statistic < 0.015


def test_antennas_add_up(faded):
    gain = faded(antennas=8)
    assert stats.kstest(gain[:, ::20].ravel(), stats.gamma(8).cdf).statistic < 0.015
    assert correlation(gain[:, 4:], gain[:, :-4]) == pytest.approx(jakes(15, 4), abs=0.03)


def test_it_follows_the_speed_along_a_path_and_not_the_other_users(faded, write):
    write("path.py", "def stop(t, rng):\n    return 30 * t.clip(0, 1), 0 * t + 50")
    gain = faded(mobility="path.py:stop")
    assert correlation(gain[:, 2:1900], gain[:, :1898]) == pytest.approx(jakes(30, 2), abs=0.02)
    assert np.allclose(gain[:, 2100:], gain[:, -1:], atol=1e-3)
    assert np.array_equal(faded(users=3, mobility="path.py:stop"), gain[:3])


def test_deep_fades_are_as_common_as_rayleighs(faded):
    gain = faded(users=60)
    shares = [(gain < level).mean() for level in (1e-2, 1e-3, 1e-4)]
    assert shares == pytest.approx([1e-2, 1e-3, 1e-4], rel=0.12)
    assert gain.min() > 0 and gain.mean() == pytest.approx(1, abs=0.01)
