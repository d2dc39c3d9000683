"""Ordinary and penalised least squares."""

import math
from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.data.row_by_row import row_by_row_streaming
from .._core.validation.arrays import as_array, check_same_length, check_weights, to_floats
from .._core.validation.constraints import ARRAY, BOOL, N_JOBS, NONE, SEED, check_parameters, integer, one_of, real
from .._core.validation.dask_input import is_dask
from .._core.validation.fitting import fitting
from .._core.validation.targets import check_targets
from ..base import RegressorMixin
from ._base import _LinearModel
from ._problem import Description, Problem, Solution


class _LeastSquares(RegressorMixin, _LinearModel):
    _constraints = {"fit_intercept": [BOOL], "copy_X": [BOOL], "positive": [BOOL], "tol": [real(0.0, math.inf)]}

    fit_intercept: bool
    positive: bool
    tol: float

    def _traits(self) -> Traits:
        return super()._traits()._replace(multi_output=True)

    def _problem(self, X: Any, y: Any, sample_weight: Any, describes: bool = False) -> tuple[Problem, bool]:
        """And whether y has one dimension."""
        known = vars(self).get
        options = bool(self.fit_intercept), bool(self.positive), describes, known("n_jobs")
        if is_dask(X):
            from ._chunked_squares import survey_with_gram  # which loads SciPy

            rows = self._chunked_rows(X, y, sample_weight)
            survey_with_gram(rows, bool(self.fit_intercept), known("feature_names_in_"))
            no_targets = np.empty((0, math.prod(shape := rows.census.target_shape)))
            return Problem(rows, no_targets, None, *options, known("feature_names_in_")), not shape
        matrix, y = self._rows(X, finite=False), check_targets(y)
        check_same_length(X=matrix.shape[0], y=len(y))
        weights = check_weights(sample_weight, len(y))
        return Problem(matrix, y.reshape(len(y), -1), weights, *options, known("feature_names_in_")), y.ndim == 1

    def _solve(self, problem: Problem, penalties: list[np.ndarray]) -> list[Solution]:
        from ._routes import solve  # which loads SciPy

        return solve(problem, penalties, self.tol, vars(self).get("max_iter"))

    def _keep(self, solution: Solution, dtype: np.dtype, is_flat: bool) -> None:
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
        problem, is_flat = self._problem(X, y, sample_weight, describes=not self.positive)
        (solution,) = self._solve(problem, [np.zeros(problem.Y.shape[1])])
        self._keep(solution, problem.dtype, is_flat)
        errors = _standard_errors(problem, solution.description)
        self.coef_std_errors_ = errors[0, :-1] if is_flat else errors[:, :-1]
        self.intercept_std_error_ = 0.0 if not self.fit_intercept else errors[0, -1] if is_flat else errors[:, -1]
        if solution.description is None:
            vars(self).pop("rank_", None)
            vars(self).pop("singular_", None)
        else:
            self.rank_ = solution.description.rank
            with np.errstate(over="ignore"):
                self.singular_ = solution.description.singular_values.astype(problem.dtype)
        return self


def _standard_errors(problem: Problem, description: Description | None) -> np.ndarray:
    """A row for each target, with the intercept's last."""
    n_rows = problem.weighing.n_positive
    if description is None or (n_free := n_rows - description.rank - problem.has_intercept) < 1:
        return np.full((problem.Y.shape[1], problem.X.shape[1] + 1), math.nan)
    return np.outer(description.residual_lengths / math.sqrt(n_free), description.deviations)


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

    def _keep_route(self, solution: Solution) -> None:
        self.solver_ = solution.method if self.solver == "auto" else self.solver
        self.n_iter_ = solution.n_iter
        if self.n_iter_ is None and self.solver in ("lsqr", "sag", "saga"):
            self.n_iter_ = np.ones(len(solution.intercepts), np.int32)

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """y may have a column for each target."""
        vars(self).update(vars(self._fit_together([self], X, y, sample_weight)[0]))
        return self

    def _fit_together(self, candidates: list[Any], X: Any, y: Any, sample_weight: Any = None) -> list[Any]:
        """A fitted model for each candidate, all from one summary of X."""
        for candidate in candidates:
            check_parameters(type(self).__name__, self._constraints, vars(candidate))
        (problem, is_flat), models = self._problem(X, y, sample_weight), []
        solutions = self._solve(problem, [candidate._alphas(problem.Y.shape[1]) for candidate in candidates])
        for candidate, solution in zip(candidates, solutions, strict=True):
            model = object.__new__(type(self))
            vars(model).update(vars(self), alpha=candidate.alpha)
            model._keep_route(solution)
            model._keep(solution, problem.dtype, is_flat)
            if problem.Y.shape[1] == 1:  # as in scikit-learn, even for a column
                model.coef_ = model.coef_.ravel()
            models.append(model)
        return models
