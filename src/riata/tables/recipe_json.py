"""A recipe as plain JSON values, and back. Reading trusts nothing."""

import sys
from typing import Any, get_args

import numpy as np

from riata.arrays import Floats
from riata.tables.features import Category, Feature, Layout, Quantity
from riata.tables.filling import Donors
from riata.tables.learning import Learned
from riata.tables.planning import MAX_DEGREE, Missing
from riata.tables.survey import CALENDAR

_QUANTITY_KINDS = ("number", "boolean", "date")
_LEARNED = ("fill", "low", "high")


def write_recipe(
    layout: Layout, learned: Learned, missing: Missing, dropped: dict[str, str]
) -> dict[str, Any]:
    numbers = iter(np.column_stack([learned.fill, learned.low, learned.high]).tolist())
    shares = iter(learned.shares)
    features = [
        feature._asdict() | dict(zip(_LEARNED, next(numbers), strict=True))
        if isinstance(feature, Quantity)
        else {
            "source": feature.source,
            "kind": feature.part or "text",
            "levels": list(feature.levels),
            "skips_first": feature.skips_first,
            "shares": next(shares).tolist(),
        }
        for feature in layout.features
    ]
    donors = None
    if learned.donors is not None:
        values, weights = learned.donors
        cells = values.astype(object)
        cells[np.isnan(values)] = None
        donors = {"values": cells.tolist(), "weights": weights.tolist()}
    return {
        "missing": missing,
        "features": features,
        "products": [list(factors) for factors in layout.products],
        "donors": donors,
        "dropped": dict(dropped),
    }


def read_recipe(data: Any) -> tuple[Layout, Learned, Missing, dict[str, str]]:
    """The parts of a recipe. Raises ValueError for anything that `write_recipe` cannot write."""
    missing = _field(data, "missing", str)
    _require(missing in get_args(Missing), "'missing' is not a way of filling")
    dropped = _field(data, "dropped", dict)
    _require(all(type(reason) is str for reason in dropped.values()), "a reason is not text")

    features: list[Feature] = []
    numbers, shares = [], []
    for entry in _field(data, "features", list):
        source, kind = _field(entry, "source", str), _field(entry, "kind", str)
        if kind in _QUANTITY_KINDS:
            varies, gaps = _field(entry, "varies", bool), _field(entry, "gaps", bool)
            features.append(Quantity(source, kind, varies, gaps))
            numbers += [entry.get(key) for key in _LEARNED]
        else:
            category = _category(entry, source, kind)
            features.append(category)
            width = len(category.levels[category.coded])
            shares.append(_floats(entry.get("shares"), width, f"the shares of {source!r}"))
    fill, low, high = _floats(numbers, len(numbers), "the fills and ranges").reshape(-1, 3).T
    _require(bool((low <= high).all()), "a range ends before it starts")
    _check_sources(features)

    layout = Layout(features, _products(_field(data, "products", list), features))
    donors = _field(data, "donors", dict, type(None))
    if donors is not None:
        _require(missing == "knn", "only filling by neighbours has donors")
        donors = _donors(donors, len(fill))
    return layout, Learned(fill, low, high, tuple(shares), donors), missing, dict(dropped)


def _category(entry: dict[str, Any], source: str, kind: str) -> Category:
    _require(kind == "text" or kind in CALENDAR, f"{source!r} is of no known kind")
    levels = _field(entry, "levels", list)
    labels = levels[:-1] if levels[-1:] == [None] else levels
    if kind == "text":
        valid = all(type(label) is str for label in labels)
    else:
        valid = all(type(label) is int and label in CALENDAR[kind] for label in labels)
    _require(
        valid and len(levels) > 1 and labels == sorted(set(labels)),
        f"the levels of {source!r} are not distinct labels in order",
    )
    part = None if kind == "text" else kind
    return Category(source, part, tuple(levels), _field(entry, "skips_first", bool))


def _check_sources(features: list[Feature]) -> None:
    keys = [(f.source, f.part if isinstance(f, Category) else None) for f in features]
    _require(len(set(keys)) == len(keys), "a column appears twice")
    dates = {f.source for f in features if isinstance(f, Quantity) and f.kind == "date"}
    _require(all(name in dates for name, part in keys if part), "a calendar part has no date")


def _products(products: list[Any], features: list[Feature]) -> list[tuple[str, ...]]:
    numbers = {f.source for f in features if isinstance(f, Quantity) and f.kind == "number"}
    for factors in products:
        _require(
            type(factors) is list
            and 2 <= len(factors) <= MAX_DEGREE
            and all(type(name) is str and name in numbers for name in factors),
            "a product is not a list of numeric columns",
        )
    return [tuple(factors) for factors in products]


def _donors(data: dict[str, Any], width: int) -> Donors:
    rows = _field(data, "values", list)
    weights = _floats(data.get("weights"), len(rows), "the donors' weights")
    _require(len(rows) > 0 and bool((weights > 0).all()), "the donors have no weight")
    return Donors(np.array([_floats(row, width, "the donors", gaps=True) for row in rows]), weights)


def _field(data: Any, key: str, *types: type) -> Any:
    valid = type(data) is dict and key in data and type(data[key]) in types
    _require(valid, f"{key!r} is absent or of the wrong type")
    return data[key]


def _floats(values: Any, length: int, what: str, *, gaps: bool = False) -> Floats:
    _require(
        type(values) is list
        and len(values) == length
        and all(
            gaps if value is None else type(value) in (float, int) and _is_finite(value)
            for value in values
        ),
        f"{what} are not {length:,} finite numbers",
    )
    return np.array(values, np.float64)


def _is_finite(value: float) -> bool:
    return abs(value) <= sys.float_info.max  # math.isfinite overflows on a huge integer


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise ValueError(f"in the recipe, {fault}")
