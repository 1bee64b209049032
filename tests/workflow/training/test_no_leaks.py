"""Each fold's error, against a slow reference that never sees the held-out rows in training."""

import numpy as np
import pytest
from houses import fold_errors, houses, linear_data, numeric_table
from sklearn.linear_model import ElasticNet
from sklearn.neighbors import KNeighborsRegressor

import riata
from riata.workflow.finishing import finish
from riata.workflow.training import routes

FOLDS, ALPHA, RATIO = 4, 0.4, 0.7


def quantities(frame):
    days = frame["sold"].dt.epoch("us").to_numpy() / 86_400e6
    others = (frame[name].cast(float).to_numpy() for name in ("area", "rooms", "lift"))
    return np.column_stack([*others, days])


def mean_and_sd(values, weights):
    known = ~np.isnan(values)
    mean = np.average(values[known], weights=weights[known])
    return mean, np.average((values[known] - mean) ** 2, weights=weights[known]) ** 0.5


def filled(values, train, weights, how):
    donors, weights, out = values[train], weights[train], values.copy()
    centre, sd = np.array([mean_and_sd(column, weights) for column in donors.T]).T
    for row, column in np.argwhere(np.isnan(values)):
        able = ~np.isnan(donors[:, column])
        if how == "mean":
            out[row, column] = centre[column]
        elif how == "median":
            out[row, column] = np.median(donors[able, column].repeat(weights[able].astype(int)))
        else:
            own = ~np.isnan(values[row])
            squares = ((donors - values[row]) / sd) ** 2
            expected = ((values[row] - centre) / sd) ** 2 + 1
            distances = np.where(np.isnan(donors), expected, squares)[able][:, own].sum(axis=1)
            edge = np.sort(distances)[4]
            tied = np.isclose(distances, edge, rtol=1e-10, atol=0)
            inside = (distances < edge) & ~tied
            places = inside + tied * (5 - inside.sum()) / tied.sum()
            out[row, column] = np.average(donors[able, column], weights=places * weights[able])
    return out


def design(frame, train, weights, how):
    """The matrix, and which of its columns are indicators."""
    raw = quantities(frame)
    values = filled(raw, train, weights, how)
    flags = [np.isnan(column) for column in raw.T if np.isnan(column).any()]
    flags += [frame["city"].eq_missing(level).to_numpy() for level in set(frame["city"])]
    flags += [(frame["side"] == "south").to_numpy()]
    for part in ("month", "weekday", "hour"):
        labels = getattr(frame["sold"].dt, part)()
        flags += [labels.eq_missing(level).to_numpy() for level in set(labels) - {None}]
    indicator = np.append([False, False, True, False], np.ones(len(flags), bool))
    return np.column_stack([values, *flags]), indicator


def scales_of(X, indicator, weights, scale):
    if scale == "standard":
        return np.where(indicator, 0.5, [mean_and_sd(column, weights)[1] for column in X.T])
    return np.where(indicator | (scale == "none"), 1.0, np.abs(X).max(axis=0))


def reference_error(frame, train, test, how="mean", scale="standard", log=False):
    weights, y = frame["w"].to_numpy(), frame["price"].to_numpy()
    X, indicator = design(frame, train, weights, how)
    Z = (X - X[train].mean(axis=0)) / scales_of(X[train], indicator, weights[train], scale)
    fitted = (np.log(y) if log else y)[train]
    alpha = ALPHA / 400 if log else ALPHA
    l1, l2 = alpha * RATIO, alpha * (1 - RATIO)
    l2 /= mean_and_sd(fitted, weights[train])[1] if scale == "standard" else 1
    model = ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), tol=1e-12, max_iter=10**5, precompute=True)
    predicted = model.fit(Z[train], fitted, weights[train]).predict(Z[test])
    if log:
        days = quantities(frame)[:, -1]
        middle, period = (np.nanmin(days) + np.nanmax(days)) / 2, np.nanmax(days) - np.nanmin(days)
        slope = model.coef_[3] / mean_and_sd(X[train, 3], weights[train])[1]
        room = abs(slope) * np.fmax(np.abs(days - middle) - period / 4, 0)
        predicted = np.exp(predicted.clip(fitted.min() - room[test], fitted.max() + room[test]))
    return np.average((y[test] - predicted) ** 2, weights=weights[test])


def contiguous(rows):
    blocks = np.array_split(np.arange(rows), FOLDS)
    return [(np.setdiff1d(np.arange(rows), test), test) for test in blocks]


def fit(frame, **options):
    fixed = {"alpha": ALPHA, "l1_ratio": RATIO, "folds": FOLDS, "weight": "w", "drop": ["street"]}
    return riata.fit(frame, **fixed | options)


@pytest.fixture(params=["moments", "rows"])
def route(request, monkeypatch):
    monkeypatch.setattr(routes, "moments_pay", lambda *shape: request.param == "moments")


@pytest.fixture(scope="module")
def drifting():
    """Sorted, so that the folds differ in their means, scales and dates."""
    return houses(200).sort("price")


@pytest.mark.parametrize("scale", ["standard", "max", "none"])
@pytest.mark.parametrize("missing", ["mean", "median", "knn"])
def test_fills_and_scales_come_from_the_training_rows(drifting, route, missing, scale):
    model = fit(drifting, missing=missing, scale=scale, shuffle=False)
    expected = [reference_error(drifting, *split, missing, scale) for split in contiguous(200)]
    assert fold_errors(model) == pytest.approx(expected, rel=1e-8)
    # The search scores candidates apart from the pass that gives the figures above.
    sizes = [drifting["w"][test].sum() for _, test in contiguous(200)]
    searched = model.evidence.tuning.curve.mean
    assert searched == pytest.approx([np.average(expected, weights=sizes)], rel=1e-8)


def test_a_logarithm_is_capped_at_the_training_rows_range(drifting, route, monkeypatch):
    monkeypatch.setattr(finish, "with_right_totals", lambda setup, tuned: tuned)
    model = fit(drifting, alpha=ALPHA / 400, log_target=True, shuffle=False)
    expected = [reference_error(drifting, *split, log=True) for split in contiguous(200)]
    assert fold_errors(model) == pytest.approx(expected, rel=1e-8)


def test_time_folds_train_on_the_past_alone(route):
    frame = houses(200).drop_nulls("sold").head(150)
    periods = np.array_split(frame["sold"].arg_sort().to_numpy(), FOLDS + 1)
    expected = [
        reference_error(frame, np.concatenate(periods[:k]), periods[k]) for k in (1, 2, 3, 4)
    ]
    assert fold_errors(fit(frame, time="sold")) == pytest.approx(expected, rel=1e-8)


def test_a_group_never_teaches_about_itself():
    rng = np.random.default_rng(0)
    group = np.arange(200) % 40
    table = numeric_table(rng.normal(size=(40, 3))[group], rng.normal(size=40)[group])
    table = table.with_columns(g=group)
    options = {"target": "y", "model": "knn", "neighbors": 1}
    assert riata.fit(table, drop="g", **options).summary()["cv"]["r2"] > 0.99
    assert riata.fit(table, group="g", **options).summary()["cv"]["r2"] < 0


def test_neighbours_are_scaled_within_each_fold():
    X, y = linear_data(120)
    X, y = X[y.argsort()], np.sort(y)
    model = riata.fit(numeric_table(X, y), model="knn", neighbors=4, folds=FOLDS, shuffle=False)
    expected = []
    for train, test in contiguous(120):
        Z = X / X[train].std(axis=0)
        predicted = KNeighborsRegressor(4).fit(Z[train], y[train]).predict(Z[test])
        expected.append(np.mean((y[test] - predicted) ** 2))
    assert fold_errors(model) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {"model": "lasso", "alpha": 0.2, "adaptive": True},
        {"model": "lasso", "alpha": 0.2, "loss": "huber"},
        {"model": "ridge", "alpha": 3, "solver": "gd", "scale": "max"},
        {"model": "ols", "degree": 2},
        {"model": "tree", "max_depth": 3},
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_a_fold_scores_as_a_separate_fit_to_its_training_rows(options):
    X, y = linear_data(100, 4)
    X[::7, 1] = np.nan
    table = numeric_table(X, y).fill_nan(None)
    expected = [
        riata.fit(table[train], test=table[test], folds=0, **options).summary()["test"]["mse"]
        for train, test in contiguous(100)
    ]
    model = riata.fit(table, folds=FOLDS, shuffle=False, **options)
    assert fold_errors(model) == pytest.approx(expected, rel=1e-7)


def test_test_rows_change_nothing_in_the_model(drifting):
    split = fit(drifting, test_size=0.25, shuffle=False)
    apart = fit(drifting[:150], test=drifting[150:], shuffle=False)
    alone = fit(drifting[:150], shuffle=False)
    assert split.coefficients == apart.coefficients == alone.coefficients
    assert split.summary()["test"] == pytest.approx(apart.summary()["test"])
    misses = alone.predict(drifting[150:]) - drifting["price"][150:].to_numpy()
    expected = np.average(misses**2, weights=drifting["w"][150:].to_numpy())
    assert split.summary()["test"]["mse"] == pytest.approx(expected)
    assert (split.summary()["rows"], split.summary()["test"]["rows"]) == (150, 50)
