"""The splitter for rows in order of time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.splitters import Split
from .._core.splitters.kfold import BaseKFold
from .._core.validation.constraints import NONE, check_parameters, integer

_CONSTRAINTS = {"max_train_size": [integer(0), NONE], "test_size": [integer(1), NONE], "gap": [integer()]}


class TimeSeriesSplit(BaseKFold):
    """Cross-validation for rows in order of time: each test set is later than all of its training rows.

    The test sets are consecutive, equally large, and end with the last row. The training set grows from split to split,
    unless `max_train_size` makes it a sliding window. The rows should be equally spaced in time.

    Parameters
    ----------
    n_splits : int, default=5
        The number of splits, at least 2.
    max_train_size : int, default=None
        The most rows to train on, which are the latest. None sets no limit.
    test_size : int, default=None
        The number of rows in each test set. None means `n_samples // (n_splits + 1)`.
    gap : int, default=0
        The number of rows to leave out between the training rows and the test rows.

    See Also
    --------
    KFold : Also trains on rows that come after the test rows.

    Examples
    --------
    >>> for train, test in TimeSeriesSplit(3, test_size=2, gap=1).split(range(9)):
    ...     print(train, test)
    [0 1] [3 4]
    [0 1 2 3] [5 6]
    [0 1 2 3 4 5] [7 8]
    """

    def __init__(
        self, n_splits: int = 5, *, max_train_size: int | None = None, test_size: int | None = None, gap: int = 0
    ) -> None:
        super().__init__(n_splits)
        self.max_train_size = max_train_size
        self.test_size = test_size
        self.gap = gap

    def _iter_splits(self, n_rows: int, y: Any) -> Iterator[Split]:
        check_parameters(type(self).__name__, _CONSTRAINTS, vars(self))
        n_splits, gap = int(self.n_splits), int(self.gap)
        if n_splits >= n_rows:
            raise ValueError(f"Cannot have number of folds={n_splits + 1} greater than the number of samples={n_rows}.")
        n_test = int(self.test_size or n_rows // (n_splits + 1))
        first_tested = n_rows - n_splits * n_test
        if first_tested <= gap or first_tested < 0:
            raise ValueError(
                f"Too many splits={n_splits} for number of samples={n_rows} with test_size={n_test} and gap={gap}."
            )
        rows, window = np.arange(n_rows), int(self.max_train_size or n_rows)
        for start in range(first_tested, n_rows, n_test):
            yield rows[: start - gap][-window:], rows[start : start + n_test]
