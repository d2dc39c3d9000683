import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastml._kernels.tree.ranks import pack_sort_keys, rank_column

COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "float32": lambda rng, n: rng.normal(size=n).astype(np.float32),
    "far from zero": lambda rng, n: 1e9 + rng.random(n),
    "a few last bits apart": lambda rng, n: np.sign(rng.normal(size=n)) * (1 + rng.integers(0, 999, n) * 2.0**-52),
    "clusters in clusters": lambda rng, n: 2.0 ** -np.arange(0, 52, 4) @ rng.integers(0, 2, (13, n)),
    "every scale": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-320, 300, n),
    "ties": lambda rng, n: rng.integers(-3, 3, n) * 0.1,
    "falling": lambda rng, n: -np.arange(n, dtype=float),
    "constant": lambda rng, n: np.ones(n),
}


@pytest.mark.parametrize("n", [1, 24, 25, 700, 40_000])
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_column_is_ranked_by_value_and_then_by_position(rng, kind, n):
    X, rows, words = COLUMNS[kind](rng, n)[:, None], np.arange(n, dtype=np.int32), np.empty((2, n), np.uint64)
    pack_sort_keys(X, rows, np.zeros(1, np.int64), words[:1])
    rank_column(X, rows, 0, *words)
    order = np.argsort(X[:, 0], kind="stable")
    assert_array_equal(words[0] % 2**32, order)
    assert_array_equal(words[0] >> 32, 1 + np.unique(X[order, 0], return_inverse=True)[1])
