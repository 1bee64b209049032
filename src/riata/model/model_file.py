"""The model file: versioned JSON, described in docs/model-format.md. Reading trusts nothing."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from riata.errors import InputError
from riata.json_checks import field, floats, require
from riata.model.explaining import Explainer
from riata.model.intervals import IntervalModel
from riata.model.migrations import estimated_terms, from_format_1
from riata.model.monitoring.drift import Reference
from riata.model.predictor import Linear, Predictor
from riata.model.summary_shape import check_summary
from riata.outputs import PathLike, open_output
from riata.reading.types.column_format import ColumnFormat
from riata.reading.types.written import Written
from riata.recipe.recipe import Recipe
from riata.recipe.target_scale import TargetScale

FORMAT = "riata-model"
VERSION = 2

_LINEAR_KEYS = ("intercept", "coefficients")


@dataclass(frozen=True, eq=False)
class Contents:
    summary: dict[str, Any]
    predictor: Predictor
    formats: dict[str, ColumnFormat]  # of the recipe's inputs
    columns: list[str]  # of the training table
    features: list[str]  # those offered to the recipe
    intervals: IntervalModel
    term_means: dict[str, float]  # of what each term adds
    reference: Reference | None  # None in format 1, which also lacks the next
    answer_formats: dict[str, ColumnFormat]  # of the target and the weights
    written: dict[str, Written]  # for SQL, of the inputs that were not tidy

    @cached_property
    def explainer(self) -> Explainer:
        order = [term["name"] for term in self.summary["terms"] or ()]
        return Explainer(self.predictor, dict.fromkeys(order, 0.0) | self.term_means)

    @property
    def layouts(self) -> list[list[str]]:
        """The ways in which columns without names may be laid out."""
        untargeted = [name for name in self.columns if name != self.summary["target"]]
        return [self.columns, untargeted, self.features, list(self.formats)]


def write_model(path: PathLike, contents: Contents, inputs: Iterable[PathLike]) -> None:
    with open_output(path, inputs) as stream:
        stream.write(model_bytes(contents))


def model_bytes(contents: Contents) -> bytes:
    predictor, summary = contents.predictor, contents.summary
    alike = defaultdict(list)
    for name, form in (contents.formats | contents.answer_formats).items():
        alike[form].append(name)
    linear = isinstance(predictor.core, Linear)
    document = {
        "format": FORMAT,
        "version": VERSION,
        "kind": "linear" if linear else summary["model"],
        **{key: summary[key] for key in _LINEAR_KEYS},
        "target_scale": predictor.scale.to_json(),
        "summary": {key: value for key, value in summary.items() if key not in _LINEAR_KEYS},
        "columns": contents.columns,
        "features": contents.features,
        "formats": [form.to_json() | {"columns": names} for form, names in alike.items()],
        "written": {name: vars(each) for name, each in contents.written.items()},
        "recipe": predictor.recipe.to_json(),
        **contents.intervals.to_json(),
        "term_means": contents.term_means,
        "reference": contents.reference and contents.reference.to_json(),
        "state": None if isinstance(predictor.core, Linear) else predictor.core.to_json(),
    }
    # One line a key: indenting every number would be slow, and would triple the size.
    lines = (f'  "{key}": {json.dumps(value, allow_nan=False)}' for key, value in document.items())
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def read_model(source: PathLike | BinaryIO) -> Contents:
    if not isinstance(source, str | os.PathLike):
        return _read(source, getattr(source, "name", "The stream"))
    try:
        with Path(source).expanduser().open("rb") as stream:
            return _read(stream, source)
    except OSError as error:
        raise InputError(f"Cannot read the model {source}: {error.strerror or error}.") from None


def _read(stream: BinaryIO, path: PathLike) -> Contents:
    head = stream.read(4096)
    # A table given in the model's place may be very large.
    text = head + stream.read() if b"{" in head[:64] else b""
    try:
        document = json.loads(text, parse_constant=_refuse_constant) if text else None
        if type(document) is dict and document.get("format") == FORMAT:
            version = field(document, "version", int)
            if version <= VERSION:
                require(version >= 1, "its version is unknown")
                return _contents(from_format_1(document) if version == 1 else document)
            fault = f"is of version {version}, and this riata reads up to {VERSION}. Upgrade riata"
        else:
            fault = "is not a riata model. Write one with riata fit --output"
    except (ValueError, RecursionError) as error:
        cause = str(error).removesuffix(" Fit it again.").rstrip(".")
        fault = f"is damaged: {cause}. Fit the model again"
    raise InputError(f"{path} {fault}.")


def _refuse_constant(name: str) -> None:
    raise ValueError(f"it holds {name}")


def _contents(document: dict[str, Any]) -> Contents:
    recipe = Recipe.from_json(field(document, "recipe", dict))
    require(len(recipe.names) > 0, "its recipe has no column")
    core = _core(document, recipe)
    summary = field(document, "summary", dict) | dict.fromkeys(_LINEAR_KEYS)
    if isinstance(core, Linear):
        coefficients = dict(zip(recipe.names, core.coefs.tolist(), strict=True))
        summary |= {"intercept": core.intercept, "coefficients": coefficients}
    check_summary(summary)
    importance = summary["importance"]
    require(
        not importance or importance.keys() == {*recipe.names}, "its importances are not its own"
    )
    kind = summary["model"] if summary["model"] in ("knn", "tree") else "linear"
    require(kind == document["kind"], "its kind and its summary disagree")

    predictor = Predictor(
        recipe, core, TargetScale.from_json(field(document, "target_scale", dict))
    )
    if "terms" not in summary:
        summary["terms"] = estimated_terms(predictor, summary["importance"] or {})
    require(kind != "linear" or summary["terms"] is not None, "its summary has no terms")

    columns, features = (_names(document, key) for key in ("columns", "features"))
    known = set(recipe.inputs) <= set(features) <= set(columns) - {summary["target"]}
    require(known, "its recipe uses a column that the table did not have")
    formats = _formats(field(document, "formats", list), predictor)
    inputs = {name: formats[name] for name in predictor.inputs}
    kinds = {name: form.kind for name, form in inputs.items()}
    clocks = (each.clock for each in getattr(predictor.scale, "headroom", ()))
    require(all(clock.accepts(kinds) for clock in clocks), "its cap reads a column that it lacks")
    means = field(document, "term_means", dict)
    floats(list(means.values()), len(means), "the means of its terms")

    reference, answers = field(document, "reference", dict, type(None)), []
    if reference is not None:
        reference = Reference.from_json(reference, kinds, summary["target"])
        answers = [name for name in (summary["target"], reference.weight) if name is not None]
        require(formats.keys() & columns >= set(answers), "its target or weight has no format")
    answer_formats = {name: formats[name] for name in answers}
    intervals = IntervalModel.from_json(document, kinds)
    written = {
        name: Written.from_json(own) for name, own in field(document, "written", dict).items()
    }
    return Contents(
        summary,
        predictor,
        inputs,
        columns,
        features,
        intervals,
        means,
        reference,
        answer_formats,
        written,
    )


def _core(document: dict[str, Any], recipe: Recipe) -> Any:
    kind, width = field(document, "kind", str), len(recipe.names)
    if kind == "linear":
        named = field(document, "coefficients", dict)
        require(named.keys() == set(recipe.names), "its coefficients do not match its recipe")
        coefs = floats([named[name] for name in recipe.names], width, "the coefficients")
        return Linear(floats([document.get("intercept")], 1, "the intercepts").item(), coefs)
    state = field(document, "state", dict)
    if kind == "tree":
        from riata.baselines.tree import Tree

        tree = Tree.from_json(state)
        require(tree.n_features == width, "its tree does not match its recipe")
        return tree
    from riata.baselines.learners import NeighborsModel

    require(kind == "knn", "its kind is unknown")
    rows, k = field(state, "rows", list), field(state, "neighbors", int)
    X = np.array([floats(row, width, "the training rows") for row in rows])
    y, weights = (floats(state.get(key), len(rows), f"the {key}") for key in ("targets", "weights"))
    scales = floats(state.get("scales"), width, "the scales")
    valid = 1 <= k <= len(rows) and (weights > 0).all() and (scales > 0).all()
    require(bool(valid), "its neighbours, weights or scales are out of range")
    return NeighborsModel(X, y, weights, scales, k)


def _names(entry: Any, key: str) -> list[str]:
    names = field(entry, key, list)
    valid = all(type(name) is str for name in names) and len(set(names)) == len(names)
    require(valid, f"{key!r} is not a list of different names")
    return names


def _formats(entries: list[Any], predictor: Predictor) -> dict[str, ColumnFormat]:
    formats: dict[str, ColumnFormat] = {}
    for entry in entries:
        formats |= dict.fromkeys(_names(entry, "columns"), ColumnFormat.from_json(entry))
    require(formats.keys() >= set(predictor.inputs), "a column that it reads has no format")
    kinds: dict[str, Any] = {name: form.kind for name, form in formats.items()}
    for term in predictor.recipe.terms:
        require(term.accepts(kinds), f"the format of {term.name!r} does not match its recipe")
    exposure = predictor.scale.exposure
    require(exposure is None or kinds[exposure] == "number", "its exposure is not a number")
    return formats
