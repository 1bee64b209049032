"""The default model of real tables, beside tuned LightGBM and InterpretML's EBM.

Every fifth row is held out. The error is the test RMSE or, for a two-valued target, the log loss.
"""

import time
import warnings
from collections.abc import Callable
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
import polars as pl

import riata
from benchmarks import layout
from benchmarks.real_tables import GROUPS, FileTable, PackageTable
from benchmarks.timing import CORES, Effort, best_of, command_line


class Task(NamedTuple):
    train: pl.DataFrame
    test: pl.DataFrame
    target: str
    binary: bool

    @classmethod
    def of(cls, table: FileTable | PackageTable) -> "Task":
        frame, target = table.load()
        if binary := frame[target].n_unique() == 2:
            frame = frame.with_columns((pl.col(target) == frame[target].max()).cast(pl.Float64))
        held = np.arange(frame.height) % 5 == 4
        return cls(frame.filter(~held), frame.filter(held), target, binary)

    def error(self, predicted: np.ndarray) -> float:
        y = self.test[self.target].to_numpy()
        if self.binary:
            return -np.log(np.where(y == 1, predicted, 1 - predicted).clip(1e-15)).mean()
        return np.sqrt(np.mean((y - predicted) ** 2))

    def for_peers(self) -> tuple:
        """The training features, the training target and the test features, in pandas."""
        import pandas as pd

        both = pl.concat([self.train, self.test]).drop(self.target)
        X = pd.DataFrame(
            {
                f"x{place}": pd.Categorical(column.to_list())
                if column.dtype == pl.String
                else column.to_physical().cast(pl.Float64).to_numpy()
                for place, column in enumerate(both)
            }
        )
        rows = self.train.height
        return X[:rows], self.train[self.target].to_numpy(), X[rows:]


Predict = Callable[[], np.ndarray]


def with_riata(terms: str) -> Callable[[Task], Callable[[], Predict]]:
    def prepare(task: Task) -> Callable[[], Predict]:
        def fit() -> Predict:
            model = riata.fit(task.train, target=task.target, shuffle=True, terms=terms)
            return lambda: model.predict(task.test)

        return fit

    return prepare


def with_lightgbm(task: Task) -> Callable[[], Predict]:
    """Its rounds are chosen by 5-fold cross-validation, which is in its time."""
    import lightgbm

    X, y, new = task.for_peers()
    settings = {"learning_rate": 0.05, "min_data_in_leaf": 10, "feature_fraction": 0.7}
    settings |= {"objective": "binary" if task.binary else "l2", "verbose": -1}

    def fit() -> Predict:
        stop = [lightgbm.early_stopping(50, verbose=False)]
        rows = lightgbm.Dataset(X, y, free_raw_data=False)
        errors = lightgbm.cv(settings, rows, 3000, nfold=5, stratified=task.binary, callbacks=stop)
        model = lightgbm.train(settings, rows, len(next(iter(errors.values()))))
        return lambda: model.predict(new)

    return fit


def with_ebm(task: Task) -> Callable[[], Predict]:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    X, y, new = task.for_peers()
    kind = ExplainableBoostingClassifier if task.binary else ExplainableBoostingRegressor

    def fit() -> Predict:
        model = kind(outer_bags=2, n_jobs=CORES).fit(X, y)
        return lambda: model.predict_proba(new)[:, 1] if task.binary else model.predict(new)

    return fit


CONTESTANTS = {
    "riata": with_riata("auto"),
    "plain": with_riata("linear"),
    "LightGBM": with_lightgbm,
    "EBM": with_ebm,
}


def measure(task: Task, name: str, effort: Effort) -> tuple[float, float]:
    """The test error, and the seconds of a fit."""
    fit, fitted = CONTESTANTS[name](task), []

    def run() -> float:
        start = time.perf_counter()
        fitted.append(fit())
        return time.perf_counter() - start

    seconds = best_of(run, effort).seconds
    return task.error(fitted[-1]()), seconds


def main() -> None:
    parser = command_line(__doc__, repeats=2, budget=5.0)
    parser.add_argument("groups", nargs="*", default=list(GROUPS), help=", ".join(GROUPS))
    parser.add_argument("--without", nargs="*", default=[], choices=["plain", "EBM"])
    arguments = parser.parse_args()
    effort = Effort(arguments.repeats, arguments.budget)
    names = [name for name in CONTESTANTS if name not in arguments.without]
    warnings.simplefilter("ignore")
    print(layout.machine(), end="\n\n")
    for group in arguments.groups:
        rows, ratios = [], []
        for label, table in GROUPS[group].items():
            layout.progress(label)
            task = Task.of(table)
            results = np.array([measure(task, name, effort) for name in names])
            ratios.append(results / results[names.index("LightGBM")])
            errors, seconds = results.T
            shape = f"{task.train.height:,} x {task.train.width - 1}"
            rows.append([label, shape, *map(layout.figure, errors), *map(layout.duration, seconds)])
        means = [geometric_mean(each) for kind in np.transpose(ratios) for each in kind]
        rows.append(["Geometric mean, over LightGBM's", "", *(f"{mean:.3f}" for mean in means)])
        print(
            layout.table([group, "Rows x columns", *names, *(f"{n}'s time" for n in names)], rows)
        )


if __name__ == "__main__":
    main()
