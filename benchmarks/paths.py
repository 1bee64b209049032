"""Paths and 10-fold cross-validation: riata beside glmnet, adelie and scikit-learn.

Everyone gets the same data, alphas, folds and cores. riata is exact; the peers run at their
defaults. A run by a peer is cut off once it passes both the budget and another peer's time.
"""

import argparse
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

from benchmarks import layout, workloads
from benchmarks.check import Answer, Problem, wrong_columns
from benchmarks.contest import Contest, Result, contest
from benchmarks.floor import Rates, floor, measure_rates
from benchmarks.layout import NOTHING
from benchmarks.timing import Effort, command_line

TITLES = {"path": "Path of 100 alphas", "cv": "10-fold cross-validation", "fit": "One fit"}
NOTES = """\
Ratio: the fastest peer's time over riata's, which counts only if riata's gap is at most 1e-8.
Gap: the worst duality gap, recomputed from the raw data, over the objective at w = 0; for \
cross-validation, that of the final model. Wrong: columns wrongly in or out, at the worst alpha, \
by the optimality conditions at the exact answer.
Peers get their preferred memory order, and scikit-learn's enet_path centred data, before the \
clock starts. Cross-validation includes the final fit. adelie's cv_grpnet takes neither folds \
nor alphas, so it runs grpnet on each fold, with held-out rows at weight 0. \
Within a fold, glmnet scales the L2 term by that fold's sd(y), which is close to 1."""


class Suite(NamedTuple):
    """A set of workloads, and whom they are raced against."""

    description: str | None
    names: Sequence[str]
    available: Callable[[str], bool]
    # From a name and a scale to its problems, each with the kinds of work that it is for.
    problems: Callable[[str, float], Sequence[tuple[Problem, Sequence[str]]]]
    peers: Sequence[str]
    targets: dict[str, tuple[float, float]]  # for each kind: on every row; geometric mean
    notes: str
    budget: float
    unaveraged: Sequence[str] = ()  # workloads that stay out of the geometric mean


SQUARED = Suite(
    description=__doc__,
    names=workloads.NAMES,
    available=workloads.available,
    problems=lambda name, scale: [(Problem(workloads.load(name, scale)), ("path", "cv"))],
    peers=("glmnet", "adelie", "scikit-learn"),
    targets={"path": (2, 6), "cv": (5, 16)},
    notes=NOTES,
    budget=2.5,
)


@dataclass
class Row:
    name: str
    kind: str
    shape: list[int]
    floor: float | None
    results: dict[str, Result]

    @property
    def ratio(self) -> float | None:
        """A peer that was cut off counts at its limit, which can only understate the ratio."""
        ours = self.results.get("riata")
        peers = [r.seconds for name, r in self.results.items() if name != "riata" and r.seconds]
        return min(peers) / ours.seconds if ours and ours.seconds and ours.exact and peers else None


def race(
    arena: Contest, kind: str, names: list[str], effort: Effort
) -> dict[str, tuple[Result, Answer | None]]:
    outcomes = {}
    limit = 12 * effort.budget  # until some peer has finished
    for name in names:
        if name == "riata":
            outcomes[name] = arena.run(name, kind, effort)
            continue
        outcomes[name] = result, _ = arena.run(name, kind, effort, limit)
        if result.seconds:
            limit = min(limit, max(effort.budget, result.seconds))
    return outcomes


def measure(
    name: str, problem: Problem, kinds: list[str], options: argparse.Namespace, rates: Rates
) -> list[Row]:
    names = ([] if options.no_riata else ["riata"]) + list(options.peers)
    effort = Effort(options.repeats, options.budget)
    with contest(problem) as arena:
        races = {kind: race(arena, kind, names, effort) for kind in kinds}
        paths = races.get("path") or race(arena, "path", names[:1], Effort(0, options.budget))
    solved = [(result, answer) for result, answer in paths.values() if answer]
    selection = active = None
    if solved:
        best, answer = min(solved, key=lambda pair: pair[0].gap or 0)
        active = int(np.count_nonzero(answer.coefs, axis=1).max())
        selection = problem.selection(answer) if best.exact else None
    rows = []
    for kind, outcomes in races.items():
        for result, found in outcomes.values():
            if found and selection:
                result.wrong = wrong_columns(found, selection)
        results = {who: result for who, (result, _) in outcomes.items()}
        squared = active is not None and problem.loss == "squared"
        least = floor(problem.data, kind, active or 0, rates) if squared else None
        rows.append(Row(name, kind, list(problem.X.shape), least, results))
        layout.progress(f"{name} {kind}: " + ", ".join(f"{k} {v}" for k, v in results.items()))
    return rows


def bars(rows: list[Row], suite: Suite) -> list[tuple[str, float, float]]:
    """Each ratio that counts, and their geometric mean, with the targets."""
    each, overall = suite.targets[rows[0].kind]
    found: list[tuple[str, float, float]] = [(r.name, r.ratio, each) for r in rows if r.ratio]
    averaged = [ratio for name, ratio, _ in found if name not in suite.unaveraged]
    if not averaged:
        return found
    label = "geometric mean" + (f" of {len(averaged)}" if len(averaged) < len(rows) else "")
    return [*found, (label, geometric_mean(averaged), overall)]


def report(rows: list[Row], suite: Suite) -> str:
    """The times and the accuracy of rows of one kind."""
    names = list(rows[0].results)

    def judged(ratio: float | None, target: float) -> list[str]:
        met = f"{target}x {layout.verdict(ratio >= target)}" if ratio else NOTHING
        return [layout.times(ratio), met]

    speed = [
        [
            row.name,
            "{:,} x {:,}".format(*row.shape),
            layout.duration(row.floor) if row.floor else NOTHING,
            *map(str, row.results.values()),
            *judged(row.ratio, suite.targets[row.kind][0]),
        ]
        for row in rows
    ]
    for label, mean, target in bars(rows, suite)[sum(bool(row.ratio) for row in rows) :]:
        speed.append([label, *[""] * (len(names) + 2), *judged(mean, target)])
    accuracy = [[row.name, *map(_accuracy, row.results.values())] for row in rows]
    return "\n".join(
        [
            f"## {TITLES[rows[0].kind]}\n",
            layout.table(["Workload", "n x p", "Floor", *names, "Ratio", "Target"], speed),
            layout.table(["Gap (wrong columns)", *names], accuracy),
        ]
    )


def _accuracy(result: Result) -> str:
    return layout.gap(result.gap) + ("" if result.wrong is None else f" ({result.wrong})")


def parse(suite: Suite) -> argparse.Namespace:
    parser = command_line(suite.description, repeats=5, budget=suite.budget)
    add = parser.add_argument
    add("--rows", nargs="+", choices=suite.names, default=suite.names, metavar="ROW",
        help="any of %(choices)s")  # fmt: skip
    add("--kind", dest="kinds", nargs=1, choices=suite.targets, default=list(suite.targets))
    add(
        "--peers",
        nargs="*",
        choices=suite.peers,
        default=suite.peers,
        help="name none to time riata alone",
    )
    add("--no-riata", action="store_true", help="time the peers alone")
    add("--json", type=Path, metavar="FILE", help="save the results")
    add("--load", type=Path, metavar="FILE", help="show saved results instead of measuring")
    add("--chart", metavar="FILE", help="draw the ratios, as .svg or .png")
    return parser.parse_args()


def run(suite: Suite, options: argparse.Namespace) -> dict:
    rates = measure_rates()
    present = [name for name in options.rows if suite.available(name)]
    rows = []
    for name in present:
        for problem, offered in suite.problems(name, options.scale):
            if kinds := [kind for kind in offered if kind in options.kinds]:
                rows += measure(name, problem, kinds, options, rates)
    versions = {name: r.version for row in rows for name, r in row.results.items() if r.version}
    notes = [
        *suite.notes.splitlines(),
        *[str(rates)] * any(row.floor for row in rows),
        layout.machine(versions),
    ]
    if skipped := [name for name in options.rows if name not in present]:
        notes.append(f"Skipped for want of data (set RIATA_DATA): {', '.join(skipped)}.")
    return {"rows": [asdict(row) for row in rows], "notes": notes}


def main(suite: Suite = SQUARED) -> None:
    options = parse(suite)
    saved = json.loads(options.load.read_text()) if options.load else run(suite, options)
    if options.json:
        options.json.write_text(json.dumps(saved, indent=1) + "\n")
    groups: dict[str, list[Row]] = {}
    for row in saved["rows"]:
        results = {name: Result(**result) for name, result in row["results"].items()}
        groups.setdefault(row["kind"], []).append(Row(**row | {"results": results}))
    print(*(report(rows, suite) for rows in groups.values()), "\n\n".join(saved["notes"]), sep="\n")
    if options.chart:
        from benchmarks.chart import Panel, draw

        found = {kind: bars(rows, suite) for kind, rows in groups.items()}
        panels = [Panel(TITLES[kind], own) for kind, own in found.items() if own]
        if not panels:
            raise SystemExit("No chart: no row has both an exact riata time and a peer's time.")
        draw(panels, options.chart)


if __name__ == "__main__":
    main()
