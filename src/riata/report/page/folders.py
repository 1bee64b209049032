"""A page is made to be sent, so it names files and not the folders that they lie in."""

import os
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePath

from riata.outputs import PathLike


class Folders:
    """Those of a run's files. A path within the working folder tells nothing, and is kept."""

    def __init__(self, paths: Iterable[PathLike]) -> None:
        spellings = {spell(path) for path in paths for spell in (os.fspath, os.path.expanduser)}
        parents = {os.path.dirname(path.rstrip(os.sep)) for path in spellings}
        private = sorted(filter(_leads_elsewhere, parents), key=len, reverse=True)
        either = "|".join(map(re.escape, private))
        self._pattern = re.compile(rf"(?<![\w.])(?:{either})[/\\]+") if private else None

    def hidden_in(self, text: str) -> str:
        return self._pattern.sub("", text) if self._pattern else text

    def hidden_in_command(self, command: str) -> str:
        return shlex.join(map(self.hidden_in, words_of(command)))


def words_of(command: str) -> list[str]:
    with suppress(ValueError):  # from a model file that someone has edited
        return shlex.split(command)
    return command.split()


def _leads_elsewhere(folder: str) -> bool:
    path = PurePath(folder)
    return bool(path.name) and (path.is_absolute() or path.parts[0] in ("..", "~"))
