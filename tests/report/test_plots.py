"""Each plot draws the right numbers on the axis that it is given."""

import io

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import riata
from riata.report import plots

NEED_ANOTHER_MODEL = {"loss_curve", "model_errors", "fold_forecasts"}
NEED_ANOTHER_MODEL |= {"calibration", "probabilities", "roc_curve"}


@pytest.fixture
def ax():
    return Figure().add_subplot()


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_predictions_are_out_of_fold(houses, ax):
    table = pl.read_csv(houses)
    model = riata.fit(houses, model="ols", features="area,age", folds=2, shuffle=False)
    X, y = np.column_stack([np.ones(600), table["area"], table["age"]]), table["price"].to_numpy()
    first, second = slice(300), slice(300, None)
    expected = np.concatenate(
        [X[a] @ np.linalg.lstsq(X[b], y[b])[0] for a, b in ((first, second), (second, first))]
    )
    assert plots.predicted_vs_actual(model, ax) is ax
    dots, ideal = ax.lines
    assert dots.get_xydata() == pytest.approx(np.column_stack([y, expected]))
    assert list(ideal.get_xdata()) == list(ideal.get_ydata())
    assert ax.texts[0].get_text() == f"R² {1 - np.mean((y - expected) ** 2) / y.var():.3f}"

    assert plots.residuals(model).lines[0].get_ydata() == pytest.approx(y - expected)
    for line, values in zip(plots.over_rows(model).lines, (y, expected), strict=True):
        assert line.get_ydata() == pytest.approx(values.reshape(-1, 5).mean(axis=1))
    bars = [bar.get_height() for bar in plots.fold_errors(model).patches]
    assert bars == pytest.approx(np.sqrt(((y - expected) ** 2).reshape(2, -1).mean(axis=1)))


def test_the_validation_curve_marks_both_choices(lasso, ax):
    summary = lasso.summary()
    validation, training, minimum, one_se = plots.validation_curve(lasso, ax).lines
    assert minimum.get_xdata()[0] == summary["alpha_min"]
    assert one_se.get_xdata()[0] == summary["alpha_1se"] > summary["alpha_min"]
    assert labels(ax)[3].endswith("(used)")
    chosen = list(validation.get_xdata()).index(summary["alpha"])
    assert validation.get_ydata()[chosen] == pytest.approx(summary["cv"]["rmse"])
    assert training.get_ydata()[chosen] == pytest.approx(summary["train"]["rmse"])


def test_paths_pass_through_the_model(lasso, houses, ax):
    line = plots.coefficient_paths(lasso, ax).lines[0]
    assert labels(ax)[0] == "area"
    effects = dict(line.get_xydata().tolist())
    sd = pl.read_csv(houses)["area"].std(ddof=0)
    assert effects[lasso.summary()["alpha"]] == pytest.approx(lasso.coefficients["area"] * sd)
    assert effects[max(effects)] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    "estimator", [riata.LassoCV(), riata.ElasticNetCV(l1_ratio=[0.2, 1, 0.5]), riata.RidgeCV()]
)
def test_a_fitted_estimator_has_its_paths_and_its_validation_curve(estimator, houses):
    table = pl.read_csv(houses)
    estimator.fit(table.select("noise0", "area", "age"), table["price"])
    validation, minimum, one_se = plots.validation_curve(estimator).lines
    alpha, error = min(validation.get_xydata().tolist(), key=lambda point: point[1])
    assert alpha == minimum.get_xdata()[0] == estimator.alpha_ < one_se.get_xdata()[0]
    assert error == pytest.approx(estimator.cv_mean_.min() ** 0.5)
    ax = plots.coefficient_paths(estimator)
    assert labels(ax)[:2] == ["area", "age"]
    assert dict(ax.lines[0].get_xydata().tolist())[alpha] == pytest.approx(estimator.coef_[1])


@pytest.mark.parametrize("legacy", [True, False])
@pytest.mark.parametrize("ratios", [None, [1.0, 0.0]])
def test_a_classifier_is_drawn_against_c(legacy, ratios):
    X, y, _ = riata.datasets.generate(coefficients=[0.1, -0.5, 0.2], noise=2)
    shared = {"Cs": [1, 1e-3, 0.03], "l1_ratios": ratios, "scoring": "neg_log_loss", "cv": 3}
    fitted = riata.LogisticRegressionCV(**shared, use_legacy_attributes=legacy).fit(X, y > 0)
    Cs, errors = plots.validation_curve(fitted).lines[0].get_data()
    assert list(Cs) == [1e-3, 0.03, 1]
    assert Cs[errors.argmin()] == fitted.C_
    weights = plots.coefficient_paths(fitted).lines[0].get_ydata()
    assert weights[errors.argmin()] == pytest.approx(fitted.coef_[0, 1], rel=0.25)


def test_a_path_has_its_coefficients_and_no_validation():
    X, y, _ = riata.datasets.generate(coefficients=[1, -5, 2])
    path = riata.path(X, y)
    ax = plots.coefficient_paths(path)
    assert labels(ax) == ["x1", "x2", "x0"]
    assert ax.lines[0].get_xydata() == pytest.approx(np.c_[path.alphas, path.coefs[:, 1]])
    assert labels(plots.coefficient_paths(path, names="abc")) == ["b", "c", "a"]
    for subject in (path, riata.LassoCV()):
        with pytest.raises(riata.InputError, match="no validation errors"):
            plots.validation_curve(subject)


def test_the_loss_curve_ends_at_the_final_loss(descent, ax):
    epochs, losses = plots.loss_curve(descent, ax).lines[0].get_data()
    assert (epochs[-1], losses[-1]) == tuple(map(descent.summary().get, ("epochs", "final_loss")))


def test_bars_rank_columns_and_models(lasso, comparison, ax):
    names = [label.get_text() for label in plots.driver_effects(lasso, ax).get_yticklabels()]
    assert names[:3] == ["area", "city", "age"]
    widths = [bar.get_width() for bar in plots.model_errors(comparison).patches]
    assert widths == sorted(each["cv"]["rmse"] for each in comparison.summary()["models"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", sorted({*plots.__all__} - NEED_ANOTHER_MODEL))
def test_names_are_never_read_as_mathematics(name, hostile):
    ax = getattr(plots, name)(hostile)
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)  # matplotlib would reject \foo here
    drawn = [ax.xaxis.label, ax.yaxis.label, *ax.get_yticklabels()]
    drawn += ax.get_legend().get_texts() if ax.get_legend() else []
    with_dollars = [text for text in drawn if "$" in text.get_text()]
    assert with_dollars or name in ("fold_errors", "validation_curve")
    assert not any(text.get_parse_math() for text in with_dollars)


@pytest.mark.filterwarnings("error")
def test_names_in_the_plots_of_terms_are_never_read_as_mathematics(hostile_terms):
    terms = hostile_terms.summary()["terms"][:5]
    assert {term["kind"] for term in terms} >= {"curve", "pair", "levels"}
    for term in terms:
        ax = plots.term_effect(hostile_terms, term=term["name"])
        ax.figure.savefig(io.BytesIO(), format="png", dpi=30)  # matplotlib would reject \foo here


def test_a_plot_with_nothing_to_show_says_why(lasso, descent, comparison, tmp_path):
    lasso.save(tmp_path / "model.json")
    for plot, subject, why in [
        (plots.loss_curve, lasso, "--solver gd"),
        (plots.coefficient_paths, descent, "no path"),
        (plots.validation_curve, descent, "No setting"),
        (plots.driver_effects, comparison.models["knn"], "no weights"),
        (plots.residuals, riata.load(tmp_path / "model.json"), "loaded model"),
    ]:
        with pytest.raises(riata.InputError, match=why):
            plot(subject)
