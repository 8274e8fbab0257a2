import numpy as np
import pytest

from netsim.engine.downlink.forecasting.forecasts import whole_forecast
from netsim.engine.downlink.radio.slot_sinr import rates_alone
from netsim.engine.downlink.radio.tracks import first_batch, track


def test_a_smaller_sweep_point_has_the_first_users_of_a_larger(model):
    few, many = (whole_forecast(model("pra-busy", downlink__users__count=count).world(3)) for count in (10, 40))
    assert np.array_equal(few.rate_bps, many.rate_bps[:10])
    assert np.array_equal(few.remaining_bits, many.remaining_bits[:10])


def test_the_forecast_is_equation_5_at_mid_frame_positions(model):
    world = model("pra").world(0)
    tracks = track(world, np.arange(40))
    x, y = (each.reshape(40, 60)[:, :30].ravel() for each in (tracks.x_m, tracks.y_m))
    distance = np.hypot(x[:, None] - [250, 750, 1250, 1750], y[:, None])
    cell = distance.argmin(axis=1)
    snr = 10**0.5 * (distance.min(axis=1) / 250) ** -3.67
    forecast = whole_forecast(world)
    assert np.array_equal(forecast.cell.ravel(), cell)
    assert forecast.rate_bps.ravel() == pytest.approx(np.where(cell % 2, 5e6, 10e6) * np.log2(1 + 8 * snr))
    assert set(y) == {50, 100, 150}
    speed = (np.diff(x.reshape(40, 30)) + 1000) % 2000 - 1000
    assert np.allclose(speed, speed[:, :1])
    assert ((abs(speed) >= 10) & (abs(speed) <= 25)).all()
    assert 10 < (speed[:, 0] > 0).sum() < 30


def test_noise_dbm_gives_the_link_budget(model, steady):
    # 40 W is 46.02 dBm. Less 36.8 dB of loss, over -20.78 dBm of noise, leaves 30 dB.
    world = model(steady(count=1), downlink__channel__noise_dbm=10 * np.log10(40e3) - 66.8).world(0)
    assert whole_forecast(world).rate_bps == pytest.approx(10e6 * np.log2(1001))


def test_an_uplink_takes_its_band_from_slots_and_forecasts(model, steady):
    scenario = steady(count=1, deadline_s=4) | {"uplink": {"cell": 0, "bandwidth_khz": 4000, "duration_s": 1.5}}
    world = model(scenario).world(0)
    assert rates_alone(world, first_batch(world), 0)[0].sum(axis=1) == pytest.approx([6e6] * 150 + [10e6] * 250)
    assert whole_forecast(world).rate_bps[0] == pytest.approx([6e6, 8e6, 10e6, 10e6])
    assert whole_forecast(world).expected_rate_bps[0] == pytest.approx([6e6, 8e6, 10e6, 10e6], rel=1e-6)


def test_a_random_count_takes_both_its_ends(model):
    built = model("pra", downlink__users__count={"uniform": [1, 3]})
    assert {len(built.world(trial).requests) for trial in range(60)} == {1, 2, 3}


def test_a_frames_position_is_that_of_its_middle(model, write):
    write("path.csv", "time_s,x_m,y_m\n0,0,50\n4,400,50\n")
    tracks = first_batch(model({"downlink": {"users": {"trajectories": "path.csv"}}}).world(0))
    assert tracks.x_m.tolist() == pytest.approx([50, 150, 250, 350])


def test_each_cell_has_its_own_bandwidth_in_a_slot_and_its_users_share_it(model, steady):
    change = {"downlink__cells__count": 2, "downlink__cells__residual_sd": 0.2}
    scenario = steady(count=12, speed_mps=0)
    scenario["downlink"]["channel"]["path_loss"] = {"slope_db": 1e-9}
    world = model(scenario, **change).world(0)
    tracks = first_batch(world)
    cell = tracks.links.cell[tracks.start]
    assert set(cell) == {0, 1}
    assert np.corrcoef([rates_alone(world, tracks, row)[0].sum(axis=1) for row in range(12)]) == pytest.approx(
        1.0 * (cell == cell[:, None]), abs=0.06
    )
