"""The terms of a model: those that the user named, and those that a search finds."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.options.model_kinds import ModelKind
from riata.passes.fit_setup import FitSetup
from riata.recipe.clock import Timeline
from riata.recipe.planning import FREE_TEXT
from riata.recipe.profile import only
from riata.recipe.recipe import Recipe
from riata.recipe.target_scale import Logarithm
from riata.recipe.terms.words import Words
from riata.selection.folds import no_folds
from riata.term_search.finding import Finding, Validation, find_terms
from riata.term_search.growth import MOST_CURVES, MOST_PAIRED
from riata.term_search.mixed_model import Target
from riata.term_search.scale import logarithm_may_help
from riata.term_search.series.finding import find_series_terms
from riata.term_search.space import SearchSpace, Wishes, has_many_levels
from riata.workflow.training.gathering import Gathered, gather
from riata.workflow.training.routes import Routes
from riata.workflow.training.searched import SearchedTraining
from riata.workflow.tuning.outcome import Outcome
from riata.workflow.tuning.penalties import searched_l1_ratio
from riata.workflow.tuning.tune import tune

SEARCHED_ROWS = 25_000  # of a larger table, the search sees a seeded sample
FEWEST_ROWS = 40
FEWEST_TIMED_ROWS = 12
MOST_PLAIN_COLUMNS = 1_200  # not counting categories with many levels


class TermSearch(NamedTuple):
    """What a search starts from. `setup` has the named terms, which the plain model gets too."""

    setup: FitSetup
    rows: Gathered
    order: Ints  # the place that each of them had among those gathered
    space: SearchSpace


def wishes_of(setup: FitSetup) -> Wishes:
    roles = setup.roles
    return Wishes(
        roles.curves,
        roles.pairs,
        roles.words,
        roles.increasing,
        roles.decreasing,
        roles.unpenalized,
    )


PendingSearch = Callable[[Gathered], TermSearch]
"""A search that waits for the rows that measuring the plain model samples, which saves a pass."""


def prepare_terms(setup: FitSetup) -> tuple[FitSetup, PendingSearch | None]:
    """The plain model's setup, and the search if there is to be one."""
    wishes, auto = wishes_of(setup), setup.options.terms == "auto"
    if not (auto or wishes.names_terms):
        return setup, None
    plain = setup.plain_recipe()
    searching = auto and _is_searchable(setup, plain)
    if not (searching or wishes.names_terms):
        return setup, None
    if plain.terms and not wishes.names_terms:
        return setup, partial(_start_search, setup, plain)
    search = _start_search(setup, plain)  # the plain model needs terms that are made from rows
    return search.setup, (lambda _: search) if searching and plain.terms else None


def _start_search(setup: FitSetup, plain: Recipe, at_hand: Gathered | None = None) -> TermSearch:
    rows, wishes = gather(setup, SEARCHED_ROWS, at_hand), wishes_of(setup)
    # With each fold's rows together, a search that goes without some folds skips theirs.
    order = np.arange(len(rows.y)) if setup.folds.forward else rows.blocks.argsort(kind="stable")
    rows = rows.take(order)
    # Learned from these rows alone, the fills cannot depend on how the table was cut into parts.
    plain = plain.refit(rows.frame, rows.weights) if plain.learns_from_rows else plain
    frame = rows.frame
    if setup.test is not None:  # it may lack a text that the plain model leaves out
        frame = only(frame, [name for name in frame.columns if name in setup.test.columns.formats])
    if not plain.terms:  # there is only free text, so its words are the model
        texts = (name for name, reason in plain.dropped.items() if reason in FREE_TEXT)
        worded = [name for name in texts if name in frame and Words.common_in(frame, name)]
        wishes = wishes._replace(words=wishes.words or worded)
    space = SearchSpace(plain, frame, wishes, setup.count, rows.groups)
    setup = replace(setup, named_terms=tuple(block.term for block in space.named()))
    return TermSearch(setup, rows, order, space)


def search_and_fit(search: TermSearch, kind: ModelKind) -> Outcome | None:
    """The exact fit of the terms that the search finds, unless it finds nothing worth a trial."""
    setup, rows, order, space = search
    _note_limits(search)
    weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights / rows.weights.mean()
    offsets = setup.scale.offsets(space.columns)
    target = Target(rows.y, setup.loss, 0.0 if offsets is None else offsets)
    # The search cannot predict rows that it has not seen. Among so many, its optimism is slight.
    sampled = len(rows.y) < setup.count
    ratio = searched_l1_ratio(kind, setup.options)
    validation = Validation(no_folds() if sampled else setup.folds, rows.blocks, ratio)
    progress = partial(setup.rows.workers.watcher.progress, "Searching for terms")
    timeline = _timeline(setup)
    find = partial(find_series_terms, timeline) if timeline else find_terms
    finding = find(space, target, weights, validation, _may_take_logarithm(setup), progress)
    if finding is None:
        return None
    setup = replace(setup, prior=finding.prior)
    if finding.logged:
        setup = replace(setup, rows=setup.rows.filtered(scale=Logarithm()))
    if not finding.held_out:
        return tune(kind, Routes(setup).training(kind))
    outcome = tune(kind, Routes(replace(setup, folds=no_folds())).training(kind))
    held_out = _held_out(setup, rows, finding)[order.argsort()]
    outcome.training = SearchedTraining(setup, outcome.training, held_out)
    return outcome


def _note_limits(search: TermSearch) -> None:
    setup, rows, _, space = search
    if len(rows.y) < setup.count:
        setup.note(f"The search for terms uses a seeded sample of {len(rows.y):,} rows")
    if len(space.plain.terms) > MOST_PAIRED:
        setup.note(f"The search tries pairs among the {MOST_PAIRED} strongest columns")


def _timeline(setup: FitSetup) -> Timeline | None:
    """If the rows to predict come later, by columns that the model may read and bend."""
    if setup.timeline is None or not setup.folds.forward:
        return None
    roles = setup.roles
    free = set(roles.features) - {*setup.dropped, *roles.increasing, *roles.decreasing}
    return setup.timeline if free.issuperset(setup.timeline.clock.sources) else None


def _is_searchable(setup: FitSetup, plain: Recipe) -> bool:
    narrow = [term for term in plain.terms if not has_many_levels(term)]
    if setup.count < max(
        FEWEST_TIMED_ROWS if _timeline(setup) else FEWEST_ROWS, 2 * len(plain.terms)
    ):
        return False
    if (columns := sum(term.width for term in narrow)) > MOST_PLAIN_COLUMNS:
        setup.note(
            f"No search for terms: the plain model has {columns:,} columns, and the limit is "
            f"{MOST_PLAIN_COLUMNS:,}. --curve and --interact add the terms that you name"
        )
        return False
    if len(plain.terms) > MOST_CURVES:
        setup.note(f"The search tries curves in the {MOST_CURVES} strongest columns")
    return True


def _may_take_logarithm(setup: FitSetup) -> bool:
    is_open = setup.options.log_target is None and setup.loss.link_name == "identity"
    return is_open and logarithm_may_help(*setup.counts.target_range)


def _held_out(setup: FitSetup, rows: Gathered, finding: Finding) -> Floats:
    """Each row's prediction by its own fold's search, in the target's units."""
    y, predicted = np.log(rows.y) if finding.logged else rows.y, np.full(len(rows.y), np.nan)
    for split, values in finding.held_out:
        trained = y[np.isin(rows.blocks, list(split.train))]
        # A forecast may go on at its past's pace, and as far again, which no wild value explains.
        room = np.ptp(trained) * (1 + len(values) / len(trained)) if setup.folds.forward else 0.0
        scale = setup.scale.learned(trained.min(), trained.max())
        predicted[np.isin(rows.blocks, list(split.test))] = scale.restore(values, room)
    return predicted
