from enum import IntEnum
from typing import Any

import numpy as np

from .collect import Collector
from .metric import Metric

PANEL_WIDTH: int

class Score(IntEnum):
    DOT = ...
    MAXIMA = ...
    LARGEST_GAP = ...
    POWERS = ...

class Screen:
    def __init__(
        self,
        metric: Metric,
        rows: np.ndarray,
        score: Score,
        centre: np.ndarray,
        factors: np.ndarray,
        panels: np.ndarray,
        bracket: Any,
    ) -> None: ...
    def pack(self, start: int, stop: int) -> bool: ...
    def scan(self, queries: np.ndarray, start: int, stop: int, collector: Collector) -> int: ...
