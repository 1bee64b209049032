"""Other people's tables, as they published them."""

import numpy as np
import polars as pl
import pytest
from houses import slopes
from nist import certified

import riata
from riata.reading.table import open_table


@pytest.mark.parametrize(
    ("name", "options", "careful_pipeline", "margin"),
    [
        ("textbook/ames_train.csv", {}, 24_949, 0.05),
        ("textbook/kc_house_data.csv", {"target": "price", "drop": "id"}, 211_293, 0.01),
        ("textbook/california_housing.csv", {"target": "median_house_value"}, 68_406, 0.01),
        ("textbook/Hitters.csv", {"target": "Salary"}, 304.5, 0.05),
        ("coursework/winequality-white.csv", {}, 0.7706, 0.01),
        ("messy/SeoulBikeData.csv", {"target": 2}, 415.5, 0.01),
        ("messy/communities.data", {"drop": "1,2,3,4,5"}, 0.1296, 0.01),
        ("messy/laptop_data.csv", {}, 16_137, 0.05),
        ("wide/gasoline.csv", {"target": "octane"}, 0.2375, 0.2),
        ("wide/riboflavin.csv.gz", {"target": "y"}, 0.4221, 0.2),
        ("wide/wheat.csv", {"target": "yield_env1"}, 0.8186, 0.05),
    ],
)
def test_held_out_error_matches_a_careful_pipeline(
    public_data, name, options, careful_pipeline, margin
):
    table = open_table(public_data / name)
    frame = pl.concat(part.load() for part in table.read(table.names).parts)
    frame = frame.drop_nulls(table.find(options.get("target", len(table.names))))
    frame = frame.drop(table.unnamed)  # row numbers, which a frame would give a name
    held = np.arange(frame.height) % 5 == 4
    rmse = riata.fit(frame.filter(~held), test=frame.filter(held), **options).summary()["test"][
        "rmse"
    ]
    assert rmse <= careful_pipeline * (1 + margin)


@pytest.mark.parametrize(
    ("name", "target", "rows"),
    [
        ("coursework/input.txt", None, 10),
        ("coursework/boston.txt", None, 506),
        ("coursework/housing.data", None, 506),
        ("coursework/test.csv", None, 50),
        ("coursework/pima-indians-diabetes.data.csv", None, 768),
        ("coursework/movie_data_detailed.xlsx", "domgross", 30),
        ("textbook/prostate.data", "lpsa", 97),
        ("textbook/diabetes.tab.txt", None, 442),
        ("textbook/Hitters.csv", "Salary", 263),
        ("textbook/kc_house_data.csv", "price", 21_613),
        ("messy/AirQualityUCI.csv", "C6H6(GT)", 9357),
        ("messy/SeoulBikeData.csv", 2, 8760),
        ("messy/auto-mpg.data", 1, 398),
        ("messy/world-data-2023.csv", "Life expectancy", 187),
        ("messy/laptop_data.csv", None, 1303),
        ("messy/diagnosis.data", 1, 120),
        ("messy/Concrete_Data.xls", None, 1030),
    ],
)
def test_a_file_fits_and_its_saved_model_predicts_it(public_data, tmp_path, name, target, rows):
    fit = riata.fit(public_data / name, target=target, folds=5, output=tmp_path / "m.json")
    summary = fit.summary()
    assert summary["rows"] == rows
    assert summary["cv"]["mse"] < summary["baseline"]["mse"]
    assert summary["gap"] <= 1e-9
    predicted = riata.load(tmp_path / "m.json").predict(public_data / name)
    assert len(predicted) >= rows and np.isfinite(predicted).all()
    if len(predicted) == rows:
        sample = fit.evidence.rows
        assert predicted[sample.numbers] == pytest.approx(sample.fitted, rel=1e-8, abs=1e-8)


@pytest.mark.parametrize(
    ("name", "place"),
    [("algerian_forest_fires.csv", r"line \d+"), ("college_pricing_table2.xlsx", r"row \d+")],
)
def test_stacked_tables_are_refused_where_the_second_begins(public_data, name, place):
    with pytest.raises(riata.InputError, match=place):
        riata.fit(public_data / "messy" / name)


def test_ames_predicts_its_test_file(public_data):
    model = riata.fit(public_data / "textbook/ames_train.csv", model="lasso", folds=3)
    predicted = model.predict(public_data / "textbook/ames_test.csv")
    assert model.summary()["dropped"] == {"Id": "row identifier"}
    assert len(predicted) == 1459
    assert np.mean(predicted) == pytest.approx(180_921, rel=0.03)  # the mean price in training
    assert any(
        "training had none" in n for n in model.novelties(public_data / "textbook/ames_test.csv")
    )


@pytest.mark.parametrize(
    ("name", "options", "digits"),
    [
        ("Pontius", {"degree": 2}, 12),
        ("NoInt1", {"intercept": False}, 12),
        ("NoInt2", {"intercept": False}, 12),
        ("Filip", {"degree": 10}, 7),
        *((f"Wampler{number}", {"degree": 5}, 12) for number in range(2, 6)),
    ],
)
def test_certified_coefficients(public_data, name, options, digits):
    path = public_data / "nist" / f"{name}.dat"
    values, _ = certified(path)
    model = riata.fit(path, model="ols", skip_rows=60, header=False, target=1, folds=3, **options)
    found = [model.intercept, *slopes(model)][-len(values) :]
    assert found == pytest.approx(values, rel=10.0**-digits, abs=0)


def test_the_order_in_which_the_lasso_takes_the_diabetes_columns(public_data):
    """Efron, Hastie, Johnstone and Tibshirani (2004), figure 1."""
    grid = np.geomspace(46, 0.01, 2000).tolist()
    model = riata.fit(
        public_data / "textbook/diabetes.tab.txt", model="lasso", alphas=grid, folds=2
    )
    names, active = list(model.coefficients), model.evidence.path.coefs != 0
    order = [names[column] for column in active.argmax(axis=0).argsort()]
    assert order == ["BMI", "S5", "BP", "S3", "SEX", "S6", "S1", "S4", "S2", "AGE"]
    assert np.count_nonzero(np.diff(active[:, names.index("S3")])) == 3
