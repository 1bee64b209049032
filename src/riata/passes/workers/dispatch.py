"""Whether this process's threads or a cluster do the passes over a table."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from riata.compute.resources import available_memory
from riata.compute.threads import limit_threads, thread_count
from riata.options.catalogue import Options
from riata.passes.workers.forking import refuse_forked_child
from riata.passes.workers.local import Workers
from riata.watcher import Watcher

_SHARE_OF_FREE_MEMORY = 1 / 3  # a fit on rows holds the table, its design matrix and some copies


@contextmanager
def workers_for(data: Any, options: Options, watcher: Watcher | None) -> Iterator[Workers]:
    """The workers that the options ask for. A Dask frame uses the current client, if any."""
    refuse_forked_child()
    watcher = watcher or Watcher()
    limit = options.memory_limit or int(available_memory() * _SHARE_OF_FREE_MEMORY)
    with ExitStack() as stack:
        stack.enter_context(limit_threads(options.threads))
        client = None
        if options.scheduler or (hasattr(data, "to_delayed") and "distributed" in sys.modules):
            from riata.passes.workers import cluster

            client = stack.enter_context(cluster.connect(options.scheduler, thread_count()))
        yield cluster.Cluster(client, watcher, limit) if client else Workers(watcher, limit)
