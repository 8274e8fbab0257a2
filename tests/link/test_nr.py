"""The NR link's tables and formulas, against the standard's and Sionna's."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, ndtr, ndtri

from netsim.link import nr
from netsim.link.blocks import Batch, choose_mcs, decode
from netsim.scenario.link import Link


def test_the_tables_are_the_standards(data):
    known = pd.read_csv(data / "nr/mcs_tables.csv").merge(pd.read_csv(data / "nr/eesm_beta.csv"))
    for table, rows in known.groupby("table"):
        assert np.array_equal(nr.MCS[table] * [1, 1024, 1], rows[["modulation_bits", "rate_x1024", "beta"]])
    sizes = np.unique(nr.block_sizes(np.arange(1, 3825), 2, 0.5)[0])
    assert set(sizes) <= set(pd.read_csv(data / "nr/tbs_small.csv")["tbs_bits"]) == set(nr._SMALL_BLOCKS)


def test_block_sizes_match_all_of_sionnas(data):
    rows = pd.read_csv(data / "nr/tbs_vectors.csv").merge(pd.read_csv(data / "nr/mcs_tables.csv"))
    elements = np.minimum(156, 12 * rows["symbols"] - rows["dmrs_per_prb"]) * rows["prbs"] * rows["layers"]
    found = nr.block_sizes(
        elements.to_numpy(), rows["modulation_bits"].to_numpy(), rows["rate_x1024"].to_numpy() / 1024
    )
    assert len(rows) == 300
    assert np.array_equal(np.transpose(found), rows[["tbs_bits", "code_blocks", "code_block_bits"]])


def test_two_block_sizes_from_sionna():
    assert nr.block_sizes(51 * 156, 4, 553 / 1024) == (17424, 3, 5840)
    assert nr.block_sizes(4 * 60, 8, 916.5 / 1024) == (1736, 1, 1752)


def test_the_snr_at_a_tenth_lost_is_within_half_a_decibel_of_sionnas(data):
    rows = pd.read_csv(data / "nr/sionna_snr_at_10pct.csv").query("code_block_bits >= 100").dropna()
    symbol_bits, rate, _ = np.transpose([nr.MCS[table][mcs] for table, mcs in rows[["table", "mcs"]].to_numpy()])
    threshold_db, width_db = nr.error_curve(symbol_bits, rate, rows["code_block_bits"].to_numpy())
    assert len(rows) > 150
    assert np.sqrt(np.mean((threshold_db + width_db * ndtri(0.9) - rows["snr_db_runtime"]) ** 2)) < 0.5


def lost(table, prbs, sinr, trust=1.0):
    """[MCS]: the chance of an error, straight from the equations."""
    symbol_bits, rate, beta = nr.MCS[table].T
    _, blocks, bits = nr.block_sizes(144 * prbs, symbol_bits, rate)
    threshold_db, width_db = nr.error_curve(symbol_bits, rate, bits)
    effective = -beta * logsumexp(-sinr[:, None] / beta, axis=0, b=1 / len(sinr))
    return 1 - ndtr((10 * np.log10(trust * effective) - threshold_db) / width_db) ** blocks, effective


@pytest.mark.parametrize("table", [1, 2])
def test_a_batch_of_blocks_follows_the_equations(table):
    rng, codes, count = np.random.default_rng(table), nr.Codes.of(Link(mcs_table=table), 51, 17, 8), 300
    width = rng.integers(1, 18, count)
    block, batch = np.repeat(np.arange(count), width), Batch(blocks=count, parts=width.sum()).resize(width.sum())
    batch.block[:], batch.subbands[:count], batch.prbs[:count], batch.olla_factor[:] = block, width, 3 * width, 1.0
    batch.is_new[:] = True
    batch.true_sinr[:] = batch.reported_sinr[:] = 10 ** rng.uniform(-1, 5, count)[block] * rng.exponential(
        size=len(block)
    )
    batch.uniform[:count] = uniform = rng.random(count) / 8
    choose_mcs(codes, batch)
    decode(codes, batch)
    for k, mcs in enumerate(batch.mcs[:count]):
        sinr = batch.true_sinr[block == k]
        chance, effective = lost(table, 3 * width[k], sinr)
        assert batch.combined_sinr[k] == pytest.approx(effective[mcs], rel=1e-6)
        assert mcs == 0 or chance[mcs] <= 0.1
        assert (
            lost(table, 3 * width[k], sinr, 1 - 1 / 32)[0][mcs + 1 :] > 0.1
        ).all()  # but for the steps of the tables
        assert batch.failed[k] == (uniform[k] < chance[mcs])
    assert 10 < batch.failed[:count].sum() < 100
