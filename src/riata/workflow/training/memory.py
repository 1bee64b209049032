"""The refusal of work that would pass the memory limit."""

from riata.errors import InputError
from riata.passes.fit_setup import FitSetup

_ALWAYS_ALLOWED = 2**28  # however low the memory limit


class TooLarge(InputError):
    """A model that this table is too large for. A comparison goes on without it."""


def require_room(setup: FitSetup, needed: float, what: str) -> None:
    room = max(setup.rows.workers.memory_limit, _ALWAYS_ALLOWED)
    if needed > room:
        fewer = "Lower --degree" if setup.options.degree > 1 else "Leave columns out with --drop"
        raise TooLarge(
            f"{what} would take {needed / 1e9:,.1f} GB, and the memory limit is "
            f"{room / 1e9:,.1f} GB. {fewer}, or raise --memory-limit."
        )
