"""The cores and memory that this process may use, which in a container are not the host's."""

import functools
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# For versions 2 and 1 of Linux's control groups, by the controller that /proc/self/cgroup names:
# the file with the limit, and the entries of memory.stat that cannot be freed. The rest of a
# group's usage is the page cache, which gives way.
_MEMORY_FILES = {
    "": ("memory.max", ("anon", "shmem")),
    "memory": ("memory.limit_in_bytes", ("total_rss", "total_shmem")),
}


@functools.cache
def usable_cores() -> int:
    """The least of the machine's cores, the affinity mask and the container's quota."""
    from joblib import cpu_count

    return cpu_count()


def available_memory() -> int:
    """Bytes that can still be allocated, within the limit of any container or batch job."""
    import psutil

    return min([psutil.virtual_memory().available, *room_in_control_groups()])


def room_in_control_groups(root: Path = Path("/")) -> Iterator[int]:
    """The bytes left under each memory limit: that of this process's group, and its parents'."""
    try:
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:  # not Linux
        return
    for _, controller, group in (line.split(":", 2) for line in lines):
        if controller not in _MEMORY_FILES:
            continue
        limit_file, held = _MEMORY_FILES[controller]
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controller / level
            # A container sees only some of the levels, and one without a limit says "max".
            with suppress(OSError, ValueError):
                limit = int((folder / limit_file).read_text())
                usage = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield max(limit - sum(int(usage.get(name, 0)) for name in held), 0)
