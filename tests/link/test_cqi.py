"""Quantised reports."""

import numpy as np
import pandas as pd
import pytest

from netsim.link.cqi import CQI, Cqi
from netsim.link.nr import MCS, Codes, step_of
from netsim.scenario.link import Link


def test_the_tables_are_the_standards(data):
    for number, own in pd.read_csv(data / "nr" / "cqi_tables.csv").groupby("table"):
        assert (CQI[number][:, :2] * [1, 1024]).tolist() == own[["modulation_bits", "rate_x1024"]].to_numpy().tolist()


def believed(form, sinr, table=1):
    link = Link(model="nr", cqi=form, mcs_table=table)
    codes = Codes.of(link, 50, len(sinr), 4)
    report = np.array(sinr, float)
    Cqi.of(link, 50, len(sinr), codes.least_sinr).quantise(report)
    return report, codes


@pytest.mark.parametrize("table", [1, 2])
def test_on_a_flat_channel_the_cell_takes_the_mcs_of_the_cqi(table):
    chosen = set()
    for sinr in np.geomspace(0.01, 1e4, 60):
        report, codes = believed("wideband", [sinr], table)
        assert report[0] <= 1.002 * sinr
        chosen.add(tuple(MCS[table][codes.highest[50, step_of(report[0])], :2]))
    assert chosen == {tuple(MCS[table][0, :2]), *map(tuple, CQI[table][1:, :2])}


def test_one_deep_fade_lowers_a_wideband_report_and_only_its_own_subbands():
    sinr = [100, 100, 100, 0.5]
    wide, sub = believed("wideband", sinr)[0], believed("subband", sinr)[0]
    assert np.ptp(wide) == 0
    assert 3 < wide[0] < 30  # EESM is 0.5 + β ln 4, for a β from 2 to 20
    assert (sub <= sinr).all()
    assert (sub > np.divide(sinr, 1.8)).all()  # CQIs are about 2 dB apart
