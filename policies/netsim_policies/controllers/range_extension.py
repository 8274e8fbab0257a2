import math

import netsim


class RangeExtension(netsim.Controller):
    """Small cells count as stronger by a fixed `bias_db`, and so take users from the macro cells."""

    period_s = math.inf

    def __init__(self, bias_db: float = 6.0) -> None:
        self.bias_db = bias_db

    def control(self, network: netsim.Network) -> netsim.Controls:
        return netsim.Controls(bias_db=self.bias_db * (network.tier == 1))
