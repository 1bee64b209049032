"""What a person reads on the terminal."""

import re

import polars as pl
import pytest

from riata.report.numbers import figure, figures, on_the_point


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([9.5, 120.25], ["9.500", "120.250"]),
        ([5_969_057, 11_320_000], ["5.969e6", "1.132e7"]),
        ([2e-4, 0.0, None], ["2.000e-4", "0.000e0", "-"]),
        ([1e-9, 1234.5], ["1e-9", "1,234"]),
    ],
)
def test_a_column_has_one_notation_unless_its_sizes_differ_greatly(values, texts):
    assert figures(values) == texts


def test_weights_line_up_on_the_point():
    texts = on_the_point([figure(value, 6) for value in (-152042.4, 2054.06, 0, 3e-7)])
    assert texts == ["-152,042   ", "2,054.06", "0   ", "3e-7"]


def test_a_wide_fit_stays_within_a_screen_and_shows_the_true_weights(riata):
    riata("generate --features 200 --ones 5,50,150 --rows 600 --output wide.csv")
    lines = riata("fit wide.csv --model lasso").out.splitlines()
    assert len(lines) <= 30
    assert max(map(len, lines)) <= 80
    shown = re.findall(r"x_\d+", "\n".join(lines))
    assert set(shown[:3]) == {"x_5", "x_50", "x_150"}


def test_the_summary_shows_the_figures_of_the_json(riata):
    line = "fit small.csv --model ridge --alphas 0.1:2.5:13 --test-size 0.2"
    fit, text = riata(f"{line} --json").json, riata(line).out
    rows = {words[0]: words[1:] for words in map(str.split, text.splitlines()) if words}
    assert float(rows["Test"][0]) == pytest.approx(fit["test"]["rmse"], rel=1e-3)
    assert float(rows["x_1"][0]) == pytest.approx(fit["coefficients"]["x_1"], rel=1e-5)
    folds = [fold["mse"] for fold in fit["cv"]["folds"]]
    assert list(map(float, rows["MSE"])) == pytest.approx(folds, rel=1e-2)
    assert "chosen" in " ".join(rows[f"{fit['alpha']:g}"])
    assert "lowest test RSS" in " ".join(rows[f"{fit['best_test_alpha']:g}"])


@pytest.mark.parametrize("command", ["fit", "compare", "verify"])
def test_names_stay_text(riata, command):
    names = ["[/b]", "\x1b[2Jx", "<script>", "it's"]
    pl.read_csv("small.csv", new_columns=names).write_csv("odd.csv")
    run = riata(f"{command} odd.csv")
    assert all(name in run.out for name in ("[/b]", r"\x1b[2Jx", "<script>", "it's"))
    assert "\x1b" not in run.out + run.err
