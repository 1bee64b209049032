"""Writing files so that a failure loses nothing."""

import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from riata.errors import InputError

PathLike = str | os.PathLike[str]

PARQUET_SUFFIXES = (".parquet", ".pq")
BINARY_TABLE_SUFFIXES = (*PARQUET_SUFFIXES, ".xlsx", ".xls", ".ods", ".gz", ".zip")

_STANDARD_INPUT = 0
_OPEN_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


def same_file(a: PathLike | int, b: PathLike | int) -> bool:
    """Whether two paths or descriptors lead to one file, through links of either kind."""
    with suppress(OSError):
        return os.path.samestat(os.stat(a), os.stat(b))
    return False


def _is_stream(target: Path) -> bool:
    """A device, a pipe or a redirection is written to, never replaced."""
    return str(target).startswith(_OPEN_STREAMS) or (target.exists() and not target.is_file())


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is an input."""
    target = Path(path).expanduser()
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    # Standard input is read from a copy, so no path among the inputs leads to its file.
    read: list[PathLike | int] = [*inputs, _STANDARD_INPUT]
    if target.is_file() and any(same_file(target, each) for each in read):
        raise InputError(f"Will not write over the input {path}. Choose another output name.")
    # Renaming would replace even a file that its owner has protected.
    guarded = [target] if _is_stream(target) else [target, target.resolve().parent]
    for each in guarded:
        if each.exists() and not os.access(each, os.W_OK):
            raise InputError(f"Cannot write {path}: {each} is read-only. Choose another place.")


def refuse_table_name(path: PathLike) -> None:
    """For a model or a report: as in `--output *.csv`, or by mistaking it for that of predict."""
    if os.fspath(path).lower().endswith((".csv", ".tsv", *BINARY_TABLE_SUFFIXES)):
        raise InputError(
            f"{path} is the name of a table, but --output saves the model and --report "
            "writes a page. End the one in .json and the other in .html."
        )


@contextmanager
def open_output(path: PathLike | None, inputs: Iterable[PathLike] = ()) -> Iterator[BinaryIO]:
    """A binary stream that replaces `path` only once it is complete; None is standard output."""
    if path is None:
        yield sys.stdout.buffer
        return
    check_output(path, inputs)
    target = Path(path).expanduser()
    try:
        with target.open("ab") if _is_stream(target) else _draft_of(target.resolve()) as stream:
            yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def _draft_of(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)  # first, so that private rows are never on view
            yield stream
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
