"""The options of fit, compare and verify."""

# ruff: noqa: RUF009 (the calls in the dataclass return fields)

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from riata.options import declaring as kinds
from riata.options.contradictions import LINKED_LOSSES, contradictions
from riata.options.declaring import COLUMNS, LABEL, SWITCH, TEXT, choice, flag, option, whole
from riata.options.model_kinds import MODEL_KINDS, MODELS, ModelKind

Column = str | int

LARGEST = 1e150  # whose square is still a float

_STRENGTH = kinds.number("a number from 0 to 1e150", lambda value: 0 <= value <= LARGEST)
_RATIO = kinds.number("a number from 0 to 1", lambda value: 0 <= value <= 1)
_RATE = kinds.number("a number above 0", lambda value: value > 0)
_POWER = kinds.number("a number from 1 to 2", lambda value: 1 <= value <= 2)
_ALPHAS = kinds.grid(
    _STRENGTH, "numbers from 0 to 1e150, as A,B,C or START:STOP:COUNT (2 to 10,000)"
)
_RATIOS = kinds.grid(_RATIO, "numbers from 0 to 1, such as 0.5 or 0.1,0.5,1")


def _group(title: str) -> Any:
    return partial(option, group=title)


_columns, _reading, _preparing, _terms, _model = map(
    _group, ["Columns", "Reading", "Preparing", "Terms", "Model"]
)
_loss, _validation, _descent, _scale, _output = map(
    _group, ["Loss", "Validation", "Descent", "Scale", "Output"]
)


@dataclass(frozen=True)
class Options:
    """Every setting of a fit. None means that it is found in the data or chosen by validation."""

    target: Column | None = _columns(
        None, LABEL, "COL", "the column to predict (default: the last)"
    )
    features: tuple[Column, ...] = _columns((), COLUMNS, "COLS", "use only these columns")
    drop: tuple[Column, ...] = _columns((), COLUMNS, "COLS", "leave these columns out")
    categorical: tuple[Column, ...] = _columns((), COLUMNS, "COLS", "treat these as labels")
    weight: Column | None = _columns(None, LABEL, "COL", "the column of row weights")
    na: tuple[str, ...] = _columns((), kinds.MARKERS, "TEXT", "also means missing; repeatable")

    sheet: str | int | None = _reading(None, LABEL, "NAME", "the sheet of a workbook")
    separator: str | None = _reading(None, TEXT, "CHAR", "between fields, or 'tab' or 'space'")
    decimal: str | None = _reading(None, TEXT, "MARK", "the decimal mark: '.', ',' or 'mixed'")
    encoding: str | None = _reading(None, TEXT, "NAME", "such as utf-8 or cp1252")
    header: bool | None = _reading(
        None,
        SWITCH,
        "",
        "the first row holds the column names",
        negated="the first row is data; the columns are c1, c2, ...",
    )
    skip_rows: int | None = _reading(None, whole(0), "N", "rows to pass over above the table")
    last_row: int | None = _reading(None, whole(1), "N", "the line on which the table ends")
    date_format: str | None = _reading(None, TEXT, "FORMAT", "such as %d/%m/%Y")
    strict: bool = _reading(
        False, SWITCH, "", "refuse unreadable cells; otherwise they are missing"
    )

    missing: Literal["mean", "median", "knn", "drop"] = _preparing(
        "mean", choice("mean", "median", "knn", "drop"), "HOW", "for missing numbers"
    )
    scale: str = _preparing(
        "standard", choice("standard", "max", "none"), "HOW", "how features are scaled"
    )
    degree: int = _preparing(1, whole(1), "N", "add powers and interactions up to this degree")
    log_target: bool | None = _preparing(
        None, SWITCH, "", "fit the logarithm of the target", negated="fit the target as it is"
    )

    # `options_from` settles it by what else was given.
    terms: str = _terms(
        None,
        choice("auto", "linear"),
        "HOW",
        "search for curves, pairs, codes, words and the target's scale, or not (default: auto, "
        "unless you set the model)",
    )
    curve: tuple[Column, ...] = _terms((), COLUMNS, "COLS", "fit a curve in each of these")
    interact: tuple[tuple[Column, ...], ...] = _terms(
        (), kinds.PAIRS, "A:B[,C:D]", "let the effect of A depend on B"
    )
    words: tuple[Column, ...] = _terms((), COLUMNS, "COLS", "use the words in these text columns")
    increasing: tuple[Column, ...] = _terms(
        (), COLUMNS, "COLS", "the prediction never falls as these rise"
    )
    decreasing: tuple[Column, ...] = _terms(
        (), COLUMNS, "COLS", "the prediction never rises as these rise"
    )

    model: str = _model("elastic-net", choice(*MODELS), "NAME", "")
    alpha: float | None = _model(None, _STRENGTH, "A", "the penalty's strength (default: searched)")
    alphas: tuple[float, ...] | None = _model(
        None, _ALPHAS, "GRID", "search these: A,B,C or START:STOP:COUNT"
    )
    l1_ratio: tuple[float, ...] | None = _model(
        None, _RATIOS, "R[,R...]", "the L1 share (default: 0, 0.5 and 1; 0.5 with --alpha)"
    )
    # Only ways of giving alpha and l1_ratio: `options_from` leaves both None.
    l1: float | None = _model(None, _STRENGTH, "L", "the L1 strength; alpha = l1 + l2")
    l2: float | None = _model(None, _STRENGTH, "L", "the L2 strength")
    intercept: bool = _model(True, SWITCH, "", "fit through the origin")
    positive: bool = _model(False, SWITCH, "", "allow no negative weight")
    unpenalized: tuple[Column, ...] = _model((), COLUMNS, "COLS", "exempt these from the penalty")
    relax: bool = _model(False, SWITCH, "", "shrink the selected weights less (relaxed lasso)")
    adaptive: bool = _model(False, SWITCH, "", "penalise strong columns less (adaptive lasso)")
    neighbors: int | None = _model(None, whole(1), "K", "for knn (default: searched)")
    max_depth: int | None = _model(None, whole(1), "D", "for a tree (default: searched)")

    loss: str | None = _loss(
        None,
        choice("squared", "huber", *LINKED_LOSSES),
        "NAME",
        "what is minimised (default: logistic for a target with two values, otherwise squared)",
    )
    power: float = _loss(1.5, _POWER, "P", "Tweedie's, from 1 (Poisson) to 2 (gamma)")
    exposure: Column | None = _loss(
        None, LABEL, "COL", "the time or size that a count or an amount is proportional to"
    )
    event: str | None = _loss(
        None, kinds.CELL, "LABEL", "the target's value whose probability is predicted"
    )

    folds: int = _validation(10, whole(0), "K", "cross-validation folds; 0 for none")
    seed: int = _validation(0, whole(0), "N", "for the folds and the test split")
    shuffle: bool | None = _validation(
        None,
        SWITCH,
        "",
        "new rows come from the same period as these, so shuffle the folds",
        negated="make each fold a run of consecutive rows",
    )
    group: Column | None = _validation(None, LABEL, "COL", "keep each group within one fold")
    time: Column | None = _validation(None, LABEL, "COL", "train on the past only")
    rule: str = _validation(
        "min", choice("min", "1se"), "RULE", "take the best, or the simplest within one SE of it"
    )
    test_size: float | None = _validation(None, kinds.FRACTION, "F", "hold out this share of rows")
    test: Any = _validation(None, kinds.TABLE, "FILE", "score the model on this table")

    solver: str = _descent(
        "exact", choice("exact", "gd"), "NAME", "solve exactly, or by gradient descent"
    )
    learning_rate: float | None = _descent(None, _RATE, "R", "the step (default: from the data)")
    epochs: int | None = _descent(None, whole(1), "N", "the most steps (default: until converged)")
    schedule: str | None = _descent(
        None, choice("constant", "adaptive"), "NAME", "keep the rate, or shrink it after a bad step"
    )

    threads: int | None = _scale(None, whole(1), "N", "the most threads (default: every core)")
    memory_limit: int | None = _scale(None, kinds.SIZE, "SIZE", "stream data above this, e.g. 2GB")
    scheduler: str | None = _scale(None, TEXT, "ADDRESS", "of a Dask cluster, or 'local'")

    output: str | None = _output(None, kinds.PATH, "FILE", "save the model, as JSON")
    report: str | None = _output(None, kinds.PATH, "FILE", "write an HTML report")
    json: bool = _output(False, SWITCH, "", "print the summary as JSON")

    # The names of the options that the user gave, if only at their defaults.
    given: frozenset[str] = field(default=frozenset(), compare=False)

    @property
    def model_kind(self) -> ModelKind:
        return MODEL_KINDS[self.model]

    def command(self, verb: str, data: Any) -> str:
        """The shell command that repeats this run. DATA and TEST stand for frames."""
        words = ["riata", verb, *(_paths(data) or ["DATA"])]
        for name, declared in OPTIONS.items():
            value = getattr(self, name)
            if name == "test" and value is not None:
                words += _assignment(name, (_paths(value) or ["TEST"])[0])
            elif name not in self.given and (value == declared.default or name == "terms"):
                continue
            elif declared.kind is SWITCH:
                words.append(flag(name if value else f"no_{name}"))
            else:
                texts = value if declared.kind is kinds.MARKERS else [declared.kind.write(value)]
                words += [word for text in texts for word in _assignment(name, text)]
        return shlex.join(words)


OPTIONS = kinds.declared(Options)


def _paths(data: Any) -> list[str]:
    given = data if isinstance(data, list | tuple) else [data]
    return [os.fspath(each) for each in given if isinstance(each, str | os.PathLike)]


def _assignment(name: str, text: str) -> list[str]:
    return [f"{flag(name)}={text}"] if text.startswith("-") else [flag(name), text]


def options_from(given: Mapping[str, Any], verb: str = "fit") -> Options:
    """Options from typed text or Python values. To `compare`, every model's options apply."""
    values = kinds.read_values(OPTIONS, given)
    model = None if verb == "compare" else Options(**values).model_kind
    for contradiction in contradictions(OPTIONS, values, model):
        raise contradiction
    if model is None:
        values.pop("model", None)
    if "l1" in values or "l2" in values:
        l1, l2 = values.pop("l1", 0.0), values.pop("l2", 0.0)
        values |= {"alpha": l1 + l2, "l1_ratio": (l1 / (l1 + l2) if l1 + l2 else 0.5,)}
    values = {k: v for k, v in values.items() if model is None or k not in model.implied}
    named = frozenset(values)
    if "alpha" in values and (model is None or model.mixes):
        values.setdefault("l1_ratio", (0.5,))
    values.setdefault("terms", "linear" if _sets_the_model(values) else "auto")
    return Options(**values, given=named)


def _sets_the_model(values: Mapping[str, Any]) -> bool:
    """A user who describes a model gets that model, with no search for terms."""
    at_any_value = {"model", "alpha", "alphas", "l1_ratio", "degree", "scale"}
    switched_on = dict.fromkeys(["positive", "relax", "adaptive"], True)
    at_this_value = {**switched_on, "intercept": False, "solver": "gd", "folds": 0}
    return any(
        name in at_any_value or (name, value) in at_this_value.items()
        for name, value in values.items()
    )
