"""Class labels as columns of indicators."""

from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import Matrix, as_array, check_matrix
from .._core.validation.categories import find_codes, unbox
from .._core.validation.constraints import ARRAY, BOOL, constrained, integer
from .._core.validation.fitting import check_fitted, fitting
from .._core.validation.sparse import canonical_csr, is_sparse
from .._core.validation.targets import check_labels, encode_labels
from ..base import BaseEstimator, TransformerMixin

_CONSTRAINTS = {"neg_label": [integer()], "pos_label": [integer()], "sparse_output": [BOOL]}
_MULTILABEL = "multilabel-indicator"
_SEQUENCES = (list, tuple, set, frozenset, np.ndarray)


def dense_indicators(shape: tuple[int, int], value: int = 0, dtype: Any = np.int64) -> np.ndarray:
    """Return a matrix that is filled with one value, if it fits in memory."""
    require_memory(shape[0] * shape[1] * np.dtype(dtype).itemsize, "The indicators", "Set sparse_output=True.")
    return np.full(shape, value, dtype) if value else np.zeros(shape, dtype)


def _check_values(neg_label: int, pos_label: int, sparse_output: bool) -> None:
    if neg_label >= pos_label:
        raise ValueError(f"neg_label={neg_label} must be strictly less than pos_label={pos_label}.")
    if sparse_output and neg_label != 0:
        raise ValueError(
            "Sparse binarization is only supported with non zero pos_label and zero neg_label, got "
            f"pos_label={pos_label} and neg_label={neg_label}."
        )


def _read_target(y: Any) -> Matrix:
    """Return a vector of checked labels, or a dense or CSR matrix of indicators with a column for each class."""
    if is_sparse(y):
        matrix = canonical_csr(y, "y", y.dtype)
        if matrix.shape[1] == 1:
            return _read_target(matrix.toarray())
        target: Matrix = matrix
    else:
        is_list_of_sets = isinstance(y, (list, tuple)) and len(y) > 0 and isinstance(y[0], _SEQUENCES)
        is_ragged = is_list_of_sets and len({len(row) if isinstance(row, _SEQUENCES) else -1 for row in y}) > 1
        labels = np.fromiter(y, object) if is_ragged else as_array(y, "y")
        if labels.ndim == 1 and len(labels) and isinstance(labels[0], _SEQUENCES):
            raise ValueError(
                "You appear to be using a legacy multi-label data representation. Convert collections of labels to "
                "indicators with MultiLabelBinarizer."
            )
        if labels.dtype.kind == "f" and (fractions := labels[labels > np.floor(labels)]).size:
            raise ValueError(
                f"Unknown label type: continuous target data is not supported with label binarization. y holds "
                f"{fractions[0]}, and classes must be whole numbers or text."
            )
        target = check_labels(labels)
        if target.ndim == 1 or target.shape[1] == 1:
            return target.ravel()
    values = target if isinstance(target, np.ndarray) else target.data
    present = values[values != 0]
    if present.size and (isinstance(present[0], (str, bytes)) or (present != present[0]).any()):
        raise ValueError(
            "Multioutput target data is not supported with label binarization. A y with several columns must hold "
            "indicators, which are 0 or one other value."
        )
    return target


def _binarize(target: Matrix, classes: np.ndarray, neg_label: int, pos_label: int, sparse_output: bool) -> Matrix:
    _check_values(neg_label, pos_label, sparse_output)
    dtype = target.dtype if target.dtype.kind == "i" and target.dtype.isnative else np.dtype(np.int64)
    if not np.iinfo(dtype).min <= neg_label < pos_label <= np.iinfo(dtype).max:
        dtype = np.dtype(np.int64)
    if isinstance(target, np.ndarray) and target.ndim == 1:
        columns, shape = _columns_of(target, classes), (len(target), len(classes) if len(classes) > 2 else 1)
        rows = np.flatnonzero(columns >= 0)
        columns = columns[rows]
    else:
        if target.shape[1] != len(classes):
            raise ValueError(f"classes {classes} mismatch with the labels in y, which has {target.shape[1]} columns.")
        shape, (rows, columns) = (target.shape[0], len(classes)), target.nonzero()  # type: ignore[union-attr]
    if sparse_output:
        from scipy import sparse

        offsets = np.append(0, np.bincount(rows, minlength=shape[0]).cumsum())
        return sparse.csr_matrix((np.full(len(rows), pos_label, np.int64), columns, offsets), shape)
    indicators = dense_indicators(shape, neg_label, dtype)
    indicators[rows, columns] = pos_label
    return indicators


def _columns_of(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return the column that marks each label, or -1. Of two classes only the second has one, and a lone one none."""
    label, known = unbox(labels[0]), unbox(classes[0])
    if any(isinstance(label, kind) != isinstance(known, kind) for kind in (str, bytes)):
        raise ValueError(f"y holds labels such as {label!r}, but the classes are such as {known!r}. Use one type.")
    codes = find_codes(labels, classes, "y")
    if len(classes) > 2:
        return codes
    if (codes < 0).any() and len(encode_labels(labels)[0]) > 2:
        raise ValueError(
            f"y has more than two labels, such as {unbox(labels[codes.argmin()])!r}, but the classes are only "
            f"{classes.tolist()}, which give one column."
        )
    return codes - 1


@constrained(classes=[ARRAY], **_CONSTRAINTS)
def label_binarize(y: Any, *, classes: Any, neg_label: int = 0, pos_label: int = 1, sparse_output: bool = False) -> Any:
    """Turn class labels into indicators, with a column for each of the given classes.

    Use it to score a classifier one class at a time, as for a ROC curve of each.

    Parameters
    ----------
    y : array-like of shape (n_samples,), or array-like or sparse matrix of shape (n_samples, n_classes)
        A label for each row, or indicators with any number of classes for each row.
    classes : array-like of shape (n_classes,)
        Distinct labels, in the order of the columns. A label that is not among them marks no column.
    neg_label : int, default=0
        The value where a row is not of the column's class.
    pos_label : int, default=1
        The value where it is. It must be greater than `neg_label`.
    sparse_output : bool, default=False
        Whether to return a CSR matrix, for which `neg_label` must be 0.

    Returns
    -------
    ndarray or CSR matrix of int of shape (n_samples, n_classes) or (n_samples, 1)
        The indicators. Labels of two classes give one column, which marks the second.

    See Also
    --------
    LabelBinarizer : Learns the classes, and can convert indicators back.

    Examples
    --------
    >>> from fastml.preprocessing import label_binarize
    >>> label_binarize(["b", "c"], classes=["c", "b", "a"]).tolist()
    [[0, 1, 0], [1, 0, 0]]
    """
    target, classes = _read_target(y), check_labels(classes, "classes")
    if classes.ndim != 1 or len(encode_labels(classes)[0]) < len(classes):
        raise ValueError(f"classes must be a list of distinct labels. Got {classes}.")
    return _binarize(target, classes, neg_label, pos_label, sparse_output)


class LabelBinarizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):
    """Turn class labels into indicators with a column for each class, and scores back into labels.

    Use it to treat each class as a yes-or-no problem of its own, or to feed a tool that wants one-hot targets.
    fastml's classifiers take labels as they are.

    Parameters
    ----------
    neg_label : int, default=0
        The value where a row is not of the column's class.
    pos_label : int, default=1
        The value where it is. It must be greater than `neg_label`.
    sparse_output : bool, default=False
        Whether `transform` returns a CSR matrix, for which `neg_label` must be 0.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The distinct labels, sorted. If y held indicators, the numbers of its columns.
    y_type_ : {"binary", "multiclass", "multilabel-indicator"}
        Whether y had at most two classes, had more, or held indicators.
    sparse_input_ : bool
        Whether y was sparse. If so, `inverse_transform` returns a sparse matrix.

    See Also
    --------
    label_binarize : Does the same for classes that you name.
    MultiLabelBinarizer : Takes a collection of labels for each row.
    OneHotEncoder : Makes indicators of the columns of X.

    Notes
    -----
    Missing labels, fractions and Dask input are refused.

    Examples
    --------
    >>> from fastml.preprocessing import LabelBinarizer
    >>> binarizer = LabelBinarizer()
    >>> binarizer.fit_transform(["dog", "cat", "fox"]).tolist()
    [[0, 1, 0], [1, 0, 0], [0, 0, 1]]
    >>> binarizer.inverse_transform([[0.2, 0.1, 0.7]]).tolist()
    ['fox']
    """

    _constraints = _CONSTRAINTS

    def __init__(self, *, neg_label: int = 0, pos_label: int = 1, sparse_output: bool = False) -> None:
        self.neg_label = neg_label
        self.pos_label = pos_label
        self.sparse_output = sparse_output

    def _traits(self) -> Traits:
        return super()._traits()._replace(labels_only=True)

    @fitting
    def fit(self, y: Any) -> Self:
        """Learn the classes.

        Parameters
        ----------
        y : array-like of shape (n_samples,), or array-like or sparse matrix of shape (n_samples, n_classes)
            A label for each row, or indicators with any number of classes for each row.

        Returns
        -------
        self
            The fitted transformer.
        """
        _check_values(self.neg_label, self.pos_label, self.sparse_output)
        target = _read_target(y)
        if isinstance(target, np.ndarray) and target.ndim == 1:
            classes = encode_labels(target)[0]
            is_text = classes.dtype == object and isinstance(classes[0], str)
            self.classes_ = np.array(classes.tolist()) if is_text else classes
            self.y_type_ = "multiclass" if len(classes) > 2 else "binary"
        else:
            self.classes_, self.y_type_ = np.arange(target.shape[1]), _MULTILABEL
        self.sparse_input_ = is_sparse(y)
        return self

    def fit_transform(self, y: Any) -> Any:  # type: ignore[override]
        """Learn the classes, and return the indicators of the same labels.

        Parameters
        ----------
        y : array-like of shape (n_samples,), or array-like or sparse matrix of shape (n_samples, n_classes)
            A label for each row, or indicators with any number of classes for each row.

        Returns
        -------
        ndarray or CSR matrix of int of shape (n_samples, n_classes) or (n_samples, 1)
            The indicators. Labels of two classes give one column, which marks the second.
        """
        target = y if is_sparse(y) else _read_target(y)
        return self.fit(target).transform(target)

    def transform(self, y: Any) -> Any:
        """Return the indicators of some labels.

        Parameters
        ----------
        y : array-like of shape (n_samples,), or array-like or sparse matrix of shape (n_samples, n_classes)
            Labels, or indicators if `fit` took those. A label that `fit` did not see marks no column.

        Returns
        -------
        ndarray or CSR matrix of int of shape (n_samples, n_classes) or (n_samples, 1)
            The indicators. Labels of two classes give one column, which marks the second.
        """
        check_fitted(self)
        target = _read_target(y)
        if target.ndim == 2 and self.y_type_ != _MULTILABEL:
            raise ValueError("The object was not fitted with multilabel input, so y must have one label for each row.")
        return _binarize(target, self.classes_, self.neg_label, self.pos_label, self.sparse_output)

    def inverse_transform(self, Y: Any, threshold: float | None = None) -> Any:
        """Convert indicators, probabilities or other scores back to labels.

        Parameters
        ----------
        Y : array-like or sparse matrix of shape (n_samples, n_classes)
            A score for each class. With two classes, that of the second is enough.
        threshold : float, default=None
            With two classes or several labels for a row, the score above which a class is chosen. None is midway
            between `neg_label` and `pos_label`. Otherwise the class with the highest score is chosen.

        Returns
        -------
        ndarray of shape (n_samples,), or ndarray or CSR matrix of shape (n_samples, n_classes)
            The labels, or zeros and ones if `fit` took indicators.
        """
        check_fitted(self)
        values = Y if is_sparse(Y) else as_array(Y, "Y")
        scores: Any = check_matrix(values[:, None] if values.ndim == 1 else values, "Y", finite=False, convert=False)
        if np.isnan(scores.data if is_sparse(scores) else scores).any():
            raise ValueError("Input Y contains NaN, which is no score.")
        if scores.shape[1] not in ((1, 2) if self.y_type_ == "binary" else (len(self.classes_),)):
            raise ValueError(f"Y has {scores.shape[1]} columns, but there are {len(self.classes_)} classes.")
        threshold = (self.neg_label + self.pos_label) / 2 if threshold is None else threshold
        if self.y_type_ == "multiclass":
            labels = self.classes_[_sparse_argmax(scores) if is_sparse(scores) else scores.argmax(axis=1)]
        elif self.y_type_ == "binary":
            second = (scores.toarray() if is_sparse(scores) else scores)[:, -1]
            labels = self.classes_.take(second > threshold, mode="clip")
        else:
            is_chosen = (scores.toarray() if is_sparse(scores) and threshold < 0 else scores) > threshold
            labels = is_chosen.astype(values.dtype if values.dtype.kind == "i" else np.int64)
        if not self.sparse_input_:
            return labels.toarray() if is_sparse(labels) else labels
        from scipy import sparse

        return sparse.csr_matrix(labels)


def _sparse_argmax(scores: Any) -> np.ndarray:
    """Return the first column with each row's highest score. SciPy's own method loops over the rows in Python."""
    lengths, best = np.diff(scores.indptr), np.zeros(scores.shape[0], np.intp)
    highest = scores.max(axis=1).toarray().ravel()
    at = np.flatnonzero(scores.data == highest.repeat(lengths))[::-1]  # backwards, so that the first is written last
    best[np.arange(len(best)).repeat(lengths)[at]] = scores.indices[at]
    if (unsure := np.flatnonzero((highest == 0) & (lengths > 0))).size:  # a zero that is not stored may come first
        best[unsure] = np.asarray(scores[unsure].argmax(axis=1)).ravel()
    return best
