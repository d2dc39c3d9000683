import numpy as np

from ..._distances.screen import Bracket
from ..distances.quantize import Encoder

class Centres:
    def __init__(
        self,
        encoder: Encoder,
        bracket: Bracket,
        error: float,
        order: np.ndarray,
        lanes: int,
        quantized: tuple[np.ndarray, float, float] | None,
    ) -> None: ...
    def move(self, centres: np.ndarray, drifts: np.ndarray | None, unit: float) -> bool: ...
