"""Ordinary and penalised least squares."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.compat.state import snapshot
from .._core.data.row_by_row import row_by_row_streaming
from .._core.parallel.blas import one_blas_thread
from .._core.validation.arrays import as_array, to_floats
from .._core.validation.constraints import ARRAY, BOOL, N_JOBS, NONE, SEED, check_parameters, integer, one_of, real
from .._core.validation.fitting import fitting
from ..base import RegressorMixin
from ._base import _LinearModel
from ._data import TrainingData
from ._problem import Problem, Solution, Statistics


class _LeastSquares(RegressorMixin, _LinearModel):
    _constraints = {"fit_intercept": [BOOL], "copy_X": [BOOL], "positive": [BOOL], "tol": [real(0.0, math.inf)]}

    fit_intercept: bool
    positive: bool
    tol: float

    def _traits(self) -> Traits:
        return super()._traits()._replace(multi_output=True)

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
        data = backend.read_least_squares(problem)
        alphas = [penalty(math.prod(data.target_shape)) for penalty in penalties]
        with one_blas_thread, np.errstate(all="ignore"):  # each solver looks for overflow in its results
            return data, backend.solve_least_squares(problem, alphas)

    def _set_coefficients(self, solution: Solution, data: TrainingData) -> None:
        dtype, is_flat = data.dtype, not data.target_shape
        with np.errstate(over="ignore"):
            coefficients, intercepts = solution.coefficients.astype(dtype, "C"), solution.intercepts.astype(dtype)
        if not (np.isfinite(coefficients).all() and np.isfinite(intercepts).all()):
            raise ValueError(f"The coefficients are too large for {dtype}. Scale X up, or y down.")
        self.coef_ = coefficients[0] if is_flat else coefficients
        self.intercept_ = 0.0 if not self.fit_intercept else intercepts[0] if is_flat else intercepts

    @row_by_row_streaming
    def predict(self, X: Any) -> np.ndarray:
        """X @ coef_.T + intercept_."""
        scores = self._scores(X)
        return scores[:, 0] if np.ndim(self.coef_) == 1 else scores


class LinearRegression(_LeastSquares):
    """The coefficients with the least sum of squared errors. Of several that are as good, the shortest.

    Parameters
    ----------
    fit_intercept : bool, default=True
    copy_X : bool, default=True
        A hint. X is never changed.
    tol : float, default=1e-6
        For the iterative solver, which only large sparse X takes. It has no say in the rank.
    n_jobs : int, default=None
        Threads. None means all cores.
    positive : bool, default=False
        Whether to keep the coefficients at or above 0.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    coef_std_errors_, intercept_std_error_
        Shaped like those two. A weight counts as the inverse of its row's variance. They are NaN where no residual is
        left to judge by, with `positive`, and from the iterative solver.
    rank_, singular_
        Of centred X. Not set with `positive` or by the iterative solver.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = LinearRegression().fit([[0], [1], [2], [3]], [1, 2, 5, 6])
    >>> print(f"{model.coef_[0]:.2f} +- {model.coef_std_errors_[0]:.2f}")
    1.80 +- 0.28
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
        """y may have a column for each target."""
        data, (solution,) = self._solve(X, y, sample_weight, [np.zeros], wants_statistics=not self.positive)
        self._set_coefficients(solution, data)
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


class Ridge(_LeastSquares):
    """Least squares plus `alpha` times the sum of the squared coefficients, which steadies collinear columns.

    Parameters
    ----------
    alpha : float or array of shape (n_targets,), default=1.0
    fit_intercept : bool, default=True
    copy_X : bool, default=True
        A hint. X is never changed.
    max_iter : int, default=None
    tol : float, default=1e-4
        These two are for the iterative solver, which takes large sparse X, and wide X with `positive`.
    solver : str, default="auto"
        A hint, as is `random_state`. The route is chosen from X's shape and condition.
    positive : bool, default=False
        Whether to keep the coefficients at or above 0.
    random_state : int or RandomState, default=None

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    solver_ : str
        `solver`, as in scikit-learn. For "auto" it names the route: "cholesky", "svd", "sparse_cg" or "lbfgs".
    n_iter_ : ndarray of shape (n_targets,), or None
        A direct route gives None, or ones if `solver` is one whose iterations scikit-learn counts.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> Ridge(alpha=2).fit([[-1], [1]], [0, 4]).coef_
    array([1.])
    """

    _constraints = {
        **_LeastSquares._constraints,
        "alpha": [real(0.0, math.inf), ARRAY],
        "max_iter": [integer(1), NONE],
        "solver": [one_of("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs")],
        "random_state": SEED,
    }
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

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """y may have a column for each target."""
        vars(self).update(vars(self._fit_together([self], X, y, sample_weight)[0]))
        return self

    def _fit_together(self, candidates: list["Ridge"], X: Any, y: Any, sample_weight: Any = None) -> list[Self]:
        """Return a fitted model for each candidate's alpha, all sharing the passes over X."""
        for candidate in candidates:
            check_parameters(type(self).__name__, self._constraints, vars(candidate))
        data, solutions = self._solve(X, y, sample_weight, [candidate._alphas for candidate in candidates])
        models = [snapshot(self, alpha=candidate.alpha) for candidate in candidates]
        for model, solution in zip(models, solutions, strict=True):
            model._set_solver_attributes(solution)
            model._set_coefficients(solution, data)
            if len(solution.coefficients) == 1:  # as in scikit-learn, even where y is a column
                model.coef_ = model.coef_.ravel()
        return models
