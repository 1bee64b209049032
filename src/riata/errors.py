"""The error and the warning that riata raises."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input or usage. The message says what is wrong, where, and what to do."""


class ConvergenceWarning(UserWarning):
    """A solver stopped short of the accuracy it was asked for."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing when none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
