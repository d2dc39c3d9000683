"""Splitters that draw independent random splits."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.data.sampling import shuffled_splits, split_sizes, stratified_splits
from .._core.splitters.base import BaseSplitter, Split
from .._core.validation.constraints import NONE, SEED, check_parameters, integer, is_integer, random_state_from, real

SIZE_CONSTRAINTS = [integer(1), real(0, 1, "()"), NONE]


def resolve_sizes(n_rows: int, test_size: Any, train_size: Any, default_test_size: float) -> tuple[int, int]:
    """Return the numbers of training rows and test rows, given either as counts or as fractions."""
    fractions = [size for size in (test_size, train_size) if size is not None and not is_integer(size)]
    if sum(fractions) > 1:
        raise ValueError(f"test_size={test_size} and train_size={train_size} add up to more than 1. Reduce one.")
    for name, size in [("test_size", test_size), ("train_size", train_size)]:
        if is_integer(size) and size >= n_rows and None not in (test_size, train_size):
            raise ValueError(
                f"{name}={size} should be either positive and smaller than the number of samples {n_rows} or a float "
                "in the (0, 1) range."
            )
    return split_sizes(n_rows, test_size, train_size, default_test_size)


class BaseShuffleSplit(BaseSplitter):
    """A splitter that draws each split at random. A subclass may replace `_draw`."""

    _default_test_size = 0.1

    def __init__(
        self, n_splits: int = 10, *, test_size: Any = None, train_size: Any = None, random_state: Any = None
    ) -> None:
        self.n_splits = n_splits
        self.test_size = test_size
        self.train_size = train_size
        self.random_state = random_state

    def _iter_splits(self, n_rows: int, y: Any) -> Iterator[Split]:
        constraints = {
            "n_splits": [integer(1)],
            "test_size": SIZE_CONSTRAINTS,
            "train_size": SIZE_CONSTRAINTS,
            "random_state": SEED,
        }
        check_parameters(type(self).__name__, constraints, vars(self))
        n_train, n_test = resolve_sizes(n_rows, self.test_size, self.train_size, self._default_test_size)
        return self._draw(n_rows, n_train, n_test, y, random_state_from(self.random_state))

    def _draw(self, n_rows: int, n_train: int, n_test: int, y: Any, random: "np.random.RandomState") -> Iterator[Split]:
        return itertools.islice(shuffled_splits(n_rows, n_train, n_test, random), self.n_splits)


class ShuffleSplit(BaseShuffleSplit):
    """Monte Carlo cross-validation: draw each split at random, independently of the others.

    Choose it to set the number of splits and their sizes separately, for instance to evaluate on small samples of a
    large dataset. Within a split no row is in both sets, but across splits a row may be tested several times or never.

    Parameters
    ----------
    n_splits : int, default=10
        The number of splits to draw.
    test_size : int or float, default=None
        The number of test rows, or their fraction of all rows, rounded up. None takes the rows that `train_size`
        leaves, or 0.1 if that is None too.
    train_size : int or float, default=None
        The number of training rows, or their fraction of all rows, rounded down. None takes the rows that
        `test_size` leaves.
    random_state : int, RandomState instance or None, default=None
        The source of randomness. An int gives the same result on every call, and the one that scikit-learn gives. A
        `RandomState` advances with each call, as does NumPy's global generator, which None selects.

    See Also
    --------
    StratifiedShuffleSplit : Keeps the proportions of the classes in both sets.
    KFold : Tests each row exactly once.
    train_test_split : Draws one split and returns the data itself.

    Examples
    --------
    >>> splitter = ShuffleSplit(2, test_size=0.25, random_state=0)
    >>> [(len(train), len(test)) for train, test in splitter.split(range(8))]
    [(6, 2), (6, 2)]
    """


class StratifiedShuffleSplit(BaseShuffleSplit):
    """Independent random splits in which both sets have nearly the same proportions of the classes as y.

    Choose it over `ShuffleSplit` when a class is rare. Every class needs at least two rows, and each set needs at
    least as many rows as there are classes. Across splits, a row may be tested several times or never.

    Parameters
    ----------
    n_splits : int, default=10
        The number of splits to draw.
    test_size : int or float, default=None
        The number of test rows, or their fraction of all rows, rounded up. None takes the rows that `train_size`
        leaves, or 0.1 if that is None too.
    train_size : int or float, default=None
        The number of training rows, or their fraction of all rows, rounded down. None takes the rows that
        `test_size` leaves.
    random_state : int, RandomState instance or None, default=None
        The source of randomness. An int gives the same result on every call, and the one that scikit-learn gives. A
        `RandomState` advances with each call, as does NumPy's global generator, which None selects.

    See Also
    --------
    ShuffleSplit : Ignores the targets.
    StratifiedKFold : Tests each row exactly once.
    train_test_split : Draws one split and returns the data itself.

    Examples
    --------
    >>> y = ["a", "a", "a", "a", "b", "b"]
    >>> train, test = next(StratifiedShuffleSplit(test_size=0.5, random_state=0).split(range(6), y))
    >>> sorted(y[row] for row in test)
    ['a', 'a', 'b']
    """

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[Split]:  # type: ignore[override]
        """Generate the row indices of each split, keeping the proportions of the classes.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            The data. Only its number of rows is used.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            The class of each row. With several columns, each combination of their values is a class.
        groups : array-like of shape (n_samples,), default=None
            Ignored with a warning, since a group's rows may fall on both sides of a split.

        Returns
        -------
        iterator of (ndarray, ndarray)
            For each split, the indices of the training rows and those of the test rows.
        """
        return super().split(X, y, groups)

    def _draw(self, n_rows: int, n_train: int, n_test: int, y: Any, random: "np.random.RandomState") -> Iterator[Split]:
        return itertools.islice(stratified_splits(y, n_train, n_test, random), self.n_splits)
