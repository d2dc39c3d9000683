from collections.abc import Callable
from typing import Any

import numpy as np

def factorize_objects(column: np.ndarray, codes: np.ndarray) -> list[Any]: ...
def mark_missing(column: np.ndarray, is_missing: Callable[[Any], bool], mask: np.ndarray) -> None: ...
