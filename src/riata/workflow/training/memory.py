"""The refusal of work that would pass the memory limit."""

from riata.errors import InputError
from riata.passes.fit_setup import FitSetup

# However low the memory limit. A search for terms has already held about as much.
_ALWAYS_ALLOWED, _ALLOWED_AFTER_SEARCH = 2**28, 2**30


class TooLarge(InputError):
    """A model that this table is too large for. A comparison goes on without it."""


def require_room(setup: FitSetup, needed: float, what: str) -> None:
    least = _ALWAYS_ALLOWED if setup.prior is None else _ALLOWED_AFTER_SEARCH
    room = max(setup.rows.workers.memory_limit, least)
    if needed > room:
        fewer = "Lower --degree" if setup.options.degree > 1 else "Leave columns out with --drop"
        raise TooLarge(
            f"{what} would take {needed / 1e9:,.1f} GB, and the memory limit is "
            f"{room / 1e9:,.1f} GB. {fewer}, or raise --memory-limit."
        )
