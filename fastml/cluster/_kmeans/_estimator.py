"""The K-Means estimator, and the function that fits one."""

import math
from typing import Any, Self

import numpy as np

from ..._core.data.dataset import as_dataset
from ..._core.validation.constraints import BOOL, constrained, one_of, random_state_from
from ..._core.validation.fitting import fitting
from ..._core.warn import warn
from ...exceptions import ConvergenceWarning
from ._base import BaseKMeans
from ._dispatch import training_set_for
from ._lloyd import Clustering, lloyd
from ._seeding import check_enough_rows
from ._training_set import TrainingSet

_MAX_TOLERANCE_EXCESS = 100  # at the default tol, a run may stop while an iteration gains up to 1 % of the inertia


class KMeans(BaseKMeans):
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
    MiniBatchKMeans : Approximates the same centres from small batches of rows.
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
        **BaseKMeans._constraints,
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

    def _is_spherical(self) -> bool:
        return getattr(self, "_spherical", self.metric == "cosine")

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
        training = training_set_for(data, self._spherical)
        self._record_features(data.template, training.points.n_features)
        check_enough_rows(training.n_rows, k)
        columns = None
        if isinstance(self.init, str):  # the user's own centres may have values in any column
            training, columns = training.compacted()
        best = self._best_run(training)
        if (n_used := np.count_nonzero(best.sizes)) < k:
            warn(
                f"Number of distinct clusters ({n_used}) found smaller than n_clusters ({k}). Possibly due to "
                "duplicate points in X.",
                ConvergenceWarning,
            )
        self.cluster_centers_, self.n_iter_ = best.centres, best.n_iterations
        if columns is not None:
            self.cluster_centers_ = np.zeros((k, self.n_features_in_), best.centres.dtype)
            self.cluster_centers_[:, columns] = best.centres
        self.inertia_ = training.points.inertia(best.potential)
        vars(self).pop("labels_", None)  # or lazy labels would carry an earlier fit's along, in their copy of the model
        self.labels_ = self.predict(X) if best.labels is None else best.labels
        return self

    def _best_run(self, training: TrainingSet) -> Clustering:
        """Run Lloyd's algorithm from each set of starting centres, and return the result with the lowest inertia."""
        tolerance, random, best = self._tolerance(training), random_state_from(self.random_state), None
        for _ in range(self._count_inits(if_random=10)):
            centres = self._initial_centres(training, random)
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


@constrained(return_n_iter=[BOOL])
def k_means(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    verbose: int = False,
    tol: float = 1e-4,
    random_state: Any = None,
    copy_x: bool = True,
    algorithm: str = "lloyd",
    return_n_iter: bool = False,
) -> tuple[np.ndarray, np.ndarray, float] | tuple[np.ndarray, np.ndarray, float, int]:
    """Divide rows into `n_clusters` groups by K-Means, and return the centres, labels and inertia.

    It fits a `KMeans` and returns its attributes. Use that class to assign new rows to the clusters.

    Parameters
    ----------
    X : {array-like, table, sparse matrix, Dask collection} of shape (n_samples, n_features)
        The rows to cluster. Every value must be finite.
    n_clusters : int
        The number of clusters. It may not exceed the number of rows.
    sample_weight : array-like of shape (n_samples,), default=None
        How much each row counts in the means and the inertia. None weights all rows equally.
    init : {"k-means++", "random"}, array-like of shape (n_clusters, n_features) or callable, default="k-means++"
        The starting centres: rows that lie far apart, random rows, an array of them, or what
        `init(X, n_clusters, random_state=...)` returns.
    n_init : int or "auto", default="auto"
        How many runs to make, of which the best is kept. "auto" means 10 if `init` is "random" or a callable, and
        otherwise 1.
    max_iter : int, default=300
        The most iterations that one run may take.
    verbose : bool, default=False
        Whether to print the inertia in each iteration.
    tol : float, default=1e-4
        A run stops once the centres' squared moves sum to at most `tol` times the mean variance of the features.
    random_state : int or numpy.random.RandomState, default=None
        The source of randomness for the starting centres. None uses NumPy's global generator.
    copy_x : bool, default=True
        Only a hint, with no effect: X is never changed.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Only a hint, with no effect: both give the result of Lloyd's algorithm.
    return_n_iter : bool, default=False
        Whether to return the number of iterations too.

    Returns
    -------
    centroid : ndarray of shape (n_clusters, n_features)
        The centres.
    label : ndarray of shape (n_samples,)
        The index of each row's nearest centre. It is a lazy Dask array for Dask input.
    inertia : float
        The weighted sum of squared distances from the rows to their centres.
    best_n_iter : int
        The number of iterations in the run that was kept, only if `return_n_iter` is set.

    See Also
    --------
    KMeans : The same clustering as an estimator.

    Examples
    --------
    >>> centroid, label, inertia = k_means([[0], [2], [8], [10]], 2, init=[[0], [9]])
    >>> centroid.ravel(), label.tolist(), inertia
    (array([1., 9.]), [0, 0, 1, 1], 4.0)
    """
    model = KMeans(
        n_clusters,
        init=init,
        n_init=n_init,
        max_iter=max_iter,
        tol=tol,
        verbose=verbose,
        random_state=random_state,
        copy_x=copy_x,
        algorithm=algorithm,
    ).fit(X, sample_weight=sample_weight)
    result = model.cluster_centers_, model.labels_, model.inertia_
    return (*result, model.n_iter_) if return_n_iter else result


def _is_same_partition(first: Clustering, second: Clustering) -> bool:
    """Return whether two runs found the same clusters. Without labels, equal sizes and inertia are taken as proof."""
    if first.labels is None or second.labels is None:
        return sorted(first.sizes) == sorted(second.sizes) and math.isclose(first.potential, second.potential)
    renumbering = np.zeros(len(first.centres), np.int32)
    renumbering[first.labels] = second.labels
    return np.array_equal(renumbering[first.labels], second.labels)
