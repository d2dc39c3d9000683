from collections.abc import Callable

import numpy as np

from .collect import Collector

class Within(Collector):
    n_kept: int
    capacity: int
    keeps_distances: bool
    def __init__(self, radii: np.ndarray, max_matches: int, keeps_distances: bool = True) -> None: ...
    def extend(self, other: Within) -> None: ...
    def finish(
        self, by_distance: bool, first_own_row: int | None, checkpoint: Callable[[], None]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
