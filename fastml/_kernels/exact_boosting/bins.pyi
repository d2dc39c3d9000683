import numpy as np

PANEL_COLUMNS: int
MAX_CUTS: int

class Panel:
    n_rows: int
    n_columns: int
    n_cells: int
    def __init__(self, entries: np.ndarray, cuts: np.ndarray) -> None: ...
