from typing import Protocol

import numpy as np

from .collect import Collector
from .metric import Metric
from .quantize import Encoder

class _Bracket(Protocol):
    @property
    def lower(self) -> float: ...
    @property
    def upper(self) -> float: ...
    @property
    def scale(self) -> float: ...
    @property
    def exponent(self) -> float: ...
    @property
    def slack_per_magnitude(self) -> float: ...
    @property
    def min_slack(self) -> float: ...

class Screen:
    def __init__(
        self,
        metric: Metric,
        encoder: Encoder,
        rows: np.ndarray,
        panels: np.ndarray,
        bracket: _Bracket,
        capacity_factor: int = 1,
    ) -> None: ...
    def scan(
        self,
        queries: np.ndarray,
        start: int,
        stop: int,
        collector: Collector,
        projected: np.ndarray | None = None,
        extra_slack: float = 0,
    ) -> int: ...
