"""What each column of a table is for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from riata.errors import InputError
from riata.options.catalogue import Column, Options
from riata.reading.source import shown
from riata.reading.table import Table
from riata.reading.types.column_format import ColumnFormat


@dataclass(frozen=True)
class Roles:
    """Column names. The time column is also a feature; the weight and group columns are not."""

    target: str
    features: tuple[str, ...]
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    categorical: tuple[str, ...] = ()
    unpenalized: tuple[str, ...] = ()
    insisted: frozenset[str] = frozenset()  # named by the user, so never taken for identifiers

    @property
    def columns(self) -> list[str]:
        """All that are read."""
        names = (*self.features, self.target, self.weight, self.group, self.time)
        return [name for name in dict.fromkeys(names) if name is not None]

    def check_kinds(self, formats: Mapping[str, ColumnFormat], *, default_target: bool) -> None:
        allowed = [
            ("target", self.target, ("number", "boolean"), "numbers"),
            ("weight", self.weight, ("number", "boolean"), "numbers"),
            ("time", self.time, ("number", "date"), "dates or numbers"),
        ]
        for role, name, kinds, wanted in allowed:
            if name is None or (kind := formats[name].kind) in kinds:
                continue
            last = " (the last one)" if role == "target" and default_target else ""
            raise InputError(
                f"The {role} column {shown(name)}{last} holds {_HOLDS[kind]}, where {wanted} are "
                f"needed. Choose another with --{role}."
            )


_HOLDS = {"text": "text", "date": "dates", "boolean": "yes or no"}


def assign_roles(table: Table, options: Options) -> Roles:
    def one(column: Column | None) -> str | None:
        return None if column is None else table.find(column)

    def several(columns: Iterable[Column]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(table.find, columns)))

    weight, group, time = one(options.weight), one(options.group), one(options.time)
    chosen, dropped = several(options.features), several(options.drop)
    categorical, unpenalized = several(options.categorical), several(options.unpenalized)
    taken = {weight, group, time, *dropped}
    target = one(options.target) or next((n for n in table.names[::-1] if n not in taken), None)
    if target is None:
        raise InputError(f"No column of {table.name} is left to be the target. Pass --target.")

    others = {"features": chosen, "drop": dropped, "categorical": categorical}
    others |= {"unpenalized": unpenalized, "weight": (weight or "",), "group": (group or "",)}
    for option, names in (others | {"time": (time or "",)}).items():
        if target in names:
            last = " (the last column)" if options.target is None else ""
            raise InputError(
                f"{shown(target)} is the target{last}, and is also in --{option}. "
                "Take it out, or choose another target with --target."
            )
    if both := next((name for name in chosen if name in dropped), None):
        raise InputError(f"{shown(both)} is in both --features and --drop. Take it out of one.")

    insisted = frozenset({*chosen, *categorical, *unpenalized})
    unused = {target, *dropped, *({weight, group} - insisted)}
    wanted = set(chosen or table.names)
    features = tuple(name for name in table.names if name in wanted and name not in unused)
    if not features:
        raise InputError(
            f"{table.name} has no column to predict {shown(target)} from. Check --features and "
            "--drop, or pass --separator if the table was misread."
        )
    if stray := next((name for name in unpenalized if name not in features), None):
        raise InputError(f"{shown(stray)} is in --unpenalized, but is not a feature. Take it out.")
    categorical = tuple(name for name in categorical if name in features)
    return Roles(target, features, weight, group, time, categorical, unpenalized, insisted)
