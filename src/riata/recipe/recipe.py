"""A recorded way from typed columns to a design matrix, term by term, which `predict` replays."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain, pairwise, starmap
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
import polars as pl

from riata.arrays import Bools, Floats, Ints
from riata.json_checks import field, require
from riata.recipe.columns import Columns, as_columns
from riata.recipe.imputation import NEIGHBOURS, Donors, medians
from riata.recipe.naming import numbered
from riata.recipe.novelties import Novelties, count_novelties
from riata.recipe.number_block import NumberBlock
from riata.recipe.planning import Missing, Preparing, dropped_columns, plain_terms
from riata.recipe.profile import Survey, only, survey
from riata.recipe.terms.base import Term
from riata.recipe.terms.category import Category
from riata.recipe.terms.number import Number
from riata.recipe.terms.registry import read_term, write_term
from riata.recipe.weighted import WeightedTerms

if TYPE_CHECKING:
    from scipy.sparse import csc_array

_ALWAYS_DENSE = 1_000
_FILLS = {
    "mean": "filled with the mean",
    "drop": "filled with the mean",
    "median": "filled with the median",
    "knn": f"filled from the {NEIGHBOURS} nearest rows",
}


def plan(survey: Survey, preparing: Preparing, known: dict[str, str] | None = None) -> Recipe:
    """The recipe for a surveyed table. It fills by the mean until `refit` has seen the rows.

    `known` holds columns that are already left out, each with its reason.
    """
    dropped = dropped_columns(survey, preparing) | (known or {})
    return Recipe(tuple(plain_terms(survey, preparing, dropped)), preparing.missing, dropped)


@dataclass(frozen=True, eq=False)
class Recipe:
    """A sequence of terms. The design matrix holds the columns of each in turn."""

    terms: tuple[Term, ...]
    missing: Missing
    dropped: dict[str, str]  # the columns left out, each with its reason
    donors: Donors | None = None  # for --missing knn, with a value for each of `numbers`

    def with_terms(self, extra: Iterable[Term]) -> Recipe:
        """These terms after its own. A column that they read no longer counts as left out."""
        extra = tuple(extra)
        used = {source for term in extra for source in term.sources}
        dropped = {name: reason for name, reason in self.dropped.items() if name not in used}
        return replace(self, terms=self.terms + extra, dropped=dropped)

    def restricted(self, kept: Iterable[Term]) -> tuple[Recipe, Ints]:
        """Only these of its terms, in its own order; and where their design columns lie."""
        kept = set(kept)
        donors = self.donors
        if donors is not None:
            donors = donors._replace(
                values=donors.values[:, [t in kept for t in self.numbers.terms]]
            )
        part = replace(self, terms=tuple(t for t in self.terms if t in kept), donors=donors)
        return part, np.flatnonzero(np.array([t in kept for t in self.terms], bool)[self.owners])

    @cached_property
    def spans(self) -> tuple[slice, ...]:
        """Where each term's design columns lie."""
        ends = accumulate((term.width for term in self.terms), initial=0)
        return tuple(starmap(slice, pairwise(ends)))

    @cached_property
    def owners(self) -> Ints:
        """For each design column, the place of its term."""
        widths = np.array([span.stop - span.start for span in self.spans], np.intp)
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The source columns that a frame must have."""
        return tuple(dict.fromkeys(source for term in self.terms for source in term.sources))

    @cached_property
    def term_names(self) -> tuple[str, ...]:
        """The terms' names, all different."""
        return numbered([term.name for term in self.terms], [term.sources for term in self.terms])

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The design columns' names, all different."""
        return numbered([name for term in self.terms for name in term.column_names()], self.sources)

    @cached_property
    def sources(self) -> tuple[tuple[str, ...], ...]:
        """For each design column, the source columns that it is made from."""
        of_terms = [term.sources for term in self.terms]
        return tuple(of_terms[place] for place in self.owners.tolist())

    @cached_property
    def indicator(self) -> Bools:
        """Which design columns are levels, booleans or missing indicators."""
        return np.fromiter(chain.from_iterable(term.indicators() for term in self.terms), bool)

    @cached_property
    def penalty_scales(self) -> Floats:
        """What stands for each design column's standard deviation; NaN for its own."""
        return np.fromiter(chain.from_iterable(term.penalty_scales() for term in self.terms), float)

    @cached_property
    def signed(self) -> Bools:
        """Which design columns --positive binds."""
        return np.fromiter(chain.from_iterable(term.signed() for term in self.terms), bool)

    @cached_property
    def cells_a_row(self) -> int:
        """About how many cells of a row of the design matrix are not zero."""
        return sum(term.cells_a_row for term in self.terms)

    @property
    def mostly_zeros(self) -> bool:
        """Whether the design matrix is at most a third full."""
        return 3 * self.cells_a_row <= len(self.owners)

    @property
    def sparse(self) -> bool:
        """Whether the design matrix is too wide and empty to be made dense for any purpose."""
        return len(self.owners) > _ALWAYS_DENSE and self.mostly_zeros

    @cached_property
    def numbers(self) -> NumberBlock:
        """The numbers, booleans and trends."""
        terms = zip(self.terms, self.spans, strict=True)
        starts = {term: span.start for term, span in terms if isinstance(term, Number)}
        return NumberBlock(list(starts), list(starts.values()), self.donors)

    @property
    def categories(self) -> list[Category]:
        return [term for term in self.terms if isinstance(term, Category)]

    @property
    def learns_from_rows(self) -> bool:
        """Whether `refit` could change the matrix of the surveyed rows."""
        return len(self.filled_columns[0]) > 0

    @property
    def filled_columns(self) -> tuple[Ints, Ints]:
        """The design columns that have filled cells, and their indicators."""
        filled = self.numbers.gaps & self.numbers.varies
        return self.numbers.value_columns[filled], self.numbers.gap_columns[filled]

    @property
    def fill_pairs(self) -> tuple[Ints, Ints] | None:
        """`filled_columns` if refitting is linear, and otherwise None.

        After `refit`, such a column is its old self + (new mean - old fill) * its indicator.
        """
        filled = {term.source for term in self.numbers.terms if term.gaps and term.varies}
        products = (term for term, _ in self._others if term.uses_fills)
        multiplied = any(filled.intersection(term.sources) for term in products)
        if multiplied or (filled and self.missing in ("median", "knn")):
            return None
        return self.filled_columns

    def columns_in(self, fuller: Recipe) -> Ints:
        """Where this recipe's design columns lie in one that differs only by more first levels."""
        kept = np.ones(len(fuller.owners), bool)
        for own, other, span in zip(self.terms, fuller.terms, fuller.spans, strict=True):
            if own.width < other.width:
                kept[span.start] = False
        return np.flatnonzero(kept)

    def without_categories(self) -> tuple[Recipe, Ints]:
        """The part that `refit` can change on the surveyed rows, and where its columns lie."""
        return self.restricted(term for term in self.terms if term.uses_fills)

    def refit(self, frame: pl.DataFrame, weights: Floats | None = None) -> Recipe:
        """The same design columns, with everything learned again from these rows alone."""
        wanted = dict.fromkeys(name for term in self.terms if term.learns for name in term.sources)
        facts = survey(only(frame, list(wanted)), weights)
        terms, donors = [term.learn(facts) for term in self.terms], None
        if self.missing in ("median", "knn") and self.numbers.terms:
            block = Columns(frame).block(self.numbers.sources, writable=False)
            if self.missing == "median":
                fills = iter(medians(block, weights).tolist())
                terms = [
                    replace(t, fill=next(fills)) if isinstance(t, Number) else t for t in terms
                ]
            elif len((sampled := Donors.sample(block, weights)).weights):
                donors = sampled
        return replace(self, terms=tuple(terms), donors=donors)

    def columns(self, rows: pl.DataFrame | Columns) -> Columns:
        """The rows with their gaps filled, ready for any of the terms."""
        columns = as_columns(rows)
        self.numbers.prepare(columns)
        return columns

    def matrix(self, rows: pl.DataFrame | Columns, *, sparse: bool = False) -> Floats | csc_array:
        """The design matrix. It is a CSC array if that is asked for, or the recipe is sparse."""
        columns, block = as_columns(rows), self.numbers
        values, absent = block.prepare(columns)
        if values.shape[1] == len(self.owners):
            return values
        places = block.value_columns[block.varies], block.gap_columns[block.gaps]
        if sparse or self.sparse:
            from scipy.sparse import csc_array, hstack

            parts = [csc_array(cells, dtype=np.float64) for cells in (values, absent)]
            parts += [term.sparse_design(columns) for term, _ in self._others]
            spans = (np.arange(span.start, span.stop) for _, span in self._others)
            return hstack(parts, format="csc")[:, np.argsort(np.concatenate([*places, *spans]))]
        matrix = np.zeros((columns.height, len(self.owners)), order="F")
        matrix[:, places[0]], matrix[:, places[1]] = values, absent
        for term, span in self._others:
            term.write(columns, matrix[:, span])
        return matrix

    def weighted(self, coefs: Floats, intercept: float = 0.0) -> WeightedTerms:
        return WeightedTerms(self, coefs, intercept)

    def novelties(self, rows: pl.DataFrame | Columns) -> Novelties:
        """Count unseen levels, first-time missing values and values outside the training range."""
        columns = as_columns(rows)
        others = (
            (novelty, [term.name], found[:, None])
            for term, _ in self._others
            for novelty, found in term.novelties(columns)
        )
        return count_novelties(chain(self.numbers.novelties(columns), others))

    def treatments(self) -> dict[str, str]:
        """How each input is treated, in plain words."""
        phrases: dict[str, dict[str, None]] = {name: {} for name in self.inputs}
        for term in self.terms:
            for source in term.sources:
                phrases[source][term.treatment()] = None
        words = {name: ", ".join(own) for name, own in phrases.items()}
        for number in self.numbers.terms:
            if not number.varies:
                words[number.source] = "one value or missing; only which is used"
            elif number.gaps:
                words[number.source] += f"; missing values flagged, and {_FILLS[self.missing]}"
        return words

    def to_json(self) -> dict[str, Any]:
        """The recipe as plain values."""
        return {
            "missing": self.missing,
            "terms": [write_term(term) for term in self.terms],
            "donors": self.donors and self.donors.to_json(),
            "dropped": dict(self.dropped),
        }

    @classmethod
    def from_json(cls, data: Any) -> Recipe:
        """The recipe that `to_json` gave. Raises ValueError if it is damaged."""
        try:
            return _read(data)
        except ValueError as fault:
            raise ValueError(f"in the recipe, {fault}") from None

    @cached_property
    def _others(self) -> list[tuple[Term, slice]]:
        """The terms outside `numbers`."""
        terms = zip(self.terms, self.spans, strict=True)
        return [(term, span) for term, span in terms if not isinstance(term, Number)]


def _read(data: Any) -> Recipe:
    missing, dropped = field(data, "missing", str), field(data, "dropped", dict)
    require(missing in get_args(Missing), "'missing' is not a way of filling")
    require(all(type(reason) is str for reason in dropped.values()), "a reason is not text")
    terms = tuple(map(read_term, field(data, "terms", list)))
    numbers = [term.source for term in terms if isinstance(term, Number)]
    filled = {source for term in terms if term.uses_fills for source in term.sources}
    require(len(set(numbers)) == len(numbers), "a column appears twice")
    require(filled <= set(numbers), "a product has a factor that is not one of its numbers")
    donors = field(data, "donors", dict, type(None))
    if donors is not None:
        require(missing == "knn", "only filling by neighbours has donors")
        donors = Donors.from_json(donors, len(numbers))
    return Recipe(terms, missing, dict(dropped), donors)
