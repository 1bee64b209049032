"""The options as Python sees them: typed keywords, and errors that name them in place of flags."""

import inspect
import os
import re
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Literal, ParamSpec, TypedDict, TypeVar, get_args, get_type_hints

from riata.errors import InputError
from riata.options.catalogue import OPTIONS, Column
from riata.options.declaring import SWITCH

Columns = Column | Sequence[Column]  # text may hold several, with commas between them
Numbers = float | str | Sequence[float]
Path = str | os.PathLike[str]


class TableKeywords(TypedDict, total=False):
    """How a table is read. A type checker cannot read the catalogue, so a test compares the two."""

    na: str | float | Sequence[str | float] | None
    sheet: str | int | None
    separator: str | None
    decimal: Literal[".", ",", "mixed"] | None
    encoding: str | None
    header: bool | None
    no_header: bool | None
    skip_rows: int | None
    last_row: int | None
    date_format: str | None
    strict: bool | None
    threads: int | None
    memory_limit: int | str | None
    scheduler: str | None


class FitKeywords(TableKeywords, total=False):
    """The options of `riata fit` and `riata compare`. None stands for one that is not given."""

    target: Column | None
    features: Columns | None
    drop: Columns | None
    categorical: Columns | None
    weight: Column | None
    missing: Literal["mean", "median", "knn", "drop"] | None
    scale: Literal["standard", "max", "none"] | None
    degree: int | None
    log_target: bool | None
    no_log_target: bool | None
    terms: Literal["auto", "linear"] | None
    curve: Columns | None
    interact: str | Sequence[str | tuple[Column, Column]] | None
    words: Columns | None
    increasing: Columns | None
    decreasing: Columns | None
    model: Literal["elastic-net", "lasso", "ridge", "ols", "knn", "tree"] | None
    alpha: float | None
    alphas: Numbers | None
    l1_ratio: Numbers | None
    l1: float | None
    l2: float | None
    intercept: bool | None
    no_intercept: bool | None
    positive: bool | None
    unpenalized: Columns | None
    relax: bool | None
    adaptive: bool | None
    neighbors: int | None
    max_depth: int | None
    loss: Literal["squared", "huber", "logistic", "poisson", "gamma", "tweedie"] | None
    power: float | None
    exposure: Column | None
    event: str | float | bool | None
    folds: int | None
    seed: int | None
    shuffle: bool | None
    no_shuffle: bool | None
    group: Column | None
    time: Column | None
    rule: Literal["min", "1se"] | None
    test_size: float | str | None
    test: Any
    solver: Literal["exact", "gd"] | None
    learning_rate: float | None
    epochs: int | None
    schedule: Literal["constant", "adaptive"] | None
    output: Path | None
    report: Path | None
    json: bool | None


Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def python_entry(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """For a function that users call with options: `help` lists them, and errors name keywords."""

    @wraps(function)
    def entry(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        try:
            return function(*args, **kwargs)
        except InputError as error:
            error.args = (in_keywords(str(error)),)
            raise

    entry.__signature__ = _spelled_out(function)  # type: ignore[attr-defined]
    return entry


def _spelled_out(function: Callable[..., Any]) -> inspect.Signature:
    """The signature, with each key of `**options: Unpack[...]` as a keyword of its own."""
    signature = inspect.signature(function)
    *parameters, last = signature.parameters.values()
    unpacked = get_args(get_type_hints(function).get(last.name))
    if last.kind is not last.VAR_KEYWORD or not unpacked:
        return signature
    for name, annotation in unpacked[0].__annotations__.items():
        keyword = inspect.Parameter(name, last.KEYWORD_ONLY, default=None, annotation=annotation)
        parameters.append(keyword)
    return signature.replace(parameters=parameters)


_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_NUMBER = r"-?\d+(?:\.\d+)?(?:e-?\d+)?(?![\w%]|,\d)"
_MARKS = r"[.,](?=[ .,]|$)|%\S*\w"  # of decimals, and of dates
_WORDS = r"\w[\w-]*(?:(?:, | or )\w[\w-]*)*"
# Quoted text is the user's own, and a whole command is meant for a shell.
_MENTION = re.compile(
    rf"{_QUOTED}|riata \w+(?: [A-Z]+)*(?: --[\w-]+)+"
    rf"|(?<![\w/.-])--(?P<name>[a-z][a-z0-9-]*)"
    rf"(?P<rest>[ =](?P<value>{_QUOTED}|{_NUMBER}|{_MARKS}|{_WORDS}))?"
)
_KNOWN_WORDS = {"scheduler": ("local",), "decimal": ("mixed",)}
_OTHER_NAMES = {"interval": "level", "dialect": "dialect", "table": "table"}


def in_keywords(message: str) -> str:
    """`--model ols` becomes model='ols', and `--no-intercept` becomes intercept=False."""
    return _MENTION.sub(_as_keyword, message)


def _as_keyword(found: re.Match[str]) -> str:
    name, rest = (found["name"] or "").replace("-", "_"), found["rest"] or ""
    if name in _OTHER_NAMES:
        return f"`{_OTHER_NAMES[name]}`{rest}"
    if (option := OPTIONS.get(name.removeprefix("no_"))) is None:
        return found[0]
    if option.kind is SWITCH:
        return (
            f"`{name}`{rest}" if rest == " takes" else f"{option.name}={name == option.name}{rest}"
        )
    value = found["value"] or ""
    if re.fullmatch(_MARKS, value):
        return f"{name}={value!r}"
    choices = _KNOWN_WORDS.get(name, option.kind.choices)
    words = re.split(r"(, | or )", value)
    if words[0] in choices:
        return f"{name}=" + "".join(repr(each) if each in choices else each for each in words)
    if re.fullmatch(f"{_QUOTED}|{_NUMBER}", value):
        return f"{name}={value}"
    return f"`{name}`{rest}"
