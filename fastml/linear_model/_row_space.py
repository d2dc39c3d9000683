"""The objective of logistic regression in the span of the rows, for sparse data that is far wider than it is tall.

From a start of zero, every iterate of L-BFGS has coefficients X.T @ A, where A has an entry for each row and score. A
vector is therefore held as A, the intercepts and S = X @ X.T @ A. The inner product of two is that of one's A with the
other's S, plus that of their intercepts. The steps are the same as among the coefficients, on a far smaller history.
"""

import numpy as np
from scipy import sparse

from .._core.data.sparse_copies import transpose
from .._core.parallel.blocks import map_blocks, spans
from .._kernels.linear.losses import LossKind
from .._linalg.products import sparse_product
from ._data import Chunk, TrainingData
from ._lbfgs import Iterate
from ._loss import Loss, loss_derivatives

_MIN_COLUMNS_PER_ROW = 3
_MIN_COEFFICIENTS = 1 << 15  # with fewer, the history stays in the cache
_MAX_SCALE = 1e4  # of the largest value and its reciprocal, since X @ X.T squares the range of X
_VALUES_PER_BLOCK = 1 << 14
_LOSS = Loss(LossKind.CROSS_ENTROPY)


def suits_row_space(data: TrainingData, l2: np.ndarray, start: np.ndarray) -> bool:
    if not isinstance(data, Chunk) or isinstance(data.X, np.ndarray) or start.size < _MIN_COEFFICIENTS:
        return False
    if data.shape[1] < _MIN_COLUMNS_PER_ROW * data.shape[0] or start.any() or not l2[0]:
        return False
    return 1 / _MAX_SCALE < max(data.X.data.max(initial=0), -data.X.data.min(initial=0)) < _MAX_SCALE


class RowSpace:
    """Call it on a point to get its `Iterate`. `l2` is the penalty of each column, and then of any intercept."""

    def __init__(self, data: TrainingData, l2: np.ndarray, n_scores: int) -> None:
        assert isinstance(data, Chunk)
        assert not isinstance(data.X, np.ndarray)
        (n_rows, n_features), self.X = data.shape, data.X
        self.transposed = transpose(self.X) if data.transposed is None else data.transposed
        self.blocks = [
            (rows, data.take(rows)._replace(X=sparse.eye_array(rows.stop - rows.start, format="csr")))
            for rows in spans(n_rows, max(_VALUES_PER_BLOCK // n_scores, 1))
        ]
        self.l2, self.intercept_l2 = l2[0], l2[n_features:, None]
        self.shape, self.weight = (2 * n_rows + len(self.intercept_l2), n_scores), data.weights_or_ones.sum()

    def _parts(self, vector: np.ndarray) -> list[np.ndarray]:
        """Return views of A, the intercepts as a row if there are any, and S."""
        return np.split(vector.reshape(self.shape), [self.X.shape[0], -self.X.shape[0]])

    def __call__(self, point: np.ndarray) -> Iterate:
        (A, intercepts, S), gradient, n_rows = self._parts(point), np.empty_like(point), self.X.shape[0]
        of_A, of_intercepts, of_S = self._parts(gradient)
        covector, sizes = np.empty((n_rows + len(intercepts), self.shape[1])), []

        def differentiate(block: tuple[slice, Chunk]) -> tuple[np.ndarray, float]:
            rows, identity = block  # whose coefficients are the rows' scores
            totals = loss_derivatives(identity, _LOSS, S[rows].T, intercepts.sum(axis=0), of_A[rows])
            of_A[rows] /= self.weight
            of_A[rows] += self.l2 * A[rows]
            return totals, np.vdot(A[rows], S[rows])

        def keep(rows: slice, scores: np.ndarray) -> None:
            covector[rows] = of_S[rows] = scores

        totals, squares = (np.sum(parts, axis=0) for parts in zip(*map_blocks(differentiate, self.blocks), strict=True))
        covector[n_rows:] = of_intercepts[:] = totals[:, 1] / self.weight + self.intercept_l2 * intercepts
        by_feature = sparse_product(self.transposed, of_A, finish=lambda _, part: sizes.append(abs(part).max()))
        sparse_product(self.X, by_feature, finish=keep)
        penalty = (self.l2 * squares + (self.intercept_l2 * intercepts**2).sum()) / 2
        largest = abs(of_intercepts).max(initial=np.max(sizes))
        return Iterate(point, totals[0, 0] / self.weight + penalty, gradient, covector.ravel(), largest)

    def to_model(self, vector: np.ndarray) -> np.ndarray:
        """Return a point or a gradient in terms of the coefficients and intercepts."""
        A, intercepts, _ = self._parts(vector)
        return np.vstack([sparse_product(self.transposed, A), intercepts]).T
