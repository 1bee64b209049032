"""Anderson extrapolation, which mixes the last few iterates so as to cancel their differences.

Every column is weighted by its norm, so that no choice of units matters.
"""

from riata.arrays import Floats
from riata.compute.jit import subroutine
from riata.compute.simd import larger, load, smaller, splat, store
from riata.solvers.penalty import Penalty

SWEEPS = 5  # in a round, which ends with an extrapolation


@subroutine
def record_step(
    norms: Floats, w: Floats, before: Floats, step: Floats
) -> tuple[Floats, Floats, Floats]:
    """Set `step` to w - before, and `before` to w. Gives |step|'|w| + |step|^2, |step|^2, |w|^2."""
    change = moved = total = splat(0.0)
    for j in range(len(w)):
        value, square = load(w, j), norms[j] * norms[j]
        difference = value - load(before, j)
        store(step, j, difference)
        store(before, j, value)
        product = value * difference
        change = change + square * larger(product, 0.0 - product)
        moved, total = moved + square * difference * difference, total + square * value * value
    return change + moved, moved, total


@subroutine
def _shares_to_undo(norms: Floats, steps: Floats, system: Floats) -> None:
    """The iterates get weights that sum to one and minimise their steps' weighted sum. `system` has
    lanes (SWEEPS, SWEEPS + 1), and its first row ends as how much of each step that undoes."""
    for a in range(SWEEPS):
        for b in range(SWEEPS + 1):
            store(system[a], b, splat(1.0 * (b == SWEEPS)))
    for j in range(len(norms)):
        for a in range(SWEEPS):
            scaled = norms[j] * norms[j] * load(steps[a], j)
            for b in range(a + 1):
                store(system[a], b, load(system[a], b) + scaled * load(steps[b], j))
    trace = splat(1e-200)
    for a in range(SWEEPS):
        trace = trace + load(system[a], a)
        for b in range(a):
            store(system[b], a, load(system[a], b))
    for a in range(SWEEPS):  # Gauss-Jordan elimination
        pivot = system[a]
        store(pivot, a, load(pivot, a) + 1e-12 * trace)
        for b in range(SWEEPS):
            multiple = load(system[b], a) / load(pivot, a)
            for c in range(a, SWEEPS + 1 if b != a else 0):
                store(system[b], c, load(system[b], c) - multiple * load(pivot, c))
    total = splat(0.0)
    for a in range(SWEEPS):
        weight = load(system[a], SWEEPS) / load(system[a], a)
        store(system[0], a, total)
        total = total + weight
    for a in range(SWEEPS):
        store(system[0], a, load(system[0], a) / total)


@subroutine
def mix(
    penalty: Penalty, norms: Floats, w: Floats, steps: Floats, system: Floats, out: Floats
) -> Floats:
    """The mixture, in which a coefficient stays on its own side of zero, or at zero. Returns the
    change in the penalty at alpha = 1."""
    _shares_to_undo(norms, steps, system)
    undo, rise = system[0], splat(0.0)
    for j in range(len(w)):
        value = mixed = load(w, j)
        for sweep in range(SWEEPS):
            mixed = mixed - load(undo, sweep) * load(steps[sweep], j)
        if penalty.l1[j] > 0:
            mixed = smaller(larger(mixed, 1e30 * smaller(value, 0.0)), 1e30 * larger(value, 0.0))
        mixed = smaller(larger(mixed, penalty.lower[j]), penalty.upper[j])
        store(out, j, mixed)
        new, old = larger(mixed, 0.0 - mixed), larger(value, 0.0 - value)
        rise = rise + (new - old) * (penalty.l1[j] + 0.5 * penalty.l2[j] * (new + old))
    return rise
