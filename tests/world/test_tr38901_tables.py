"""The tables of 3GPP TR 38.901, away from their usual heights and carriers."""

from math import exp, hypot, log10, pi

import numpy as np
import pytest

from netsim.engine.downlink.radio.tracks import track
from netsim.scenario.propagation import Standard
from netsim.world.channel import path_loss


def urban_db(area, ground, site, user, ghz):
    """Table 7.4.1-1: with line of sight, and without."""
    direct, edge = hypot(ground, site - user), 4 * (site - 1) * (user - 1) * ghz / 0.3
    base, slope, fall = (28, 22, 9) if area == "uma" else (32.4, 21, 9.5)
    near = base + slope * log10(direct) + 20 * log10(ghz)
    far = base + 40 * log10(direct) + 20 * log10(ghz) - fall * log10(edge**2 + (site - user) ** 2)
    if area == "uma":
        blocked = 13.54 + 39.08 * log10(direct) + 20 * log10(ghz) - 0.6 * (user - 1.5)
    else:
        blocked = 22.4 + 35.3 * log10(direct) + 21.3 * log10(ghz) - 0.3 * (user - 1.5)
    return near if ground <= edge else far, blocked


def rural_db(_, ground, site, user, ghz):
    """The same, among buildings of 5 m on streets of 20 m."""
    direct, edge = hypot(ground, site - user), 2 * pi * site * user * ghz / 0.3

    def near(d):
        return 20 * log10(40 * pi * d * ghz / 3) + 5**1.72 * (0.03 * log10(d) - 0.044) + 0.002 * log10(5) * d

    blocked = 161.04 - 7.1 * log10(20) + 7.5 * log10(5) - (24.37 - 3.7 * (5 / site) ** 2) * log10(site)
    blocked += (43.42 - 3.1 * log10(site)) * (log10(direct) - 3) + 20 * log10(ghz)
    blocked -= 3.2 * log10(11.75 * user) ** 2 - 4.97
    return near(direct) if ground <= edge else near(edge) + 40 * log10(direct / edge), blocked


@pytest.mark.parametrize(("area", "table"), [("uma", urban_db), ("umi", urban_db), ("rma", rural_db)])
@pytest.mark.parametrize(("site_m", "user_m", "ghz"), [(12, 1.2, 0.7), (40, 2.5, 2), (20, 9, 26)])
def test_path_loss_at_any_height_and_carrier(area, table, site_m, user_m, ghz):
    ground_m = np.geomspace(3, 5000, 60)  # the tables start at 10 m
    clear, blocked = np.transpose([table(area, max(each, 10), site_m, user_m, ghz) for each in ground_m])
    for state, loss_db in (("los", clear), ("nlos", np.maximum(clear, blocked))):
        config = Standard(model=f"{area}-{state}", carrier_ghz=ghz, site_height_m=site_m, user_height_m=user_m)
        assert path_loss.model(config)(ground_m) == pytest.approx(loss_db)


@pytest.mark.parametrize(
    ("area", "ground_m", "user_m", "chance"),
    [
        ("rma", 10, 1.5, 1),
        ("rma", 510, 1.5, exp(-0.5)),
        ("umi", 18, 1.5, 1),
        ("umi", 36, 22, 0.5 + 0.5 / np.e),
        ("uma", 126, 13, 1 / 7 + 6 / 7 * exp(-2)),
        ("uma", 126, 17, (1 / 7 + 6 / 7 * exp(-2)) * (1 + 0.4**1.5 * 1.25 * 1.26**3 * exp(-126 / 150))),
    ],
)
def test_the_chance_of_line_of_sight(area, ground_m, user_m, chance):
    """Table 7.4.2-1."""
    at_m = np.array([float(ground_m)])
    assert path_loss.sight_chance(Standard(model=area), at_m, user_m) == pytest.approx([chance])


def test_a_map_has_the_mean_in_db_of_both_states():
    at_m = np.array([510.0])
    drawn, clear, blocked = (path_loss.model(Standard(model=name))(at_m) for name in ("rma", "rma-los", "rma-nlos"))
    assert drawn == pytest.approx(exp(-0.5) * clear + (1 - exp(-0.5)) * blocked)


def test_line_of_sight_lasts_for_the_standards_distances():
    """Table 7.6.3.1-2."""
    assert [path_loss.SIGHT_M[area] for area in ("rma", "umi", "uma")] == [60, 50, 50]


@pytest.mark.parametrize(("area", "least_m"), [("uma", 35), ("umi", 10), ("rma", 35)])
def test_users_are_dropped_up_to_the_least_distance_and_no_nearer(model, area, least_m):
    cells = {"layout": "hex", "count": 1, "radius_m": 5 * least_m}
    users = {"count": 5000, "drop": "static", "deadline_s": 1, "grace_s": 0}
    built = model({"downlink": {"cells": cells, "channel": {"path_loss": {"model": area}}, "users": users}})
    tracks = track(built.world(0), np.arange(5000))
    assert least_m <= np.hypot(tracks.x_m, tracks.y_m).min() < 1.02 * least_m


@pytest.fixture
def shadow_db(model, write):
    def shadow_db(name, radius_m, step_m, **channel):
        """[user, 2]: at two places on a circle around the site."""
        place = f"{radius_m} * np.exp(1j * t * {step_m / radius_m})"
        write("own.py", f"import numpy as np\ndef go(t, rng):\n    z = {place}\n    return 250 + z.real, z.imag\n")
        users = {"count": 4000, "mobility": "own.py:go", "deadline_s": 2, "grace_s": 0}
        downlink = {"cells": {"count": 1}, "channel": {"path_loss": {"model": name}} | channel, "users": users}
        plain, shadowed = (model({"downlink": downlink}, downlink__channel__shadowing=each) for each in (None, {}))
        plain, shadowed = (track(each.world(0), np.arange(4000)).links.gain_db for each in (plain, shadowed))
        return (shadowed - plain).reshape(-1, 2)

    return shadow_db


@pytest.mark.parametrize(
    ("name", "radius_m", "indoor", "sd_db", "decorrelation_m"),
    [
        ("uma", 300, 1, 7, 7),
        ("umi", 300, 1, 7, 7),
        ("rma", 900, 1, 8, 120),
        ("uma", 18, 0, 4, 37),
        ("umi", 5000, 0, 7.82, 13),
        ("rma-los", 9000, 0, 6, 37),
    ],
    ids=["uma indoors", "umi indoors", "rma indoors", "in sight", "out of sight", "past the breakpoint"],
)
def test_shadowing_follows_the_users_state(shadow_db, name, radius_m, indoor, sd_db, decorrelation_m):
    """Tables 7.4.1-1 and 7.5-6."""
    found = shadow_db(name, radius_m, decorrelation_m / 4, indoor=indoor)
    assert found.std() == pytest.approx(sd_db, rel=0.035)
    assert -4 * np.log(np.corrcoef(found.T)[0, 1]) == pytest.approx(1, abs=0.09)
