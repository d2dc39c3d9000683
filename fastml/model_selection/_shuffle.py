"""Random splits into training and test rows."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.data.indexing import take_rows
from .._core.data.sampling import shuffled_splits, split_sizes, stratified_splits
from .._core.validation.constraints import (
    BOOL,
    NONE,
    SEED,
    check_parameters,
    constrained,
    integer,
    is_integer,
    random_state_from,
    real,
)
from .._core.validation.dask_input import is_dask, refuse_dask
from ._chunked import ChunkedSplit
from ._splitter import Split, _Splitter, common_length

_SIZE = [integer(1), real(0, 1, "()"), NONE]


def _sizes(n_rows: int, test_size: Any, train_size: Any, default_test_size: float) -> tuple[int, int]:
    shares = [size for size in (test_size, train_size) if size is not None and not is_integer(size)]
    if sum(shares) > 1:
        raise ValueError(f"test_size={test_size} and train_size={train_size} add up to more than 1. Reduce one.")
    return split_sizes(n_rows, test_size, train_size, default_test_size)


class _RandomSplits(_Splitter):
    def __init__(
        self, n_splits: int = 10, *, test_size: Any = None, train_size: Any = None, random_state: Any = None
    ) -> None:
        self.n_splits = n_splits
        self.test_size = test_size
        self.train_size = train_size
        self.random_state = random_state

    def _splits(self, n_rows: int, y: Any) -> Iterator[Split]:
        constraints = {"n_splits": [integer(1)], "test_size": _SIZE, "train_size": _SIZE, "random_state": SEED}
        check_parameters(type(self).__name__, constraints, vars(self))
        n_train, n_test = _sizes(n_rows, self.test_size, self.train_size, 0.1)
        return self._draw(n_rows, n_train, n_test, y, random_state_from(self.random_state))

    def _draw(self, n_rows: int, n_train: int, n_test: int, y: Any, random: Any) -> Iterator[Split]:
        raise NotImplementedError


class ShuffleSplit(_RandomSplits):
    """Independent random splits, whose test sets may overlap.

    Parameters
    ----------
    n_splits : int, default=10
    test_size, train_size : int or float, default=None
        A number of rows or a share of them. One left out is the rest; with both left out, a tenth is for testing.
    random_state : int or RandomState, default=None

    Examples
    --------
    >>> [len(test) for train, test in ShuffleSplit(2, test_size=0.25).split(range(8))]
    [2, 2]
    """

    def _draw(self, n_rows: int, n_train: int, n_test: int, y: Any, random: Any) -> Iterator[Split]:
        return itertools.islice(shuffled_splits(n_rows, n_train, n_test, random), self.n_splits)


class StratifiedShuffleSplit(_RandomSplits):
    """Like `ShuffleSplit`, but both sets have the classes of y in nearly the same shares.

    Examples
    --------
    >>> train, test = next(StratifiedShuffleSplit(test_size=0.5).split(range(4), [0, 0, 1, 1]))
    >>> sorted(test.tolist())[0] < 2 <= sorted(test.tolist())[1]
    True
    """

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[Split]:  # type: ignore[override]
        """The positions of each split's training rows and test rows. `groups` is not used."""
        return super().split(X, y, groups)

    def _draw(self, n_rows: int, n_train: int, n_test: int, y: Any, random: Any) -> Iterator[Split]:
        return itertools.islice(stratified_splits(y, n_train, n_test, random), self.n_splits)


@constrained(test_size=_SIZE, train_size=_SIZE, random_state=SEED, shuffle=[BOOL])
def train_test_split(
    *arrays: Any,
    test_size: Any = None,
    train_size: Any = None,
    random_state: Any = None,
    shuffle: bool = True,
    stratify: Any = None,
) -> list[Any]:
    """Split each array into training rows and test rows, alike. Tables keep their type and index.

    Parameters
    ----------
    *arrays : lists, arrays, sparse matrices or tables of one length
        With Dask input, the results are lazy, and rows are shuffled within their chunks.
    test_size, train_size : int or float, default=None
        A number of rows or a share of them. One left out is the rest; with both left out, a quarter is for testing.
    random_state : int or RandomState, default=None
    shuffle : bool, default=True
    stratify : array-like, default=None
        Classes whose shares both sets keep.

    Returns
    -------
    list
        Each array's training rows, and then its test rows.

    Examples
    --------
    >>> train_test_split([1, 2, 3, 4], shuffle=False)
    [[1, 2, 3], [4]]
    """
    if not arrays:
        raise ValueError("At least one array required as input")
    if stratify is not None and not shuffle:
        raise ValueError("A stratified split needs shuffle=True.")
    refuse_dask(stratify, "stratify")
    if any(map(is_dask, arrays)):
        if stratify is not None:
            raise ValueError("train_test_split cannot take stratify with Dask input. Each chunk gives its share.")
        chunked, seed = ChunkedSplit(arrays), int(random_state_from(random_state).randint(2**31)) if shuffle else None
        return chunked.split(*_sizes(chunked.n_rows, test_size, train_size, 0.25), seed)
    n_rows = common_length(**{f"array {position}": array for position, array in enumerate(arrays)}, stratify=stratify)
    n_train, n_test = _sizes(n_rows, test_size, train_size, 0.25)
    if shuffle:
        kind = ShuffleSplit if stratify is None else StratifiedShuffleSplit
        split = next(kind(test_size=n_test, train_size=n_train, random_state=random_state).split(arrays[0], stratify))
    else:
        split = np.arange(n_train), np.arange(n_train, n_train + n_test)
    return [take_rows(array, rows) for array in arrays for rows in split]
