"""What moves a linear model's predictions, term by term, and how surely."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.compute.threads import serial_blas
from riata.diagnostics.statistics import beyond_chance, standardized
from riata.errors import InputError
from riata.recipe.profile import as_block, as_floats
from riata.report.effects.profiles import Profiles
from riata.report.effects.statements import Statement, statements
from riata.report.effects.uncertainty import RESAMPLES, bootstrap_refits, selects
from riata.report.subjects import NothingToDraw, evidence_of

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel

PARTNERS_ABOVE = 0.7
_CELLS_IN_CACHE = 2**17


class Driver(NamedTuple):
    """One of the summary's terms."""

    name: str
    kind: str
    effect: float  # the SD, over the rows, of what it adds on the scale that was fitted
    statements: list[Statement]
    selected: float | None  # the share of the refits that kept it, if there were any

    @property
    def is_clear(self) -> bool:
        return not self.statements or any(each.is_clear for each in self.statements)

    @property
    def sign(self) -> int:
        """1 if a higher value raises the prediction, -1 if it lowers it, and otherwise 0."""
        directions = {each.direction for each in self.statements} - {0}
        return directions.pop() if len(directions) == 1 else 0


class Frequencies(NamedTuple):
    shares: dict[str, float]  # by column: of the refits, those that kept any of its weights
    resamples: int


def drivers(profiles: Profiles, most: int) -> list[Driver]:
    """The leading terms, the largest effect first."""

    def selected(name: str) -> float | None:
        if (refits := profiles.draws.refits) is None:
            return None
        own = np.hstack([refits[:, span] for _, span in profiles.parts(name)])
        return float(own.any(axis=1).mean())

    return [
        Driver(name, term["kind"], term["effect"], statements(profiles, name), selected(name))
        for term in profiles.model.contents.summary["terms"][:most]
        if profiles.has(name := term["name"])
    ]


def unused_columns(model: FittedModel) -> list[str]:
    """Those that the model could have used, and that have no weight in any term."""
    summary = model.contents.summary
    accounted = {name for term in summary["terms"] for name in term["columns"]}
    accounted.update(summary["dropped"])
    return [name for name in model.contents.features if name not in accounted]


def selection_frequencies(
    model: FittedModel, resamples: int = RESAMPLES, *, seed: int = 0
) -> Frequencies:
    """How often each column is kept when the model is refitted to bootstrap samples of its rows.

    The penalty stays as chosen.
    """
    recipe = evidence_of(model).recipe
    if not selects(model):
        raise NothingToDraw("Only the lasso and the elastic net select columns.")
    if resamples < 1:
        raise InputError(f"resamples must be at least 1, not {resamples}.")
    refits, columns = bootstrap_refits(model, resamples, seed), defaultdict(list)
    for j, sources in enumerate(recipe.sources):
        columns[" × ".join(sources)].append(j)
    shares = {name: float(refits[:, own].any(axis=1).mean()) for name, own in columns.items()}
    return Frequencies(shares, resamples)


def partners(model: FittedModel, names: Sequence[str]) -> dict[str, list[tuple[str, float]]]:
    """For those of `names` that are numbers, the other numbers that they are correlated with."""
    evidence = evidence_of(model)
    numbers = [each.source for each in evidence.recipe.numbers.terms if each.varies]
    position = {name: j for j, name in enumerate(numbers)}
    asked = [name for name in names if name in position]
    counted = evidence.rows.weights > 0
    rows = int(counted.sum())
    if not (asked and rows):
        return {}

    def scaled(columns: list[str]) -> Floats:
        block = as_block(as_floats(evidence.rows.frame, columns))
        return standardized(block if counted.all() else block[counted])

    own, step = scaled(asked).T, _CELLS_IN_CACHE // rows + 1
    with serial_blas:
        starts = range(0, len(numbers), step)
        correlations = np.hstack([own @ scaled(numbers[at : at + step]) for at in starts])
    found = {}
    for name, row in zip(asked, correlations, strict=True):
        close = np.flatnonzero(np.abs(row) >= PARTNERS_ABOVE)
        found[name] = [
            (numbers[j], float(row[j]))
            for j in close[np.argsort(-np.abs(row[close]))]
            if j != position[name] and beyond_chance(row[j] ** 2, 1, rows, len(numbers) / 100)
        ]
    return found


def spreads(block: Any, weights: Floats) -> Floats:
    """The weighted SD of each column of an array or a sparse matrix."""
    shares = weights / (weights.sum() or 1.0)
    means = shares @ block
    if isinstance(block, np.ndarray):
        return np.sqrt(shares @ (block - means) ** 2)
    return np.sqrt(np.maximum(shares @ block.power(2) - means**2, 0.0))
