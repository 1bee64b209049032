"""Input that would give a wrong or a flattering result is refused; its neighbours are exact."""

import polars as pl
import pytest

import riata
from riata.datasets import Synthetic

TABLE = Synthetic(rows=80, features=3, ones=2).frame()


@pytest.mark.parametrize("options", [{"alpha": 1e308}, {"alphas": [1, 1e200]}, {"l2": 1e151}])
def test_a_penalty_that_would_overflow_is_refused(options):
    with pytest.raises(riata.InputError, match="from 0 to 1e150"):
        riata.fit(TABLE, **options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"model": "ridge"}, {"solver": "gd"}, {"loss": "huber"}])
def test_the_largest_penalty_leaves_no_weight(options):
    model = riata.fit(TABLE, alpha=1e150, **options)
    assert list(model.coefficients.values()) == pytest.approx([0, 0, 0], abs=1e-140)


@pytest.mark.parametrize("column", ["y", "x_1"])
def test_a_column_is_exact_until_its_squares_underflow_and_then_refused(column):
    def fit(unit):
        return riata.fit(TABLE.with_columns(pl.col(column) * unit)).summary()

    assert fit(1e-149)["cv"]["r2"] == pytest.approx(fit(1)["cv"]["r2"], rel=1e-9)
    with pytest.raises(riata.InputError, match=f"'{column}' varies by only"):
        fit(1e-200)


@pytest.mark.parametrize("option", ["output", "report"])
def test_a_model_or_a_report_never_takes_the_place_of_a_table(option, tmp_path):
    with pytest.raises(riata.InputError, match="name of a table"):
        riata.fit(TABLE, **{option: tmp_path / "new.CSV"})
    assert not any(tmp_path.iterdir())


def test_a_glob_that_takes_in_the_test_file_is_refused(tmp_path):
    TABLE[:60].write_csv(tmp_path / "train.csv")
    TABLE[60:].write_csv(test := tmp_path / "test.csv")
    with pytest.raises(riata.InputError, match="among the training files"):
        riata.fit(str(tmp_path / "*.csv"), test=test)
    summary = riata.fit(test, test=test, model="ols").summary()
    assert summary["test"]["mse"] == pytest.approx(summary["train"]["mse"])
    assert any("too hopeful" in note for note in summary["notes"])
