"""The K-Means estimator."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from .._core.bridge import Traits
from .._core.constraints import ARRAY, BOOL, CALLABLE, SEED, integer, one_of, random_state_from, real
from .._core.fitting import check_fitted, fitting
from .._core.inputs import FLOAT32, FLOAT64, check_matrix
from .._core.moments import column_moments
from .._core.warn import warn
from .._distances import index_for, table
from .._distances.centroids import Points, weighted_points
from ..base import BaseEstimator, ClusterMixin, TransformerMixin
from ..exceptions import ConvergenceWarning
from ._assignment import assignment_for, metric_of
from ._lloyd import Clustering, assign_all, inertia, lloyd, potential
from ._seeding import chances, check_enough_rows, greedy_seeds


class KMeans(ClusterMixin, TransformerMixin, BaseEstimator):
    """Finds centres that make the sum of squared distances from each row to its nearest centre small.

    A row's label is exactly its nearest centre, with ties to the lowest, so `labels_` equals `predict(X)`.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random"}, array of shape (n_clusters, n_features) or callable, default="k-means++"
        The starting centres. A callable is called as `init(X, n_clusters, random_state=...)`.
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
        return super()._traits()._replace(sparse=True, kept_types=("float64", "float32"))

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centres."""
        matrix, self._spherical = self._training_matrix(X), self.metric == "cosine"
        points = weighted_points(matrix, sample_weight, self._spherical)
        check_enough_rows(points, self.n_clusters)
        tolerance, best = self._tolerance(points), None
        for start in self._starts(points):
            if self.verbose:
                print("Initialization complete")
            found = lloyd(points, start, self.max_iter, tolerance, bool(self.verbose))
            if best is None or (found.potential < best.potential and not _is_same_partition(found, best)):
                best = found
        assert best is not None
        if (n_used := np.count_nonzero(np.bincount(best.labels))) < self.n_clusters:
            warn(
                f"Number of distinct clusters ({n_used}) found smaller than n_clusters ({self.n_clusters}). Possibly "
                "due to duplicate points in X.",
                ConvergenceWarning,
            )
        self.cluster_centers_, self.labels_, self.n_iter_ = best.centres, best.labels, best.n_iterations
        self.inertia_ = inertia(points, best.potential)
        return self

    def _tolerance(self, points: Points) -> float:
        if self.tol == 0 or points.spherical:  # the columns of unit rows have a mean square of 1 / n_features
            return self.tol / points.n_features
        with np.errstate(over="ignore", under="ignore"):
            return self.tol * float(np.mean(np.square(column_moments(points.X).deviation * points.unit)))

    def _starts(self, points: Points) -> Iterator[np.ndarray]:
        init, k, random = self.init, self.n_clusters, random_state_from(self.random_state)
        if not isinstance(init, str) and not callable(init):
            if self.n_init not in ("auto", 1):
                warn(
                    f"Explicit initial center position passed: performing only one init, not {self.n_init}.",
                    RuntimeWarning,
                )
            yield self._checked_start(init, points)
            return
        if init == "random" and np.count_nonzero(chances(points)) < k:
            raise ValueError(f"init='random' needs n_clusters={k} rows with a weight above zero.")
        for _ in range(int(self.n_init) if self.n_init != "auto" else 1 if init == "k-means++" else 10):
            if callable(init):
                yield self._checked_start(init(points.X, k, random_state=random), points)
            elif init == "random":
                yield points.dense_rows(random.choice(points.n_rows, k, replace=False, p=chances(points)))
            else:
                yield points.dense_rows(greedy_seeds(points, k, random))

    def _checked_start(self, centres: Any, points: Points) -> np.ndarray:
        start = check_matrix(centres, "init")
        for axis, name, size in [(0, "clusters", self.n_clusters), (1, "features of the data", points.n_features)]:
            if start.shape[axis] != size:
                raise ValueError(
                    f"The shape of the initial centers {start.shape} does not match the number of {name} {size}."
                )
        return start if isinstance(start, np.ndarray) else start.toarray()

    def _points_and_centres(self, X: Any, sample_weight: Any = None) -> tuple[Points, np.ndarray]:
        """Centres may have been set by hand, on a model that has learned nothing else."""
        matrix, centres = self._query_matrix(X), self._checked_centres()
        if matrix.shape[1] != centres.shape[1]:
            raise ValueError(f"X has {matrix.shape[1]} features, but cluster_centers_ has shape {centres.shape}.")
        points = weighted_points(matrix, sample_weight, getattr(self, "_spherical", self.metric == "cosine"))
        return points, points.by_cluster(centres)

    def _checked_centres(self) -> np.ndarray:
        centres = check_matrix(self.cluster_centers_, "cluster_centers_", sparse=False)
        if centres.shape[1] != getattr(self, "n_features_in_", centres.shape[1]):
            raise ValueError(f"cluster_centers_ has shape {centres.shape}, for {self.n_features_in_} features.")
        return centres

    def _restore(self) -> None:
        if hasattr(self, "cluster_centers_"):
            self._checked_centres()

    def predict(self, X: Any) -> np.ndarray:
        """Each row's nearest centre."""
        return _labels_for(*self._points_and_centres(X))

    def transform(self, X: Any) -> Any:
        """The distance from each row to each centre."""
        points, centres = self._points_and_centres(X)
        dtype = FLOAT32 if points.X.dtype == np.asarray(self.cluster_centers_).dtype == FLOAT32 else FLOAT64
        return table(index_for(centres, metric_of(points)), points.X, dtype, None)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:  # type: ignore[override]
        """`fit`, and then `transform` of the same X."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:  # type: ignore[override]
        """`fit`, returning `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The negative of the inertia of X."""
        points, centres = self._points_and_centres(X, sample_weight)
        return -inertia(points, potential(points, _labels_for(points, centres), centres))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A name for each column of `transform`."""
        check_fitted(self)
        if input_features is not None:
            self._input_names(input_features)
        return np.array([f"{type(self).__name__.lower()}{i}" for i in range(len(self.cluster_centers_))], dtype=object)


def _labels_for(points: Points, centres: np.ndarray) -> np.ndarray:
    assignment = assignment_for(points, len(centres), keeps_bounds=False)
    assignment.aim(centres)
    return assign_all(assignment)


def _is_same_partition(first: Clustering, second: Clustering) -> bool:
    """Rounding alone must not let a later start win with the same clusters under other numbers."""
    renumbering = np.zeros(len(first.centres), np.int32)
    renumbering[first.labels] = second.labels
    return np.array_equal(renumbering[first.labels], second.labels)
