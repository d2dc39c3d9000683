"""Weighted rows, and centring them without losing digits.

Values are first shifted by an origin that lies amid the rows, and only the small offset from there to the mean is
summed. So data far from zero keeps its digits, and a constant column becomes exactly 0.
"""

from typing import NamedTuple

import numpy as np

from .._core.validation.arrays import Matrix

_SAMPLED_ROWS = 63


class WeightedRows(NamedTuple):
    """The columns of X followed by any extra ones, such as targets. The two are never joined whole."""

    X: Matrix
    extra: np.ndarray | None = None  # float32 or float64, with two dimensions
    weights: np.ndarray | None = None
    columns: np.ndarray | None = None  # the positions of those columns of X that count, if not all do

    @property
    def n_columns(self) -> int:
        n_taken = self.X.shape[1] if self.columns is None else len(self.columns)
        return n_taken + (0 if self.extra is None else self.extra.shape[1])

    def of_X(self, rows: slice | np.ndarray) -> Matrix:
        """Return some of the rows of X, in the columns that count."""
        return self.X[rows] if self.columns is None else self.X[rows][:, self.columns]

    def to_dense(self, rows: slice | np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Return some of the rows, unweighted, in `out` or a new float64 array."""
        X = self.of_X(rows)
        out = np.empty((X.shape[0], self.n_columns)) if out is None else out
        out[:, : X.shape[1]] = X if isinstance(X, np.ndarray) else X.toarray()
        if self.extra is not None:
            out[:, X.shape[1] :] = self.extra[rows]
        return out

    def sample(self) -> np.ndarray:
        """Return a few evenly spaced rows from among those with a positive weight."""
        rows = range(self.X.shape[0]) if self.weights is None else np.flatnonzero(self.weights)
        return self.to_dense(np.asarray(rows[:: len(rows) // _SAMPLED_ROWS + 1]))


class Centre(NamedTuple):
    """The weighted column means, held as two terms to keep their digits. Both are 0 for rows that are not centred."""

    origin: np.ndarray
    offsets: np.ndarray
    weight: float  # of all the rows

    @property
    def means(self) -> np.ndarray:
        return self.origin + self.offsets


def choose_origin(rows: WeightedRows, centred: bool) -> np.ndarray:
    """Return each column's median over a few rows, which is one of its own values, or zeros if not `centred`."""
    if not centred:
        return np.zeros(rows.n_columns)
    sample = rows.sample()
    sample.sort(axis=0)
    return sample[len(sample) // 2].copy()  # a view would keep the sample alive
