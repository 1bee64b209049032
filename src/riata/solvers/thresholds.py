"""Which solver takes which problem. These numbers decide the time taken, never the answer.

Each names the workloads that it decides, which are the ones to time when it changes: a row of
`benchmarks.paths` or `.levels`, or in quotes a shape of `.sweep`. Data has n rows and p columns.
"""

import enum

# The Gram matrix of all columns, against a working set of them.
FEW_COLUMNS = 64  # always the Gram matrix: small, "tiny"
ROWS_PER_GRAM_COLUMN = 4  # for one path: tall-correlated against square
GRAM_COLUMNS_PER_ROW = 3  # when folds share it: wheat against wide-correlated
MOST_SPARSE_GRAM_COLUMNS = 1000  # "one-hot, 10 factors" against "one-hot, 2 factors"
MOST_GRAM_BYTES = 2e9  # of all the folds' matrices; a limit on memory, not a measurement
LARGEST_FACTOR = 12_000  # the side of a Cholesky factor, which then takes 1.2 GB

# Ridge.
MOST_RIDGE_FACTORISATIONS = 5  # more alphas share one tridiagonal form: tall-correlated
MOST_SPARSE_KERNEL_ROWS = 1500  # beyond, descent beats factorising XX': "sparse, 1%"
MOST_RIDGE_STEP_COLUMNS = 5000  # on which an iterative solver retries what the kernel missed
MOST_SQUARE_ROOT_CELLS = 5e7  # of the dense factor that settles a tiny L2 term; a limit on memory

# The solver on a working set.
FEWEST_DESCENT_ROWS = 512  # with fewer, sparse data is as well off with Newton: "sparse, 20%"
FEWEST_DUAL_COLUMNS = 250  # active ones, for Newton on the residuals: "wide, l1_ratio 0.1"
DESCENT_RETRY = 8  # times the rounds that failed, at which descent gets another try: text

# The blocks of coordinate descent: `benchmarks.levels`.
MOST_LEVELS_PER_ROW = 2  # beyond, a working set beats sweeping all the levels: "sparse, 0.1%"
FEWEST_TREE_COLUMNS = 12  # a smaller category joins the dense block: nested
SLOW_DESCENT_ROUNDS = 7  # after which any design's full columns get a dense block: text
LEAST_DENSE_FILL = 1 / 64  # the share of rows filled, for a column of the dense block: text
MOST_DENSE_GROWTH = 8  # its cells over the entries that they replace: numbers by level
FEW_DENSE_COLUMNS = 32  # so few beside the levels all join it, however empty: nested
MOST_DENSE_COLUMNS = 400  # numbers by level


class InnerMethod(enum.Enum):
    """The solvers of a working set."""

    ACTIVE_SET = enum.auto()
    COORDINATE_DESCENT = enum.auto()
    DUAL_NEWTON = enum.auto()


class StepMethod(enum.Enum):
    """The solvers of a proximal Newton step."""

    GRAM = enum.auto()  # active-set Newton, on a Gram matrix that many steps share
    DESCENT = enum.auto()  # coordinate descent, on reweighted rows that many steps share
    ROWS = enum.auto()  # any solver, on rows that are reweighted for each step


def moments_pay(n: int, p: int, splits: int = 0, sparse: bool = False) -> bool:
    """Whether one Gram matrix of all columns, shared by the splits, beats a working set in each."""
    if p <= FEW_COLUMNS:
        return True
    if sparse:
        return p <= min(n, MOST_SPARSE_GRAM_COLUMNS)
    if splits:
        return p <= GRAM_COLUMNS_PER_ROW * n and 8 * (splits + 4) * p * p <= MOST_GRAM_BYTES
    return ROWS_PER_GRAM_COLUMN * p <= n


def kernel_pays(n: int, sparse: bool) -> bool:
    """Whether ridge on the rows should factorise the kernel matrix XX'."""
    return not sparse or n <= MOST_SPARSE_KERNEL_ROWS


def sparse_ridge_cholesky_pays(n: int, p: int, entries: int, alphas: int) -> bool:
    """Whether a Gram matrix and its factors cost less than the 400 sweeps that correlated columns
    can need: text against the curves and words of a term search. The costs are in nanoseconds."""
    direct = entries**2 / n + alphas * (p**3 / 150 + 5 * p**2)
    return p <= LARGEST_FACTOR // 2 and direct < 400 * (3 * entries + 20 * p)


def descent_budget(size: int, entries: int) -> int:
    """How many rounds of coordinate descent cost what Newton would, with its first factor.

    It decides sparse, text and "one-hot, 3 nested factors".
    """
    newton, one_round = 10 * size**2 + size**3 / 100, 6 * entries + 1e5
    return max(int(newton / one_round), 16)


def dual_pays(n: int, active: int) -> bool:
    """Whether factorising an n x n matrix at each step beats updating the active columns' factor:
    "wide, l1_ratio 0.01" against wide-correlated."""
    return active > max(FEWEST_DUAL_COLUMNS, n, n**1.5 / 28)


def hessians_of_all_columns_pay(n: int, p: int, sparse: bool) -> bool:
    """Against a working set, under a loss whose path takes several Hessians, not one Gram matrix.
    Dense columns are level from 300 (logistic-correlated) to 600."""
    return moments_pay(n, p, sparse=sparse) and (sparse or p <= 700)


def diagonal_pays(p: int) -> bool:
    """Whether one ridge fit under another loss should try the Hessian's diagonal first. It
    halves the time at 450 and at 800 columns; with fewer, a Hessian costs only a few passes."""
    return p > 400


def row_space_pays(n: int, p: int) -> bool:
    """Whether ridge under another loss should first be solved on n columns: logistic-wide's fit."""
    return p > 1.5 * n


def step_method(n: int, p: int, entries: int | None) -> StepMethod:
    """For a working set of p columns, with this many `entries` if it is sparse. It decides
    logistic-wheat and logistic-text, in `benchmarks.losses`."""
    if entries is not None and n > FEWEST_DESCENT_ROWS:
        small = p <= LARGEST_FACTOR and descent_budget(p, entries) <= 40
        return StepMethod.GRAM if small else StepMethod.DESCENT
    return StepMethod.GRAM if p <= min(max(4 * n, 1000), LARGEST_FACTOR) else StepMethod.ROWS


def corrector_pays(n: int, p: int, entries: int | None) -> bool:
    """Whether alphas should be solved in turn on a dense copy of p columns, which hold this many
    `entries` if they are sparse. Each round reads the copy, so it must stay in cache, and the more
    so where it is tall, since many alphas could then share a Hessian: logistic-small and
    logistic-wheat against logistic-correlated, in `benchmarks.losses`."""
    cells = n * p
    if step_method(n, p, entries) is not StepMethod.GRAM:
        return False
    if entries is not None and cells > max(8 * entries, 5e5):
        return False
    return cells <= (1e6 if n >= 10 * p else 2e6)
