"""Everyday work, from a single fit to a whole process, beside what a user would otherwise run."""

import argparse
import sys
import tempfile
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import riata
from benchmarks import layout, workloads
from benchmarks.check import EXACT, Answer, Problem
from benchmarks.contest import RUNNERS
from benchmarks.layout import NOTHING, duration
from benchmarks.timing import CORES, Effort, Usage, best_of, command_line, run_process, time_call

RIATA = Path(sys.executable).with_name("riata")
WINE = workloads.DATA.resolve() / "coursework" / "winequality-white.csv"


class Line(NamedTuple):
    work: str
    ours: str
    theirs: str = NOTHING
    ratio: str = NOTHING
    target: str = NOTHING
    verdict: str = NOTHING


def faster(work: str, ours: float, theirs: float, target: float | None) -> Line:
    line = Line(work, duration(ours), duration(theirs), layout.times(theirs / ours))
    if target is None:
        return line
    return line._replace(target=f"{target}x", verdict=layout.verdict(theirs / ours >= target))


def within(work: str, seconds: float, limit: float, theirs: float | None = None) -> Line:
    line = faster(work, seconds, theirs, None) if theirs else Line(work, duration(seconds))
    return line._replace(target=duration(limit), verdict=layout.verdict(seconds <= limit))


def megabytes(count: float) -> str:
    return f"{layout.figure(count / 1e6)} MB"


@dataclass
class Bench:
    """The options, a scratch folder, and the files that several measurements share."""

    effort: Effort
    scale: float
    folder: str

    def time(self, function: Callable, *arguments: Any, **keywords: Any) -> float:
        return time_call(partial(function, *arguments, **keywords), self.effort)

    def warm(self, function: Callable, *arguments: Any, **keywords: Any) -> float:
        """Like `time`, after a call that takes any compilation out of the budget."""
        function(*arguments, **keywords)
        return self.time(function, *arguments, **keywords)

    def process(self, *command: object) -> Usage:
        usages = []

        def run() -> float:
            usages.append(run_process(command, self.folder))
            return usages[-1].seconds

        best_of(run, self.effort)
        return min(usages)

    def arrays(self, n: int, p: int, *, shrink: bool = True) -> tuple[np.ndarray, np.ndarray]:
        rows = max(round(n * self.scale), 200) if shrink else n
        columns = partial(workloads.autoregressive, 0.5)
        return workloads.Recipe(rows, p, columns, min(p // 2, 20), 1.0, 1e-4).build()[:2]

    def frame(self, n: int, p: int) -> pl.DataFrame:
        X, y = self.arrays(n, p)
        return pl.DataFrame(X).with_columns(y=y)

    def csv(self, n: int, p: int) -> Path:
        file = Path(self.folder, f"{n}x{p}.csv")
        self.frame(n, p).write_csv(file, float_precision=6)
        return file

    @cached_property
    def small_csv(self) -> Path:
        return self.csv(5_000, 11)

    @cached_property
    def large_csv(self) -> Path:
        return self.csv(1_000_000, 50)


def single(bench: Bench) -> Iterator[Line]:
    """One fit on each standard workload, at the middle alpha of its grid."""
    for name in filter(workloads.available, workloads.NAMES):
        data = workloads.load(name, bench.scale)
        middle = len(data.alphas) // 2
        kind = "Lasso" if data.l1_ratio == 1 else "ElasticNet"
        options = {} if data.l1_ratio == 1 else {"l1_ratio": data.l1_ratio}
        ours, theirs = (
            getattr(library, kind)(alpha=data.alphas[middle], **options)
            for library in (riata, linear_model)
        )
        seconds = bench.warm(ours.fit, data.X, data.y), bench.time(theirs.fit, data.X, data.y)
        line = faster(f"{kind}, {name}", *seconds, 2)
        answer = Answer(np.array([middle]), np.array([ours.intercept_]), ours.coef_[None])
        gap = Problem(data).worst_gap(answer)
        yield line if gap <= EXACT else line._replace(verdict=f"gap {layout.gap(gap)}")


def latency(bench: Bench) -> Iterator[Line]:
    X, y = bench.arrays(100, 10, shrink=False)
    for kind in ("Lasso", "ElasticNet"):
        ours, theirs = (getattr(library, kind)(alpha=0.02) for library in (riata, linear_model))
        seconds = bench.warm(ours.fit, X, y)
        yield within(f"{kind}, 100 x 10", seconds, 1e-3, bench.time(theirs.fit, X, y))


def linear(bench: Bench) -> Iterator[Line]:
    kinds = {"LinearRegression": {}, "RidgeCV": {"alphas": np.geomspace(1e-3, 1e5, 100)}}
    for name in ("tall", "wide"):
        X, y, *_ = workloads.load(name, bench.scale)
        for kind, options in kinds.items():
            ours, theirs = (getattr(library, kind)(**options) for library in (riata, linear_model))
            seconds = bench.warm(ours.fit, X, y), bench.time(theirs.fit, X, y)
            yield faster(f"{kind}, {name}", *seconds, 2)


def searches(bench: Bench) -> Iterator[Line]:
    frame = bench.frame(5_000, 11)
    X, y = frame.drop("y").to_numpy(), frame["y"].to_numpy()
    neighbours = make_pipeline(StandardScaler(), KNeighborsRegressor())
    grids = {
        "tree": (DecisionTreeRegressor(), {"max_depth": range(1, 21)}),
        "knn": (neighbours, {"kneighborsregressor__n_neighbors": range(1, 31)}),
    }
    folds = KFold(10, shuffle=True, random_state=0)
    for model, (estimator, grid) in grids.items():
        search = GridSearchCV(
            estimator, grid, cv=folds, scoring="neg_mean_squared_error", n_jobs=CORES
        )
        ours = bench.warm(riata.fit, frame, model=model)
        theirs = bench.time(search.fit, X, y)
        yield faster(f"{model} by cross-validation, {len(y):,} x 11", ours, theirs, 3)


def descent(bench: Bench) -> Iterator[Line]:
    X, y = bench.arrays(506, 13, shrink=False)
    # So small a rate cannot converge early, which would flatter the time.
    model = riata.GradientDescentRegressor(learning_rate=1e-4, epochs=10_000, tol=0)

    def by_hand() -> None:
        weights, intercept = np.zeros(X.shape[1]), 0.0
        for _ in range(10_000):
            residual = y - intercept - X @ weights
            weights += 1e-4 * (residual @ X) / len(y)
            intercept += 1e-4 * residual.mean()

    seconds = bench.warm(model.fit, X, y)
    yield within("Descent, 506 x 13, 10,000 epochs (NumPy)", seconds, 0.02, bench.time(by_hand))


def _whole_processes(bench: Bench, file: Path, separator: str) -> tuple[Usage, Usage]:
    command = [RIATA, "fit", file, "--model", "elastic-net"]  # the model that the script fits
    run_process(command, bench.folder)  # compiles, if it must
    script = RUNNERS / "pandas_script.py"
    return bench.process(*command), bench.process(sys.executable, script, file, separator)


def wine(bench: Bench) -> Iterator[Line]:
    if not WINE.exists():
        yield Line("riata fit, wine", "no data")
        return
    ours, theirs = _whole_processes(bench, WINE, ";")
    yield faster("riata fit, wine", ours.seconds, theirs.seconds, 2.5)


def million(bench: Bench) -> Iterator[Line]:
    ours, theirs = _whole_processes(bench, bench.large_csv, ",")
    work = f"riata fit, {megabytes(bench.large_csv.stat().st_size)} CSV of 50 features"
    yield faster(work, ours.seconds, theirs.seconds, 10)
    saving = theirs.peak_bytes / ours.peak_bytes
    peaks = megabytes(ours.peak_bytes), megabytes(theirs.peak_bytes)
    yield Line("Its peak memory", *peaks, layout.times(saving), "2x", layout.verdict(saving >= 2))


def reading(bench: Bench) -> Iterator[Line]:
    from riata.reading.table import open_table

    def read(file: Path) -> None:
        table = open_table(file)
        for part in table.read(table.names).parts:
            part.load()

    seconds = bench.warm(read, bench.large_csv), bench.time(pl.read_csv, bench.large_csv)
    yield faster("Reading the large CSV (polars.read_csv)", *seconds, None)


def startup(bench: Bench) -> Iterator[Line]:
    yield within("riata --help", bench.process(RIATA, "--help").seconds, 0.3)
    command = [RIATA, "fit", bench.small_csv]
    cache = tempfile.mkdtemp(dir=bench.folder)
    first, second = (run_process(command, bench.folder, NUMBA_CACHE_DIR=cache) for _ in range(2))
    line = within("The first fit ever, beyond a warm one", first.seconds - second.seconds, 5)
    yield line if "compil" in first.stderr.lower() else line._replace(verdict="unexplained")


def _allocated(function: Callable, *arguments: Any) -> int:
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def memory(bench: Bench) -> Iterator[Line]:
    """Peak allocations during a fit, as a share of X. Gram matrices are not excused."""
    for name in ("tall", "wide-correlated"):
        data = workloads.load(name, bench.scale)
        for dtype in ("float64", "float32"):
            X = data.X.astype(dtype)
            options = {"alpha": data.alphas[50], "l1_ratio": data.l1_ratio}
            ours = riata.ElasticNet(**options).fit(X, data.y)  # compiles, if it must
            theirs = linear_model.ElasticNet(**options)
            shares = [_allocated(model.fit, X, data.y) / X.nbytes for model in (ours, theirs)]
            work = f"Extra memory, {name}, {dtype}"
            line = Line(work, f"{shares[0]:.0%}", f"{shares[1]:.0%}", target="25%")
            yield line._replace(verdict=layout.verdict(shares[0] <= 0.25))


def growth(bench: Bench) -> Iterator[Line]:
    X, y = bench.arrays(1_000_000, 50)
    tenth = len(y) // 10
    for work, fit in {"path": riata.path, "ElasticNetCV": riata.ElasticNetCV(cv=10).fit}.items():
        factor = bench.warm(fit, X, y) / bench.warm(fit, X[:tenth], y[:tenth])
        line = Line(f"Ten times the rows, {work}", layout.times(factor), target="at most 12x")
        yield line._replace(verdict=layout.verdict(factor <= 12))


GROUPS = {
    group.__name__: group
    for group in (single, latency, linear, searches, descent, wine, million, reading, startup,
                  memory, growth)
}  # fmt: skip


def measure(name: str, bench: Bench) -> Iterator[Line]:
    """A group's lines. A failure becomes a line too, so that it does not cost the others."""
    try:
        yield from GROUPS[name](bench)
    except Exception as error:
        layout.progress(f"{name}: {error!r}")
        yield Line(name, "failed")


def parse() -> argparse.Namespace:
    parser = command_line(__doc__, repeats=3, budget=4.0)
    add = partial(parser.add_argument, nargs="+", metavar="GROUP", help="any of %(choices)s")
    add("--only", choices=GROUPS, default=list(GROUPS))
    return parser.parse_args()


def main() -> None:
    options = parse()
    warnings.simplefilter("ignore", ConvergenceWarning)  # scikit-learn's, at its defaults
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Effort(options.repeats, options.budget), options.scale, folder)
        for name in options.only:
            for line in measure(name, bench):
                layout.progress(f"{line.work}: {line.ours}")
                lines.append(line)
    print(layout.table(["Work", "riata", "Otherwise", "Ratio", "Target", "Verdict"], lines))
    print("Otherwise: scikit-learn at its defaults, with pandas for files, unless named.\n")
    print(layout.machine())
    if any(line.ours == "failed" for line in lines):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
