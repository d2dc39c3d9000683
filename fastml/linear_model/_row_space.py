"""The objective of logistic regression in the span of the rows, for sparse data that is far wider than it is tall.

From a start of zero, every iterate of L-BFGS has coefficients X.T @ A, where A has an entry for each row and score. A
vector is therefore held as A, the intercepts and S = X @ X.T @ A. The inner product of two is that of one's A with the
other's S, plus that of their intercepts. The steps are the same as among the coefficients, on a far smaller history.
"""

import numpy as np
from scipy import sparse

from .._core.data.sparse_copies import transpose
from .._core.parallel.blocks import map_blocks
from .._core.validation.arrays import FLOAT64
from .._core.validation.sparse import SparseMatrix, row_spans
from .._kernels.linear.losses import LossKind
from .._linalg.products import sparse_product
from ._data import Chunk, TrainingData
from ._lbfgs import Iterate
from ._loss import Loss, loss_and_gradient

_MIN_COLUMNS_PER_ROW = 3
_MIN_COEFFICIENTS = 1 << 15  # with fewer, the history stays in the cache
_MAX_SCALE = 1e4  # of the largest value and its reciprocal, since X @ X.T squares the range of X
_VALUES_PER_BLOCK = 1 << 16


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
        identity = sparse.eye_array(n_rows, format="csr")  # whose coefficients are the scores
        self.of_scores = data._replace(X=identity, transposed=identity, tiles=())
        self.l2, self.intercept_l2 = l2[0], l2[n_features:, None]
        self.shape = 2 * n_rows + len(self.intercept_l2), n_scores

    def _parts(self, vector: np.ndarray) -> list[np.ndarray]:
        """Return views of A, the intercepts as a row if there are any, and S."""
        return np.split(vector.reshape(self.shape), [self.X.shape[0], -self.X.shape[0]])

    def __call__(self, point: np.ndarray) -> Iterate:
        (A, intercepts, S), gradient = self._parts(point), np.empty_like(point)
        sums = loss_and_gradient(self.of_scores, Loss(LossKind.CROSS_ENTROPY), S.T, intercepts.sum(axis=0))
        weight, (of_A, of_intercepts, of_S) = sums.weights[0], self._parts(gradient)
        np.add(sums.gradient.T / weight, self.l2 * A, out=of_A)
        np.add(sums.intercept_gradient / weight, self.intercept_l2 * intercepts, out=of_intercepts)
        by_feature = _product(self.transposed, of_A)
        of_S[:] = _product(self.X, by_feature)
        sizes = map_blocks(lambda rows: abs(by_feature[rows]).max(), row_spans(by_feature, _VALUES_PER_BLOCK))
        penalty = (self.l2 * np.vdot(A, S) + (self.intercept_l2 * intercepts**2).sum()) / 2
        covector, largest = np.append(of_S, of_intercepts), abs(of_intercepts).max(initial=np.max(sizes))
        return Iterate(point, sums.losses[0] / weight + penalty, gradient, covector, largest)

    def to_model(self, vector: np.ndarray) -> np.ndarray:
        """Return a point or a gradient in terms of the coefficients and intercepts."""
        A, intercepts, _ = self._parts(vector)
        return np.vstack([_product(self.transposed, A), intercepts]).T


def _product(X: SparseMatrix, right: np.ndarray) -> np.ndarray:
    return sparse_product(X, right, np.zeros(X.shape[0]), np.zeros(right.shape[1]), FLOAT64)
