"""Every kind of term that a model file may hold."""

from typing import Any

from riata.json_checks import field, require
from riata.recipe.terms import time_axes  # noqa: F401 (axes make themselves known when defined)
from riata.recipe.terms.base import Term
from riata.recipe.terms.category import Category, CommonLevels
from riata.recipe.terms.dates import CalendarPart, Trend
from riata.recipe.terms.many_codes import ManyCodes
from riata.recipe.terms.number import Boolean, Number
from riata.recipe.terms.product import Product
from riata.recipe.terms.tabulated import CodeLevels, Curve, Pair
from riata.recipe.terms.words import Words

TERM_TYPES: tuple[type[Term], ...] = (
    Number,
    Boolean,
    Category,
    CommonLevels,
    Trend,
    CalendarPart,
    Product,
    Words,
    Curve,
    CodeLevels,
    ManyCodes,
    Pair,
)
_BY_TAG = {each.tag: each for each in TERM_TYPES}


def write_term(term: Term) -> dict[str, Any]:
    return {"type": term.tag, **term.to_json()}


def read_term(data: Any) -> Term:
    tag = field(data, "type", str)
    require(tag in _BY_TAG, f"a term is of the unknown type {tag!r}")
    return _BY_TAG[tag].from_json(data)
