"""The splitter that tests one row at a time."""

from collections.abc import Iterator
from typing import Any

from .._core.data.indexing import row_count
from .._core.splitters.base import BaseSplitter, Split
from .._core.splitters.kfold import consecutive_folds


class LeaveOneOut(BaseSplitter):
    """Leave-one-out cross-validation: test on each row in turn, after training on all the others.

    It takes a fit for each row, so it suits small data. A score that needs several rows, such as R² or ROC AUC, is
    undefined on its test sets: score the result of `cross_val_predict` instead.

    See Also
    --------
    KFold : Tests several rows for each fit.

    Examples
    --------
    >>> for train, test in LeaveOneOut().split(range(3)):
    ...     print(train, test)
    [1 2] [0]
    [0 2] [1]
    [0 1] [2]
    """

    def _iter_splits(self, n_rows: int, y: Any) -> Iterator[Split]:
        if n_rows < 2:
            raise ValueError(f"Cannot perform LeaveOneOut with n_samples={n_rows}. No row would be left to train on.")
        yield from consecutive_folds(n_rows, n_rows)

    def get_n_splits(self, X: Any, y: Any = None, groups: Any = None) -> int:  # type: ignore[override]
        """Return the number of splits that `split` generates.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            The data.
        y : object, default=None
            Ignored.
        groups : object, default=None
            Ignored.

        Returns
        -------
        int
            The number of rows in X.
        """
        if X is None:
            raise ValueError("The 'X' parameter should not be None. There is a split for each of its rows.")
        return row_count(X)
