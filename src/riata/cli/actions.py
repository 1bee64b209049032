"""What each command does. Each imports what it needs, so that none pays for another."""

import json
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from riata.cli.commands import Exporting, Generating, Predicting
from riata.cli.request import Request
from riata.cli.watching import noting_compilation
from riata.errors import InputError
from riata.options.catalogue import Options
from riata.outputs import BINARY_TABLE_SUFFIXES, PARQUET_SUFFIXES, open_output
from riata.report import terminal as layouts
from riata.report.screen import Screen, printable

_OBEYED = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")  # by a terminal; spacing is harmless


def perform(request: Request) -> int:
    """Carry out a command, and return its exit status."""
    return _ACTIONS[request.command.name](request) or 0


def _demo(request: Request) -> None:
    from riata.cli import demo
    from riata.datasets import apartments
    from riata.reading.formats.frames import NamedFrame

    options = _as_typed(request)
    report = options.report or demo.report_path()
    _fit_and_show(
        request,
        NamedFrame("Made-up apartment sales", apartments()),
        replace(options, report=report),
    )
    if options.report is None:
        demo.sign(report)
    request.terminal.note("Now try your own table: riata fit FILE --target COLUMN")


def _fit(request: Request) -> None:
    if request.arguments["data"] is None and sys.stdin and sys.stdin.isatty():
        from riata.cli.interview import interview

        path, answers = interview(request.values)
        request.arguments["data"] = [path]
        request.values |= answers
        command = request.options().command("fit", path)
        print(f"\nThe same as one command:\n  {printable(command)}\n", file=sys.stderr)
    _fit_and_show(request, *_job(request))


def _fit_and_show(request: Request, data: Any, options: Options) -> None:
    from riata.api.running import fit_with

    with _solving(request):
        model = fit_with(data, options, request.terminal)
    _show(request, options, model.summary(), partial(layouts.show_fit, model=model))


def _compare(request: Request) -> None:
    data, options = _job(request)
    if "model" in request.values:
        request.terminal.note("compare tries every model, so the model option has no effect")
    from riata.api.running import compare_with

    with _solving(request):
        summary = compare_with(data, options, request.terminal).summary()
    _show(request, options, summary, layouts.show_comparison)


def _verify(request: Request) -> int:
    data, options = _job(request)
    from riata.api.running import verify_with

    with _solving(request):
        result = verify_with(data, options, request.terminal)
    _show(request, options, result, layouts.show_verification)
    return 0 if result["agrees"] else 1


def _predict(request: Request) -> None:
    path, data = request.argument("model"), request.argument("data")
    settings = request.take(Predicting)
    from riata.api.model import load
    from riata.model.csv_predictions import predict_file

    with _writing_rows(request, settings.output):
        predict_file(
            load(path),
            data,
            **vars(settings),
            options=request.options(),
            protected=[path, *request.config],
            watcher=request.terminal,
        )


def _score(request: Request) -> None:
    path, data, options = request.argument("model"), request.argument("data"), request.options()
    from riata.api.model import load
    from riata.api.scoring import score_with
    from riata.report.score import show_score

    model = replace(load(path), inputs=(path, *request.config))
    with request.terminal.working("Reading"):
        score = score_with(model, data, options, options.report, request.terminal)
    _show(request, options, score, show_score)


def _generate(request: Request) -> None:
    from riata.datasets import Synthetic

    settings = vars(request.take(Generating))
    output = settings.pop("output")
    data = Synthetic(**settings)
    with _writing_rows(request, output, *PARQUET_SUFFIXES):
        data.write(output)
    # The answer is the result, unless standard output is taken by the rows.
    screen = Screen(sys.stderr if output is None else sys.stdout)
    weights = dict(zip(data.columns[:-1], data.weights.tolist(), strict=True))
    layouts.show_generated(screen, data.rows, data.intercept, weights)
    screen.show()


def _export(request: Request) -> None:
    path = request.argument("model")
    settings = request.take(Exporting)
    from riata.model.model_file import read_model
    from riata.sql.query import model_query

    query, notes = model_query(read_model(path), settings.table, settings.dialect)
    for note in notes:
        request.terminal.warn(note)
    # Standard output may reach a terminal through a pipe too. Blanks are harmless, and must stay.
    if settings.output is None and (sys.stdout.isatty() or _OBEYED.search(query)):
        exact, query = query, re.sub("[^\n\t\xa0]+", lambda text: printable(text[0]), query)
        if query != exact:
            request.terminal.warn(
                "Control characters in names are spelled out here, so the query will not find "
                "those columns. Write the exact query with --output FILE."
            )
    with open_output(settings.output, [path, *request.config]) as stream:
        stream.write(f"{query}\n".encode())


_ACTIONS: dict[str, Callable[[Request], int | None]] = {
    "demo": _demo,
    "fit": _fit,
    "compare": _compare,
    "verify": _verify,
    "predict": _predict,
    "score": _score,
    "generate": _generate,
    "export": _export,
}


@contextmanager
def _solving(request: Request) -> Iterator[None]:
    with request.terminal.working("Reading"), noting_compilation(request.terminal):
        yield


def _writing_rows(request: Request, output: str | None, *also: str) -> AbstractContextManager:
    """A bar, unless the rows themselves go to the terminal."""
    suffix = os.path.splitext(output or "")[1].lower()
    if suffix in BINARY_TABLE_SUFFIXES and suffix not in also:
        raise InputError(
            f"riata {request.command.name} cannot write {suffix} files. End --output in .csv."
        )
    on_screen = output is None and sys.stdout.isatty()
    return nullcontext() if on_screen else request.terminal.working("Writing")


def _job(request: Request) -> tuple[Any, Options]:
    """The files, or the table that the configuration's generator settings describe."""
    data = request.argument("data")
    if not isinstance(data, dict):
        return data, request.options()
    from riata.datasets import Synthetic
    from riata.reading.formats.frames import NamedFrame

    options = _as_typed(request)
    frame = Synthetic(**{name: data[name] for name in data.keys() - {"output"}}).frame()
    return NamedFrame("Generated data", frame), options


@dataclass(frozen=True)
class _TypedOptions(Options):
    """Of a run whose table is in no file, so that only its own words can repeat it."""

    typed: str = ""

    def command(self, verb: str, data: Any) -> str:
        return self.typed


def _as_typed(request: Request) -> Options:
    return _TypedOptions(**vars(request.options()), typed=shlex.join(["riata", *request.typed]))


def _show(
    request: Request,
    options: Options,
    summary: dict[str, Any],
    layout: Callable[[Screen, dict[str, Any]], None],
) -> None:
    terminal = request.terminal
    for text in summary["notes"]:
        terminal.note(text)
    if options.json:
        print(json.dumps(summary, indent=2, allow_nan=False), flush=True)
    else:
        screen = Screen(sys.stdout)
        layout(screen, summary)
        screen.show()
    # After the summary, where they will not have scrolled away.
    if summary["warnings"] and sys.stdout.isatty():
        print(flush=True)
    for text in summary["warnings"]:
        terminal.warn(text)
    for what, path in [("model", options.output), ("report", options.report)]:
        if path is not None:
            terminal.note(f"Wrote the {what} to {path}")
