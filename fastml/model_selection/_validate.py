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
from ._data import SplitData
from ._evaluation import Evaluation, tabulate
from ._metadata import share_out
from ._scoring import Scoring
from ._trial import Trial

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
    """Fit a clone of the estimator on each split's training rows, and score it on the test rows.

    Parameters
    ----------
    estimator, X, y
    groups : array-like, default=None
        For a splitter that needs them.
    scoring : str, callable, list of str or dict, default=None
        One scorer or several; see `fastml.metrics.get_scorer_names`. None means the estimator's `score`.
    cv : int, splitter or iterable of (train, test), default=None
        As for `check_cv`. None means 5 folds.
    n_jobs : int, default=None
        Fits to run at once, through joblib. For estimators that share work in a search, it sets their threads.
    verbose : int, default=0
        From 2, a line for each fit; from 3, with its scores.
    params : dict, default=None
        For `fit` or, with metadata routing, for whatever requests them. Those with a value for each row are split too.
    pre_dispatch : int or str, default="2*n_jobs"
        Jobs that may wait for a worker.
    return_train_score, return_estimator, return_indices : bool, default=False
    error_score : float or "raise", default=np.nan
        The score, given with a warning, where fitting or scoring fails.

    Returns
    -------
    dict
        Arrays with a value for each split: `fit_time`, `score_time`, and `test_score` or a `test_<name>` for each
        of several scorers. On request also `train_score`, `estimator` and `indices`.

    Examples
    --------
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> scores = cross_validate(KNeighborsClassifier(1), [[0], [1], [8], [9]], [0, 0, 1, 1], cv=2, scoring=["f1"])
    >>> scores["test_f1"]
    array([1., 1.])
    """
    trial = Trial(Scoring(estimator, scoring), error_score == "raise", return_estimator)
    data = SplitData(
        estimator, X, y, cv, share_out("cross_validate", estimator, cv, trial.scoring.scorers, params, groups)
    )
    [outcomes] = Evaluation(trial, data, return_train_score, verbose).run(estimator, [{}], n_jobs, pre_dispatch)
    tables = tabulate([outcomes], trial, ["test"] + ["train"] * return_train_score, error_score)

    results: dict[str, Any] = {
        key: np.array([getattr(outcome, key) for outcome in outcomes], float) for key in ("fit_time", "score_time")
    }
    if return_estimator:
        results["estimator"] = [outcome.estimator for outcome in outcomes]
    if return_indices:
        results["indices"] = dict(zip(("train", "test"), zip(*data.splits, strict=True), strict=True))
    return results | {f"{part}_{name or 'score'}": table[0] for name in tables for part, table in tables[name].items()}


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
    """The test scores of `cross_validate`, for one scorer.

    Examples
    --------
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> cross_val_score(KNeighborsClassifier(1), [[0], [1], [8], [9]], [0, 0, 1, 1], cv=2)
    array([1., 1.])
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
