"""What every splitter shares."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.compat.representation import default_parameters
from .._core.compat.routing import UNUSED, request_of, request_setter
from .._core.data.indexing import row_count
from .._core.validation.arrays import check_same_length
from .._core.warn import warn

Split = tuple[np.ndarray, np.ndarray]


def common_length(**arrays: Any) -> int:
    lengths = {name: row_count(array) for name, array in arrays.items() if array is not None}
    check_same_length(**lengths)
    return next(iter(lengths.values()), 0)


class _Splitter:
    n_splits: int

    __metadata_request__split = {"groups": UNUSED}
    set_split_request = request_setter("split")

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """The positions of each split's training rows and test rows. `groups` is not used."""
        if groups is not None:
            warn(f"The groups parameter is ignored by {type(self).__name__}: a group may be on both sides.")
        return self._splits(common_length(X=X, y=y, groups=groups), y)

    def _splits(self, n_rows: int, y: Any) -> Iterator[Split]:
        raise NotImplementedError

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """How many splits `split` gives."""
        return self.n_splits

    def get_metadata_routing(self) -> Any:
        """What `split` asks for, when scikit-learn's metadata routing is on."""
        return request_of(self)

    def __repr__(self) -> str:
        parameters = ", ".join(f"{name}={getattr(self, name, None)!r}" for name in default_parameters(type(self)))
        return f"{type(self).__name__}({parameters})"
