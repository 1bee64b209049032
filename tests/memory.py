import tracemalloc


def with_peak(function, *arguments, **keywords):
    """What the call returns, and the most bytes it held. A first call may also compile."""
    tracemalloc.start()
    try:
        return function(*arguments, **keywords), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
