from collections.abc import Mapping
from enum import IntEnum

import numpy as np

from ..._core.validation.arrays import Matrix
from .losses import LossSettings

class Schedule(IntEnum):
    CONSTANT = ...
    OPTIMAL = ...
    INVSCALING = ...
    PA1 = ...
    PA2 = ...

class Descent:
    width: int
    t: float
    def __init__(
        self,
        rows: Matrix,
        targets: np.ndarray,
        weights: np.ndarray | None,
        loss: LossSettings,
        optimizer: Mapping[str, object],
        stats: np.ndarray,
        t: float,
    ) -> None: ...
    def copy_array(self, name: str, values: np.ndarray, loads: bool) -> None: ...
    def apply_scales(self) -> float: ...
    def run(self, order: np.ndarray, start: int, stop: int) -> None: ...
    def run_gathered(
        self,
        rows: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray | None,
        loss: LossSettings,
        start: int,
        n_rows: int,
    ) -> None: ...
    def step_by_full_batch(self, totals: np.ndarray) -> None: ...
