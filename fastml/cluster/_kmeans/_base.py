"""What the K-Means estimators share: their starting centres, and all that they do with fitted ones."""

import math
from typing import Any, Self

import numpy as np

from ..._core.compat.bridge import Traits
from ..._core.data.dataset import as_dataset, local_dataset
from ..._core.data.row_by_row import row_by_row_streaming
from ..._core.validation.arrays import FLOAT32, FLOAT64, check_finite, check_matrix, check_weights
from ..._core.validation.constraints import ARRAY, BOOL, CALLABLE, SEED, integer, one_of, real
from ..._core.validation.fitting import check_fitted
from ..._core.warn import warn
from ..._distances import index_for, table
from ...base import BaseEstimator, ClusterMixin, TransformerMixin
from ._assignment import nearest_centres
from ._points import Points
from ._training_set import TrainingSet


class BaseKMeans(ClusterMixin, TransformerMixin, BaseEstimator):
    """Base class of estimators that give each row to the nearest of their `cluster_centers_`."""

    n_clusters: int
    init: Any
    n_init: int | str
    tol: float
    cluster_centers_: np.ndarray
    labels_: np.ndarray

    _constraints = {
        "n_clusters": [integer(1, 2**24)],
        "init": [one_of("k-means++", "random"), CALLABLE, ARRAY],
        "n_init": [one_of("auto"), integer(1)],
        "max_iter": [integer(1)],
        "tol": [real(0, math.inf)],
        "verbose": [integer(0), BOOL],
        "random_state": SEED,
    }

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=True, preserved_dtypes=("float64", "float32"))

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        raise NotImplementedError

    def _is_spherical(self) -> bool:
        return False

    def _tolerance(self, training: TrainingSet) -> float:
        """Return `tol` times the mean variance of the features, scaled as the centres' squared moves are."""
        if self.tol == 0 or self._is_spherical():  # the columns of unit rows have a mean square of 1 / n_features
            return self.tol / self.n_features_in_
        deviations = training.moments().deviation
        with np.errstate(over="ignore", under="ignore"):
            return self.tol * float(np.sum(np.square(deviations * training.points.scale))) / self.n_features_in_

    def _count_inits(self, if_random: int) -> int:
        """Return how many sets of starting centres to try. For random rows or a callable, "auto" means `if_random`."""
        if isinstance(self.init, str) or callable(self.init):
            return int(self.n_init) if self.n_init != "auto" else 1 if self.init == "k-means++" else if_random
        if self.n_init not in ("auto", 1):
            warn(
                f"Explicit initial center position passed: performing only one init, not {self.n_init}.", RuntimeWarning
            )
        return 1

    def _initial_centres(self, training: TrainingSet, random: "np.random.RandomState") -> np.ndarray:
        """Return one set of starting centres."""
        init, k = self.init, self.n_clusters
        if not isinstance(init, str):
            return self._check_init(init(training.X, k, random_state=random) if callable(init) else init)
        centres = training.plusplus_centres(k, random) if init == "k-means++" else training.random_centres(k, random)
        if len(centres) < k:
            raise ValueError(f"init='random' needs n_clusters={k} rows with a weight above zero.")
        return centres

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
            centres = points.in_centre_layout(centres, copy=False)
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
        centres = points.in_centre_layout(centres, copy=False)
        potential = points.potential(nearest_centres(points, centres), centres)
        return points.inertia(potential), 1.0 if points.weights is None else points.weights.max()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return a name for each column of `transform`: the class's name in lower case and a number, as "kmeans0".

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
        return Points(matrix, weights, self._is_spherical()), centres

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
