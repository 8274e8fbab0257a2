"""What a forecast holds, and when a policy is shown one."""

import numpy as np
import pytest
from scipy import special

import netsim
from netsim.engine.downlink.forecasting.forecasts import forecast, typical_forecast
from netsim.engine.downlink.forecasting.histories import histories_of
from netsim.engine.downlink.radio.slot_sinr import rates_alone
from netsim.engine.downlink.radio.tracks import at_expected_load, first_batch
from netsim.engine.simulation import simulate
from netsim.world.forecasters import History, RadioMap

WAVELENGTH_M = 299_792_458 / 3.5e9


def first(world, now=0):
    tracks = first_batch(world)
    return forecast(world, tracks, tracks.user, np.ones(len(tracks.user)), now)


def shown_to_a_planner(world, local=False):
    seen = []

    class Idle(netsim.Planner):
        def plan(self, forecast):
            seen.append((round(forecast.now_s, 2), forecast.user.tolist()))
            return np.zeros(forecast.cell.shape)

    Idle.local = local
    simulate(world, Idle(), guard=False)
    return seen


@pytest.mark.parametrize(
    ("users", "foresight", "every_s"),
    [
        ({"deadline_s": 9}, {"horizon_s": 6}, 3),
        ({"deadline_s": 9}, {"by": "persistence"}, 1),
        ({"deadline_s": 9}, {"by": "persistence", "replan_s": 2.5}, 2.5),
        ({"video": {"buffer_s": 8}, "stay_s": 9}, {}, 2),
        ({"video": {"buffer_s": 3, "segment_s": 1}, "stay_s": 9}, {}, 1),
    ],
)
def test_a_planner_is_asked_again_as_its_plan_ages(model, steady, users, foresight, every_s):
    world = model(steady(count=1, **users), downlink__forecast=foresight).world(0)
    assert shown_to_a_planner(world)[:3] == [(0, [0]), (every_s, [0]), (2 * every_s, [0])]


@pytest.fixture
def newcomer(model, write):
    """Users 0 to 3 are in four cells from the start, and user 4 joins user 1 at 1.3 s."""
    drives = [(0, 0), (0, 1), (0, 2), (0, 3), (1.3, 1)]
    rows = (f"{user},{t},1,{cell}\n" for user, (start_s, cell) in enumerate(drives) for t in (start_s, 3))
    write("log.csv", "user,time_s,rate_mbps,cell\n" + "".join(rows))
    return model({"downlink": {"users": {"rates": "log.csv", "file_mbyte": 9}}}).world(0)


def test_a_local_planner_plans_a_newcomers_cell_and_then_everyone(newcomer):
    early, late = [0, 1, 2, 3], [0, 1, 2, 3, 4]
    assert shown_to_a_planner(newcomer, local=True) == [(0, early), (1.3, [1, 4]), (2, late)]
    assert shown_to_a_planner(newcomer) == [(0, early), (1.3, late)]


def test_a_local_scheduler_sees_the_cells_of_newcomers_and_of_those_who_asked(newcomer):
    seen = []

    class Local(netsim.Scheduler):
        local = True

        def on_frame(self, slot, forecast):
            seen.append((round(slot.now_s, 2), forecast.user.tolist()))
            return np.where(forecast.user == 2, 0.6, np.inf)

        def priority(self, slot):
            return slot.rate_bps

    simulate(newcomer, Local())
    early, late = [0, 1, 2, 3], [0, 1, 2, 3, 4]
    assert seen == [(0, early), (0.6, [2]), (1, early), (1.3, [1, 4]), (1.6, [2]), (2, late), (2.6, [2])]


def test_on_frame_is_called_though_nobody_has_a_forecast(model, steady):
    seen = []

    class Counting(netsim.Scheduler):
        def on_frame(self, slot, forecast):
            seen.append((slot.now_s, len(slot.user), len(forecast.user)))

        def priority(self, slot):
            return slot.rate_bps

    simulate(model(steady(count=2, full_buffer=True, stay_s=3)).world(0), Counting())
    assert seen == [(0, 2, 0), (1, 2, 0), (2, 2, 0)]


def test_training_sees_files_as_if_sent_evenly_and_a_video_as_twice_its_buffer(model, steady):
    classes = {"file": {"share": 0.5, "file_mbyte": 1, "deadline_s": 8}}
    classes["film"] = {"share": 0.4, "video": {"bitrate_mbps": [2, 5], "buffer_s": 5}}
    classes["call"] = {"share": 0.1, "packets": {}}
    world = model(steady(arrivals_per_s=4, duration_s=40, warmup_s=20, stay_s=20, classes=classes)).world(0, "training")
    found = typical_forecast(world)
    kind, left_s = world.requests.request_class[found.user], found.deadline_s - found.now_s
    assert 20 <= found.now_s < 40 and set(kind) == {0, 1} and 10 <= left_s.max() < 11
    assert found.remaining_bits == pytest.approx(np.where(kind, 2e6, 1e6) * left_s)


def test_an_error_in_the_gain_reaches_both_rates(model, steady):
    found = first(model(steady(count=5), downlink__forecast={"gain_error_db": 3}).world(0))
    assert found.rate_bps.std() > 1e6
    assert np.median(found.futures_bps, axis=0) == pytest.approx(found.rate_bps, rel=1e-3)  # as nothing fades


@pytest.fixture
def faded(model, steady):
    def faded(count, speed_mps, fading="doppler", subbands=1):
        scenario = steady(count=count, speed_mps=speed_mps, deadline_s=3)
        return model(scenario, downlink__link__subbands=subbands, downlink__channel__fading=fading).world(0)

    return faded


@pytest.mark.parametrize("speed_mps", [0, 0.01, 20])
@pytest.mark.parametrize("now", [0, 40])
def test_a_forecast_starts_from_the_present_fade_and_forgets_it_as_jakes_says(faded, speed_mps, now):
    world = faded(6, speed_mps)
    found, tracks = first(world, now), first_batch(world)
    present_bps = np.array([rates_alone(world, tracks, row)[0].sum(axis=1)[now] for row in range(6)])[:, None]
    mean_bps = 1e7 * np.e * special.exp1(1) / np.log(2)  # of Rayleigh fading at 0 dB
    lead_s = np.array([(now + 100) / 200, 1.5, 2.5]) - now / 100  # to the middle of what is left of each frame
    lasting = special.j0(2 * np.pi * speed_mps * lead_s / WAVELENGTH_M) ** 2
    assert found.expected_rate_bps == pytest.approx(mean_bps + lasting * (present_bps - mean_bps), rel=1e-3)
    assert 1 / found.fade_s == pytest.approx([2 * speed_mps / WAVELENGTH_M] * 6, abs=1e-6)


@pytest.mark.parametrize("delay_spread_ns", [0, 30, 1000])
def test_sampled_rates_vary_as_a_slots_free_subbands_do_together(faded, delay_spread_ns):
    world = faded(40, 20, {"delay_spread_ns": delay_spread_ns}, subbands=8)
    real = np.array([rates_alone(world, first_batch(world), row)[0].sum(axis=1) for row in range(40)])
    assert first(world).sample_rates(np.random.default_rng(0), 256).std() == pytest.approx(real.std(), rel=0.15)


@pytest.mark.parametrize("occupied", [[0], [0, 1], [0, 1, 2, 2], [0, 1, 2, 3, 4]])
def test_other_cells_are_expected_to_interfere_as_often_as_they_have_users(model, steady, occupied):
    """All five cells are heard at 0 dB, and real-time traffic takes half of each band."""
    built = model(steady(count=1), downlink__cells__count=5, downlink__channel__interference="load")
    expected = at_expected_load(built, first_batch(built.world(0)), np.array(occupied))
    interference = 4 * 0.5 + 0.5 * (len(set(occupied)) - 1)
    assert expected.mean_bps == pytest.approx(1e7 * np.log2(1 + 1 / (1 + interference)), rel=1e-3)


def test_on_nr_a_users_past_and_map_are_at_its_own_speed(model, steady):
    """Nothing changes along the road, so they are its present rate."""
    scenario = steady(arrivals_per_s=2, duration_s=4, speed_mps={"choice": [0.1, 20]}, deadline_s=2, grace_s=0)
    link = {"downlink__link": {"model": "nr", "subbands": 1}, "downlink__channel__fading": "doppler"}
    world = model(scenario, downlink__forecast__by="persistence", **link).world(0)
    tracks = first_batch(world)
    history = histories_of(world, tracks).at(tracks.user, world.requests.arrival, 1)
    now_bps = history.rate_bps[:, -1:]
    assert now_bps.max() > 1.1 * now_bps.min()
    assert history.rate_bps / now_bps == pytest.approx(1)
    assert history.rate_at(history.x_m, history.y_m) / now_bps == pytest.approx(1)


def test_a_logs_past_has_each_frames_mean_and_cell(model, write):
    write("log.csv", "time_s,rate_mbps,cell\n" + "".join(f"{t / 2},{t + 1},{t // 2}\n" for t in range(200)))
    downlink = {"users": {"rates": "log.csv", "count": 20, "deadline_s": 1}}
    world = model({"downlink": downlink | {"forecast": {"by": "persistence", "history_s": 3}}}).world(0)
    user = np.flatnonzero(world.requests.offset_s > 2)
    history = histories_of(world, first_batch(world)).at(user, np.zeros(len(user), np.int64), 1)
    opens_s = world.requests.offset_s[user, None] + [-2, -1, 0]
    assert history.rate_bps[:, :2] / 1e6 == pytest.approx(2 * opens_s[:, :2] + 1.5)
    assert history.rate_bps[:, 2] / 1e6 == pytest.approx(np.floor(2 * opens_s[:, 2] + 0.01) + 1)
    assert np.array_equal(history.cell, np.floor(opens_s + 0.005))


def test_the_map_forecaster_drives_straight_on_and_forgets_its_shadowing_over_50_m():
    def map_at(x_m, y_m):
        return 1000 + x_m + y_m, (x_m > 175).astype(int)

    # Both make 25 m a frame. The second has just left one end of the road, and come in at the other.
    x_m, y_m = np.array([[50.0, 75, 100], [975, 995, 15]]), np.array([[0.0, 0, 0], [0, 15, 30]])
    rate_bps, cell = np.array([[1.0, 1, 2200], [1, 1, 1045]]), np.full((2, 3), 7)
    found_bps, found_cell = RadioMap().predict(
        History(np.arange(2), np.zeros(2), rate_bps, cell, x_m, y_m, 5, 1, map_at)
    )
    frame = np.arange(5)
    assert found_bps == pytest.approx(np.array([(1100 + 25 * frame) * 2 ** np.exp(-frame / 2), 1045 + 35 * frame]))
    assert found_cell.tolist() == [[7, 7, 0, 0, 1], [7, 7, 0, 0, 0]]
