"""K-fold splitters, which put each row in exactly one test set."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..validation.constraints import BOOL, SEED, check_parameters, integer, is_integer, random_state_from
from ..validation.targets import as_one_column, check_labels, encode_labels
from ..warn import warn
from .base import BaseSplitter, Split

_CONSTRAINTS = {"n_splits": [integer(2)], "shuffle": [BOOL], "random_state": SEED}


def fold_slices(n_rows: int, n_folds: int) -> Iterator[slice]:
    """Cut the rows into runs of nearly equal length, with the longer runs first."""
    size, n_larger = divmod(n_rows, n_folds)
    edges = (fold * size + min(fold, n_larger) for fold in range(n_folds + 1))
    return itertools.starmap(slice, itertools.pairwise(edges))


def consecutive_folds(n_rows: int, n_folds: int) -> Iterator[Split]:
    """Generate the splits whose test sets are runs of rows."""
    rows = np.arange(n_rows)
    for test in fold_slices(n_rows, n_folds):
        yield np.concatenate([rows[: test.start], rows[test.stop :]]), np.arange(test.start, test.stop)


class BaseKFold(BaseSplitter):
    """A splitter with `n_splits` test sets that do not overlap."""

    def __init__(self, n_splits: int = 5, *, shuffle: bool = False, random_state: Any = None) -> None:
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state
        if is_integer(n_splits) and n_splits < 2:
            raise ValueError(
                f"n_splits={n_splits} is too few: k-fold cross-validation requires at least one train/test split."
            )
        check_parameters(type(self).__name__, _CONSTRAINTS, vars(self))
        if not shuffle and random_state is not None:
            raise ValueError("Setting a random_state has no effect since shuffle is False. Set shuffle=True.")

    def _check_enough_rows(self, n_rows: int) -> None:
        if self.n_splits > n_rows:
            raise ValueError(
                f"Cannot have number of splits n_splits={self.n_splits} greater than the number of samples: "
                f"n_samples={n_rows}."
            )

    def _iter_splits(self, n_rows: int, y: Any) -> Iterator[Split]:
        self._check_enough_rows(n_rows)
        yield from self._iter_folds(n_rows, y)

    def _iter_folds(self, n_rows: int, y: Any) -> Iterator[Split]:
        return self._splits_of(self._assign_folds(n_rows, y))

    def _splits_of(self, folds: np.ndarray) -> Iterator[Split]:
        """Generate the splits, given the test fold of each row."""
        for fold in range(self.n_splits):
            is_tested = folds == fold
            yield np.flatnonzero(~is_tested), np.flatnonzero(is_tested)

    def _assign_folds(self, n_rows: int, y: Any) -> np.ndarray:
        """Return the test fold of each row."""
        raise NotImplementedError

    def _encode_classes(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's class as a number from 0, and the classes' sizes, once they are known to suit the folds."""
        labels = check_labels(y)
        if labels.shape[1:] > (1,):
            raise ValueError(
                f"Supported target types are: ('binary', 'multiclass'). Got 'multilabel', of shape {labels.shape}. "
                "Use KFold."
            )
        codes = encode_labels(as_one_column(labels))[1]
        sizes = np.bincount(codes)
        if sizes.max() < self.n_splits:
            raise ValueError(f"n_splits={self.n_splits} cannot be greater than the number of members in each class.")
        if sizes.min() < self.n_splits:
            warn(
                f"The least populated class in y has only {sizes.min()} members, which is less than "
                f"n_splits={self.n_splits}."
            )
        return codes, sizes

    def _round_robin(self, first: int, count: int) -> np.ndarray:
        """Assign `count` rows to the folds in turn, starting at fold `first`, and return those folds sorted."""
        folds, (size, n_larger) = np.arange(self.n_splits), divmod(count, int(self.n_splits))
        sizes = size + ((folds - first) % self.n_splits < n_larger)
        return np.repeat(folds.astype(np.min_scalar_type(self.n_splits)), sizes)


class KFold(BaseKFold):
    """K-fold cross-validation: divide the rows into folds, and test on each fold after training on the others.

    Every row is tested exactly once. The folds' sizes differ by at most one, with the larger ones first. Without
    shuffling, each fold is a run of consecutive rows, so shuffle data that is sorted by its target.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    shuffle : bool, default=False
        Whether to assign rows to folds at random. The indices within a fold are in ascending order either way.
    random_state : int, RandomState instance or None, default=None
        The source of the shuffle, so it needs `shuffle=True`. An int gives the same folds on every call of `split`,
        and those that scikit-learn gives. A `RandomState` advances with each call, as does NumPy's global generator,
        which None selects.

    See Also
    --------
    StratifiedKFold : Keeps the proportions of the classes in every fold.
    ShuffleSplit : Draws independent random splits of any size.

    Examples
    --------
    >>> for train, test in KFold(3).split(range(7)):
    ...     print(train, test)
    [3 4 5 6] [0 1 2]
    [0 1 2 5 6] [3 4]
    [0 1 2 3 4] [5 6]
    """

    def _iter_folds(self, n_rows: int, y: Any) -> Iterator[Split]:
        return super()._iter_folds(n_rows, y) if self.shuffle else consecutive_folds(n_rows, int(self.n_splits))

    def _assign_folds(self, n_rows: int, y: Any) -> np.ndarray:
        folds = self._round_robin(0, n_rows)
        folds[random_state_from(self.random_state).permutation(n_rows)] = folds.copy()
        return folds


class StratifiedKFold(BaseKFold):
    """K-fold cross-validation in which every fold has nearly the same proportions of the classes as y.

    Every row is tested exactly once. Between two folds, the count of any class differs by at most one, and so does the
    total size. This is the default for classifiers, since it keeps a rare class from being concentrated in one fold.
    `split` warns if some class has fewer rows than there are folds, and raises an error if every class does.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    shuffle : bool, default=False
        Whether to assign each class's rows to folds at random, instead of in order. The indices within a fold are in
        ascending order either way.
    random_state : int, RandomState instance or None, default=None
        The source of the shuffle, so it needs `shuffle=True`. An int gives the same folds on every call of `split`,
        and those that scikit-learn gives. A `RandomState` advances with each call, as does NumPy's global generator,
        which None selects.

    See Also
    --------
    KFold : Ignores the targets.
    StratifiedShuffleSplit : Draws independent stratified splits of any size.

    Examples
    --------
    >>> y = ["a", "a", "a", "a", "b", "b"]
    >>> for train, test in StratifiedKFold(2).split(range(6), y):
    ...     print(train, test)
    [2 3 5] [0 1 4]
    [0 1 4] [2 3 5]
    """

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[Split]:  # type: ignore[override]
        """Generate the row indices of each split, keeping the proportions of the classes.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            The data. Only its number of rows is used.
        y : array-like of shape (n_samples,)
            The class of each row. Continuous and multilabel targets are refused.
        groups : array-like of shape (n_samples,), default=None
            Ignored with a warning, since a group's rows may fall on both sides of a split.

        Returns
        -------
        iterator of (ndarray, ndarray)
            For each split, the indices of the training rows and those of the test rows.
        """
        return super().split(X, y, groups)

    def _assign_folds(self, n_rows: int, y: Any) -> np.ndarray:
        codes, sizes = self._encode_classes(y)
        random = random_state_from(self.random_state) if self.shuffle else None
        narrow_codes = codes.astype(np.min_scalar_type(len(sizes)))  # NumPy sorts narrow integers by radix
        rows_by_class = np.split(np.argsort(narrow_codes, kind="stable"), np.cumsum(sizes)[:-1])
        folds, n_assigned = np.empty(n_rows, np.min_scalar_type(self.n_splits)), 0
        # Classes are taken in order of first appearance, so that renaming them does not change the folds.
        for rows in sorted(rows_by_class, key=lambda rows: rows[0]):
            class_folds = self._round_robin(n_assigned, len(rows))
            folds[rows] = class_folds if random is None else class_folds[random.permutation(len(rows))]
            n_assigned += len(rows)
        return folds
