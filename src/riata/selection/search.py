"""The one cross-validation driver: score families of candidates on every split, and choose."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.compute.threads import limit_threads, parallel_map
from riata.errors import InputError
from riata.selection.folds import error_of_mean
from riata.selection.splits import Splits
from riata.solvers.samples import MomentSample, Sample

RULES = ("min", "1se")
_TIE = 1e-12  # errors this close differ by rounding, so the simpler candidate wins
_FEW_FEATURES = 60  # their moments give fits so short that threads would only queue for Python
_MOST_HELD_ENTRIES = 4e7  # of a sparse matrix, times the splits whose samples stay in memory


class Learner:
    """Turns training rows into a family of candidate models that can be scored together."""

    candidates: dict[str, Floats]  # each setting's value for every candidate, simplest first
    needs_rows = False  # even where a sample has its moments

    def fit(self, train: Sample) -> Any:
        raise NotImplementedError

    def errors(self, family: Any, test: Sample) -> Floats:
        """Each candidate's mean loss on the held-out rows."""
        raise NotImplementedError

    def shortfall(self, family: Any) -> str | None:
        """What to tell the user, if a solver stopped short."""
        return None

    def keeping(self, index: int | None) -> "Learner":
        """The same learner, told that only this candidate's model will be kept, or none. The
        others are only scored, so their predictions must be exact, but not their parameters."""
        return self

    def end_of(self, family: Any) -> Any:
        """What a `further` learner needs of this family for a warm start."""
        return None

    def resuming(self, end: Any) -> "Learner":
        """The same learner, with a warm start from `end_of` a family on the same rows."""
        return self

    def further(self, mean_errors: Floats) -> "Learner | None":
        """A learner of more complex candidates, if these errors say that they might do better."""
        return None

    def joined(self, further: "Learner") -> "Learner":
        """The learner of these candidates and then those of `further`."""
        raise NotImplementedError

    def join(self, families: Sequence[Any]) -> Any:
        """One family, from those of a learner and of its `further` ones."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class ValidationCurve:
    """One learner's held-out errors."""

    learner: Learner
    errors: Floats  # (splits, candidates)
    weights: Floats  # each split's share of the mean; zero if it held out no weight
    stages: list[list[Any]]  # for each stage of the search, each split's family, if they were kept
    shortfall: str | None = None
    ends: Sequence[Any] = ()  # `Learner.end_of` each split's family

    @cached_property
    def mean(self) -> Floats:
        return self.weights @ self.errors

    @cached_property
    def standard_error(self) -> Floats:
        return error_of_mean(self.errors, self.weights)

    @cached_property
    def fits(self) -> list[Any]:
        """Each split's family of all the candidates, if they were kept."""
        families = zip(*self.stages, strict=True)
        return [self.learner.join(each) if len(each) > 1 else each[0] for each in families]

    def followed_by(self, further: "ValidationCurve") -> "ValidationCurve":
        return ValidationCurve(
            self.learner.joined(further.learner),
            np.hstack([self.errors, further.errors]),
            self.weights,
            self.stages + further.stages,
            self.shortfall or further.shortfall,
            further.ends,
        )


@dataclass(frozen=True, eq=False)
class Choice:
    curves: list[ValidationCurve]  # one for each learner
    curve: ValidationCurve  # the one with the least error; the positions below are in it
    index: int
    minimum: int
    one_se: int
    fit: Any  # its learner's family on all the rows
    shortfall: str | None  # of any fit that the search made

    @property
    def settings(self) -> dict[str, Any]:
        candidates = self.curve.learner.candidates
        return {name: values[self.index].item() for name, values in candidates.items()}


def choose(mean: Floats, standard_error: Floats) -> tuple[int, int]:
    """The candidate of least error, and the simplest within one standard error of it."""
    least = np.nanmin(mean)
    minimum = int(np.argmax(mean <= least + _TIE * abs(least)))
    return minimum, int(np.argmax(mean <= mean[minimum] + standard_error[minimum]))


class Selection(NamedTuple):
    curve: int  # the one with the least error; the positions below are in it
    chosen: int  # the candidate that the rule chooses
    minimum: int
    one_se: int


def select(curves: Sequence[ValidationCurve], rule: str) -> Selection:
    least = np.array([np.nanmin(curve.mean) for curve in curves])
    best = choose(least, np.zeros(len(least)))[0]
    minimum, one_se = choose(curves[best].mean, curves[best].standard_error)
    return Selection(best, minimum if rule == "min" else one_se, minimum, one_se)


def fold_threads(whole: Sample) -> AbstractContextManager[None]:
    """Limits the threads among which folds of this sample are shared."""
    brief = isinstance(whole, MomentSample) and whole.n_features <= _FEW_FEATURES
    return limit_threads(1 if brief else None)


def checked_rule(rule: str) -> str:
    if rule not in RULES:
        raise InputError(f"rule must be 'min' or '1se', not {rule!r}.")
    return rule


def search(
    learners: Sequence[Learner],
    splits: Splits,
    rule: str = "min",
    progress: Callable[[int, int], None] | None = None,
    *,
    keep_fits: bool = True,
    pooled: bool = True,
) -> Choice:
    """Cross-validate every candidate, then fit the best learner to all the rows.

    `pooled` counts each split by the weight that it holds out; otherwise all count alike.
    `progress` hears how many splits are done, and of how many.
    """
    checked_rule(rule)
    if _worth_holding(splits):
        splits = replace(splits, split=cache(splits.split))
    curves = _score([(each, ()) for each in learners], splits, progress, keep_fits, pooled)
    while further := {
        position: (learner, curve.ends)
        for position, curve in enumerate(curves)
        if (learner := curve.learner.further(curve.mean))
    }:
        scored = _score(list(further.values()), splits, progress, keep_fits, pooled)
        for position, curve in zip(further, scored, strict=True):
            curves[position] = curves[position].followed_by(curve)
    position, index, minimum, one_se = select(curves, rule)
    best = curves[position]
    fit = best.learner.keeping(minimum).fit(splits.whole)
    inside = next((f"In a fold: {each.shortfall}" for each in curves if each.shortfall), None)
    return Choice(curves, best, index, minimum, one_se, fit, best.learner.shortfall(fit) or inside)


def _worth_holding(splits: Splits) -> bool:
    """Whether each split's samples, with the sums that they hold, should outlive one stage."""
    whole = splits.whole
    if isinstance(whole, MomentSample) or not whole.matrix.sparse:
        return False
    return bool(splits.count * (whole.matrix.values.nnz + 4 * whole.count) <= _MOST_HELD_ENTRIES)


class _FoldScore(NamedTuple):
    errors: Floats
    family: Any
    shortfall: str | None
    end: Any


def _score(
    starts: Sequence[tuple[Learner, Sequence[Any]]],
    splits: Splits,
    progress: Callable[[int, int], None] | None,
    keep_fits: bool,
    pooled: bool,
) -> list[ValidationCurve]:
    """`starts` pairs each learner with the `ends` of the curve that it continues, if any."""
    held_out, done = np.zeros(splits.count), itertools.count(1)
    learners = [learner for learner, _ in starts]
    scorers = [(learner.keeping(None), ends) for learner, ends in starts]

    def run(k: int, scorers: Sequence[tuple[Learner, Sequence[Any]]] = scorers) -> list[_FoldScore]:
        train, test = splits.split(k)
        if not train.count:
            raise InputError(f"Fold {k + 1} has no training row with weight. Use other folds.")
        held_out[k] = test.weight if pooled else test.count > 0
        results = []
        for learner, ends in scorers:
            family = (learner.resuming(ends[k]) if ends else learner).fit(train)
            errors = learner.errors(family, test if test.count else train) * (test.count > 0)
            kept, end = family if keep_fits else None, learner.end_of(family)
            results.append(_FoldScore(errors, kept, learner.shortfall(family), end))
        if progress and len(scorers) == len(learners):
            progress(next(done), splits.count)
        return results

    if stream := splits.whole.stream:  # then every fit shares each pass over the rows
        pairs = list(itertools.product(range(splits.count), scorers))
        scores = iter(stream.passes.side_by_side(lambda pair: run(pair[0], pair[1:])[0], pairs))
        by_split = [[next(scores) for _ in scorers] for _ in range(splits.count)]
    else:
        brief = not any(learner.needs_rows for learner in learners)
        with fold_threads(splits.whole) if brief else nullcontext():
            by_split = parallel_map(run, range(splits.count))
    if not held_out.any():
        raise InputError("No fold holds out a row with weight. Use other folds.")
    return [
        ValidationCurve(
            learner,
            np.array([result.errors for result in results]),
            held_out / held_out.sum(),
            [[result.family for result in results]] if keep_fits else [],
            next((result.shortfall for result in results if result.shortfall), None),
            [result.end for result in results],
        )
        for learner, *results in zip(learners, *by_split, strict=True)
    ]
