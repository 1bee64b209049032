"""The learners that linear models are measured against: the mean, neighbours and a tree."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from riata.arrays import Floats, Ints, as_dense
from riata.baselines.neighbors import Neighbors
from riata.baselines.tree import Tree, grow
from riata.selection.scaling import Scaling
from riata.selection.search import Learner
from riata.solvers.samples import RowSample, Sample
from riata.solvers.solution import Path

_NEIGHBORS = np.array([50, 40, 30, 25, 20, 15, 12, *range(10, 0, -1)])
_DEEPEST = 20


class MeanLearner(Learner):
    """The intercept-only model, fitted as a `Path` of one model with no columns."""

    def __init__(self) -> None:
        self.candidates = {}

    def fit(self, train: Sample) -> Path:
        problem, zero = train.problem(True), np.zeros(1)
        level, null = np.array([problem.target_mean]), problem.target_spread() ** 2 / 2
        none = np.empty(0, np.intp)
        return Path(zero, zero, none, np.empty((1, 0)), problem.mean, level, np.zeros(1, int), null)

    def errors(self, family: Path, test: Sample) -> Floats:
        return test.squared_errors(family)


@dataclass(frozen=True, eq=False)
class NeighborsModel:
    """The mean target of the k nearest training rows, once columns are divided by `scales`."""

    X: Floats
    y: Floats
    weights: Floats
    scales: Floats
    k: int

    def predict(self, X: Floats, ks: Ints | None = None) -> Floats:
        """(rows, len(ks)); by default one column, for `k`."""
        return self._search.predict(self._scaled(X), [self.k] if ks is None else ks)

    def to_json(self) -> dict[str, Any]:
        arrays = {"rows": self.X, "targets": self.y, "weights": self.weights, "scales": self.scales}
        return {"neighbors": self.k} | {key: each.tolist() for key, each in arrays.items()}

    @cached_property
    def _search(self) -> Neighbors:
        return Neighbors(self._scaled(self.X), self.y, self.weights)

    @cached_property
    def _origin(self) -> Floats:
        # Dividing a timestamp would round away the seconds between rows.
        return np.where(self.scales == 1, 0.0, self.X.min(axis=0))

    def _scaled(self, X: Floats) -> Floats:
        return (X - self._origin) / self.scales


class NeighborsLearner(Learner):
    """Scores every candidate k from one search for the largest."""

    def __init__(self, scaling: Scaling, rows: int, k: int | None = None) -> None:
        self._scaling = scaling
        self._ks = _NEIGHBORS[max(rows // 2, 1) >= _NEIGHBORS] if k is None else np.array([k])
        self.candidates = {"neighbors": self._ks}

    def fit(self, train: Sample) -> tuple[RowSample, Floats]:
        # Only a reference to the rows, so that the folds do not each hold a copy.
        return train.rows(), self._scaling.scales(train)

    def model(self, family: tuple[RowSample, Floats], index: int) -> NeighborsModel:
        rows, scales = family
        return NeighborsModel(*_arrays(rows), scales, int(self._ks[index]))

    def errors(self, family: tuple[RowSample, Floats], test: Sample) -> Floats:
        X, y, weights = _arrays(test.rows())
        return _squared_errors(self.model(family, 0).predict(X, self._ks), y, weights)


class TreeLearner(Learner):
    """Scores every candidate depth by truncating one tree, grown to the greatest."""

    def __init__(self, rows: int, depth: int | None = None) -> None:
        depths = range(1, min(rows, _DEEPEST + 1)) if depth is None else [depth]
        self._depths = np.array(depths)
        self.candidates = {"max_depth": self._depths}

    def fit(self, train: Sample) -> Tree:
        return grow(*_arrays(train.rows()), max_depth=int(self._depths[-1]))

    def model(self, family: Tree, index: int) -> Tree:
        return family.pruned(int(self._depths[index]))

    def errors(self, family: Tree, test: Sample) -> Floats:
        X, y, weights = _arrays(test.rows())
        return _squared_errors(family.predict(X, self._depths), y, weights)


def _arrays(rows: RowSample) -> tuple[Floats, Floats, Floats]:
    X = as_dense(rows.matrix.values[rows.indices])
    return X, rows.y[rows.indices], rows.row_weights()[rows.indices]


def _squared_errors(predicted: Floats, y: Floats, weights: Floats) -> Floats:
    return weights @ (y[:, None] - predicted) ** 2 / weights.sum()
