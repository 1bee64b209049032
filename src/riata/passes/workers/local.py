"""Who maps a function over the parts of a table: this process's threads, or a cluster."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from riata.compute.blas_threads import serial_blas
from riata.compute.threads import limit_threads, parallel_map, thread_count
from riata.options.catalogue import Options
from riata.reading.source import Chunk, ChunkHolder, Reading
from riata.reading.table import PART_BYTES, Table, open_table
from riata.watcher import Watcher

Item = TypeVar("Item")
Result = TypeVar("Result")

_COPIES_OF_A_PART = 4
_LEAST_THREADS = 4  # parts are cut small enough for so many


class Workers:
    """Threads. Results are handed on in order as they come, so few are held at a time."""

    remote = False

    def __init__(self, watcher: Watcher, memory_limit: int) -> None:
        self.watcher = watcher
        self.memory_limit = memory_limit

    def open(
        self,
        data: Any,
        options: Options,
        expected: Sequence[str] | None = None,
        *,
        stream: bool = False,
    ) -> Table:
        """The table, streamed if asked, if it is too large to hold, or if a cluster reads it."""
        return open_table(
            data,
            Reading.among(vars(options)),
            memory_limit=self.memory_limit,
            expected=expected,
            target=options.target,
            stream=stream or self.remote,
        )

    def each(
        self,
        label: str,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        consume: Callable[[Result], None],
    ) -> None:
        """Give `consume` the result for each item, in order and one at a time.

        Errors keep that order too, so that a message names the first bad row in the table.
        """
        waiting: dict[int, Future[Result]] = {}
        lock = threading.Lock()
        done = 0

        def run(position: int) -> None:
            nonlocal done
            outcome: Future[Result] = Future()
            try:
                outcome.set_result(function(items[position]))
            except Exception as error:
                outcome.set_exception(error)
            with lock:
                waiting[position] = outcome
                while done in waiting:
                    consume(waiting.pop(done).result())
                    done += 1
                    self.watcher.progress(label, done, len(items))

        self.watcher.progress(label, 0, len(items))
        if len(items) == 1:  # counting threads loads SciPy, which a prediction can do without
            run(0)
            return
        room = max(self.memory_limit // (_COPIES_OF_A_PART * PART_BYTES), _LEAST_THREADS)
        largest = max((chunk.loaded_bytes() for chunk in map(chunk_of, items) if chunk), default=0)
        room = min(room, max(self.memory_limit // (2 * largest + 1), 2))
        with limit_threads(min(thread_count(), room)):
            parallel_map(run, range(len(items)))

    def reduce(
        self,
        label: str,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        merge: Callable[[Result, Result], Result],
    ) -> Result:
        """All the results merged. `merge` is associative, and is given the earlier rows first."""
        total: list[Result] = []

        def add(result: Result) -> None:
            total.append(merge(total.pop(), result) if total else result)

        with serial_blas:
            self.each(label, function, items, add)
        return total[0]

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        results: list[Result] = []
        self.each("Reading", function, items, results.append)
        return results


def chunk_of(item: object) -> Chunk | None:
    """The stored rows behind an item of work on a streamed table."""
    return item.stored_chunk() if isinstance(item, ChunkHolder) else None
