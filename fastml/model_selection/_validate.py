"""Scoring one estimator by cross-validation."""

import math
from typing import Any

import numpy as np

from .._core.validation.categories import is_nan
from .._core.validation.constraints import (
    BOOL,
    CALLABLE,
    N_JOBS,
    NONE,
    Constraint,
    constrained,
    instance_of,
    integer,
    one_of,
    real,
)
from ._evaluation import Evaluation
from ._fit_and_score import FitAndScore
from ._metadata import route_metadata
from ._results import score_tables
from ._scoring import Scoring
from ._split_data import SplitData

COMMON_CONSTRAINTS = {
    "estimator": [
        Constraint("an object implementing 'fit'", lambda value: hasattr(value, "fit") and not isinstance(value, type))
    ],
    "n_jobs": N_JOBS,
    "verbose": [integer(0), BOOL],
    "params": [instance_of(dict), NONE],
    "pre_dispatch": [integer(1), instance_of(str)],
    "error_score": [one_of("raise"), real(-math.inf, math.inf, "[]"), Constraint("nan", is_nan)],
    "return_train_score": [BOOL],
}


@constrained(**COMMON_CONSTRAINTS, return_estimator=[BOOL], return_indices=[BOOL])
def cross_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: Any = np.nan,
) -> dict[str, Any]:
    """Cross-validate an estimator, and return its scores and times on every split.

    For each split, a clone of the estimator is fitted on the training rows and scored on the test rows. Choose it over
    `cross_val_score` for several scores at once, for training scores, or to keep the fitted models. Put any
    preprocessing in a `Pipeline`, so that it too is fitted on the training rows alone.

    Parameters
    ----------
    estimator : estimator
        Any object with `fit` and `get_params`, from fastml, scikit-learn or elsewhere. Only clones of it are fitted.
    X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
        The data to split. If the estimator takes precomputed distances or a kernel, X is square, and each split
        keeps the columns of its training rows. Dask collections are refused.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        The targets, or None for an unsupervised estimator.
    groups : array-like of shape (n_samples,), default=None
        Each row's group, for a splitter that keeps groups together, such as `GroupKFold`. With
        metadata routing, put it in `params` instead.
    scoring : str, callable, list, tuple, set or dict, default=None
        How to score a fitted model. Greater is better.

        - None uses the estimator's own `score`.
        - A str is one of `fastml.metrics.get_scorer_names()`.
        - A callable `scorer(estimator, X, y)` returns a number, or a dict of named numbers.
        - A list, tuple or set of names, or a dict from your own names to scorers, gives several scores.
    cv : int, splitter or iterable, default=None
        How to split the rows.

        - An int is a number of folds, and None means 5. They are stratified for a classifier with one label for each
          row, and are not shuffled.
        - A splitter is an object with a `split` method, such as `KFold`.
        - An iterable gives (train, test) pairs, each of row indices or a boolean mask.
    n_jobs : int, default=None
        How many fits run at once, through joblib. -1 uses every core. None means one at a time, unless
        `joblib.parallel_config` says otherwise; each fit still uses its own threads. Nearest-neighbour models,
        decision trees and `Ridge` stay in this process and take it as their number of threads, unless joblib has a
        cluster's backend or they follow another library's transformers.
    verbose : int, default=0
        From 2, print a line with the time of each fit. From 3, add its scores.
    params : dict, default=None
        Arguments for the estimator's `fit`. With scikit-learn's metadata routing, each goes instead to the
        estimator, splitter or scorer that requests it. Those with a value for each row are split with X.
    pre_dispatch : int or str, default="2*n_jobs"
        How many jobs are prepared ahead of the workers: a number, an expression in `n_jobs`, or "all". Each may hold
        a copy of its split's rows, so a smaller value saves memory.
    return_train_score : bool, default=False
        Whether to score the training rows too. It takes longer, and shows how much a model overfits.
    return_estimator : bool, default=False
        Whether to return the model that was fitted on each split.
    return_indices : bool, default=False
        Whether to return the row indices of each split.
    error_score : float or "raise", default=np.nan
        The score to record, with a warning, when fitting or scoring raises an exception. "raise" lets the exception
        through. If every fit fails, an error is raised in any case.

    Returns
    -------
    dict
        Each array in it has shape (n_splits,). The keys are:

        - "test_score", or "test_<name>" for each of several scorers.
        - "train_score" or "train_<name>", with `return_train_score`.
        - "fit_time" and "score_time", in seconds. The latter counts only the test rows.
        - "estimator", a list of the fitted models, with `return_estimator`.
        - "indices", a dict whose "train" and "test" each hold an array for every split, with `return_indices`.

    See Also
    --------
    cross_val_score : Returns just the test scores of one scorer.
    cross_val_predict : Returns the predictions instead of their scores.
    GridSearchCV : Cross-validates many combinations of parameters.

    Examples
    --------
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> X, y = [[0], [1], [8], [9]], [0, 0, 1, 1]
    >>> results = cross_validate(KNeighborsClassifier(1), X, y, cv=2, scoring=["accuracy", "f1"])
    >>> list(results)
    ['fit_time', 'score_time', 'test_accuracy', 'test_f1']
    >>> results["test_f1"]
    array([1., 1.])
    """
    scorers = Scoring(estimator, scoring)
    metadata = route_metadata("cross_validate", estimator, cv, scorers.scorers, params, groups)
    data = SplitData(estimator, X, y, cv, metadata)
    splits = data.splits.draw_all() if return_indices else []
    fit_and_score = FitAndScore(scorers, raise_errors=error_score == "raise", keep_estimators=return_estimator)
    [results] = Evaluation(fit_and_score, data, return_train_score, verbose).run(estimator, [{}], n_jobs, pre_dispatch)
    tables = score_tables([results], scorers, return_train_score, error_score)

    columns: dict[str, Any] = {
        key: np.array([getattr(result, key) for result in results], float) for key in ("fit_time", "score_time")
    }
    if return_estimator:
        columns["estimator"] = [result.estimator for result in results]
    if return_indices:
        columns["indices"] = dict(zip(("train", "test"), zip(*splits, strict=True), strict=True))
    for name, by_subset in tables.items():
        columns |= {f"{subset}_{name or 'score'}": table[0] for subset, table in by_subset.items()}
    return columns


@constrained(**COMMON_CONSTRAINTS, scoring=[instance_of(str), CALLABLE, NONE])
def cross_val_score(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    error_score: Any = np.nan,
) -> np.ndarray:
    """Cross-validate an estimator, and return its test score on every split.

    For each split, a clone of the estimator is fitted on the training rows and scored on the test rows. The mean
    estimates how well it does on new data. Put any preprocessing in a `Pipeline`, so that it too is fitted on the
    training rows alone.

    Parameters
    ----------
    estimator : estimator
        Any object with `fit` and `get_params`, from fastml, scikit-learn or elsewhere. Only clones of it are fitted.
    X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
        The data to split. If the estimator takes precomputed distances or a kernel, X is square, and each split
        keeps the columns of its training rows. Dask collections are refused.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        The targets, or None for an unsupervised estimator.
    groups : array-like of shape (n_samples,), default=None
        Each row's group, for a splitter that keeps groups together, such as `GroupKFold`. With
        metadata routing, put it in `params` instead.
    scoring : str or callable, default=None
        How to score a fitted model: one of `fastml.metrics.get_scorer_names()`, or a function
        `scorer(estimator, X, y)` that returns a number. None uses the estimator's own `score`. Greater is better.
    cv : int, splitter or iterable, default=None
        How to split the rows.

        - An int is a number of folds, and None means 5. They are stratified for a classifier with one label for each
          row, and are not shuffled.
        - A splitter is an object with a `split` method, such as `KFold`.
        - An iterable gives (train, test) pairs, each of row indices or a boolean mask.
    n_jobs : int, default=None
        How many fits run at once, through joblib. -1 uses every core. None means one at a time, unless
        `joblib.parallel_config` says otherwise; each fit still uses its own threads. Nearest-neighbour models,
        decision trees and `Ridge` stay in this process and take it as their number of threads, unless joblib has a
        cluster's backend or they follow another library's transformers.
    verbose : int, default=0
        From 2, print a line with the time of each fit. From 3, add its scores.
    params : dict, default=None
        Arguments for the estimator's `fit`. With scikit-learn's metadata routing, each goes instead to the
        estimator, splitter or scorer that requests it. Those with a value for each row are split with X.
    pre_dispatch : int or str, default="2*n_jobs"
        How many jobs are prepared ahead of the workers: a number, an expression in `n_jobs`, or "all". Each may hold
        a copy of its split's rows, so a smaller value saves memory.
    error_score : float or "raise", default=np.nan
        The score to record, with a warning, when fitting or scoring raises an exception. "raise" lets the exception
        through. If every fit fails, an error is raised in any case.

    Returns
    -------
    ndarray of shape (n_splits,)
        The score on each split's test rows.

    See Also
    --------
    cross_validate : Also gives several scores, times and the fitted models.
    cross_val_predict : Returns the predictions instead of their scores.

    Examples
    --------
    >>> from fastml.datasets import load_iris
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> cross_val_score(KNeighborsClassifier(), X, y).round(2)
    array([0.97, 1.  , 0.93, 0.97, 1.  ])
    """
    return cross_validate(
        estimator,
        X,
        y,
        groups=groups,
        scoring={"score": scoring},
        cv=cv,
        n_jobs=n_jobs,
        verbose=verbose,
        params=params,
        pre_dispatch=pre_dispatch,
        error_score=error_score,
    )["test_score"]
