"""The arguments of a pairwise function, checked against each other, and the distances between them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from .._core.validation.arrays import FLOAT32, FLOAT64, Finite, Matrix, check_matrix, first_where
from .._core.validation.sparse import row_block
from .._core.warn import warn
from .._distances import Index, check_precomputed, index_for, nearest, resolve_metric, table
from .._distances.metrics import BOOLEAN_METRICS, UserMetric, finite_for, with_estimates
from .._distances.symmetric import symmetric_table
from .._kernels.distances.metric import Kind, Metric
from ..exceptions import DataConversionWarning


def check_pair(X: Any, Y: Any, finite: Finite = True, n_jobs: int | None = None) -> tuple[Matrix, Matrix]:
    """Return X and Y as checked matrices. If Y is None or is X, one matrix is returned twice, so `is` can tell."""
    left = check_matrix(X, finite=finite, n_jobs=n_jobs)
    return left, left if Y is None or Y is X else check_matrix(Y, "Y", finite=finite, n_jobs=n_jobs)


def check_same_n_features(X: Matrix, Y: Matrix) -> None:
    if X.shape[1] != Y.shape[1]:
        raise ValueError(
            f"Incompatible dimension for X and Y matrices: X.shape[1] == {X.shape[1]} while Y.shape[1] == {Y.shape[1]}"
        )


def common_dtype(X: Matrix, Y: Matrix) -> np.dtype:
    """Return float32 if both matrices are, and otherwise float64."""
    return FLOAT32 if X.dtype == Y.dtype == FLOAT32 else FLOAT64


def _has_non_finite(X: Matrix) -> np.ndarray:
    """Return, for each row, whether it holds NaN or infinity. Only those give NaN when multiplied by zero."""
    with np.errstate(invalid="ignore"):
        return np.isnan((X * 0) @ np.ones(X.shape[1], X.dtype))


def _is_not_boolean(values: np.ndarray) -> np.ndarray:
    return (values != 0) & (values != 1)


class PairwiseDistances:
    """The distances from the rows of X to the rows of Y under one metric, computed on request.

    `owner` is the public function's name, for messages, and `parameters` are the metric's.
    """

    def __init__(
        self,
        owner: str,
        X: Any,
        Y: Any,
        metric: Any,
        parameters: Mapping[str, Any],
        n_jobs: int | None = None,
        finite: Finite = True,
    ) -> None:
        self.X, self.Y = check_pair(X, Y, finite_for(metric, finite), n_jobs)
        if self.Y is self.X:
            parameters = with_estimates(metric, parameters, self.X)
        self.metric = resolve_metric(metric, parameters, self.X.shape[1], owner)
        self.kind = self.metric.kind if isinstance(self.metric, Metric) else None
        self.n_jobs = n_jobs
        if self.metric == "precomputed":
            check_precomputed(self.X, self.Y.shape[0])
        else:
            check_same_n_features(self.X, self.Y)
        if metric in BOOLEAN_METRICS and any(first_where(M, _is_not_boolean) for M in (self.X, self.Y)):
            warn(f"Data was converted to boolean for metric {metric}: all but 0 is true.", DataConversionWarning)
        # Follow scikit-learn, which keeps float32 for these metrics and takes the rest from SciPy, in float64.
        keeps_dtype = callable(metric) or metric in ("euclidean", "l2", "cosine", "nan_euclidean", "precomputed")
        self.dtype = common_dtype(self.X, self.Y) if keeps_dtype else FLOAT64
        # A kernel may lose a NaN, as a maximum does, so such rows' distances are set afterwards.
        self.masks_non_finite = finite is not True and self.kind not in (None, Kind.HAMMING)

    @cached_property
    def index(self) -> Index:
        return index_for(self.Y, self.metric)

    def block(self, rows: slice) -> Any:
        """Return the distances from some rows of X to all of Y: an array, or the user's own precomputed matrix."""
        if self.metric == "precomputed":
            return self.X if rows == slice(0, self.X.shape[0]) else row_block(self.X, rows)
        queries = row_block(self.X, rows)
        is_symmetric = self.Y is self.X and queries.shape == self.X.shape and not isinstance(self.metric, UserMetric)
        distances = (symmetric_table if is_symmetric else table)(self.index, queries, self.dtype, self.n_jobs)
        if self.kind == Kind.COSINE and self.Y is self.X:
            np.fill_diagonal(distances[:, rows], 0)  # a row of zeros would otherwise be at 1 from itself
        if self.masks_non_finite:
            distances[_has_non_finite(queries)] = distances[:, _has_non_finite(self.Y)] = np.nan
        return distances

    def matrix(self) -> Any:
        """Return all the distances, as `block` does."""
        return self.block(slice(0, self.X.shape[0]))

    def transpose(self) -> None:
        """Exchange the roles of X and Y. It must be called before any distance is computed."""
        if self.metric == "precomputed":
            self.X, self.Y = check_matrix(self.X.T, finite=False), self.X
        else:
            self.X, self.Y = self.Y, self.X

    def argmin_min(self) -> tuple[np.ndarray, np.ndarray]:
        """Return, for each row of X, the index of the nearest row of Y and the distance to it."""
        n_queries, n_rows = self.X.shape[0], self.Y.shape[0]
        # Building a search tree pays only if there are many queries.
        index = index_for(self.Y, self.metric, "auto" if n_queries >= min(n_rows, 1000) else "brute")
        distances, rows = nearest(index, self.X, 1, None)
        return rows[:, 0], distances[:, 0].astype(self.dtype if self.kind in (None, Kind.COSINE) else FLOAT64)
