"""Rows in this process's memory."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from ..validation.arrays import Matrix, check_matrix

Summary = TypeVar("Summary")


class MemoryDataset:
    """A `Dataset` of one chunk: a list, an array, a sparse matrix or a table.

    Beyond the protocol, it gives the whole of X to an algorithm that needs any row at any time.
    """

    working_share: ClassVar[float] = 1.0  # the memory that a fit may spend on speed alone, as a share of X's size
    may_copy: ClassVar[bool] = True  # whether a fit may convert the whole of X at once

    def __init__(self, arguments: dict[str, Any]) -> None:
        self.name = next(iter(arguments))
        self.arguments = tuple(arguments.values())
        self.X = self.template = self.arguments[0]

    @property
    def shape(self) -> tuple[int, int]:
        n_rows, n_features = check_matrix(self.X, self.name, finite=False, convert=False, ordered=False).shape
        return n_rows, n_features

    @property
    def fits_in_memory(self) -> bool:
        """Whether there is room for a float64 copy of X, such as an index."""
        return True

    def matrix(self, **options: Any) -> Matrix:
        """Return X for an algorithm that makes many passes, checked by `check_matrix` with these options.

        It must be read through `float_block`, since a file of integers is not converted.
        """
        return check_matrix(self.X, self.name, **options)

    def reduce(self, summarise: Callable[..., Summary], merge: Callable[[Summary, Summary], Summary]) -> Summary:
        return summarise(*self.arguments)

    def fold(self, step: Callable[..., Summary], state: Summary) -> Summary:
        return step(state, *self.arguments)

    def map_rows(
        self,
        function: Callable[[Any], Any],
        *,
        probe: Callable[[Any], Any] | None = None,
        working_values: int | None = None,
    ) -> Any:
        return function(self.X)
