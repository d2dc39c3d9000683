"""Memory, global state and the disk."""

import gc
import pickle
import resource
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from tests.programs import run
from tests.promises.blocks import assert_the_pool_works, small_blocks
from tests.promises.subjects import SUBJECTS, answers, bits, counts, fit, new, takes_sparse


def fits_within(spare_bytes, call):
    limits = resource.getrlimit(resource.RLIMIT_AS)
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + spare_bytes, limits[1]))
    try:
        call()
    except MemoryError:
        return False
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)
    return True


def run_out_of_memory():
    """The cap rises until each call succeeds, so that it fails at one allocation after another."""
    X, y, weights = counts(6000, 12)
    # NumPy itself crashes if it gets no buffer for a cast. So those are made small, and given holes in the heap.
    np.setbufsize(256)
    n_failures, between_holes = 0, []
    for name in SUBJECTS:
        print(name, flush=True)
        with small_blocks(2):
            model = fit(new(name), X, y, weights)
            expected = bits(answers(model, X[:200], y))
            between_holes[:] = [bytes(8000) for _ in range(4000)][::2]  # anew, as imports and caches fill them
            for call in (lambda: fit(model, X, y, weights), lambda: answers(model, X[:200], y)):  # noqa: B023
                spare_bytes, before = 0, pickle.dumps(model)
                while not fits_within(spare_bytes, call):
                    assert pickle.dumps(model) == before
                    spare_bytes, n_failures = 3 * spare_bytes + (1 << 16), n_failures + 1
            assert getattr(model, "warm_start", False) or bits(answers(model, X[:200], y)) == expected
    assert n_failures > len(SUBJECTS)
    assert_the_pool_works()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on address space")
def test_running_out_of_memory_is_a_memory_error():
    no_reserves = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": "16384", "MALLOC_TOP_PAD_": "0"}
    run("-X", "faulthandler", "-c", f"from {__name__} import run_out_of_memory; run_out_of_memory()", **no_reserves)


@pytest.fixture
def traced_bytes():
    """Kernels take their memory from Python, so tracemalloc sees all of it."""
    gc.freeze()  # which makes a collection quick
    tracemalloc.start()

    def measure():
        gc.collect()
        (sys._clear_internal_caches if sys.version_info >= (3, 13) else sys._clear_type_cache)()
        return tracemalloc.get_traced_memory()[0]

    yield measure
    tracemalloc.stop()


@pytest.mark.parametrize("name", SUBJECTS)
def test_many_fits_leak_nothing(traced_bytes, name):
    """A leak grows in every round, while caches fill up and stop."""
    X, y, weights = counts(40)
    forms = [X, sparse.csr_array(X)] if takes_sparse(SUBJECTS[name]) else [X]
    references, growths = [sys.getrefcount(X), sys.getrefcount(y), sys.getrefcount(weights)], []
    while len(growths) < 30 and min(growths, default=100) >= 100:
        before = traced_bytes()
        for rows in forms * 4:
            answers(fit(new(name), rows, y, weights), rows, y)
        growths.append(traced_bytes() - before)
    del rows
    assert min(growths) < 100
    assert [sys.getrefcount(X), sys.getrefcount(y), sys.getrefcount(weights)] == references


def test_importing_every_module_changes_no_global_state():
    program = """
import gc, locale, logging, multiprocessing, os, random, signal, sys, threading, warnings
import numpy, numpy.random, threadpoolctl

def state():
    return {
        "environment": dict(os.environ),
        "warnings": (list(warnings.filters), warnings.showwarning),
        "NumPy": (numpy.geterr(), numpy.get_printoptions()),
        "random": (random.getstate(), repr(numpy.random.get_state())),
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "threads": (threading.active_count(), threadpoolctl.threadpool_info()),
        "processes": multiprocessing.get_start_method(allow_none=True),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "interpreter": (list(sys.path), list(sys.meta_path), sys.getrecursionlimit(), sys.excepthook, gc.isenabled()),
        "locale": locale.setlocale(locale.LC_ALL),
        "subnormal numbers": (numpy.array([sys.float_info.min]) / 4).tobytes(),
    }

before = state()
import fastml
for name in fastml._MODULES:
    getattr(fastml, name)
print([name for name, value in state().items() if value != before[name]])
"""
    assert run("-c", program).stdout.strip() == "[]"


def test_nothing_is_written_so_an_install_may_be_read_only():
    """Permissions would not stop root, so every attempt to write is watched for instead."""
    program = """
import os, sys

def watch(event, arguments):
    if event in ("os.mkdir", "os.rename") or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        print(event, arguments[0])

sys.addaudithook(watch)
from fastml.datasets import load_iris
from fastml.neighbors import NearestNeighbors
from tests.promises.subjects import SUBJECTS, answers, counts, fit, new

X, y, weights = counts(40)
for name in SUBJECTS:
    answers(fit(new(name), X, y, weights), X, y)
NearestNeighbors(metric=lambda a, b: abs(a[0] - b[0])).fit(load_iris().data).kneighbors()
"""
    assert run("-B", "-W", "error", "-c", program).stdout == ""
