"""The K-Means estimator."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.compat.state import snapshot
from .._core.data.dask import DaskDataset
from .._core.data.row_by_row import row_by_row
from .._core.validation.arrays import FLOAT32, FLOAT64, check_matrix, check_weights
from .._core.validation.constraints import ARRAY, BOOL, CALLABLE, SEED, integer, one_of, random_state_from, real
from .._core.validation.dask_input import is_dask
from .._core.validation.fitting import check_fitted, fitting
from .._core.warn import warn
from .._distances import index_for, table
from .._distances.centroids import Points, weighted_points
from ..base import BaseEstimator, ClusterMixin, TransformerMixin
from ..exceptions import ConvergenceWarning
from ._assignment import metric_of
from ._lloyd import Clustering, inertia, lloyd
from ._members import labels_for, potential
from ._seeding import check_enough_rows
from ._sources import InMemory, OnDask, Source


class KMeans(ClusterMixin, TransformerMixin, BaseEstimator):
    """Finds centres that make the sum of squared distances from each row to its nearest centre small.

    A row's label is exactly its nearest centre, with ties to the lowest, so `labels_` equals `predict(X)`.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random"}, array of shape (n_clusters, n_features) or callable, default="k-means++"
        The starting centres. A callable is called as `init(X, n_clusters, random_state=...)`.
        On Dask, "k-means++" means k-means||.
    n_init : int or "auto", default="auto"
        Starts to try; the least inertia wins. "auto" is 10 for "random" or a callable, and otherwise 1.
    max_iter : int, default=300
    tol : float, default=1e-4
        It stops once the centres' squared moves sum to at most `tol` times the columns' mean variance.
    verbose : int, default=0
    random_state : int or RandomState, default=None
    copy_x : bool, default=True
        A hint that goes unused: X is neither copied nor changed.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        A hint that goes unused: both mean Lloyd's iteration, pruned by bounds.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" gives spherical K-Means: rows count by their direction alone, centres have unit length, and the
        inertia is a sum of cosine distances.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of shape (n_samples,)
        After a fit on Dask, a lazy array that is not saved.
    inertia_ : float
    n_iter_ : int
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = KMeans(2, init=[[0], [9]]).fit([[0], [2], [8], [10]])
    >>> model.cluster_centers_.ravel(), model.inertia_
    (array([1., 9.]), 4.0)
    """

    _constraints = {
        "n_clusters": [integer(1, 2**24)],
        "init": [one_of("k-means++", "random"), CALLABLE, ARRAY],
        "n_init": [one_of("auto"), integer(1)],
        "max_iter": [integer(1)],
        "tol": [real(0, math.inf)],
        "verbose": [integer(0), BOOL],
        "random_state": SEED,
        "copy_x": [BOOL],
        "algorithm": [one_of("lloyd", "elkan")],
        "metric": [one_of("euclidean", "cosine")],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: str = "euclidean",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=True, preserved_dtypes=("float64", "float32"))

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centres."""
        self._spherical, k = self.metric == "cosine", self.n_clusters
        rows = self._source(X, sample_weight)
        check_enough_rows(rows.n_rows, k)
        tolerance, best = self._tolerance(rows), None
        for start in self._starts(rows):
            if self.verbose:
                print("Initialization complete")
            found = lloyd(rows.members(k), start, self.max_iter, tolerance, bool(self.verbose))
            if best is None or (found.potential < best.potential and not _is_same_partition(found, best)):
                best = found
        assert best is not None
        if (n_used := np.count_nonzero(best.sizes)) < k:
            warn(
                f"Number of distinct clusters ({n_used}) found smaller than n_clusters ({k}). Possibly due to "
                "duplicate points in X.",
                ConvergenceWarning,
            )
        self.cluster_centers_, self.n_iter_ = best.centres, best.n_iterations
        self.inertia_ = inertia(rows.points, best.potential)
        vars(self).pop("labels_", None)
        self.labels_ = self.predict(X) if best.labels is None else best.labels
        return self

    def _source(self, X: Any, sample_weight: Any) -> Source:
        if is_dask(X):
            chunks = DaskDataset({"X": X, "sample_weight": sample_weight})
            self._record_features(chunks.template, chunks.n_features)
            return OnDask(X, chunks, self._spherical)
        return InMemory(weighted_points(self._training_matrix(X, convert="in memory"), sample_weight, self._spherical))

    def _tolerance(self, rows: Source) -> float:
        if self.tol == 0 or self._spherical:  # the columns of unit rows have a mean square of 1 / n_features
            return self.tol / self.n_features_in_
        deviations = rows.moments().deviation
        with np.errstate(over="ignore", under="ignore"):
            return self.tol * float(np.mean(np.square(deviations * rows.points.unit)))

    def _starts(self, rows: Source) -> Iterator[np.ndarray]:
        init, k, random = self.init, self.n_clusters, random_state_from(self.random_state)
        if not isinstance(init, str) and not callable(init):
            if self.n_init not in ("auto", 1):
                warn(
                    f"Explicit initial center position passed: performing only one init, not {self.n_init}.",
                    RuntimeWarning,
                )
            yield self._checked_start(init)
            return
        for _ in range(int(self.n_init) if self.n_init != "auto" else 1 if init == "k-means++" else 10):
            if callable(init):
                start = self._checked_start(init(rows.X, k, random_state=random))
            else:
                start = rows.seeds(init, k, random)
            if len(start) < k:
                raise ValueError(f"init='random' needs n_clusters={k} rows with a weight above zero.")
            yield start

    def _checked_start(self, centres: Any) -> np.ndarray:
        start = check_matrix(centres, "init")
        for axis, name, size in [(0, "clusters", self.n_clusters), (1, "features of the data", self.n_features_in_)]:
            if start.shape[axis] != size:
                raise ValueError(
                    f"The shape of the initial centers {start.shape} does not match the number of {name} {size}."
                )
        return start if isinstance(start, np.ndarray) else start.toarray()

    def _points_and_centres(
        self, X: Any, sample_weight: Any = None, allow_zeros: bool = False
    ) -> tuple[Points, np.ndarray]:
        """Centres may have been set by hand, on a model that has learned nothing else."""
        matrix, centres = self._query_matrix(X, convert="in memory"), self._checked_centres()
        if matrix.shape[1] != centres.shape[1]:
            raise ValueError(f"X has {matrix.shape[1]} features, but cluster_centers_ has shape {centres.shape}.")
        weights = check_weights(sample_weight, matrix.shape[0], allow_zeros=allow_zeros)
        points = Points(matrix, weights, getattr(self, "_spherical", self.metric == "cosine"))
        return points, points.by_cluster(centres)

    def _checked_centres(self) -> np.ndarray:
        centres = check_matrix(self.cluster_centers_, "cluster_centers_", sparse=False)
        if centres.shape[1] != getattr(self, "n_features_in_", centres.shape[1]):
            raise ValueError(f"cluster_centers_ has shape {centres.shape}, for {self.n_features_in_} features.")
        return centres

    def _restore(self) -> None:
        if hasattr(self, "cluster_centers_"):
            self._checked_centres()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if not is_dask(value)}

    @row_by_row
    def predict(self, X: Any) -> np.ndarray:
        """Each row's nearest centre."""
        return labels_for(*self._points_and_centres(X))

    @row_by_row
    def transform(self, X: Any) -> Any:
        """The distance from each row to each centre."""
        points, centres = self._points_and_centres(X)
        dtype = FLOAT32 if points.dtype == np.asarray(self.cluster_centers_).dtype == FLOAT32 else FLOAT64
        return table(index_for(centres, metric_of(points)), points.X, dtype, None)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:  # type: ignore[override]
        """`fit`, and then `transform` of the same X."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:  # type: ignore[override]
        """`fit`, returning `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The negative of the inertia of X."""
        if not is_dask(X):
            return _score(*self._points_and_centres(X, sample_weight))
        chunks = DaskDataset({"X": X, "sample_weight": sample_weight})
        self._points_and_centres(chunks.template)
        score, has_weight = chunks.reduce(snapshot(self)._score_chunk, np.add)
        check_weights(has_weight, 1)
        return float(score)

    def _score_chunk(self, X: Any, sample_weight: Any) -> np.ndarray:
        """With a 1 if any of its rows has weight."""
        points, centres = self._points_and_centres(X, sample_weight, allow_zeros=True)
        return np.array([_score(points, centres), points.weights is None or points.weights.any()])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A name for each column of `transform`."""
        check_fitted(self)
        if input_features is not None:
            self._input_feature_names(input_features)
        return np.array([f"{type(self).__name__.lower()}{i}" for i in range(len(self.cluster_centers_))], dtype=object)


def _score(points: Points, centres: np.ndarray) -> float:
    return -inertia(points, potential(points, labels_for(points, centres), centres))


def _is_same_partition(first: Clustering, second: Clustering) -> bool:
    """Rounding alone must not let a later start win with the same clusters under other numbers."""
    if first.labels is None:
        return sorted(first.sizes) == sorted(second.sizes) and math.isclose(first.potential, second.potential)
    renumbering = np.zeros(len(first.centres), np.int32)
    renumbering[first.labels] = second.labels
    return np.array_equal(renumbering[first.labels], second.labels)
