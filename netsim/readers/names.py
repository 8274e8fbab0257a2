"""The names of users and cells, which a spreadsheet may have spelt in more ways than one."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from netsim.arrays import IntArray
from netsim.errors import InputError


def numbered(names: pd.Series, numbers: dict[str, int]) -> IntArray:
    """Each name's number, which it keeps from chunk to chunk. -1 for none."""
    codes, distinct = pd.factorize(names)
    known: IntArray = np.array(
        [*(numbers.setdefault(unicodedata.normalize("NFKC", name), len(numbers)) for name in distinct.tolist()), -1]
    )[codes]
    return known


def distinct(spellings: list[str], kind: str, source: object) -> tuple[IntArray, list[str]]:
    """Each spelling's number, and the names that they stand for, in order of appearance."""
    numbers: dict[str, int] = {}
    number = numbered(pd.Series(merged(spellings), dtype=str), numbers)
    _refuse_twins(numbers, kind, source)
    return number, list(numbers)


def merged(names: list[str]) -> list[str]:
    """With 7.0 as 7 where there are both: a column of whole numbers gains decimals when one is missing.

    Beside names such as 7.1 the decimals mean something, as in SUMO's flows.
    """
    if any(re.fullmatch(r"-?\d+[.,]0*[1-9]\d*", name) for name in names):
        return names
    first: dict[str, str] = {}
    return [first.setdefault(re.sub(r"^(-?\d+)[.,]0+$", r"\1", name), name) for name in names]


def _refuse_twins(names: Iterable[str], kind: str, source: object) -> None:
    """A spreadsheet capitalises what is typed and drops a number's leading zeros, which would split one user in two."""
    seen: dict[str, str] = {}
    for name in names:
        key = re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", name.casefold().rstrip("."))
        if (twin := seen.setdefault(key, name)) != name:
            text = f"{twin!r} and {name!r} may be one {kind} or two"
            raise InputError(f"{source}: {text}. Spell them alike, or give them clearly different names.")
