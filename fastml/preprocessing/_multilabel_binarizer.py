"""Collections of labels as rows of indicators."""

import itertools
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.validation.arrays import as_array, check_matrix
from .._core.validation.categories import is_nan, unbox
from .._core.validation.constraints import ARRAY, BOOL, NONE
from .._core.validation.fitting import check_fitted, fitting
from .._core.validation.sparse import is_sparse
from .._core.validation.tables import refuse_lazy, table_view
from .._core.warn import warn
from .._kernels.common.objects import factorize_objects
from ..base import BaseEstimator, TransformerMixin
from ._label_binarizer import dense_indicators

_MISSING = "y holds a missing label. Leave it out of its row's collection."


class _LabelSets(NamedTuple):
    """The labels of all rows, one row after another."""

    distinct: list[Any]
    codes: np.ndarray  # each label's position in `distinct`
    lengths: np.ndarray  # the number of labels in each row


def _read_label_sets(y: Any) -> _LabelSets:
    """Read y once, since it and its rows may be iterators."""
    if is_sparse(y):
        raise TypeError(
            "Sparse data was passed for y, but dense data is required: a collection of labels for each row."
        )
    refuse_lazy(y, "y")
    if table_view(y, "y") is not None or (isinstance(y, np.ndarray) and y.ndim == 2):
        matrix = as_array(y, "y")
        labels, lengths = matrix.ravel(), np.full(len(matrix), matrix.shape[1])
    else:
        rows = y.to_pylist() if hasattr(y, "to_pylist") else y.to_list() if hasattr(y, "to_list") else list(y)
        if not all(hasattr(kind, "__len__") for kind in set(map(type, rows))):
            for position, row in enumerate(rows):
                if not np.iterable(row):
                    raise TypeError(f"Each row of y must be a collection of labels, but row {position} is {row!r}.")
            rows = list(map(tuple, rows))
        lengths = np.fromiter(map(len, rows), np.intp, len(rows))
        labels = np.fromiter(itertools.chain.from_iterable(rows), object, lengths.sum())
    if labels.dtype == object:
        codes = np.empty(len(labels), np.int64)
        try:
            distinct = factorize_objects(labels, codes)
        except TypeError:
            if any(label is np.ma.masked for label in labels):
                raise ValueError(_MISSING) from None
            raise
    else:
        values, codes = np.unique(labels, return_inverse=True)
        distinct = list(values)
    if any(label is None or is_nan(label) for label in distinct):
        raise ValueError(_MISSING)
    return _LabelSets(distinct, codes, lengths)


class MultiLabelBinarizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):
    """Turn a collection of labels for each row, such as a film's genres, into indicators with a column for each label.

    A string is a collection of its characters, so put a single label in a list.

    Parameters
    ----------
    classes : array-like of shape (n_classes,), default=None
        Distinct labels, in the order of the columns. None takes those of the training data, sorted.
    sparse_output : bool, default=False
        Whether `transform` returns a CSR matrix.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The label of each column. They are integers if all are Python's, and otherwise objects.

    See Also
    --------
    LabelBinarizer : Takes one label for each row.
    OneHotEncoder : Makes indicators of the columns of X.

    Notes
    -----
    Missing labels and Dask input are refused. The rows of a table are read as collections, whereas scikit-learn reads
    the characters of its column names.

    Examples
    --------
    >>> from fastml.preprocessing import MultiLabelBinarizer
    >>> binarizer = MultiLabelBinarizer()
    >>> binarizer.fit_transform([{"war", "drama"}, {"comedy"}, set()]).tolist()
    [[0, 1, 1], [1, 0, 0], [0, 0, 0]]
    >>> binarizer.inverse_transform([[1, 1, 0]])
    [('comedy', 'drama')]
    """

    _constraints = {"classes": [ARRAY, NONE], "sparse_output": [BOOL]}

    def __init__(self, *, classes: Any = None, sparse_output: bool = False) -> None:
        self.classes = classes
        self.sparse_output = sparse_output

    def _traits(self) -> Traits:
        return super()._traits()._replace(labels_only=True)

    @fitting
    def fit(self, y: Any) -> Self:
        """Learn the distinct labels.

        Parameters
        ----------
        y : iterable of iterables
            A collection of hashable, orderable labels for each row. It is not read if `classes` is given.

        Returns
        -------
        self
            The fitted transformer.
        """
        self._learn_classes(_read_label_sets(y).distinct if self.classes is None else [])
        return self

    @fitting
    def fit_transform(self, y: Any) -> Any:  # type: ignore[override]
        """Learn the distinct labels, and return the indicators of the same rows.

        Parameters
        ----------
        y : iterable of iterables
            A collection of hashable, orderable labels for each row.

        Returns
        -------
        ndarray or CSR matrix of int of shape (n_samples, n_classes)
            1 where a row has the column's label, and 0 elsewhere.
        """
        label_sets = _read_label_sets(y)
        self._learn_classes(label_sets.distinct)
        return self._indicators(label_sets)

    def _learn_classes(self, found: list[Any]) -> None:
        try:
            classes = sorted(found) if self.classes is None else list(self.classes)
        except TypeError:
            types = sorted({type(label).__name__ for label in found})
            raise TypeError(
                f"The labels in y cannot be sorted, being {types}. Use one type, or give classes."
            ) from None
        if len(set(classes)) < len(classes):
            raise ValueError(
                "The classes argument contains duplicate classes. Remove these duplicates before passing them to "
                "MultiLabelBinarizer."
            )
        are_integers = all(isinstance(label, int) and abs(label) < 2**63 for label in classes)
        self.classes_ = np.fromiter(classes, np.int64 if are_integers else object, len(classes))

    def transform(self, y: Any) -> Any:
        """Return the indicators of some rows.

        Parameters
        ----------
        y : iterable of iterables
            A collection of labels for each row. Those that are not in `classes_` are left out, with a warning.

        Returns
        -------
        ndarray or CSR matrix of int of shape (n_samples, n_classes)
            1 where a row has the column's label, and 0 elsewhere.
        """
        check_fitted(self)
        return self._indicators(_read_label_sets(y))

    def _indicators(self, label_sets: _LabelSets) -> Any:
        distinct, codes, lengths = label_sets
        positions = dict(zip(self.classes_.tolist(), itertools.count()))
        columns = np.array([positions.get(label, -1) for label in distinct], np.intp)[codes]
        rows, shape = np.arange(len(lengths)).repeat(lengths), (len(lengths), len(self.classes_))
        if unknown := [unbox(label) for label in distinct if label not in positions]:
            warn(f"unknown class(es) {sorted(unknown, key=str)} will be ignored")
            rows, columns = rows[columns >= 0], columns[columns >= 0]
        if not self.sparse_output:
            indicators = dense_indicators(shape)
            indicators[rows, columns] = 1
            return indicators
        from scipy import sparse

        return sparse.csr_matrix((np.ones(len(rows), bool), (rows, columns)), shape).astype(np.int64)

    def inverse_transform(self, yt: Any) -> list[tuple[Any, ...]]:
        """Convert indicators back to collections of labels.

        Parameters
        ----------
        yt : array-like or sparse matrix of shape (n_samples, n_classes)
            Zeros and ones.

        Returns
        -------
        list of tuples
            Each row's labels, in the order of `classes_`.
        """
        check_fitted(self)
        indicators: Any = check_matrix(yt, "yt", convert=False)
        if indicators.shape[1] != len(self.classes_):
            raise ValueError(f"Expected indicator for {len(self.classes_)} classes, but got {indicators.shape[1]}.")
        values = indicators.data if is_sparse(indicators) else indicators
        if (others := values[(values != 0) & (values != 1)]).size:
            raise ValueError(f"Expected only 0s and 1s in label indicator. Also got {others[0]}.")
        rows, columns = indicators.nonzero()
        labels, ends = tuple(self.classes_[columns]), np.bincount(rows, minlength=indicators.shape[0]).cumsum().tolist()
        return [labels[start:stop] for start, stop in itertools.pairwise([0, *ends])]
