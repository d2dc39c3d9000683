"""True and predicted labels: checking them against each other, encoding them and counting them by class."""

import functools
from typing import Any

import numpy as np

from .._core.validation.arrays import as_array
from .._core.validation.categories import find_codes
from .._core.validation.sparse import check_sparse, is_sparse
from .._core.validation.targets import check_comparable, check_labels, encode_labels
from ._validation import check_score_weights


def _has_fractions(y: Any) -> bool:
    return isinstance(y, np.ndarray) and y.dtype.kind == "f" and bool((np.floor(y) < y).any())


def refuse_continuous(y: Any, name: str, problem: str) -> None:
    """Raise an error that starts with `problem` if labels hold fractions."""
    if not is_sparse(y) and _has_fractions(as_array(y, name)):
        raise ValueError(f"{problem} {name} holds fractions, and classes must be whole numbers or text.")


def weighted_column_sums(indicators: Any, weights: np.ndarray) -> np.ndarray:
    """Return `weights @ indicators` without BLAS, whose rounding depends on its number of threads."""
    return weights @ indicators if is_sparse(indicators) else np.einsum("i,ij->j", weights, indicators)


def weighted_total(values: np.ndarray, weights: np.ndarray | None, normalize: bool) -> float:
    """Return the weighted sum of a value for each sample, or with `normalize` their weighted mean."""
    if normalize:
        return float(np.average(values, weights=weights))
    return float((values if weights is None else values * weights).sum())


def _check_sparse_labels(y: Any, name: str) -> Any:
    """Return a matrix of labels as a CSR array without repeated entries."""
    from scipy.sparse import csr_array

    matrix = csr_array(check_sparse(y, name), copy=True)
    matrix.sum_duplicates()
    if matrix.nnz:
        check_labels(matrix.data, name)
    return matrix


def _check_label_pair(y_true: Any, y_pred: Any) -> tuple[Any, Any]:
    true, predicted = (
        y if y is None or is_sparse(y) else as_array(y, name) for y, name in [(y_true, "y_true"), (y_pred, "y_pred")]
    )
    if any(y is not None and y.shape[:1] == (0,) for y in (true, predicted)):
        raise ValueError("Found empty input array (e.g., `y_true` or `y_pred`) while a minimum of 1 row is required.")
    if all(is_sparse(y) and y.shape[1:] > (1,) for y in (true, predicted)):
        return _check_sparse_labels(true, "y_true"), _check_sparse_labels(predicted, "y_pred")
    true = check_labels(true, "y_true")
    if not _has_fractions(predicted):
        return true, check_labels(predicted, "y_pred")
    kind = "multilabel-indicator" if true[0].size > 1 else "binary" if len(set(true.flat)) <= 2 else "multiclass"
    raise ValueError(
        f"Classification metrics can't handle a mix of {kind} and continuous targets: y_pred holds fractions. "
        "Pass what `predict` returns, not probabilities or scores."
    )


def encode_classes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return what `encode_labels` does, but sooner for booleans."""
    if labels.dtype != bool:
        return encode_labels(labels)
    classes, codes = encode_labels(labels.astype(np.uint8))  # small integers are counted, and not sorted
    return classes.astype(bool), codes


class Predictions:
    """Checked true and predicted labels, and their weights.

    `true` and `predicted` have shape (n_samples, n_outputs). With several outputs, every method but `is_correct` reads
    them as indicator matrices, whose classes are the column numbers. Two sparse matrices stay sparse.
    """

    def __init__(self, y_true: Any, y_pred: Any, sample_weight: Any) -> None:
        true, predicted = _check_label_pair(y_true, y_pred)
        self.weights = check_score_weights(sample_weight, y_true=true.shape[0], y_pred=predicted.shape[0])
        self.true, self.predicted = (y if y.ndim == 2 else y[:, None] for y in (true, predicted))
        self._is_sparse = is_sparse(true)
        if self.true.shape != self.predicted.shape:
            raise ValueError(
                f"y_true has {self.true.shape[1]} columns of labels, but y_pred has {self.predicted.shape[1]}."
            )
        if not self._is_sparse:
            check_comparable(self.true, self.predicted)
        self.is_multilabel = self.true.shape[1] > 1

    def is_correct(self) -> np.ndarray:
        """Return, for each sample, whether all of its outputs are predicted correctly."""
        if self._is_sparse:
            return (self.true != self.predicted).sum(axis=1) == 0
        return (self.true == self.predicted).all(axis=1)

    @functools.cached_property
    def _encoded(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The classes among the true labels and each label's position in them, and the same for the predicted."""
        return [encode_classes(y[:, 0]) for y in (self.true, self.predicted)]

    def true_classes(self) -> np.ndarray:
        """Return the classes that occur among the true labels of a single output, sorted."""
        return self._encoded[0][0]

    def classes(self) -> np.ndarray:
        """Return the classes that occur among the true or the predicted labels, sorted."""
        if self.is_multilabel:
            values = (y.data if self._is_sparse else y for y in (self.true, self.predicted))
            if not all(((y == 0) | (y == 1)).all() for y in values):
                raise ValueError("multiclass-multioutput is not supported. Score each output on its own.")
            return np.arange(self.true.shape[1])
        classes = encode_labels(np.concatenate([present for present, _ in self._encoded]))[0]
        return classes.astype(bool) if self.true.dtype == bool and np.isin(classes, (0, 1)).all() else classes

    def select_classes(self, labels: Any) -> np.ndarray:
        """Return the classes to report on: the user's `labels`, checked, or for None all that occur."""
        if labels is None:
            return self.classes()
        selected = as_array(labels, "labels")
        if selected.ndim != 1 or len(selected) == 0:
            raise ValueError("'labels' should contain at least one label, in one dimension.")
        if self.is_multilabel and not np.isin(selected, self.classes()).all():
            problem = self._describe_invalid(selected)
            raise ValueError(f"All labels must be in [0, n labels) for multilabel targets. {problem}.")
        if not self.is_multilabel:
            check_comparable(self.true, selected, "labels")
        if len(set(selected.tolist())) < len(selected):
            raise ValueError(f"'labels' repeats a label: {selected.tolist()}.")
        return selected

    def _describe_invalid(self, columns: np.ndarray) -> str:
        last = self.true.shape[1] - 1
        if columns.dtype.kind not in "iu":
            return f"Got {columns.tolist()}"
        return f"Got {columns.max()} > {last}" if columns.max() > last else f"Got {columns.min()} < 0"

    def codes(self, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the index in `classes` of each true and each predicted label. Any other label gets `len(classes)`."""
        true, predicted = (
            (find_codes(present, classes, "y") % (len(classes) + 1))[positions] for present, positions in self._encoded
        )
        return true, predicted

    def counts(self, classes: np.ndarray, per_sample: bool = False) -> np.ndarray:
        """Return three rows of counts: true positives, predicted positives and actual positives.

        There is a column for each class, weighted by sample. With `per_sample`, which is for indicator matrices, there
        is an unweighted column for each sample instead.
        """
        if not self.is_multilabel:
            true, predicted = self.codes(classes)
            correct = np.where(true == predicted, true, len(classes))
            return np.array([np.bincount(y, self.weights, len(classes) + 1)[:-1] for y in (correct, predicted, true)])
        true, predicted = self.true[:, classes] != 0, self.predicted[:, classes] != 0
        indicators = (true * predicted, predicted, true)
        if per_sample or self.weights is None:
            return np.array([y.sum(axis=int(per_sample)) for y in indicators])
        return np.array([weighted_column_sums(y, self.weights) for y in indicators])


def single_label_predictions(y_true: Any, y_pred: Any, sample_weight: Any) -> Predictions:
    """Return the checked labels, for a score that takes only one label for each sample."""
    predictions = Predictions(y_true, y_pred, sample_weight)
    if predictions.is_multilabel:
        raise ValueError("multilabel-indicator is not supported here. Pass one label for each row.")
    return predictions
