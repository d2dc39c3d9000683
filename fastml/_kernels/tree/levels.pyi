import numpy as np

from .search import Problem
from .targets import Targets

EXTRA_BINS: int

def child_keys(parents: np.ndarray, children: np.ndarray) -> None: ...
def fill_histograms(
    targets: Targets,
    codes: np.ndarray,
    starts: np.ndarray,
    grids: np.ndarray,
    centres: np.ndarray,
    histograms: np.ndarray,
) -> None: ...
def half_deviances(seen: np.ndarray, expected: np.ndarray, deviances: np.ndarray) -> None: ...

class Chooser:
    def __init__(self, problem: Problem) -> None: ...
    def choose(self, histograms: np.ndarray, grids: np.ndarray, means: np.ndarray, choices: np.ndarray) -> None: ...
