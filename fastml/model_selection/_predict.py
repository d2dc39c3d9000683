"""Out-of-fold predictions."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from .._core.compat.bridge import traits_of
from .._core.parallel.jobs import run_jobs
from .._core.splitters import Split
from .._core.validation.categories import find_codes
from .._core.validation.constraints import constrained, one_of
from .._core.validation.sparse import is_sparse
from .._core.validation.targets import check_labels, encode_labels
from .._core.warn import warn
from ..base import clone
from ._metadata import route_metadata
from ._split_data import SplitData
from ._validate import COMMON_CONSTRAINTS


def _fit_and_predict(
    estimator: Any, train: tuple[Any, Any], params: dict[str, Any], X: Any, method: str
) -> tuple[Any, Any]:
    """Fit a clone on the (X, y) in `train`, and return its predictions for X and its `classes_`, if it has any."""
    model = clone(estimator)
    model.fit(*train[: 1 if train[1] is None else 2], **params)
    return getattr(model, method)(X), getattr(model, "classes_", None)


def _add_missing_classes(scores: np.ndarray, fold_classes: Any, classes: np.ndarray, method: str) -> np.ndarray:
    """Add a column of the lowest possible score for each class that the fold's training rows lack."""
    if fold_classes is None or len(fold_classes) == len(classes):
        return scores
    n_seen = len(fold_classes)
    remedy = "To fix this, use a cross-validation technique resulting in properly stratified folds."
    if scores.shape[1:] != (n_seen,):
        raise ValueError(
            f"Only {n_seen} class/es in training fold, but {len(classes)} in overall dataset. This is not supported "
            f"for {method} with imbalanced folds. {remedy}"
            if n_seen <= 2
            else f"Output shape {scores.shape} of {method} does not match number of classes ({n_seen}) in fold. "
            f"Irregular {method} outputs cannot be widened to all {len(classes)} classes. {remedy}"
        )
    warn(
        f"Number of classes in training fold ({n_seen}) does not match total number of classes ({len(classes)}). "
        f"Results may not be appropriate for your use case. {remedy}",
        RuntimeWarning,
    )
    full = np.full(
        (len(scores), len(classes)), 0 if method == "predict_proba" else np.finfo(scores.dtype).min, scores.dtype
    )
    full[:, find_codes(np.asarray(fold_classes), classes, "y")] = scores
    return full


class _Partition:
    """The test sets of a cross-validation that must test each row exactly once."""

    def __init__(self, n_rows: int) -> None:
        self.positions = np.full(n_rows, -1)  # of each row, in the test sets laid end to end

    def checked(self, splits: Iterable[Split]) -> Iterator[Split]:
        """Yield the splits and record their test rows. Raise an error as soon as they cannot be a partition."""
        error = ValueError("cross_val_predict only works for partitions: cv must test each row exactly once.")
        n_rows, n_tested = len(self.positions), 0
        for train, test in splits:
            if ((test < 0) | (test >= n_rows)).any() or (self.positions[test] >= 0).any():
                raise error
            self.positions[test] = np.arange(n_tested, n_tested + len(test))
            n_tested += len(test)
            yield train, test
        if n_tested != n_rows or (self.positions < 0).any():
            raise error


def _has_several_outputs(y: Any) -> bool:
    return not is_sparse(y) and np.shape(y)[1:] > (1,)


def _concatenate_in_order(parts: list[Any], order: np.ndarray) -> Any:
    """Stack the folds' predictions, and put their rows back in the order of X."""
    if is_sparse(parts[0]):
        from scipy.sparse import vstack

        return vstack(parts, format="csr")[order]
    return np.concatenate(parts)[order]


@constrained(
    **COMMON_CONSTRAINTS, method=[one_of("predict", "predict_proba", "predict_log_proba", "decision_function")]
)
def cross_val_predict(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    method: str = "predict",
) -> Any:
    """Predict each row with a clone of the estimator that was fitted without it.

    Out-of-fold predictions suit a confusion matrix, a plot of residuals, or the input of a stacked model. To estimate
    a score, use `cross_val_score`: a metric of the pooled predictions is in general not the mean over the folds.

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
    cv : int, splitter or iterable, default=None
        How to split the rows.

        - An int is a number of folds, and None means 5. They are stratified for a classifier with one label for each
          row, and are not shuffled.
        - A splitter is an object with a `split` method, such as `KFold`.
        - An iterable gives (train, test) pairs, each of row indices or a boolean mask.

        Every row must be in exactly one test set.
    n_jobs : int, default=None
        How many fits run at once, through joblib. -1 uses every core. None means one at a time, unless
        `joblib.parallel_config` says otherwise; each fit still uses its own threads.
    verbose : int, default=0
        From 2, print a line for each split.
    params : dict, default=None
        Arguments for the estimator's `fit`. With scikit-learn's metadata routing, each goes instead to the estimator
        or splitter that requests it. Those with a value for each row are split with X.
    pre_dispatch : int or str, default="2*n_jobs"
        How many jobs are prepared ahead of the workers: a number, an expression in `n_jobs`, or "all". Each may hold
        a copy of its split's rows, so a smaller value saves memory.
    method : {"predict", "predict_proba", "predict_log_proba", "decision_function"}, default="predict"
        The estimator's method to call on the test rows.

    Returns
    -------
    ndarray of shape (n_samples,) or (n_samples, n_columns), or list of ndarray
        What `method` returns, with rows in the order of X. Columns for classes are in sorted order. A classifier
        whose `method` gives a list, with an array for each output, gives such a list here too.

    See Also
    --------
    cross_val_score : Returns a score for each split.
    cross_validate : Returns several scores, times and the fitted models.

    Notes
    -----
    If a split's training rows lack a class, there is a warning, and that class's column holds 0 for "predict_proba" and
    the most negative float for "predict_log_proba" and "decision_function". Stratified folds avoid this.

    Examples
    --------
    >>> from fastml.neighbors import KNeighborsRegressor
    >>> cross_val_predict(KNeighborsRegressor(1), [[0], [1], [9]], [0, 10, 90], cv=3)
    array([10.,  0., 10.])
    """
    metadata = route_metadata("cross_val_predict", estimator, cv, {}, params, groups)
    data, pairwise = SplitData(estimator, X, y, cv, metadata), traits_of(estimator).pairwise
    if verbose > 1:
        data.splits.require_count()
    partition = _Partition(data.n_rows)
    splits = list(partition.checked(data.splits)) if data.splits.is_drawn else partition.checked(data.splits)
    if method != "predict" and traits_of(estimator).kind == "classifier" and _has_several_outputs(y):
        # Encode the labels, since some multilabel classifiers take only zeros and ones.
        data.y = np.column_stack([encode_labels(column)[1] for column in check_labels(y).T])
    jobs = (
        partial(
            _fit_and_predict,
            estimator,
            data.take(train, train, pairwise),
            data.take_params(train, metadata.fit),
            data.take(test, train, pairwise)[0],
            method,
        )
        for train, test in splits
    )
    results = []
    for result in run_jobs(jobs, n_jobs, pre_dispatch):
        results.append(result)
        if verbose > 1:
            print(f"[CV {len(results)}/{data.splits.count}] END")
    order = partition.positions
    if method == "predict" or y is None or results[0][1] is None:
        return _concatenate_in_order([prediction for prediction, _ in results], order)

    labels = check_labels(data.y)
    classes_by_output = [encode_labels(column)[0] for column in labels.reshape(len(labels), -1).T]
    if isinstance(results[0][0], list):
        return [
            _concatenate_in_order(
                [_add_missing_classes(scores[i], fold_classes[i], classes, method) for scores, fold_classes in results],
                order,
            )
            for i, classes in enumerate(classes_by_output)
        ]
    if len(classes_by_output) > 1:  # multilabel scores have a column for each label, not each class
        return _concatenate_in_order([scores for scores, _ in results], order)
    return _concatenate_in_order(
        [_add_missing_classes(scores, fold_classes, classes_by_output[0], method) for scores, fold_classes in results],
        order,
    )
