"""What a fit needs from its rows: their variance, starting centres, and a partition to iterate on."""

from typing import Protocol, Self

import numpy as np

from ..._core.data.dataset import local_dataset
from ..._core.data.memory import MemoryDataset
from ..._core.data.moments import Moments, column_moments
from ..._core.validation.arrays import check_weights
from ..._core.validation.sparse import assemble
from ._partition import LocalPartition, Partition
from ._points import Points
from ._screens import Screens
from ._seeding import plusplus_indices, random_indices

_MAX_KEPT_COLUMNS = 2 / 3  # of all, for dropping the others to repay a copy of the indices
_MAX_DENSE_GROWTH = 3  # values of a dense copy, for each that is stored


class TrainingSet(Protocol):
    """The checked rows and weights of a fit, in this process or on Dask."""

    X: object  # the rows as a callable `init` receives them: a checked matrix, or the user's Dask collection
    n_rows: int
    points: Points  # the rows, or a sample of them with the same layout, type and scaling

    def moments(self) -> Moments:
        """Return the unweighted moments of the columns."""

    def random_centres(self, k: int, random: "np.random.RandomState") -> np.ndarray:
        """Return k rows drawn by weight without replacement, or fewer if fewer have a positive weight."""

    def sampled_rows(self, k: int, random: "np.random.RandomState") -> np.ndarray:
        """Return rows as `random_centres` does. Unweighted ones come from a shuffle, as in scikit-learn's mixtures."""
        return self.random_centres(k, random)

    def plusplus_centres(self, k: int, random: "np.random.RandomState") -> np.ndarray:
        """Return k well-spread centres, by k-means++ or k-means||."""

    def compacted(self) -> tuple["TrainingSet", np.ndarray | None]:
        """Return the rows in a form that is quicker to cluster, and the columns that it keeps, or None for all."""
        return self, None

    def partition(self, k: int) -> Partition:
        """Return a new partition into k clusters, whose rows have not been assigned yet."""


class LocalTrainingSet(TrainingSet):
    """A `TrainingSet` in memory or in a mapped file."""

    def __init__(self, points: Points) -> None:
        self.X, self.n_rows, self.points = points.X, points.n_rows, points
        self.screens = Screens(points, may_copy=local_dataset(points.X).may_copy)

    @classmethod
    def of(cls, data: MemoryDataset, spherical: bool) -> Self:
        """Check a dataset of rows and their weights."""
        X, (_, sample_weight) = data.matrix(), data.arguments
        return cls(Points(X, check_weights(sample_weight, X.shape[0]), spherical))

    def moments(self) -> Moments:
        return column_moments(self.points.X)

    def random_centres(self, k: int, random: "np.random.RandomState") -> np.ndarray:
        return self.points.take_dense(random_indices(self.points, k, random))

    def sampled_rows(self, k: int, random: "np.random.RandomState") -> np.ndarray:
        if self.points.weights is not None:
            return self.random_centres(k, random)
        return self.points.take_dense(random.choice(self.n_rows, k, replace=False))

    def plusplus_centres(self, k: int, random: "np.random.RandomState") -> np.ndarray:
        return self.points.take_dense(plusplus_indices(self.points, k, random))

    def compacted(self) -> tuple[TrainingSet, np.ndarray | None]:
        """Drop the empty columns of sparse rows if they are many, and make rows dense if they are a third full."""
        points, X, columns = self.points, self.points.X, None
        if isinstance(X, np.ndarray) or X.nnz == 0:
            return self, None
        is_stored = np.zeros(points.n_features, bool)
        is_stored[X.indices] = True
        if (n_stored := int(np.count_nonzero(is_stored))) <= _MAX_KEPT_COLUMNS * points.n_features:
            columns, positions = np.flatnonzero(is_stored), is_stored.cumsum(dtype=X.indices.dtype) - 1
            X = assemble(type(X), (self.n_rows, n_stored), X.indptr, positions.take(X.indices), X.data)
        rows = X.toarray() if self.n_rows * X.shape[1] <= _MAX_DENSE_GROWTH * X.nnz else X
        return (self if rows is points.X else LocalTrainingSet(points.with_rows(rows))), columns

    def partition(self, k: int) -> LocalPartition:
        return LocalPartition(self.points, k, self.screens)
