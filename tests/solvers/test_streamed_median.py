from functools import reduce
from operator import add
from types import SimpleNamespace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from riata.compute.median import weighted_median
from riata.solvers.streamed_median import streamed_median

_VALUES = st.floats(-1e150, 1e150) | st.integers(0, 6).map(lambda k: 1 + k * 2.0**-52)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(_VALUES, st.integers(0, 3)), min_size=1, max_size=30), st.integers(1, 4))
def test_batches_give_the_median_of_all_the_values(pairs, batches):
    table = np.array(pairs, float)
    stream = SimpleNamespace(
        total=lambda work: reduce(add, map(work, np.array_split(table, batches)))
    )
    assert streamed_median(stream, np.transpose) == weighted_median(*table.T)
