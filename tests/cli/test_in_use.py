"""`riata score`, and `riata predict --explain`."""

import csv
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from riata import load

HOSTILE = "=<script>\x1b[2J"


@pytest.fixture
def fitted(riata):
    table = pl.read_csv("small.csv")
    table = table.rename({table.columns[0]: HOSTILE, table.columns[1]: "prediction"})
    table.write_csv("old.csv")
    table.with_columns(pl.col(HOSTILE) + 50).write_csv("new.csv")
    assert riata("fit old.csv --model ols --output m.json").status == 0
    return riata


def test_score_prints_the_object_of_the_method(fitted):
    assert fitted("score m.json new.csv --json").json == load("m.json").score("new.csv")


def test_score_warns_and_keeps_names_as_text(fitted):
    quiet, run = fitted("score m.json old.csv"), fitted("score m.json new.csv --report s.html")
    assert "No column has shifted" in quiet.out and "warning" not in quiet.err
    assert run.status == 0 and "1 column has shifted" in run.out and "too low" in run.err
    page = Path("s.html").read_text("utf-8")
    assert "&lt;script&gt;" in page and "<script" not in page
    assert "\x1b" not in run.out + run.err + page


def test_score_without_the_target(fitted):
    pl.read_csv("new.csv")[:, :-1].write_csv("bare.csv")
    run = fitted("score m.json bare.csv --report s.html")
    assert "only drift is measured" in run.out and "RMSE" not in run.out + Path("s.html").read_text(
        "utf-8"
    )


@pytest.mark.parametrize("name", ["m.json", "new.csv", "old.csv"])
def test_the_page_replaces_no_model_or_table(fitted, name):
    before = Path(name).read_bytes()
    assert name in fitted(f"score m.json new.csv --report {name}").refusal
    assert Path(name).read_bytes() == before


def test_explain_adds_columns_that_sum_to_the_prediction(fitted):
    run = fitted("predict m.json old.csv --explain --interval 0.9 --keep x_2 --memory-limit 1KB")
    assert run.status == 0, run.err
    header, *rows = csv.reader(run.out.splitlines())
    assert header[:5] == ["x_2_kept", "prediction", "lower", "upper", "base"]
    assert set(header[5:]) == {"x_2", "prediction_term", f"'{HOSTILE}"}
    values = np.array(rows, float)
    assert values[:, 4:].sum(axis=1) == pytest.approx(values[:, 1])
    assert np.array_equal(values[:, 4:], load("m.json").explain("old.csv").to_numpy())
