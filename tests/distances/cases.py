"""Metrics, kinds of data and routes through the engine, for tests to combine."""

import numpy as np
from scipy import sparse

from fastml._distances import index_for, resolve_metric
from fastml._distances.brute import SCREENS, BruteIndex
from fastml._kernels.distances import exact

METRICS = {
    "euclidean": ("euclidean", {}),
    "sqeuclidean": ("sqeuclidean", {}),
    "manhattan": ("manhattan", {}),
    "chebyshev": ("chebyshev", {}),
    "cosine": ("cosine", {}),
    "hamming": ("hamming", {}),
    **{f"p={p}": ("minkowski", {"p": p}) for p in (0.1, 0.3, 0.5, 1.5, 3, 4, 20, 40)},
}


def _with_outliers(rng, shape):
    X = rng.normal(size=shape)
    X[rng.random(len(X)) < 0.02] *= 1e5
    return X


DATA = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "far from the origin": lambda rng, shape: 1e4 + rng.normal(size=shape),
    "grid": lambda rng, shape: rng.integers(-2, 3, shape).astype(float),
    "copies": lambda rng, shape: np.sin(np.arange(shape[1]) + rng.integers(0, 7, (shape[0], 1))),
    "near ties": lambda rng, shape: rng.integers(0, 2, shape) + 1e-7 * rng.normal(size=shape),
    "tight clusters": lambda rng, shape: 100 * rng.integers(0, 3, (shape[0], 1)) + 1e-3 * rng.normal(size=shape),
    "mixed scales": lambda rng, shape: rng.normal(size=shape) * np.logspace(-4, 4, shape[1]),
    "mostly zero": lambda rng, shape: rng.normal(size=shape) * (rng.random(shape) < 0.2),
    "outliers": _with_outliers,
    "two corners": lambda rng, shape: rng.integers(0, 2, (shape[0], 1)) + 0.02 * rng.normal(size=shape),
}

ROUTES = ["exact", "bytes", "floats", "tree", "sparse"]
SCREENED = dict(zip(["projection", "bytes", "floats"], SCREENS, strict=True))


class ForcedIndex(BruteIndex):
    """Keeps to one screen, or to none, whether or not that pays."""

    def __init__(self, X, metric, kind):
        super().__init__(X, metric)
        self.screen = kind and kind.build(X, metric, None)

    def prepare(self, *search):
        pass

    def scan(self, queries, rows, collector):
        start = rows.start
        while self.screen and start < rows.stop:
            start, reached = self.screen.scan(queries, start, rows.stop, collector), start
            if start == reached:  # a query is out of range
                break
        exact.scan(self.metric, queries, self.X, start, rows.stop, collector)


def index_on(route, X, name, parameters):
    metric = resolve_metric(name, parameters, X.shape[1], "test")
    if route in ("tree", "sparse"):
        return index_for(sparse.csr_matrix(X) if route == "sparse" else X, metric, "kd_tree")
    return ForcedIndex(X, metric, SCREENED.get(route))
