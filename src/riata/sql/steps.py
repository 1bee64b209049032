"""Values that a query works out once and uses many times, such as a date that a curve tests.

SQL has no variables. Each such step is either written out wherever it is used, or becomes a column
of a subquery, which the result must then not show.
"""

import re
from collections import Counter, defaultdict

from riata.sql.dialect import SqlDialect

_MARK = re.compile("\0([0-9]+)\0")  # no name or label can hold this character
_MOST_NAMED = 500  # PostgreSQL allows a subquery 1,664 columns
_WORTH_NAMING = 120  # characters saved
# Some databases restrict correlated subqueries, and DuckDB may reorder the rows around one. Where
# either may be the case, a query has one only if it would otherwise be this much longer.
_WORTH_A_SUBQUERY = 50_000
_SUBQUERY_GROWTH = 5


class QuerySteps:
    def __init__(self, dialect: SqlDialect) -> None:
        self._dialect = dialect
        self._numbers: dict[str, int] = {}
        self._columns: set[int] = set()

    def column(self, expression: str) -> str:
        """As `shared`, for what can only stand as a column of its own."""
        mark = self.shared(expression)
        self._columns.update(_uses(mark))
        return mark

    def shared(self, expression: str) -> str:
        """A stand-in for an expression, which later steps and the result may repeat at no cost."""
        if _MARK.fullmatch(expression):
            return expression
        return f"\0{self._numbers.setdefault(expression, len(self._numbers))}\0"

    def select(self, result: str, table: str) -> str:
        """The query for every column of `table`, which is `t`, and the result as `prediction`."""
        write = self._dialect.write
        layers, result = self._layers(result, self._worth_naming(result) | self._columns)
        if not layers:
            return write("SELECT *, {0} AS prediction FROM {1} AS t", f"\n  {result}", table)
        columns = [
            ",".join(f"\n    {value} AS {name}" for name, value in layer.items()) + "\n "
            for layer in layers
        ]
        # An OFFSET stops these planners from writing each step out again.
        fence = " LIMIT 1 OFFSET 0" if self._dialect.name in (None, "sqlite", "postgres") else ""
        names = [f"riata_steps_{depth + 1}" for depth in range(len(layers))]
        if self._dialect.has_star_except:
            selects = [
                write("SELECT *, {0} FROM {1} AS t", own, source)
                for own, source in zip(columns, [table, *names], strict=False)
            ]
            hidden = ", ".join(name for layer in layers for name in layer)
            last = "SELECT * EXCLUDE ({0}), {1} AS prediction FROM {2} AS t"
            return _with(names, selects) + write(last, hidden, f"\n  {result}\n ", names[-1])
        selects = [f"SELECT {columns[0]}{fence}"]
        selects += [
            f"SELECT *, {own} FROM {source}{fence}"
            for own, source in zip(columns[1:], names, strict=False)
        ]
        value = f"({_with(names, selects)}SELECT\n  {result}\n  FROM {names[-1]})"
        return write("SELECT *, {0} AS prediction FROM {1} AS t", value, table)

    def _worth_naming(self, result: str) -> set[int]:
        expressions, uses = list(self._numbers), Counter(_uses(result))
        for number in reversed(range(len(expressions))):
            uses.update(_uses(expressions[number]) if uses[number] else ())
        lengths: list[int] = []  # when written out in full
        for expression in expressions:
            lengths.append(len(expression) + sum(lengths[used] for used in _uses(expression)))
        if not self._dialect.has_star_except and self._dialect.name not in ("sqlite", "postgres"):
            named = len(result) + sum(map(len, expressions))
            written_out = sum(lengths[used] for used in _uses(result))
            if written_out < _WORTH_A_SUBQUERY + _SUBQUERY_GROWTH * named:
                return set()
        saved = Counter({number: (count - 1) * lengths[number] for number, count in uses.items()})
        return {number for number, size in saved.most_common(_MOST_NAMED) if size > _WORTH_NAMING}

    def _layers(self, result: str, named: set[int]) -> tuple[list[dict[str, str]], str]:
        """The named steps, each in the first layer after all that it uses; and the result."""
        layers: dict[int, dict[str, str]] = defaultdict(dict)
        texts: list[str] = []
        depths: list[int] = []

        def resolved(expression: str) -> str:
            return _MARK.sub(lambda mark: texts[int(mark[1])], expression)

        for expression, number in self._numbers.items():
            text = resolved(expression)
            depth = max((depths[used] for used in _uses(expression)), default=0)
            if number in named:
                name, depth = f"riata_step_{number + 1}", depth + 1
                layers[depth][name], text = text, name
            texts.append(text)
            depths.append(depth)
        return [layers[depth] for depth in sorted(layers)], resolved(result)


def _with(names: list[str], selects: list[str]) -> str:
    """Nesting them would soon fill the stack of SQLite's parser."""
    tables = (f"{name} AS ({select})" for name, select in zip(names, selects, strict=True))
    return "WITH " + ",\n".join(tables) + "\n"


def _uses(expression: str) -> list[int]:
    return list(map(int, _MARK.findall(expression)))
