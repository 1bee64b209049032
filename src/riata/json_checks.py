"""Checks on plain JSON values that came from a file. Each raises ValueError."""

import sys
from typing import Any

import numpy as np

from riata.arrays import Floats


def field(data: Any, key: str, *types: type) -> Any:
    valid = type(data) is dict and key in data and type(data[key]) in types
    require(valid, f"{key!r} is absent or of the wrong type")
    return data[key]


def floats(values: Any, length: int, what: str, *, gaps: bool = False) -> Floats:
    require(
        type(values) is list
        and len(values) == length
        and all(gaps if value is None else is_number(value) for value in values),
        f"{what} are not {length:,} finite numbers",
    )
    return np.array(values, np.float64)


def proportions(values: Any, length: int, what: str) -> Floats:
    found = floats(values, length, what)
    require(bool((np.abs(found - 0.5) < 0.501).all()), f"{what} do not lie between 0 and 1")
    return found


def is_number(value: Any) -> bool:
    # math.isfinite overflows on a huge integer.
    return type(value) in (float, int) and abs(value) <= sys.float_info.max


def require(condition: bool, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
