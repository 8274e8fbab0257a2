"""Looking at the network every so often, for the figures: who is in which cell, cells' loads, and which are off."""

import numpy as np

from netsim.arrays import NEVER, FloatArray, IntArray, Rows, rows
from netsim.engine.downlink.network import Network
from netsim.world.downlink import DownlinkWorld
from netsim.world.network.neighbours import shifts_m

_MOST_BINS, _LEAST_BINS = 100, 10
_MOST_ROWS = 20_000
_MOST_PLACES = 2000  # of the snapshot


def snapshot(bins: int) -> int:
    """The bin at whose start users' places are noted."""
    return bins * 3 // 4


class Watch:
    def __init__(self, network: Network) -> None:
        world = network.world
        self._network = network
        bins = int(np.clip(_MOST_ROWS // world.model.cells, _LEAST_BINS, _MOST_BINS))
        self._edges = np.unique(np.linspace(0, world.window.stop, bins + 1).astype(np.int64))
        self._totals: list[FloatArray] = []
        """At each edge so far, [3, cell]: the slots granted, the slots off, and the users then present."""
        self._places: Rows

    def look(self, now: int) -> int:
        """If it is time to. Returns the slot at which to look next."""
        if len(self._totals) < len(self._edges) and now >= self._edges[len(self._totals)]:
            self._note(now)
        return int(self._edges[len(self._totals)]) if len(self._totals) < len(self._edges) else NEVER

    def tables(self) -> dict[str, Rows]:
        while len(self._totals) < len(self._edges):  # the run ended no later than the window did
            self._note(int(self._edges[len(self._totals)]), has_ended=True)
        granted, off, users = np.stack(self._totals, axis=-1)
        edges_s = self._edges * self._network.state.slot_s
        cell, at = np.indices(users[:, :-1].shape).reshape(2, -1)
        shares = {"load": granted, "off": off}
        shares = {name: (np.diff(each) / np.diff(self._edges)).ravel() for name, each in shares.items()}
        loads = rows(cell=cell, start_s=edges_s[at], stop_s=edges_s[at + 1], users=users[cell, at], **shares)
        return {"example_loads": loads, "example_places": self._places}

    def _note(self, now: int, has_ended: bool = False) -> None:
        network = self._network
        world, users, time = network.world, network.present, network.state.cell_time
        user, cell, x_m, y_m = np.arange(0), np.arange(0), np.zeros(0), np.zeros(0)
        if users.count and not has_ended and len(column := np.flatnonzero(users.end[: users.count] > now)):
            at = users.track[column] + now // world.clock.slots_per_frame
            user, cell = users.user[column], network.tracks.links.cell[at]
            x_m, y_m = world.radio.fold(network.tracks.x_m[at], network.tracks.y_m[at])
        if len(self._totals) == snapshot(len(self._edges) - 1):
            self._places = _places(world, user, cell, x_m, y_m)[:: 1 + len(user) // _MOST_PLACES]
        time.pass_time(now)
        self._totals.append(np.array([time.ever_granted, time.ever_off, np.bincount(cell, minlength=time.size)]))


def _places(world: DownlinkWorld, user: IntArray, cell: IntArray, x_m: FloatArray, y_m: FloatArray) -> Rows:
    """With how far the copy of its site that each user hears is shifted."""
    cells, shifts = world.radio.cells, shifts_m(world.model.config.cells)
    from_site_m = x_m + 1j * y_m - cells.sites_m[cells.site[cell]] @ [1, 1j]
    shift = shifts[np.abs(from_site_m[:, None] - shifts).argmin(axis=1)]
    return rows(user=user, cell=cell, x_m=x_m, y_m=y_m, shift_x_m=shift.real, shift_y_m=shift.imag)
