from typing import Any

import numpy as np

from ..common.team import Team
from .bins import Panel

class ExactGrower:
    def __init__(
        self,
        matrix: np.ndarray,
        panels: list[Panel],
        n_classes: int,
        is_plain: bool,
        parameters: Any,
        max_leaves: int,
        n_workers: int,
    ) -> None: ...
    def grow(
        self,
        team: Team,
        seed: int,
        y: np.ndarray,
        weights: np.ndarray | None,
        min_weight_leaf: float,
        leaves: np.ndarray,
    ) -> int: ...
    def write_tree(self, integers: np.ndarray, reals: np.ndarray, values: np.ndarray) -> int: ...
