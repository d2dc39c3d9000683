"""Rows in a memory-mapped file, which may be larger than memory."""

import mmap
import resource
from collections.abc import Callable
from typing import Any

import numpy as np

from ..parallel.blocks import checkpoint, spans
from ..parallel.machine import memory_limit, require_memory
from ..parallel.progress import Progress
from ..validation.arrays import Matrix, check_matrix
from ..validation.errors import renumber_row
from .memory import MemoryDataset

_VALUES_PER_BLOCK = 1 << 22


def is_mapped(X: Any) -> bool:
    """Return whether X is a `numpy.memmap`, or any view of one."""
    owner = X
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner is not X and isinstance(owner.obj if type(owner) is memoryview else owner, mmap.mmap)


class MappedDataset(MemoryDataset):
    """A `Dataset` of one chunk that is never copied whole. Its results equal those of the same array in memory."""

    working_share = 0.25
    may_copy = False

    @property
    def fits_in_memory(self) -> bool:
        """Whether a float64 copy of X would take at most half of the memory that this process may use."""
        cap = resource.getrlimit(resource.RLIMIT_DATA)[0]
        return 16 * self.X.size <= (memory_limit() if cap == resource.RLIM_INFINITY else min(memory_limit(), cap))

    def matrix(self, **options: Any) -> Matrix:
        return check_matrix(self.X, self.name, convert=False, **options)

    def map_rows(
        self,
        function: Callable[[Any], Any],
        *,
        probe: Callable[[Any], Any] | None = None,
        working_values: int | None = None,
    ) -> Any:
        if working_values == 0 or self.X.ndim != 2 or self.X.size == 0:  # the function refuses a wrong shape itself
            return function(self.X)
        blocks = spans(len(self.X), max(_VALUES_PER_BLOCK // (working_values or self.X.shape[1]), 1))
        if len(blocks) < 2:
            return function(self.X)
        outputs: list[np.ndarray] = []
        with Progress("Reading the file", len(blocks)) as progress:
            for n_done, rows in enumerate(blocks, 1):
                answer = self._apply(function, rows)
                parts = answer if isinstance(answer, (tuple, list)) else [answer]
                outputs = outputs or [self._allocate(part) for part in parts]
                for output, part in zip(outputs, parts, strict=True):
                    output[rows] = part
                progress.reach(n_done)
        return type(answer)(outputs) if isinstance(answer, (tuple, list)) else outputs[0]

    def _apply(self, function: Callable[[Any], Any], rows: slice) -> Any:
        checkpoint()
        try:
            return function(self.X[rows])
        except (ValueError, TypeError) as error:
            renumber_row(error, rows.start)
            raise

    def _allocate(self, part: np.ndarray) -> np.ndarray:
        require_memory(part[:1].nbytes * len(self.X), "The result", "Pass fewer rows at a time.")
        return np.empty_like(part, shape=(len(self.X), *part.shape[1:]))
