"""Options that are each valid, but cannot all hold."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from riata.errors import InputError
from riata.options.declaring import Option, choice, flag
from riata.options.model_kinds import MODEL_KINDS, MODELS, ModelKind

LOG_LINK_LOSSES = ("poisson", "gamma", "tweedie")
LINKED_LOSSES = ("logistic", *LOG_LINK_LOSSES)

# These values ask for nothing that any model lacks.
_NEUTRAL = {"loss": "squared", "terms": "linear", "log_target": False}
_RIVALS = [
    ("alpha", "alphas"),
    *((mixed, part) for mixed in ("alpha", "alphas", "l1_ratio") for part in ("l1", "l2")),
    ("relax", "adaptive", "solver"),
    ("loss", "solver"),
    *(("terms", each) for each in ("degree", "positive", "relax", "adaptive", "solver")),
    ("terms", "intercept"),
    ("positive", "decreasing"),
    ("group", "time"),
    ("test_size", "test"),
]
# An option, what it is for, and the values of another option that it needs.
_NEEDS = [
    *((name, "gradient descent", "solver", ("gd",)) for name in ("learning_rate", "epochs")),
    ("schedule", "gradient descent", "solver", ("gd",)),
    ("power", "Tweedie's loss", "loss", ("tweedie",)),
    ("exposure", "counts and amounts", "loss", LOG_LINK_LOSSES),
]


class Contradiction(InputError):
    """Options that cannot all hold. Without any one of `names`, the others might."""

    def __init__(self, message: str, *names: str) -> None:
        super().__init__(message)
        self.names = names


def contradictions(
    declared: Mapping[str, Option], given: Mapping[str, Any], model: ModelKind | None
) -> Iterator[Contradiction]:
    """Among checked values. Without a `model`, the options of every model apply."""
    asked = {
        name: value
        for name, value in given.items()
        if (neutral := _NEUTRAL.get(name, declared[name].default)) is None or value != neutral
    }

    def typed(name: str) -> str:
        if declared[name].kind.choices:
            return f"{flag(name)} {given[name]}"
        return flag(f"no_{name}" if given[name] is False else name)

    def exclusive(a: str, b: str, instead: str = "") -> Contradiction:
        remedy = f"Keep one, or {instead}" if instead else "Keep one"
        return Contradiction(f"{typed(a)} and {typed(b)} exclude each other. {remedy}.", a, b)

    for rivals in _RIVALS:
        if len(both := [name for name in rivals if name in asked][:2]) == 2:
            yield exclusive(*both)
    for name in ("relax", "adaptive"):
        if name in asked and asked.get("loss") == "huber":
            yield exclusive(name, "loss")
    # Products of columns, and gaps filled from neighbours, move with a column in either direction.
    for name in ("increasing", "decreasing"):
        if name in asked and "degree" in asked:
            yield exclusive(name, "degree", "use --curve and --interact, which keep the direction")
        if name in asked and asked.get("missing") == "knn":
            yield exclusive(name, "missing", "use --missing median")
    if "log_target" in asked and asked.get("loss") in LINKED_LOSSES:
        yield exclusive("log_target", "loss")
    if "event" in asked and asked.get("loss") in LOG_LINK_LOSSES:
        yield exclusive("event", "loss")
    if "time" in asked and asked.get("shuffle"):
        yield exclusive("shuffle", "time")
    for name, purpose, other, values in _NEEDS:
        if name in asked and asked.get(other) not in values:
            remedy = f"Add {flag(other)} {choice(*values).wanted}, or leave it out."
            yield Contradiction(f"{flag(name)} is for {purpose}. {remedy}", name, other)
    if given.get("folds") == 1:
        yield Contradiction("--folds takes 2 or more, or 0 for no cross-validation.")
    if given.get("folds") == 0 and "terms" in asked:
        message = "--terms auto chooses by cross-validation. Give --folds 2 or more."
        yield Contradiction(message, "terms", "folds")
    outputs = [os.path.realpath(given[name]) for name in ("output", "report") if name in given]
    if len(set(outputs)) < len(outputs):
        yield Contradiction("--output and --report name the same file. Give each its own.")
    for name, value in asked.items():
        takers = [each for each in MODELS if name in MODEL_KINDS[each].options]
        if model and takers and model.name not in takers and value != model.implied.get(name):
            message = (
                f"{typed(name)} does not go with --model {model.name}. "
                f"Leave it out, or use --model {choice(*takers).wanted}."
            )
            yield Contradiction(message, name, "model")
