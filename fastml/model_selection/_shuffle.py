"""Random splits into training and test rows. Their draws follow scikit-learn's, so a seed gives the same rows."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.categories import find_categories, find_codes, plain
from .._core.constraints import (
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
from .._core.indexing import take_rows
from .._core.inputs import as_array
from ._splitter import Split, _Splitter, common_length

_SIZE = [integer(1), real(0, 1, "()"), NONE]


def _split_sizes(n_rows: int, test_size: Any, train_size: Any, default_test_size: float) -> tuple[int, int]:
    if test_size is None and train_size is None:
        test_size = default_test_size
    n_test = test_size if test_size is None or is_integer(test_size) else math.ceil(test_size * n_rows)
    n_train = train_size if train_size is None or is_integer(train_size) else math.floor(train_size * n_rows)
    n_train = n_rows - n_test if n_train is None else n_train
    n_test = n_rows - n_train if n_test is None else n_test
    sizes = f"With n_samples={n_rows}, test_size={test_size} and train_size={train_size}"
    if min(n_train, n_test) < 1:
        raise ValueError(f"{sizes}, the resulting {'train' if n_train < 1 else 'test'} set will be empty.")
    if n_train + n_test > n_rows:
        raise ValueError(f"{sizes}, the two sets would need {n_train + n_test} rows. Reduce one of them.")
    return int(n_train), int(n_test)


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
        n_train, n_test = _split_sizes(n_rows, self.test_size, self.train_size, 0.1)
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
        for _ in range(self.n_splits):
            order = random.permutation(n_rows)
            yield order[n_test : n_test + n_train], order[:n_test]


def _apportion(sizes: np.ndarray, total: int, random: Any) -> np.ndarray:
    """Whole shares of `total`, by largest remainder, with lots drawn among equal remainders."""
    remainders, shares = np.modf(sizes / sizes.sum() * total)
    for remainder in np.unique(remainders)[::-1]:
        if (n_left := total - int(shares.sum())) <= 0:
            break
        shares[random.permutation(np.flatnonzero(remainders == remainder))[:n_left]] += 1
    return shares.astype(np.int64)


class StratifiedShuffleSplit(_RandomSplits):
    """Like `ShuffleSplit`, but both sets have the classes of y in nearly the same shares.

    Examples
    --------
    >>> train, test = next(StratifiedShuffleSplit(test_size=0.5).split(range(4), [0, 0, 1, 1]))
    >>> sorted(test.tolist())[0] < 2 <= sorted(test.tolist())[1]
    True
    """

    def _draw(self, n_rows: int, n_train: int, n_test: int, y: Any, random: Any) -> Iterator[Split]:
        labels = as_array(y, "y")
        if labels.ndim == 0:
            raise ValueError(f"A stratified split needs a label for each row. Got {y!r}.")
        if labels.ndim > 1:  # each combination is a class
            labels = np.array([" ".join(row) for row in labels.astype(str).tolist()])
        classes = find_categories(labels, "y")
        codes = find_codes(labels, classes, "y")
        sizes = np.bincount(codes)
        if sizes.min() < 2:
            lone = list(map(plain, classes[sizes < 2][:10]))
            raise ValueError(f"The least populated classes in y have only 1 member, which is too few to split: {lone}")
        for name, size in (("train_size", n_train), ("test_size", n_test)):
            if size < len(sizes):
                raise ValueError(
                    f"The {name} = {size} should be greater or equal to the number of classes = {len(sizes)}"
                )
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
        for _ in range(self.n_splits):
            train_ends = _apportion(sizes, n_train, random)
            test_ends = train_ends + _apportion(sizes - train_ends, n_test, random)
            cuts = zip(members, train_ends, test_ends, strict=True)
            train, test, _ = zip(*(np.split(random.permutation(rows), ends) for rows, *ends in cuts), strict=True)
            yield random.permutation(np.concatenate(train)), random.permutation(np.concatenate(test))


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
    n_rows = common_length(**{f"array {position}": array for position, array in enumerate(arrays)}, stratify=stratify)
    n_train, n_test = _split_sizes(n_rows, test_size, train_size, 0.25)
    if shuffle:
        kind = ShuffleSplit if stratify is None else StratifiedShuffleSplit
        split = next(kind(test_size=n_test, train_size=n_train, random_state=random_state).split(arrays[0], stratify))
    elif stratify is not None:
        raise ValueError("A stratified split needs shuffle=True.")
    else:
        split = np.arange(n_train), np.arange(n_train, n_train + n_test)
    return [take_rows(array, rows) for array in arrays for rows in split]
