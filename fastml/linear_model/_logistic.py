"""Logistic regression, by L-BFGS."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.class_weights import weights_by_class
from .._core.constraints import BOOL, N_JOBS, NONE, SEED, instance_of, integer, one_of, real
from .._core.fitting import fitting
from .._core.inputs import Matrix, check_weights
from .._core.lapack import one_blas_thread
from .._core.moments import column_moments
from .._core.targets import encode_labels, label_for_each_row
from .._core.warn import warn
from .._kernels.losses import Loss
from .._kernels.scores import Link
from ..exceptions import ConvergenceWarning
from ._base import _LinearClassifier
from ._goal import Goal, errors_of

_LEAST_SPREAD = 1e-8  # of a column's mean, so that its rounding is not blown up into a feature
_NEWTON_MARGIN = 10  # the solvers that users name instead of "lbfgs" end well inside their `tol`


class _Objective(NamedTuple):
    """The mean loss plus the penalty. A model is a row for each score, with any intercept last."""

    X: Matrix
    goal: Goal
    penalties: np.ndarray  # for each column of a model
    n_jobs: int | None

    def at(self, model: np.ndarray) -> tuple[float, np.ndarray]:
        d = self.X.shape[1]
        errors = errors_of(self.X, self.goal, model[:, :d], model[:, d:].sum(axis=1), n_jobs=self.n_jobs)
        loss, _, weight = errors.totals[0]
        gradient = model * self.penalties
        penalty = np.einsum("ij,ij", gradient, model) / 2
        gradient[:, :d] += errors.gradient / weight
        gradient[:, d:] += errors.slopes[:, None] / weight
        return loss / weight + penalty, gradient


class _Standardised:
    """Coordinates in which every column has mean 0 and about the same curvature."""

    def __init__(self, objective: _Objective) -> None:
        moments, n_intercepts = column_moments(objective.X, objective.goal.weights), len(objective.penalties)
        n_intercepts -= len(moments.mean)
        self.means = np.append(moments.mean * n_intercepts, np.zeros(n_intercepts))
        spreads = np.append(np.hypot(moments.deviation, moments.mean * (_LEAST_SPREAD if n_intercepts else 1)), 1)
        scales = np.hypot(spreads[: len(self.means)], 2 * np.sqrt(objective.penalties))
        self.scales = np.where(scales > 0, scales, 1)

    def from_model(self, model: np.ndarray) -> np.ndarray:
        point = model.copy("F")
        point[:, -1] += model @ self.means
        return point * self.scales

    def to_model(self, point: np.ndarray) -> np.ndarray:
        model = point / self.scales
        model[:, -1] -= model @ self.means
        return model

    def slope(self, gradient: np.ndarray) -> np.ndarray:
        return (gradient - gradient[:, -1:] * self.means) / self.scales


class LogisticRegression(_LinearClassifier):
    """Class probabilities from linear scores, fitted by maximum likelihood. Several classes are multinomial.

    Parameters
    ----------
    penalty : {"l2", None}, optional
        The older way to choose the penalty. "l1" and "elasticnet" are refused.
    C : float, default=1.0
        The inverse strength of the L2 penalty. Infinity means none.
    l1_ratio : float, default=0.0
        Anything above 0 is refused.
    dual : bool, default=False
        A hint, as is `random_state`.
    tol : float, default=1e-4
        The largest entry of the gradient at which to stop.
    fit_intercept : bool, default=True
    intercept_scaling : float, default=1
        With "liblinear" and two classes, the intercept divided by this is penalised like a coefficient.
    class_weight : dict or "balanced", default=None
    random_state : int or RandomState, default=None
    solver : str, default="lbfgs"
        It is always L-BFGS. "lbfgs" takes scikit-learn's steps. Any other of its names takes them in standardised
        coordinates, which needs far fewer on unscaled data.
    max_iter : int, default=100
    verbose : int, default=0
    warm_start : bool, default=False
    n_jobs : int, default=None
        Threads. None means all cores.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features) for two classes, or (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    n_iter_ : ndarray of shape (1,)
    classes_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = LogisticRegression().fit([[-2], [-1], [1], [2]], ["no", "no", "yes", "yes"])
    >>> model.predict_proba([[0], [3]]).round(2)
    array([[0.5 , 0.5 ],
           [0.05, 0.95]])
    """

    _constraints = {
        "penalty": [one_of("l1", "l2", "elasticnet", "deprecated"), NONE],
        "C": [real(0.0, math.inf, "(]")],
        "l1_ratio": [real(0.0, 1.0, "[]"), NONE],
        "dual": [BOOL],
        "tol": [real(0.0, math.inf)],
        "fit_intercept": [BOOL],
        "intercept_scaling": [real(0.0, math.inf, "()")],
        "class_weight": [instance_of(dict), one_of("balanced"), NONE],
        "random_state": SEED,
        "solver": [one_of("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")],
        "max_iter": [integer(0)],
        "verbose": [integer(0), BOOL],
        "warm_start": [BOOL],
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the most likely coefficients, less the penalty."""
        is_penalised = self.penalty is not None and math.inf > self.C
        if is_penalised and (self.penalty in ("l1", "elasticnet") or (self.penalty == "deprecated" and self.l1_ratio)):
            raise ValueError(
                "L1 and elastic-net penalties are not supported by fastml's LogisticRegression. Leave l1_ratio at 0, "
                "or use SGDClassifier(loss='log_loss'), which has both."
            )
        matrix = self._training_matrix(X, n_jobs=self.n_jobs)
        (n_rows, d), goal = matrix.shape, self._goal(y, sample_weight, matrix.shape[0])
        strength = 1 / (self.C * (n_rows if goal.weights is None else goal.weights.sum())) if is_penalised else 0.0
        start = self._start(d)
        penalties = np.full(start.shape[1], strength)
        penalties[d:] *= (self.solver == "liblinear" and len(start) == 1) / self.intercept_scaling**2
        with one_blas_thread, np.errstate(all="ignore"):
            model = self._minimise(_Objective(matrix, goal, penalties, self.n_jobs), start).astype(matrix.dtype)
        self.coef_, self.intercept_ = model[:, :d].copy(), model[:, d:].sum(axis=1)
        return self

    def _goal(self, y: Any, sample_weight: Any, n_rows: int) -> Goal:
        classes, codes = encode_labels(label_for_each_row(y, n_rows))
        self._learn_classes(classes)
        weights = check_weights(sample_weight, n_rows)
        if self.class_weight is not None:
            by_class = weights_by_class(self.class_weight, classes, codes, weights)
            weights = check_weights(by_class[codes] * (1 if weights is None else weights), n_rows)
        return Goal(Loss.CROSS_ENTROPY, codes.astype(np.float64)[:, None], weights)

    def _start(self, d: int) -> np.ndarray:
        n_scores = len(self.classes_) if len(self.classes_) > 2 else 1
        start = np.zeros((n_scores, d + bool(self.fit_intercept)), order="F")
        if self.warm_start and hasattr(self, "coef_"):
            if (earlier := self._coefficients()).shape != (n_scores, d):
                raise ValueError(
                    f"warm_start has coefficients of shape {earlier.shape}, but this data's classes and features need "
                    f"{(n_scores, d)}."
                )
            start[:, :d], start[:, d:] = earlier, self._intercepts(n_scores)[:, None]
        return start

    def _minimise(self, objective: _Objective, start: np.ndarray) -> np.ndarray:
        from scipy.optimize import minimize

        space = None if self.solver == "lbfgs" else _Standardised(objective)
        if space and self.max_iter == 0:  # SciPy would take a step even so, as scikit-learn's "lbfgs" does
            self.n_iter_ = np.zeros(1, np.int32)
            return start
        aim = self.tol / _NEWTON_MARGIN if space else self.tol

        def model_at(flat: np.ndarray) -> np.ndarray:
            point = flat.reshape(start.shape, order="F")
            return space.to_model(point) if space else point

        def evaluate(flat: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = objective.at(model_at(flat))
            return value, (space.slope(gradient) if space else gradient).ravel("F")

        def report(intermediate_result: Any) -> None:
            print(f"objective {intermediate_result.fun:.8g}")

        found = minimize(
            evaluate,
            (space.from_model(start) if space else start).ravel("F"),
            method="L-BFGS-B",
            jac=True,
            callback=report if self.verbose else None,
            options={"maxiter": self.max_iter, "maxls": 50, "gtol": aim, "ftol": 64 * np.finfo(float).eps},
        )
        if not np.isfinite(found.x).all():
            raise ValueError("The loss overflowed. Scale the features first, for instance with StandardScaler.")
        self.n_iter_ = np.array([min(found.nit, self.max_iter)], np.int32)
        if found.status and not abs(found.jac).max() <= self.tol:
            warn(
                f"lbfgs failed to converge after {self.n_iter_[0]} iteration(s): {found.message}. Scale the features, "
                f"for instance with StandardScaler, or raise max_iter={self.max_iter}.",
                ConvergenceWarning,
            )
        return model_at(found.x)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, in the order of `classes_`."""
        return self._scores(X, Link.SOFTMAX)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Their logarithms, which stay finite where a probability rounds to 0."""
        return self._scores(X, Link.LOG_SOFTMAX)
