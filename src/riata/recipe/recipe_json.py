"""A recipe as plain JSON values, and back. Reading trusts nothing."""

from typing import Any, get_args

import numpy as np

from riata.json_checks import field, floats, require
from riata.recipe.features import Category, Feature, Layout, Quantity
from riata.recipe.imputation import Donors
from riata.recipe.learning import Learned
from riata.recipe.planning import MAX_DEGREE, Missing
from riata.recipe.profile import CALENDAR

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
    missing = field(data, "missing", str)
    require(missing in get_args(Missing), "'missing' is not a way of filling")
    dropped = field(data, "dropped", dict)
    require(all(type(reason) is str for reason in dropped.values()), "a reason is not text")

    features: list[Feature] = []
    numbers, shares = [], []
    for entry in field(data, "features", list):
        source, kind = field(entry, "source", str), field(entry, "kind", str)
        if kind in _QUANTITY_KINDS:
            varies, gaps = field(entry, "varies", bool), field(entry, "gaps", bool)
            features.append(Quantity(source, kind, varies, gaps))
            numbers += [entry.get(key) for key in _LEARNED]
        else:
            category = _category(entry, source, kind)
            features.append(category)
            width = len(category.levels[category.coded])
            shares.append(floats(entry.get("shares"), width, f"the shares of {source!r}"))
    fill, low, high = floats(numbers, len(numbers), "the fills and ranges").reshape(-1, 3).T
    require(bool((low <= high).all()), "a range ends before it starts")
    _check_sources(features)

    layout = Layout(features, _products(field(data, "products", list), features))
    donors = field(data, "donors", dict, type(None))
    if donors is not None:
        require(missing == "knn", "only filling by neighbours has donors")
        donors = _donors(donors, len(fill))
    return layout, Learned(fill, low, high, tuple(shares), donors), missing, dict(dropped)


def _category(entry: dict[str, Any], source: str, kind: str) -> Category:
    require(kind == "text" or kind in CALENDAR, f"{source!r} is of no known kind")
    levels = field(entry, "levels", list)
    labels = levels[:-1] if levels[-1:] == [None] else levels
    if kind == "text":
        valid = all(type(label) is str for label in labels)
    else:
        valid = all(type(label) is int and label in CALENDAR[kind] for label in labels)
    require(
        valid and len(levels) > 1 and labels == sorted(set(labels)),
        f"the levels of {source!r} are not distinct labels in order",
    )
    part = None if kind == "text" else kind
    return Category(source, part, tuple(levels), field(entry, "skips_first", bool))


def _check_sources(features: list[Feature]) -> None:
    keys = [(f.source, f.part if isinstance(f, Category) else None) for f in features]
    require(len(set(keys)) == len(keys), "a column appears twice")
    dates = {f.source for f in features if isinstance(f, Quantity) and f.kind == "date"}
    require(all(name in dates for name, part in keys if part), "a calendar part has no date")


def _products(products: list[Any], features: list[Feature]) -> list[tuple[str, ...]]:
    numbers = {f.source for f in features if isinstance(f, Quantity) and f.kind == "number"}
    for factors in products:
        require(
            type(factors) is list
            and 2 <= len(factors) <= MAX_DEGREE
            and all(type(name) is str and name in numbers for name in factors),
            "a product is not a list of numeric columns",
        )
    return [tuple(factors) for factors in products]


def _donors(data: dict[str, Any], width: int) -> Donors:
    rows = field(data, "values", list)
    weights = floats(data.get("weights"), len(rows), "the donors' weights")
    require(len(rows) > 0 and bool((weights > 0).all()), "the donors have no weight")
    return Donors(np.array([floats(row, width, "the donors", gaps=True) for row in rows]), weights)
