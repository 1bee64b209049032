"""Shapes that nobody tuned for: riata.path beside glmnet, worst ratio first.

The ratio is against glmnet at thresh = 1e-13, an accuracy nearer to riata's; its default is
shown too. A run of glmnet that passes the budget and three times riata's time is cut off.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from benchmarks import layout
from benchmarks.check import Problem
from benchmarks.contest import Result, contest
from benchmarks.timing import Effort, command_line
from benchmarks.workloads import (
    Columns,
    Recipe,
    alpha_grid,
    autoregressive,
    factors,
    independent,
    one_hot,
    scattered,
)

CONTESTANTS = ("riata", "glmnet-tight", "glmnet")


class Shape(NamedTuple):
    name: str
    n: int
    p: int
    columns: Columns = independent
    l1_ratio: float = 1.0
    fortran: bool = False
    float32: bool = False
    weighted: bool = False
    standardize: bool = False

    def build(self, scale: float) -> Problem:
        depth = 1e-4 if self.n > self.p else 1e-2
        true_size = max(min(self.p // 2, self.n // 10, 50), 1)
        data = Recipe(self.n, self.p, self.columns, true_size, self.l1_ratio, depth).build(scale)
        rng = np.random.default_rng(1)
        X, (n, p) = data.X, data.X.shape
        if self.standardize:
            X = (X + rng.normal(size=p)) * rng.lognormal(size=p)  # undone by standardising
        if not sparse.issparse(X):
            X = X.astype(np.float32 if self.float32 else np.float64, "F" if self.fortran else "C")
        alphas = alpha_grid(data.X, data.y, self.l1_ratio, depth)
        weights = rng.exponential(size=n) if self.weighted else None
        return Problem(data._replace(X=X, alphas=alphas), weights, self.standardize)


def chain(correlation: float) -> Columns:
    return partial(autoregressive, correlation)


SHAPES = (
    Shape("tiny", 20, 5),
    Shape("tiny wide", 20, 1_000),
    Shape("one column", 10_000, 1),
    Shape("small square", 100, 100, chain(0.5)),
    Shape("million rows", 1_000_000, 10, chain(0.5)),
    Shape("tall, correlation 0.99", 10_000, 200, chain(0.99)),
    Shape("tall, l1_ratio 0.01", 10_000, 300, chain(0.5), 0.01),
    Shape("tall, Fortran", 100_000, 50, chain(0.5), fortran=True),
    Shape("tall, float32", 100_000, 50, chain(0.5), float32=True),
    Shape("tall, weights", 100_000, 50, chain(0.5), weighted=True),
    Shape("tall, standardised", 100_000, 50, chain(0.5), 0.5, standardize=True),
    Shape("nearly square, tall", 1_200, 1_000, chain(0.5)),
    Shape("nearly square, wide", 1_000, 1_200, chain(0.9), 0.5),
    Shape("many active", 1_500, 6_000),
    Shape("very wide", 100, 100_000),
    Shape("wide, correlation 0.99", 200, 5_000, chain(0.99)),
    Shape("wide, one factor 0.9", 200, 5_000, partial(factors, 1, 0.9)),
    Shape("wide, l1_ratio 0.1", 200, 5_000, chain(0.5), 0.1),
    Shape("wide, l1_ratio 0.01", 200, 5_000, chain(0.5), 0.01),
    Shape("wide, Fortran", 300, 10_000, chain(0.5), fortran=True),
    Shape("wide, float32", 300, 10_000, chain(0.5), float32=True),
    Shape("wide, weights", 300, 10_000, chain(0.5), weighted=True),
    Shape("wide, standardised", 300, 10_000, chain(0.5), 0.5, standardize=True),
    Shape("sparse tall, 1%", 100_000, 500, partial(scattered, 0.01)),
    Shape("sparse, 20%", 500, 5_000, partial(scattered, 0.2)),
    Shape("sparse, 1%", 2_000, 10_000, partial(scattered, 0.01)),
    Shape("sparse, 0.1%", 5_000, 20_000, partial(scattered, 0.001)),
    Shape("sparse, l1_ratio 0.1, weights", 1_000, 10_000, partial(scattered, 0.01), 0.1,
          weighted=True),
    Shape("one-hot, 10 factors", 20_000, 500, partial(one_hot, 10)),
    Shape("one-hot, 2 factors", 20_000, 3_000, partial(one_hot, 2), 0.5),
    Shape("one-hot, 3 nested factors", 20_000, 3_330, partial(one_hot, 3, nested=True)),
)  # fmt: skip


def measure(problem: Problem, effort: Effort) -> list[Result]:
    with contest(problem) as arena:
        ours, _ = arena.run("riata", "path", effort)
        limit = max(effort.budget, 3 * (ours.seconds or 0))
        return [ours, *(arena.run(name, "path", effort, limit)[0] for name in CONTESTANTS[1:])]


def ratio(ours: Result, peer: Result) -> float | None:
    return peer.seconds / ours.seconds if ours.exact and ours.seconds and peer.seconds else None


def cells(ours: Result, peer: Result) -> list[str]:
    found = ratio(ours, peer)
    bound = "over " if found and peer.status == "cut off" else ""
    return [str(peer), layout.gap(peer.gap), bound + layout.times(found)]


def main() -> None:
    parser = command_line(__doc__, repeats=2, budget=2.0)
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="parts of names")
    options = parser.parse_args()
    shapes = [shape for shape in SHAPES if any(text in shape.name for text in options.only)]
    if not shapes:
        parser.error("--only matches none of: " + "; ".join(shape.name for shape in SHAPES))
    rows = []
    for shape in shapes:
        problem = shape.build(options.scale)
        ours, tight, loose = measure(problem, Effort(options.repeats, options.budget))
        layout.progress(f"{shape.name}: riata {ours}, glmnet {tight}, at its default {loose}")
        described = [shape.name, "{:,} x {:,}".format(*problem.X.shape), f"{shape.l1_ratio:g}"]
        measured = [str(ours), layout.gap(ours.gap), *cells(ours, tight), *cells(ours, loose)]
        rows.append((ratio(ours, tight) or 0, described + measured))
    header = ["Shape", "n x p", "l1_ratio", "riata", "Gap"]
    header += ["glmnet 1e-13", "Gap", "Ratio", "glmnet default", "Gap", "Ratio"]
    print(layout.table(header, [row for _, row in sorted(rows)]))
    print(layout.machine({"glmnet": loose.version}))


if __name__ == "__main__":
    main()
