"""One split of the data into a training set and a test set."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.data.dataset import as_positional_dataset, dispatch
from .._core.data.memory import MemoryDataset
from .._core.splitters.base import common_length
from .._core.validation.constraints import BOOL, SEED, constrained
from .._core.validation.dask_input import refuse_dask
from ._distributed import split_chunks
from ._shuffle_split import SIZE_CONSTRAINTS, ShuffleSplit, StratifiedShuffleSplit, resolve_sizes
from ._split_data import checked_for_taking, take_checked_rows

_DEFAULT_TEST_SIZE = 0.25


@constrained(test_size=SIZE_CONSTRAINTS, train_size=SIZE_CONSTRAINTS, random_state=SEED, shuffle=[BOOL])
def train_test_split(
    *arrays: Any,
    test_size: Any = None,
    train_size: Any = None,
    random_state: Any = None,
    shuffle: bool = True,
    stratify: Any = None,
) -> list[Any]:
    """Split arrays into training rows and test rows, taking the same rows from each.

    Parameters
    ----------
    *arrays : lists, arrays, sparse matrices, dataframes, series or Dask collections
        The data to split, such as X and y. All must have the same number of rows.
    test_size : int or float, default=None
        The number of test rows, or their fraction of all rows, rounded up. None takes the rows that `train_size`
        leaves, or 0.25 if that is None too.
    train_size : int or float, default=None
        The number of training rows, or their fraction of all rows, rounded down. None takes the rows that
        `test_size` leaves.
    random_state : int, RandomState instance or None, default=None
        The source of the shuffle. An int gives the same split on every call and, for data in memory, the one that
        scikit-learn gives. None uses NumPy's global generator.
    shuffle : bool, default=True
        Whether to choose the rows at random. If False, the first rows are for training and the next for testing.
    stratify : array-like of shape (n_samples,) or (n_samples, n_labels), default=None
        Class labels, whose proportions both sets keep as nearly as possible. It needs `shuffle=True` and data that
        is not on Dask.

    Returns
    -------
    list of length 2 * len(arrays)
        The training part and then the test part of each array in turn. Dataframes and series keep their type and
        index, lists stay lists, and sparse matrices become CSR.

    See Also
    --------
    ShuffleSplit : Draws several such splits, as row indices.
    cross_val_score : Scores an estimator on several splits.

    Notes
    -----
    The parts are copies, so splitting a memory-mapped file reads it into memory.

    If any array is on Dask, every part is a lazy Dask collection. Rows are then shuffled only within their chunks,
    and each chunk contributes to both sets in proportion to its size. The two sizes are still exact. Chunks of unknown
    size cost one pass to count.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], ["a", "b", "c", "d"]
    >>> X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    >>> X_test, y_test
    ([[2]], ['c'])
    >>> train_test_split(y, shuffle=False)
    [['a', 'b', 'c'], ['d']]
    """
    if not arrays:
        raise ValueError("At least one array required as input")
    if stratify is not None and not shuffle:
        raise ValueError("A stratified split needs shuffle=True.")
    refuse_dask(stratify, "stratify")

    def sizes_for(n_rows: int) -> tuple[int, int]:
        return resolve_sizes(n_rows, test_size, train_size, _DEFAULT_TEST_SIZE)

    return dispatch(
        as_positional_dataset(*arrays),
        local=lambda data: _split_in_memory(data, sizes_for, shuffle, random_state, stratify),
        distributed=lambda data: split_chunks(data, sizes_for, shuffle, random_state, stratify),
    )


def _split_in_memory(
    data: MemoryDataset, sizes_for: Callable[[int], tuple[int, int]], shuffle: bool, random_state: Any, stratify: Any
) -> list[Any]:
    arrays = data.arguments
    n_rows = common_length(**{f"array {position}": array for position, array in enumerate(arrays)}, stratify=stratify)
    n_train, n_test = sizes_for(n_rows)
    if shuffle:
        splitter_class = ShuffleSplit if stratify is None else StratifiedShuffleSplit
        splitter = splitter_class(test_size=n_test, train_size=n_train, random_state=random_state)
        split = next(splitter.split(arrays[0], stratify))
    else:
        split = np.arange(n_train), np.arange(n_train, n_train + n_test)
    return [take_checked_rows(array, rows) for array in map(checked_for_taking, arrays) for rows in split]
