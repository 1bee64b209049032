"""What the checks share: the sampled numbers, the residuals, and how to word a remedy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from riata.arrays import Floats, Ints
from riata.model.evidence import Evidence
from riata.options.catalogue import Options
from riata.options.contradictions import LINKED_LOSSES
from riata.options.model_kinds import LINEAR_MODELS
from riata.recipe.profile import as_block, as_floats
from riata.wording import listed

MOST_COLUMNS = 300  # for work that is quadratic in the columns


def typed(**settings: Any) -> str:
    """These options as they are typed in a shell."""
    return Options(**settings).command("fit", None).removeprefix("riata fit DATA ")


@dataclass(frozen=True, eq=False)
class Case:
    summary: dict[str, Any]
    evidence: Evidence
    options: Options

    @property
    def linear(self) -> bool:
        return self.summary["model"] in LINEAR_MODELS

    @property
    def automatic(self) -> bool:
        """Whether riata has tried codes and the logarithm, so that advice on them is moot."""
        return self.options.terms == "auto"

    @property
    def linked(self) -> bool:
        """Whether the model is judged by a deviance other than the squared error."""
        return self.options.loss in LINKED_LOSSES

    @cached_property
    def _numeric(self) -> Ints:
        """Which of the recipe's numbers, booleans and trends are numbers that vary."""
        quantities = self.evidence.recipe.numbers.terms
        return np.flatnonzero([each.source_kind == "number" and each.varies for each in quantities])

    @cached_property
    def names(self) -> list[str]:
        """The numeric columns that the model uses."""
        quantities = self.evidence.recipe.numbers.terms
        return [quantities[at].source for at in self._numeric]

    @cached_property
    def design_columns(self) -> Ints:
        return self.evidence.recipe.numbers.value_columns[self._numeric]

    @cached_property
    def surveyed(self) -> Ints:
        """Where each of `names` lies in the survey's quantities."""
        positions = self.evidence.survey.positions
        return np.array([positions[name] for name in self.names], np.intp)

    @cached_property
    def counted(self) -> Ints:
        """The sampled rows that have any weight. The arrays below hold only these."""
        return np.flatnonzero(self.evidence.rows.weights > 0)

    @cached_property
    def values(self) -> Floats:
        """(rows, names), with NaN where missing."""
        block = as_block(as_floats(self.evidence.rows.frame, self.names))
        return block if len(self.counted) == len(block) else block[self.counted]

    def columns(self, examined: Ints) -> Floats:
        """Of `values`, without a copy when that is all of them."""
        whole = np.array_equal(examined, np.arange(len(self.names)))
        return self.values if whole else self.values[:, examined]

    @cached_property
    def y(self) -> Floats:
        return self.evidence.rows.y[self.counted]

    def as_fitted(self, target: Floats) -> Floats:
        return np.log(target) if self.summary["log_target"] else target

    @cached_property
    def predicted(self) -> Floats:
        """Out of fold if there are folds: NaN if never held out."""
        rows = self.evidence.rows
        return (rows.out_of_fold if self.summary["cv"] else rows.fitted)[self.counted]

    @cached_property
    def residuals(self) -> Floats:
        """Of the logarithm if that was fitted, and otherwise in the target's units."""
        return self.as_fitted(self.y) - self.as_fitted(self.predicted)

    @cached_property
    def wide(self) -> bool:
        """Whether there are too many numeric columns to regress each on all the others."""
        return len(self.names) > min(MOST_COLUMNS, len(self.counted) - 3)

    @cached_property
    def effects(self) -> Floats:
        """The size of each of `names`' weights, times its SD; zeros unless the model is linear."""
        importance, design = self.summary["importance"] or {}, self.evidence.recipe.names
        return np.array([abs(importance.get(design[j]) or 0.0) for j in self.design_columns])

    def strongest(self, count: int) -> Ints:
        """At most `count` of `names`, in their order: those that the model leans on most."""
        return np.sort(np.argsort(-self.effects, kind="stable")[:count])

    def without(self, names: Sequence[str]) -> str:
        """How to refit with these columns left out too."""
        if self.options.features:
            return f"take {listed(names, len(names))} out of --features"
        return f"refit with {typed(drop=(*self.options.drop, *names))}"
