"""Telling degrees from metres, and turning degrees into metres."""

from typing import Literal

import numpy as np

from netsim.arrays import FloatArray
from netsim.errors import InputError

Unit = Literal["metres", "degrees"]

_EQUATOR_M, _ECCENTRICITY_SQUARED, _MEAN_RADIUS_M = 6_378_137.0, 6.694379990e-3, 6_371_000.0  # WGS84
_SUSPICIOUS_EXTENT = 5.0


def unit_of(points: FloatArray, told: Unit | None, stated: Unit | None, source: object) -> Unit:
    """`told` is what the scenario says, and `stated` what the file does. Degrees never silently become metres."""
    could_be_degrees = bool((np.abs(points) <= [180, 90]).all())
    if told and stated == "degrees" and could_be_degrees and told != stated:
        raise InputError(f"{source} says that it is in degrees, and the scenario says metres")
    unit = told or stated
    if unit == "degrees" and not could_be_degrees:
        x, y = points[(np.abs(points) > [180, 90]).any(axis=1)][0]
        raise InputError(f"{source}: ({x:g}, {y:g}) is no longitude and latitude. Are they swapped, or in metres?")
    tiny = 0 < np.ptp(points, axis=0).max() < _SUSPICIOUS_EXTENT
    if could_be_degrees and not told and (stated is None or (stated == "metres" and tiny)):
        x, y = points[0]
        raise InputError(
            f"{source}: positions such as ({x:g}, {y:g}) may be degrees or metres. "
            "Say which: {path: ..., coordinates: degrees} or {path: ..., coordinates: metres}."
        )
    return unit or "metres"


def centre_of(lon_lat: FloatArray) -> FloatArray:
    """Also of points on both sides of the date line."""
    lon = np.radians(lon_lat[:, 0])
    return np.array([np.degrees(np.arctan2(np.sin(lon).mean(), np.cos(lon).mean())), lon_lat[:, 1].mean()])


def project(lon_lat: FloatArray, origin: FloatArray) -> FloatArray:
    """Metres east and north, at the true distance and bearing from the origin. Within 100 km, good to 0.005%."""
    lon, lat = np.radians(origin)
    east = [-np.sin(lon), np.cos(lon), 0]
    north = [-np.sin(lat) * np.cos(lon), -np.sin(lat) * np.sin(lon), np.cos(lat)]
    chord = _earth_centred(lon_lat) - _earth_centred(origin[None])
    flat = chord @ np.transpose([east, north])
    arc_m = 2 * _MEAN_RADIUS_M * np.arcsin(np.minimum(np.linalg.norm(chord, axis=1) / (2 * _MEAN_RADIUS_M), 1))
    metres: FloatArray = flat * (arc_m / np.maximum(np.linalg.norm(flat, axis=1), 1e-9))[:, None]
    return metres


def _earth_centred(lon_lat: FloatArray) -> FloatArray:
    lon, lat = np.radians(lon_lat).T
    radius = _EQUATOR_M / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(lat) ** 2)
    direction = [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), (1 - _ECCENTRICITY_SQUARED) * np.sin(lat)]
    points: FloatArray = np.column_stack(direction) * radius[:, None]
    return points
