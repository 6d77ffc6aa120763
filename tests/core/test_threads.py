"""One limit holds for all threads, however calls are nested."""

import threading
import time

import numpy as np
import pytest
from shapes import plain_solver, scan

from densecorr.core import threads
from densecorr.core.threads import at_most, beside, in_threads


@pytest.mark.parametrize("most", [1, 2, 3])
def test_nested_work_stays_within_the_limit_and_in_order(most, monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 8)
    working, counts = set(), []

    def leaf(number):
        working.add(threading.get_ident())
        time.sleep(0.002)
        counts.append(len(working))
        working.remove(threading.get_ident())
        return number

    with at_most(most):
        found = list(in_threads(lambda row: list(in_threads(leaf, row)), np.arange(36).reshape(6, 6)))
    assert np.ravel(found).tolist() == list(range(36))
    assert max(counts) <= most


def test_an_error_reaches_whoever_asks_for_the_result():
    task = beside(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        task()
    with pytest.raises(ZeroDivisionError):
        list(in_threads(lambda number: 1 / number, range(-5, 5)))


def test_a_fit_does_not_depend_on_the_limit():
    with at_most(1):
        alone = plain_solver().fit(scan(1))
    assert np.array_equal(alone.vertices, plain_solver().fit(scan(1)).vertices)
