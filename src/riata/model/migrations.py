"""Bring the document of an older model file up to the current format. Nothing is trusted."""

import math
from typing import Any

from riata.json_checks import field
from riata.model.explaining import shown_terms
from riata.model.intervals import Spread
from riata.model.predictor import Predictor
from riata.recipe.target_scale import TargetScale

Document = dict[str, Any]


def from_format_1(document: Document) -> Document:
    """Format 1 knew no scale but the logarithm, and listed features and products, not terms."""
    bounds = field(document, "log_range", list, type(None))
    scale = TargetScale().to_json()
    if bounds is not None:
        scale |= {"kind": "logarithm", "bounds": bounds}
    recipe = field(document, "recipe", dict)
    terms = [_term(feature) for feature in field(recipe, "features", list)]
    terms += [{"type": "product", "factors": each} for each in field(recipe, "products", list)]
    unknown: Document = {
        "interval_spread": Spread().to_json(),
        "interval_widening": None,
        "term_means": {},
        "reference": None,
        "written": {},
    }
    absent = dict.fromkeys(["event", "exposure", "power", "plain", "time"])
    unknown["summary"] = absent | field(document, "summary", dict)
    return document | unknown | {"target_scale": scale, "recipe": recipe | {"terms": terms}}


def estimated_terms(predictor: Predictor, importance: dict[str, float]) -> list[Document] | None:
    """The summary's terms, from each design column's effect, as if those were uncorrelated."""
    if predictor.weighted is None:
        return None
    recipe, terms = predictor.recipe, []
    for term in shown_terms(predictor).values():
        names = (name for place in term.places for name in recipe.names[recipe.spans[place]])
        terms.append(term.listed(math.hypot(*(importance.get(name, 0.0) for name in names))))
    return sorted(terms, key=lambda term: -term["effect"])


def _term(feature: Any) -> Document:
    kind = field(feature, "kind", str)
    changes: dict[str, Document] = {
        "number": {"type": "number"},
        "boolean": {"type": "boolean"},
        "text": {"type": "category", "format_1": True},
        "date": {"type": "trend", "held": True},
    }
    return feature | changes.get(kind, {"type": "calendar", "part": kind})
