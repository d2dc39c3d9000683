from typing import Any

import numpy as np

from ..common.team import Team

def evaluate(
    team: Team,
    loss: Any,
    y: np.ndarray,
    raw: np.ndarray,
    weights: np.ndarray | None,
    gradients: np.ndarray | None,
    hessians: np.ndarray | None,
    max_gradient: float,
) -> tuple[float, bool]: ...
def sum_by_leaf(
    team: Team, leaves: np.ndarray, values: np.ndarray, weights: np.ndarray | None, sums: np.ndarray
) -> None: ...
def add_leaf_values(team: Team, leaves: np.ndarray, values: np.ndarray, raw: np.ndarray) -> None: ...
def search_lines(
    team: Team, loss: Any, y: np.ndarray, raw: np.ndarray, weights: np.ndarray, leaves: np.ndarray, steps: np.ndarray
) -> None: ...
