"""The linear support vector regressor."""

import math
from typing import Any, Self

import numpy as np

from ..._core.validation.arrays import FLOAT64, check_same_length
from ..._core.validation.constraints import one_of, real
from ..._core.validation.fitting import fitting
from ..._core.validation.targets import as_one_column, check_targets
from ...linear_model._base import _LinearRegressor
from .._weights import row_weights
from ._base import LINEAR_CONSTRAINTS, LinearMachine
from ._problem import Problem


class LinearSVR(_LinearRegressor, LinearMachine):
    """A linear regressor that ignores errors within `epsilon`, and by default counts larger ones by their size.

    Choose it when outliers in the targets would mislead least squares, or where there are too many rows for `SVR`. It
    minimises `sum(w ** 2) / 2 + C * sum(weight * loss(y - X @ w))`. The intercept is the weight of a constant column,
    so it is penalised too: centre targets that lie far from 0, or raise `intercept_scaling`.

    Parameters
    ----------
    epsilon : float, default=0.0
        The largest error that costs nothing, in the units of y. It must be at least 0.
    tol : float, default=1e-4
        The fit ends when the objective is within this share of its minimum, and usually much closer. Values under
        1e-11 count as that.
    C : float, default=1.0
        The weight of the loss against the penalty. It must be positive. A smaller value gives smaller coefficients.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
        The loss of an error `e` is `max(0, abs(e) - epsilon)`, or the square of that.
    fit_intercept : bool, default=True
        Whether to fit an intercept. Without one, a row of zeros is predicted as 0.
    intercept_scaling : float, default=1.0
        The value of the constant column. The larger it is, the less the intercept is penalised.
    dual : "auto" or bool, default="auto"
        A hint that has no effect, since the solver is chosen from the data. As in scikit-learn, False is refused
        unless the loss is squared.
    verbose : int, default=0
        If not 0, print the number of iterations.
    random_state : int, RandomState or None, default=None
        The seed of the order in which coordinate descent visits the rows, which changes the model only within `tol`.
        None is a fixed order.
    max_iter : int, default=1000
        The most iterations: sweeps of coordinate descent and Newton steps together. A fit that needs more stops with
        a `ConvergenceWarning`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The weight of each feature.
    intercept_ : ndarray of shape (1,)
        The constant in the predictions. It is 0.0 without `fit_intercept`.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had column names that are all strings.
    n_iter_ : int
        The number of iterations taken.

    See Also
    --------
    SVR : A support vector regressor with kernels, whose intercept is not penalised.
    LinearSVC : The same approach to classification.
    fastml.linear_model.Ridge : Least squares with the same penalty.
    fastml.linear_model.SGDRegressor : The same losses, for data that comes in batches or lies on Dask.

    Notes
    -----
    Wide data is solved by dual coordinate descent, and data with few columns, or on which descent is slow, by
    Newton's method, which does not mind their scales. The objective is liblinear's, so the model is scikit-learn's
    wherever that converges. `n_iter_` differs.

    References
    ----------
    Ho and Lin (2012). Large-scale linear support vector regression.

    Examples
    --------
    >>> from fastml.svm import LinearSVR
    >>> model = LinearSVR(C=10).fit([[0], [1], [2], [3], [4]], [1, 3, 50, 7, 9])
    >>> model.coef_.round(2), model.intercept_.round(2)
    (array([2.]), array([1.]))
    """

    _constraints = LINEAR_CONSTRAINTS | {
        "epsilon": [real(0, math.inf)],
        "loss": [one_of("epsilon_insensitive", "squared_epsilon_insensitive")],
    }

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: bool | str = "auto",
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
    ) -> None:
        self.epsilon = epsilon
        self.tol = tol
        self.C = C
        self.loss = loss
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.dual = dual
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the coefficients and the intercept.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows, which must be finite. Floats in C order, also in a memory-mapped file, and CSR rows of
            float64 are read where they lie. Anything else is copied.
        y : array-like of shape (n_samples,)
            The targets, which must be finite.
        sample_weight : float or array-like of shape (n_samples,), default=None
            A factor on each row's loss. A row whose weight is not positive takes no part.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._check_combination("l2")
        rows = self._read_rows(X)
        targets, epsilon = as_one_column(check_targets(y)).astype(FLOAT64, copy=False), float(self.epsilon)
        check_same_length(X=rows.count, y=len(targets))
        weights, is_squared = row_weights(sample_weight, rows.count), self.loss != "epsilon_insensitive"

        def problem_of(position: int) -> Problem:
            unit = float(np.maximum(abs(targets) - epsilon, 0) @ weights / weights.sum()) or 1.0
            return Problem(rows, targets - epsilon, targets + epsilon, float(self.C) * weights, is_squared, unit)

        coefficients, intercepts = self._solve(rows, problem_of, 1, "l2")
        self.coef_, self.intercept_ = coefficients[0], intercepts if self.fit_intercept else 0.0
        return self
