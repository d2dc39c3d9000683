import numpy as np

from ..distances.quantize import Encoder

IS_QUICKER: bool
NORM_LIMIT: int

def quantize_rows(encoder: Encoder, rows: np.ndarray, scale: float, out: np.ndarray) -> float: ...
def quantize_panels(encoder: Encoder, rows: np.ndarray, scale: float, out: np.ndarray) -> float: ...
