"""Notes, warnings and progress, on standard error."""

import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from riata.report.screen import Screen, Span, printable
from riata.workflow.watcher import Watcher

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE = 0.5  # seconds of work before a bar is worth showing
_COMPILING = "First run: compiling the solvers for this machine. Later runs start at once."


class Terminal(Watcher):
    """Says each thing once, and draws a bar for long work if a person is looking."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._said: set[str] = set()
        self._bar: Progress | None = None
        self._first_progress: float | None = None

    def note(self, text: str) -> None:
        self._say("note: ", "dim", text)

    def warn(self, text: str) -> None:
        self._say("warning: ", "bold yellow", text)

    def progress(self, label: str, done: int, total: int) -> None:
        if not sys.stderr.isatty():
            return
        with self._lock:
            self._first_progress = self._first_progress or time.monotonic()
            if self._bar is None:
                if done >= total or time.monotonic() - self._first_progress < _PATIENCE:
                    return
                self._bar = _start_bar()
            (task,) = self._bar.task_ids
            self._bar.update(task, description=printable(label), completed=done, total=total)

    def clear(self) -> None:
        """Take the bar down, before anything else is written."""
        with self._lock:
            if self._bar is not None:
                self._bar.stop()
                self._bar = None

    def _say(self, label: str, style: str, text: str) -> None:
        with self._lock:
            if text not in self._said:
                self._said.add(text)
                self.clear()
                screen = Screen(sys.stderr)
                screen.remark(Span(label, style), text)
                screen.show()


def _start_bar() -> "Progress":
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("")
    bar.start()
    return bar


@contextmanager
def watching() -> Iterator[Terminal]:
    """A watcher that also hears Python's warnings, and that leaves the terminal tidy."""
    terminal = Terminal()
    with ExitStack() as stack:
        stack.callback(terminal.clear)
        stack.enter_context(warnings.catch_warnings())
        warnings.showwarning = lambda message, *_, **__: terminal.warn(str(message))
        yield terminal


@contextmanager
def noting_compilation(watcher: Watcher) -> Iterator[None]:
    """Explain the wait when numba compiles. Loading from its cache raises no such event."""
    from numba.core import event

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            watcher.note(_COMPILING)

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
