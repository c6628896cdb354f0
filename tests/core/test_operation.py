import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from rackwright.core.errors import StepFailedError
from rackwright.core.events import Message, Waiting
from rackwright.core.operation import Operation


def two_steps(done):
    def work(progress):
        try:
            progress("first")
            done.append("first")
            progress(Waiting("second"))
            done.append("second")
            return 42
        finally:
            done.append("tidied")

    return Operation(work)


def test_iterating_yields_typed_events_and_leaves_the_result():
    operation = two_steps([])
    assert list(operation) == [Message("first"), Waiting("second")]
    assert operation.result == 42


def test_a_generator_that_delegates_is_given_the_result():
    def console():
        yield (yield from two_steps([]))

    assert list(console())[-1] == 42


def test_run_works_in_the_callers_thread():
    seen = []
    assert two_steps([]).run(lambda event: seen.append((event, threading.get_ident()))) == 42
    assert seen == [(event, threading.get_ident()) for event in two_steps([])]


def test_leaving_the_loop_stops_the_work_at_that_event_and_waits_for_its_tidying():
    done = []
    operation = two_steps(done)
    for event in operation:
        if event == Waiting("second"):
            break
    assert done == ["first", "tidied"]
    with pytest.raises(StepFailedError, match="interrupted"):
        _ = operation.result


def test_the_tidying_of_an_interrupted_work_may_report_without_being_cut_short():
    done = []

    def work(progress):
        try:
            progress("first")
        finally:
            progress("rolling back")
            done.append("rolled back")

    for _ in Operation(work):
        break
    assert done == ["rolled back"]


@pytest.mark.parametrize("drive", [list, Operation.run])
@pytest.mark.parametrize("error", [StepFailedError, KeyboardInterrupt])
def test_an_error_of_the_work_reaches_the_caller(drive, error):
    def work(progress):
        progress("before")
        raise error("no")

    with pytest.raises(error, match="no"):
        drive(Operation(work))


def test_a_thread_of_the_work_is_not_held_or_interrupted():
    finished, release = [], threading.Event()

    def work(progress):
        def change(number):
            progress(str(number))
            release.wait()
            progress("more")
            finished.append(number)

        with ThreadPoolExecutor(3) as pool:
            list(pool.map(change, range(3)))

    for _ in Operation(work):
        release.set()
        break
    assert sorted(finished) == [0, 1, 2]


def test_work_is_done_once_and_has_no_result_before_that():
    done = []
    operation = two_steps(done)
    with pytest.raises(RuntimeError, match="not ended"):
        _ = operation.result
    operation.run()
    with pytest.raises(RuntimeError, match="started before"):
        list(operation)
    assert done == ["first", "second", "tidied"]
