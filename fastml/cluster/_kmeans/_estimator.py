"""The K-Means estimator."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from ..._core.compat.bridge import Traits
from ..._core.data.dataset import as_dataset, dispatch, local_dataset
from ..._core.data.row_by_row import row_by_row_streaming
from ..._core.validation.arrays import FLOAT32, FLOAT64, check_finite, check_matrix, check_weights
from ..._core.validation.constraints import ARRAY, BOOL, CALLABLE, SEED, integer, one_of, random_state_from, real
from ..._core.validation.fitting import check_fitted, fitting
from ..._core.warn import warn
from ..._distances import index_for, table
from ...base import BaseEstimator, ClusterMixin, TransformerMixin
from ...exceptions import ConvergenceWarning
from ._assignment import nearest_centres
from ._distributed import DistributedTrainingSet
from ._lloyd import Clustering, lloyd
from ._points import Points
from ._seeding import check_enough_rows
from ._training_set import LocalTrainingSet, TrainingSet

_MAX_TOLERANCE_EXCESS = 100  # at the default tol, a run may stop while an iteration gains up to 1 % of the inertia


class KMeans(ClusterMixin, TransformerMixin, BaseEstimator):
    """Divide rows into `n_clusters` groups, each around the mean of its rows.

    K-Means looks for centres that minimise the inertia, the sum of squared distances from each row to its nearest
    centre. Choose it when you know about how many clusters to expect, and they are compact and similar in spread, or
    to summarise many rows by a few typical ones. It finds a local minimum, which depends on the starting centres.
    Features on different scales should be standardised first.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters, and so of centres. It may not exceed the number of rows.
    init : {"k-means++", "random"}, array-like of shape (n_clusters, n_features) or callable, default="k-means++"
        How the starting centres are chosen.

        - "k-means++" picks rows that lie far apart, as `kmeans_plusplus` does. On Dask it means k-means||, which needs
          only a few passes, and gives other centres than the same seed does in memory.
        - "random" draws rows by their weight, without replacement.
        - An array gives the centres themselves.
        - A callable is called as `init(X, n_clusters, random_state=...)`, and returns such an array.
    n_init : int or "auto", default="auto"
        How many runs to make, each from its own starting centres. The run with the lowest inertia is kept. "auto"
        means 10 if `init` is "random" or a callable, and otherwise 1. An array for `init` always gets one run.
    max_iter : int, default=300
        The most iterations that one run may take.
    tol : float, default=1e-4
        A run stops once the centres' squared moves in one iteration sum to at most `tol` times the mean variance of
        the features, or with the cosine metric `tol / n_features`. It also stops when no label changes. If that
        variance is over `100 * n_clusters * n_features` times the variance within the clusters, as beside a timestamp,
        the run goes on with the latter in its place.
    verbose : int, default=0
        If positive, print the inertia in each iteration, which costs an extra pass over X.
    random_state : int or numpy.random.RandomState, default=None
        The source of randomness for the starting centres. An int gives the same model in every fit, on any number of
        threads. None uses NumPy's global generator.
    copy_x : bool, default=True
        Only a hint, with no effect: X is never changed.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Only a hint, with no effect: both run Lloyd's algorithm, and skip the distances that bounds rule out.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" gives spherical K-Means, which suits text and embeddings. Rows then count by their direction alone,
        centres have unit length, and the inertia is a sum of cosine distances. A row of zeros gets label 0.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres: float32 if X was, and otherwise float64. They are dense even if X was sparse.
    labels_ : ndarray of shape (n_samples,)
        The index of each training row's nearest centre, with ties to the lowest, so it equals `predict(X)`. After a
        fit on Dask it is a lazy array, which is left out when the model is saved.
    inertia_ : float
        The weighted sum of squared distances, or of cosine distances, from the training rows to their centres.
    n_iter_ : int
        The number of iterations in the run that was kept.
    n_features_in_ : int
        The number of features in the training data.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. It exists only if X was a table whose column names are all strings.

    See Also
    --------
    kmeans_plusplus : Chooses starting centres, without iterating.
    fastml.metrics.silhouette_score : Scores a clustering without known classes.
    fastml.plot.elbow : Draws the inertia against the number of clusters.

    Notes
    -----
    An iteration is one pass over X, and takes at most O(n_samples * n_clusters * n_features) time, or for sparse X
    O(n_clusters) for each stored value. On dense rows, bounds from earlier iterations [2]_ [3]_ skip much of that
    without changing any label. k-means++ [1]_ takes one pass for each centre.

    A cluster that becomes empty is given one of the rows that lie farthest from their centres. If X has too few
    distinct rows to fill every cluster, `fit` gives a `ConvergenceWarning`.

    A memory-mapped X is read in blocks and never copied whole. A Dask array or frame must be dense, and stays on its
    workers. There the starting centres come from k-means|| [4]_, and `predict` and `transform` are lazy.

    `metric` is an addition to scikit-learn's parameters. `predict`, `transform` and `score` also work without a fit,
    from `cluster_centers_` that you set yourself.

    References
    ----------
    .. [1] D. Arthur and S. Vassilvitskii, "k-means++: The Advantages of Careful Seeding", SODA 2007.
    .. [2] G. Hamerly, "Making k-means Even Faster", SDM 2010.
    .. [3] Y. Ding, Y. Zhao, X. Shen, M. Musuvathi and T. Mytkowicz, "Yinyang K-Means: A Drop-In Replacement of the
       Classic K-Means with Consistent Speedup", ICML 2015.
    .. [4] B. Bahmani, B. Moseley, A. Vattani, R. Kumar and S. Vassilvitskii, "Scalable K-Means++", VLDB 2012.

    Examples
    --------
    >>> model = KMeans(2, init=[[0], [9]]).fit([[0], [2], [8], [10]])
    >>> model.cluster_centers_.ravel(), model.inertia_
    (array([1., 9.]), 4.0)
    >>> model.predict([[3], [7]]).tolist()
    [0, 1]
    """

    _spherical: bool  # whether the fit used the cosine metric; absent if the centres were set without a fit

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
        """Cluster the rows of X: run Lloyd's algorithm `n_init` times, and keep the centres with the lowest inertia.

        Parameters
        ----------
        X : {array-like, table, sparse matrix, Dask collection} of shape (n_samples, n_features)
            The rows to cluster. Every value must be finite.
        y : object, default=None
            Not used. It is accepted so that pipelines can pass it.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts in the means and the inertia. Weights must be non-negative and not all zero. None
            weights all rows equally.

        Returns
        -------
        KMeans
            This estimator, fitted.
        """
        self._spherical, k = self.metric == "cosine", self.n_clusters
        data = as_dataset(X, sample_weight=sample_weight)
        training = dispatch(
            data,
            local=lambda rows: LocalTrainingSet(rows, self._spherical),
            distributed=lambda chunks: DistributedTrainingSet(chunks, self._spherical),
        )
        self._record_features(data.template, training.points.n_features)
        check_enough_rows(training.n_rows, k)
        best = self._best_run(training)
        if (n_used := np.count_nonzero(best.sizes)) < k:
            warn(
                f"Number of distinct clusters ({n_used}) found smaller than n_clusters ({k}). Possibly due to "
                "duplicate points in X.",
                ConvergenceWarning,
            )
        self.cluster_centers_, self.n_iter_ = best.centres, best.n_iterations
        self.inertia_ = training.points.inertia(best.potential)
        vars(self).pop("labels_", None)  # or lazy labels would carry an earlier fit's along, in their copy of the model
        self.labels_ = self.predict(X) if best.labels is None else best.labels
        return self

    def _best_run(self, training: TrainingSet) -> Clustering:
        """Run Lloyd's algorithm from each set of starting centres, and return the result with the lowest inertia."""
        tolerance, best = self._tolerance(training), None
        for centres in self._initial_centres(training):
            if self.verbose:
                print("Initialization complete")
            result = self._run(training, centres, tolerance)
            # The same clusters under other numbers may have a lower inertia by rounding alone.
            if best is None or (result.potential < best.potential and not _is_same_partition(result, best)):
                best = result
        assert best is not None
        return best

    def _run(self, training: TrainingSet, centres: np.ndarray, tolerance: float) -> Clustering:
        """Run Lloyd's algorithm to the tolerance, and further if that is too coarse for the clusters that it finds.

        A feature such as a timestamp can have a variance that lies almost wholly between the clusters. The tolerance
        then exceeds any move in the other features. Moves that sum to it lower the inertia by about `tolerance / k` for
        each unit of weight. If that share of the inertia is far above `tol`, the variance within clusters sets it.
        """
        k, verbose = self.n_clusters, bool(self.verbose)
        result = lloyd(training.partition(k), centres, self.max_iter, tolerance, verbose)
        while (n_left := self.max_iter - result.n_iterations) > 0:
            allowed_gain = self.tol * result.potential / result.weight
            finer = allowed_gain / self.n_features_in_
            if not (tolerance / k > _MAX_TOLERANCE_EXCESS * allowed_gain and result.last_shift > finer):
                break
            further = lloyd(training.partition(k), result.centres, n_left, finer, verbose)
            if not further.potential < result.potential or _is_same_partition(further, result):
                break
            result, tolerance = further._replace(n_iterations=result.n_iterations + further.n_iterations), finer
        return result

    def _tolerance(self, training: TrainingSet) -> float:
        """Return `tol` times the mean variance of the features, scaled as the centres' squared moves are."""
        if self.tol == 0 or self._spherical:  # the columns of unit rows have a mean square of 1 / n_features
            return self.tol / self.n_features_in_
        deviations = training.moments().deviation
        with np.errstate(over="ignore", under="ignore"):
            return self.tol * float(np.mean(np.square(deviations * training.points.scale)))

    def _initial_centres(self, training: TrainingSet) -> Iterator[np.ndarray]:
        """Yield the starting centres of each run."""
        init, k, random = self.init, self.n_clusters, random_state_from(self.random_state)
        if not isinstance(init, str) and not callable(init):
            if self.n_init not in ("auto", 1):
                warn(
                    f"Explicit initial center position passed: performing only one init, not {self.n_init}.",
                    RuntimeWarning,
                )
            yield self._check_init(init)
            return
        for _ in range(int(self.n_init) if self.n_init != "auto" else 1 if init == "k-means++" else 10):
            if callable(init):
                yield self._check_init(init(training.X, k, random_state=random))
            elif init == "k-means++":
                yield training.plusplus_centres(k, random)
            else:
                centres = training.random_centres(k, random)
                if len(centres) < k:
                    raise ValueError(f"init='random' needs n_clusters={k} rows with a weight above zero.")
                yield centres

    def _check_init(self, init: Any) -> np.ndarray:
        """Return the user's starting centres as a dense array, provided that their shape is right."""
        centres = check_matrix(init, "init")
        for axis, name, size in [(0, "clusters", self.n_clusters), (1, "features of the data", self.n_features_in_)]:
            if centres.shape[axis] != size:
                raise ValueError(
                    f"The shape of the initial centers {centres.shape} does not match the number of {name} {size}."
                )
        return centres if isinstance(centres, np.ndarray) else centres.toarray()

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:  # type: ignore[override]
        """Cluster the rows of X, and return the cluster of each.

        Parameters
        ----------
        X : {array-like, table, sparse matrix, Dask collection} of shape (n_samples, n_features)
            The rows to cluster. Every value must be finite.
        y : object, default=None
            Not used. It is accepted so that pipelines can pass it.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts in the means and the inertia. Weights must be non-negative and not all zero. None
            weights all rows equally.

        Returns
        -------
        ndarray of shape (n_samples,)
            `labels_`, the index of each row's nearest centre. It is a lazy Dask array for Dask input.
        """
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:  # type: ignore[override]
        """Cluster the rows of X, and return the distance from each row to each centre.

        Parameters
        ----------
        X : {array-like, table, sparse matrix, Dask collection} of shape (n_samples, n_features)
            The rows to cluster. Every value must be finite.
        y : object, default=None
            Not used. It is accepted so that pipelines can pass it.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts in the means and the inertia. Weights must be non-negative and not all zero. None
            weights all rows equally.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            The distances that `transform` gives for X.
        """
        return self.fit(X, sample_weight=sample_weight).transform(X)

    @row_by_row_streaming
    def predict(self, X: Any) -> np.ndarray:
        """Return the index of each row's nearest centre. A tie goes to the lowest index.

        Parameters
        ----------
        X : {array-like, table, sparse matrix, Dask collection} of shape (n_samples, n_features)
            The rows to assign to clusters.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels, as int32. It is a lazy Dask array for Dask input.
        """
        self._check_query(X)
        return nearest_centres(*self._points_and_centres(X))

    @row_by_row_streaming
    def transform(self, X: Any) -> Any:
        """Return the distance from each row to each centre, which can serve as features for another model.

        Parameters
        ----------
        X : {array-like, table, sparse matrix, Dask collection} of shape (n_samples, n_features)
            The rows to measure.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            Euclidean distances, not squared, or cosine distances. They are float32 if both X and the centres are, and
            otherwise float64. It is a lazy Dask array for Dask input, or a table if `set_output` asks for one.
        """
        self._check_query(X)
        points, centres = self._points_and_centres(X)
        dtype = FLOAT32 if points.dtype == np.asarray(self.cluster_centers_).dtype == FLOAT32 else FLOAT64
        check_finite(centres, "cluster_centers_")
        if not points.is_dense and points.X.size > points.n_features:  # enough reading of the centres to repay a copy
            centres = points.in_centre_layout(centres)
        return table(index_for(centres, points.metric), points.X, dtype, None)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the negative inertia of X with the fitted centres, so that a higher score is better.

        More clusters nearly always score higher, so this is no guide to choosing `n_clusters`.

        Parameters
        ----------
        X : {array-like, table, sparse matrix, Dask collection} of shape (n_samples, n_features)
            The rows to score.
        y : object, default=None
            Not used. It is accepted so that pipelines and searches can pass it.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. Weights must be non-negative and not all zero. None weights all rows equally.

        Returns
        -------
        float
            Minus the weighted sum of squared distances, or of cosine distances, from each row to its nearest centre.
        """
        data = as_dataset(X, sample_weight=sample_weight)
        self._check_query(data.template)
        inertia, max_weight = data.reduce(self._chunk_inertia, _merge_inertias)
        check_weights(max_weight, 1)  # a chunk may have no weight, but the whole must
        return -inertia

    def _chunk_inertia(self, X: Any, sample_weight: Any) -> tuple[float, float]:
        """Return the inertia of a chunk, and the largest of its weights."""
        points, centres = self._points_and_centres(X, sample_weight)
        potential = points.potential(nearest_centres(points, centres), points.in_centre_layout(centres))
        return points.inertia(potential), 1.0 if points.weights is None else points.weights.max()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return a name for each column of `transform`: "kmeans0", "kmeans1" and so on.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the input features. If given, they are only checked against those seen in `fit`.

        Returns
        -------
        ndarray of shape (n_clusters,)
            The names, as str objects.
        """
        check_fitted(self)
        if input_features is not None:
            self._input_feature_names(input_features)
        return np.array([f"{type(self).__name__.lower()}{i}" for i in range(len(self.cluster_centers_))], dtype=object)

    def _check_query(self, X: Any) -> None:
        """Make the checks that need none of X's values: that the model is fitted, and on the same feature names."""
        check_fitted(self)
        self._require_feature_names(X)

    def _points_and_centres(self, X: Any, sample_weight: Any = None) -> tuple[Points, np.ndarray]:
        """Check the rows against the centres, which may be all that the model has.

        The centres' values are not read here, so the caller must check that they are finite.
        """
        matrix = local_dataset(X).matrix()
        self._require_n_features(matrix.shape[1])
        centres = self._checked_centres(finite=False)
        if matrix.shape[1] != centres.shape[1]:
            raise ValueError(f"X has {matrix.shape[1]} features, but cluster_centers_ has shape {centres.shape}.")
        weights = check_weights(sample_weight, matrix.shape[0], allow_zeros=True)
        return Points(matrix, weights, getattr(self, "_spherical", self.metric == "cosine")), centres

    def _checked_centres(self, finite: bool = True) -> np.ndarray:
        """Return `cluster_centers_` as a checked array, since the user may have set it."""
        centres = check_matrix(self.cluster_centers_, "cluster_centers_", sparse=False, finite=finite)
        assert isinstance(centres, np.ndarray)
        if centres.shape[1] != getattr(self, "n_features_in_", centres.shape[1]):
            raise ValueError(f"cluster_centers_ has shape {centres.shape}, for {self.n_features_in_} features.")
        return centres

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if hasattr(state.get("labels_"), "compute"):  # lazy labels would save their whole task graph, data included
            del state["labels_"]
        return state

    def _restore(self) -> None:
        if hasattr(self, "cluster_centers_"):
            self._checked_centres()


def _merge_inertias(first: tuple[float, float], second: tuple[float, float]) -> tuple[float, float]:
    return first[0] + second[0], max(first[1], second[1])


def _is_same_partition(first: Clustering, second: Clustering) -> bool:
    """Return whether two runs found the same clusters. Without labels, equal sizes and inertia are taken as proof."""
    if first.labels is None or second.labels is None:
        return sorted(first.sizes) == sorted(second.sizes) and math.isclose(first.potential, second.potential)
    renumbering = np.zeros(len(first.centres), np.int32)
    renumbering[first.labels] = second.labels
    return np.array_equal(renumbering[first.labels], second.labels)
