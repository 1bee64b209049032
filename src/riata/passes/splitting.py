"""Which rows are held out, for the test and in each fold."""

from riata.options.catalogue import Options
from riata.passes.rows.counting import RowCounts, Rows
from riata.passes.time_order.deciding import folds_along
from riata.recipe.clock import Timeline
from riata.selection import folds as schemes
from riata.selection.folds import Assignment, Folds
from riata.selection.stratified import stratified_folds


def held_out_for_test(share: float, options: Options, counts: RowCounts) -> Assignment:
    if options.time is not None:
        return schemes.time_test(share, counts.keys)
    if options.group is not None:
        return schemes.grouped_test(share, counts.keys, options.seed)
    if options.shuffle is not False:
        return schemes.shuffled_test(share, counts.survey.rows, options.seed)
    return schemes.contiguous_test(share, counts.survey.rows)


def settle_folds(
    rows: Rows, counts: RowCounts, options: Options, timeline: Timeline | None
) -> tuple[Rows, Folds]:
    """The folds, and the rows with the keys that those are assigned by."""
    count = counts.survey.rows
    if not options.folds:
        return rows, schemes.no_folds()
    if timeline is not None:
        return rows, folds_along(timeline.clock, counts.keys, options)
    if options.group is not None:
        return rows, schemes.grouped_folds(options.folds, counts.keys, options.seed)
    if options.shuffle is False:
        return rows, schemes.contiguous_folds(options.folds, count)
    if rows.row_filter.scale.labels is None:
        return rows, schemes.shuffled_folds(options.folds, count, options.seed)
    folds = stratified_folds(options.folds, count, sum(counts.events), options.seed)
    return rows.filtered(stratified=True), folds
