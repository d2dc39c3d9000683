"""The limit on BLAS's threads. `scripts/blas.sh` runs these tests on other kinds of BLAS, without other packages."""

import ctypes
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.linalg  # noqa: F401  its BLAS must be loaded to be found
from scipy import sparse
from threadpoolctl import ThreadpoolController

from fastml._core.parallel import blas
from fastml._core.parallel.blas import one_blas_thread
from fastml._core.parallel.blocks import map_blocks
from fastml.decomposition import PCA, TruncatedSVD
from fastml.linear_model import Ridge

LIBRARIES = ThreadpoolController()


def limit_of(library):
    """An OpenBLAS that is built on OpenMP follows OpenMP's limit, unless its own has been set."""
    if library.internal_api != "openblas" or library.threading_layer != "openmp":
        return library.get_num_threads()
    dynlib, flag = library.dynlib, "blas_is_num_threads_set_explicitly"
    is_set = hasattr(dynlib, flag) and ctypes.c_int.in_dll(dynlib, flag)
    return dynlib.openblas_get_num_threads() if is_set else dynlib.omp_get_max_threads()


def limits():
    """The limits that BLAS calls from this thread would obey."""
    return [limit_of(library) for library in LIBRARIES.select(user_api="blas").lib_controllers]


@pytest.fixture
def other():
    """Runs a function on a second thread, always the same one."""
    if max(limits(), default=1) == 1:
        pytest.skip("BLAS has only one thread")
    with ThreadPoolExecutor(1) as thread:
        yield lambda function: thread.submit(function).result()


def coefficients():
    random = np.random.default_rng(0)
    return Ridge().fit(random.normal(size=(400, 300)), random.normal(size=400)).coef_.tobytes()


def test_a_fit_has_the_same_bits_on_any_thread_under_any_limit(other):
    expected = coefficients()
    assert other(coefficients) == expected
    for n_threads in (1, 2):
        with LIBRARIES.limit(limits=n_threads):
            assert coefficients() == other(coefficients) == expected


@pytest.mark.usefixtures("other")
@pytest.mark.parametrize("kind", [PCA, TruncatedSVD])
def test_sums_over_very_many_columns_have_the_same_bits_under_any_limit(kind):
    for seed in range(8):  # one sum may well round alike
        X, shares = sparse.random(20, 30_000, 0.1, "csr", random_state=seed), set()
        for n_threads in (1, 2):
            with LIBRARIES.limit(limits=n_threads):
                shares.add(kind(2, random_state=0).fit(X).explained_variance_ratio_.tobytes())
        assert len(shares) == 1


def test_the_users_limit_on_another_thread_is_honoured_after_a_fit(other):
    def limited():
        with LIBRARIES.limit(limits=1):
            return set(limits())

    coefficients()
    assert other(limited) == {1}


def test_overlapping_contexts_hold_the_limit_until_each_ends(other):
    before = limits(), other(limits)
    with one_blas_thread:
        other(one_blas_thread.__enter__)
        with one_blas_thread:
            pass
        assert set(limits()) == {1}
    inside = other(limits)
    other(one_blas_thread.__exit__)
    assert set(inside) == {1}
    assert (limits(), other(limits)) == before


def test_a_users_limit_that_ends_during_a_fit_is_not_put_back(other):
    before = limits(), other(limits)
    with LIBRARIES.limit(limits=1):
        other(one_blas_thread.__enter__)
    other(one_blas_thread.__exit__)
    assert (limits(), other(limits)) == before


def on_three_threads(function):
    barrier = threading.Barrier(3, timeout=60)
    return map_blocks(lambda _: (barrier.wait(), function())[1], range(3), n_jobs=3)


def test_the_pools_threads_are_limited_with_their_caller():
    before = on_three_threads(limits)
    with one_blas_thread:
        assert on_three_threads(limits) == [[1] * len(limits())] * 3
    assert sorted(on_three_threads(limits)) == sorted(before)


def test_a_limit_that_belongs_to_each_thread_is_set_and_restored_on_each(monkeypatch):
    """MKL and OpenMP have such a limit, and the BLAS in NumPy's wheels does not."""
    local = threading.local()

    def current():
        return getattr(local, "n_threads", 8)

    def exchange(n_threads):
        previous, local.n_threads = current(), n_threads
        return previous

    found = blas._limits()
    fake = found._replace(per_thread=[*found.per_thread, exchange])
    monkeypatch.setattr(blas, "_limits", lambda: fake)
    with one_blas_thread:
        assert on_three_threads(current) == [1, 1, 1]
    assert on_three_threads(current) == [8, 8, 8]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_another_threads_fit_has_its_threads(other):
    before = limits()
    other(one_blas_thread.__enter__)
    if (child := os.fork()) == 0:
        os._exit(limits() != before)
    other(one_blas_thread.__exit__)
    assert os.waitpid(child, 0)[1] == 0
