"""What fitting gives, as plain records. `riata.Model` and `riata.Comparison` add the methods."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from riata.model.model_file import Contents
from riata.outputs import PathLike

if TYPE_CHECKING:
    from riata.model.evidence import Evidence

_TIE = 1e-10  # errors that differ by a smaller share than this are equal


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel:
    contents: Contents  # all that the model file holds
    evidence: Evidence | None = None  # None once loaded from a file
    inputs: tuple[PathLike, ...] = ()  # the files it was fitted to, never to be written over
    shortfalls: tuple[str, ...] = ()  # those of its warnings that say a solver stopped short

    def summary(self) -> dict[str, Any]:
        """The object that `riata fit --json` prints."""
        return copy.deepcopy(self.contents.summary)


Member = TypeVar("Member", bound=FittedModel, covariant=True)


@dataclass(frozen=True, eq=False, repr=False)
class Contest(Generic[Member]):
    """Models that were tuned on the same folds."""

    models: Mapping[str, Member]  # by name, simplest first
    skipped: dict[str, str]  # each with the reason

    @property
    def best(self) -> Member:
        """The model with the lowest cross-validated deviance, which without a link is the MSE."""
        least = min(map(_error, self.models.values()))
        return next(each for each in self.models.values() if _error(each) <= least * (1 + _TIE))

    def summary(self) -> dict[str, Any]:
        """The object that `riata compare --json` prints."""
        summaries: list[dict[str, Any]] = [
            each.contents.summary | {"model": name} for name, each in self.models.items()
        ]
        best = summaries[list(self.models.values()).index(self.best)]
        limit = best["cv"]["deviance"] * (1 + _TIE) + (best["cv"]["deviance_se"] or 0.0)
        shortfalls = [
            f"{name}: {text}"
            for name, model in self.models.items()
            for text in model.shortfalls
            if text not in best["warnings"]
        ]
        summary = {
            "models": summaries,
            "best": best["model"],
            "within_one_se": [
                each["model"] for each in summaries if each["cv"]["deviance"] <= limit
            ],
            "skipped": self.skipped,
            "warnings": [*best["warnings"], *shortfalls],
            "notes": best["notes"],
        }
        return copy.deepcopy(summary)


def _error(model: FittedModel) -> float:
    return model.contents.summary["cv"]["deviance"]
