"""From the target's values and the options to the loss, and the scale that is fitted."""

from collections import Counter
from dataclasses import replace
from functools import partial

from riata.errors import InputError
from riata.options.catalogue import Options
from riata.passes.rows import labels as two_values
from riata.passes.rows.batches import NumberedPart, RowFilter
from riata.passes.rows.counting import RowCounts, Rows
from riata.recipe.target_scale import Logarithm, Logit, LogLink, TargetScale
from riata.solvers.losses import loss_named
from riata.wording import counted, listed, shown

_SCALES = {"identity": TargetScale, "log": LogLink, "logit": Logit}
_FEWEST_OF_A_LABEL = 2  # so that every fold trains on both labels


def settle_target(rows: Rows, options: Options) -> tuple[Rows, Options]:
    """The rows with their target's scale and domain, and the options with the loss named."""
    roles = rows.row_filter.roles
    kind, values = rows.columns.formats[roles.target].kind, _values(rows)
    name = options.loss or ("logistic" if len(values) == 2 and _open(options) else "squared")
    labels = None
    if name == "logistic" or options.event is not None or kind in ("text", "date"):
        if len(values) == 2:
            labels = two_values.ordered(values, kind, options.event, roles.target)
        elif name != "logistic" or kind != "number" or len(values) < 2:
            raise _not_two(roles.target, kind, values, options)
        # Otherwise the next pass finds the line of a number that is neither 0 nor 1.
    if options.log_target and labels is not None:
        raise InputError(
            f"The target {shown(roles.target)} has two labels, which have no logarithm. "
            "Leave out --log-target."
        )
    loss = loss_named(name, options.power)
    scale = Logarithm if options.log_target else _SCALES[loss.link_name]
    row_filter = RowFilter(roles, scale(labels=labels, exposure=roles.exposure), loss=loss)
    return replace(rows, row_filter=row_filter), replace(options, loss=name)


def _open(options: Options) -> bool:
    """Whether the options leave a two-valued target to the logistic loss."""
    return options.model_kind.penalized and options.solver != "gd" and not options.log_target


def _values(rows: Rows) -> Counter[str]:
    """Most targets show a third value in the table's first part, which saves a pass."""
    count = partial(_tally, rows.row_filter.roles.target)
    values: Counter[str] = Counter()
    for parts in (rows.parts[:1], rows.parts[1:]):
        if parts and len(two_values.distinct(values)) <= 2:
            more = replace(rows, parts=parts).reduce("Reading", count, two_values.merge_tallies)
            values = two_values.merge_tallies(values, more)
    return two_values.distinct(values)


def _tally(target: str, part: NumberedPart) -> Counter[str]:
    return two_values.tally(part.load().get_column(target))


def _not_two(target: str, kind: str, values: Counter[str], options: Options) -> InputError:
    column = f"The target column {shown(target)}{' (the last one)' * (options.target is None)}"
    examples = listed([value for value, _ in values.most_common(3)])
    if len(values) < 2:
        found = f"only the value {examples}" if values else "no value"
        return InputError(f"{column} has {found}. Give rows of both kinds, or another --target.")
    if kind == "number":
        return InputError(
            f"--event is for a target with two values, and {shown(target)} has more, such as "
            f"{examples}. Leave it out."
        )
    return InputError(
        f"{column} holds {'dates' if kind == 'date' else 'text'} with more than two values, such "
        f"as {examples}. riata predicts numbers, or which of two labels a row has. Choose "
        "another column with --target, or merge the labels into two."
    )


def check_learnable(row_filter: RowFilter, counts: RowCounts, options: Options) -> None:
    """A target that is always at the edge of its domain has no finite model."""
    if row_filter.loss.link_name == "log" and counts.target_range[1] == 0:
        raise InputError(
            f"The target {shown(row_filter.roles.target)} is 0 in every training row, which "
            f"--loss {options.loss} cannot fit. Give rows where it is above 0."
        )
    if (labels := row_filter.scale.labels) is None or row_filter.loss.link_name != "logit":
        return
    events = sum(counts.events)
    for label, rows in zip(labels, (counts.survey.rows - events, events), strict=True):
        if rows < (_FEWEST_OF_A_LABEL if options.folds else 1):
            raise InputError(
                f"The target {shown(row_filter.roles.target)} is {shown(label)} in "
                f"{counted(rows, 'training row')}, too few to learn its probability from. Give "
                "more such rows, or pass --loss squared to fit it as a number."
            )


def target_note(row_filter: RowFilter, kind: str) -> str | None:
    target, labels = shown(row_filter.roles.target), row_filter.scale.labels
    if labels is None:
        return f"The target {target} is yes or no, fitted as 1 or 0" if kind == "boolean" else None
    flags = {"false": "no (false)", "true": "yes (true)"} if kind == "boolean" else {}
    other, event = (flags.get(label) or shown(label) for label in labels)
    if row_filter.loss.link_name != "logit":
        return f"The target {target} is fitted as 1 for {event} and 0 for {other}"
    return (
        f"The target {target} has two values, so the prediction is the probability of {event}, "
        f"against {other} (--event)"
    )
