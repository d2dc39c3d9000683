"""Logistic regression, by L-BFGS."""

import math
from typing import Any, Self

import numpy as np

from .._core.data.row_by_row import row_by_row_streaming
from .._core.parallel.blas import one_blas_thread
from .._core.validation.arrays import FLOAT64
from .._core.validation.constraints import BOOL, N_JOBS, NONE, SEED, instance_of, integer, one_of, real
from .._core.validation.fitting import fitting
from .._core.warn import warn
from .._kernels.linear.scores import Link
from ..exceptions import ConvergenceWarning
from ._base import _LinearClassifier
from ._cross_entropy import Objective, minimise_standardised, minimise_unscaled
from ._data import TrainingData, resolve_class_weights

_NEWTON_MARGIN = 10  # the solvers that users name instead of "lbfgs" end well inside their `tol`
_NEWTON_SOLVERS = ("liblinear", "newton-cg", "newton-cholesky")
# One iteration of those solvers is a whole inner solve, and users choose `max_iter` with that in mind.
_MAX_STEPS_PER_NEWTON = 10
_CONVERGENCE_MESSAGES = {  # how each solver's warning begins in scikit-learn, since users' filters match that
    "lbfgs": "lbfgs failed to converge",
    "liblinear": "Liblinear failed to converge, increase the number of iterations",
    "newton-cg": "newton-cg failed to converge",
    "newton-cholesky": "Newton solver did not converge after {} iterations",
    "sag": "The max_iter was reached which means the coef_ did not converge",
    "saga": "The max_iter was reached which means the coef_ did not converge",
}


class LogisticRegression(_LinearClassifier):
    """Class probabilities from linear scores, fitted by maximum likelihood. Several classes are multinomial.

    Parameters
    ----------
    penalty : {"l1", "l2", "elasticnet", None}, optional
        The older way to choose the penalty. "l1" and "l2" override `l1_ratio`, and None overrides `C`.
    C : float, default=1.0
        The inverse strength of the penalty. Infinity means none.
    l1_ratio : float, default=0.0
        The share of the penalty that is L1, which sets coefficients to exactly 0. The rest is L2.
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
        It is always L-BFGS, and every name takes every penalty. Without L1, "lbfgs" takes scikit-learn's steps.
        Otherwise they are taken in standardised coordinates, which needs far fewer on unscaled data.
    max_iter : int, default=100
        An iteration is one step, or up to ten for "liblinear" and the Newton solvers.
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
    >>> LogisticRegression(l1_ratio=1).fit([[-2, 1], [-1, 0], [1, 1], [2, 1]], [0, 0, 1, 1]).coef_.round(2)
    array([[1.01, 0.  ]])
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
        "solver": [one_of(*_CONVERGENCE_MESSAGES)],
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
        C, l1_share = self._penalty()
        data, total_weight = self._read(X, y, sample_weight)
        d = data.shape[1]
        start, is_liblinear = self._initial_model(d), self.solver == "liblinear"
        strength, penalises_intercept = 1 / (C * total_weight), is_liblinear and len(start) == 1
        l1, l2 = (np.full(start.shape[1], strength * share) for share in (l1_share, 1 - l1_share))
        l1[d:] *= penalises_intercept / self.intercept_scaling
        l2[d:] *= penalises_intercept / self.intercept_scaling**2
        with one_blas_thread, np.errstate(all="ignore"):
            model = self._minimise(Objective(data, l1, l2), start)
            model = model.astype(FLOAT64 if is_liblinear else data.dtype)  # as in scikit-learn
        if not np.isfinite(model).all():
            raise ValueError(
                "Floating-point under-/overflow: the coefficients are not finite. Scale the features, for instance "
                "with StandardScaler. With warm_start, check coef_ and intercept_ too."
            )
        self.coef_, self.intercept_ = model[:, :d].copy(), model[:, d:].sum(axis=1)
        return self

    def _penalty(self) -> tuple[float, float]:
        """Return C and the share of L1, with a warning for any value that `penalty` overrides."""
        penalty, ratio = self.penalty, self.l1_ratio
        if penalty == "elasticnet" and ratio is None:
            raise ValueError("l1_ratio must be specified when penalty is elasticnet.")
        if penalty in ("deprecated", "elasticnet"):
            return float(self.C), float(ratio or 0)
        share = float(penalty == "l1")
        if ratio is not None and 0 < ratio < 1:
            warn(f"l1_ratio parameter is only used when penalty is 'elasticnet'. Got (penalty={penalty}).")
        elif penalty is not None and ratio not in (None, share):
            warn(f"Inconsistent values: penalty={penalty} with l1_ratio={ratio}. Pass l1_ratio={share:g} alone.")
        if penalty is None and self.C not in (1, math.inf):
            warn(f"Setting penalty=None will ignore the C that was given, {self.C}.")
        return math.inf if penalty is None else float(self.C), share

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[TrainingData, float]:
        """Learn the classes. Return the data with the class weights applied, and its total weight."""
        data = self._choose_backend(X, y, sample_weight).read_classification(self._learn_classes)
        if self.class_weight is None:
            return data.with_class_weights(None)
        return data.with_class_weights(resolve_class_weights(self.class_weight, self.classes_, data, weighted=True))

    def _initial_model(self, d: int) -> np.ndarray:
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

    def _minimise(self, objective: Objective, start: np.ndarray) -> np.ndarray:
        max_iter, verbose = self.max_iter, bool(self.verbose)
        if self.solver == "lbfgs" and not objective.l1.any():
            minimum = minimise_unscaled(objective, start, self.tol, max_iter, verbose)
        else:
            n_steps = _MAX_STEPS_PER_NEWTON if self.solver in _NEWTON_SOLVERS else 1
            minimum = minimise_standardised(objective, start, self.tol / _NEWTON_MARGIN, max_iter, verbose, n_steps)
        self.n_iter_ = np.array([minimum.n_iter], np.int32)
        if not (minimum.has_converged or minimum.max_gradient <= self.tol) and np.isfinite(minimum.model).all():
            advice = "Increase the number of iterations (max_iter)" if minimum.n_iter == self.max_iter else "Raise tol"
            opening = _CONVERGENCE_MESSAGES[self.solver].format(minimum.n_iter)
            warn(
                f"{opening}. After {minimum.n_iter} iteration(s) of L-BFGS the gradient is {minimum.max_gradient:.2g}, "
                f"and tol={self.tol}. {advice}, or scale the features, for instance with StandardScaler.",
                ConvergenceWarning,
            )
        return minimum.model

    @row_by_row_streaming
    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, in the order of `classes_`."""
        return self._scores(X, Link.SOFTMAX)

    @row_by_row_streaming
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Their logarithms, which stay finite where a probability rounds to 0."""
        return self._scores(X, Link.LOG_SOFTMAX)
