"""The ten standard workloads, and the seeded generators that they are made from."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import sparse

N_ALPHAS = 100
N_FOLDS = 10
DATA = Path(os.environ.get("RIATA_DATA", Path(__file__).parents[2] / "shared" / "data"))

Matrix = Any  # a NumPy array or a SciPy CSC matrix
Columns = Callable[[Generator, int, int], Matrix]


class Workload(NamedTuple):
    X: Matrix
    y: np.ndarray
    l1_ratio: float
    alphas: np.ndarray
    folds: np.ndarray  # each row's fold, from 0


class Recipe(NamedTuple):
    n: int
    p: int
    columns: Columns
    true_size: int
    l1_ratio: float
    depth: float  # last alpha / first alpha

    def planted(self, scale: float) -> tuple[Matrix, np.ndarray, Generator]:
        """X, with both sides shrunk by `scale`, though not below 50; a signal of unit variance;
        and the generator, for the noise."""
        rng = np.random.default_rng(0)
        n, p = (max(round(side * scale), min(side, 50)) for side in (self.n, self.p))
        X = self.columns(rng, n, p)
        truth = np.zeros(p)
        chosen = rng.choice(p, min(self.true_size, p), replace=False)
        truth[chosen] = rng.standard_normal(chosen.size)
        return X, standardised(X @ truth), rng

    def build(self, scale: float = 1.0) -> Workload:
        X, signal, rng = self.planted(scale)
        y = np.sqrt(3) * signal + rng.standard_normal(len(signal))
        return workload(X, standardised(y), self.l1_ratio, self.depth)


def standardised(values: np.ndarray) -> np.ndarray:
    """Give each column mean 0 and variance 1, in place."""
    values -= values.mean(axis=0)
    values /= values.std(axis=0)
    return values


def autoregressive(correlation: float, rng: Generator, n: int, p: int) -> np.ndarray:
    """Normal columns, each correlated with the one before."""
    columns = rng.standard_normal((p, n))
    if correlation:
        for j in range(1, p):
            columns[j] = correlation * columns[j - 1] + np.sqrt(1 - correlation**2) * columns[j]
    return standardised(np.ascontiguousarray(columns.T))


def factors(count: int, share: float, rng: Generator, n: int, p: int) -> np.ndarray:
    """Columns that owe `share` of their variance to `count` common factors."""
    loadings = rng.standard_normal((count, p))
    loadings *= np.sqrt(share) / np.linalg.norm(loadings, axis=0)
    X = rng.normal(scale=np.sqrt(1 - share), size=(n, p))
    X += rng.standard_normal((n, count)) @ loadings
    return standardised(X)


def scattered(density: float, rng: Generator, n: int, p: int) -> Matrix:
    """Normal values in a random fraction of the cells."""
    cells = rng.choice(n * p, round(density * n * p), replace=False)
    return _unit_mean_square(rng.standard_normal(cells.size), cells // p, cells % p, (n, p))


def words(per_row: int, rng: Generator, n: int, p: int) -> Matrix:
    """Counts of words whose frequency is 1 / (rank + 10)."""
    frequency = 1 / (np.arange(1, p + 1) + 10)
    drawn = rng.choice(p, n * per_row, p=frequency / frequency.sum())
    return _unit_mean_square(np.ones(drawn.size), np.repeat(np.arange(n), per_row), drawn, (n, p))


def one_hot(count: int, rng: Generator, n: int, p: int, *, nested: bool = False) -> Matrix:
    """Indicators for every level of `count` factors; nested ones split each level in ten."""
    shares = 10.0 ** np.arange(count) if nested else np.ones(count)
    sizes = np.maximum(p * shares / shares.sum(), 1).astype(int)
    position = rng.random((n, 1 if nested else count))
    levels = (position * sizes).astype(int) + np.cumsum(sizes) - sizes
    rows = np.repeat(np.arange(n), count)
    return _unit_mean_square(np.ones(rows.size), rows, levels.ravel(), (n, p))


independent = partial(autoregressive, 0.0)

SYNTHETIC = {
    "small": Recipe(5_000, 12, partial(factors, 3, 0.7), 6, 1.0, 1e-4),
    "tall": Recipe(200_000, 100, partial(autoregressive, 0.5), 20, 1.0, 1e-4),
    "tall-correlated": Recipe(20_000, 500, partial(factors, 10, 0.9), 50, 0.5, 1e-4),
    "square": Recipe(2_000, 2_000, partial(autoregressive, 0.5), 100, 1.0, 1e-2),
    "wide": Recipe(200, 20_000, independent, 20, 1.0, 1e-2),
    "wide-correlated": Recipe(500, 10_000, partial(factors, 10, 0.7), 50, 0.5, 1e-2),
    "sparse": Recipe(10_000, 50_000, partial(scattered, 0.002), 200, 1.0, 5e-2),
    "text": Recipe(20_000, 100_000, partial(words, 75), 500, 1.0, 5e-2),
}
# The file, whose last column is the target, and the l1_ratio.
PUBLIC = {"wheat": ("wide/wheat.csv", 1.0), "riboflavin": ("wide/riboflavin.csv.gz", 0.5)}
NAMES = (*SYNTHETIC, *PUBLIC)


def available(name: str) -> bool:
    return name in SYNTHETIC or (DATA / PUBLIC[name][0]).exists()


def load(name: str, scale: float = 1.0) -> Workload:
    """One standard workload. `scale` shrinks the synthetic ones, for a quick trial."""
    if name in SYNTHETIC:
        return SYNTHETIC[name].build(scale)
    file, l1_ratio = PUBLIC[name]
    table = np.loadtxt(DATA / file, delimiter=",", skiprows=1)
    X, y = (standardised(part.copy()) for part in (table[:, :-1], table[:, -1]))
    return workload(X, y, l1_ratio, 1e-2)


def alpha_grid(X: Matrix, y: np.ndarray, l1_ratio: float, depth: float) -> np.ndarray:
    """Alphas from the smallest that selects no column down to `depth` times that."""
    first = np.abs(X.T @ (y - y.mean())).max() / (len(y) * l1_ratio)
    return first * np.geomspace(1, depth, N_ALPHAS)


def workload(X: Matrix, y: np.ndarray, l1_ratio: float, depth: float) -> Workload:
    order = np.random.RandomState(0).permutation(len(y))
    folds = np.empty(len(y), dtype=int)
    for label, rows in enumerate(np.array_split(order, N_FOLDS)):
        folds[rows] = label
    return Workload(X, y, l1_ratio, alpha_grid(X, y, l1_ratio, depth), folds)


def _unit_mean_square(
    values: np.ndarray, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> Matrix:
    X = sparse.csc_matrix((values, (rows, columns)), shape=shape)
    mean_squares = np.asarray(X.power(2).mean(axis=0)).ravel()
    X.data /= np.repeat(np.sqrt(mean_squares), np.diff(X.indptr))
    return X
