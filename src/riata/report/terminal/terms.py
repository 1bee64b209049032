"""A model with curves, pairs or words, whose weights mean little one by one, as its terms."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

from rich.cells import cell_len

from riata.report.drivers import Driver, drivers, unused_columns
from riata.report.effects.profiles import Profiles
from riata.report.effects.uncertainty import no_draws
from riata.report.effects.units import Amounts, units_note, units_of
from riata.report.screen import Cell, Screen, Span, printable
from riata.report.subjects import abridged
from riata.report.terminal.lines import BAR_COLOURS, mention_more, some_of

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel

_MOST_TERMS = 10
_LONGEST_NAME = 26
_BAR = 6
_WIDEST_UNSEEN = 80  # what goes to a file is often read in a terminal later


def term_grid(screen: Screen, model: FittedModel) -> None:
    fit, units = model.contents.summary, units_of(model.contents.predictor.scale)
    leading = drivers(Profiles(model, no_draws(model)), _MOST_TERMS)
    names = [abridged(each.name, _LONGEST_NAME) for each in leading]
    sizes = [units.size(each.effect) for each in leading]
    head = ["Term", "Effect", "", "Odds ratio" if fit["loss"] == "logistic" else "What it does"]
    taken = max(map(cell_len, [head[0], *names])) + max(map(len, [head[1], *sizes])) + _BAR + 8
    room = max((screen.width if screen.is_terminal else _WIDEST_UNSEEN) - taken, 20)
    rows: list[list[Cell]] = []
    for driver, name, size in zip(leading, names, sizes, strict=True):
        length = round(_BAR * driver.effect / (leading[0].effect or 1.0))
        first, *rest = _what_it_does(driver, units, room)
        rows.append([name, size, Span("■" * length, BAR_COLOURS[driver.sign]), first])
        rows += [["", "", "", line] for line in rest]
    screen.line()
    screen.grid(head, rows, "<><<")
    mention_more(screen, len(fit["terms"]) - len(leading), "term")
    screen.line()
    screen.paragraph("Effect is the standard deviation of what the term adds.", "dim")
    screen.paragraph(units_note(model), "dim")
    if unused := unused_columns(model):
        screen.paragraph(f"No effect found: {some_of(unused)}")


def _what_it_does(driver: Driver, units: Amounts, room: int) -> list[str]:
    """Its statements on one line if they fit, and otherwise each on its own."""
    phrases = [f"{units.text(each.effect)} {printable(each.words)}" for each in driver.statements]
    if cell_len(together := "; ".join(phrases)) <= room:
        return [together]
    wrapper = textwrap.TextWrapper(room, subsequent_indent="  ", break_on_hyphens=False)
    return [line for phrase in phrases for line in wrapper.wrap(phrase)]
