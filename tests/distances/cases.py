"""Metrics, kinds of data and routes through the engine, for tests to combine."""

import numpy as np
from scipy import sparse

from fastml._distances import index_for, resolve_metric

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
}

ROUTES = ["exact", "screen", "tree", "sparse"]


def index_on(route, X, name, parameters):
    metric = resolve_metric(name, parameters, X.shape[1], "test")
    index = index_for(
        sparse.csr_matrix(X) if route == "sparse" else X, metric, "kd_tree" if route == "tree" else "brute"
    )
    if route == "exact":
        index.prepare = lambda *search: index
    return index.prepare(1000, 1, None) if route == "screen" else index
