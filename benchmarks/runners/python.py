"""The runner for riata, scikit-learn, adelie and glum: `python.py NAME KIND FOLDER`.

It stands alone, since adelie has its own environment. contest.py describes the exchange. Each
contestant gives the call to time and a way to read (positions, intercepts, coefs) from what
that returns. Peers get their favourite memory order, and centred data, before the clock starts.
A contestant that has no such model gives None.
"""

import sys
import time
import warnings
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

Entry = tuple[Callable[[], Any], Callable[[Any], tuple]]


class Task:
    def __init__(self, folder: Path) -> None:
        lines = (folder / "settings").read_text().splitlines()
        given = dict(line.split(": ") for line in lines)
        self.loss = given.pop("loss")
        settings = {key: float(value) for key, value in given.items()}
        arrays = {file.name: file for file in folder.iterdir()}

        def read(name: str) -> Any:
            return np.fromfile(arrays[name]) if name in arrays else None

        shape = int(settings["n"]), int(settings["p"])
        values = read("X").astype(np.float32 if settings["float32"] else np.float64, copy=False)
        self.sparse = "indptr" in arrays
        if self.sparse:
            structure = (read(name).astype(np.int32) for name in ("indices", "indptr"))
            self.X = sparse.csc_matrix((values, *structure), shape=shape)
        else:
            order = np.asfortranarray if settings["fortran"] else np.ascontiguousarray
            self.X = order(values.reshape(shape, order="F"))
        self.y, self.alphas, self.weights = read("y"), read("alphas"), read("weights")
        folds = read("folds")
        self.splits = [
            (np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)
        ]
        self.l1_ratio = settings["l1_ratio"]
        self.standardize = bool(settings["standardize"])
        self.cores = int(settings["cores"])
        self.every = np.arange(len(self.alphas))


def estimator_cv(task: Task, estimator: Any, **options: Any) -> Entry:
    def fit() -> Any:
        model = estimator(l1_ratio=task.l1_ratio, alphas=task.alphas, cv=task.splits, **options)
        return model.fit(task.X, task.y)

    def read(model: Any) -> tuple:
        return [np.abs(task.alphas - model.alpha_).argmin()], [model.intercept_], [model.coef_]

    return fit, read


def single_fit(task: Task, module: Any) -> Entry:
    """Ridge at the one alpha, by scikit-learn's class or its twin."""
    alpha = task.alphas[0]
    if task.loss == "logistic":
        model = module.LogisticRegression(C=1 / (alpha * len(task.y)))
    else:
        model = module.PoissonRegressor(alpha=alpha)
    return (
        lambda: model.fit(task.X, task.y),
        lambda model: ([0], np.ravel(model.intercept_), np.atleast_2d(model.coef_)),
    )


def riata(task: Task, kind: str) -> Entry:
    import riata

    if kind == "fit":
        return single_fit(task, riata)
    options: dict[str, Any] = {"loss": task.loss}
    if kind == "cv":
        return estimator_cv(task, riata.ElasticNetCV, **options)
    options |= {"sample_weight": task.weights, "standardize": task.standardize}
    return (
        lambda: riata.path(task.X, task.y, l1_ratio=task.l1_ratio, alphas=task.alphas, **options),
        lambda path: (task.every, path.intercepts, path.coefs),
    )


def scikit_learn(task: Task, kind: str) -> Entry | None:
    from sklearn import linear_model
    from sklearn.linear_model import ElasticNetCV, enet_path

    if task.loss != "squared":
        return single_fit(task, linear_model) if kind == "fit" else None
    if kind == "cv":
        return estimator_cv(task, ElasticNetCV, n_jobs=task.cores)
    # enet_path fits no intercept. Sparse columns are centred implicitly, as ElasticNet does it.
    means, y = np.asarray(task.X.mean(axis=0)).ravel(), task.y - task.y.mean()
    X = task.X if task.sparse else np.asfortranarray(task.X - means)
    options = {"X_offset": means, "X_scale": np.ones_like(means)} if task.sparse else {}
    return (
        lambda: enet_path(
            X, y, l1_ratio=task.l1_ratio, alphas=task.alphas, copy_X=False, **options
        ),
        lambda path: (task.every, task.y.mean() - means @ path[1], path[1].T),
    )


def glum(task: Task, kind: str) -> Entry | None:
    from glum import GeneralizedLinearRegressor, GeneralizedLinearRegressorCV

    # Its paths keep a Hessian of all the columns.
    if kind == "fit" or task.X.shape[1] > 2000:
        return None
    family = {"logistic": "binomial", "tweedie": "tweedie (1.5)"}.get(task.loss, task.loss)
    if kind == "cv":
        return estimator_cv(task, GeneralizedLinearRegressorCV, family=family)
    model = GeneralizedLinearRegressor(
        family=family, l1_ratio=task.l1_ratio, alpha=list(task.alphas), alpha_search=True
    )
    X = task.X if task.sparse else np.asfortranarray(task.X)
    return (
        lambda: model.fit(X, task.y),
        lambda model: (task.every, model.intercept_path_, model.coef_path_),
    )


def adelie(task: Task, kind: str) -> Entry | None:
    import adelie  # type: ignore[import-not-found]

    family = {"squared": "gaussian", "logistic": "binomial", "poisson": "poisson"}.get(task.loss)
    if family is None or kind == "fit":
        return None
    X = task.X if task.sparse else np.asfortranarray(task.X)
    options = {
        "alpha": task.l1_ratio,
        "n_threads": task.cores,
        "early_exit": False,
        "progress_bar": False,
    }

    def solve(alphas: np.ndarray, weights: np.ndarray | None = None) -> Any:
        matrix = adelie.matrix.sparse(X, n_threads=task.cores) if task.sparse else X
        loss = getattr(adelie.glm, family)(task.y, weights=weights)
        state = adelie.grpnet(matrix, loss, lmda_path=alphas, **options)
        if len(state.lmdas) != len(alphas):
            raise RuntimeError("adelie stopped its path early")
        return state

    def errors(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        state = solve(task.alphas, np.bincount(train, minlength=len(task.y)) / len(train))
        predictions = state.betas @ task.X[test].T
        predictions = predictions.toarray() if task.sparse else predictions
        eta, y = predictions + state.intercepts[:, None], task.y[test]
        if family == "gaussian":
            return ((eta - y) ** 2).mean(axis=1)
        return ((np.exp(eta) if family == "poisson" else np.logaddexp(0, eta)) - y * eta).mean(
            axis=1
        )

    def search() -> Any:
        # cv_grpnet takes neither folds nor alphas. This holds rows out as it does, by weight.
        best = np.mean([errors(*split) for split in task.splits], axis=0).argmin()
        return solve(task.alphas[: best + 1])

    def read(state: Any) -> tuple:
        kept = [len(state.lmdas) - 1] if kind == "cv" else task.every
        return kept, state.intercepts[kept], state.betas[kept].toarray()

    return search if kind == "cv" else lambda: solve(task.alphas), read


def main(name: str, kind: str, folder: str) -> None:
    try:
        version = metadata.version(name)
    except metadata.PackageNotFoundError:
        print("ready absent", flush=True)
        return
    warnings.simplefilter("ignore")  # accuracy is judged afterwards, from the answer
    contestant: dict[str, Any] = {
        "riata": riata,
        "scikit-learn": scikit_learn,
        "adelie": adelie,
        "glum": glum,
    }
    entry = contestant[name](Task(Path(folder)), kind)
    if entry is None:
        print("ready n/a", flush=True)
        return
    fit, read = entry
    print("ready", version, flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        fitted = fit()
        print(time.perf_counter() - start, flush=True)
    np.column_stack(read(fitted)).astype(np.float64, copy=False).tofile(Path(folder, "answer"))


if __name__ == "__main__":
    main(*sys.argv[1:])
