"""Splitters that test each row once."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .._core.validation.constraints import BOOL, SEED, check_parameters, integer, is_integer, random_state_from
from .._core.validation.sparse import is_sparse
from .._core.validation.targets import as_one_column, check_labels, encode_labels
from .._core.warn import warn
from ._splitter import Split, _Splitter


class _Folds(_Splitter):
    def __init__(self, n_splits: int = 5, *, shuffle: bool = False, random_state: Any = None) -> None:
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state
        if is_integer(n_splits) and n_splits < 2:
            raise ValueError(
                f"n_splits={n_splits} is too few: k-fold cross-validation requires at least one train/test split."
            )
        constraints = {"n_splits": [integer(2)], "shuffle": [BOOL], "random_state": SEED}
        check_parameters(type(self).__name__, constraints, vars(self))
        if not shuffle and random_state is not None:
            raise ValueError("Setting a random_state has no effect since shuffle is False. Set shuffle=True.")

    def _splits(self, n_rows: int, y: Any) -> Iterator[Split]:
        if self.n_splits > n_rows:
            raise ValueError(
                f"Cannot have number of splits n_splits={self.n_splits} greater than the number of samples: "
                f"n_samples={n_rows}."
            )
        folds = self._fold_of_each_row(n_rows, y)
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)

    def _fold_of_each_row(self, n_rows: int, y: Any) -> np.ndarray:
        raise NotImplementedError

    def _dealt(self, first: int, count: int) -> np.ndarray:
        """The folds, sorted, of `count` rows that are dealt out in turn from fold `first` on."""
        return np.sort(np.arange(first, first + count) % self.n_splits)


class KFold(_Folds):
    """Cuts the rows into folds of equal size, and tests on each in turn.

    Parameters
    ----------
    n_splits : int, default=5
    shuffle : bool, default=False
    random_state : int or RandomState, default=None

    Examples
    --------
    >>> [test.tolist() for train, test in KFold(2).split(range(5))]
    [[0, 1, 2], [3, 4]]
    """

    def _fold_of_each_row(self, n_rows: int, y: Any) -> np.ndarray:
        folds = self._dealt(0, n_rows)
        if self.shuffle:
            folds[random_state_from(self.random_state).permutation(n_rows)] = folds.copy()
        return folds


class StratifiedKFold(_Folds):
    """Like `KFold`, but every fold has the classes of y in nearly the same shares.

    Examples
    --------
    >>> [test.tolist() for train, test in StratifiedKFold(2).split(range(4), ["a", "a", "b", "b"])]
    [[0, 2], [1, 3]]
    """

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[Split]:  # type: ignore[override]
        """The positions of each split's training rows and test rows. `groups` is not used."""
        return super().split(X, y, groups)

    def _fold_of_each_row(self, n_rows: int, y: Any) -> np.ndarray:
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
        random = random_state_from(self.random_state) if self.shuffle else None
        classes = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
        folds, n_dealt = np.empty(n_rows, np.int64), 0
        for rows in sorted(classes, key=lambda rows: rows[0]):  # so that the labels' own order does not matter
            dealt = self._dealt(n_dealt, len(rows))
            folds[rows] = dealt if random is None else random.permutation(dealt)
            n_dealt += len(rows)
        return folds


class _GivenSplits:
    def __init__(self, splits: Iterable[Split]) -> None:
        self.splits = list(splits)

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[Split]:
        return iter(self.splits)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self.splits)

    def __reduce__(self) -> tuple[Any, ...]:
        return check_cv, (self.splits,)  # a saved search may name only what is public


def _is_one_class_each(y: Any) -> bool:
    try:
        return not is_sparse(y) and check_labels(y).shape[1:] in ((), (1,))
    except ValueError:
        return False


def check_cv(
    cv: Any = 5, y: Any = None, *, classifier: bool = False, shuffle: bool = False, random_state: Any = None
) -> Any:
    """The splitter that a `cv` argument stands for.

    Parameters
    ----------
    cv : int, splitter or iterable of (train, test), default=5
        A number of folds gives `StratifiedKFold` for a classifier with one label a row, and otherwise `KFold`.
    y : array-like, default=None
    classifier : bool, default=False
    shuffle, random_state
        For a number of folds.

    Examples
    --------
    >>> check_cv(3, [0, 1, 0], classifier=True)
    StratifiedKFold(n_splits=3, random_state=None, shuffle=False)
    """
    if cv is None or is_integer(cv):
        kind = StratifiedKFold if classifier and _is_one_class_each(y) else KFold
        return kind(5 if cv is None else cv, shuffle=shuffle, random_state=random_state)
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(
            f"Expected `cv` as an integer, a cross-validation object or an iterable of (train, test). Got {cv!r}."
        )
    return cv if hasattr(cv, "split") else _GivenSplits(cv)
