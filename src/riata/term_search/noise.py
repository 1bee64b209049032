"""How the size of the noise varies with the prediction.

Prices and durations are far noisier where they are large. A search that took the noise for constant
would see structure in every wild row there. So each column is judged against the noise in the rows
where it is not zero: in screening, and by a factor on its penalty, which for ridge is the variance
of the noise over that of the prior. The rows themselves keep their weights.
"""

import numpy as np

from riata.arrays import Floats

_ROWS_A_BIN = 50
_MOST_BINS = 30
_AVERAGE_ROWS = 5  # added to each bin
_LEAST = 0.4  # quiet rows may only be quiet because the model has already fitted their noise


def relative_noise(predictions: Floats, gradients: Floats, weights: Floats) -> Floats:
    """For each row, the noise's variance among rows with like predictions, over that of all."""
    used = weights > 0
    squares = (gradients / (np.abs(gradients).max() or 1.0)) ** 2 / np.where(used, weights, 1.0)
    count = int(np.clip(np.count_nonzero(used) // _ROWS_A_BIN, 1, _MOST_BINS))
    ordered = np.sort(predictions[used])
    bins = ordered[np.arange(1, count) * len(ordered) // count].searchsorted(predictions)
    totals = np.bincount(bins, squares / (squares[used].mean() or 1.0), count)
    local = (totals + _AVERAGE_ROWS) / (np.bincount(bins, used, count) + _AVERAGE_ROWS)
    return np.maximum(local, _LEAST)[bins]
