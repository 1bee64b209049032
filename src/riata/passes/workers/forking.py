"""polars' threads do not survive a fork, and a child that uses polars waits for them for ever."""

import functools
import os

from riata.errors import InputError


@functools.cache
def _process_that_started_polars() -> int:
    return os.getpid()


def refuse_forked_child() -> None:
    """Call before any work on a table. A child forked before the first such work is fine."""
    if _process_that_started_polars() != os.getpid():
        raise InputError(
            "This process was forked after riata had worked on a table, and polars, which reads "
            "the tables, would hang in it. Start processes with 'spawn', as in "
            "multiprocessing.get_context('spawn').Pool(), or use threads."
        )
