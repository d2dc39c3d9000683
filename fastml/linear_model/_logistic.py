"""Logistic regression, by L-BFGS and, where that falls short, Newton's method."""

import math
from typing import Any, Self

import numpy as np

from .._core.data.row_by_row import row_by_row_streaming
from .._core.parallel.blas import one_blas_thread
from .._core.parallel.machine import threads_for
from .._core.validation.arrays import FLOAT64
from .._core.validation.constraints import BOOL, N_JOBS, NONE, SEED, instance_of, integer, one_of, real
from .._core.validation.fitting import fitting
from .._core.warn import warn
from .._kernels.linear.scores import Link
from ..exceptions import ConvergenceWarning
from ._base import _LinearClassifier
from ._cross_entropy import Minimum, Objective, minimise_standardised, minimise_unscaled
from ._data import TrainingData, resolve_class_weights

_DEFAULT_MAX_ITER = 100  # a lower limit asks for an early stop, so further searches get only what is left of it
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
    """A linear classifier that models class probabilities, fitted by penalised maximum likelihood.

    Two classes take the logistic function of one linear score, and more take the softmax of a score each. Choose it as
    a first classifier, for sparse text, or when you need probabilities and coefficients that can be read. It minimises
    `C` times the summed cross-entropy, plus `l1_ratio * ||w||_1 + (1 - l1_ratio) * ||w||**2 / 2`.

    Parameters
    ----------
    penalty : {"l1", "l2", "elasticnet", "deprecated"} or None, default="deprecated"
        The older way to choose the penalty. The default and "elasticnet" follow `l1_ratio`. "l1" and "l2" override
        `l1_ratio`, and None overrides `C`, with a warning if they conflict.
    C : float, default=1.0
        The inverse strength of the penalty. Smaller values shrink the coefficients more, and infinity means no penalty.
    l1_ratio : float or None, default=0.0
        The share of the penalty that is L1, from 0 to 1. L1 sets some coefficients to exactly 0. The rest of the
        penalty is L2, and None means 0.
    dual : bool, default=False
        A hint that has no effect. The primal problem is always the one solved.
    tol : float, default=1e-4
        L-BFGS stops when no entry of the gradient is larger than this, or a tenth of it in standardised coordinates.
        The fit goes on unless the gradient is also small once the columns are decorrelated.
    fit_intercept : bool, default=True
        Whether to add a constant term to each score.
    intercept_scaling : float, default=1
        With `solver="liblinear"` and two classes, the intercept divided by this is penalised like a coefficient.
        Otherwise the intercept is not penalised, and this has no effect.
    class_weight : dict or "balanced", default=None
        A factor on the weight of each class's rows. A dict maps labels to factors, and a class that it leaves out gets
        1. "balanced" gives every class the same total weight.
    random_state : int or RandomState, default=None
        A hint that has no effect, since the fit is not random.
    solver : {"lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"}, default="lbfgs"
        Every name takes every penalty. Without L1, "lbfgs" takes the same steps as scikit-learn, and "liblinear" and
        the Newton solvers take Newton's steps for two classes and up to 128 dense columns. Every other case runs L-BFGS
        in standardised coordinates, which needs far fewer steps on unscaled data.
    max_iter : int, default=100
        The most iterations. One is a step, or up to ten of L-BFGS for "liblinear" and the Newton solvers. From 100 up,
        each further search that ill-conditioned columns need gets as many again. A fit that has not converged by then
        gives a `ConvergenceWarning`.
    verbose : int, default=0
        Any positive value prints the objective after each iteration.
    warm_start : bool, default=False
        Whether `fit` starts from the current coefficients instead of zeros.
    n_jobs : int, default=None
        The number of threads that share each pass over X. None means all cores. The result does not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The coefficients of each class's score. Two classes have one row, for the log-odds of `classes_[1]`. They are
        float32 if X was, unless rounding them would change the probabilities.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The constant term of each score, or zeros without `fit_intercept`.
    n_iter_ : ndarray of shape (1,)
        The number of iterations that were run, counted up to `max_iter`.
    n_features_in_ : int
        The number of columns of X in the fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    SGDClassifier : With `loss="log_loss"`, a logistic model that learns batch by batch.
    Perceptron : A linear classifier that learns only from its mistakes.

    Notes
    -----
    A step costs about one pass over X, which gives the loss and its gradient together in float64. An L1 penalty is
    handled one orthant at a time, so its zeros are exact. Unlike in scikit-learn, every solver takes every penalty and
    any number of classes.

    On ill-conditioned columns, such as Unix times, L-BFGS stalls far from the optimum. The fit detects that, and goes
    on in decorrelated coordinates or, with up to 1,024 coefficients, by Newton's method.

    A memory-mapped file is read in blocks. On Dask, each evaluation of the loss is one round of tasks, so persist the
    data first.

    References
    ----------
    .. [1] D. C. Liu and J. Nocedal, "On the limited memory BFGS method for large scale optimization", Mathematical
       Programming 45, 1989.
    .. [2] G. Andrew and J. Gao, "Scalable training of L1-regularized log-linear models", ICML 2007.

    Examples
    --------
    >>> model = LogisticRegression().fit([[-2], [-1], [1], [2]], ["no", "no", "yes", "yes"])
    >>> model.predict_proba([[0], [3]]).round(2)
    array([[0.5 , 0.5 ],
           [0.05, 0.95]])

    An L1 penalty drops the second column.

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
        """Find the coefficients that minimise the cross-entropy plus the penalty.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows, which must be finite. They may also be a memory-mapped file, or a Dask array or frame.
        y : array-like of shape (n_samples,)
            The class labels, as whole numbers or text. There must be at least two classes.
        sample_weight : float or array-like of shape (n_samples,), default=None
            A factor of at least 0 on each row's loss. None gives every row the weight 1. It is multiplied by
            `class_weight`.

        Returns
        -------
        self
            The fitted estimator.
        """
        from ._refinement import survives_rounding  # which loads SciPy

        C, l1_share = self._penalty()
        data, total_weight = self._read(X, y, sample_weight)
        d = data.shape[1]
        start, is_liblinear = self._initial_model(d), self.solver == "liblinear"
        strength, penalises_intercept = 1 / (C * total_weight), is_liblinear and len(start) == 1
        l1, l2 = (np.full(start.shape[1], strength * share) for share in (l1_share, 1 - l1_share))
        l1[d:] *= penalises_intercept / self.intercept_scaling
        l2[d:] *= penalises_intercept / self.intercept_scaling**2
        with one_blas_thread, threads_for(data.n_jobs), np.errstate(all="ignore"):
            objective = Objective(data.for_many_gradients(len(start)), total_weight, l1, l2)
            model = self._minimise(objective, start)
            if data.dtype != FLOAT64 and not is_liblinear and survives_rounding(objective, model, data.dtype):
                model = model.astype(data.dtype)  # as in scikit-learn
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

    def _search(self, objective: Objective, start: np.ndarray) -> Minimum:
        """Run the first search, which `solver` chooses."""
        from ._newton import minimise_by_cholesky, suits_cholesky

        tol, verbose, n_done = self.tol / _NEWTON_MARGIN, bool(self.verbose), 0
        if self.solver == "lbfgs" and not objective.l1.any():
            return minimise_unscaled(objective, start, self.tol, self.max_iter, verbose)
        if self.solver in _NEWTON_SOLVERS and suits_cholesky(objective, start):
            if (first := minimise_by_cholesky(objective, start, tol, self.max_iter, verbose)).error <= tol:
                return first
            start, n_done = first.model, first.n_iter
        n_steps = _MAX_STEPS_PER_NEWTON if self.solver in _NEWTON_SOLVERS else 1
        minimum = minimise_standardised(objective, start, tol, self.max_iter - n_done, verbose, n_steps)
        return minimum._replace(n_iter=n_done + minimum.n_iter)

    def _minimise(self, objective: Objective, start: np.ndarray) -> np.ndarray:
        from ._refinement import refine

        max_iter, verbose, minimum = self.max_iter, bool(self.verbose), self._search(objective, start)
        if not np.isfinite(minimum.model).all():
            return minimum.model
        has_stopped, has_converged = minimum.n_iter < max_iter or minimum.error <= self.tol, False
        n_more = max_iter if max_iter >= _DEFAULT_MAX_ITER else max_iter - minimum.n_iter
        if has_stopped or n_more:
            minimum, has_converged = refine(objective, minimum, has_stopped, self.tol, n_more, verbose)
        self.n_iter_ = np.array([min(minimum.n_iter, max_iter)], np.int32)
        if not has_converged:
            advice = "Increase the number of iterations (max_iter)" if minimum.n_iter >= max_iter else "Raise tol"
            opening = _CONVERGENCE_MESSAGES[self.solver].format(self.n_iter_[0])
            warn(
                f"{opening}. After {minimum.n_iter} iteration(s) the gradient is not within tol={self.tol} in "
                f"every direction. {advice}, remove collinear columns, or scale the features, for instance with "
                "StandardScaler.",
                ConvergenceWarning,
            )
        return minimum.model

    @row_by_row_streaming
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each class for each row.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Rows with the columns that the model was fitted on. A memory-mapped file is read in blocks, and Dask input
            gives a lazy Dask array.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`. Each row sums to 1.
        """
        return self._scores(X, Link.SOFTMAX)

    @row_by_row_streaming
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the natural logarithm of each class's probability for each row.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Rows with the columns that the model was fitted on. A memory-mapped file is read in blocks, and Dask input
            gives a lazy Dask array.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The logarithms, in the order of `classes_`. They stay finite where a probability would round to 0.
        """
        return self._scores(X, Link.LOG_SOFTMAX)
