from functools import partial

import pytest

from rackwright.core.waiting import FOREVER, is_empty, wait_until


@pytest.fixture
def pauses():
    return []


@pytest.fixture
def wait(pauses):
    return partial(wait_until, sleep=pauses.append, now=lambda: sum(pauses))


def test_the_first_accepted_value_is_returned_with_no_pause_after_it(wait, pauses):
    assert wait(iter([0, "", "ready", "later"]).__next__, timeout=60) == "ready"
    assert pauses == [1, 1]


def test_the_last_read_is_at_the_deadline_and_its_value_is_returned(wait, pauses):
    outstanding = iter([["a", "b", "c"], ["a", "b"], ["b", "c"], ["b"], []])
    assert wait(outstanding.__next__, is_empty, timeout=5, interval=2) == ["b"]
    assert pauses == [2, 2, 1]


def test_with_no_time_there_is_still_one_read(wait, pauses):
    assert wait(lambda: 0, timeout=-1) == 0
    assert pauses == []


def test_the_pause_grows_to_its_limit(wait, pauses):
    wait(lambda: len(pauses) == 5, timeout=FOREVER, interval=4, max_interval=7)
    assert pauses == [4, 5, 6.25, 7, 7]


def test_an_error_ends_the_wait(wait, pauses):
    with pytest.raises(ZeroDivisionError):
        wait(lambda: 0 / (2 - len(pauses)), timeout=60)
    assert pauses == [1, 1]
