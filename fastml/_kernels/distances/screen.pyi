from typing import Any

import numpy as np

from .collect import Collector
from .metric import Metric
from .quantize import Encoder

class Screen:
    def __init__(
        self, metric: Metric, encoder: Encoder, rows: np.ndarray, panels: np.ndarray, bracket: Any, room: int = 1
    ) -> None: ...
    def scan(
        self,
        queries: np.ndarray,
        start: int,
        stop: int,
        collector: Collector,
        images: np.ndarray | None = None,
        image_slack: float = 0,
    ) -> int: ...
