"""How large each term's weights are expected to be, and which way they may go."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.recipe.terms.base import Term
from riata.recipe.terms.number import Number
from riata.recipe.terms.tabulated import Tabulated
from riata.recipe.terms.words import Words


class Prior(NamedTuple):
    """What a search for terms learned. It sets the penalty, so no alpha is left to choose.

    A weight's prior standard deviation is sqrt(dispersion * its variance) over its column's penalty
    scale.
    """

    variances: dict[Term, Floats]  # for every term of the model, in order: of each of its weights
    dispersion: float  # the variance of the noise, or what stands for it under another loss

    def spreads(self) -> Floats:
        """For each design column, the prior standard deviation of a standardised weight."""
        return np.sqrt(self.dispersion * np.concatenate(list(self.variances.values())))


def is_exempt(term: Term, unpenalized: Collection[str]) -> bool:
    """Of a searched model, --unpenalized frees lines and levels. A curve would run wild."""
    return not isinstance(term, Tabulated | Words) and all(s in unpenalized for s in term.sources)


def weight_signs(term: Term, increasing: Collection[str], decreasing: Collection[str]) -> Floats:
    """For each design column: 1 if its weight must not be negative, -1 if not positive, or 0."""
    signs = np.zeros(term.width)
    if isinstance(term, Tabulated):
        signs[:] = term.monotone
    elif isinstance(term, Number) and term.varies:
        signs[0] = (term.source in increasing) - (term.source in decreasing)
    return signs


def bounds_of(signs: Floats) -> tuple[Floats, Floats]:
    return np.where(signs > 0, 0.0, -np.inf), np.where(signs < 0, 0.0, np.inf)
