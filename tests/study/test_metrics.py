import numpy as np
import pytest

import netsim


def energy(trial):
    return {"energy_j": 40 * trial.slot_s * len(trial.grants) / len(trial.users)}


@netsim.metric("uplink")
def spent(trial):
    return {"spent_mw": trial.devices["power_mw"].sum()}


def test_own_metrics_get_columns_intervals_and_comparisons_on_their_own_link(run):
    results = run("roadside", ["edf", "optimal", "lcpa"], trials=4, overrides={"metrics": [energy, spent]})
    down, up = (results.trials[results.trials["link"] == link] for link in ("downlink", "uplink"))
    assert down["energy_j"].tolist() == pytest.approx((40 * down["transmission_time_s"]).tolist())
    assert up["spent_mw"].tolist() == pytest.approx([20] * 4)
    assert down["spent_mw"].isna().all()
    assert up["energy_j"].isna().all()
    assert results.summary.query("metric == 'energy_j'")["ci_high"].notna().tolist() == [True, True]
    assert results.compare("edf").set_index("metric").loc["energy_j", "ci_high"] < 0


def test_a_metric_runs_on_the_links_that_it_names_and_never_sees_an_empty_table_of_another(run):
    both = netsim.metric("downlink", "uplink")(lambda trial: {"letters": len(trial.link)})
    assert run("roadside", ["edf", "lcpa"], overrides={"metrics": [both]}).trials["letters"].tolist() == [8, 6]
    unmarked = {"metrics": [lambda trial: {"count": len(trial.devices)}]}
    assert run("lcpa", ["lcpa"], overrides=unmarked).trials["count"].tolist() == [2]
    with pytest.raises(netsim.PolicyError, match=r'devices on the downlink.*@netsim.metric\("uplink"\)'):
        run("roadside", ["edf", "lcpa"], overrides=unmarked)


@pytest.mark.parametrize(
    ("value", "fault"),
    [
        (3.0, "should return"),
        ({"missed": 0}, "taken"),
        ({"x": "high"}, "no finite number"),
        ({"x": np.inf}, "no finite number"),
    ],
)
def test_a_bad_metric_is_named(run, value, fault):
    with pytest.raises(netsim.PolicyError, match=f"the metric <lambda> .*{fault}"):
        run("pra", ["edf"], overrides={"metrics": [lambda trial: value]})
