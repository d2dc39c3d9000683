"""Two sets of rows and a metric, checked against each other."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from .._core.validation.arrays import FLOAT32, FLOAT64, Finite, Matrix, check_matrix, first_where
from .._core.validation.sparse import row_block
from .._core.warn import warn
from .._distances import Index, check_precomputed, index_for, nearest, resolve_metric, table
from .._distances.metrics import BOOLEAN_METRICS, finite_for, with_estimates
from .._kernels.distances.metric import Kind, Metric
from ..exceptions import DataConversionWarning


def check_pair(X: Any, Y: Any, finite: Finite = True, n_jobs: int | None = None) -> tuple[Matrix, Matrix]:
    """The same object twice, if Y is X or None."""
    left = check_matrix(X, finite=finite, n_jobs=n_jobs)
    return left, left if Y is None or Y is X else check_matrix(Y, "Y", finite=finite, n_jobs=n_jobs)


def check_widths(X: Matrix, Y: Matrix) -> None:
    if X.shape[1] != Y.shape[1]:
        raise ValueError(
            f"Incompatible dimension for X and Y matrices: X.shape[1] == {X.shape[1]} while Y.shape[1] == {Y.shape[1]}"
        )


def common_type(X: Matrix, Y: Matrix) -> np.dtype:
    return FLOAT32 if X.dtype == Y.dtype == FLOAT32 else FLOAT64


def _is_unmeasurable(X: Matrix) -> np.ndarray:
    """For each row, whether it holds NaN or infinity."""
    with np.errstate(invalid="ignore"):
        return np.isnan((X * 0) @ np.ones(X.shape[1], X.dtype))


def _is_not_boolean(values: np.ndarray) -> np.ndarray:
    return (values != 0) & (values != 1)


class Pairs:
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
            check_widths(self.X, self.Y)
        if metric in BOOLEAN_METRICS and any(first_where(M, _is_not_boolean) for M in (self.X, self.Y)):
            warn(f"Data was converted to boolean for metric {metric}: all but 0 is true.", DataConversionWarning)
        # scikit-learn's float32 results are from its own formulas; the rest come from SciPy, in float64.
        keeps_type = callable(metric) or metric in ("euclidean", "l2", "cosine", "nan_euclidean", "precomputed")
        self.dtype = common_type(self.X, self.Y) if keeps_type else FLOAT64
        self.hides_gaps = finite is not True and self.kind not in (None, Kind.HAMMING)

    @cached_property
    def index(self) -> Index:
        return index_for(self.Y, self.metric)

    def table(self, rows: slice) -> Matrix:
        """The distances from some rows of X to all of Y."""
        if self.metric == "precomputed":
            return self.X if rows == slice(0, self.X.shape[0]) else row_block(self.X, rows)
        queries = row_block(self.X, rows)
        distances = table(self.index, queries, self.dtype, self.n_jobs)
        if self.kind == Kind.COSINE and self.Y is self.X:
            np.fill_diagonal(distances[:, rows], 0)  # a row of zeros too
        if self.hides_gaps:
            distances[_is_unmeasurable(queries)] = distances[:, _is_unmeasurable(self.Y)] = np.nan
        return distances

    def swap(self) -> None:
        """Exchange the parts of X and Y."""
        if self.metric == "precomputed":
            self.X, self.Y = check_matrix(self.X.T, finite=False), self.X
        else:
            self.X, self.Y = self.Y, self.X

    def closest(self) -> tuple[np.ndarray, np.ndarray]:
        """For each row of X, the nearest row of Y and its distance."""
        n_queries, n_rows = self.X.shape[0], self.Y.shape[0]
        index = index_for(self.Y, self.metric, "auto" if n_queries >= min(n_rows, 1000) else "brute")
        distances, rows = nearest(index, self.X, 1, None)
        return rows[:, 0], distances[:, 0].astype(self.dtype if self.kind in (None, Kind.COSINE) else FLOAT64)
