"""One record for each kind of model. Code asks the record, and never tests the model's name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

_OF_LINEAR_MODELS = (
    *("intercept", "positive", "increasing", "decreasing", "unpenalized"),
    *("loss", "power", "exposure", "solver"),
)
_OF_PENALTIES = ("alpha", "alphas", "l1", "l2", "l1_ratio", "terms")
_OF_SELECTIONS = ("relax", "adaptive")


@dataclass(frozen=True)
class ModelKind:
    name: str
    linear: bool = False
    # The L1 shares that are searched, sparsest first, which is how a tie is settled.
    l1_ratios: tuple[float, ...] = ()
    # Whether alpha multiplies a sum of squares, as in ridge's textbook form, and not half a mean.
    textbook: bool = False
    # The one option that sets a baseline's flexibility.
    setting: str | None = None
    # The values to which its name fixes other options.
    implied: Mapping[str, Any] = field(default_factory=dict)

    @property
    def penalized(self) -> bool:
        return bool(self.l1_ratios)

    @property
    def selects(self) -> bool:
        """Whether its penalty can set weights to zero."""
        return any(self.l1_ratios)

    @property
    def mixes(self) -> bool:
        """Whether its L1 share is open to choice."""
        return len(self.l1_ratios) > 1

    @property
    def needs_rows(self) -> bool:
        """Whether it learns from all the rows at once, so that it cannot be streamed."""
        return self.setting is not None

    @property
    def options(self) -> set[str]:
        """Which it takes, of the options that only some models take."""
        taken = {
            _OF_LINEAR_MODELS: self.linear,
            _OF_PENALTIES: self.penalized,
            _OF_SELECTIONS: self.selects,
        }
        own = {self.setting} if self.setting else set()
        return own.union(*(names for names, takes in taken.items() if takes)) - set(self.implied)


MODEL_KINDS = {
    kind.name: kind
    for kind in [
        ModelKind("elastic-net", linear=True, l1_ratios=(1.0, 0.5, 0.0)),
        ModelKind("lasso", linear=True, l1_ratios=(1.0,), implied={"l1_ratio": (1.0,), "l2": 0.0}),
        ModelKind(
            "ridge",
            linear=True,
            l1_ratios=(0.0,),
            textbook=True,
            implied={"l1_ratio": (0.0,), "l1": 0.0},
        ),
        ModelKind("ols", linear=True, implied={"alpha": 0.0}),
        ModelKind("knn", setting="neighbors"),
        ModelKind("tree", setting="max_depth"),
        ModelKind("mean"),
    ]
}

MODELS = tuple(name for name in MODEL_KINDS if name != "mean")  # only `compare` fits the mean
LINEAR_MODELS = tuple(name for name, kind in MODEL_KINDS.items() if kind.linear)
