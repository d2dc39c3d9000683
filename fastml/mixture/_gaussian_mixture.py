"""The Gaussian mixture estimator."""

import math
import operator
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.data.dataset import as_dataset
from .._core.data.row_by_row import row_by_row_streaming
from .._core.parallel.blas import one_blas_thread
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import FLOAT64, check_weights, float_type
from .._core.validation.constraints import (
    ARRAY,
    BOOL,
    NONE,
    SEED,
    integer,
    is_integer,
    one_of,
    random_state_from,
    real,
)
from .._core.validation.fitting import check_fitted, fitting
from .._core.warn import warn
from ..base import BaseEstimator
from ..exceptions import ConvergenceWarning
from ._covariances import (
    COVARIANCE_TYPES,
    are_valid_factors,
    count_parameters,
    covariance_shape,
    covariances_of_factors,
    factors_of_covariances,
    has_matrices,
    precisions_of_factors,
)
from ._density import Mixture
from ._em import Log, Run, expectation_maximization
from ._initialization import INIT_METHODS, check_means_init, check_precisions_init, check_weights_init, initial_estimate
from ._training_set import TrainingSet, dense_matrix

_MIN_GAIN = 1e-11  # the same components under other numbers may have a greater log-likelihood by rounding alone
_WORKING_COPIES = 10  # of the covariances, which a fit holds at once as sums, factors and results


class GaussianMixture(BaseEstimator):
    """Model the rows as drawn from `n_components` Gaussian distributions, each with its own weight.

    The weights, means and covariances are fitted by expectation-maximisation (EM) [1]_, which finds a local maximum of
    the likelihood. Choose it over `KMeans` when clusters are elongated, overlap or differ in spread, or when you need
    each row's probability of belonging to each. It is also a density, which can score how unusual a row is, and draw
    new rows. `bic` compares numbers of components and types of covariance.

    Parameters
    ----------
    n_components : int, default=1
        The number of Gaussians. It may not exceed the number of rows.
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        The shape that the components may take, and so the shape of `covariances_`.

        - "full": each has its own matrix; (n_components, n_features, n_features).
        - "tied": all share one matrix; (n_features, n_features).
        - "diag": each has a variance for each feature, and no correlations; (n_components, n_features).
        - "spherical": each has one variance; (n_components,).
    tol : float, default=1e-3
        A run stops once the mean log-likelihood of the rows changes by less than this in one iteration.
    reg_covar : float, default=1e-6
        Added to every variance, so that a component whose rows do not vary in some direction stays a distribution.
    max_iter : int, default=100
        The most iterations that one run may take. With 0, the model keeps its starting parameters.
    n_init : int, default=1
        How many runs to make, each from its own start. The run with the greatest likelihood is kept.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}, default="kmeans"
        How the starting parameters are chosen.

        - "kmeans" estimates each component from one cluster of a `KMeans` fit.
        - "k-means++" puts the components on rows that lie far apart, as `kmeans_plusplus` chooses them.
        - "random" shares every row among the components at random.
        - "random_from_data" puts the components on random rows, drawn by their weight.
    weights_init : array-like of shape (n_components,), default=None
        The starting weights, which must sum to 1. None takes them from `init_params`.
    means_init : array-like of shape (n_components, n_features), default=None
        The starting means. None takes them from `init_params`.
    precisions_init : array-like, default=None
        The inverses of the starting covariances, in the shape that `covariance_type` gives. None takes them from
        `init_params`.
    random_state : int or numpy.random.RandomState, default=None
        The source of randomness for the start, and for `sample`. An int gives the same model in every fit, on any
        number of threads. None uses NumPy's global generator.
    warm_start : bool, default=False
        Whether a fitted model makes one run from its present parameters, in place of `n_init` from new ones.
    verbose : int, default=0
        With 1, print each run and its iterations. With 2 or more, also print their times and likelihoods.
    verbose_interval : int, default=10
        The number of iterations from one printed line to the next.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
        The share of the rows that each component accounts for.
    means_ : ndarray of shape (n_components, n_features)
        The components' means. Like the other arrays, they are float32 if X was, and otherwise float64.
    covariances_ : ndarray
        The components' covariances, in the shape that `covariance_type` gives.
    precisions_ : ndarray
        Their inverses, in the same shape.
    precisions_cholesky_ : ndarray
        For each precision, the upper triangular U that gives it as `U @ U.T`, or its square root if it is diagonal.
    converged_ : bool
        Whether the run that was kept reached `tol`. If not, `fit` gives a `ConvergenceWarning`.
    n_iter_ : int
        The number of iterations in that run.
    lower_bound_ : float
        The mean log-likelihood of the training rows before the last update, so at most about their `score`.
    lower_bounds_ : list of float
        That value in each iteration of the run.
    n_features_in_ : int
        The number of features in the training data.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. It exists only if X was a table whose column names are all strings.

    See Also
    --------
    fastml.cluster.KMeans : Hard clusters that are round and alike in spread.
    fastml.cluster.HDBSCAN : Clusters of any shape, with noise.

    Notes
    -----
    An iteration is one pass over X, and takes O(n_samples * n_components * n_features**2) time, or for "diag" and
    "spherical" O(n_samples * n_components * n_features). The responsibilities of all the rows are never stored. A
    memory-mapped X is read in blocks. A Dask array or frame stays on its workers, and the answers for its rows are
    lazy. There k-means|| replaces k-means++, so only "random" starts as the same seed does in memory.

    The arithmetic is float64 whatever the type of X, and sums count from the components' means, so data far from zero
    fits as it would at zero. `sample_weight` is an addition to scikit-learn's arguments.

    References
    ----------
    .. [1] A. P. Dempster, N. M. Laird and D. B. Rubin, "Maximum Likelihood from Incomplete Data via the EM Algorithm",
       Journal of the Royal Statistical Society B 39(1), 1977.

    Examples
    --------
    >>> X = [[0], [1], [2], [20], [23], [26]]
    >>> model = GaussianMixture(2, means_init=[[0], [20]], random_state=0).fit(X)
    >>> model.means_.ravel().round(2), model.covariances_.ravel().round(2)
    (array([ 1., 23.]), array([0.67, 6.  ]))
    >>> model.predict([[3], [9]]).tolist()
    [0, 1]
    """

    _fitted_type: str  # the `covariance_type` of the fit; absent if the arrays were set without one
    _estimator_type = "density_estimator"  # for scikit-learn before 1.6

    _constraints = {
        "n_components": [integer(1, 2**24)],
        "covariance_type": [one_of(*COVARIANCE_TYPES)],
        "tol": [real(0, math.inf)],
        "reg_covar": [real(0, math.inf)],
        "max_iter": [integer(0)],
        "n_init": [integer(1)],
        "init_params": [one_of(*INIT_METHODS)],
        "weights_init": [ARRAY, NONE],
        "means_init": [ARRAY, NONE],
        "precisions_init": [ARRAY, NONE],
        "random_state": SEED,
        "warm_start": [BOOL],
        "verbose": [integer(0), BOOL],
        "verbose_interval": [integer(1)],
    }

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float = 1e-6,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval

    def _traits(self) -> Traits:
        return Traits("density_estimator")

    @fitting
    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Run EM on the rows of X `n_init` times, and keep the parameters with the greatest likelihood.

        Parameters
        ----------
        X : {array-like, table, Dask collection} of shape (n_samples, n_features)
            At least two rows. Every value must be finite.
        y : object, default=None
            Not used. It is accepted so that pipelines can pass it.
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row counts. Weights must be non-negative and not all zero. None weights all rows
            equally.

        Returns
        -------
        GaussianMixture
            This estimator, fitted.
        """
        training = TrainingSet(as_dataset(X, sample_weight=sample_weight), sample_weight)
        self._check_size(training)
        is_warm = self.warm_start and hasattr(self, "converged_")
        starts = iter([self._warm_start(training)]) if is_warm else self._starts(training)
        self._record_features(training.data.template, training.n_features)
        best = None
        for number in range(1 if is_warm else self.n_init):
            log = Log(self.verbose, self.verbose_interval, number)
            run = expectation_maximization(training, next(starts), self.reg_covar, self.max_iter, self.tol, log)
            if best is None or run.lower_bound > best.lower_bound + _MIN_GAIN or self.max_iter == 0:
                best = run
        assert best is not None
        self._keep(best, training.dtype)
        if self.max_iter and not best.has_converged:
            warn(
                "Best performing initialization did not converge. Try different init parameters, or increase max_iter, "
                "tol, or check for degenerate data.",
                ConvergenceWarning,
            )
        return self

    def _check_size(self, training: TrainingSet) -> None:
        k, n_rows = self.n_components, training.n_rows
        if n_rows < 2:
            raise ValueError("Found array with 1 sample(s) while a minimum of 2 is required by GaussianMixture.")
        if n_rows < k:
            raise ValueError(f"Expected n_samples >= n_components but got n_components = {k}, n_samples = {n_rows}.")
        n_bytes = 8 * _WORKING_COPIES * math.prod(covariance_shape(self.covariance_type, k, training.n_features))
        require_memory(n_bytes, "Fitting the covariances", "Use covariance_type='diag', or fewer features.")

    def _starts(self, training: TrainingSet) -> Iterator[Run]:
        """Yield the start of each run: the parameters that the user gave, and the others from `init_params`."""
        kind, k, d = self.covariance_type, self.n_components, training.n_features
        weights = None if self.weights_init is None else check_weights_init(self.weights_init, k)
        means = None if self.means_init is None else check_means_init(self.means_init, k, d)
        factors = None if self.precisions_init is None else check_precisions_init(self.precisions_init, kind, k, d)
        random = random_state_from(self.random_state)
        while True:
            if weights is None or means is None or factors is None:
                drawn = initial_estimate(training, self.init_params, kind, k, self.reg_covar, random)
            mixture = Mixture(
                kind,
                drawn.masses / training.weight if weights is None else weights,
                drawn.means if means is None else means,
                factors_of_covariances(kind, drawn.covariances) if factors is None else factors,
            )
            yield Run(
                mixture, drawn.covariances if factors is None else covariances_of_factors(kind, factors), -math.inf
            )

    def _warm_start(self, training: TrainingSet) -> Run:
        mixture = self._mixture()
        fitted = (mixture.covariance_type, *mixture.means.shape)
        if fitted != (wanted := (self.covariance_type, self.n_components, training.n_features)):
            raise ValueError(
                "A warm start needs the covariance_type, n_components and number of features of the last fit, "
                f"{fitted}. Got {wanted}."
            )
        return Run(mixture, np.asarray(self.covariances_, FLOAT64), self.lower_bound_)

    def _keep(self, run: Run, dtype: np.dtype) -> None:
        """Set the fitted attributes, with arrays of this type."""
        kind, weights, means, factors = run.mixture
        with np.errstate(over="ignore", under="ignore"):
            precisions = precisions_of_factors(kind, factors)
            arrays = [array.astype(dtype) for array in (weights, means, run.covariances, precisions, factors)]
        if not all(np.isfinite(array).all() for array in arrays):
            raise ValueError(f"The covariances of X, or their inverses, are too large for {dtype}. Rescale X first.")
        self.weights_, self.means_, self.covariances_, self.precisions_, self.precisions_cholesky_ = arrays
        self.converged_, self.n_iter_, self._fitted_type = run.has_converged, len(run.lower_bounds), kind
        self.lower_bound_, self.lower_bounds_ = run.lower_bound, list(run.lower_bounds)

    def fit_predict(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> np.ndarray:
        """Fit the mixture to the rows of X, and return the likeliest component of each.

        Parameters
        ----------
        X : {array-like, table, Dask collection} of shape (n_samples, n_features)
            At least two rows. Every value must be finite.
        y : object, default=None
            Not used. It is accepted so that pipelines can pass it.
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row counts. Weights must be non-negative and not all zero. None weights all rows
            equally.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels that `predict` gives for X.
        """
        return self.fit(X, sample_weight=sample_weight).predict(X)

    @row_by_row_streaming
    def predict(self, X: Any) -> np.ndarray:
        """Return the index of the component that most likely gave each row. A tie goes to the lowest index.

        Parameters
        ----------
        X : {array-like, table, Dask collection} of shape (n_samples, n_features)
            The rows to assign to components.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels, as int64. It is a lazy Dask array for Dask input.
        """
        self._check_query(X)
        rows, mixture = self._rows_and_mixture(X)
        mixture.evaluate(rows, labels := np.empty(len(rows), np.int64))
        return labels

    @row_by_row_streaming
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability that each row came from each component, which is called its responsibility.

        Parameters
        ----------
        X : {array-like, table, Dask collection} of shape (n_samples, n_features)
            The rows to share among the components.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            Rows that sum to 1: float32 if both X and the model are, and otherwise float64. It is a lazy Dask array for
            Dask input.
        """
        self._check_query(X)
        rows, mixture = self._rows_and_mixture(X)
        shape, dtype = (len(rows), len(mixture.means)), self._answer_type(rows)
        require_memory(math.prod(shape) * dtype.itemsize, "The result", "Pass fewer rows at a time.")
        mixture.evaluate(rows, responsibilities=(responsibilities := np.empty(shape, dtype)))
        return responsibilities

    @row_by_row_streaming
    def score_samples(self, X: Any) -> np.ndarray:
        """Return the logarithm of the mixture's density at each row. Unusual rows score lowest.

        Parameters
        ----------
        X : {array-like, table, Dask collection} of shape (n_samples, n_features)
            The rows to score.

        Returns
        -------
        ndarray of shape (n_samples,)
            The log-likelihoods: float32 if both X and the model are, and otherwise float64. It is a lazy Dask array for
            Dask input.
        """
        self._check_query(X)
        rows, mixture = self._rows_and_mixture(X)
        with np.errstate(over="ignore"):
            return mixture.evaluate(rows).astype(self._answer_type(rows), copy=False)

    def score(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
        """Return the mean log-likelihood of the rows of X. A higher score is better.

        Parameters
        ----------
        X : {array-like, table, Dask collection} of shape (n_samples, n_features)
            The rows to score.
        y : object, default=None
            Not used. It is accepted so that pipelines and searches can pass it.
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row counts. None weights all rows equally.

        Returns
        -------
        float
            The weighted mean of `score_samples`.
        """
        log_likelihood, n_rows = self._log_likelihood(X, sample_weight)
        return log_likelihood / n_rows

    def bic(self, X: Any, *, sample_weight: Any = None) -> float:
        """Return the Bayesian information criterion on X. Of models fitted to the same rows, the lowest is best.

        Parameters
        ----------
        X : {array-like, table, Dask collection} of shape (n_samples, n_features)
            The rows to score, usually those of the fit.
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row counts. Their sum is taken as the number of rows, so their scale matters.

        Returns
        -------
        float
            The number of free parameters times the logarithm of the number of rows, less twice the log-likelihood.
        """
        log_likelihood, n_rows = self._log_likelihood(X, sample_weight)
        return self._n_parameters() * math.log(n_rows) - 2 * log_likelihood

    def aic(self, X: Any, *, sample_weight: Any = None) -> float:
        """Return Akaike's information criterion on X. The lowest is best, and it favours more components than `bic`.

        Parameters
        ----------
        X : {array-like, table, Dask collection} of shape (n_samples, n_features)
            The rows to score, usually those of the fit.
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row counts. Their sum is taken as the number of rows, so their scale matters.

        Returns
        -------
        float
            Twice the number of free parameters, less twice the log-likelihood.
        """
        log_likelihood, _ = self._log_likelihood(X, sample_weight)
        return 2 * self._n_parameters() - 2 * log_likelihood

    def sample(self, n_samples: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Draw new rows from the mixture. An int for `random_state` gives the same rows in every call.

        Parameters
        ----------
        n_samples : int, default=1
            The number of rows.

        Returns
        -------
        X : ndarray of shape (n_samples, n_features)
            The rows, as float64, in order of their components.
        y : ndarray of shape (n_samples,)
            The component that gave each.
        """
        check_fitted(self)
        if not is_integer(n_samples) or n_samples < 1:
            raise ValueError(f"Invalid value for 'n_samples': {n_samples!r}. It must be an int of at least 1.")
        kind, weights, means, _ = self._mixture()
        (k, d), covariances, random = means.shape, np.asarray(self.covariances_), random_state_from(self.random_state)
        self._require_consistent("covariances_", covariances.shape == covariance_shape(kind, k, d))
        require_memory(16 * int(n_samples) * d, "The sample", "Draw fewer rows at a time.")
        sizes, parts = random.multinomial(n_samples, weights / weights.sum()), []
        with one_blas_thread:
            for c, size in enumerate(sizes):
                covariance = covariances if kind == "tied" else covariances[c]
                if has_matrices(kind):  # float32's rounding can make one that was fitted look indefinite
                    parts.append(random.multivariate_normal(means[c], covariance, size, check_valid="ignore"))
                else:
                    parts.append(means[c] + random.standard_normal((size, d)) * np.sqrt(covariance))
        return np.concatenate(parts), np.repeat(np.arange(k), sizes)

    def _n_parameters(self) -> int:
        mixture = self._mixture()
        return count_parameters(mixture.covariance_type, *mixture.means.shape)

    def _log_likelihood(self, X: Any, sample_weight: Any) -> tuple[float, float]:
        """Return the weighted sum of the rows' log-likelihoods, and the sum of their weights."""
        data = as_dataset(X, sample_weight=sample_weight)
        self._check_query(data.template)
        log_likelihood, weight = data.reduce(self._chunk_log_likelihood, operator.add).tolist()
        check_weights(weight, 1)  # a chunk may have no weight, but the whole must
        return log_likelihood, weight

    def _chunk_log_likelihood(self, X: Any, sample_weight: Any) -> np.ndarray:
        rows, mixture = self._rows_and_mixture(X)
        weights, values = check_weights(sample_weight, len(rows), allow_zeros=True), mixture.evaluate(rows)
        if weights is None:
            return np.array([values.sum(), len(rows)])
        return np.array([(np.where(weights > 0, values, 0) * weights).sum(), weights.sum()])

    def _check_query(self, X: Any) -> None:
        """Make the checks that need none of X's values: that the model is fitted, and on the same feature names."""
        check_fitted(self)
        self._require_feature_names(X)

    def _rows_and_mixture(self, X: Any) -> tuple[np.ndarray, Mixture]:
        rows = dense_matrix(X)
        self._require_n_features(rows.shape[1])
        return rows, self._mixture()

    def _answer_type(self, rows: np.ndarray) -> np.dtype:
        return np.result_type(float_type(rows.dtype), float_type(np.asarray(self.means_).dtype))

    def _mixture(self) -> Mixture:
        """Return the fitted parameters, checked since the user may have set them."""
        kind = vars(self).get("_fitted_type", self.covariance_type)
        weights, means, factors = (
            np.asarray(a, FLOAT64) for a in (self.weights_, self.means_, self.precisions_cholesky_)
        )
        self._require_consistent("means_", means.ndim == 2 and means.size and np.isfinite(means).all())
        k, d = means.shape
        self._require_consistent("means_", d == vars(self).get("n_features_in_", d))
        self._require_consistent("weights_", weights.shape == (k,) and weights.min() >= 0 and 0 < weights.max() <= 1)
        is_valid = kind in COVARIANCE_TYPES and are_valid_factors(kind, factors, k, d)
        self._require_consistent("precisions_cholesky_", is_valid)
        return Mixture(kind, weights, means, factors)
