"""Which labels the uplink's devices hold."""

import numpy as np
from scipy.special import gammaincinv, softmax

from netsim.arrays import FloatArray, IntArray
from netsim.scenario.uplink import Dirichlet
from netsim.world.draws import Streams


def label_shares(held: list[int] | Dirichlet | None, labels: int, streams: Streams, entity: IntArray) -> FloatArray:
    """[entity or 1, label]: of each one's samples."""
    if not isinstance(held, Dirichlet):
        return np.bincount(held, minlength=labels)[None] / len(held) if held else np.full((1, labels), 1 / labels)
    # Gamma(α) is Gamma(α + 1) × U^(1/α). In logarithms, that doesn't underflow for a small α.
    gamma = gammaincinv(held.dirichlet + 1, streams.uniform("label gamma", entity, np.arange(labels)))
    uniform = streams.uniform("label share", entity, np.arange(labels))
    shares: FloatArray = softmax(np.log(gamma) + np.log(uniform) / held.dirichlet, axis=1)
    return shares
