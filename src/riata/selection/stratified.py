"""Folds that each get their share of both labels of a two-valued target.

A row's key is its rank among the rows of its own label, so the folds are the same however the rows
are cut into parts. Numbering the events first and the other rows after them, and then dealing out
each run of numbers as shuffled folds do, gives every fold the same number of events, to within one.
"""

from functools import partial

import numpy as np

from riata.arrays import Floats, Ints
from riata.selection.folds import Assignment, Folds, shuffled_folds


def label_ranks(y: Floats, events_before: int, rows_before: int) -> Floats:
    """0, 1, 2, ... for the events, and -1, -2, -3, ... for the other rows."""
    events = events_before + np.cumsum(y)
    return np.where(y == 1, events - 1, events - (rows_before + np.arange(1, len(y) + 1)))


def stratified_folds(count: int, rows: int, events: int, seed: int) -> Folds:
    deal = shuffled_folds(count, rows, seed).assign
    return Folds(count, f"{count} shuffled folds, stratified", partial(_by_rank, deal, events))


def _by_rank(deal: Assignment, events: int, numbers: Ints, keys: Floats) -> Ints:
    ranks, blocks = keys.astype(np.intp), np.empty(len(keys), np.intp)
    for rows, renumbered in ((ranks >= 0, ranks), (ranks < 0, events - 1 - ranks)):
        blocks[rows] = deal(renumbered[rows], keys[rows])
    return blocks
