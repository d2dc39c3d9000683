from typing import Any

import numpy as np

def evaluate_block(
    loss: Any,
    y: np.ndarray,
    raw: np.ndarray,
    weights: np.ndarray | None,
    gradients: np.ndarray | None,
    hessians: np.ndarray | None,
    start: int,
    stop: int,
) -> float: ...
def sum_by_leaf(leaves: np.ndarray, values: np.ndarray, weights: np.ndarray | None, sums: np.ndarray) -> None: ...
def add_leaf_values(leaves: np.ndarray, values: np.ndarray, raw: np.ndarray) -> None: ...
def select_rows(uniforms: np.ndarray, n_wanted: int, is_selected: np.ndarray) -> None: ...
