"""True and predicted labels, checked against each other and numbered."""

from typing import Any

import numpy as np

from .._core.validation.arrays import as_array
from .._core.validation.categories import find_codes
from .._core.validation.sparse import is_sparse
from .._core.validation.targets import check_comparable, check_labels, encode_labels
from ._weights import weights_for


def _has_fractions(y: Any) -> bool:
    return isinstance(y, np.ndarray) and y.dtype.kind == "f" and bool((np.floor(y) < y).any())


def _checked_pair(y_true: Any, y_pred: Any) -> tuple[np.ndarray, np.ndarray]:
    true, predicted = (
        y if y is None or is_sparse(y) else as_array(y, name) for y, name in [(y_true, "y_true"), (y_pred, "y_pred")]
    )
    if (0,) in (np.shape(true)[:1], np.shape(predicted)[:1]):
        raise ValueError("Found empty input array (e.g., `y_true` or `y_pred`) while a minimum of 1 row is required.")
    true = check_labels(true, "y_true")
    if not _has_fractions(predicted):
        return true, check_labels(predicted, "y_pred")
    kind = "multilabel-indicator" if true[0].size > 1 else "binary" if len(set(true.flat)) <= 2 else "multiclass"
    raise ValueError(
        f"Classification metrics can't handle a mix of {kind} and continuous targets: y_pred holds fractions. "
        "Pass what `predict` returns, not probabilities or scores."
    )


class Predictions:
    """`true` and `predicted` have a column for each output."""

    def __init__(self, y_true: Any, y_pred: Any, sample_weight: Any) -> None:
        true, predicted = _checked_pair(y_true, y_pred)
        self.weights = weights_for(sample_weight, y_true=len(true), y_pred=len(predicted))
        self.true, self.predicted = true.reshape(len(true), -1), predicted.reshape(len(true), -1)
        if self.true.shape != self.predicted.shape:
            raise ValueError(
                f"y_true has {self.true.shape[1]} columns of labels, but y_pred has {self.predicted.shape[1]}."
            )
        check_comparable(self.true, self.predicted)
        self.is_multilabel = self.true.shape[1] > 1

    def classes(self) -> np.ndarray:
        """Those that occur. For an indicator matrix, they are its columns."""
        if self.is_multilabel:
            if not all(np.isin(y, (0, 1)).all() for y in (self.true, self.predicted)):
                raise ValueError("multiclass-multioutput is not supported. Score each output on its own.")
            return np.arange(self.true.shape[1])
        classes = encode_labels(np.concatenate([encode_labels(y[:, 0])[0] for y in (self.true, self.predicted)]))[0]
        return classes.astype(bool) if self.true.dtype == bool and np.isin(classes, (0, 1)).all() else classes

    def select_classes(self, labels: Any) -> np.ndarray:
        """The classes to report on."""
        if labels is None:
            return self.classes()
        chosen = as_array(labels, "labels")
        if chosen.ndim != 1 or len(chosen) == 0:
            raise ValueError("'labels' should contain at least one label, in one dimension.")
        if self.is_multilabel and not np.isin(chosen, self.classes()).all():
            raise ValueError(f"All labels must be in [0, n labels) for multilabel targets. {self._stray(chosen)}.")
        if not self.is_multilabel:
            check_comparable(self.true, chosen, "labels")
        if len(set(chosen.tolist())) < len(chosen):
            raise ValueError(f"'labels' repeats a label: {chosen.tolist()}.")
        return chosen

    def _stray(self, columns: np.ndarray) -> str:
        last = self.true.shape[1] - 1
        if columns.dtype.kind not in "iu":
            return f"Got {columns.tolist()}"
        return f"Got {columns.max()} > {last}" if columns.max() > last else f"Got {columns.min()} < 0"

    def codes(self, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's true and predicted position among `classes`, or their number if it is none of them."""
        true, predicted = (find_codes(y[:, 0], classes, "y") % (len(classes) + 1) for y in (self.true, self.predicted))
        return true, predicted

    def counts(self, classes: np.ndarray, by_row: bool = False) -> np.ndarray:
        """The weight predicted rightly, predicted and true: for each class, or else for each row."""
        if not self.is_multilabel:
            true, predicted = self.codes(classes)
            right = np.where(true == predicted, true, len(classes))
            return np.array([np.bincount(y, self.weights, len(classes) + 1)[:-1] for y in (right, predicted, true)])
        true, predicted = self.true[:, classes] != 0, self.predicted[:, classes] != 0
        flags = np.array([true & predicted, predicted, true])
        return flags.sum(axis=2 if by_row else 1) if by_row or self.weights is None else self.weights @ flags


def single_labels(y_true: Any, y_pred: Any, sample_weight: Any) -> Predictions:
    rows = Predictions(y_true, y_pred, sample_weight)
    if rows.is_multilabel:
        raise ValueError("multilabel-indicator is not supported here. Pass one label for each row.")
    return rows
