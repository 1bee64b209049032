"""What each column of a table is for."""

from collections.abc import Mapping
from dataclasses import dataclass

from riata.errors import InputError
from riata.options.catalogue import Column, Options
from riata.reading.table import Table
from riata.reading.types.column_format import ColumnFormat
from riata.recipe.clock import Clock
from riata.wording import shown


@dataclass(frozen=True)
class Roles:
    """Column names. The time column is also a feature; the weight, group and exposure are not."""

    target: str
    features: tuple[str, ...]
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    categorical: tuple[str, ...] = ()
    unpenalized: tuple[str, ...] = ()
    insisted: frozenset[str] = frozenset()  # named by the user, so never taken for identifiers
    exposure: str | None = None
    curves: tuple[str, ...] = ()
    pairs: tuple[tuple[str, str], ...] = ()
    words: tuple[str, ...] = ()
    increasing: tuple[str, ...] = ()
    decreasing: tuple[str, ...] = ()
    clock: Clock | None = None  # of `time`, once it is settled that folds run in time order

    @property
    def columns(self) -> list[str]:
        """All that are read."""
        names = (*self.features, self.target, self.weight, self.group, self.time, self.exposure)
        return [name for name in dict.fromkeys(names) if name is not None]

    @property
    def inputs(self) -> list[str]:
        """All that a prediction may need."""
        return [name for name in dict.fromkeys((*self.features, self.exposure)) if name is not None]

    @property
    def monotone(self) -> set[str]:
        return {*self.increasing, *self.decreasing}

    def check_kinds(self, formats: Mapping[str, ColumnFormat]) -> None:
        allowed = [
            ("weight", self.weight, ("number", "boolean"), "numbers"),
            ("exposure", self.exposure, ("number",), "numbers"),
            ("time", self.time, ("number", "date"), "dates or numbers"),
        ]
        for role, name, kinds, wanted in allowed:
            if name is None or (kind := formats[name].kind) in kinds:
                continue
            raise InputError(
                f"The {role} column {shown(name)} holds {_HOLDS[kind]}, where {wanted} are "
                f"needed. Choose another with --{role}."
            )
        ordered = ("number", "date", "boolean"), "numbers, dates, or yes and no"
        for option, names, kinds, wanted in [
            ("curve", self.curves, ("number", "date"), "numbers or dates"),
            ("words", self.words, ("text",), "text"),
            ("increasing", self.increasing, *ordered),
            ("decreasing", self.decreasing, *ordered),
        ]:
            for name in names:
                if (kind := formats[name].kind) not in kinds:
                    raise InputError(
                        f"--{option} takes columns of {wanted}, and {shown(name)} holds "
                        f"{_HOLDS[kind]}. Take it out."
                    )


_HOLDS = {"number": "numbers", "text": "text", "date": "dates", "boolean": "yes or no"}


_SINGLE_ROLES = ("weight", "group", "time", "exposure")
_OF_FEATURES = ("unpenalized", "curve", "words", "increasing", "decreasing")
_EXCLUSIVE = [("features", "drop"), ("increasing", "decreasing"), ("words", "categorical")]


def assign_roles(table: Table, options: Options) -> Roles:
    named = {
        option: tuple(dict.fromkeys(map(table.find, getattr(options, option))))
        for option in ("features", "drop", "categorical", *_OF_FEATURES)
    }
    pairs = {frozenset(pair): pair for pair in (_pair(table, each) for each in options.interact)}
    named["interact"] = tuple(name for pair in pairs.values() for name in pair)
    insisted = frozenset().union(*(names for option, names in named.items() if option != "drop"))
    single = {
        option: table.find(column)
        for option in _SINGLE_ROLES
        if (column := getattr(options, option)) is not None
    }
    target = _target(table, options, taken={*single.values(), *named["drop"]})
    for option, names in (named | {option: (name,) for option, name in single.items()}).items():
        if target in names:
            last = " (the last column)" if options.target is None else ""
            raise InputError(
                f"{shown(target)} is the target{last}, and is also in --{option}. "
                "Take it out, or choose another target with --target."
            )
    for first, second in _EXCLUSIVE:
        if both := next((name for name in named[first] if name in named[second]), None):
            raise InputError(
                f"{shown(both)} is in both --{first} and --{second}. Take it out of one."
            )

    set_aside = {name for option, name in single.items() if option != "time"} - insisted
    wanted = set(named["features"] or table.names) - {target, *named["drop"], *set_aside}
    features = tuple(name for name in table.names if name in wanted)
    if not features:
        raise InputError(
            f"{table.name} has no column to predict {shown(target)} from. Check --features and "
            "--drop, or pass --separator if the table was misread."
        )
    for option in (*_OF_FEATURES, "interact"):
        if stray := next((name for name in named[option] if name not in wanted), None):
            raise InputError(f"{shown(stray)} is in --{option}, but is not a feature. Take it out.")
    return Roles(
        target,
        features,
        weight=single.get("weight"),
        group=single.get("group"),
        time=single.get("time"),
        categorical=tuple(name for name in named["categorical"] if name in wanted),
        unpenalized=named["unpenalized"],
        insisted=insisted - ({*named["words"]} - {*named["categorical"]}),
        exposure=single.get("exposure"),
        curves=named["curve"],
        pairs=tuple(pairs.values()),
        words=named["words"],
        increasing=named["increasing"],
        decreasing=named["decreasing"],
    )


def _target(table: Table, options: Options, taken: set[str]) -> str:
    if options.target is not None:
        return table.find(options.target)
    for name in reversed(table.names):
        if name not in taken:
            return name
    raise InputError(f"No column of {table.name} is left to be the target. Pass --target.")


def _pair(table: Table, pieces: tuple[Column, ...]) -> tuple[str, str]:
    """Two columns. With more than two pieces, a name holds a colon, so each cut is tried."""
    texts = list(map(str, pieces))
    cuts = [(":".join(texts[:at]), ":".join(texts[at:])) for at in range(1, len(texts))]
    halves = pieces if len(pieces) == 2 else next((c for c in cuts if {*c} <= {*table.names}), ())
    if len(names := tuple(dict.fromkeys(map(table.find, halves)))) != 2:
        raise InputError(
            f"--interact takes pairs of two different columns, not {shown(':'.join(texts))}."
        )
    return names[0], names[1]
