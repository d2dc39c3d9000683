"""The data of a cross-validation, and how each split's part is taken from it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.compat.bridge import traits_of
from .._core.data.indexing import row_count, take_rows
from .._core.splitters import check_cv
from .._core.splitters.base import common_length
from .._core.validation.sparse import check_sparse, is_sparse
from ._metadata import Metadata
from ._split_stream import SplitStream


def checked_for_taking(X: Any) -> Any:
    """Return X as `take_checked_rows` needs it. A sparse matrix is checked and converted once, not for every part."""
    return check_sparse(X).tocsr() if is_sparse(X) else X


def take_checked_rows(X: Any, rows: np.ndarray) -> Any:
    return X[rows] if is_sparse(X) else take_rows(X, rows)


def _has_value_for_each_row(value: Any, n_rows: int) -> bool:
    is_sequence = (
        isinstance(value, (list, tuple)) or len(getattr(value, "shape", ())) > 0 or hasattr(value, "__array__")
    )
    return is_sequence and not np.isscalar(value) and getattr(value, "ndim", 1) > 0 and row_count(value) == n_rows


def _expected_count(splitter: Any, /, *args: Any, **params: Any) -> int | None:
    try:
        return max(int(splitter.get_n_splits(*args, **params)), 1)
    except Exception:  # the count serves only reports and scheduling, so a splitter needs no more than `split`
        return None


class SplitData:
    """X, y and their metadata, with the splits of their rows."""

    def __init__(self, estimator: Any, X: Any, y: Any, cv: Any, metadata: Metadata) -> None:
        split_params = dict(metadata.split)
        # Without routing, groups are passed by position, since a splitter may have its own name for them.
        groups = [] if metadata.is_routed else [split_params.pop("groups", None)]
        self.n_rows = common_length(X=X, y=y, groups=metadata.split.get("groups"))
        self.X, self.y, self.metadata = checked_for_taking(X), y, metadata
        if isinstance(cv, Iterator) and not hasattr(cv, "split"):  # `check_cv` would read it into a list
            self.splits = SplitStream(cv, self.n_rows, lambda: None)
            return
        splitter = check_cv(cv, y, classifier=traits_of(estimator).kind == "classifier")
        self.splits = SplitStream(
            splitter.split(X, y, *groups, **split_params),
            self.n_rows,
            lambda: _expected_count(splitter, X, y, *groups, **split_params),
        )

    def take(self, rows: np.ndarray, train: np.ndarray, pairwise: bool) -> tuple[Any, Any]:
        """Return these rows of X and y. If X is a pairwise matrix, only the columns of the `train` rows are kept."""
        if not pairwise:
            return take_checked_rows(self.X, rows), take_rows(self.y, rows)
        X = self.X if is_sparse(self.X) else np.asarray(self.X)
        if X.shape != (self.n_rows, self.n_rows):
            raise ValueError(f"X should be a square matrix of precomputed values, but has shape {X.shape}.")
        return X[rows][:, train], take_rows(self.y, rows)

    def take_params(self, rows: np.ndarray, params: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments, keeping only these rows of any that has a value for each row."""
        return {
            name: take_rows(value, rows) if _has_value_for_each_row(value, self.n_rows) else value
            for name, value in params.items()
        }
