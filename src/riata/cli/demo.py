"""Where the demo's report goes. It replaces only an earlier one that nobody has changed."""

import hashlib
from itertools import chain, count
from pathlib import Path

from riata.outputs import open_output

_LARGEST = 2**24


def report_path() -> str:
    """riata-demo.html, or the first of riata-demo-2.html, ... that holds no one's work."""
    names = chain(["riata-demo.html"], (f"riata-demo-{number}.html" for number in count(2)))
    return next(name for name in names if _is_free(Path(name)))


def sign(path: str) -> None:
    """End the page with a checksum, by which the next demo knows it."""
    page = Path(path).read_bytes()
    with open_output(path) as stream:
        stream.write(page + _signature(page))


def _signature(page: bytes) -> bytes:
    return f"<!-- riata demo {hashlib.sha256(page).hexdigest()} -->\n".encode()


def _is_free(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return not (path.is_symlink() or path.exists())
    with path.open("rb") as stream:
        content = stream.read(_LARGEST)
    return content.endswith(_signature(content[: -len(_signature(b""))]))
