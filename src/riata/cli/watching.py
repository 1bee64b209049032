"""Notes, warnings and progress, on standard error."""

import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from riata.report.screen import Screen, Span, printable
from riata.watcher import Watcher

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE = 1.0  # seconds of work before a bar is worth showing
_BETWEEN_STAGES = ("Working", 0, None)
_COMPILING = "First run with this solver: compiling it for this machine. Later runs reuse it."


class Terminal(Watcher):
    """Says each thing once, and draws a bar for long work if a person is looking."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._said: set[str] = set()
        self._bar: Progress | None = None
        self._stage: tuple[str, int, int | None] | None = None  # label, done, total; None if idle
        self._timer: threading.Timer | None = None
        self._started = 0.0

    def note(self, text: str) -> None:
        self._say("note: ", "dim", text)

    def warn(self, text: str) -> None:
        self._say("warning: ", "bold yellow", text)

    @contextmanager
    def working(self, label: str) -> Iterator[None]:
        """A bar appears if this lasts, even while a step is too long to report its progress."""
        if not sys.stderr.isatty():
            yield
            return
        self._stage, self._started = (label, 0, None), time.monotonic()
        try:
            self._show_soon()
            yield
        finally:
            with self._lock:
                self._stage = None
                self._take_down()

    def progress(self, label: str, done: int, total: int) -> None:
        with self._lock:
            if self._stage is not None:
                self._stage = (printable(label), done, total) if done < total else _BETWEEN_STAGES
                self._draw()

    def _show_soon(self) -> None:
        self._timer = threading.Timer(_PATIENCE, self._put_up)
        self._timer.daemon = True
        self._timer.start()

    def _put_up(self) -> None:
        with self._lock:
            if self._stage is not None and self._bar is None:
                self._bar = _new_bar()
                self._bar.add_task("")
                self._bar.tasks[0].start_time = self._started
                self._draw()
                self._bar.start()

    def _draw(self) -> None:
        if self._bar is not None and self._stage is not None:
            task = self._bar.tasks[0]  # set directly: `update` cannot make a total unknown again
            task.description, task.completed, task.total = self._stage

    def _take_down(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    def _say(self, label: str, style: str, text: str) -> None:
        with self._lock:
            if text not in self._said:
                self._said.add(text)
                self._take_down()
                screen = Screen(sys.stderr)
                screen.remark(Span(label, style), text)
                screen.show()
                if self._stage is not None:
                    self._show_soon()


def _new_bar() -> "Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )


@contextmanager
def watching() -> Iterator[Terminal]:
    """A watcher that also hears Python's warnings."""
    terminal = Terminal()
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: terminal.warn(str(message))
        yield terminal


@contextmanager
def noting_compilation(watcher: Watcher) -> Iterator[None]:
    """Explain the wait when the solvers are compiled."""
    from riata.compute.numba_internals import on_compilation

    with on_compilation(lambda: watcher.note(_COMPILING)):
        yield
