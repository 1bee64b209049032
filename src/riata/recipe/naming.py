"""Names of columns and terms: the words in them, and keeping them different from each other."""

import re
from collections.abc import Sequence


def spaced(name: str) -> str:
    """In lower case, with the words that a capital joined set apart: saleYear is "sale year"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()


def numbered(names: Sequence[str], sources: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """Number the derived names that clash. The user's own columns keep theirs."""
    taken = set(names)
    if len(taken) == len(names):
        return tuple(names)
    own = [source == (name,) for name, source in zip(names, sources, strict=True)]
    reserved = {name for name, is_own in zip(names, own, strict=True) if is_own}
    unique: dict[str, None] = {}
    for name, is_own in zip(names, own, strict=True):
        if name in unique or (name in reserved and not is_own):
            number = 2
            while f"{name} ({number})" in taken:
                number += 1
            name = f"{name} ({number})"
            taken.add(name)
        unique[name] = None
    return tuple(unique)
