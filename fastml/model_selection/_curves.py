"""Training and test scores as a function of one parameter, or of the number of training rows."""

import itertools
import time
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from .._core.compat.bridge import traits_of
from .._core.compat.state import snapshot
from .._core.parallel.jobs import run_jobs
from .._core.splitters import Split
from .._core.validation.constraints import (
    ARRAY,
    BOOL,
    CALLABLE,
    NONE,
    SEED,
    constrained,
    instance_of,
    random_state_from,
)
from .._core.validation.targets import check_labels, encode_labels
from .._core.warn import warn
from ..base import clone
from ._evaluation import Evaluation
from ._fit_and_score import FitAndScore, FitResult
from ._metadata import route_metadata
from ._results import score_tables
from ._scoring import Scoring
from ._split_data import SplitData
from ._split_stream import SplitStream
from ._validate import COMMON_CONSTRAINTS

_CONSTRAINTS = {**COMMON_CONSTRAINTS, "scoring": [instance_of(str), CALLABLE, NONE]}
_TRAIN_SIZES = np.linspace(0.1, 1.0, 5)


def _limit_dispatch(pre_dispatch: int | str) -> int | str:
    return "2*n_jobs" if pre_dispatch == "all" else pre_dispatch


@constrained(**_CONSTRAINTS, param_name=[instance_of(str)], param_range=[ARRAY])
def validation_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    param_name: str,
    param_range: Any,
    groups: Any = None,
    cv: Any = None,
    scoring: Any = None,
    n_jobs: int | None = None,
    pre_dispatch: int | str = "all",
    verbose: int = 0,
    error_score: Any = np.nan,
    params: dict[str, Any] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Cross-validate each value of one parameter, and return the training and test scores.

    Where both scores are low, the model underfits. Where only the test score is, it overfits. The values share work as
    the candidates of `GridSearchCV` do: a pipeline's earlier steps are fitted once for each split, and one fit serves
    every `n_neighbors`, `max_depth` or ridge `alpha`.

    Parameters
    ----------
    estimator : estimator
        Any object with `fit` and `get_params`, from fastml, scikit-learn or elsewhere. Only clones of it are fitted.
    X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
        The data to split. If the estimator takes precomputed distances or a kernel, X is square, and each split
        keeps the columns of its training rows. Dask collections are refused.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), or None
        The targets, or None for an unsupervised estimator.
    param_name : str
        The parameter to vary. That of a pipeline's step is named `step__parameter`.
    param_range : array-like of shape (n_values,)
        The values to try.
    groups : array-like of shape (n_samples,), default=None
        Each row's group, for a splitter that keeps groups together, such as `GroupKFold`. With
        metadata routing, put it in `params` instead.
    cv : int, splitter or iterable, default=None
        How to split the rows.

        - An int is a number of folds, and None means 5. They are stratified for a classifier with one label for each
          row, and are not shuffled.
        - A splitter is an object with a `split` method, such as `KFold`.
        - An iterable gives (train, test) pairs, each of row indices or a boolean mask.
    scoring : str or callable, default=None
        How to score a fitted model: one of `fastml.metrics.get_scorer_names()`, or a function
        `scorer(estimator, X, y)` that returns a number. None uses the estimator's own `score`. Greater is better.
    n_jobs : int, default=None
        How many fits run at once, through joblib. -1 uses every core. None means one at a time, unless
        `joblib.parallel_config` says otherwise; each fit still uses its own threads. Nearest-neighbour models,
        decision trees and `Ridge` stay in this process and take it as their number of threads, unless joblib has a
        cluster's backend or they follow another library's transformers.
    pre_dispatch : int or str, default="all"
        How many jobs are prepared ahead of the workers: a number, or an expression in `n_jobs`. Each may hold a copy
        of its split's rows, so "all" is taken as "2*n_jobs".
    verbose : int, default=0
        From 2, print a line with the time of each fit. From 3, add its scores.
    error_score : float or "raise", default=np.nan
        The score to record, with a warning, when fitting or scoring raises an exception. "raise" lets the exception
        through. If every fit fails, an error is raised in any case.
    params : dict, default=None
        Arguments for the estimator's `fit`. With scikit-learn's metadata routing, each goes instead to the
        estimator, splitter or scorer that requests it. Those with a value for each row are split with X.

    Returns
    -------
    train_scores : ndarray of shape (n_values, n_splits)
        The scores on the training rows.
    test_scores : ndarray of shape (n_values, n_splits)
        The scores on the test rows.

    See Also
    --------
    learning_curve : Varies the number of training rows.
    GridSearchCV : Varies several parameters, and keeps the best model.

    Examples
    --------
    >>> from fastml.datasets import load_iris
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> train, test = validation_curve(KNeighborsClassifier(), X, y, param_name="n_neighbors", param_range=[1, 100])
    >>> train.mean(axis=1).round(1), test.mean(axis=1).round(1)
    (array([1. , 0.6]), array([1. , 0.6]))
    """
    candidates = [{param_name: value} for value in param_range]
    if not candidates:
        raise ValueError("param_range is empty. Give at least one value.")
    scorers = Scoring(estimator, {"score": scoring})
    metadata = route_metadata("validation_curve", estimator, cv, scorers.scorers, params, groups)
    data = SplitData(estimator, X, y, cv, metadata)
    evaluation = Evaluation(FitAndScore(scorers, raise_errors=error_score == "raise"), data, True, verbose)
    results = evaluation.run(estimator, candidates, n_jobs, _limit_dispatch(pre_dispatch))
    tables = score_tables(results, scorers, True, error_score)["score"]
    return tables["train"], tables["test"]


def _resolve_train_sizes(train_sizes: Any, n_train: int) -> np.ndarray:
    """Return the distinct numbers of training rows in ascending order, given counts or fractions of `n_train`."""
    given = np.asarray(train_sizes)
    if given.ndim != 1 or len(given) == 0 or given.dtype.kind not in "iuf":
        raise ValueError(f"train_sizes must be a sequence of one or more numbers. Got {train_sizes!r}.")
    are_fractions = given.dtype.kind == "f"
    meaning, limit = ("fractions", 1) if are_fractions else ("absolute numbers", n_train)
    if not 0 < given.min() <= given.max() <= limit:
        raise ValueError(
            f"train_sizes has been interpreted as {meaning} of the {n_train} training rows, so it must be within "
            f"(0, {limit}], but it is within [{given.min()}, {given.max()}]."
        )
    sizes = np.unique((given * n_train).astype(int).clip(1, n_train) if are_fractions else given)
    if len(sizes) < len(given):
        warn(
            "Removed duplicate entries from 'train_sizes'. Number of ticks will be less than the size of "
            f"'train_sizes': {len(sizes)} instead of {len(given)}.",
            RuntimeWarning,
        )
    return sizes


def _learn_incrementally(
    estimator: Any, data: SplitData, split: Split, sizes: np.ndarray, task: FitAndScore, classes: dict[str, Any]
) -> list[FitResult]:
    """Give one model a split's training rows in batches that end at `sizes`, and score it after each."""
    (train, test), model, results = split, clone(estimator), list[FitResult]()
    pairwise = traits_of(estimator).pairwise
    for start, stop in itertools.pairwise([0, *sizes.tolist()]):
        batch, seen = train[start:stop], train[:stop]
        (X, y), params = data.take(batch, batch, pairwise), data.take_params(batch, data.metadata.fit)
        started = time.perf_counter()
        model.partial_fit(X, *([] if y is None else [y]), **classes | params)
        result = FitResult(0, len(results), time.perf_counter() - started)
        for subset, rows in [("test", test), ("train", seen)]:
            X, y = data.take(rows, seen, pairwise)
            metadata = {name: data.take_params(rows, own) for name, own in data.metadata.score.items()}
            started = time.perf_counter()
            result.scores[subset] = task.scoring(model, X, y, metadata, task.raise_errors)
            result.score_time += (time.perf_counter() - started) * (subset == "test")
        results.append(result)
    return results


@constrained(
    **_CONSTRAINTS,
    train_sizes=[ARRAY],
    exploit_incremental_learning=[BOOL],
    shuffle=[BOOL],
    random_state=SEED,
    return_times=[BOOL],
)
def learning_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    train_sizes: Any = _TRAIN_SIZES,
    cv: Any = None,
    scoring: Any = None,
    exploit_incremental_learning: bool = False,
    n_jobs: int | None = None,
    pre_dispatch: int | str = "all",
    verbose: int = 0,
    shuffle: bool = False,
    random_state: Any = None,
    error_score: Any = np.nan,
    return_times: bool = False,
    params: dict[str, Any] | None = None,
) -> tuple[np.ndarray, ...]:
    """Cross-validate an estimator on growing parts of the training rows, and return the training and test scores.

    For each split and each size, a clone is fitted on so many of the first training rows, and is scored on those and
    on all the test rows. A test score that still rises at the largest size says that more data would help.

    Parameters
    ----------
    estimator : estimator
        Any object with `fit` and `get_params`, from fastml, scikit-learn or elsewhere. Only clones of it are fitted.
    X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
        The data to split. If the estimator takes precomputed distances or a kernel, X is square, and each split
        keeps the columns of its training rows. Dask collections are refused.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), or None
        The targets, or None for an unsupervised estimator.
    groups : array-like of shape (n_samples,), default=None
        Each row's group, for a splitter that keeps groups together, such as `GroupKFold`. With
        metadata routing, put it in `params` instead.
    train_sizes : array-like of shape (n_sizes,), default=np.linspace(0.1, 1.0, 5)
        The numbers of training rows. Floats are fractions, in (0, 1], of the first split's training rows.
    cv : int, splitter or iterable, default=None
        How to split the rows.

        - An int is a number of folds, and None means 5. They are stratified for a classifier with one label for each
          row, and are not shuffled.
        - A splitter is an object with a `split` method, such as `KFold`.
        - An iterable gives (train, test) pairs, each of row indices or a boolean mask.
    scoring : str or callable, default=None
        How to score a fitted model: one of `fastml.metrics.get_scorer_names()`, or a function
        `scorer(estimator, X, y)` that returns a number. None uses the estimator's own `score`. Greater is better.
    exploit_incremental_learning : bool, default=False
        If True, one model for each split gets the added rows through `partial_fit`, instead of a new fit for each
        size. An error in `partial_fit` is then raised, whatever `error_score` is.
    n_jobs : int, default=None
        How many fits run at once, through joblib. -1 uses every core. None means one at a time, unless
        `joblib.parallel_config` says otherwise; each fit still uses its own threads. Nearest-neighbour models,
        decision trees and `Ridge` stay in this process and take it as their number of threads, unless joblib has a
        cluster's backend or they follow another library's transformers.
    pre_dispatch : int or str, default="all"
        How many jobs are prepared ahead of the workers: a number, or an expression in `n_jobs`. Each may hold a copy
        of its split's rows, so "all" is taken as "2*n_jobs".
    verbose : int, default=0
        From 1, print the sizes. From 2, print a line with the time of each call of `fit`. From 3, add its scores.
    shuffle : bool, default=False
        Whether to shuffle each split's training rows before the first are taken. Data that is sorted needs it.
    random_state : int, RandomState instance or None, default=None
        The source of that shuffle. An int gives the rows that scikit-learn takes.
    error_score : float or "raise", default=np.nan
        The score to record, with a warning, when fitting or scoring raises an exception. "raise" lets the exception
        through. If every fit fails, an error is raised in any case.
    return_times : bool, default=False
        Whether to return the times too.
    params : dict, default=None
        Arguments for the estimator's `fit`. With scikit-learn's metadata routing, each goes instead to the
        estimator, splitter or scorer that requests it. Those with a value for each row are split with X.

    Returns
    -------
    train_sizes_abs : ndarray of shape (n_sizes,)
        The numbers of training rows, in ascending order and without repeats.
    train_scores : ndarray of shape (n_sizes, n_splits)
        The scores on the rows that were fitted.
    test_scores : ndarray of shape (n_sizes, n_splits)
        The scores on the test rows.
    fit_times : ndarray of shape (n_sizes, n_splits)
        The seconds spent fitting. It is returned only with `return_times`.
    score_times : ndarray of shape (n_sizes, n_splits)
        The seconds spent scoring the test rows. It is returned only with `return_times`.

    See Also
    --------
    validation_curve : Varies a parameter.

    Examples
    --------
    >>> from fastml.datasets import load_iris
    >>> from fastml.naive_bayes import GaussianNB
    >>> X, y = load_iris(return_X_y=True)
    >>> sizes, train, test = learning_curve(GaussianNB(), X, y, train_sizes=[0.25, 1.0], shuffle=True, random_state=0)
    >>> sizes, test.shape
    (array([ 30, 120]), (2, 5))
    """
    if exploit_incremental_learning and not hasattr(estimator, "partial_fit"):
        raise ValueError(f"exploit_incremental_learning needs partial_fit, which {type(estimator).__name__} lacks.")
    scorers, method = Scoring(estimator, {"score": scoring}), "partial_fit" if exploit_incremental_learning else "fit"
    metadata = route_metadata("learning_curve", estimator, cv, scorers.scorers, params, groups, method)
    data = SplitData(estimator, X, y, cv, metadata)
    n_splits, sizes = data.splits.count, _resolve_train_sizes(train_sizes, len(data.splits.peek()[0]))
    if verbose > 0:
        print(f"[learning_curve] Training set sizes: {sizes}")
    splits: Iterable[Split] = data.splits
    if shuffle:
        random = random_state_from(random_state)
        splits = ((random.permutation(train), test) for train, test in splits)

    task, pre_dispatch = FitAndScore(scorers, raise_errors=error_score == "raise"), _limit_dispatch(pre_dispatch)
    if exploit_incremental_learning:
        is_classifier = traits_of(estimator).kind == "classifier"
        classes = {"classes": encode_labels(check_labels(y).ravel())[0]} if is_classifier else {}
        rows = snapshot(data, splits=None)  # a stream of splits cannot be sent to a worker
        jobs = (partial(_learn_incrementally, estimator, rows, split, sizes, task, classes) for split in splits)
        results = [result for by_size in run_jobs(jobs, n_jobs, pre_dispatch) for result in by_size]
    else:
        parts = ((train[:size], test) for train, test in splits for size in sizes)
        data.splits = SplitStream(parts, data.n_rows, lambda: n_splits and n_splits * len(sizes))
        [results] = Evaluation(task, data, True, verbose).run(estimator, [{}], n_jobs, pre_dispatch)

    by_size = [results[first :: len(sizes)] for first in range(len(sizes))]
    tables = score_tables(by_size, scorers, True, error_score)["score"]
    times = [
        np.array([[getattr(result, key) for result in row] for row in by_size], float)
        for key in (("fit_time", "score_time") if return_times else ())
    ]
    return sizes, tables["train"], tables["test"], *times
