"""Slow, obviously right versions of what the kernels compute."""

import numpy as np


def total(terms):
    """The sum over the last axis, first to last."""
    return np.add.accumulate(terms, axis=-1)[..., -1]


def power(base, p):
    if p == 0.5:
        return np.sqrt(base)
    if p in range(17):
        return np.multiply.accumulate(np.broadcast_to(base, (int(p), *base.shape)))[-1]
    return base**p


def distances(X, Y, metric="euclidean", p=2, w=None):
    X, Y = np.asarray(X, float), np.asarray(Y, float)
    return np.array([_distances_from(x, Y, metric, p, np.ones(len(x)) if w is None else np.asarray(w)) for x in X])


def _distances_from(x, Y, metric, p, w):
    gaps = np.abs(x - Y)
    if metric == "cosine":
        norms = np.sqrt(total(x * x) * total(Y * Y))
        return 1 - np.clip(total(x * Y) / np.where(norms == 0, 1, norms), -1, 1)
    if metric == "minkowski":
        return total(power(gaps, p) * w) ** (1 / p)
    return {
        "euclidean": lambda: np.sqrt(total(gaps * gaps * w)),
        "sqeuclidean": lambda: total(gaps * gaps * w),
        "manhattan": lambda: total(gaps * w),
        "chebyshev": lambda: gaps[:, w > 0].max(axis=1),
        "hamming": lambda: total((x != Y) * w) / w.sum(),
    }[metric]()


def nearest(table, k):
    rows = np.argsort(table, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(table, rows, axis=1), rows
