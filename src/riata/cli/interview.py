"""The questions that `riata fit` asks on a terminal when it is given no file."""

import os
import shlex
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from riata.errors import InputError
from riata.options.catalogue import OPTIONS, options_from
from riata.options.model_kinds import LINEAR_MODELS
from riata.reading.source import Reading
from riata.reading.table import Table, open_table
from riata.report.screen import printable
from riata.wording import listed

Answer = TypeVar("Answer")


def interview(given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The file, and the answers about whichever options are not among those `given`."""
    reading = Reading.among(given)
    answers: dict[str, Any] = {}

    def opened(text: str) -> tuple[str, Table]:
        path = _unquoted(text)
        if path in ("", "-"):
            raise InputError("Type the name of a file, or press Ctrl-C to leave.")
        return path, open_table(path, reading)

    def ask_about(name: str, question: str, default: str) -> None:
        def check(text: str) -> Any:
            if text in ("", default):
                return None
            return getattr(options_from(given | answers | {name: text}), name)

        if name not in given and (answer := _ask(f"{question} [{default}]", check)) is not None:
            answers[name] = answer

    path, table = _ask("Data file", opened)
    if "target" not in given:
        print(printable(f"Its columns are {listed(table.names, 30)}."), file=sys.stderr)
        last = table.names[-1]
        answers["target"] = _ask(f"Target [{last}]", lambda text: table.find(text or last))
    ask_about("model", f"Model: {OPTIONS['model'].kind.wanted}", "elastic-net")
    if (given | answers).get("model", "elastic-net") in LINEAR_MODELS:
        ask_about("solver", "Solver: exact, or gd for gradient descent", "exact")
    if (given | answers).get("solver") == "gd":
        ask_about("learning_rate", "Learning rate", "automatic")
        ask_about("epochs", "Epochs", "until converged")
    return path, answers


def _ask(question: str, read: Callable[[str], Answer]) -> Answer:
    while True:
        print(printable(question), end=": ", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line:
            print(file=sys.stderr)
            raise InputError("No answer was given. To skip the questions, run riata fit FILE.")
        try:
            return read(line.strip())
        except InputError as error:
            print(printable(str(error)), file=sys.stderr)


def _unquoted(text: str) -> str:
    """A file dragged onto a terminal arrives quoted for the shell."""
    try:
        words = shlex.split(text)
    except ValueError:
        return text
    return words[0] if len(words) == 1 and not os.path.exists(text) else text
