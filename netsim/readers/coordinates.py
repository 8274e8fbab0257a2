"""Telling degrees from metres, and turning degrees into metres."""

from typing import Literal

import numpy as np

from netsim.arrays import FloatArray
from netsim.errors import InputError

Unit = Literal["metres", "degrees"]

ANOTHER_PLACE_M = 50_000
"""Points that are further apart don't belong to one network."""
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
    fixes = points[points.any(axis=1)]  # 0,0 may stand for none
    tiny = len(fixes) > 1 and 0 < np.ptp(fixes, axis=0).max() < _SUSPICIOUS_EXTENT
    if could_be_degrees and not told and (stated is None or (stated == "metres" and tiny)):
        x, y = points[0]
        raise InputError(
            f"{source}: positions such as ({x:g}, {y:g}) may be degrees or metres. "
            "Say which: {path: ..., coordinates: degrees} or {path: ..., coordinates: metres}."
        )
    return unit or "metres"


def one_unit(units: set[Unit], source: object) -> Unit:
    if len(units) > 1:
        raise InputError(f"some of {source} are in metres and some in degrees")
    return next(iter(units))


def centre_of(lon_lat: FloatArray) -> FloatArray:
    """Also of points on both sides of the date line."""
    lon = np.radians(lon_lat[:, 0])
    return np.array([np.degrees(np.arctan2(np.sin(lon).mean(), np.cos(lon).mean())), lon_lat[:, 1].mean()])


def project(lon_lat: FloatArray, origin: FloatArray) -> FloatArray:
    """Metres east and north, at the true distance and bearing from the origin. Within 100 km, good to 0.005%."""
    from pyproj import Proj  # only degrees pay for loading it

    return np.column_stack(Proj(proj="aeqd", lon_0=origin[0], lat_0=origin[1], ellps="WGS84")(*lon_lat.T))
