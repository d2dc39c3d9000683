"""The base class of cross-validation splitters."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from ..compat.representation import default_parameters
from ..compat.routing import UNUSED, request_of, request_setter
from ..compat.state import SavedState
from ..data.indexing import row_count
from ..validation.arrays import check_same_length
from ..warn import warn

Split = tuple[np.ndarray, np.ndarray]  # the indices of the training rows and of the test rows


def common_length(**arrays: Any) -> int:
    """Return the number of rows in the arrays that are not None, or raise an error if they differ."""
    lengths = {name: row_count(array) for name, array in arrays.items() if array is not None}
    check_same_length(**lengths)
    return next(iter(lengths.values()), 0)


class BaseSplitter(SavedState):
    """A splitter that ignores groups. A subclass supplies `_iter_splits`."""

    n_splits: int

    __metadata_request__split: ClassVar[dict[str, Any]] = {"groups": UNUSED}
    set_split_request = request_setter("split")

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Generate the row indices of each split.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            The data. Only its number of rows is used.
        y : array-like of shape (n_samples,), default=None
            The targets. Only their length is checked.
        groups : array-like of shape (n_samples,), default=None
            Ignored with a warning, since a group's rows may fall on both sides of a split.

        Returns
        -------
        iterator of (ndarray, ndarray)
            For each split, the indices of the training rows and those of the test rows.
        """
        if groups is not None:
            warn(f"The groups parameter is ignored by {type(self).__name__}: a group may be on both sides.")
        return self._iter_splits(common_length(X=X, y=y, groups=groups), y)

    def _iter_splits(self, n_rows: int, y: Any) -> Iterator[Split]:
        raise NotImplementedError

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
            The value of `n_splits`.
        """
        return self.n_splits

    def get_metadata_routing(self) -> Any:
        """Return the metadata that `split` requests, for scikit-learn's metadata routing.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
            The requests, which are empty unless the splitter uses `groups`. scikit-learn must be installed.
        """
        return request_of(self)

    def __repr__(self) -> str:
        parameters = ", ".join(f"{name}={getattr(self, name, None)!r}" for name in default_parameters(type(self)))
        return f"{type(self).__name__}({parameters})"
