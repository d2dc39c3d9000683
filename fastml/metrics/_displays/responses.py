"""The labels and scores from which a binary classifier's curves are drawn."""

from typing import Any, NamedTuple

import numpy as np

from ..._core.compat.bridge import traits_of
from ..._core.data.indexing import row_count, take_rows
from ..._core.validation.arrays import check_same_length
from ..._core.validation.fitting import check_fitted
from ..._core.validation.targets import check_labels, encode_labels
from .._labels import refuse_continuous
from .._scorer import first_method, scores_of_class
from .._validation import check_score_weights, positive_label

_METHODS = ("predict_proba", "decision_function")


class Responses(NamedTuple):
    """The arguments of one curve, under the names that the curves and scores give them."""

    y_true: Any
    y_score: Any
    pos_label: Any
    sample_weight: Any


def _binary_classes(y: Any, name: str) -> np.ndarray:
    refuse_continuous(y, "y", f"The target {name} is not binary. Got continuous type of target.")
    labels = check_labels(y, "y")
    classes = encode_labels(labels.ravel())[0]
    if len(classes) > 2 or labels.size > len(labels):
        kind = "multilabel-indicator" if labels.size > len(labels) else "multiclass"
        raise ValueError(f"The target {name} is not binary. Got {kind} type of target.")
    return classes


def given_responses(y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any) -> Responses:
    """Return the user's labels and scores, with the positive class made explicit."""
    classes = _binary_classes(y_true, "y")
    if y_score is None:
        raise ValueError("y_score is required. Pass the probabilities of the positive class, or decision values.")
    return Responses(y_true, y_score, positive_label(classes, pos_label), sample_weight)


def estimator_scores(estimator: Any, X: Any, response_method: str, pos_label: Any) -> tuple[Any, Any]:
    """Return a fitted binary classifier's scores for the positive class, and that class."""
    check_fitted(estimator)
    expectation = "Expected 'estimator' to be a binary classifier."
    if traits_of(estimator).kind != "classifier":
        raise ValueError(f"{expectation} Got {type(estimator).__name__} instead.")
    if len(classes := estimator.classes_) != 2:
        raise ValueError(f"{expectation} Got {len(classes)} classes instead.")
    method = first_method(estimator, _METHODS if response_method == "auto" else [response_method])
    if method not in _METHODS:
        raise ValueError(f"response_method must be 'auto' or one of {_METHODS}, which give scores. Got {method!r}.")
    scores = scores_of_class(getattr(estimator, method)(X), method, classes, pos_label)
    return scores, classes[1] if pos_label is None else pos_label


def fold_responses(
    cv_results: Any, X: Any, y: Any, sample_weight: Any, response_method: str, pos_label: Any
) -> list[Responses]:
    """Return the responses of each model of a cross-validation, on its test rows."""
    if not {"estimator", "indices"} <= cv_results.keys():
        raise ValueError(
            "`cv_results` does not contain one of the following required keys: 'estimator' and 'indices'. Pass "
            "return_estimator=True and return_indices=True to `cross_validate`."
        )
    indices = cv_results["indices"]
    n_needed = 1 + max(np.max(rows) for subset in indices.values() for rows in subset)
    if row_count(X) < n_needed:
        raise ValueError(
            f"`X` does not contain the correct number of samples. Expected {n_needed}, got {row_count(X)}."
        )
    _binary_classes(y, "`y`")
    check_same_length(X=row_count(X), y=row_count(y))
    weights = check_score_weights(sample_weight, X=row_count(X))
    return [
        Responses(
            take_rows(y, rows),
            *estimator_scores(estimator, take_rows(X, rows), response_method, pos_label),
            take_rows(weights, rows),
        )
        for estimator, rows in zip(cv_results["estimator"], map(np.asarray, indices["test"]), strict=True)
    ]
