import io
import sqlite3
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest


def test_fit_predict_and_export_agree(riata):
    fit = riata("fit small.csv --output m.json --json").json
    weights = list(fit["coefficients"].values())
    assert weights == pytest.approx([-1, 2, -3], abs=0.05)
    table = pl.read_csv("small.csv")
    expected = table.drop("y").to_numpy() @ weights + fit["intercept"]

    predicted = pl.read_csv(riata("predict m.json small.csv --keep y --interval 0.8").out.encode())
    assert predicted.columns == ["y", "prediction", "lower", "upper"]
    np.testing.assert_allclose(predicted["prediction"], expected, atol=1e-12)

    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE rows (x_0, x_1, x_2, y)")
    database.executemany("INSERT INTO rows VALUES (?, ?, ?, ?)", table.rows())
    rows = database.execute(riata("export m.json --to sql --table rows").out).fetchall()
    database.close()
    np.testing.assert_allclose([row[-1] for row in rows], expected, atol=1e-12)

    for line in ["predict m.json small.csv", "export m.json"]:
        assert "Will not write over" in riata(f"{line} --output m.json").refusal


def test_the_summarys_command_repeats_the_run(riata):
    first = riata(
        "fit small.csv --json --l1 0.1 --l2 0.2 --no-shuffle --drop 1 --test-size 25%"
    ).json
    assert riata(first["command"].removeprefix("riata ")).json == first


def test_compare_saves_the_winner(riata):
    comparison = riata("compare small.csv --json --output best.json").json
    winner = min(comparison["models"], key=lambda model: model["cv"]["mse"])
    assert comparison["best"] == winner["model"]
    predicted = pl.read_csv(riata("predict best.json small.csv --keep y").out.encode())
    errors = predicted["y"] - predicted["prediction"]
    assert (errors**2).mean() == pytest.approx(winner["train"]["mse"])


def test_verify_exits_with_1_on_a_disagreement(riata):
    agreed, stopped = (
        riata(f"verify small.csv --alpha 0.1 --solver gd --epochs {n}") for n in (999, 1)
    )
    assert (agreed.status, stopped.status) == (0, 1)
    assert "They agree" in agreed.out
    assert "riata is off" in stopped.out


def test_generate_keeps_the_answer_out_of_the_rows(riata):
    piped = riata("generate --features 4 --ones 1,3 --rows 5 --intercept 2 --noise 0")
    table = pl.read_csv(piped.out.encode())
    np.testing.assert_allclose(table["y"], 2 + table["x_1"] + table["x_3"])
    assert "x_1=1, x_3=1; the rest are 0" in piped.err
    filed = riata("generate --coefficients -1,2.5 --output t.parquet")
    assert "x_0=-1, x_1=2.5" in filed.out
    assert pl.read_parquet("t.parquet").shape == (100, 3)


def test_the_demo_replaces_only_its_own_unchanged_report(riata):
    first, second = Path("riata-demo.html"), Path("riata-demo-2.html")
    first.write_text("mine")
    run = riata("demo")
    assert "floor × lift" in run.out
    assert second.name in run.err
    assert first.read_text() == "mine"
    assert "riata demo" in second.read_text("utf-8")

    from riata.cli.demo import report_path

    assert report_path() == second.name
    second.write_bytes(b"My remarks" + second.read_bytes())
    assert report_path() == "riata-demo-3.html"


def typed(monkeypatch, *answers):
    keyboard = io.StringIO("".join(f"{answer}\n" for answer in answers))
    keyboard.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", keyboard)


def test_fit_asks_again_after_a_mistake_and_prints_the_command(riata, monkeypatch):
    Path("small.csv").rename("my data.csv")
    typed(
        monkeypatch, "absent", "'my data.csv' ", "x1", "", "olls", "ols", "gd", "-1", "0.1", "500"
    )
    asked = riata("fit --json")
    assert all(hint in asked.err for hint in ["No file", "'x_1'?", "'ols'?", "above 0"])
    line = "fit 'my data.csv' --target y --model ols --solver gd --learning-rate 0.1 --epochs 500"
    assert f"riata {line} --json\n" in asked.err
    assert asked.json == riata(f"{line} --json").json


def test_fit_asks_only_what_it_was_not_told(riata, monkeypatch):
    typed(monkeypatch, "small.csv")
    assert riata("fit --target 1 --model tree --json").json["target"] == "x_0"
    typed(monkeypatch, "small.csv")
    assert riata("fit").err.endswith("run riata fit FILE.\n")
