"""A sector's antenna: a column of the elements of 3GPP TR 38.901, table 7.3-1, half a wavelength apart."""

import numpy as np

from netsim.arrays import FloatArray
from netsim.scenario.propagation import Antenna

BEARINGS_DEG = (30.0, 150.0, 270.0)
"""Anticlockwise from the x axis."""
_PEAK_DBI = 8.0
_BEAM_DEG = 65.0
_FLOOR_DB = 30.0


def gain_db(antenna: Antenna, east_m: FloatArray, north_m: FloatArray, below_m: float | FloatArray) -> FloatArray:
    """[..., sector], towards a point that lies so far from the antenna."""
    ground = east_m**2 + north_m**2
    down_deg = np.degrees(np.arctan2(below_m, np.sqrt(ground)))
    phase = np.pi / 2 * (np.sin(np.radians(antenna.tilt_deg)) - below_m / np.sqrt(ground + below_m**2 + 1e-18)) + 1e-12
    peak_db = _PEAK_DBI + 10 * np.log10((np.sin(antenna.elements * phase) / np.sin(phase)) ** 2 / antenna.elements)
    vertical_db = 12 * (down_deg / _BEAM_DEG) ** 2
    azimuth_deg = np.degrees(np.arctan2(north_m, east_m))
    gain = np.empty((*ground.shape, len(BEARINGS_DEG)))
    for sector, bearing_deg in enumerate(BEARINGS_DEG):
        off_deg = 180 - np.abs(180 - np.abs(azimuth_deg - (bearing_deg + 180) % 360 + 180))
        gain[..., sector] = peak_db - np.minimum(vertical_db + 12 * (off_deg / _BEAM_DEG) ** 2, _FLOOR_DB)
    return gain
