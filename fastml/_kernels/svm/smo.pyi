from collections.abc import Callable

from .columns import Columns, Queries
from .dual import Dual

class Subproblem:
    is_finite: bool
    def __init__(self, columns: Columns, queries: Queries) -> None: ...
    def fill(self, start: int, stop: int) -> None: ...
    def optimise(
        self, dual: Dual, target: float, max_steps: int, shrinks: bool, checkpoint: Callable[[int], object]
    ) -> tuple[int, bool]: ...
