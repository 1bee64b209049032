"""What each command takes. Nothing heavy is imported, so that --help is quick."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from riata.options import declaring as kinds
from riata.options.catalogue import OPTIONS, Column
from riata.options.declaring import COLUMNS, PATH, TEXT, Kind, Option, declared, option, whole

_NUMBER = kinds.number("a number")
_NUMBERS = kinds.several(_NUMBER, "numbers with commas between them")
_INDICES = kinds.several(whole(0), "a count, or a list of indices from 0", least=0)


def _count_or_indices(value: Any) -> int | tuple[int, ...]:
    is_list = not isinstance(value, str) or "," in value
    return _INDICES.read(value) if is_list else whole(0).read(value)


@dataclass(frozen=True)
class Predicting:
    output: str | None = option(None, PATH, "FILE", "write here (default: standard output)")
    keep: tuple[Column, ...] = option((), COLUMNS, "COLS", "copy these columns to the output")
    interval: float | None = option(
        None, kinds.FRACTION, "LEVEL", "add lower and upper bounds with this coverage, such as 0.9"
    )
    explain: bool = option(False, kinds.SWITCH, "", "add base, and each term's share")


@dataclass(frozen=True)
class Generating:
    """The arguments of `riata.datasets.Synthetic`, which checks how they go together."""

    coefficients: tuple[float, ...] | None = option(
        None, _NUMBERS, "A,B,...", "the true weights", "Uniform features"
    )
    range: tuple[float, ...] | None = option(
        None, _NUMBERS, "LOW,HIGH", "of every feature (default: -10,10)", "Uniform features"
    )
    features: int | None = option(None, whole(1), "P", "how many", "Normal features")
    ones: int | tuple[int, ...] | None = option(
        None,
        Kind(_INDICES.wanted, _count_or_indices),
        "K",
        "weight 1 on the first K (default: 10), or on a list of indices; 0 on the rest",
        "Normal features",
    )
    correlation: float = option(
        0.0, _NUMBER, "R", "between neighbouring columns", "Normal features"
    )
    rows: int = option(100, whole(1), "N", "how many rows")
    noise: float = option(1.0, _NUMBER, "SD", "the standard deviation of the noise")
    intercept: float = option(0.0, _NUMBER, "B", "the true bias")
    seed: int = option(0, whole(0), "N", "for the random numbers")
    output: str | None = option(None, PATH, "FILE", "CSV or .parquet (default: standard output)")


@dataclass(frozen=True)
class Exporting:
    to: str = option("sql", kinds.choice("sql"), "FORMAT", "the language")
    table: str = option("data", TEXT, "NAME", "the table to select from, or schema.table")
    dialect: str | None = option(
        None, TEXT, "NAME", "sqlite, duckdb, postgres, ... (default: for the first two)"
    )
    output: str | None = option(None, PATH, "FILE", "write here (default: standard output)")


class Command(NamedTuple):
    name: str
    purpose: str
    arguments: tuple[str, ...]  # "data" is last, and takes any number of files
    options: dict[str, Option]
    examples: tuple[str, ...]


ARGUMENTS = {
    "model": "a file saved by riata fit --output",
    "data": "delimited text, a workbook or Parquet; several files or a glob; - for standard input",
}

_FOR_DEMO = {name: each for name, each in OPTIONS.items() if each.group not in ("Reading", "Scale")}
_FOR_COMPARE = OPTIONS | {
    "model": OPTIONS["model"]._replace(help="ignored, since all are tried"),
    "output": OPTIONS["output"]._replace(help="save the best model, as JSON"),
}
_FOR_READING = {
    name: each._replace(group="Reading") if name == "na" else each
    for name, each in OPTIONS.items()
    if each.group in ("Reading", "Scale") or name == "na"
}
_FOR_SCORE = {name: OPTIONS[name] for name in ("report", "json")} | _FOR_READING

COMMANDS = {
    command.name: command
    for command in [
        Command(
            "demo",
            "Model a made-up table of apartment prices, and write its report",
            (),
            _FOR_DEMO,
            ("", "--model ols --drop cholesterol"),
        ),
        Command(
            "fit",
            "Turn a table into a cross-validated model",
            ("data",),
            OPTIONS,
            (
                "houses.csv --target price --output model.json --report report.html",
                "houses.csv --model lasso --alpha 0.1 --test-size 0.2",
            ),
        ),
        Command(
            "predict",
            "Predict each row of a table, as CSV",
            ("model", "data"),
            declared(Predicting) | _FOR_READING,
            ("model.json new.csv --keep id --interval 0.9 --output predictions.csv",),
        ),
        Command(
            "score",
            "Measure a model's error on new rows, and what has drifted",
            ("model", "data"),
            _FOR_SCORE,
            ("model.json new.csv", "model.json new.csv --json --report score.html"),
        ),
        Command(
            "compare",
            "Tune every kind of model on the same folds, and rank them",
            ("data",),
            _FOR_COMPARE,
            ("houses.csv --target price --test-size 0.2 --output best.json",),
        ),
        Command(
            "verify",
            "Solve the same problem with scikit-learn, and compare the answers",
            ("data",),
            OPTIONS,
            ("houses.csv --model lasso", "houses.csv --model ridge --alpha 1 --solver gd"),
        ),
        Command(
            "generate",
            "Write synthetic data with a known answer",
            (),
            declared(Generating),
            (
                "--coefficients=-1,2,-3 --intercept 3.5 --rows 50 --output small.csv",
                "--features 100 --ones 10 --correlation 0.5 --output wide.parquet",
            ),
        ),
        Command(
            "export",
            "Write a linear model as an SQL query",
            ("model",),
            declared(Exporting),
            ("model.json --to sql --table sales.houses --dialect postgres",),
        ),
    ]
}
