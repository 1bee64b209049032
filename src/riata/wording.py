"""Numbers and names in sentences, for messages, warnings and reports alike."""

from collections.abc import Sequence


def rounded(value: float, digits: int) -> float:
    """To so many significant digits."""
    return float(f"{value:.{digits}g}")


def in_digits(value: float, digits: int = 3) -> str:
    """To so many significant digits, as in 1,230,000 or 0.0123."""
    return f"{rounded(value, digits):z,.12g}"


def plural(count: int, one: str, many: str) -> str:
    return one if count == 1 else many


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """A few names for a message, and a count of the rest."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(shown, names[:most])) + rest


def shown(text: str) -> str:
    """Someone's text, quoted, short and free of control characters."""
    return repr(text if len(text) <= 50 else text[:47] + "...")


def first_line(error: BaseException) -> str:
    """The gist of a library's error."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200].rstrip(".")
