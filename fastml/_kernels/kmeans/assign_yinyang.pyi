import numpy as np

from ..._distances.screen import Bracket
from ..distances.quantize import Encoder

LANES: int

class YinyangAssigner:
    def __init__(
        self,
        encoder: Encoder,
        bracket: Bracket,
        error: float,
        panels: np.ndarray,
        slot_labels: np.ndarray,
        groups: np.ndarray,
        group_vectors: int,
        drifts: np.ndarray,
        group_drifts: np.ndarray,
    ) -> None: ...
    def assign(self, rows: np.ndarray, labels: np.ndarray, upper: np.ndarray, lower: np.ndarray) -> None: ...
