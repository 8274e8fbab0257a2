"""The uplink's fading: complex gains [device, antenna] with a mean power of 1, for each draw of the channels.

Draws below 0 are the past, which a policy with old channel knowledge sees first.
"""

import functools
from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from netsim.arrays import FloatArray, IntArray, frozen
from netsim.link.receivers import Array
from netsim.link.shannon import from_db
from netsim.readers.channels import Channels
from netsim.runtime.jit import kernel
from netsim.world.channel.doppler import ROWS_PER_WAVELENGTH, jakes_spectrum, power_between_rows
from netsim.world.draws import Streams

_DRAWS_PER_BLOCK = 2**20  # far above 2 × antennas, so that more antennas keep the first ones' draws
_ROWS = 2**20


class Paths:
    """From each sender to each antenna. Devices that send from one site have the same draws."""

    def __init__(self, streams: Streams, sender: IntArray, antennas: int) -> None:
        self.streams = streams
        self.antennas = antennas
        self.sender, self.row = np.unique(sender, return_inverse=True)
        """The distinct senders, and which of them each device is."""

    def normal(self, component: str, draw: int) -> Channels:
        """[device, antenna]: CN(0, 1)."""
        index = draw * _DRAWS_PER_BLOCK + np.arange(2 * self.antennas)
        parts: FloatArray = self.streams.normal(component, self.sender, index) * np.sqrt(0.5)
        return parts.view(np.complex128)[self.row]

    def line_of_sight(self, in_a_row: bool) -> Channels:
        """A plane wave from any direction on a row of antennas half a wavelength apart. Separate ones share nothing."""
        antenna = np.arange(self.antennas)
        turns = self.streams.uniform("line of sight", self.sender, antenna + 1)
        if in_a_row:
            turns = turns[:, :1] + antenna * np.sin(2 * np.pi * self.streams.uniform("bearing", self.sender, [0])) / 2
        return np.exp(2j * np.pi * turns)[self.row]


class Fading(ABC):
    @abstractmethod
    def at(self, draw: float) -> Channels:
        """Only Doppler fading has values between its draws."""


class Listed(Fading):
    """From a file or from the user's function, so that its law is unknown."""

    def __init__(self, values: Channels, past_draws: int) -> None:
        self.values = values
        """[draw, device, antenna], from the first past draw."""
        self.past_draws = past_draws

    def at(self, draw: float) -> Channels:
        return self.values[int(draw) + self.past_draws]  # type: ignore[no-any-return]


class Gaussian(Fading):
    """Scattered paths, which are new with each draw, and any direct one."""

    def __init__(self, paths: Paths, rician_k_db: float | None, in_a_row: bool) -> None:
        self.paths = paths
        self.direct_share = 0.0 if rician_k_db is None else float(1 / (1 + from_db(-rician_k_db)))
        self.direct: Array = self.direct_share and np.sqrt(self.direct_share) * paths.line_of_sight(in_a_row)

    def at(self, draw: float) -> Channels:
        scattered = self._scattered(draw)
        return self.direct + np.sqrt(1 - self.direct_share) * scattered if self.direct_share else scattered

    def correlation(self, draws: float) -> Array:
        """Of the scattered paths, so many draws apart. It broadcasts to [device, antenna]."""
        return 0.0

    def _scattered(self, draw: float) -> Channels:
        return self.paths.normal("uplink channel", int(draw))


class Doppler(Gaussian):
    """Each path reads one long ring of gains from a drawn place, as on the downlink, so it is a function of time."""

    def __init__(self, paths: Paths, rician_k_db: float | None, in_a_row: bool, wavelengths: FloatArray) -> None:
        """`wavelengths` are travelled from one draw to the next: by each [device, 1], or by each [1, receiver]."""
        super().__init__(paths, rician_k_db, in_a_row)
        self.wavelengths = wavelengths
        self._first_row = paths.streams.uniform("uplink doppler", paths.sender, np.arange(paths.antennas)) * _ROWS
        self._rows_a_draw = np.ones_like(self._first_row) * wavelengths * ROWS_PER_WAVELENGTH

    def correlation(self, draws: float) -> Array:
        return special.j0(2 * np.pi * self.wavelengths * draws)

    def _scattered(self, draw: float) -> Channels:
        gains = np.empty(self._first_row.shape, np.complex128)
        _read(_ring(), (self._first_row + self._rows_a_draw * draw).ravel(), gains.reshape(-1))
        return gains.take(self.paths.row, axis=0)


@functools.cache
def _ring() -> Channels:
    """Complex gains with Jakes's spectrum. Random phases alone keep that exact, and the sum of so many is Gaussian."""
    line, power = jakes_spectrum(_ROWS)
    spectrum = np.zeros(_ROWS, np.complex128)
    spectrum[line] = np.sqrt(power) * np.exp(2j * np.pi * np.random.default_rng(0).random(len(line)))
    return frozen(np.fft.ifft(spectrum, norm="forward"))


@kernel
def _read(ring: Channels, row: FloatArray, gains: Channels) -> None:
    """On the straight line between two rows, scaled to a mean power of 1."""
    for i in range(len(row)):
        before = int(np.floor(row[i]))
        part = row[i] - before
        scale = 1 / np.sqrt(power_between_rows(part))
        gains[i] = ring[before % _ROWS] * (scale * (1 - part)) + ring[(before + 1) % _ROWS] * (scale * part)
