"""What is expected of some users' links in the frames ahead."""

from typing import NamedTuple

from netsim.arrays import FloatArray, IntArray


class Outlook(NamedTuple):
    """Each is [user, frame], and means what it does in `Tracks`."""

    cell: IntArray
    sinr: FloatArray
    band_hz: FloatArray
    mean_bps: FloatArray
    fades_as: IntArray
    """The element of the tracks whose kind of fading is expected."""
    draws_bps: FloatArray | None = None
    """[draw, user, frame]: equally likely mean rates, if it knows that it may be wrong."""
