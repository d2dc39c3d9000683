"""The mini-batch K-Means estimator."""

import copy
import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ..._core.data.dataset import local_dataset
from ..._core.parallel.progress import Progress
from ..._core.validation.arrays import check_finite, check_weights
from ..._core.validation.constraints import BOOL, NONE, integer, is_integer, random_state_from, real
from ..._core.validation.fitting import fitting
from ..._core.warn import warn
from ._assignment import nearest_centres
from ._base import BaseKMeans
from ._minibatch import BatchSampler, RunningMeans, SmoothedPotential
from ._points import Points, Scaling, copy_centres
from ._seeding import check_enough_rows
from ._training_set import LocalTrainingSet


class MiniBatchKMeans(BaseKMeans):
    """Approximate K-Means from small batches of rows, drawn at random or passed one at a time.

    Each step gives a batch's rows to their nearest centres, and moves each centre to the mean of all the rows that it
    has been given so far [1]_. Choose it when rows arrive as a stream, through `partial_fit`, or when even a few
    passes of `KMeans` take too long. Its inertia is usually a little higher.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters, and so of centres. It may not exceed the number of rows in X, or in the first batch.
    init : {"k-means++", "random"}, array-like of shape (n_clusters, n_features) or callable, default="k-means++"
        How the starting centres are chosen from a sample of `init_size` rows.

        - "k-means++" picks rows that lie far apart, as `kmeans_plusplus` does.
        - "random" draws rows by their weight, without replacement.
        - An array gives the centres themselves.
        - A callable is called as `init(sample, n_clusters, random_state=...)`, and returns such an array.
    max_iter : int, default=100
        `fit` stops at the latest when its batches add up to this many times the number of rows.
    batch_size : int, default=1024
        The number of rows that `fit` draws for each step. Only batches of several thousand are shared among threads.
    verbose : int, default=0
        If positive, print the inertia in each step.
    compute_labels : bool, default=True
        Whether to end with a pass over X that sets `labels_` and the exact `inertia_`.
    random_state : int or numpy.random.RandomState, default=None
        The source of randomness for the starting centres, the batches and reassignment. An int gives the same model
        in every fit, on any number of threads. None uses NumPy's global generator.
    tol : float, default=0.0
        If positive, `fit` stops once the centres' squared moves in one step sum to at most `tol` times the mean
        variance of the features.
    max_no_improvement : int, default=10
        `fit` stops after this many steps in a row that fail to lower a running mean of the batches' inertia. None
        turns that off.
    init_size : int, default=None
        The number of rows from which the starting centres are chosen. None means three times `batch_size`, or three
        times `n_clusters` if that would be too few.
    n_init : int or "auto", default="auto"
        How many sets of starting centres `fit` tries. Only the one with the lowest inertia on a sample is improved.
        "auto" means 3 if `init` is "random" or a callable, and otherwise 1.
    reassignment_ratio : float, default=0.01
        From time to time, a centre that has been given less than this share of the greatest weight is moved to a random
        row. 0 turns that off, which suits clusters that differ a hundredfold in size.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres: float32 if X was, and otherwise float64. They are dense even if X was sparse.
    labels_ : ndarray of shape (n_samples,)
        The index of the nearest centre for each row of X, or of the last batch. It exists only with `compute_labels`.
    inertia_ : float
        The weighted sum of squared distances from those rows to their centres. Without `compute_labels`, `fit`
        estimates it from the batches, and `partial_fit` leaves it out.
    n_iter_ : int
        The number of rows that `fit` drew over the number in X, rounded up.
    n_steps_ : int
        The number of batches so far.
    n_features_in_ : int
        The number of features in the training data.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. It exists only if X was a table whose column names are all strings.

    See Also
    --------
    KMeans : Uses every row in each iteration, and also fits on Dask.

    Notes
    -----
    A step takes O(batch_size * n_clusters * n_features) time, whatever the number of rows. For sparse X it takes
    O(n_clusters) for each stored value and for each feature. A memory-mapped X is never copied whole. Batches need any
    row at any time, so Dask input is refused by `fit` and `partial_fit`, but `predict` and `transform` are lazy on it.

    The arithmetic is float64, and a seed gives the model that scikit-learn fits to the same data in float64.

    References
    ----------
    .. [1] D. Sculley, "Web-Scale K-Means Clustering", WWW 2010.

    Examples
    --------
    >>> model = MiniBatchKMeans(2, init=[[0], [9]])
    >>> for batch in [[0], [8]], [[2], [10]]:
    ...     model = model.partial_fit(batch)
    >>> model.cluster_centers_.ravel()
    array([1., 9.])
    """

    _counts: np.ndarray  # the weight of the rows that each centre has been given
    _batch_size: int  # of the fit or the first batch, by which the steps between reassignments are counted
    _n_since_last_reassign: int
    _random_state: "np.random.RandomState | None"  # where the next `partial_fit` goes on, if the seed is an int

    _constraints = {
        **BaseKMeans._constraints,
        "batch_size": [integer(1)],
        "compute_labels": [BOOL],
        "max_no_improvement": [integer(0), NONE],
        "init_size": [integer(1), NONE],
        "reassignment_ratio": [real(0, math.inf)],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Any = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X from new centres, drawing batches until the inertia stops improving.

        Parameters
        ----------
        X : {array-like, table, sparse matrix} of shape (n_samples, n_features)
            The rows to cluster. Every value must be finite.
        y : object, default=None
            Not used. It is accepted so that pipelines can pass it.
        sample_weight : array-like of shape (n_samples,), default=None
            Each row's chance of being drawn, and how much it counts in the inertia. Weights must be non-negative and
            not all zero. None weights all rows equally.

        Returns
        -------
        MiniBatchKMeans
            This estimator, fitted.
        """
        points, random = self._first_points(X, sample_weight), random_state_from(self.random_state)
        means = RunningMeans(self._best_start(points, random), np.zeros(self.n_clusters), 0)
        smoothed = self._iterate(points, means, random)
        self.n_steps_, self.n_iter_ = smoothed.n_steps, -(-smoothed.n_steps * self._batch_size // points.n_rows)
        self._random_state = None
        self._keep(means, points, points.dtype)
        if not self.compute_labels:
            weight = points.n_rows if points.weights is None else points.weights.sum()
            self.inertia_ = points.inertia(smoothed.value * weight)
        return self

    @fitting
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take one step, with all of X as the batch. The first call also chooses the starting centres from it.

        Parameters
        ----------
        X : {array-like, table, sparse matrix} of shape (n_samples, n_features)
            The batch. Every value must be finite.
        y : object, default=None
            Not used. It is accepted so that pipelines can pass it.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts in the means. Weights must be non-negative and not all zero. None gives each row
            a weight of 1.

        Returns
        -------
        MiniBatchKMeans
            This estimator, updated.
        """
        vars(self).setdefault("_random_state", None)
        if hasattr(self, "cluster_centers_"):
            self._check_query(X)
            batch, centres = self._points_and_centres(X, sample_weight)
            check_weights(sample_weight, batch.n_rows)
            means, dtype = self._resume(batch, centres), centres.dtype
        else:
            batch = self._first_points(X, sample_weight)
            self._count_inits(if_random=1)  # for its warning
            centres = self._start(batch, self._sample_size(batch.n_rows), self._resumed_random())
            means, dtype = RunningMeans(centres, np.zeros(self.n_clusters), 0), batch.dtype
        self._step(means, batch, means.assign(batch), self._resumed_random)
        self.n_steps_ = getattr(self, "n_steps_", 0) + 1
        self._keep(means, batch, dtype)
        return self

    def _resumed_random(self) -> "np.random.RandomState":
        """Return the generator for a draw in `partial_fit`. Ours is copied, so that a failure leaves it as it was."""
        if not is_integer(self.random_state):
            return random_state_from(self.random_state)
        self._random_state = copy.deepcopy(self._random_state) or random_state_from(self.random_state)
        return self._random_state

    def _first_points(self, X: Any, sample_weight: Any) -> Points:
        """Check the rows that a new model starts from, and record their features."""
        matrix = local_dataset(X).matrix()
        self._record_features(X, matrix.shape[1])
        check_enough_rows(matrix.shape[0], self.n_clusters)
        self._batch_size = min(int(self.batch_size), matrix.shape[0])
        return Points(matrix, check_weights(sample_weight, matrix.shape[0]))

    def _resume(self, batch: Points, centres: np.ndarray) -> RunningMeans:
        """Return a copy of the model's state. Centres that were set without a fit have no weight yet."""
        if len(centres) != self.n_clusters:
            raise ValueError(
                f"n_clusters is {self.n_clusters}, but the model has {len(centres)} centres. Fit it again."
            )
        check_finite(centres, "cluster_centers_")
        counts = np.array(getattr(self, "_counts", np.zeros(len(centres))), np.float64)
        self._require_consistent("_counts", counts.shape == (len(centres),) and counts.min() >= 0)
        vars(self).setdefault("_batch_size", min(int(self.batch_size), batch.n_rows))
        return RunningMeans(batch.in_centre_layout(centres), counts, getattr(self, "_n_since_last_reassign", 0))

    def _sample_size(self, n_rows: int) -> int:
        """Return the number of rows from which to choose starting centres."""
        size = 3 * self._batch_size if self.init_size is None else self.init_size
        if self.init_size is not None and size < self.n_clusters:
            warn(
                f"init_size={size} should be larger than n_clusters={self.n_clusters}. Three times n_clusters is used.",
                RuntimeWarning,
            )
        return min(size if size >= self.n_clusters else 3 * self.n_clusters, n_rows)

    def _start(self, points: Points, size: int, random: "np.random.RandomState") -> np.ndarray:
        """Return starting centres that are chosen from `size` random rows."""
        sample = points
        if size < points.n_rows:
            sample = _subset(points, random.randint(0, points.n_rows, size))
            if sample.weights is not None and np.count_nonzero(sample.weights) < self.n_clusters:
                sample = _subset(points, BatchSampler(points, random).draw(size), is_weighted=False)
        return points.in_centre_layout(self._initial_centres(LocalTrainingSet(sample), random))

    def _best_start(self, points: Points, random: "np.random.RandomState") -> np.ndarray:
        """Return the set of starting centres that has the lowest inertia on one sample of the rows."""
        n_inits, size = self._count_inits(if_random=3), self._sample_size(points.n_rows)
        validation, best = _subset(points, random.randint(0, points.n_rows, size)), None
        for number in range(1, n_inits + 1):
            centres = self._start(points, size, random)
            if n_inits == 1 and not self.verbose:
                return centres
            potential = validation.potential(nearest_centres(validation, centres), centres)
            if self.verbose:
                print(f"Inertia for init {number}/{n_inits}: {points.inertia(potential)}")
            if best is None or potential < best[0]:
                best = potential, centres
        assert best is not None
        return best[1]

    def _iterate(self, points: Points, means: RunningMeans, random: "np.random.RandomState") -> SmoothedPotential:
        """Take steps on random batches until a rule for stopping holds."""
        size, tolerance = self._batch_size, self._tolerance(LocalTrainingSet(points))
        n_steps = int(self.max_iter) * points.n_rows // size
        sampler, smoothed = BatchSampler(points, random), SmoothedPotential(size, points.n_rows)
        patience = math.inf if self.max_no_improvement is None else self.max_no_improvement
        with Progress("K-Means", n_steps) as progress:
            for step in range(1, n_steps + 1):
                batch = _subset(points, sampler.draw(size), is_weighted=False)  # the draws have used the weights
                labels, before = means.assign(batch), means.centres.copy("K") if tolerance else None
                smoothed.add(potential := batch.potential(labels, means.centres) / size)
                self._step(means, batch, labels, lambda: random)
                if self.verbose:
                    latest, mean = batch.inertia(potential), batch.inertia(smoothed.value)
                    print(f"Minibatch step {step}/{n_steps}: mean batch inertia: {latest}, ewa inertia: {mean}")
                is_still = before is not None and np.square((means.centres - before) * points.scale).sum() <= tolerance
                if step > 1 and (is_still or smoothed.n_without_improvement >= patience):
                    if self.verbose:
                        reason = "small centers change" if is_still else "lack of improvement in inertia"
                        print(f"Converged ({reason}) at step {step}/{n_steps}")
                    break
                progress.reach(step)
        return smoothed

    def _step(
        self, means: RunningMeans, batch: Points, labels: np.ndarray, get_random: Callable[[], "np.random.RandomState"]
    ) -> None:
        """Update the centres. Few steps draw anything, so the generator is asked for only then."""
        is_due = means.is_reassignment_due(self._batch_size)
        with np.errstate(over="ignore", invalid="ignore"):
            means.step(batch, labels)
        if is_due and (n_moved := means.reassign(batch, self.reassignment_ratio, get_random)) and self.verbose:
            print(f"[MiniBatchKMeans] Reassigning {n_moved} cluster centers.")

    def _keep(self, means: RunningMeans, points: Points, dtype: np.dtype) -> None:
        """Set the fitted attributes. Rows are labelled by the rounded centres, so that `predict` agrees."""
        with np.errstate(over="ignore"):
            centres = copy_centres(means.centres, dtype, "C")
        if not (np.isfinite(centres).all() and np.isfinite(means.counts).all()):
            raise ValueError(f"The values in X, or their weights, are too large for {dtype}. Divide them down first.")
        self.cluster_centers_, self._counts = centres, means.counts
        self._n_since_last_reassign = means.n_since_reassignment
        if self.compute_labels:
            if dtype != means.centres.dtype:
                means.centres[:] = centres
            self.labels_ = means.assign(points)
            self.inertia_ = points.inertia(points.potential(self.labels_, means.centres))
        else:
            vars(self).pop("labels_", None)
            vars(self).pop("inertia_", None)


def _subset(points: Points, rows: np.ndarray, is_weighted: bool = True) -> Points:
    """Return a copy of some rows, with the same scale for distances, and with their weights as those are scaled."""
    weights = points.weights[rows] if is_weighted and points.weights is not None else None
    return Points(points.take(rows), weights, scaling=Scaling(points.scale, 0))
