import os

import pytest

from geoshield import parallel
from geoshield.errors import GeoShieldError
from geoshield.parallel import OrderedPool


def with_process(number):
    return 1 / number, os.getpid()


def fatal_to_children(number, parent):
    return number if os.getpid() == parent else os._exit(1)


def test_a_long_job_moves_to_children_and_keeps_its_order_and_its_errors(monkeypatch):
    with OrderedPool(with_process, 2) as pool:
        assert pool.put(1) == [(1, os.getpid())]
        monkeypatch.setattr(parallel, "ALONE_SECONDS", 0)
        calls = ((number,) for number in range(1, 2001))
        results = pool.starmap(calls)
        first = next(results)
        assert next(calls)[0] < 500, "it reads only a little ahead"
        values, processes = zip(first, *results, strict=True)
        assert list(values) == sorted(values, reverse=True) and len(values) == 1999
        assert os.getpid() not in processes
        with pytest.raises(ZeroDivisionError):
            list(pool.starmap([(1,), (0,)]))


def test_a_child_that_dies_is_reported_and_its_work_is_not_tried_here(monkeypatch):
    monkeypatch.setattr(parallel, "ALONE_SECONDS", 0)
    with OrderedPool(fatal_to_children, 2) as pool, pytest.raises(GeoShieldError, match="died"):
        list(pool.starmap((number, os.getpid()) for number in range(500)))
