"""Turning a `cv` argument into a splitter."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..validation.constraints import is_integer
from ..validation.sparse import is_sparse
from ..validation.targets import check_labels
from .base import Split
from .kfold import KFold, StratifiedKFold


class _PrecomputedSplits:
    """A splitter that replays the user's (train, test) pairs."""

    def __init__(self, splits: Iterable[Split]) -> None:
        self.splits = list(splits)

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[Split]:
        return iter(self.splits)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self.splits)

    def __reduce__(self) -> tuple[Any, ...]:
        return check_cv, (self.splits,)  # a pickle may refer only to public names


def _has_one_label_per_row(y: Any) -> bool:
    try:
        return not is_sparse(y) and check_labels(y).shape[1:] in ((), (1,))
    except ValueError:
        return False


def check_cv(
    cv: Any = 5, y: Any = None, *, classifier: bool = False, shuffle: bool = False, random_state: Any = None
) -> Any:
    """Return the splitter that a `cv` argument stands for.

    Use it in your own estimators and functions, to accept the forms of `cv` that `cross_validate` accepts.

    Parameters
    ----------
    cv : int, splitter, iterable or None, default=5
        An int is a number of folds, and None means 5. An object with a `split` method is returned unchanged. An
        iterable of (train, test) pairs is read into a list, so that even a generator can be used many times.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        The targets, which decide whether a classifier's folds can be stratified.
    classifier : bool, default=False
        Whether the folds are for a classifier. If so, and y holds one class label for each row, a number of folds
        gives `StratifiedKFold`. Otherwise it gives `KFold`.
    shuffle : bool, default=False
        Whether to shuffle the rows. It applies only when `cv` is an int or None.
    random_state : int, RandomState instance or None, default=None
        The source of that shuffle. It applies only when `cv` is an int or None, and needs `shuffle=True`.

    Returns
    -------
    splitter
        An object whose `split(X, y, groups)` generates (train, test) pairs.

    Examples
    --------
    >>> check_cv(3, [0, 1, 0], classifier=True)
    StratifiedKFold(n_splits=3, random_state=None, shuffle=False)
    >>> list(check_cv([([0, 1], [2])]).split())
    [([0, 1], [2])]
    """
    if cv is None or is_integer(cv):
        splitter_class = StratifiedKFold if classifier and _has_one_label_per_row(y) else KFold
        return splitter_class(5 if cv is None else cv, shuffle=shuffle, random_state=random_state)
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(
            f"Expected `cv` as an integer, a cross-validation object or an iterable of (train, test). Got {cv!r}."
        )
    return cv if hasattr(cv, "split") else _PrecomputedSplits(cv)
