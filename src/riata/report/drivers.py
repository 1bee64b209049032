"""What moves a linear model's predictions, by original column, and how surely."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.compute.threads import parallel_map, serial_blas
from riata.diagnostics.statistics import beyond_chance, standardized
from riata.errors import InputError
from riata.recipe.profile import as_block, as_floats
from riata.report.subjects import NothingToDraw, evidence_of

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel

RESAMPLES = 50
PARTNERS_ABOVE = 0.7
_CELLS_IN_CACHE = 2**17

_FEWEST_RESAMPLES = 10
# Work is counted in cells read. These are about half a second and a second and a half of one core.
_USUAL_WORK, _MOST_WORK = 1.25e8, 4e8
_PRODUCTS_A_CELL = 40  # among the selected columns, which take as long as reading one cell
_HUBER_ROUNDS = 10


class Driver(NamedTuple):
    name: str  # of an original column, or of a product of several
    effect: float  # the SD, over the rows, of what it adds to the prediction
    sign: int  # of a number's slope; 0 where no one direction applies
    terms: dict[str, float]  # its coefficients that are not zero, the most important first


class Frequencies(NamedTuple):
    shares: dict[str, float]  # by driver: of the refits, those that kept any of its terms
    resamples: int


def _columns_by_driver(model: FittedModel) -> dict[str, list[int]]:
    columns = defaultdict(list)
    for j, sources in enumerate(model.contents.predictor.recipe.sources):
        columns[" × ".join(sources)].append(j)
    return columns


def drivers(model: FittedModel) -> list[Driver]:
    """The columns that the model uses, the largest effect first."""
    summary = model.contents.summary
    if not summary.get("importance"):
        raise NothingToDraw(f"A {summary['model']} model has no weights. Fit a linear one.")
    names = model.contents.predictor.recipe.names
    coefs = np.array([summary["coefficients"][name] for name in names], np.float64)
    sizes = np.array([abs(summary["importance"][name] or 0.0) for name in names])
    used = {
        name: sorted(kept, key=lambda j: -sizes[j])
        for name, columns in _columns_by_driver(model).items()
        if (kept := [j for j in columns if coefs[j]])
    }
    joint = [columns for columns in used.values() if len(columns) > 1]
    design = None
    if joint and model.evidence is not None:
        rows = model.evidence.rows
        design = model.contents.predictor.recipe.matrix(rows.frame)

    def effect(columns: list[int]) -> float:
        if len(columns) == 1 or design is None:
            return math.hypot(*sizes[columns])  # without the rows, as if its terms were unrelated
        return float(spreads((design[:, columns] @ coefs[columns])[:, None], rows.weights)[0])

    def sign(name: str, columns: list[int]) -> int:
        own = [j for j in columns if names[j] != f"{name} missing"]
        return int(np.sign(coefs[own[0]])) if [names[j] for j in own] == [name] else 0

    found = [
        Driver(name, effect(of), sign(name, of), {names[j]: float(coefs[j]) for j in of})
        for name, of in used.items()
    ]
    return sorted(found, key=lambda driver: -driver.effect)


def spreads(block: Any, weights: Floats) -> Floats:
    """The weighted SD of each column of an array or a sparse matrix."""
    shares = weights / (weights.sum() or 1.0)
    means = shares @ block
    if isinstance(block, np.ndarray):
        return np.sqrt(shares @ (block - means) ** 2)
    return np.sqrt(np.maximum(shares @ block.power(2) - means**2, 0.0))


def selects(model: FittedModel) -> bool:
    """Whether the model leaves columns out, and can be refitted to see which."""
    return bool(model.evidence and model.evidence.refit and model.contents.summary["l1_ratio"])


def affordable_resamples(model: FittedModel) -> int:
    """As many refits as a report can wait for, or 0 if those would be too few to mean much.

    It goes by size and never by a clock, so that the same run gives the same page.
    """
    summary, recipe = model.contents.summary, model.contents.predictor.recipe
    width = recipe.cells_a_row if recipe.sparse else len(recipe.names)
    selected = sum(map(bool, summary["coefficients"].values()))
    work = len(evidence_of(model).rows.y) * (width + selected**2 / _PRODUCTS_A_CELL)
    if summary["loss"] == "huber":
        work *= _HUBER_ROUNDS
    if work * _FEWEST_RESAMPLES > _MOST_WORK:
        return 0
    return max(_FEWEST_RESAMPLES, min(RESAMPLES, int(_USUAL_WORK / work)))


def selection_frequencies(
    model: FittedModel, resamples: int = RESAMPLES, *, seed: int = 0
) -> Frequencies:
    """How often each column is kept when the model is refitted to bootstrap samples of its rows.

    The penalty stays as chosen.
    """
    evidence = evidence_of(model)
    refit, weights = evidence.refit, evidence.rows.weights
    if refit is None or not selects(model):
        raise NothingToDraw("Only the lasso and the elastic net select columns.")
    if resamples < 1:
        raise InputError(f"resamples must be at least 1, not {resamples}.")
    counted: Ints = np.flatnonzero(weights > 0)
    columns = _columns_by_driver(model)
    owners = np.empty(len(model.contents.predictor.recipe.names), np.intp)
    for position, own in enumerate(columns.values()):
        owners[own] = position

    def selected(number: int) -> Bools:
        drawn = np.random.default_rng([seed, number]).choice(counted, len(counted))
        coefs = refit(weights * np.bincount(drawn, minlength=len(weights)))
        return np.bincount(owners[coefs != 0], minlength=len(columns)) > 0

    # The first refit builds the design matrix, which the threads then share.
    kept = [selected(0), *parallel_map(selected, range(1, resamples))]
    return Frequencies(dict(zip(columns, np.mean(kept, axis=0).tolist(), strict=True)), len(kept))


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
