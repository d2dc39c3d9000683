"""Each row's prediction from the fit that did not see it."""

from functools import partial
from typing import Any

import numpy as np

from .._core.compat.bridge import traits_of
from .._core.parallel.jobs import run_jobs
from .._core.validation.categories import find_codes
from .._core.validation.constraints import constrained, one_of
from .._core.validation.sparse import is_sparse
from .._core.validation.targets import check_labels, encode_labels
from .._core.warn import warn
from ..base import clone
from ._data import SplitData
from ._metadata import share_out
from ._validate import COMMON_CONSTRAINTS


def _fit_and_predict(estimator: Any, train: tuple[Any, Any], params: dict[str, Any], X: Any, method: str) -> Any:
    model = clone(estimator)
    model.fit(*train[: 1 if train[1] is None else 2], **params)
    return getattr(model, method)(X), getattr(model, "classes_", None)


def _for_all_classes(scores: np.ndarray, seen: Any, classes: np.ndarray, method: str) -> np.ndarray:
    """A class that a split's training rows lack gets a column that says it is impossible."""
    if seen is None or len(seen) == len(classes):
        return scores
    problem = (
        f"Number of classes in training fold ({len(seen)}) does not match total number of classes ({len(classes)})."
    )
    if scores.shape[1:] != (len(seen),):
        raise ValueError(f"{problem} {method} then has no column for each class. Use stratified folds.")
    warn(f"{problem} Stratified folds would avoid this.", RuntimeWarning)
    full = np.full(
        (len(scores), len(classes)), 0 if method == "predict_proba" else np.finfo(scores.dtype).min, scores.dtype
    )
    full[:, find_codes(np.asarray(seen), classes, "y")] = scores
    return full


def _has_several_outputs(y: Any) -> bool:
    """Their labels are then numbered, since some multilabel classifiers take only zeros and ones."""
    return not is_sparse(y) and np.shape(y)[1:] > (1,)


def _join(parts: list[Any], order: np.ndarray) -> Any:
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
    """Each row's prediction, from a clone of the estimator that was fitted without it.

    Parameters
    ----------
    estimator, X, y, groups, n_jobs, verbose, params, pre_dispatch
        As for `cross_validate`.
    cv : int, splitter or iterable of (train, test), default=None
        It must test each row exactly once.
    method : {"predict", "predict_proba", "predict_log_proba", "decision_function"}, default="predict"

    Examples
    --------
    >>> from fastml.neighbors import KNeighborsRegressor
    >>> cross_val_predict(KNeighborsRegressor(1), [[0], [1], [9]], [0, 10, 90], cv=3)
    array([10.,  0., 10.])
    """
    metadata = share_out("cross_val_predict", estimator, cv, {}, params, groups)
    data, pairwise = SplitData(estimator, X, y, cv, metadata), traits_of(estimator).pairwise
    tested = np.concatenate([test for _, test in data.splits])
    order = np.argsort(tested)
    if not np.array_equal(tested[order], np.arange(data.n_rows)):
        raise ValueError("cross_val_predict only works for partitions: cv must test each row exactly once.")
    if method != "predict" and traits_of(estimator).kind == "classifier" and _has_several_outputs(y):
        data.y = np.column_stack([encode_labels(column)[1] for column in check_labels(y).T])
    jobs = (
        partial(
            _fit_and_predict,
            estimator,
            data.rows(train, train, pairwise),
            data.params_for(train, metadata.fit),
            data.rows(test, train, pairwise)[0],
            method,
        )
        for train, test in data.splits
    )
    results = []
    for result in run_jobs(jobs, n_jobs, pre_dispatch):
        results.append(result)
        if verbose > 1:
            print(f"[CV {len(results)}/{len(data.splits)}] END")
    if method == "predict" or y is None or results[0][1] is None:
        return _join([prediction for prediction, _ in results], order)

    labels = check_labels(data.y)
    outputs = [encode_labels(column)[0] for column in labels.reshape(len(labels), -1).T]
    if isinstance(results[0][0], list):
        return [
            _join([_for_all_classes(scores[i], seen[i], classes, method) for scores, seen in results], order)
            for i, classes in enumerate(outputs)
        ]
    if len(outputs) > 1:  # a column for each label
        return _join([scores for scores, _ in results], order)
    return _join([_for_all_classes(scores, seen, outputs[0], method) for scores, seen in results], order)
