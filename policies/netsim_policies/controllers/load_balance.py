import numpy as np
from scipy.special import softmax, xlogy

import netsim
from netsim.arrays import FloatArray, IntArray

_CHOICES = 8  # a user's best cells. A worse one would have to be far emptier than all of these
_TEMPERATURES = np.geomspace(1, 0.01, 40)


class LoadBalance(netsim.Controller):
    """Puts users in the cells that give the highest `utility`, by a price on each cell.

    A cell shares its time equally, so a user among K gets r / K. It takes the cell with the highest log r less the
    price, and each price follows log K. That is the algorithm of Ye, Rong, Chen, Al-Shalash, Caramanis and Andrews,
    "User Association for Load Balancing in Heterogeneous Cellular Networks".
    """

    def control(self, network: netsim.Network) -> netsim.Controls:
        rate_bps = network.rate_bps()
        cell = np.full(len(network.user), -1)
        if (has_rate := rate_bps.any(axis=1)).any():
            rate_bps = rate_bps[has_rate]
            choices = np.argpartition(-rate_bps, min(_CHOICES, rate_bps.shape[1]) - 1, axis=1)[:, :_CHOICES]
            with np.errstate(divide="ignore"):
                log_rate = np.log(np.take_along_axis(rate_bps, choices, axis=1))
            price = _prices(log_rate, choices, rate_bps.shape[1])
            cell[has_rate] = _settled(log_rate, choices, (log_rate - price[choices]).argmax(axis=1))
        return netsim.Controls(cell=cell)


def _prices(log_rate: FloatArray, choices: IntArray, cells: int) -> FloatArray:
    """Users' choices are soft at first, so that the prices settle and don't swing."""
    price = np.zeros(cells)
    for temperature in _TEMPERATURES:
        wish = softmax((log_rate - price[choices]) / temperature, axis=1)
        demand = np.bincount(choices.ravel(), wish.ravel(), cells)
        price += (np.log(np.maximum(demand, 1 / np.e)) - price) * temperature / (1 + temperature)
    return price


def _settled(log_rate: FloatArray, choices: IntArray, choice: IntArray) -> IntArray:
    """[user]: its cell. Whole users can't match the prices exactly, so they go on moving while that raises utility."""
    user = np.arange(len(choice))
    while True:
        cell = choices[user, choice]
        others = np.bincount(cell, minlength=choices.max() + 1)[choices] - (choices == cell[:, None])
        worth = log_rate - xlogy(others + 1, others + 1) + xlogy(others, others)
        best = worth.argmax(axis=1)
        gain = worth[user, best] - worth[user, choice]
        if gain.max() < 1e-9:
            return np.asarray(cell)
        touched = set[int]()
        for each in np.argsort(-gain)[: np.count_nonzero(gain >= 1e-9)]:  # moves between other cells stay gains
            if touched.isdisjoint(pair := (cell[each], choices[each, best[each]])):
                touched.update(pair)
                choice[each] = best[each]
