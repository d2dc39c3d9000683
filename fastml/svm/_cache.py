"""The cache of kernel rows."""

import math

import numpy as np


class RowCache:
    """Slots for some rows of a matrix, in at most `n_bytes`. The row that was used longest ago gives up its slot.

    Slots are handed out in order, so memory that is never needed is never touched.
    """

    def __init__(self, n_rows: int, width: int, n_bytes: float) -> None:
        n_slots = int(min(n_rows, n_bytes / (8 * max(width, 1))))
        self.values = np.empty((n_slots, width))
        self.last_uses, self.n_uses = np.zeros(n_slots, np.int64), 0
        # One more row stands for none, as the owner of an empty slot.
        self.row_of_slot, self.slot_of_row = np.full(n_slots, n_rows), np.full(n_rows + 1, -1)
        self.is_filled = np.zeros(n_rows + 1, bool)

    def reserve(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's slot, or -1 if there is no room for it, and whether the slot holds it already."""
        slots = self.slot_of_row[rows]
        self.n_uses += 1
        self.last_uses[slots[slots >= 0]] = self.n_uses
        homeless = rows[slots < 0]
        freed = np.argsort(self.last_uses, kind="stable")[: len(homeless)]
        freed = freed[self.last_uses[freed] < self.n_uses]
        evicted, admitted = self.row_of_slot[freed], homeless[: len(freed)]
        self.slot_of_row[evicted], self.is_filled[evicted] = -1, False
        self.slot_of_row[admitted], self.row_of_slot[freed], self.last_uses[freed] = freed, admitted, self.n_uses
        return self.slot_of_row[rows], self.is_filled[rows]

    def commit(self, rows: np.ndarray) -> None:
        """Record that the slots which were reserved for these rows have been written."""
        self.is_filled[rows] = self.slot_of_row[rows] >= 0


class SharedCache(RowCache):
    """A slot for every row. Threads may share it: two that compute the same row write the same values."""

    def __init__(self, n_rows: int, width: int) -> None:
        super().__init__(n_rows, width, math.inf)
        self.slot_of_row = np.arange(n_rows)

    def reserve(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return rows, self.is_filled[rows]
