"""Splitters that keep the rows of each group together."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from .._core.parallel.blocks import spans
from .._core.parallel.machine import require_memory
from .._core.splitters.base import BaseSplitter, Split, common_length
from .._core.splitters.kfold import BaseKFold
from .._core.validation.arrays import as_array, check_finite
from .._core.validation.constraints import random_state_from
from .._core.validation.targets import check_labels, encode_labels
from .._kernels.splitting.groups import assign_by_classes, assign_by_size
from ._shuffle_split import BaseShuffleSplit

_STEPS_PER_CALL = 2**24  # of a kernel, after which Ctrl-C is heard


def _encode_groups(groups: Any) -> np.ndarray:
    """Return each row's position among the sorted groups."""
    if groups is None:
        raise ValueError("The 'groups' parameter should not be None. Pass the group of each row as `groups`.")
    column = as_array(groups, "groups")
    if column.shape[1:] not in ((), (1,)) or column.size == 0:
        raise ValueError(f"groups must hold one value for each row. Got shape {column.shape}.")
    column = column.ravel()
    check_finite(column, "groups")
    return encode_labels(column if column.dtype.kind == "f" else check_labels(column, "groups"))[1]


class _GroupSplitter(BaseSplitter):
    """A splitter that needs groups. A subclass supplies `_split_groups`."""

    __metadata_request__split: ClassVar[dict[str, Any]] = {"groups": True}

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Generate the row indices of each split, with every group wholly on one side.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            The data. Only its number of rows is used.
        y : array-like of shape (n_samples,), default=None
            The targets. Only a stratified splitter needs them.
        groups : array-like of shape (n_samples,), default=None
            The group of each row, as numbers or text. It is required.

        Yields
        ------
        train : ndarray
            The indices of the training rows, in ascending order.
        test : ndarray
            The indices of the test rows, in ascending order.
        """
        common_length(X=X, y=y, groups=groups)
        yield from self._split_groups(_encode_groups(groups), y)

    def _split_groups(self, groups: np.ndarray, y: Any) -> Iterator[Split]:
        raise NotImplementedError


class _BaseGroupKFold(_GroupSplitter, BaseKFold):
    def _split_groups(self, groups: np.ndarray, y: Any) -> Iterator[Split]:
        self._check_enough_rows(len(groups))
        sizes = np.bincount(groups)
        if self.n_splits > len(sizes):
            raise ValueError(
                f"Cannot have number of splits n_splits={self.n_splits} greater than the number of groups: "
                f"{len(sizes)}."
            )
        order, folds_in_order = self._assign_groups(groups, sizes, y)
        folds = np.empty(len(sizes), np.min_scalar_type(self.n_splits))
        folds[order] = folds_in_order
        return self._splits_of(folds[groups])

    def _assign_groups(self, groups: np.ndarray, sizes: np.ndarray, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the groups in the order in which they are assigned, and the test fold of each."""
        raise NotImplementedError


class GroupKFold(_BaseGroupKFold):
    """K-fold cross-validation in which all rows of a group fall in the same fold.

    Choose it when rows are related, such as several from one patient, and the model must work for new groups. Every
    row is tested exactly once. Pass `groups` to `split`, or to the search or cross-validation that uses the splitter.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds: at least 2, and at most the number of groups.
    shuffle : bool, default=False
        If False, the folds get nearly equal numbers of rows: from the largest group down, each joins the smallest
        fold. If True, they get nearly equal numbers of groups, chosen at random.
    random_state : int, RandomState instance or None, default=None
        The source of the shuffle, so it needs `shuffle=True`. An int gives the same folds on every call of `split`,
        and those that scikit-learn gives. None selects NumPy's global generator.

    See Also
    --------
    StratifiedGroupKFold : Also balances the classes.
    GroupShuffleSplit : Draws independent random splits of the groups.

    Examples
    --------
    >>> for train, test in GroupKFold(2).split(range(6), groups=["a", "a", "a", "b", "b", "c"]):
    ...     print(train, test)
    [3 4 5] [0 1 2]
    [0 1 2] [3 4 5]
    """

    def _assign_groups(self, groups: np.ndarray, sizes: np.ndarray, y: Any) -> tuple[np.ndarray, np.ndarray]:
        if self.shuffle:
            return random_state_from(self.random_state).permutation(len(sizes)), self._round_robin(0, len(sizes))
        order = np.argsort(sizes, kind="stable")[::-1]
        folds, fold_sizes = np.empty(len(sizes), np.int64), np.zeros(self.n_splits, np.int64)
        for block in spans(len(sizes), _STEPS_PER_CALL // int(self.n_splits) + 1):
            assign_by_size(sizes[order[block]], fold_sizes, folds[block])
        return order, folds


class StratifiedGroupKFold(_BaseGroupKFold):
    """K-fold cross-validation that keeps groups whole and, as far as they allow, the proportions of the classes.

    Choose it over `GroupKFold` when a class is rare. Groups are taken from the one whose counts of the classes vary
    most, and each joins the fold that leaves the classes most evenly spread. That is a greedy rule, so with few large
    groups a better division may exist. Every row is tested exactly once. `split` needs both y and `groups`.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds: at least 2, and at most the number of groups.
    shuffle : bool, default=False
        Whether groups whose counts vary equally are taken in random order, instead of sorted order.
    random_state : int, RandomState instance or None, default=None
        The source of the shuffle, so it needs `shuffle=True`. An int gives the same folds on every call of `split`,
        and those that scikit-learn gives. None selects NumPy's global generator.

    See Also
    --------
    GroupKFold : Ignores the targets.
    StratifiedKFold : Ignores the groups.

    Examples
    --------
    >>> y, groups = [0, 0, 1, 1, 0, 0, 1, 1], [1, 1, 2, 2, 3, 3, 4, 4]
    >>> for train, test in StratifiedGroupKFold(2).split(range(8), y, groups):
    ...     print(train, test)
    [2 3 4 5] [0 1 6 7]
    [0 1 6 7] [2 3 4 5]
    """

    def __init__(self, n_splits: int = 5, shuffle: bool = False, random_state: Any = None) -> None:
        super().__init__(n_splits, shuffle=shuffle, random_state=random_state)

    def _assign_groups(self, groups: np.ndarray, sizes: np.ndarray, y: Any) -> tuple[np.ndarray, np.ndarray]:
        codes, class_sizes = self._encode_classes(y)
        n_groups, n_classes = len(sizes), len(class_sizes)
        what = f"Counting {n_classes:,} classes in {n_groups:,} groups"
        require_memory(24 * n_groups * n_classes, what, "Use GroupKFold.")
        counts = np.bincount(groups * n_classes + codes, minlength=n_groups * n_classes).reshape(n_groups, n_classes)
        order = random_state_from(self.random_state).permutation(n_groups) if self.shuffle else np.arange(n_groups)
        order = order[np.argsort(-counts.std(axis=1)[order], kind="stable")]
        folds, fold_counts = np.empty(n_groups, np.int64), np.zeros((n_classes, self.n_splits))
        for block in spans(n_groups, _STEPS_PER_CALL // (n_classes * int(self.n_splits) ** 2) + 1):
            assign_by_classes(counts[order[block]].astype(float), class_sizes.astype(float), fold_counts, folds[block])
        return order, folds


class GroupShuffleSplit(_GroupSplitter, BaseShuffleSplit):
    """Independent random splits of the groups, with all rows of a group on the same side.

    The sizes count groups, not rows. Across splits, a group may be tested several times or never. With `n_splits=1` it
    is a `train_test_split` that respects groups.

    Parameters
    ----------
    n_splits : int, default=5
        The number of splits to draw.
    test_size : int or float, default=None
        The number of test groups, or their fraction of all groups, rounded up. None takes the groups that
        `train_size` leaves, or 0.2 if that is None too.
    train_size : int or float, default=None
        The number of training groups, or their fraction of all groups, rounded down. None takes the groups that
        `test_size` leaves.
    random_state : int, RandomState instance or None, default=None
        The source of randomness. An int gives the same result on every call, and the one that scikit-learn gives. A
        `RandomState` advances with each call, as does NumPy's global generator, which None selects.

    See Also
    --------
    GroupKFold : Tests each group exactly once.
    ShuffleSplit : Ignores the groups.

    Examples
    --------
    >>> next(GroupShuffleSplit(test_size=1, random_state=0).split(range(6), groups=[1, 1, 2, 2, 3, 3]))
    (array([0, 1, 2, 3]), array([4, 5]))
    """

    _default_test_size = 0.2

    def __init__(
        self, n_splits: int = 5, *, test_size: Any = None, train_size: Any = None, random_state: Any = None
    ) -> None:
        super().__init__(n_splits, test_size=test_size, train_size=train_size, random_state=random_state)

    def _split_groups(self, groups: np.ndarray, y: Any) -> Iterator[Split]:
        n_groups = int(groups.max()) + 1
        for train, test in self._iter_splits(n_groups, None):
            sides = np.zeros(n_groups, np.int8)  # 0 is for a group in neither set
            sides[train], sides[test] = 1, 2
            by_row = sides.take(groups)
            yield np.flatnonzero(by_row == 1), np.flatnonzero(by_row == 2)
