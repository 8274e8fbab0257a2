"""A sector's antenna: a column of the elements of 3GPP TR 38.901, table 7.3-1, half a wavelength apart."""

import numpy as np

from netsim.arrays import FloatArray
from netsim.scenario.propagation import Antenna

_PEAK_DBI = 8.0
_BEAM_DEG = 65.0
_FLOOR_DB = 30.0


def gain_db(
    antenna: Antenna, bearings_deg: FloatArray, east_m: FloatArray, north_m: FloatArray, below_m: float | FloatArray
) -> FloatArray:
    """[..., sector], towards a point that lies so far from the antenna. The bearings are [sector], or [..., sector]."""
    ground = east_m**2 + north_m**2
    down_deg = np.degrees(np.arctan2(below_m, np.sqrt(ground)))
    phase = np.pi / 2 * (np.sin(np.radians(antenna.tilt_deg)) - below_m / np.sqrt(ground + below_m**2 + 1e-18)) + 1e-12
    peak_db = _PEAK_DBI + 10 * np.log10((np.sin(antenna.elements * phase) / np.sin(phase)) ** 2 / antenna.elements)
    vertical_db = 12 * (down_deg / _BEAM_DEG) ** 2
    azimuth_deg = np.degrees(np.arctan2(north_m, east_m))
    gain = np.empty((*ground.shape, bearings_deg.shape[-1]))
    for sector, bearing_deg in enumerate(np.moveaxis(bearings_deg, -1, 0)):
        off_deg = 180 - np.abs(180 - np.abs(azimuth_deg - (bearing_deg + 180) % 360 + 180))
        gain[..., sector] = peak_db - np.minimum(vertical_db + 12 * (off_deg / _BEAM_DEG) ** 2, _FLOOR_DB)
    return gain
