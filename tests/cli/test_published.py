"""Figures that others have published, from the command lines that should give them."""

import numpy as np
import polars as pl
import pytest
from nist import certified

GENERATE = "generate --intercept 3.5 --range=-10,10 --seed 8657309"
SMALL = f"{GENERATE} --rows 50 --coefficients=-1,2,-3 --noise 1.2 --output t.csv"


@pytest.mark.parametrize(
    ("name", "intercept"),
    [
        ("input.txt", 4.880165322068354),
        ("input1.txt", -0.2400076736875),
        ("input2.txt", 1.9692940570801),
        ("input3.txt", 0.1601615243695),
        ("boston.txt", 36.459488385090),
        ("housing.data", 36.459488385090),
    ],
)
def test_least_squares_intercepts(riata, public_data, name, intercept):
    fit = riata("fit --model ols --json", public_data / "coursework" / name).json
    assert fit["intercept"] == pytest.approx(intercept, rel=1e-11)
    if name == "input.txt":
        slopes = list(fit["coefficients"].values())
        assert slopes == pytest.approx([0.19829517, 0.71886712, 0.85242901], abs=1e-8)


@pytest.mark.parametrize(
    ("name", "r2"),
    [("winequality-white.csv", 0.281870364), ("pima-indians-diabetes.data.csv", 0.303253096)],
)
def test_least_squares_r2(riata, public_data, name, r2):
    fit = riata("fit --model ols --json", public_data / "coursework" / name).json
    assert fit["train"]["r2"] == pytest.approx(r2, abs=1e-9)


def test_films_from_a_workbook(riata, public_data):
    line = (
        "fit --model ols --json --target domgross --features budget,imdbRating,Metascore,imdbVotes"
    )
    fit = riata(line, public_data / "coursework" / "movie_data_detailed.xlsx").json
    assert fit["intercept"] == pytest.approx(5330111.980, abs=1e-3)
    assert fit["train"]["r2"] == pytest.approx(0.377923933, abs=1e-9)


def test_textbook_descent_on_boston(riata, public_data):
    line = "fit --json --model ols --solver gd --scale max --schedule constant"
    run = riata(f"{line} --learning-rate 0.4 --epochs 10000", public_data / "coursework/boston.txt")
    assert run.json["intercept"] == pytest.approx(36.147, abs=1e-3)
    assert list(run.json["coefficients"].values())[4] == pytest.approx(-17.631, abs=1e-3)
    assert "has not converged" in run.err


def test_prostate_test_error(riata, public_data):
    header, *rows = (public_data / "textbook" / "prostate.data").read_text().splitlines()
    for mark in "TF":
        with open(f"{mark}.data", "w") as file:
            print(
                header, *(row for row in rows if row.rstrip().endswith(mark)), sep="\n", file=file
            )
    fit = riata("fit T.data --test F.data --target lpsa --drop train --model ols --json").json
    assert fit["test"]["mse"] == pytest.approx(0.521, abs=5e-4)


NIST = {"Norris": "", "Longley": "", "Pontius": "--degree 2", "Filip": "--degree 10"}
NIST |= {f"NoInt{number}": "--no-intercept" for number in (1, 2)}
NIST |= {f"Wampler{number}": "--degree 5" for number in range(1, 6)}


@pytest.mark.parametrize("name", NIST)
def test_certified_coefficients(riata, public_data, name):
    path = public_data / "nist" / f"{name}.dat"
    values, _ = certified(path)
    fit = riata(f"fit --json --model ols --target y --folds 0 {NIST[name]}", path).json
    found = [fit["intercept"], *fit["coefficients"].values()][-len(values) :]
    assert found == pytest.approx(values, rel=1e-7 if name == "Filip" else 1e-12, abs=0)


def test_the_generator_gives_the_published_table(riata, public_data):
    assert riata(SMALL).status == 0
    ours, theirs = pl.read_csv("t.csv"), pl.read_csv(public_data / "coursework" / "test.csv")
    assert ours.columns == theirs.columns
    np.testing.assert_allclose(ours.to_numpy(), theirs.to_numpy(), rtol=0, atol=1e-12)


def test_nearest_neighbours_training_error(riata):
    riata(SMALL)
    fit = riata("fit t.csv --model knn --neighbors 3 --scale none --json").json
    assert fit["train"]["mse"] == pytest.approx(21.529983311743646, rel=1e-12)


def test_contiguous_fold_errors(riata):
    slopes = ",".join(str(-j) for j in range(1, 11))
    riata(f"{GENERATE} --rows 10000 --coefficients={slopes} --noise 0.5 --output t.csv")
    line = "fit t.csv --json --alpha 0.001 --l1-ratio 0.01 --scale none --folds 5 --no-shuffle"
    folds = [fold["mse"] for fold in riata(f"{line} --no-intercept").json["cv"]["folds"]]
    expected = [12.569071852681, 12.636289767434, 12.406018075961, 12.623600392581, 12.416345013111]
    assert folds == pytest.approx(expected, rel=1e-9)
    assert riata(line).json["cv"]["mse"] == pytest.approx(0.254, abs=2e-3)
