"""Every term that the search may try on a table. Nothing here looks at the target."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from riata.arrays import Floats, Ints, as_dense
from riata.errors import InputError
from riata.recipe.columns import Columns
from riata.recipe.levels import UNFAMILIAR
from riata.recipe.planning import FREE_TEXT
from riata.recipe.recipe import Recipe
from riata.recipe.terms.axes import Axis, Codes
from riata.recipe.terms.base import INDICATOR_SD, Term
from riata.recipe.terms.basis import Style
from riata.recipe.terms.category import Category, CommonLevels
from riata.recipe.terms.many_codes import ManyCodes
from riata.recipe.terms.number import Number
from riata.recipe.terms.tabulated import CodeLevels, Curve, Pair
from riata.recipe.terms.words import Words
from riata.term_search import bases
from riata.term_search.blocks import ColumnBlock, ManyCodesBlock, TabulatedBlock, Variable

Made = TypeVar("Made")

MOST_DENSE_LEVELS = 200

_FEW_LABELS = 30
_MOST_TEXTS = 10


class Wishes(NamedTuple):
    """What the user said of the terms, by column."""

    curves: Sequence[str] = ()
    pairs: Sequence[tuple[str, str]] = ()
    words: Sequence[str] = ()
    increasing: Sequence[str] = ()
    decreasing: Sequence[str] = ()
    unpenalized: Sequence[str] = ()

    @property
    def names_terms(self) -> bool:
        return bool(self.curves or self.pairs or self.words)


class Offer(NamedTuple):
    """One way to read a column."""

    main: ColumnBlock | None  # what it could add by itself
    variable: Variable | None  # how it enters pairs
    beside: Term | None  # the plain term that reads the column the same way


def has_many_levels(term: Term) -> bool:
    return isinstance(term, Category) and term.width > MOST_DENSE_LEVELS


class SearchSpace:
    """Candidates are made when they are first asked for, and then shared by all the folds."""

    def __init__(
        self,
        plain: Recipe,
        frame: pl.DataFrame,
        wishes: Wishes,
        all_rows: int,
        groups: Floats | None = None,
    ) -> None:
        self.plain, self.frame, self.columns, self.wishes = plain, frame, Columns(frame), wishes
        self.rows_a_sampled_row = all_rows / frame.height
        self._groups = (
            None
            if groups is None
            else np.unique(groups, return_index=True, return_inverse=True)[1:]
        )
        self.words = _memoised(self._words)
        self._words_of = _memoised(self._word_block)
        self.offers = _memoised(self._offers)
        self.pair = _memoised(self._pair)
        self.plain_blocks = _memoised(self._plain_blocks)
        self.named = _memoised(self._named)

    def many_levels(self) -> Iterator[tuple[Term, Ints]]:
        for term in filter(has_many_levels, self.plain.categories):
            codes = self.columns.codes(term.index)
            yield term, np.where(codes == UNFAMILIAR, term.width, codes)

    def order(self, variable: Variable) -> tuple[int, str]:
        """A pair names its columns as the table orders them."""
        axis = variable.basis.axis
        return self.plain.inputs.index(axis.source), axis.name

    def _words(self) -> list[Offer]:
        """Of the texts that were left out, or whose labels are too many to be mere categories."""
        texts = [name for name, reason in self.plain.dropped.items() if reason in FREE_TEXT]
        texts += [
            term.source
            for term in self.plain.categories
            if term.index.part is None
            and (isinstance(term, CommonLevels) or term.width > _FEW_LABELS)
        ]
        blocks = map(self._words_of, [name for name in texts if name in self.frame][:_MOST_TEXTS])
        return [Offer(block, None, None) for block in blocks if block]

    def _word_block(self, name: str) -> ColumnBlock | None:
        if (words := Words.common_in(self.frame, name)) is None:
            return None
        design = words.sparse_design(self.columns).T.astype(np.float32).toarray(order="C")
        # Labels of one word each have nothing in common that their levels lack.
        if name in self.plain.inputs and name not in self.wishes.words and design.sum(0).max() < 2:
            return None
        return ColumnBlock(words, design / np.float32(INDICATOR_SD))

    def _plain_blocks(self) -> list[ColumnBlock]:
        """Standardised, as the plain model has them."""
        recipe, _ = self.plain.restricted(t for t in self.plain.terms if not has_many_levels(t))
        if not recipe.terms:
            return []
        design = as_dense(recipe.matrix(self.columns)).T
        design = design - design.mean(axis=1, keepdims=True)
        own = np.sqrt(np.einsum("ij,ij->i", design, design) / design.shape[1])
        scales = np.where(np.isnan(recipe.penalty_scales), own, recipe.penalty_scales)
        design = (design / np.where(scales > 0, scales, 1.0)[:, None]).astype(np.float32, "C")
        return [
            ColumnBlock(*pair)
            for pair in zip(recipe.terms, map(design.__getitem__, recipe.spans), strict=True)
        ]

    def _offers(self, term: Term) -> list[Offer]:
        """For a plain term."""
        if isinstance(term, Category):
            labels = bases.labels_of(term, self.columns)
            return [Offer(None, self._variable(labels, "levels"), term)] if labels else []
        if not (isinstance(term, Number) and term.varies):
            return []
        offers, style = [], self._style_of(term.source)
        groups = self._groups_described_by(term)
        steps = bases.steps_among(groups) if groups else bases.steps_for(self.columns.height)
        if knots := bases.knots_of(term, self.columns, steps):
            variable = self._variable(knots, style)
            curve = TabulatedBlock(Curve, variable) if knots.size > 2 else None
            offers.append(Offer(curve, variable, term))
        if style == "nested" and not groups and (codes := bases.codes_of(term, self.columns)):
            offers.append(self._as_codes(codes))
        return offers

    def _as_codes(self, codes: Codes) -> Offer:
        variable = self._variable(codes, "levels")
        if codes.size > MOST_DENSE_LEVELS:
            return Offer(ManyCodesBlock(ManyCodes.whole(variable.basis), self.columns), None, None)
        few = codes.size <= bases.MOST_LEVELS_IN_A_PAIR
        return Offer(TabulatedBlock(CodeLevels, variable), variable if few else None, None)

    def _groups_described_by(self, number: Number) -> int:
        """How many groups there are, if it is constant within each, and otherwise 0."""
        if self._groups is None:
            return 0
        firsts, of_rows = self._groups
        values = self.columns.numbers(number.source)
        return len(firsts) * np.array_equal(values, values[firsts][of_rows], equal_nan=True)

    def _pair(self, first: Variable, second: Variable) -> TabulatedBlock:
        variables = [first, second]
        if not (first.basis.centred and second.basis.centred):
            variables = [
                self._variable(
                    bases.coarser(each.basis.axis),
                    "positive" if each.basis.centred else each.basis.style,
                )
                for each in variables
            ]
        return TabulatedBlock(Pair, *variables)

    def _named(self) -> list[ColumnBlock]:
        """The terms that the user asked for."""
        blocks: list[ColumnBlock] = []
        for name in self.wishes.curves:
            if (curve := self._first_offer(name, "curve").main) is not None:
                blocks.append(curve)  # two values need no curve
        for names in self.wishes.pairs:
            variables = (self._first_offer(name, "interact").variable for name in names)
            blocks.append(self.pair(*variables))
        for name in self.wishes.words:
            if (words := self._words_of(name)) is None:
                raise InputError(f"{name!r} is in --words, but no word recurs in it. Take it out.")
            blocks.append(words)
        return blocks

    def _first_offer(self, name: str, option: str) -> Offer:
        own = (term for term in self.plain.terms if term.sources == (name,))
        if offer := next((offer for term in own for offer in self.offers(term)), None):
            return offer
        why = self.plain.dropped.get(name, "it has only one value")
        raise InputError(f"{name!r} is in --{option}, but cannot be used ({why}). Take it out.")

    def _style_of(self, name: str) -> Style:
        if name in self.wishes.increasing:
            return "rising"
        return "falling" if name in self.wishes.decreasing else "nested"

    def _variable(self, axis: Axis, style: Style) -> Variable:
        return Variable(bases.basis_on(axis, style, self.columns), self.columns)


def _memoised(make: Callable[..., Made]) -> Callable[..., Made]:
    """As `functools.cache`, but threads that ask at once get the very same object."""
    made: dict[tuple[Any, ...], Made] = {}
    return lambda *key: made[key] if key in made else made.setdefault(key, make(*key))
