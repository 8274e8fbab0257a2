"""Receivers, channels, time and energy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import netsim
from netsim.engine.uplink.state import Upload

ALL = ["lcpa", "lcpa-ahead", "lcpa-asymptotic", "water-filling", "max-min", "sum-rate", "wmmse", "equal-power"]
NOISE_MW = 10**-8.7


class Watching(netsim.PowerAllocator):
    seen = []  # noqa: RUF012  (each trial's copy shares it)

    def allocate(self, uplink):
        self.seen.append(uplink)
        return np.full(len(uplink.task), 5.0)


@pytest.fixture
def seen():
    Watching.seen.clear()
    return Watching.seen


@pytest.fixture
def view(model):
    def view(count, **uplink):
        devices = [{"task": "cnn", "count": count - 1, "path_loss_db": 90}, {"task": "svm"}]
        return Upload(model({"uplink": {"devices": devices} | uplink}, "uplink").world(0)).view()

    return view


def sinr_of(uplink, power_mw):
    return 2 ** (uplink.rate_bps(power_mw) / uplink.bandwidth_hz) - 1


def test_zero_forcing_has_its_closed_form_among_those_who_send(view):
    uplink = view(4, receiver="zf", antennas=6)
    for power in np.array([[2.0, 3, 5, 7], [2, 0, 5, 0]]):
        h = uplink.channel[power > 0]
        expected = power[power > 0] / NOISE_MW / np.linalg.inv(h.conj() @ h.T).diagonal().real
        assert sinr_of(uplink, power)[power > 0] == pytest.approx(expected)


@pytest.mark.parametrize(("count", "antennas"), [(3, 8), (4, 4), (6, 2)])
def test_mmse_has_its_closed_form_and_is_never_below_the_others(view, count, antennas):
    mmse, *others = (view(count, receiver=name, antennas=antennas) for name in ("mmse", "zf", "mrc"))
    h = mmse.channel
    for power in np.random.default_rng(0).random((20, count)) ** 3 * 5:
        rest = [
            NOISE_MW * np.eye(antennas) + (h.T * np.where(np.arange(count) == k, 0, power)) @ h.conj()
            for k in range(count)
        ]
        expected = [power[k] * (h[k].conj() @ np.linalg.solve(rest[k], h[k])).real for k in range(count)]
        assert sinr_of(mmse, power) == pytest.approx(expected, rel=1e-6, abs=1e-12)
        assert all((mmse.rate_bps(power) >= other.rate_bps(power) * (1 - 1e-9)).all() for other in others)
    equal = np.full(count, 20 / count)
    own = mmse.gain.diagonal() * equal
    assert own / (mmse.gain @ equal - own + NOISE_MW) == pytest.approx(sinr_of(mmse, equal))


def test_the_estimate_misses_its_share_and_its_error_is_uncorrelated_with_it(model):
    world = model({"uplink": {"csi_error": 0.2, "antennas": 4000}}, "uplink").world(0)
    estimate = Upload(world).view().channel * 1e5
    error = world.channel(0) * 1e5 - estimate
    assert [np.mean(abs(each) ** 2) for each in (estimate, error)] == pytest.approx([0.8, 0.2], rel=0.04)
    assert abs(np.mean(estimate * error.conj())) < 0.015


def test_combiners_come_from_the_estimate_and_rates_from_the_true_channels(run, model, seen):
    scenario = {"uplink": {"csi_error": 0.3, "receiver": "zf"}}
    rate_bps = run(scenario, [Watching()]).devices["rate_bps"]
    combiner = np.linalg.pinv(seen[0].channel.T)
    heard = 5 * abs(combiner @ model(scenario, "uplink").world(0).channel(0).T) ** 2
    rest = heard[[0, 1], [1, 0]] + NOISE_MW * (abs(combiner) ** 2).sum(axis=1)
    assert rate_bps.tolist() == pytest.approx(180e3 * np.log2(1 + heard.diagonal() / rest))


def test_rician_fading_has_rices_distribution_and_keeps_its_direct_path(model):
    world = model({"uplink": {"fading": {"rician_k_db": 6}, "antennas": 1000, "coherence_s": 1}}, "uplink").world(0)
    first, second, k = world.channel(0).ravel() * 1e5, world.channel(1).ravel() * 1e5, 10**0.6
    assert stats.kstest(abs(first), stats.rice(np.sqrt(2 * k), scale=np.sqrt(0.5 / (k + 1))).cdf).pvalue > 0.01
    assert np.mean(first * second.conj()) == pytest.approx(k / (k + 1), abs=0.04)


def test_own_fading_is_scaled_by_the_path_loss_and_may_block_a_device(run, write, seen):
    write(
        "mine.py",
        "import numpy as np\ndef ramp(time_s, antennas, rng):\n    return 1j * np.outer(time_s, np.ones(antennas))",
    )
    write("bad.py", "def flat(time_s, antennas, rng):\n    return time_s")
    run("lcpa", [Watching(), *ALL], uplink__fading="mine.py:ramp", uplink__coherence_s=2)
    assert [each.channel[1, 3] for each in seen[:3]] == pytest.approx([0, 2e-5j, 4e-5j])
    with pytest.raises((netsim.InputError, netsim.PolicyError), match=r"not numbers of the shape \(1, 4\)"):
        run("lcpa", ["lcpa"], uplink__fading="bad.py:flat")


def table(array, axes, path):
    values = {"re": array.real.ravel(), "im": array.imag.ravel()} if np.iscomplexobj(array) else {"gain": array.ravel()}
    rows = pd.DataFrame(dict(zip(axes, np.indices(array.shape).reshape(4, -1), strict=True)) | values)
    rows.sample(frac=1, random_state=0).to_csv(path, index=False)


def test_channels_are_replayed_block_by_block(run, seen):
    h = np.random.default_rng(0).normal(size=(2, 3, 2, 8)).view(complex) * 1e-5
    table(h, ["trial", "block", "device", "antenna"], "h.csv")
    run({"uplink": {"channels": "h.csv", "coherence_s": 2}}, [Watching()], trials=2)
    assert np.array([each.channel for each in seen[:6]]) == pytest.approx(h.reshape(6, 2, 4))
    for timing, message in (({}, "holds 3 blocks a trial. Say how long"), ({"coherence_s": 1}, "scenario has 5, one")):
        with pytest.raises(netsim.InputError, match=message):
            run({"uplink": {"channels": "h.csv"} | timing}, ["lcpa"])


def test_gains_are_replayed_from_device_to_receiver(run):
    table(np.array([[[[3.0, 2], [0, 7]], [[1, 0], [2, 9]]]]), ["trial", "block", "receiver", "device"], "g.csv")
    pairs = {"gains": "g.csv", "pairs": {"count": 2}, "bandwidth_khz": 1, "duration_s": 2, "coherence_s": 1}
    assert run({"uplink": pairs}, ["equal-power"]).devices["rate_bps"].tolist() == pytest.approx([1000, 2500])
    np.save("db.npy", np.full((1, 2, 2, 2), -80.0))
    with pytest.raises(netsim.InputError, match="not decibels"):
        run({"uplink": pairs | {"gains": "db.npy"}}, ["wmmse"])


def test_devices_take_turns_while_the_channels_stay(run, model):
    class Turns(netsim.PowerAllocator):
        def allocate(self, uplink):
            return [20, 0] if uplink.now_s < uplink.left_s - 1.5 else [0, 20]

    alone = (abs(model("lcpa", "uplink").world(0).channel(0)) ** 2).sum(axis=1) * 20 / NOISE_MW
    rate_bps = run("lcpa", [Turns()], uplink__allocate_s=1).devices["rate_bps"]
    assert rate_bps.tolist() == pytest.approx(180e3 * np.log2(1 + alone) * [0.4, 0.6])


def test_powers_hold_while_the_channels_change(run, seen):
    held = run("lcpa", [Watching()], uplink__coherence_s=0.3, uplink__allocate_s=2).devices["rate_bps"]
    clock = [(each.now_s, each.duration_s, each.coherent_s, each.left_s) for each in seen]
    assert np.array(clock) == pytest.approx(np.array([(0, 2, 0.3, 5), (2, 2, 0.1, 3), (4, 1, 0.2, 1)]))
    assert held.tolist() == pytest.approx(
        run("lcpa", [Watching()], uplink__coherence_s=0.3).devices["rate_bps"].tolist()
    )


def test_a_battery_runs_out_and_the_built_ins_make_it_last(run, seen):
    uplink = {"coherence_s": 1, "devices": [{"task": "cnn", "energy_mj": 12}, {"task": "svm"}]}
    devices = run({"uplink": uplink}, [Watching(), *ALL]).devices.set_index(["policy", "task"])["power_mw"]
    assert [each.energy_left_mj[0] for each in seen] == pytest.approx([12, 7, 2, 0, 0])
    assert [each.max_power_mw[0] for each in seen] == pytest.approx([12, 7, 2, 0, 0])
    assert (devices[:, "cnn"] <= 2.4 + 1e-9).all()
    assert devices["equal-power"].tolist() == pytest.approx([2.4, 17.6])


def test_without_a_budget_only_the_caps_hold(run):
    devices = [{"task": "cnn", "max_power_mw": 30}, {"task": "svm", "max_power_mw": 50}]
    results = run({"uplink": {"power_budget_mw": "unlimited", "devices": devices}}, ["equal-power"])
    assert results.devices["power_mw"].tolist() == [30, 50]


@pytest.mark.parametrize(
    ("uplink", "message"),
    [
        ({"power_budget_mw": "unlimited"}, "max_power_mw: this key is needed"),
        ({"power_budget_mw": "lots"}, "unlimited"),
        ({"fading": "rice"}, "should be rayleigh"),
        ({"csi_error": 1}, "csi_error"),
        ({"allocate_s": 0.015}, "whole number of slots"),
        ({"pairs": {}, "receiver": "zf"}, "no antennas to combine"),
        ({"pairs": {}, "devices": [{"task": "cnn"}]}, "either pairs or devices"),
        ({"pairs": {}}, "lcpa allocates for learning tasks, and pairs have none"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(run, uplink, message):
    with pytest.raises(netsim.InputError, match=message):
        run({"uplink": uplink}, ["lcpa"])
