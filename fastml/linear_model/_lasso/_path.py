"""The coefficients of the Lasso and the elastic net for a sequence of alphas."""

import math
from typing import Any

import numpy as np

from ..._core.validation.constraints import ARRAY, BOOL, NONE, constrained, integer, one_of, real
from ._base import _CoordinateDescent

PATH_CONSTRAINTS = {
    "eps": [real(0.0, math.inf, "()")],
    "alphas": [integer(1), ARRAY],
    "precompute": [one_of("auto"), BOOL, ARRAY],
    "verbose": [integer(0), BOOL],
}
_CONSTRAINTS = {
    **_CoordinateDescent._constraints,
    **PATH_CONSTRAINTS,
    "alphas": [integer(1), ARRAY, NONE, one_of("warn")],
    "n_alphas": [integer(1), one_of("deprecated")],
    "Xy": [ARRAY, NONE],
    "coef_init": [ARRAY, NONE],
    "return_n_iter": [BOOL],
}
_DESCENT_DEFAULTS = {"tol": 1e-4, "max_iter": 1000, "selection": "cyclic", "random_state": None}


@constrained(l1_ratio=[real(0.0, 1.0, "[]")], check_input=[BOOL], **_CONSTRAINTS)
def enet_path(
    X: Any,
    y: Any,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    n_alphas: int | str = "deprecated",
    alphas: Any = "warn",
    precompute: Any = "auto",
    Xy: Any = None,
    copy_X: bool = True,
    coef_init: Any = None,
    verbose: int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    check_input: bool = True,
    penalty_factor: Any = None,
    **params: Any,
) -> tuple[Any, ...]:
    """Compute the elastic net's coefficients for a decreasing sequence of alphas, starting each from the last.

    Each minimises `mean((y - X @ w)**2) / 2 + alpha * sum(l1_ratio * abs(w) + (1 - l1_ratio) * w**2 / 2)`. There is no
    intercept, so centre X and y first.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The rows, which must be finite. They may also be a memory-mapped file, or a Dask array or frame.
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
        The targets. Several are fitted together, so that they all keep the same columns: `abs(w)` is then the Euclidean
        norm of a column's coefficients.
    l1_ratio : float, default=0.5
        The L1 penalty's share, from 0 to 1. With 0, `alphas` must be listed.
    eps : float, default=1e-3
        The ratio of the smallest alpha to the largest, if `alphas` is a count.
    n_alphas : int, default="deprecated"
        An older name for a count in `alphas`.
    alphas : int or array-like, default="warn"
        The alphas, or their number. A number gives a geometric sequence that starts from the least alpha at which every
        penalised coefficient is 0. The default and None mean 100.
    precompute : "auto", bool or array-like of shape (n_features, n_features), default="auto"
        An array is `X.T @ X`, of which one row is checked against X. Any other value is a hint that has no effect,
        since the Gram matrix is used wherever it is quicker.
    Xy : array-like of shape (n_features,) or (n_features, n_targets), default=None
        A hint that has no effect, since `X.T @ y` is always computed.
    copy_X : bool, default=True
        A hint that has no effect, since X is never modified.
    coef_init : array-like of shape (n_features,) or (n_targets, n_features), default=None
        The coefficients from which the first alpha starts. None means zeros.
    verbose : bool or int, default=False
        Whether to print a line about each solution.
    return_n_iter : bool, default=False
        Whether to return the numbers of sweeps too.
    positive : bool, default=False
        Whether to constrain every coefficient to be at least 0. It needs a y of one dimension.
    check_input : bool, default=True
        A hint that has no effect, since the input is always checked.
    penalty_factor : array-like of shape (n_features,), default=None
        A factor on each column's penalty, used as it is given. 0 leaves a column unpenalised, which `positive` does not
        allow, and infinity keeps its coefficient at 0. None gives every column the factor 1.
    **params : dict
        `tol`, `max_iter`, `selection` and `random_state`, which mean what they do in `ElasticNet`, and `sample_weight`,
        which gives each row's weight in the mean. `do_screening` is a hint that has no effect.

    Returns
    -------
    alphas : ndarray of shape (n_alphas,)
        The alphas, largest first.
    coefs : ndarray of shape (n_features, n_alphas) or (n_targets, n_features, n_alphas)
        The coefficients for each. They are float32 if X was, and otherwise float64.
    dual_gaps : ndarray of shape (n_alphas,)
        The duality gap of each solution, which bounds how far its objective is above the minimum.
    n_iters : list of int
        The most sweeps that any working set took for each. It is returned only with `return_n_iter`.

    See Also
    --------
    lasso_path : The same with only the L1 penalty.
    ElasticNetCV : Chooses a point of the path by cross-validation.

    Examples
    --------
    >>> alphas, coefs, gaps = enet_path([[-1], [1]], [-3, 3], alphas=[6, 2])
    >>> coefs
    array([[0., 1.]])
    """
    if unknown := params.keys() - {*_DESCENT_DEFAULTS, "sample_weight", "do_screening"}:
        raise ValueError(f"Unexpected parameters in params: {sorted(unknown)}.")
    if alphas is None or isinstance(alphas, str):
        alphas = 100 if isinstance(n_alphas, str) else n_alphas
    model = _CoordinateDescent()
    vars(model).update(
        _DESCENT_DEFAULTS | params, fit_intercept=False, positive=positive, penalty_factor=penalty_factor
    )
    weights = params.get("sample_weight")
    grid, path, data = model._compute_path(X, y, weights, l1_ratio, alphas, eps, precompute, coef_init)
    coefficients = np.moveaxis(path.all_coefficients(data.shape[1]), 0, -1).astype(data.dtype, "C")
    if verbose:
        for alpha, own, gap in zip(grid, path.coefficients, path.gaps, strict=True):
            print(f"alpha={alpha:.6g}: {own.any(axis=0).sum()} columns, duality gap {gap:.3e}")
    results = grid, coefficients if data.target_shape else coefficients[0], path.gaps
    return (*results, path.n_sweeps.tolist()) if return_n_iter else results


@constrained(**_CONSTRAINTS)
def lasso_path(
    X: Any,
    y: Any,
    *,
    eps: float = 1e-3,
    n_alphas: int | str = "deprecated",
    alphas: Any = "warn",
    precompute: Any = "auto",
    Xy: Any = None,
    copy_X: bool = True,
    coef_init: Any = None,
    verbose: int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    penalty_factor: Any = None,
    **params: Any,
) -> tuple[Any, ...]:
    """Compute the Lasso's coefficients for a decreasing sequence of alphas, starting each from the last.

    Each minimises `mean((y - X @ w)**2) / 2 + alpha * sum(abs(w))`. The order in which columns leave 0 shows which
    matter most. There is no intercept, so centre X and y first.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The rows, which must be finite. They may also be a memory-mapped file, or a Dask array or frame.
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
        The targets. Several are fitted together, so that they all keep the same columns: `abs(w)` is then the Euclidean
        norm of a column's coefficients.
    eps : float, default=1e-3
        The ratio of the smallest alpha to the largest, if `alphas` is a count.
    n_alphas : int, default="deprecated"
        An older name for a count in `alphas`.
    alphas : int or array-like, default="warn"
        The alphas, or their number. A number gives a geometric sequence that starts from the least alpha at which every
        penalised coefficient is 0. The default and None mean 100.
    precompute : "auto", bool or array-like of shape (n_features, n_features), default="auto"
        An array is `X.T @ X`, of which one row is checked against X. Any other value is a hint that has no effect,
        since the Gram matrix is used wherever it is quicker.
    Xy : array-like of shape (n_features,) or (n_features, n_targets), default=None
        A hint that has no effect, since `X.T @ y` is always computed.
    copy_X : bool, default=True
        A hint that has no effect, since X is never modified.
    coef_init : array-like of shape (n_features,) or (n_targets, n_features), default=None
        The coefficients from which the first alpha starts. None means zeros.
    verbose : bool or int, default=False
        Whether to print a line about each solution.
    return_n_iter : bool, default=False
        Whether to return the numbers of sweeps too.
    positive : bool, default=False
        Whether to constrain every coefficient to be at least 0. It needs a y of one dimension.
    penalty_factor : array-like of shape (n_features,), default=None
        A factor on each column's penalty, used as it is given. 0 leaves a column unpenalised, which `positive` does not
        allow, and infinity keeps its coefficient at 0. None gives every column the factor 1.
    **params : dict
        `tol`, `max_iter`, `selection` and `random_state`, which mean what they do in `Lasso`, and `sample_weight`,
        which gives each row's weight in the mean. `do_screening` is a hint that has no effect.

    Returns
    -------
    alphas : ndarray of shape (n_alphas,)
        The alphas, largest first.
    coefs : ndarray of shape (n_features, n_alphas) or (n_targets, n_features, n_alphas)
        The coefficients for each. They are float32 if X was, and otherwise float64.
    dual_gaps : ndarray of shape (n_alphas,)
        The duality gap of each solution, which bounds how far its objective is above the minimum.
    n_iters : list of int
        The most sweeps that any working set took for each. It is returned only with `return_n_iter`.

    See Also
    --------
    enet_path : The same with an L2 penalty too.
    LassoCV : Chooses a point of the path by cross-validation.
    fastml.plot.coefficient_path : Draws the path.

    Examples
    --------
    >>> X, y = [[-1, -1], [-1, 1], [1, -1], [1, 1]], [-4, -2, 2, 4]
    >>> alphas, coefs, gaps = lasso_path(X, y, alphas=[3, 2, 0.5])
    >>> coefs
    array([[0. , 1. , 2.5],
           [0. , 0. , 0.5]])
    """
    return enet_path(
        X,
        y,
        l1_ratio=1.0,
        eps=eps,
        n_alphas=n_alphas,
        alphas=alphas,
        precompute=precompute,
        Xy=Xy,
        copy_X=copy_X,
        coef_init=coef_init,
        verbose=verbose,
        return_n_iter=return_n_iter,
        positive=positive,
        penalty_factor=penalty_factor,
        **params,
    )
