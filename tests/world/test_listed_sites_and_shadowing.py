import numpy as np
import pytest
from scipy.spatial.distance import cdist

from netsim.engine.downlink.radio.tracks import first_batch, track


def test_users_drive_at_their_speed_among_listed_sites(model, write):
    write("sites.csv", "x_m,y_m\n0,0\n400,0\n0,400\n400,400\n")
    downlink = {"cells": {"positions": "sites.csv"}, "users": {"count": 500, "speed_mps": 7, "grace_s": 0}}
    tracks = first_batch(model({"downlink": downlink}).world(0))
    step = np.diff((tracks.x_m + 1j * tracks.y_m).reshape(500, 30))
    assert np.quantile(np.abs(step), [0, 0.95]) == pytest.approx(7)  # the others wrap around
    assert np.abs(np.mean(step[np.abs(step) < 8])) < 0.7


@pytest.mark.parametrize(
    ("name", "sd_db", "decorrelation_m"),
    [
        ("uma-los", 4, 37),
        ("uma-nlos", 6, 50),
        ("umi-los", 4, 10),
        ("umi-nlos", 7.82, 13),
        ("rma-los", 4, 37),
        ("rma-nlos", 8, 120),
    ],
)
def test_shadowing_defaults_to_the_values_of_tr_38901(model, name, sd_db, decorrelation_m):
    """Tables 7.4.1-1 and 7.5-6."""
    users = {"count": 20_000, "speed_mps": decorrelation_m, "deadline_s": 2, "grace_s": 0}
    scenario = {
        "downlink": {"cells": {"count": 1, "radius_m": 2000}, "channel": {"path_loss": {"model": name}}, "users": users}
    }
    plain, shadowed = (model(scenario, downlink__channel__shadowing=each).world(0) for each in (None, {}))
    plain, shadowed = (track(world, np.arange(20_000)) for world in (plain, shadowed))
    unwrapped = np.abs(np.diff(plain.x_m.reshape(-1, 2))[:, 0]) < 2000
    shadow_db = 10 * np.log10(shadowed.links.sinr / plain.links.sinr).reshape(-1, 2)[unwrapped]
    assert shadow_db.std() == pytest.approx(sd_db, rel=0.02)
    assert np.corrcoef(shadow_db.T)[0, 1] == pytest.approx(np.exp(-1), abs=0.02)


def test_far_cells_interfere_as_if_each_were_shadowed(model):
    """With so little loss by distance, the 200 cells beyond the near ones are most of the interference."""
    channel = {"path_loss": {"slope_db": 5}, "shadowing": {"sd_db": 5}, "interference": True, "edge_snr_db": 60}
    users = {"count": 3000, "deadline_s": 1, "grace_s": 0}
    built = model({"downlink": {"cells": {"layout": "hex", "count": 217}, "channel": channel, "users": users}})
    tracks = track(built.world(0), np.arange(3000))
    distance_m = np.sort(cdist(np.column_stack([tracks.x_m, tracks.y_m]), built.sites_m))
    power = distance_m**-0.5 * 10 ** (np.random.default_rng(0).normal(0, 0.5, distance_m.shape))
    wanted = power[:, :19].max(axis=1)
    assert np.mean(np.log(tracks.links.sinr)) == pytest.approx(
        np.mean(np.log(wanted / (power.sum(axis=1) - wanted))), abs=0.05
    )
