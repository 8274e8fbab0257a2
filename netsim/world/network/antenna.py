"""A sector's antenna: a column of the elements of 3GPP TR 38.901, table 7.3-1, or a pattern as in ITU-R M.2135."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from netsim.arrays import FloatArray
from netsim.link.shannon import from_db
from netsim.scenario.propagation import PATTERN, Antenna


class _Pattern(NamedTuple):
    """It falls from its peak by 12 (angle / width)² dB in each plane, but by no more than the floor in all."""

    gain_dbi: float
    h_deg: float
    v_deg: float
    floor_db: float


_ELEMENT = _Pattern(8.0, 65.0, 65.0, 30.0)


def gain_db(
    antenna: Antenna,
    bearings_deg: FloatArray,
    east_m: FloatArray,
    north_m: FloatArray,
    below_m: float | FloatArray,
    in_sight: np.ndarray | bool = True,
) -> FloatArray:
    """[..., sector], towards a point that lies so far from the antenna. The bearings are [sector], or [..., sector]."""
    ground = east_m**2 + north_m**2
    down_deg = np.degrees(np.arctan2(below_m, np.sqrt(ground)))
    peak_db: float | FloatArray
    if antenna.elements:  # they face the horizon, and their phases tilt the beam
        pattern = _ELEMENT
        sine = below_m / np.sqrt(ground + below_m**2 + 1e-18)
        peak_db = pattern.gain_dbi + _column_db(antenna.elements, antenna.tilt_deg, sine)
    else:
        pattern = _Pattern(**antenna.model_dump(include=set(PATTERN)))
        peak_db = pattern.gain_dbi
        down_deg -= antenna.tilt_deg
    vertical_db = 12 * (down_deg / pattern.v_deg) ** 2
    azimuth_deg = np.degrees(np.arctan2(north_m, east_m))
    gain = np.empty((*ground.shape, bearings_deg.shape[-1]))
    for sector, bearing_deg in enumerate(np.moveaxis(bearings_deg, -1, 0)):
        off_deg = 180 - np.abs(180 - np.abs(azimuth_deg - (bearing_deg + 180) % 360 + 180))
        fall_db = np.minimum(vertical_db + 12 * (off_deg / pattern.h_deg) ** 2, pattern.floor_db)
        if antenna.spread_deg:
            fall_db = np.where(in_sight, fall_db, _blurred_db(pattern, vertical_db, off_deg, antenna.spread_deg))
        gain[..., sector] = peak_db - fall_db
    return gain


def _blurred_db(pattern: _Pattern, vertical_db: FloatArray, off_deg: FloatArray, spread_deg: float) -> FloatArray:
    """The fall of the mean gain over rays whose azimuths are normal. Above its floor, the beam is Gaussian too."""
    beam_deg = pattern.h_deg / np.sqrt(2.4 * np.log(10))  # as a standard deviation
    edge_deg = np.minimum(pattern.h_deg * np.sqrt(np.maximum(pattern.floor_db - vertical_db, 0) / 12), 180)
    either_way_deg = np.array([off_deg, 360 - off_deg])  # round the mast

    def within_edges(mean_deg: FloatArray, sd_deg: float) -> FloatArray:
        return np.asarray(ndtr((edge_deg - mean_deg) / sd_deg) - ndtr((-edge_deg - mean_deg) / sd_deg))

    both_deg = np.hypot(beam_deg, spread_deg)
    kept = beam_deg / both_deg
    in_beam = kept * np.exp(-((either_way_deg / both_deg) ** 2) / 2)
    in_beam = (in_beam * within_edges(either_way_deg * kept**2, spread_deg * kept)).sum(axis=0)
    on_floor = 1 - within_edges(either_way_deg, spread_deg).sum(axis=0)
    return np.asarray(-10 * np.log10(from_db(-vertical_db) * in_beam + from_db(-pattern.floor_db) * on_floor))


def _column_db(elements: int, tilt_deg: float, sine: FloatArray) -> FloatArray:
    """The gain of elements that are half a wavelength apart, at this sine of the angle below the horizon."""
    phase = np.pi / 2 * (np.sin(np.radians(tilt_deg)) - sine) + 1e-12
    return np.asarray(10 * np.log10((np.sin(elements * phase) / np.sin(phase)) ** 2 / elements))
