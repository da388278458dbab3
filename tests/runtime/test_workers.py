import threading
from itertools import count

import pytest

from jiboo import workers
from jiboo.workers import in_order


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    yield
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("jiboo_")]


def test_results_keep_their_order_when_a_later_job_finishes_first():
    second_done = threading.Event()

    def work(number):
        if number == 1:
            second_done.set()
        assert second_done.wait(10)
        return -number

    assert list(in_order(work, zip(range(50)))) == [-number for number in range(50)]


def test_an_endless_source_is_read_only_a_little_ahead():
    source = count()
    results = in_order(abs, zip(source))
    assert [next(results) for _ in range(100)] == list(range(100))
    results.close()
    assert next(source) <= 100 + 2 * workers.JOBS_PER_WORKER


def test_a_failed_job_raises_in_its_turn():
    results = in_order(divmod, [(7, 2), (1, 0), (9, 2)])
    assert next(results) == (3, 1)
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_an_interrupt_drops_the_jobs_that_have_not_begun(monkeypatch):
    begun, released = [], threading.Event()

    class Pool(workers.ThreadPoolExecutor):
        def shutdown(self, **options):
            super().shutdown(wait=False, **options)
            released.set()
            super().shutdown()

    def work(number):
        begun.append(number)
        released.wait(10)

    def jobs():
        yield from zip(range(8))
        raise KeyboardInterrupt

    monkeypatch.setattr(workers, "ThreadPoolExecutor", Pool)
    with pytest.raises(KeyboardInterrupt):
        list(in_order(work, jobs()))
    assert set(begun) <= {0, 1}
