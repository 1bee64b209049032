import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes

from riata.datasets import Synthetic, diabetes, generate
from riata.errors import InputError


def test_the_published_table(public_data):
    settings = Synthetic(50, [-1, 2, -3], (-10, 10), noise=1.2, intercept=3.5, seed=8657309)
    published = pl.read_csv(public_data / "coursework" / "test.csv")
    assert settings.columns == published.columns
    assert_allclose(settings.frame().to_numpy(), published.to_numpy(), rtol=0, atol=1e-12)


def test_blocks_continue_one_stream_of_features_then_noise():
    X, y, weights = generate(rows=6000, features=100, ones=[3, 7], noise=2, intercept=1, seed=5)
    rng = np.random.default_rng(5)
    assert_array_equal(X, rng.standard_normal((6000, 100)))
    assert_allclose(y, X[:, 3] + X[:, 7] + 1 + rng.normal(0, 2, 6000), atol=1e-12)
    assert weights.sum() == 2


def test_neighbouring_features_are_correlated():
    X = generate(rows=40_000, features=3, correlation=0.6).X
    assert_allclose(np.cov(X.T), [[1, 0.6, 0.36], [0.6, 1, 0.6], [0.36, 0.6, 1]], atol=0.03)


@pytest.mark.parametrize(("name", "read"), [("a.csv", pl.read_csv), ("a.parquet", pl.read_parquet)])
def test_files_hold_exactly_the_numbers_in_memory(tmp_path, name, read):
    settings = Synthetic(rows=6000, features=100)
    settings.write(tmp_path / name)
    assert_array_equal(read(tmp_path / name).to_numpy(), np.column_stack(settings.arrays()[:2]))


def test_without_a_path_csv_goes_to_standard_output(capsys):
    Synthetic(rows=2, coefficients=[1]).write()
    lines = capsys.readouterr().out.splitlines()
    assert (lines[0], len(lines)) == ("x_0,y", 3)


@pytest.mark.parametrize(
    ("settings", "flag"),
    [
        ({}, "--coefficients"),
        ({"features": 2, "coefficients": [1]}, "not both"),
        ({"features": 2, "rows": 0}, "--rows"),
        ({"features": 2, "ones": 3}, "--ones"),
        ({"features": 2, "ones": [2]}, "--ones"),
        ({"features": 2, "correlation": 2}, "--correlation"),
        ({"features": 2, "noise": -1}, "--noise"),
        ({"features": 2, "seed": -1}, "--seed"),
        ({"features": 2, "range": (0, 1)}, "--range"),
        ({"coefficients": [1], "range": (1, 0)}, "--range"),
        ({"coefficients": ["a"]}, "--coefficients"),
    ],
)
def test_bad_settings_name_their_flag(settings, flag):
    with pytest.raises(InputError, match=flag):
        Synthetic(**settings)


def test_diabetes_is_in_raw_units():
    table = diabetes()
    assert table.shape == (442, 11)
    assert table.select("age", "bmi", "progression").row(0) == (59, 32.1, 151)
    expected = np.column_stack(load_diabetes(return_X_y=True, scaled=False))
    assert_array_equal(table.to_numpy(), expected)


def test_diabetes_does_not_import_scikit_learn():
    code = "import sys, riata.datasets as d; d.diabetes(); print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("name", ["table.csv", "table.parquet"])
def test_a_target_that_overflows_is_refused_and_leaves_no_file(tmp_path, name):
    with pytest.raises(InputError, match="too large"):
        Synthetic(coefficients=[1e308]).write(tmp_path / name)
    assert not any(tmp_path.iterdir())
