"""The lines that several commands print."""

from collections.abc import Sequence

from riata.report.descriptions import settings
from riata.report.numbers import figure
from riata.report.screen import Screen, Span
from riata.report.subjects import Summary
from riata.wording import counted

BAR_COLOURS = {1: "cyan", -1: "magenta", 0: ""}  # by the sign of an effect

_MOST_NAMES = 8


def heading(screen: Screen, title: str, fit: Summary) -> None:
    source = fit["source"]
    screen.line(Span(title, "bold"))
    used = counted(len(fit["treatments"]), "feature")
    screen.paragraph(f"{source['name']}: {counted(fit['rows'], 'training row')}, {used}")
    left_out = [f"{counted(count, 'row')} ({why})" for why, count in source["left_out"].items()]
    left_out += [f"{name} ({why})" for name, why in fit["dropped"].items()]
    if left_out:
        screen.paragraph(f"Left out: {some_of(left_out)}")


def some_of(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + f" and {more:,} more" * (more > 0)


def how_fitted(fit: Summary) -> str:
    parts = [settings(fit) + " (one-SE rule)" * (fit["rule"] == "1se" and bool(settings(fit)))]
    if fit["epochs"] is not None:
        epochs = counted(fit["epochs"], "epoch")
        parts += [f"descent to a loss of {figure(fit['final_loss'], 6)} in {epochs}"]
    if fit["gap"] is not None:
        parts += [f"duality gap {figure(fit['gap'], 1)}"]
    return f"Fit: {'; '.join(filter(None, parts))}"


def mention_more(screen: Screen, count: int, noun: str) -> None:
    if count:
        screen.line(Span(f"  And {counted(count, f'more {noun}')}, which --json lists.", "dim"))
