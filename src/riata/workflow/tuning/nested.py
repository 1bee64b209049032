"""Nested cross-validation: the search is repeated within each fold's training rows.

The least of many cross-validated errors is optimistic, by a third on 30 rows. Here each fold is
predicted with settings that were chosen without it. Only the grid is shared with the main search.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from riata.arrays import Floats
from riata.compute.threads import parallel_map
from riata.selection.folds import Folds, Split
from riata.selection.search import Learner, ValidationCurve, fold_threads, select
from riata.workflow.training.base import Training

NESTED_ROWS = 500  # from here on the optimism is about 1%, and not worth the work

_MOST_INNER_BLOCKS = 10
_MERGED_INNER_FOLDS = 5
_FEWEST_BLOCKS_FOR_TRIPLES = 9  # which leaves each search three quarters of its fold's rows
_COSTLY_COLUMNS = 1_000


def inner_splits(folds: Folds, fold: int) -> list[Split]:
    """A fold's training blocks, split among themselves."""
    if folds.forward:
        return [folds.split(earlier) for earlier in range(fold)]
    train = folds.split(fold).train
    blocks = sorted(train)
    count = len(blocks) if len(blocks) <= _MOST_INNER_BLOCKS else _MERGED_INNER_FOLDS
    held = (frozenset(blocks[first::count]) for first in range(count))
    return [Split(train - test, test) for test in held if test != train]


def inner_splits_by_triples(folds: Folds) -> list[list[Split]]:
    """Every fold's inner splits, each of which holds out up to two blocks, not one.

    A fit without three blocks serves the folds of all three, so ten folds need 18 fits where
    they would need 45. Each fold still validates on each of its training blocks exactly once.
    """
    blocks = range(folds.blocks)
    unmet = [set(blocks) - {block} for block in blocks]
    splits: list[list[Split]] = [[] for _ in blocks]

    def gain(triple: tuple[int, ...]) -> tuple[int, int]:
        pairs = sum(b in unmet[a] for a, b in itertools.combinations(triple, 2))
        return pairs, sum(len(unmet[block]) for block in triple)

    while any(unmet):
        triple = frozenset(max(itertools.combinations(blocks, 3), key=gain))
        for block in triple:
            if test := triple & unmet[block]:
                splits[block].append(Split(frozenset(blocks) - triple, test))
                unmet[block] -= test
    return splits


def _all_inner_splits(training: Training) -> list[list[Split]]:
    folds, width = training.setup.folds, len(training.recipe.names)
    costly = training.setup.options.loss == "huber" or width > _COSTLY_COLUMNS
    fitting = not folds.forward and _FEWEST_BLOCKS_FOR_TRIPLES <= folds.count <= _MOST_INNER_BLOCKS
    if costly and fitting:
        return inner_splits_by_triples(folds)
    return [inner_splits(folds, fold) for fold in range(folds.count)]


def nested_choices(
    training: Training, learners: Sequence[Learner], progress: Callable[[int, int], None]
) -> list[tuple[int, int] | None]:
    """For each fold, the learner and the candidate that its own training rows choose.

    It is None where they cannot be split: with two folds, and for the first fold in time.
    """
    inner = _all_inner_splits(training)
    # A fit without blocks i and j serves both fold i and fold j, which halves the work.
    sharing: dict[frozenset[int], set[Split]] = defaultdict(set)
    for split in itertools.chain(*inner):
        sharing[split.train].add(split)
    scores: dict[Split, tuple[float, list[Floats]]] = {}
    done = itertools.count(1)

    def run(blocks: frozenset[int]) -> None:
        train = training.train_sample(blocks)
        families = [learner.keeping(None).fit(train) for learner in learners]
        for split in sharing[blocks]:
            test = training.test_sample(split)
            pairs = zip(learners, families, strict=True)
            scores[split] = test.weight, [each.errors(family, test) for each, family in pairs]
        progress(next(done), len(sharing))

    with fold_threads(training.whole):
        parallel_map(run, sharing)

    def best(splits: list[Split]) -> tuple[int, int]:
        weights, errors = zip(*(scores[split] for split in splits), strict=True)
        shares = np.array(weights) / sum(weights)
        curves = [
            ValidationCurve(learner, np.array(own), shares, [])
            for learner, *own in zip(learners, *errors, strict=True)
        ]
        return select(curves, training.setup.options.rule)[:2]

    return [best(splits) if splits else None for splits in inner]
