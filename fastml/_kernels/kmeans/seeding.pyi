import numpy as np

LANES: int

def score_trials(
    rows: np.ndarray,
    panels: np.ndarray,
    weights: np.ndarray | None,
    unit: float,
    spherical: bool,
    closest: np.ndarray,
    chunk_rows: int,
    potentials: np.ndarray,
) -> None: ...
