"""The rows, as the proximal Newton loop sees them: it asks questions, and each takes one pass."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from riata.arrays import Floats, Ints
from riata.matrices.moments import Moments
from riata.matrices.problem import RowProblem
from riata.solvers.losses import Loss
from riata.solvers.thresholds import StepMethod


class Question(NamedTuple):
    loss: Loss
    models: Floats  # (models, 1 + columns)
    anchor: int | None = None  # the model whose Hessian is wanted too
    damping: float = 0.0  # see `held.working_weights`
    # Those of a stream that the models are on, so that fits on different ones can share a pass.
    columns: Ints | None = None


class Answer(NamedTuple):
    sums: Floats  # (models, sums), in the order that `sums.py` gives
    # The rows under the anchor's working weights: as moments, or if too wide, as they are.
    hessian: Moments | RowProblem | None
    by_row: Floats | None = None  # as `HeldRows.by_row` gives it, if the steps will need it


class LossRows(Protocol):
    """Training rows, wherever they are kept."""

    origin: float  # taken from every model's level, so that the level keeps its digits
    method: StepMethod
    hessian_cost: float  # in passes for eight models
    columns: Ints | None  # for a `Question`

    @property
    def centre(self) -> Floats:
        """Of the columns; zero without an intercept."""

    def answer(self, questions: Sequence[Question]) -> list[Answer]: ...

    def on(self, columns: Ints) -> "LossRows":
        """The same rows, with only these columns."""

    def suits_corrector(self, columns: Ints) -> bool:
        """Whether a dense copy of these columns is the quickest way to solve on them."""

    def null_level(self, loss: Loss) -> float:
        """A start for the model that has only a level."""

    def typical_residual(self, loss: Loss, model: Floats) -> float:
        """The median size of this model's residuals, but for those that are exactly zero."""

    def mean_offset(self) -> float: ...
