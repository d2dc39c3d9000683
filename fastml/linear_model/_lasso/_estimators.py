"""The Lasso and the elastic net for a given penalty."""

import math
from typing import Any, Self

import numpy as np

from ..._core.compat.bridge import Traits
from ..._core.compat.state import snapshot
from ..._core.parallel.blas import one_blas_thread
from ..._core.validation.constraints import ARRAY, BOOL, check_parameters, real
from ..._core.validation.fitting import fitting
from ..._core.warn import warn
from ._base import _CoordinateDescent, check_start, given_gram
from ._descent import Request
from ._fitting import make_objectives, solve, warn_unless_converged
from ._path import enet_path


class ElasticNet(_CoordinateDescent):
    """Least squares with both an L1 and an L2 penalty, which sets some coefficients to 0 and shrinks the others.

    It minimises `mean((y - X @ w - b)**2) / 2 + alpha * sum(l1_ratio * abs(w) + (1 - l1_ratio) * w**2 / 2)`. Choose it
    over `Lasso` when columns are strongly correlated: it keeps such a group together, where the Lasso picks one of
    them. The penalty depends on the columns' units, so scale them first.

    Parameters
    ----------
    alpha : float, default=1.0
        The strength of the penalty, at least 0. `ElasticNetCV` chooses it from the data.
    l1_ratio : float, default=0.5
        The L1 penalty's share, from 0 for ridge regression to 1 for the Lasso.
    fit_intercept : bool, default=True
        Whether to learn a constant term, which is not penalised. If False, the fit passes through the origin.
    precompute : bool or array-like of shape (n_features, n_features), default=False
        A bool is a hint that has no effect, since the Gram matrix is used wherever it is quicker. An array is the Gram
        matrix of X, which must then be centred if there is an intercept. One row of it is checked against X.
    max_iter : int, default=1000
        The most sweeps over one working set of columns. If the duality gap is then above the tolerance, a
        `ConvergenceWarning` is issued.
    copy_X : bool, default=True
        A hint that has no effect, since X is never modified.
    tol : float, default=1e-4
        Descent stops when the duality gap, which bounds the distance to the least objective, is at most `tol` times the
        variance of y, and no coefficient moves by more than `tol` times the largest.
    warm_start : bool, default=False
        Whether to start from the `coef_` of the previous fit.
    positive : bool, default=False
        Whether to constrain every coefficient to be at least 0. The intercept stays free.
    random_state : int or RandomState, default=None
        The source of the order of the columns, if `selection` is "random".
    selection : {"cyclic", "random"}, default="cyclic"
        Whether each sweep takes the columns in the same order, or shuffles them. Shuffling can be quicker when all
        the columns are strongly correlated.
    penalty_factor : array-like of shape (n_features,), default=None
        A factor on each column's penalty, used as it is given. 0 leaves a column unpenalised, which `positive` does not
        allow, and infinity keeps its coefficient at 0. None gives every column the factor 1.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The coefficients, with two dimensions for several targets. They are float32 if X was, and otherwise float64.
    sparse_coef_ : sparse matrix of shape (n_targets, n_features)
        The same coefficients in CSR format.
    intercept_ : float or ndarray of shape (n_targets,)
        The constant term, or 0.0 without `fit_intercept`.
    dual_gap_ : float or ndarray of shape (n_targets,)
        The duality gap at the end. The objective is at most this far above its minimum.
    n_iter_ : int or list of int
        The most sweeps that any working set took, for each target. It is 0 if the start was close enough.
    n_features_in_ : int
        The number of columns of X in the fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    ElasticNetCV : Chooses `alpha` and `l1_ratio` by cross-validation.
    Lasso : Has only the L1 penalty.
    enet_path : Gives the coefficients for many alphas.

    Notes
    -----
    It runs coordinate descent in float64, with Anderson acceleration and gap-safe screening. Tall data is reduced to
    its Gram matrix in one pass, so a memory-mapped file is read in blocks. On Dask each chunk sends such a matrix of
    n_features**2 numbers, which must fit in memory. Wide data is solved on a growing working set of columns, which is
    copied to memory, and every other column is checked against the result.

    A grid search over `alpha` and `l1_ratio` computes one Gram matrix for each fold. `penalty_factor` is an addition to
    scikit-learn's parameters.

    References
    ----------
    .. [1] H. Zou and T. Hastie, "Regularization and Variable Selection via the Elastic Net", Journal of the Royal
       Statistical Society B 67(2), 2005.

    Examples
    --------
    Two equal columns share their coefficient.

    >>> model = ElasticNet(alpha=1, tol=1e-8).fit([[-1, -1], [1, 1]], [-3, 3])
    >>> model.coef_.round(3)
    array([1., 1.])
    """

    _constraints = {
        **_CoordinateDescent._constraints,
        "alpha": [real(0.0, math.inf)],
        "l1_ratio": [real(0.0, 1.0, "[]")],
        "precompute": [BOOL, ARRAY],
        "warm_start": [BOOL],
    }
    _shared_parameters: tuple[str, ...] = ("alpha", "l1_ratio")

    path = staticmethod(enet_path)

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int | None = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        penalty_factor: Any = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.penalty_factor = penalty_factor

    def _traits(self) -> Traits:
        return super()._traits()._replace(multi_output=True)

    @property
    def sparse_coef_(self) -> Any:
        """The coefficients as a CSR matrix, with a row for each target."""
        from scipy.sparse import csr_matrix

        return csr_matrix(self._coefficients())

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Compute the coefficients that minimise half the mean squared error plus the penalty.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows, which must be finite. They may also be a memory-mapped file, or a Dask array or frame.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The targets. Each column is fitted separately.
        sample_weight : float or array-like of shape (n_samples,), default=None
            Each row's weight in the mean, at least 0. Only their ratios matter. None weighs all rows equally.
        check_input : bool, default=True
            A hint that has no effect, since the input is always checked.

        Returns
        -------
        self
            The fitted estimator.
        """
        vars(self).update(vars(self._fit_together([self], X, y, sample_weight)[0]))
        return self

    def _fit_together(self, candidates: list[Self], X: Any, y: Any, sample_weight: Any = None) -> list[Self]:
        """Return a fitted model for each candidate's penalty. They share the Gram matrix, but each starts afresh."""
        for candidate in candidates:
            check_parameters(type(self).__name__, self._constraints, vars(candidate))
            if candidate.alpha == 0:
                warn(
                    "With alpha=0, this algorithm does not converge well. You are advised to use the LinearRegression "
                    "estimator, which solves that problem directly."
                )
        backend = self._choose_backend(X, y, sample_weight, finite=False)
        settings = self._settings()
        data = backend.read_least_squares(settings.problem)
        shape = math.prod(data.target_shape), data.shape[1]
        is_warm = self.warm_start and hasattr(self, "coef_")
        starts = check_start(self.coef_, shape, "coef_")[:, None] if is_warm else [None] * shape[0]
        models = [snapshot(self, alpha=candidate.alpha, l1_ratio=candidate.l1_ratio) for candidate in candidates]
        with one_blas_thread, np.errstate(all="ignore"):  # descent looks for overflow in its results
            objectives = make_objectives(backend, data, settings, given_gram(self.precompute))
            targets = [(objective, slice(k, k + 1)) for objective in objectives for k in range(objective.n_targets)]
            for model in models:
                alphas = np.array([model.alpha], np.float64)
                tasks = [
                    (objective, Request(target, alphas, model.l1_ratio, start))
                    for (objective, target), start in zip(targets, starts, strict=True)
                ]
                model._set_solution(paths := solve(tasks), data)
                warn_unless_converged(paths)
        if data.target_shape == (1,) and self.fit_intercept:  # scikit-learn flattens only `coef_`
            for model in models:
                model.intercept_ = model.intercept_[None]
        return models


class Lasso(ElasticNet):
    """Least squares with an L1 penalty, which sets the coefficients of the less useful columns to exactly 0.

    It minimises `mean((y - X @ w - b)**2) / 2 + alpha * sum(abs(w))`. Choose it when only a few of many columns
    matter, or to find out which they are. The penalty depends on the columns' units, so scale them first.

    Parameters
    ----------
    alpha : float, default=1.0
        The strength of the penalty, at least 0. A larger one keeps fewer columns. `LassoCV` chooses it from the data.
    fit_intercept : bool, default=True
        Whether to learn a constant term, which is not penalised. If False, the fit passes through the origin.
    precompute : bool or array-like of shape (n_features, n_features), default=False
        A bool is a hint that has no effect, since the Gram matrix is used wherever it is quicker. An array is the Gram
        matrix of X, which must then be centred if there is an intercept. One row of it is checked against X.
    copy_X : bool, default=True
        A hint that has no effect, since X is never modified.
    max_iter : int, default=1000
        The most sweeps over one working set of columns. If the duality gap is then above the tolerance, a
        `ConvergenceWarning` is issued.
    tol : float, default=1e-4
        Descent stops when the duality gap, which bounds the distance to the least objective, is at most `tol` times the
        variance of y, and no coefficient moves by more than `tol` times the largest.
    warm_start : bool, default=False
        Whether to start from the `coef_` of the previous fit.
    positive : bool, default=False
        Whether to constrain every coefficient to be at least 0. The intercept stays free.
    random_state : int or RandomState, default=None
        The source of the order of the columns, if `selection` is "random".
    selection : {"cyclic", "random"}, default="cyclic"
        Whether each sweep takes the columns in the same order, or shuffles them. Shuffling can be quicker when all
        the columns are strongly correlated.
    penalty_factor : array-like of shape (n_features,), default=None
        A factor on each column's penalty, used as it is given. 0 leaves a column unpenalised, which `positive` does not
        allow, and infinity keeps its coefficient at 0. None gives every column the factor 1.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The coefficients, with two dimensions for several targets. They are float32 if X was, and otherwise float64.
    sparse_coef_ : sparse matrix of shape (n_targets, n_features)
        The same coefficients in CSR format.
    intercept_ : float or ndarray of shape (n_targets,)
        The constant term, or 0.0 without `fit_intercept`.
    dual_gap_ : float or ndarray of shape (n_targets,)
        The duality gap at the end. The objective is at most this far above its minimum.
    n_iter_ : int or list of int
        The most sweeps that any working set took, for each target. It is 0 if the start was close enough.
    n_features_in_ : int
        The number of columns of X in the fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    LassoCV : Chooses `alpha` by cross-validation.
    ElasticNet : Adds an L2 penalty, which suits correlated columns.
    lasso_path : Gives the coefficients for many alphas.

    Notes
    -----
    It runs coordinate descent in float64, with Anderson acceleration and gap-safe screening. Tall data is reduced to
    its Gram matrix in one pass, so a memory-mapped file is read in blocks. On Dask each chunk sends such a matrix of
    n_features**2 numbers, which must fit in memory. Wide data is solved on a growing working set of columns, which is
    copied to memory, and every other column is checked against the result.

    A grid search over `alpha` computes one Gram matrix for each fold. `penalty_factor` is an addition to scikit-learn's
    parameters.

    References
    ----------
    .. [1] R. Tibshirani, "Regression Shrinkage and Selection via the Lasso", Journal of the Royal Statistical Society B
       58(1), 1996.

    Examples
    --------
    Without a penalty, the coefficients would be 3 and 0.5.

    >>> X, y = [[-1, -1], [-1, 1], [1, -1], [1, 1]], [-3.5, -2.5, 2.5, 3.5]
    >>> Lasso(alpha=1).fit(X, y).coef_
    array([2., 0.])
    >>> Lasso(alpha=1, penalty_factor=[1, 0]).fit(X, y).coef_
    array([2. , 0.5])
    """

    _shared_parameters = ("alpha",)

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int | None = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        penalty_factor: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.penalty_factor = penalty_factor
        self.l1_ratio = 1.0
