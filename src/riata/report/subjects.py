"""What the report and the plots need of a model and of a comparison."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.errors import InputError

if TYPE_CHECKING:
    from riata.model.evidence import Evidence
    from riata.model.fitted import FittedModel

Summary = Mapping[str, Any]

_BRACKETS = re.compile(r"\s*(\([^()]*\)|\[[^\[\]]*\])")


class NothingToDraw(InputError):
    """The model lacks what a plot shows. The report leaves such a plot out."""


def evidence_of(model: FittedModel) -> Evidence:
    if model.evidence is None:
        raise NothingToDraw("A loaded model keeps none of its rows. Fit it again to see this.")
    return model.evidence


class Predictions(NamedTuple):
    """Of the sampled rows that count and that have one, in file order."""

    numbers: Ints
    actual: Floats
    predicted: Floats
    weights: Floats
    held_out: bool


def predictions(model: FittedModel) -> Predictions:
    """Out of fold where there were folds, and otherwise by the final model."""
    rows = evidence_of(model).rows
    held_out = bool(np.isfinite(rows.out_of_fold).any())
    predicted = rows.out_of_fold if held_out else rows.fitted
    kept = np.isfinite(predicted) & (rows.weights > 0)
    if not kept.any():
        raise NothingToDraw("None of the sampled rows has any weight.")
    return Predictions(
        rows.numbers[kept], rows.y[kept], predicted[kept], rows.weights[kept], held_out
    )


def shortened(text: str, most: int) -> str:
    """Cut from the middle: the levels of one category differ only at the end."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def abridged(term: str, most: int) -> str:
    """A term's name. Remarks in brackets go first, and each column of a pair keeps its share."""
    if len(term) <= most:
        return term
    columns = [_BRACKETS.sub("", each).strip() or each for each in term.split(" × ", 1)]
    room = most - 3 * (len(columns) - 1)
    longest = max(room // len(columns), room - min(map(len, columns)) if columns[1:] else 0)
    return " × ".join(shortened(each, longest) for each in columns)


def strongest(
    coefficients: Mapping[str, float], strength: Mapping[str, float], few: int, most: int
) -> list[str]:
    """All the names if there are `few`, or else the `most` strongest whose weight is not zero."""
    if len(coefficients) <= few:
        return list(coefficients)
    kept = [name for name, value in coefficients.items() if value]
    return sorted(kept, key=lambda name: -abs(strength.get(name) or 0.0))[:most]
