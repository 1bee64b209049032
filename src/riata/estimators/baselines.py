"""Nearest neighbours and the regression tree as scikit-learn estimators."""

import math
from numbers import Integral
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from riata.arrays import Floats
from riata.baselines.neighbors import Neighbors
from riata.baselines.tree import grow
from riata.compute.threads import limit_threads
from riata.errors import InputError
from riata.estimators.base import Regressor


def _whole(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}, but must be a whole number, at least {least}.")
    return int(value)


def _row_count(name: str, value: Any, least: int, rows: int) -> int:
    """A number of rows, which a float between 0 and 1 gives as a share."""
    if isinstance(value, float) and 0 < value <= 1:
        return max(least, math.ceil(value * rows))
    return _whole(name, value, least)


class KNeighborsRegressor(Regressor):
    """The mean target of the nearest rows, by Euclidean distance, exact at any offset or scale.

    Rows tied at the edge share its weight, so their order never matters. `weights="distance"`
    weighs each neighbour by the inverse of its distance.
    """

    def __init__(
        self, n_neighbors: int = 5, *, weights: str = "uniform", n_jobs: int | None = None
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        _whole("n_neighbors", self.n_neighbors, 1)
        if self.weights not in ("uniform", "distance"):
            raise InputError(f"weights is {self.weights!r}, but must be 'uniform' or 'distance'.")
        X, Y, _ = self._training_data(X, y, None)
        targets = Y[:, 0] if self._flat_target else Y
        self.neighbors_ = Neighbors(X, targets, by_distance=self.weights == "distance")
        self.n_samples_fit_ = len(X)
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self, "neighbors_")
        X = self._query_data(X)
        if self.n_neighbors > self.n_samples_fit_:
            raise InputError(
                f"n_neighbors is {self.n_neighbors}, but only {self.n_samples_fit_} rows were "
                "fitted. Ask for fewer neighbours."
            )
        with limit_threads(self.n_jobs):
            return self.neighbors_.predict(X, [self.n_neighbors])[:, 0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class DecisionTreeRegressor(Regressor):
    """A variance-reduction tree in float64, exact at any offset or scale.

    Of equally good splits it takes the first column and the lowest threshold, so `random_state` is
    accepted and unused.
    """

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        random_state: Any = None,
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        X, Y, weights = self._training_data(X, y, sample_weight, check_finite=False)
        depth = None if self.max_depth is None else _whole("max_depth", self.max_depth, 0)
        leaf = _row_count("min_samples_leaf", self.min_samples_leaf, 1, len(X))
        split = _row_count("min_samples_split", self.min_samples_split, 2, len(X))
        self.tree_ = grow(X, Y[:, 0], weights, depth, leaf, split)
        self.feature_importances_ = self.tree_.importances
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self, "tree_")
        return self.tree_.predict(self._query_data(X))[:, 0]

    def get_depth(self) -> int:
        check_is_fitted(self, "tree_")
        return self.tree_.depth

    def get_n_leaves(self) -> int:
        check_is_fitted(self, "tree_")
        return self.tree_.leaves
