"""A linear model's terms as a person reads them, and each one's share of each prediction."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.errors import InputError
from riata.model.predictor import Predictor
from riata.recipe.columns import Columns
from riata.recipe.target_scale import Logarithm

BASE = "base"


class ShownTerm(NamedTuple):
    """The recipe's terms of one name, such as a number's straight line and its bends.

    Their weights can stand in for one another, so only their sum means anything.
    """

    name: str
    kind: str
    columns: tuple[str, ...]
    places: tuple[int, ...]  # in the recipe

    def listed(self, effect: float) -> dict[str, Any]:
        """As a summary has it."""
        return {"name": self.name, "kind": self.kind, "columns": [*self.columns], "effect": effect}


def shown_terms(predictor: Predictor) -> dict[str, ShownTerm]:
    """Those that have a weight, by name."""
    if (weighted := predictor.weighted) is None:
        raise InputError(
            "Only a linear model is a sum of terms, and this one is of neighbours or a tree. "
            "Fit a linear one to explain its predictions."
        )
    recipe = predictor.recipe
    names: dict[tuple[str, tuple[str, ...]], str] = {}
    for term, name in zip(recipe.terms, recipe.term_names, strict=True):
        names.setdefault((term.name, term.sources), name)
    shown: dict[str, ShownTerm] = {}
    for place, (term, _) in weighted.in_use.items():
        name = names[term.name, term.sources]
        first = shown.get(name, ShownTerm(name, term.kind, term.sources, ()))
        kind = term.kind if first.kind == "linear" else first.kind
        shown[name] = first._replace(kind=kind, places=(*first.places, place))
    return shown


def contributions(predictor: Predictor, terms: list[ShownTerm], columns: Columns) -> Floats:
    """(terms, rows): what each adds, on the scale that was fitted."""
    assert predictor.weighted is not None
    row_of = {place: row for row, term in enumerate(terms) for place in term.places}
    added = np.zeros((len(terms), columns.height))
    for place, values in predictor.weighted.contributions(columns):
        added[row_of[place]] += values
    return added


class Explainer:
    """Each term is measured from its mean in training, and the base is the rest."""

    def __init__(self, predictor: Predictor, means: Mapping[str, float]) -> None:
        shown = shown_terms(predictor)
        self._predictor = predictor
        self._terms = [shown[name] for name in {**means, **shown} if name in shown]
        self._means = np.array([means.get(term.name, 0.0) for term in self._terms])

    def names(self, *taken: str) -> list[str]:
        """Of the columns, the base first. A term gives way to it, and to the names `taken`."""
        used, names = {BASE, *taken, *(term.name for term in self._terms)}, [BASE]
        for term in self._terms:
            name = term.name
            while name in used and (name != term.name or name in (BASE, *taken)):
                name += "_term"
            names.append(name)
        return names

    def shares(self, columns: Columns, values: Floats) -> list[Floats]:
        """For each name, a column. `values` are the predictor's."""
        predictor, scale = self._predictor, self._predictor.scale
        assert predictor.weighted is not None
        base = np.full(columns.height, predictor.weighted.intercept + self._means.sum())
        if (offsets := scale.offsets(columns)) is not None:
            base += offsets
        if isinstance(scale, Logarithm):
            base += np.log(scale.correction) + (scale.held(values, scale.room(columns)) - values)
        return [base, *(contributions(predictor, self._terms, columns) - self._means[:, None])]
