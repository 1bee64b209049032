"""The options of fit, compare and verify."""

# ruff: noqa: RUF009 (the calls in the dataclass return fields)

import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from riata.errors import InputError
from riata.options import declaring as kinds
from riata.options.declaring import COLUMNS, LABEL, SWITCH, TEXT, choice, flag, option, whole

_PENALIZED = ("elastic-net", "lasso", "ridge")
LINEAR_MODELS = (*_PENALIZED, "ols")
MODELS = (*LINEAR_MODELS, "knn", "tree")

Column = str | int

LARGEST = 1e150  # whose square is still a float

_STRENGTH = kinds.number("a number from 0 to 1e150", lambda value: 0 <= value <= LARGEST)
_RATIO = kinds.number("a number from 0 to 1", lambda value: 0 <= value <= 1)
_RATE = kinds.number("a number above 0", lambda value: value > 0)
_ALPHAS = kinds.grid(
    _STRENGTH, "numbers from 0 to 1e150, as A,B,C or START:STOP:COUNT (2 to 10,000)"
)
_RATIOS = kinds.grid(_RATIO, "numbers from 0 to 1, such as 0.5 or 0.1,0.5,1")


def _group(title: str) -> Any:
    return partial(option, group=title)


_columns, _reading, _preparing, _model, _validation, _descent, _scale, _output = map(
    _group,
    ["Columns", "Reading", "Preparing", "Model", "Validation", "Descent", "Scale", "Output"],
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
    decimal: str | None = _reading(None, TEXT, "MARK", "the decimal mark, '.' or ','")
    encoding: str | None = _reading(None, TEXT, "NAME", "such as utf-8 or cp1252")
    header: bool | None = _reading(None, SWITCH, "", "the first row holds the column names")
    skip_rows: int | None = _reading(None, whole(0), "N", "rows to pass over above the table")
    date_format: str | None = _reading(None, TEXT, "FORMAT", "such as %d/%m/%Y")

    missing: Literal["mean", "median", "knn", "drop"] = _preparing(
        "mean", choice("mean", "median", "knn", "drop"), "HOW", "for missing numbers"
    )
    scale: str = _preparing(
        "standard", choice("standard", "max", "none"), "HOW", "how features are scaled"
    )
    degree: int = _preparing(1, whole(1), "N", "add powers and interactions up to this degree")
    log_target: bool = _preparing(False, SWITCH, "", "fit the logarithm of the target")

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
    loss: str = _model("squared", choice("squared", "huber"), "NAME", "huber resists outliers")
    neighbors: int | None = _model(None, whole(1), "K", "for knn (default: searched)")
    max_depth: int | None = _model(None, whole(1), "D", "for a tree (default: searched)")

    folds: int = _validation(10, whole(0), "K", "cross-validation folds; 0 for none")
    seed: int = _validation(0, whole(0), "N", "for the folds and the test split")
    shuffle: bool = _validation(True, SWITCH, "", "make each fold a run of consecutive rows")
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

    def command(self, verb: str, data: Any) -> str:
        """The shell command that repeats this run. DATA and TEST stand for frames."""
        words = ["riata", verb, *(_paths(data) or ["DATA"])]
        for name, declared in OPTIONS.items():
            value = getattr(self, name)
            if name == "test" and value is not None:
                words += _assignment(name, (_paths(value) or ["TEST"])[0])
            elif value == declared.default:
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


class Contradiction(InputError):
    """Options that cannot all hold. Without any one of `names`, the others might."""

    def __init__(self, message: str, *names: str) -> None:
        super().__init__(message)
        self.names = names


def options_from(given: Mapping[str, Any], verb: str = "fit") -> Options:
    """Options from typed text or Python values. To `compare`, every model's options apply."""
    values = kinds.read_values(OPTIONS, given)
    for contradiction in _contradictions(Options(**values), verb):
        raise contradiction
    if "l1" in values or "l2" in values:
        l1, l2 = values.pop("l1", 0.0), values.pop("l2", 0.0)
        values |= {"alpha": l1 + l2, "l1_ratio": (l1 / (l1 + l2) if l1 + l2 else 0.5,)}
    if verb != "compare" and values.get("model", "elastic-net") != "elastic-net":
        values.pop("l1_ratio", None)
    elif "alpha" in values:
        values.setdefault("l1_ratio", (0.5,))
    if verb != "compare" and values.get("model") == "ols":
        values.pop("alpha", None)
    return Options(**values)


_RIVALS = [
    ("alpha", "alphas"),
    *((mixed, part) for mixed in ("alpha", "alphas", "l1_ratio") for part in ("l1", "l2")),
    ("relax", "adaptive", "loss", "solver"),
    ("group", "time"),
    ("test_size", "test"),
]
_MODELS_WITH = {
    **dict.fromkeys(["alpha", "alphas", "l1", "l2", "l1_ratio"], _PENALIZED),
    **dict.fromkeys(["intercept", "positive", "unpenalized", "loss", "solver"], LINEAR_MODELS),
    **dict.fromkeys(["relax", "adaptive"], ("elastic-net", "lasso")),
    "neighbors": ("knn",),
    "max_depth": ("tree",),
}
_IMPLIED: dict[str, dict[str, Any]] = {
    "lasso": {"l1_ratio": (1.0,), "l2": 0.0},
    "ridge": {"l1_ratio": (0.0,), "l1": 0.0},
    "ols": {"alpha": 0.0},
}


def _contradictions(options: Options, verb: str) -> Iterator[Contradiction]:
    def is_set(name: str) -> bool:
        value, default = getattr(options, name), OPTIONS[name].default
        return value is not None and (default is None or value != default)

    def typed(name: str) -> str:
        value = getattr(options, name)
        if OPTIONS[name].kind.choices:
            return f"{flag(name)} {value}"
        return flag(f"no_{name}" if value is False else name)

    for rivals in _RIVALS:
        if len(both := [name for name in rivals if is_set(name)][:2]) == 2:
            message = f"{typed(both[0])} and {typed(both[1])} exclude each other. Keep one."
            yield Contradiction(message, *both)
    for name in ("learning_rate", "epochs", "schedule"):
        if is_set(name) and options.solver != "gd":
            message = f"{flag(name)} is for gradient descent. Add --solver gd, or leave it out."
            yield Contradiction(message, name, "solver")
    if options.folds == 1:
        yield Contradiction("--folds takes 2 or more, or 0 for no cross-validation.")
    outputs = [os.path.realpath(path) for path in (options.output, options.report) if path]
    if len(set(outputs)) < len(outputs):
        yield Contradiction("--output and --report name the same file. Give each its own.")
    if verb == "compare":
        return
    implied = _IMPLIED.get(options.model, {})
    for name, models in _MODELS_WITH.items():
        if name in implied:
            fits, models = getattr(options, name) == implied[name], ("elastic-net",)
        else:
            fits = options.model in models
        if is_set(name) and not fits:
            message = (
                f"{typed(name)} does not go with --model {options.model}. "
                f"Leave it out, or use --model {choice(*models).wanted}."
            )
            yield Contradiction(message, name, "model")
