"""Curves and pairs: their columns, their tables, and the prior that their penalty stands for."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riata.recipe.columns import Columns
from riata.recipe.terms.axes import Codes, Knots, Labels
from riata.recipe.terms.basis import Basis
from riata.recipe.terms.registry import read_term, write_term
from riata.recipe.terms.tabulated import CodeLevels, Curve, Pair
from riata.term_search.bases import basis_on

ROWS = pl.DataFrame(
    {
        "x": [-5.0, 0.0, 0.5, 1.0, 2.0, 4.0, 9.0, None],
        "code": [1.0, 2.0, 7.0, 3.0, None, 1.0, 99.0, 2.0],
        "label": ["a", "b", "c", None, "new", "a", "b", "c"],
    }
)
X = basis_on(Knots("x", (0.0, 1.0, 3.0, 4.0)), "nested", Columns(ROWS))
CODE = basis_on(Codes("code", (1.0, 2.0, 7.0)), "levels", Columns(ROWS))
LABEL = basis_on(Labels("label", ("a", "b", "c")), "levels", Columns(ROWS))


@pytest.mark.parametrize(
    "term", [Curve.whole(X), CodeLevels.whole(CODE), Pair.whole(X, LABEL), Pair.whole(CODE, X)]
)
def test_the_table_predicts_what_the_columns_do_also_from_a_file(term):
    weights, design = np.cos(np.arange(term.width)), np.zeros((ROWS.height, term.width))
    term.write(Columns(ROWS), design)
    added = term.adds(Columns(ROWS), term.effects(weights))
    assert added == pytest.approx(design @ weights)
    loaded = read_term(write_term(term))
    alone = [loaded.adds(Columns(row), loaded.effects(weights))[0] for row in ROWS.iter_slices(1)]
    assert alone == added.tolist()


def test_a_curve_is_straight_between_knots_flat_beyond_and_average_where_missing():
    curve = Curve.whole(X)
    table = curve.effects(np.array([1.0, -2.0, 0.5]))
    expected = np.interp(ROWS["x"][:-1], X.axis.knots, table[:-1])
    assert curve.adds(Columns(ROWS), table) == pytest.approx([*expected, expected.mean()])


@given(st.lists(st.floats(0.01, 1), min_size=1, max_size=12))
def test_nested_hats_and_ramps_stand_for_the_same_random_walk(steps):
    axis = Knots("x", tuple(map(float, range(len(steps) + 1))))
    shares = np.full(axis.size, 1 / axis.size)
    for style in ("nested", "rising", "falling"):
        basis = Basis(axis, style, shares, np.array(steps))
        moves = np.diff(basis.table[:, :-1] * basis.spreads[:, None])
        covariance = moves.T @ moves
        assert covariance / covariance.trace() == pytest.approx(np.diag(steps) / sum(steps))
