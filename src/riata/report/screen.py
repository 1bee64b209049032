"""Lines and grids for a terminal. Text is never read as markup or as control codes."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TextIO

from rich.cells import cell_len

# Controls, line breaks, lone surrogates, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_IN_ASCII = str.maketrans({"²": "2", "■": "#", "…": "~", "─": "-", "×": "x", "±": "~"})
_WIDEST = 100
_GAP = "  "


class Span(NamedTuple):
    text: str
    style: str = ""


Cell = Span | str


def printable(text: str) -> str:
    """The text with anything that a terminal would obey spelled out, as in \\x1b."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


class Screen:
    """Collects lines, and writes them in colour only to a terminal."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._lines: list[list[Span]] = []
        self._unicode = (stream.encoding or "utf-8").lower().startswith("utf")
        self.is_terminal = stream.isatty()
        self.width = shutil.get_terminal_size().columns if self.is_terminal else _WIDEST

    def line(self, *cells: Cell) -> None:
        self._lines.append([self._span(cell) for cell in cells])

    def paragraph(self, text: str, style: str = "") -> None:
        for line in self._wrapped(text, 0):
            self.line(Span(line, style))

    def remark(self, label: Span, text: str) -> None:
        """For a person, wrapped beside its label; for a program or a log, on one line."""
        first, *rest = (self.is_terminal and self._wrapped(text, len(label.text))) or [text]
        self.line(label, first)
        for line in rest:
            self.line(" " * len(label.text), line)

    def _wrapped(self, text: str, indent: int) -> list[str]:
        """Paths and flags stay whole, so that they can be copied."""
        width = max(20, min(self.width, _WIDEST) - indent)
        return textwrap.wrap(printable(text), width, break_on_hyphens=False, break_long_words=False)

    def grid(self, head: Sequence[str], rows: Iterable[Sequence[Cell]], align: str = "<") -> None:
        """Columns aligned by `align`, and to the right past its end.

        Only the first column, which holds names, is ever shortened; a number never is.
        """
        table = [[self._span(Span(text, "dim")) for text in head]] if head else []
        table += [[self._span(cell) for cell in row] for row in rows]
        widths = [
            max(cell_len(cell.text) for cell in column) for column in zip(*table, strict=True)
        ]
        room = self.width - sum(widths[1:]) - len(_GAP) * len(widths)
        widths[0] = min(widths[0], max(room, 20))
        for first, *rest in table:
            row = [first._replace(text=self._shortened(first.text, widths[0])), *rest]
            line = []
            for cell, width, side in zip(row, widths, align.ljust(len(row), ">"), strict=True):
                padding = Span(" " * (width - cell_len(cell.text)))
                line += [Span(_GAP), *((cell, padding) if side == "<" else (padding, cell))]
            while line and not line[-1].text.strip():
                line.pop()
            self._lines.append([*line[:-1], *(Span(t.rstrip(), s) for t, s in line[-1:])])

    def show(self) -> None:
        if not self.is_terminal:
            lines = ("".join(span.text for span in line) for line in self._lines)
            self._stream.write("".join(f"{line}\n" for line in lines))
        else:
            from rich.console import Console
            from rich.text import Text

            text = Text("\n").join(Text.assemble(*line) for line in self._lines)
            Console(file=self._stream, soft_wrap=True).print(text)
        self._stream.flush()

    def _span(self, cell: Cell) -> Span:
        text, style = cell if isinstance(cell, Span) else Span(cell)
        return Span(self._encodable(printable(text)), style)

    def _encodable(self, text: str) -> str:
        if self._unicode:
            return text
        encoding = self._stream.encoding
        return text.translate(_IN_ASCII).encode(encoding, "backslashreplace").decode(encoding)

    def _shortened(self, text: str, width: int) -> str:
        """Cut from the middle: the levels of one category differ only at the end."""
        whole, kept = text, width - 1
        while cell_len(text) > width:
            text = whole[: (kept + 1) // 2] + self._encodable("…") + whole[len(whole) - kept // 2 :]
            kept -= 1
        return text
