import contextvars
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastml import config_context, get_config
from fastml._core.parallel import progress
from fastml._core.parallel.blocks import available_threads, checkpoint, fold_blocks, map_blocks
from fastml._kernels.common.counter import Counter
from tests.programs import run


def meet(n_threads):
    """Work that ends only if that many threads run it at once."""
    barrier = threading.Barrier(n_threads, timeout=30)
    return lambda block: (barrier.wait(), threading.get_ident())[1]


@pytest.mark.parametrize("n_jobs", [1, 2, 7])
def test_results_keep_block_order_on_as_many_threads_as_asked(n_jobs):
    assert map_blocks(lambda block: block**2, range(100), n_jobs) == [block**2 for block in range(100)]
    threads = set(map_blocks(meet(n_jobs), range(3 * n_jobs), n_jobs))
    assert len(threads) == n_jobs
    assert threading.get_ident() in threads


def test_the_first_failing_block_speaks_even_if_it_fails_last():
    second_failed = threading.Event()

    def work(block):
        if block == 0:
            second_failed.wait(30)
        second_failed.set()
        raise ValueError(f"block {block}")

    with pytest.raises(ValueError, match="block 0"):
        map_blocks(work, range(50), 2)


def test_nested_calls_stay_on_their_thread():
    def outer(block):
        inner = map_blocks(lambda block: threading.get_ident(), range(20), 4)
        return set(inner) == {threading.get_ident()} and available_threads(4) == 1

    assert all(map_blocks(outer, range(8), 4))


def test_helpers_see_the_callers_settings():
    wait = meet(3)
    with config_context(working_memory=5):
        assert map_blocks(lambda block: wait(block) and get_config()["working_memory"], range(3), 3) == [5] * 3


def test_many_callers_share_the_pool():
    with ThreadPoolExecutor(8) as callers:
        sums = callers.map(lambda n: sum(map_blocks(lambda block: block, range(n), 3)), range(200))
    assert list(sums) == [n * (n - 1) // 2 for n in range(200)]


def test_an_interrupt_unwinds_the_helpers_and_spares_the_pool():
    caller, wait, unwound = threading.get_ident(), meet(2), threading.Event()

    def work(block):
        if wait(block) == caller:
            raise KeyboardInterrupt
        try:
            while True:
                checkpoint()
        finally:
            unwound.set()

    with pytest.raises(KeyboardInterrupt):
        map_blocks(work, range(10), 2)
    assert unwound.wait(30)
    assert len(set(map_blocks(meet(2), range(2), 2))) == 2


def test_the_pool_keeps_no_data_alive():
    data = np.zeros(3)
    watch = weakref.ref(data)
    map_blocks(lambda block: block, [data] * 4, 3)
    del data
    assert watch() is None


@pytest.mark.parametrize(
    ("setting", "delay", "drawn"), [(True, 0, True), (True, 1000, False), (False, 0, False), ("auto", 0, False)]
)
def test_a_bar_is_drawn_only_when_wanted_and_due(monkeypatch, capsys, setting, delay, drawn):
    monkeypatch.setattr(progress, "DELAY_SECONDS", delay)
    n_threads = threading.active_count()
    with config_context(progress=setting):
        map_blocks(time.sleep, [0.001] * 5, 1, "Sleeping")
    assert ("Sleeping:" in capsys.readouterr().err) == drawn
    assert threading.active_count() == n_threads


def test_auto_draws_in_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    map_blocks(time.sleep, [0.001] * 5, 1, "Sleeping")
    assert "Sleeping:" in capsys.readouterr().err


def fold_with_a_stall(merge, error=None):
    """Return how many of 100 blocks had started by the time that the first, which stalls, went on."""
    started, counts = [], []

    def work(position):
        started.append(position)
        if position == 0:
            time.sleep(0.1)
            counts.append(len(started))
            if error:
                raise error
        return position

    with config_context(n_threads=2):
        fold_blocks(work, range(100), merge)
    return counts[0]


def test_a_fold_goes_only_a_few_blocks_ahead_of_a_stalled_thread():
    merged = []
    assert fold_with_a_stall(merged.append) <= 8
    assert merged == list(range(100))


def test_an_error_in_the_stalled_block_or_its_merge_releases_the_others():
    with pytest.raises(KeyError):
        fold_with_a_stall(print, KeyError())
    with pytest.raises(ZeroDivisionError):
        fold_with_a_stall(lambda position: 1 / position)


def test_a_context_that_was_copied_in_a_block_can_be_used_afterwards():
    """On free-threaded Python, every thread that a user's function starts has such a copy."""
    context, _ = map_blocks(lambda _: contextvars.copy_context(), range(2))
    assert context.run(map_blocks, abs, [-1]) == [1]


def test_a_context_that_was_copied_in_a_failed_call_can_be_used_afterwards():
    copies = []

    def fail(block):
        copies.append(contextvars.copy_context())
        raise ValueError("a block's error")

    with pytest.raises(ValueError, match="a block's error"):
        map_blocks(fail, range(2))
    assert copies[0].run(map_blocks, abs, [-1]) == [1]


def test_a_counter_is_watched_without_the_gil_and_only_for_a_time():
    offers, returns = Counter(), Counter()
    assert not returns.spin(0, 100)
    with ThreadPoolExecutor(1) as helper:
        idling = helper.submit(offers.idle, 0, 60_000_000, returns)
        assert returns.spin(0, 30_000_000)
        assert not idling.done()
        offers.increment()
        idling.result(30)
    assert (offers.value, returns.value) == (1, 1)


def test_an_exit_waits_for_the_blocks_of_an_interrupted_call():
    program = """
import os, threading, time
from fastml._core.parallel.blocks import checkpoint, map_blocks
has_begun = threading.Event()
def work(block):
    if threading.current_thread() is threading.main_thread():
        has_begun.wait()
        raise KeyboardInterrupt
    has_begun.set()
    try:
        while True:
            time.sleep(0.5)
            checkpoint()
    finally:
        os.write(1, b"unwound")
try:
    map_blocks(work, range(2), 2)
except KeyboardInterrupt:
    pass
"""
    assert run("-c", program).stdout == "unwound"
