"""The splits of one cross-validation, drawn as they are needed."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from .._core.splitters import Split

_INDICES_READ_AHEAD = 2**20


def _as_indices(rows: Any, n_rows: int) -> np.ndarray:
    """Return row indices, given either indices or a boolean mask."""
    rows = np.asarray(rows)
    return np.arange(n_rows)[rows] if rows.dtype == bool else rows.astype(np.int64, copy=False)


class SplitStream:
    """An iterable of splits that can be read once, and holds few of them at a time.

    It reads ahead while that takes little memory. Most cross-validations are then drawn whole before the first fit, so
    a faulty splitter fails early, and an estimator that shares its random generator does not change the splits.
    """

    count: int | None  # exact if `is_drawn`; otherwise what the splitter expects, if it can tell

    def __init__(self, splits: Iterable[Any], n_rows: int, expected_count: Callable[[], int | None]) -> None:
        self._undrawn = ((_as_indices(train, n_rows), _as_indices(test, n_rows)) for train, test in splits)
        n_ahead = max(_INDICES_READ_AHEAD // max(n_rows, 1), 1)
        self._drawn = deque(itertools.islice(self._undrawn, n_ahead))
        if not self._drawn:
            raise ValueError("No fits were performed. Was the CV iterator empty? Were there no candidates?")
        self.is_drawn = len(self._drawn) < n_ahead
        self.count = len(self._drawn) if self.is_drawn else expected_count()

    def peek(self) -> Split:
        """Return the first split, before any has been read."""
        return self._drawn[0]

    def draw_all(self) -> list[Split]:
        """Return every split, leaving them still to be read."""
        self._drawn.extend(self._undrawn)
        self.is_drawn, self.count = True, len(self._drawn)
        return list(self._drawn)

    def require_count(self) -> None:
        """Make `count` known, even if that means holding every split."""
        if self.count is None:
            self.draw_all()

    def __iter__(self) -> Iterator[Split]:
        while self._drawn:
            yield self._drawn.popleft()
        yield from self._undrawn
