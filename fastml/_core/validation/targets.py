"""Class labels of any type, and numeric targets."""

from collections.abc import Set
from numbers import Number
from typing import Any

import numpy as np

from ..._kernels.common.objects import factorize_objects
from ...exceptions import DataConversionWarning
from ..warn import warn
from .arrays import as_array, check_finite, check_same_length, to_floats
from .categories import unbox
from .errors import row_error
from .sparse import check_sparse, is_sparse


def _as_targets(y: Any, name: str) -> np.ndarray:
    if y is None:
        raise ValueError(f"This call requires {name} to be passed, but the target {name} is None.")
    y = check_sparse(y, name).toarray() if is_sparse(y) else as_array(y, name)
    if y.ndim not in (1, 2):
        raise ValueError(f"{name} should be a 1d array, or have one column for each output. Got shape {y.shape}.")
    if y.size == 0:
        raise ValueError(
            f"Found array with 0 sample(s) (shape={y.shape}) while a minimum of 1 is required. {name} is empty."
        )
    return y


def as_one_column(y: np.ndarray) -> np.ndarray:
    """Return y with one dimension. A column vector is accepted with a warning."""
    if y.ndim == 2 and y.shape[1] == 1:
        warn(
            "A column-vector y was passed when a 1d array was expected. Please change the shape of y to (n_samples, ), "
            "for example using ravel().",
            DataConversionWarning,
        )
        return y[:, 0]
    if y.ndim != 1:
        raise ValueError(f"y should be a 1d array, got an array of shape {y.shape} instead.")
    return y


def check_one_column(shape: tuple[int, ...]) -> None:
    """Warn or raise as `as_one_column` does, for a y on Dask. Nobody would see the warning of a worker."""
    as_one_column(np.broadcast_to(0, shape))


def check_targets(y: Any, name: str = "y") -> np.ndarray:
    """Return finite float32 or float64 targets, with one dimension or with a column for each output."""
    y = to_floats(_as_targets(y, name), name)
    check_finite(y, name)
    return y


def check_labels(y: Any, name: str = "y") -> np.ndarray:
    """Return class labels, with one dimension or a column for each output. Missing or fractional ones are refused."""
    y = _as_targets(y, name)
    if y.dtype.kind in "fc":
        _check_whole(to_floats(y, name), name)
    elif y.dtype.kind in "Mm" and np.isnat(y).any():
        row = np.argwhere(np.isnat(y))[0, 0]
        raise row_error(ValueError, f"Input {name} contains NaT at ", row, ". Drop unlabelled rows.")
    elif y.dtype == object:
        for column in y.reshape(len(y), -1).T:
            _check_objects(column, name)
    return y


def check_label_column(y: Any, n_rows: int) -> np.ndarray:
    """Return one checked label for each of `n_rows` rows."""
    labels = as_one_column(check_labels(y))
    check_same_length(X=n_rows, y=len(labels))
    return labels


def _check_whole(y: np.ndarray, name: str) -> None:
    check_finite(y, name)
    fractional = y != np.trunc(y)
    if fractional.any():
        raise ValueError(
            f"Unknown label type: continuous. {name} holds {y[fractional][0]}, and classes must be whole numbers "
            "or text. A continuous target needs a regressor."
        )


def _check_objects(column: np.ndarray, name: str) -> None:
    types = set(map(type, column))
    if all(issubclass(kind, str) for kind in types):
        return
    if any(kind.__hash__ is None for kind in types):
        raise ValueError(f"Unknown label type: {name} holds sequences. Give several labels a column each.")
    for row, label in enumerate(column):
        if label is None or type(label).__name__ == "NAType" or label != label:
            raise row_error(ValueError, f"Input {name} contains NaN. The first is at ", row, ". Drop unlabelled rows.")
    if all(issubclass(kind, (Number, np.bool_)) for kind in types):
        _check_whole(to_floats(column, name), name)
    elif len(types) > 1:
        names = sorted(kind.__name__ for kind in types)
        raise ValueError(f"Unknown label type: {name} mixes {' and '.join(names)} labels. Convert them to one type.")


def encode_labels(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes of one checked column, and each row's position among them."""
    if labels.dtype == object:
        codes = np.empty(len(labels), np.int64)
        found = factorize_objects(labels, codes)
        try:
            order = sorted(range(len(found)), key=found.__getitem__)
        except TypeError:  # enumerations, for instance, have no order
            order = sorted(range(len(found)), key=lambda position: repr(found[position]))
        return np.fromiter(found, object, len(found))[order], np.argsort(order).take(codes)
    if labels.dtype.kind in "iu" and labels.min() >= 0 and labels.max() < max(len(labels), 1024):
        small = labels.astype(np.int64, copy=False)
        present = np.bincount(small) > 0  # counting beats sorting
        codes = small.copy() if present.all() else (np.cumsum(present) - 1).take(small)
        return np.flatnonzero(present).astype(labels.dtype), codes
    classes = np.unique(labels)
    return classes, np.searchsorted(classes, labels)


def encode_batch(labels: np.ndarray, given: Any, known: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return `encode_labels` for `partial_fit`, whose classes are `given` in its first call and `known` afterwards."""
    if given is not None:
        classes = encode_labels(check_labels(list(given) if isinstance(given, Set) else given, "classes").ravel())[0]
        if known is not None and classes.tolist() != known.tolist():
            raise ValueError(
                f"`classes={classes.tolist()}` is not the same as on last call to partial_fit, was: {known.tolist()}"
            )
    elif known is None:
        raise ValueError("classes must be passed on the first call to partial_fit.")
    classes = classes if known is None else known
    positions = {label: position for position, label in enumerate(classes)}
    present, codes = encode_labels(labels)
    if new := [unbox(label) for label in present if label not in positions]:
        raise ValueError(
            f"The target label(s) {new} in y do not exist in the initial classes {classes.tolist()}. Name every class "
            "in the first call to partial_fit."
        )
    return classes, np.array([positions[label] for label in present])[codes]


def check_comparable(y_true: np.ndarray, y_pred: np.ndarray, name: str = "y_pred") -> None:
    """Raise an error if one side holds text and the other numbers, whose score would be 0 with no warning."""
    first_rows = (y.reshape(len(y), -1)[0] for y in (y_true, y_pred))
    for true, predicted in zip(*first_rows, strict=True):
        if any(isinstance(true, kind) != isinstance(predicted, kind) for kind in (str, bytes)):
            raise ValueError(
                f"Mix of label input types (string and number): y_true holds {np.asarray(true).item()!r} and {name} "
                f"holds {np.asarray(predicted).item()!r}. Convert them to one type."
            )
