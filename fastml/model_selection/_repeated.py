"""Splitters that repeat a shuffled k-fold division."""

from collections.abc import Iterator
from typing import Any, ClassVar

from .._core.splitters.base import BaseSplitter, Split
from .._core.splitters.kfold import BaseKFold, KFold, StratifiedKFold
from .._core.validation.constraints import SEED, check_parameters, integer, random_state_from


class _BaseRepeated(BaseSplitter):
    _repeated: ClassVar[type[BaseKFold]]

    def __init__(self, *, n_splits: int = 5, n_repeats: int = 10, random_state: Any = None) -> None:
        self.n_splits = n_splits
        self.n_repeats = n_repeats
        self.random_state = random_state
        check_parameters(type(self).__name__, {"n_repeats": [integer(1)], "random_state": SEED}, vars(self))

    def _iter_splits(self, n_rows: int, y: Any) -> Iterator[Split]:
        splitter = self._repeated(self.n_splits, shuffle=True, random_state=random_state_from(self.random_state))
        for _ in range(self.n_repeats):
            yield from splitter._iter_splits(n_rows, y)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits that `split` generates.

        Parameters
        ----------
        X : object, default=None
            Ignored. Other splitters need the data to count their splits.
        y : object, default=None
            Ignored.
        groups : object, default=None
            Ignored.

        Returns
        -------
        int
            The product of `n_splits` and `n_repeats`.
        """
        return int(self._repeated(self.n_splits).n_splits) * int(self.n_repeats)


class RepeatedKFold(_BaseRepeated):
    """K-fold cross-validation, repeated with another shuffle each time.

    The mean score then depends less on one division of the rows, which matters most for small data.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds in each repetition, at least 2.
    n_repeats : int, default=10
        The number of repetitions.
    random_state : int, RandomState instance or None, default=None
        The source of the shuffles. An int gives the same folds on every call of `split`, and those that scikit-learn
        gives. A `RandomState` advances with each call, as does NumPy's global generator, which None selects.

    See Also
    --------
    RepeatedStratifiedKFold : Keeps the proportions of the classes in every fold.
    KFold : Divides the rows once.

    Examples
    --------
    >>> [len(test) for train, test in RepeatedKFold(n_splits=2, n_repeats=3).split(range(5))]
    [3, 2, 3, 2, 3, 2]
    """

    _repeated = KFold


class RepeatedStratifiedKFold(_BaseRepeated):
    """Stratified k-fold cross-validation, repeated with another shuffle each time.

    Every fold has nearly the same proportions of the classes as y. The mean score depends less on one division of the
    rows than with `StratifiedKFold`, which matters most for small data.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds in each repetition, at least 2.
    n_repeats : int, default=10
        The number of repetitions.
    random_state : int, RandomState instance or None, default=None
        The source of the shuffles. An int gives the same folds on every call of `split`, and those that scikit-learn
        gives. A `RandomState` advances with each call, as does NumPy's global generator, which None selects.

    See Also
    --------
    RepeatedKFold : Ignores the targets.
    StratifiedKFold : Divides the rows once.

    Examples
    --------
    >>> y = ["a", "a", "b", "b"]
    >>> splitter = RepeatedStratifiedKFold(n_splits=2, n_repeats=2)
    >>> ["".join(y[row] for row in test) for train, test in splitter.split(range(4), y)]
    ['ab', 'ab', 'ab', 'ab']
    """

    _repeated = StratifiedKFold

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
