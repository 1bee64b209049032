import pytest

from riata.compute.threads import limit_threads, take_turns


def counting(name, steps, log):
    for _ in range(steps):
        log.append(name)
        yield
    return name * steps


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_jobs_that_take_turns_give_their_results_in_order(threads):
    log = []
    with limit_threads(threads):
        results = take_turns([counting(*job, log) for job in [("a", 3), ("b", 0), ("c", 2)]])
    assert results == ["aaa", "", "cc"]
    assert "".join(log if threads == 1 else sorted(log)) == ("acaca" if threads == 1 else "aaacc")


def test_a_failing_job_stops_the_others():
    def endless():
        while True:
            yield

    def failing():
        yield
        raise ValueError("broken")

    with limit_threads(2), pytest.raises(ValueError, match="broken"):
        take_turns([endless(), failing(), endless()])
