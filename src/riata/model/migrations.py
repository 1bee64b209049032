"""Bring the document of an older model file up to the current format. Nothing is trusted."""

from typing import Any

from riata.json_checks import field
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
    return document | {"target_scale": scale, "recipe": recipe | {"terms": terms}}


def _term(feature: Any) -> Document:
    kind = field(feature, "kind", str)
    changes: dict[str, Document] = {
        "number": {"type": "number"},
        "boolean": {"type": "boolean"},
        "text": {"type": "category"},
        "date": {"type": "trend", "held": True},
    }
    return feature | changes.get(kind, {"type": "calendar", "part": kind})
