"""The rows of one split, and the fit parameters that go with them."""

from typing import Any

import numpy as np

from .._core.compat.bridge import traits_of
from .._core.data.indexing import row_count, take_rows
from .._core.validation.sparse import check_sparse, is_sparse
from ._folds import check_cv
from ._metadata import Metadata
from ._splitter import Split, common_length


def _as_positions(rows: Any, n_rows: int) -> np.ndarray:
    rows = np.asarray(rows)
    return np.arange(n_rows)[rows] if rows.dtype == bool else rows.astype(np.int64, copy=False)


def _has_value_for_each_row(value: Any, n_rows: int) -> bool:
    is_sequence = (
        isinstance(value, (list, tuple)) or len(getattr(value, "shape", ())) > 0 or hasattr(value, "__array__")
    )
    return is_sequence and not np.isscalar(value) and getattr(value, "ndim", 1) > 0 and row_count(value) == n_rows


class SplitData:
    def __init__(self, estimator: Any, X: Any, y: Any, cv: Any, metadata: Metadata) -> None:
        others = dict(metadata.split)
        groups = [] if metadata.is_routed else [others.pop("groups", None)]  # a splitter may have its own name for them
        self.n_rows = common_length(X=X, y=y, groups=metadata.split.get("groups"))
        self.X, self.y, self.metadata = check_sparse(X).tocsr() if is_sparse(X) else X, y, metadata
        splitter = check_cv(cv, y, classifier=traits_of(estimator).kind == "classifier")
        self.splits: list[Split] = [
            (_as_positions(train, self.n_rows), _as_positions(test, self.n_rows))
            for train, test in splitter.split(X, y, *groups, **others)
        ]
        if not self.splits:
            raise ValueError("No fits were performed. Was the CV iterator empty?")

    def rows(self, rows: np.ndarray, train: np.ndarray, pairwise: bool) -> tuple[Any, Any]:
        """X and y. Distances between rows keep just the training rows' columns."""
        if not pairwise:
            return take_rows(self.X, rows), take_rows(self.y, rows)
        X = self.X if is_sparse(self.X) else np.asarray(self.X)
        if X.shape != (self.n_rows, self.n_rows):
            raise ValueError(f"X should be a square matrix of precomputed values, but has shape {X.shape}.")
        return X[rows][:, train], take_rows(self.y, rows)

    def params_for(self, rows: np.ndarray, params: dict[str, Any]) -> dict[str, Any]:
        return {
            name: take_rows(value, rows) if _has_value_for_each_row(value, self.n_rows) else value
            for name, value in params.items()
        }
