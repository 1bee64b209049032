"""What differs between databases: quoting and function calls, which SQLGlot writes.

Arithmetic, comparisons and CASE are the same everywhere, so the rest of the package writes those
itself. That spares parsing a query that may hold a hundred thousand numbers.
"""

import csv
import re
from collections.abc import Iterable
from functools import cache

import sqlglot
from sqlglot import exp
from sqlglot.dialects import Dialects

from riata.errors import InputError, suggestion

NAMES = sorted(each.value for each in Dialects if each.value not in ("", "prql"))

_ALIASES = {"postgresql": "postgres", "mssql": "tsql", "sqlserver": "tsql", "mariadb": "mysql"}
_STAR_EXCEPT = ("duckdb", "bigquery", "snowflake", "clickhouse", "databricks")
_NUMBER = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$"
# With a digit, and only these characters, a text is a number unless it has one of these faults.
_NUMBER_CHARACTERS = "'0123456789+-.eE'"
_NUMBER_FAULTS = ("*[0-9.+-][+-]*", "*[.eE]*.*", "*[eE]*[eE]*", "[eE]*", "*[eE+-]")


class SqlDialect:
    """Without a name, it keeps to what both SQLite and DuckDB run."""

    def __init__(self, name: str | None) -> None:
        self.name = name and _ALIASES.get(name.lower(), name.lower())
        if self.name is not None and self.name not in NAMES:
            hint = suggestion(self.name, NAMES) or f" Choose from {', '.join(NAMES)}."
            raise InputError(f"--dialect {name!r} is unknown.{hint}")
        self._generator = sqlglot.Dialect.get_or_raise(self.name).generator()

    @property
    def has_regex(self) -> bool:
        return self.name not in (None, "sqlite")

    @property
    def has_star_except(self) -> bool:
        return self.name in _STAR_EXCEPT

    def identifier(self, name: str) -> str:
        if not name or "\0" in name:
            raise InputError(f"SQL cannot express the name {name!r}. Choose another.")
        return self._generator.generate(exp.to_identifier(name, quoted=True))

    def table(self, name: str) -> str:
        """From schema.name, where a part that has a dot of its own is in double quotes."""
        parts = next(csv.reader([name], delimiter=".")) if name.isprintable() else [name]
        return ".".join(map(self.identifier, parts or [""]))

    def string(self, text: str) -> str:
        if "\0" in text:
            raise InputError(f"SQL cannot express the label {text!r}. Choose another.")
        return self._generator.generate(exp.Literal.string(text))

    def write(self, template: str, *operands: str | int) -> str:
        """DuckDB's SQL, with {0}, {1} and so on for the operands, in this dialect."""
        if self.has_regex:
            template = _translated(template, len(operands), self.name)
        return template.format(*operands)

    def text(self, value: str) -> str:
        return self.write("TRIM(CAST({0} AS VARCHAR))", value)

    def real(self, value: str) -> str:
        return self.write("CAST({0} AS DOUBLE)", value)

    def joined(self, *texts: str) -> str:
        slots = " || ".join(f"{{{at}}}" for at in range(len(texts)))
        return f"({self.write(slots, *texts)})"

    def piece(self, text: str, start: str | int, length: str | int | None = None) -> str:
        if length is None:
            return self.write("SUBSTR({0}, {1})", text, start)
        return self.write("SUBSTR({0}, {1}, {2})", text, start, length)

    def replaced(self, text: str, changes: dict[str, str]) -> str:
        for old, new in changes.items():
            text = self.write("REPLACE({0}, {1}, {2})", text, self.string(old), self.string(new))
        return text

    def after(self, text: str, characters: str) -> str:
        """What follows the run of these characters that starts a text."""
        return self.write("LTRIM({0}, {1})", text, self.string(characters))

    def before(self, text: str, ending: str) -> str:
        """A text less its ending, which is an expression too."""
        return self.write("SUBSTR({0}, 1, LENGTH({0}) - LENGTH({1}))", text, ending)

    def among(self, text: str, choices: Iterable[str]) -> str:
        return f"{text} IN ({', '.join(map(self.string, choices))})"

    def has_digit(self, text: str) -> str:
        return self._matches(text, "[0-9]") if self.has_regex else f"{text} GLOB '*[0-9]*'"

    def is_number(self, text: str) -> str:
        """Casting any other text is an error in most databases, and gives 0 in SQLite."""
        if self.has_regex:
            return self._matches(text, _NUMBER)
        faults = " OR ".join(f"{text} GLOB '{fault}'" for fault in _NUMBER_FAULTS)
        familiar = f"{text} GLOB '*[0-9]*' AND LTRIM({text}, {_NUMBER_CHARACTERS}) = ''"
        return f"{familiar} AND NOT ({faults})"

    def is_text(self, column: str) -> str | None:
        """Whether a cell is stored as text; None if this dialect is not known to tell."""
        if self.name == "postgres":
            return (
                f"CAST(PG_TYPEOF({column}) AS TEXT) IN ('text', 'character varying', 'character')"
            )
        known = self.name in (None, "sqlite", "duckdb")
        return f"TYPEOF({column}) IN ('text', 'VARCHAR')" if known else None

    def _matches(self, text: str, pattern: str) -> str:
        if self.name == "snowflake":  # whose patterns must match the whole text
            pattern = pattern if pattern.startswith("^") else f".*{pattern}.*"
        return self.write("REGEXP_MATCHES({0}, {1})", text, self.string(pattern))


@cache
def _translated(template: str, operands: int, dialect: str) -> str:
    source = template.format(*(f"operand_{at}_" for at in range(operands)))
    # A flag that a dialect lacks, such as the 'g' of REGEXP_REPLACE, is its default behaviour.
    quiet = sqlglot.ErrorLevel.IGNORE
    (translated,) = sqlglot.transpile(source, "duckdb", dialect, unsupported_level=quiet)
    return re.sub(r"operand_(\d+)_", r"{\1}", translated.replace("{", "{{").replace("}", "}}"))


def literal(value: float) -> str:
    # Without an exponent, DuckDB would read a decimal of fixed precision.
    digits = repr(float(value))
    return digits if "e" in digits else f"{digits}e0"


def case(subject: str, values: dict[str, str], otherwise: str = "NULL") -> str:
    if not values:
        return otherwise
    branches = [f"WHEN {key} THEN {value}" for key, value in values.items()]
    ending = ["END"] if otherwise == "NULL" else ["ELSE", otherwise, "END"]
    return " ".join(filter(None, ["CASE", subject, *branches, *ending]))


def when(values: dict[str, str], otherwise: str = "NULL") -> str:
    """The value of the first condition that holds."""
    return case("", values, otherwise)


def clamped(value: str, low: str, high: str) -> str:
    # SQLite has no LEAST, and DuckDB no MIN of two values.
    return when({f"{value} < {low}": low, f"{value} > {high}": high}, value)
