import numpy as np

from ..._distances.screen import Bracket
from ..distances.quantize import Encoder

TILE_HEIGHT: int

class HamerlyAssigner:
    def __init__(
        self, encoder: Encoder, bracket: Bracket, error: float, centres: np.ndarray, drifts: np.ndarray
    ) -> None: ...
    def assign(self, rows: np.ndarray, labels: np.ndarray, upper: np.ndarray, lower: np.ndarray) -> None: ...
