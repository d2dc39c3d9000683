"""Making small data take the paths of large data, and seeing that it did."""

import contextlib
import importlib
import pkgutil
import re
import threading
from unittest import mock

import fastml
from fastml._core.parallel import blocks

_SIZE = re.compile(
    r"_(VALUES|CHARACTERS|TERMS|PRODUCTS|STEPS|QR_VALUES)_PER_BLOCK|_(SERIAL|BLOCK)_NANOSECONDS|_MIN_PARALLEL_ENTRIES"
)
_MODULES = [
    importlib.import_module(found.name)
    for found in pkgutil.walk_packages(fastml.__path__, "fastml.")
    if not found.name.startswith(("fastml._kernels", "fastml.plot"))
]
_SIZES = [(module, name) for module in _MODULES for name in vars(module) if _SIZE.fullmatch(name)]


@contextlib.contextmanager
def small_blocks(n_threads=3):
    with contextlib.ExitStack() as stack:
        for module, name in _SIZES:
            stack.enter_context(mock.patch.object(module, name, getattr(module, name) // 1024))
        stack.enter_context(fastml.config_context(n_threads=n_threads))
        yield


@contextlib.contextmanager
def helpers_invited():
    """How many helpers each call of several blocks asked for."""
    counts, submit = [], blocks._pool.submit
    with mock.patch.object(blocks._pool, "submit", lambda job, count: (counts.append(count), submit(job, count))):
        yield counts


def assert_the_pool_works():
    """Every thread that it has ever started must come to the barrier."""
    n_threads = max(blocks._pool.size, 1) + 1
    barrier = threading.Barrier(n_threads, timeout=30)
    assert sorted(blocks.map_blocks(lambda _: barrier.wait(), range(n_threads), n_threads)) == list(range(n_threads))
