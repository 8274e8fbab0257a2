import re

import pytest

from netsim.report.titles import key_titles, name_and_unit, setting_text, value_words
from netsim.scenario.messages import sections_in
from netsim.scenario.schema import Scenario


def keys_of(section, prefix=""):
    for name, field in section.model_fields.items():
        yield prefix + name
        item = ".mine" if name in ("classes", "tasks", "devices", "policies") else ""
        for inner in sections_in(field.annotation):
            yield from keys_of(inner, f"{prefix}{name}{item}.")


def test_every_scenario_key_reads_as_words_and_keeps_its_unit():
    """A new kind of unit in the schema fails here, as it would be left among the words."""
    keys = set(keys_of(Scenario))
    assert len(keys) > 300
    for key in keys:
        title = key_titles([key])[key]
        assert not re.search(r"[_.]|^ | $|  ", title), key
        endings = re.findall(r"_([a-z]{1,3}|mbps|m?byte|bits)(?=\.|$)", key)
        if set(endings) - {"sd", "car", "per"}:
            assert re.search(r" \(\S+\)$", title), key


def test_keys_read_as_words_with_units():
    titles = {
        "downlink.channel.edge_snr_db": "edge SNR (dB)",
        "downlink.handover.offset_db": "handover offset (dB)",
        "downlink.cells.small.energy.wake_j": "small-cell wake-up energy (J)",
        "downlink.users.arrivals_per_s": "arrival rate (1/s)",
        "downlink.users.file_mbyte.lognormal.sd": "standard deviation of file size (Mbyte)",
        "downlink.users.speed_mps.uniform.1": "highest user speed (m/s)",
        "downlink.users.classes.live_video.packets.budget_ms": "delay budget of class live video (ms)",
        "downlink.users.mobility.pause_s": "mobility pause (s)",
        "uplink.devices.1.max_power_mw": "maximum transmit power of device 1 (mW)",
        "uplink.tasks.cnn.actual.b": "true learning-curve exponent b of task cnn",
        "policies.pf 0.5.forget": "forgetting factor of pf 0.5",
        "policies.edf.controller.bias_db": "controller bias of edf (dB)",
    }
    assert key_titles(list(titles), ["edf", "pf 0.5"]) == titles
    assert len(set(key_titles(["uplink.noise_dbm", "downlink.channel.noise_dbm"]).values())) == 2


def test_a_users_name_gives_its_unit():
    names = ["energy_j_per_bit", "cost_per_bit", "drops_per_s", "mean_sinr_db", "s"]
    assert list(map(name_and_unit, names)) == [
        ("energy", "J/bit"),
        ("cost per bit", ""),
        ("drops", "1/s"),
        ("mean SINR", "dB"),
        ("s", ""),
    ]


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (False, "off"),
        ("null", "not set"),
        ("{model: rma, carrier_ghz: 0.7}", "RMa, carrier 0.7 GHz"),
        ("uniform: [1, 5]", "uniform 1 to 5"),
        ("/home/me/moves.py:random_walk", "random walk (moves)"),
        ("{not: yaml", "{not: yaml"),
    ],
)
def test_values_read_as_words(value, words):
    assert value_words(value) == words


def test_a_setting_has_its_unit_after_a_number():
    assert [setting_text("deadline (s)", each) for each in (30, "null")] == ["deadline = 30 s", "deadline (s): not set"]


def test_names_that_users_choose_are_not_misread():
    names = ["speed_m_s", "se_bps_hz", "nakagami_m", "timeout_min"]
    read = [("speed", "m/s"), ("se", "bit/s/Hz"), ("nakagami m", ""), ("timeout min", "")]
    assert list(map(name_and_unit, names)) == read
    assert key_titles(["policies.mine.path"], ["mine"]) == {"policies.mine.path": "path of mine"}
    assert [value_words(f"/a/{name}.py:act") for name in ("v1", "v2")] == ["act (v1)", "act (v2)"]
