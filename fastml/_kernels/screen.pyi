from typing import Any

import numpy as np

from .codes import Encoder
from .collect import Collector

class Screen:
    def __init__(self, encoder: Encoder, rows: np.ndarray, panels: np.ndarray, bracket: Any) -> None: ...
    def scan(self, queries: np.ndarray, start: int, stop: int, collector: Collector) -> int: ...
