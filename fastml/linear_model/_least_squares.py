"""Ordinary and penalised least squares."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.compat.state import snapshot
from .._core.parallel.blas import one_blas_thread
from .._core.validation.arrays import as_array, to_floats
from .._core.validation.constraints import ARRAY, BOOL, N_JOBS, NONE, SEED, check_parameters, integer, one_of, real
from .._core.validation.fitting import fitting
from ._backend import Backend
from ._base import _LinearModel, _LinearRegressor
from ._data import TrainingData
from ._problem import Problem, Solution, Statistics


class _LeastSquares(_LinearModel):
    """What `LinearRegression` and the ridge models share: reading the data, and solving."""

    _constraints = {"fit_intercept": [BOOL], "copy_X": [BOOL], "positive": [BOOL], "tol": [real(0.0, math.inf)]}

    positive: bool
    tol: float

    def _traits(self) -> Traits:
        return super()._traits()._replace(multi_output=True)

    def _read(self, backend: Backend, problem: Problem, y: Any) -> TrainingData:
        return backend.read_least_squares(problem)

    def _solve(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        penalties: list[Callable[[int], np.ndarray]],
        wants_statistics: bool = False,
    ) -> tuple[TrainingData, list[Solution]]:
        """Return the data and a solution for each penalty, which maps the number of targets to an alpha for each."""
        backend = self._choose_backend(X, y, sample_weight, finite=False)
        max_iter, names = vars(self).get("max_iter"), vars(self).get("feature_names_in_")
        problem = Problem(bool(self.fit_intercept), bool(self.positive), wants_statistics, self.tol, max_iter, names)
        data = self._read(backend, problem, y)
        alphas = [penalty(math.prod(data.target_shape)) for penalty in penalties]
        with one_blas_thread, np.errstate(all="ignore"):  # each solver looks for overflow in its results
            return data, backend.solve_least_squares(problem, alphas)


class LinearRegression(_LinearRegressor, _LeastSquares):
    """Ordinary least squares: the linear model with the smallest sum of squared errors.

    Choose it as a first model for regression, or when you want coefficients with standard errors. If several sets of
    coefficients fit equally well, as with collinear columns, it returns the one of minimum norm. With many or strongly
    correlated columns, `Ridge` usually predicts better.

    Parameters
    ----------
    fit_intercept : bool, default=True
        Whether to learn a constant term. If False, the fit passes through the origin.
    copy_X : bool, default=True
        A hint that has no effect, since X is never modified.
    tol : float, default=1e-6
        The factor by which the iterative solver must shrink the gradient. Only large sparse X takes that solver. It has
        no effect on the rank.
    n_jobs : int, default=None
        The number of threads. None means all cores. The result does not depend on it.
    positive : bool, default=False
        Whether to constrain every coefficient to be at least 0. The intercept stays free.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The coefficients, with two dimensions if y had. They are float32 if X was, and otherwise float64.
    intercept_ : float or ndarray of shape (n_targets,)
        The constant term, or 0.0 without `fit_intercept`.
    coef_std_errors_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The standard error of each coefficient, taking a row's weight as the inverse of its variance. They are NaN if
        the residuals have no degrees of freedom, with `positive`, and after the iterative solver.
    intercept_std_error_ : float or ndarray of shape (n_targets,)
        The standard error of the intercept. It is NaN in the same cases, and 0.0 without `fit_intercept`.
    rank_ : int
        The rank of X, after weighting and any centring. It is not set with `positive`, or by the iterative solver.
    singular_ : ndarray of shape (min(n_samples, n_features),)
        The singular values of that matrix, largest first. They are set whenever `rank_` is.
    n_features_in_ : int
        The number of columns of X in the fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    Ridge : Least squares with an L2 penalty.
    SGDRegressor : A linear model that learns batch by batch, and has robust losses.

    Notes
    -----
    Tall data takes one pass for the Gram matrix, in O(n_samples * n_features**2) time, and then a Cholesky
    factorisation. If that would lose digits, a second pass refines the answer or switches to QR and the SVD. Wide data
    is solved in the dual form, and large sparse data by conjugate gradients. All arithmetic is in float64.

    Unlike scikit-learn, it judges rank on scaled columns at the precision of the input, so a column's units do not
    matter. The standard errors are an addition.

    A memory-mapped file is read in blocks, unless it is wide and either ill-conditioned or fitted with `positive`. On
    Dask, each chunk sends a summary of n_features**2 numbers, which must fit in memory.

    References
    ----------
    .. [1] C. L. Lawson and R. J. Hanson, Solving Least Squares Problems, Prentice-Hall, 1974.

    Examples
    --------
    >>> model = LinearRegression().fit([[0], [1], [2], [3]], [1, 2, 5, 6])
    >>> print(f"{model.coef_[0]:.2f} +- {model.coef_std_errors_[0]:.2f}")
    1.80 +- 0.28
    >>> model.predict([[4]]).round(2)
    array([8.])
    """

    _constraints = {**_LeastSquares._constraints, "n_jobs": N_JOBS}

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Compute the least-squares coefficients and their standard errors.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows, which must be finite. They may also be a memory-mapped file, or a Dask array or frame.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The targets. Each column gets its own coefficients.
        sample_weight : float or array-like of shape (n_samples,), default=None
            A factor of at least 0 on each row's loss. None gives every row the weight 1.

        Returns
        -------
        self
            The fitted estimator.
        """
        data, (solution,) = self._solve(X, y, sample_weight, [np.zeros], wants_statistics=not self.positive)
        self._set_coefficients(solution.coefficients, solution.intercepts, data.dtype, not data.target_shape)
        errors, is_flat = self._standard_errors(data, solution.statistics), not data.target_shape
        self.coef_std_errors_ = errors[0, :-1] if is_flat else errors[:, :-1]
        self.intercept_std_error_ = 0.0 if not self.fit_intercept else errors[0, -1] if is_flat else errors[:, -1]
        if solution.statistics is None:
            vars(self).pop("rank_", None)
            vars(self).pop("singular_", None)
        else:
            self.rank_ = solution.statistics.rank
            with np.errstate(over="ignore"):
                self.singular_ = solution.statistics.singular_values.astype(data.dtype)
        return self

    def _standard_errors(self, data: TrainingData, statistics: Statistics | None) -> np.ndarray:
        """Return a row of standard errors for each target, with the intercept's last."""
        n_rows = data.weight_totals.n_positive
        if statistics is None or (degrees_of_freedom := n_rows - statistics.rank - bool(self.fit_intercept)) < 1:
            return np.full((math.prod(data.target_shape), data.shape[1] + 1), math.nan)
        return np.outer(statistics.residual_norms / math.sqrt(degrees_of_freedom), statistics.unit_errors)


def set_ridge_coefficients(model: _LinearModel, solution: Solution, data: TrainingData) -> None:
    """Keep a solution in the shapes of scikit-learn's ridge models, whose `coef_` is flat even where y is a column."""
    model._set_coefficients(solution.coefficients, solution.intercepts, data.dtype, not data.target_shape)
    if len(solution.coefficients) == 1:
        model.coef_ = model.coef_.ravel()


class _Ridge(_LeastSquares):
    """What `Ridge` and `RidgeClassifier` share."""

    _constraints = {
        **_LeastSquares._constraints,
        "alpha": [real(0.0, math.inf), ARRAY],
        "max_iter": [integer(1), NONE],
        "solver": [one_of("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs")],
        "random_state": SEED,
    }

    alpha: Any
    solver: str

    def _alphas(self, n_targets: int) -> np.ndarray:
        alphas = to_floats(as_array(self.alpha, "alpha"), "alpha").astype(np.float64).ravel()
        if len(alphas) not in (1, n_targets):
            raise ValueError(
                f"Number of targets and number of penalties do not correspond: {len(alphas)} != {n_targets}"
            )
        if not (np.isfinite(alphas) & (alphas >= 0)).all():
            raise ValueError(f"Every alpha must be finite and at least 0. Got {alphas.tolist()}.")
        return np.broadcast_to(alphas, n_targets)

    def _set_solver_attributes(self, solution: Solution) -> None:
        self.solver_ = solution.method if self.solver == "auto" else self.solver
        self.n_iter_ = solution.n_iter
        if self.n_iter_ is None and self.solver in ("lsqr", "sag", "saga"):
            self.n_iter_ = np.ones(len(solution.intercepts), np.int32)

    def _fit_together(self, candidates: list[Self], X: Any, y: Any, sample_weight: Any = None) -> list[Self]:
        """Return a fitted model for each candidate's alpha, all sharing the passes over X."""
        for candidate in candidates:
            check_parameters(type(self).__name__, self._constraints, vars(candidate))
        data, solutions = self._solve(X, y, sample_weight, [candidate._alphas for candidate in candidates])
        models = [snapshot(self, alpha=candidate.alpha) for candidate in candidates]
        for model, solution in zip(models, solutions, strict=True):
            model._set_solver_attributes(solution)
            set_ridge_coefficients(model, solution, data)
        return models


class Ridge(_LinearRegressor, _Ridge):
    """Least squares with an L2 penalty, which shrinks the coefficients towards 0.

    It minimises `||y - X @ w - b||**2 + alpha * ||w||**2`. Choose it when columns are correlated, or are many for the
    number of rows. The penalty depends on the columns' units, so scale them first.

    Parameters
    ----------
    alpha : float or array-like of shape (n_targets,), default=1.0
        The strength of the penalty, for all targets or for each. It must be at least 0, and 0 gives ordinary least
        squares. The intercept is not penalised.
    fit_intercept : bool, default=True
        Whether to learn a constant term. If False, the fit passes through the origin.
    copy_X : bool, default=True
        A hint that has no effect, since X is never modified.
    max_iter : int, default=None
        The most iterations of an iterative solver. Those take large sparse X, and wide X of more than 1,024 columns
        with `positive`. None means 4 times the shorter side of X, and at least 1,000.
    tol : float, default=1e-4
        The factor by which an iterative solver must shrink the gradient. The direct solvers ignore it.
    solver : {"auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"}, default="auto"
        A hint that changes only `solver_` and `n_iter_`. The method is always chosen from the shape, density and
        condition of X.
    positive : bool, default=False
        Whether to constrain every coefficient to be at least 0. The intercept stays free.
    random_state : int or RandomState, default=None
        A hint that has no effect, since no solver is random.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The coefficients, with two dimensions for several targets. They are float32 if X was, and otherwise float64.
    intercept_ : float or ndarray of shape (n_targets,)
        The constant term, or 0.0 without `fit_intercept`.
    solver_ : str
        The value of `solver`. For "auto" it is the method that was used: "cholesky", "svd", "sparse_cg" or "lbfgs".
    n_iter_ : ndarray of shape (n_targets,) or None
        The iterations for each target. A direct method gives None, or ones if `solver` is "lsqr", "sag" or "saga", for
        which scikit-learn reports a count.
    n_features_in_ : int
        The number of columns of X in the fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    LinearRegression : Least squares without a penalty, with standard errors.
    SGDRegressor : A linear model that learns batch by batch, and has an L1 penalty too.

    Notes
    -----
    Dense data costs O(n_samples * n_features * min(n_samples, n_features)) time, in float64. A grid search over `alpha`
    computes one Gram matrix for each fold, which all the candidates share. Unlike in scikit-learn, every `solver` takes
    sparse X and `positive`.

    A memory-mapped file is read in blocks, unless it is wide and either ill-conditioned or fitted with `positive`. On
    Dask, each chunk sends a summary of n_features**2 numbers, which must fit in memory.

    References
    ----------
    .. [1] A. E. Hoerl and R. W. Kennard, "Ridge Regression: Biased Estimation for Nonorthogonal Problems",
       Technometrics 12(1), 1970.

    Examples
    --------
    The unpenalised slope would be 2.

    >>> model = Ridge(alpha=2).fit([[-1], [1]], [0, 4])
    >>> model.coef_
    array([1.])
    >>> model.predict([[3]])
    array([5.])
    """

    _shared_parameters = ("alpha",)

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Compute the coefficients that minimise the squared errors plus the penalty.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows, which must be finite. They may also be a memory-mapped file, or a Dask array or frame.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The targets. Each column gets its own coefficients.
        sample_weight : float or array-like of shape (n_samples,), default=None
            A factor of at least 0 on each row's loss. None gives every row the weight 1. The weights are not
            normalised, so larger ones weaken the penalty.

        Returns
        -------
        self
            The fitted estimator.
        """
        vars(self).update(vars(self._fit_together([self], X, y, sample_weight)[0]))
        return self
