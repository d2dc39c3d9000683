import numpy as np

LANES: int

def trial_potentials(
    rows: np.ndarray,
    panels: np.ndarray,
    weights: np.ndarray | None,
    scale: float,
    spherical: bool,
    closest: np.ndarray,
    segment_rows: int,
    potentials: np.ndarray,
) -> None: ...
