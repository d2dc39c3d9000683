"""The Lasso and the elastic net with a penalty that is chosen by cross-validation."""

from typing import Any, Self

import numpy as np

from ..._core.parallel.blas import one_blas_thread
from ..._core.splitters import check_cv
from ..._core.validation.arrays import as_array, to_floats
from ..._core.validation.constraints import ARRAY, N_JOBS, real
from ..._core.validation.fitting import fitting
from .._data import Chunk
from .._tuning import route_fit_metadata, tuning_router
from ._base import _CoordinateDescent
from ._descent import Request
from ._fitting import alpha_grids, cross_validate, solve, warn_unless_converged
from ._folds import fold_batches
from ._path import PATH_CONSTRAINTS, enet_path, lasso_path


class _CrossValidatedDescent(_CoordinateDescent):
    _constraints = {
        **_CoordinateDescent._constraints,
        **PATH_CONSTRAINTS,
        "l1_ratio": [real(0.0, 1.0, "[]"), ARRAY],
        "n_jobs": N_JOBS,
    }

    eps: float
    alphas: Any
    cv: Any
    verbose: int

    def _l1_ratios(self) -> list[float]:
        ratios = to_floats(as_array(vars(self).get("l1_ratio", 1.0), "l1_ratio"), "l1_ratio")
        if ratios.ndim > 1 or not ratios.size or not ((ratios >= 0) & (ratios <= 1)).all():
            raise ValueError(f"l1_ratio must be a number from 0 to 1, or a list of them. Got {ratios.tolist()}.")
        return ratios.ravel().tolist()

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose the penalty whose mean test error over the folds is least, and fit all the rows with it.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows, which must be finite. They may also be a memory-mapped file, or a Dask array or frame.
        y : array-like of shape (n_samples,)
            The targets.
        sample_weight : float or array-like of shape (n_samples,), default=None
            Each row's weight, at least 0, in the fits and in its fold's error. None weighs all rows equally.
        **params : dict
            Metadata for the splitter, such as `groups`. It needs the setting `enable_metadata_routing`.

        Returns
        -------
        self
            The fitted estimator.
        """
        for_splitter, _ = route_fit_metadata(self, sample_weight, params)
        splitter, ratios = check_cv(self.cv), self._l1_ratios()
        data = self._choose_backend(X, y, sample_weight).read_regression()
        settings = self._settings()
        arguments = (data.X, data.y) if isinstance(data, Chunk) else (np.broadcast_to(0.0, data.shape), None)
        with one_blas_thread, np.errstate(all="ignore"):  # descent looks for overflow in its results
            whole, alphas, errors, unconverged = cross_validate(
                data,
                settings,
                lambda: fold_batches(splitter, data.shape[0], *arguments, **for_splitter),
                lambda objective: alpha_grids(objective, self.alphas, self.eps, ratios),
                ratios,
            )
            best_ratio, best_alpha = divmod(int(errors.mean(axis=2).argmin()), alphas.shape[1])
            paths = solve([(whole, Request(slice(0, 1), alphas[best_ratio, [best_alpha]], ratios[best_ratio]))])
            self._set_solution(paths, data)
        self.alpha_, self.mse_path_ = alphas[best_ratio, best_alpha], np.ascontiguousarray(errors).squeeze()
        self.alphas_ = alphas[0] if len(ratios) == 1 or ARRAY.accepts(self.alphas) else alphas
        if "l1_ratio" in vars(self):
            self.l1_ratio_ = np.float64(ratios[best_ratio])
        if self.verbose:
            _report(ratios, alphas, errors)
        warn_unless_converged([*paths, *unconverged])
        return self

    def get_metadata_routing(self) -> Any:
        """Return how `fit` uses metadata, and passes it on to the splitter. It needs scikit-learn.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRouter
            The estimator's own requests, and those of `cv`.
        """
        return tuning_router(self, self.cv)


def _report(l1_ratios: list[float], alphas: np.ndarray, errors: np.ndarray) -> None:
    for ratio, grid, by_alpha in zip(l1_ratios, alphas, errors, strict=True):
        for fold, own in enumerate(by_alpha.T):
            print(f"l1_ratio={ratio:g}, fold {fold}: least error {own.min():.6g} at alpha={grid[own.argmin()]:.6g}")


class LassoCV(_CrossValidatedDescent):
    """The Lasso, with the strength of its penalty chosen by cross-validation.

    It minimises `mean((y - X @ w - b)**2) / 2 + alpha * sum(abs(w))` for a sequence of alphas in each fold, and fits
    all the rows with the alpha whose test error is least. It is far quicker than a grid search over `Lasso`. The
    penalty depends on the columns' units, so scale them first.

    Parameters
    ----------
    eps : float, default=1e-3
        The ratio of the smallest alpha to the largest, if `alphas` is a count.
    alphas : int or array-like, default=100
        The alphas to try, or their number. A number gives a geometric sequence that starts from the least alpha at
        which every penalised coefficient is 0.
    fit_intercept : bool, default=True
        Whether to learn a constant term, which is not penalised. If False, the fit passes through the origin.
    precompute : "auto", bool or array-like of shape (n_features, n_features), default="auto"
        A hint that has no effect. Gram matrices are used wherever they are quicker, and each fold needs its own.
    max_iter : int, default=1000
        The most sweeps over one working set of columns. If the duality gap is then above the tolerance, a
        `ConvergenceWarning` is issued.
    tol : float, default=1e-4
        Descent stops when the duality gap, which bounds the distance to the least objective, is at most `tol` times the
        variance of y, and no coefficient moves by more than `tol` times the largest.
    copy_X : bool, default=True
        A hint that has no effect, since X is never modified.
    cv : int, splitter or iterable of (train, test), default=None
        The splits. An int is a number of consecutive folds, and None means 5.
    verbose : bool or int, default=False
        Whether to print each fold's best alpha and error.
    n_jobs : int, default=None
        The number of threads. None means all cores. The result does not depend on it.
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
    alphas_ : ndarray of shape (n_alphas,)
        The alphas that were tried, largest first.
    mse_path_ : ndarray of shape (n_alphas, n_folds)
        The mean squared error on each fold's test rows. Axes of length 1 are dropped.
    alpha_ : float
        The alpha with the least mean of those errors. A tie goes to the larger.
    coef_ : ndarray of shape (n_features,)
        The coefficients for that penalty, fitted on all the rows. They are float32 if X was, and otherwise float64.
    intercept_ : float
        The constant term, or 0.0 without `fit_intercept`.
    dual_gap_ : float
        The duality gap of that fit. Its objective is at most this far above the minimum.
    n_iter_ : int
        The most sweeps that any working set took in that fit.
    n_features_in_ : int
        The number of columns of X in the fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    Lasso : Fits one given alpha.
    ElasticNetCV : Adds an L2 penalty, which suits correlated columns.
    fastml.plot.coefficient_path : Draws the coefficients against alpha.

    Notes
    -----
    Each fold's path runs from the largest alpha down, and starts each solution from the last. On tall data, one pass
    gives a Gram matrix for each fold's test rows, and those give all the fits and errors. So it also takes a
    memory-mapped file or Dask input. Splits whose test rows overlap cost a pass each. On wide data, the folds share
    each product with X.

    `penalty_factor` is an addition to scikit-learn's parameters.

    References
    ----------
    .. [1] J. Friedman, T. Hastie and R. Tibshirani, "Regularization Paths for Generalized Linear Models via Coordinate
       Descent", Journal of Statistical Software 33(1), 2010.

    Examples
    --------
    >>> from fastml.datasets import load_diabetes
    >>> model = LassoCV(alphas=[0.01, 0.1, 1]).fit(*load_diabetes(return_X_y=True))
    >>> model.mse_path_.mean(axis=1).round()
    array([3851., 3009., 3000.])
    >>> float(model.alpha_)
    0.01
    """

    path = staticmethod(lasso_path)

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int | None = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Any = None,
        verbose: int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        penalty_factor: Any = None,
    ) -> None:
        self.eps = eps
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.copy_X = copy_X
        self.cv = cv
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.penalty_factor = penalty_factor


class ElasticNetCV(_CrossValidatedDescent):
    """The elastic net, with the strength and the mix of its penalty chosen by cross-validation.

    It minimises `mean((y - X @ w - b)**2) / 2 + alpha * sum(l1_ratio * abs(w) + (1 - l1_ratio) * w**2 / 2)` for each
    ratio and a sequence of alphas in each fold, and fits all the rows with the pair whose test error is least. Choose
    it over `LassoCV` when columns are strongly correlated. The penalty depends on their units, so scale them first.

    Parameters
    ----------
    l1_ratio : float or list of float, default=0.5
        The L1 penalty's share, from 0 to 1, or several shares to choose from, such as `[0.1, 0.5, 0.9, 1]`. With 0,
        `alphas` must be listed.
    eps : float, default=1e-3
        The ratio of the smallest alpha to the largest, if `alphas` is a count.
    alphas : int or array-like, default=100
        The alphas to try, or their number. A number gives a geometric sequence that starts from the least alpha at
        which every penalised coefficient is 0.
    fit_intercept : bool, default=True
        Whether to learn a constant term, which is not penalised. If False, the fit passes through the origin.
    precompute : "auto", bool or array-like of shape (n_features, n_features), default="auto"
        A hint that has no effect. Gram matrices are used wherever they are quicker, and each fold needs its own.
    max_iter : int, default=1000
        The most sweeps over one working set of columns. If the duality gap is then above the tolerance, a
        `ConvergenceWarning` is issued.
    tol : float, default=1e-4
        Descent stops when the duality gap, which bounds the distance to the least objective, is at most `tol` times the
        variance of y, and no coefficient moves by more than `tol` times the largest.
    cv : int, splitter or iterable of (train, test), default=None
        The splits. An int is a number of consecutive folds, and None means 5.
    copy_X : bool, default=True
        A hint that has no effect, since X is never modified.
    verbose : bool or int, default=0
        Whether to print each fold's best alpha and error.
    n_jobs : int, default=None
        The number of threads. None means all cores. The result does not depend on it.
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
    alphas_ : ndarray of shape (n_alphas,) or (n_l1_ratios, n_alphas)
        The alphas that were tried, largest first. Each ratio has its own if `alphas` is a count.
    mse_path_ : ndarray of shape (n_l1_ratios, n_alphas, n_folds)
        The mean squared error on each fold's test rows. Axes of length 1 are dropped.
    alpha_ : float
        The alpha with the least mean of those errors. A tie goes to the earlier ratio, and then to the larger alpha.
    l1_ratio_ : float
        The ratio that goes with it.
    coef_ : ndarray of shape (n_features,)
        The coefficients for that penalty, fitted on all the rows. They are float32 if X was, and otherwise float64.
    intercept_ : float
        The constant term, or 0.0 without `fit_intercept`.
    dual_gap_ : float
        The duality gap of that fit. Its objective is at most this far above the minimum.
    n_iter_ : int
        The most sweeps that any working set took in that fit.
    n_features_in_ : int
        The number of columns of X in the fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    ElasticNet : Fits one given penalty.
    LassoCV : Has only the L1 penalty.
    fastml.plot.coefficient_path : Draws the coefficients against alpha.

    Notes
    -----
    Each fold's path runs from the largest alpha down, and starts each solution from the last. On tall data, one pass
    gives a Gram matrix for each fold's test rows, and those give all the fits and errors. So it also takes a
    memory-mapped file or Dask input. Splits whose test rows overlap cost a pass each. On wide data, the folds share
    each product with X.

    `penalty_factor` is an addition to scikit-learn's parameters.

    References
    ----------
    .. [1] J. Friedman, T. Hastie and R. Tibshirani, "Regularization Paths for Generalized Linear Models via Coordinate
       Descent", Journal of Statistical Software 33(1), 2010.

    Examples
    --------
    >>> from fastml.datasets import load_diabetes
    >>> model = ElasticNetCV(l1_ratio=[0.5, 1]).fit(*load_diabetes(return_X_y=True))
    >>> model.mse_path_.shape, float(model.l1_ratio_)
    ((2, 100, 5), 1.0)
    """

    path = staticmethod(enet_path)

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int | None = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        penalty_factor: Any = None,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.eps = eps
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.cv = cv
        self.copy_X = copy_X
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.penalty_factor = penalty_factor
