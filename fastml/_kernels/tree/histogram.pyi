import numpy as np

from .splitter import SplitContext
from .targets import Targets

EXTRA_BINS: int

def child_seeds(parents: np.ndarray, children: np.ndarray) -> None: ...
def fill_histograms(
    targets: Targets,
    codes: np.ndarray,
    starts: np.ndarray,
    scales: np.ndarray,
    centres: np.ndarray,
    histograms: np.ndarray,
) -> None: ...
def half_deviances(observed: np.ndarray, expected: np.ndarray, deviances: np.ndarray) -> None: ...

class HistogramSplitter:
    def __init__(self, context: SplitContext) -> None: ...
    def find_splits(
        self, histograms: np.ndarray, scales: np.ndarray, means: np.ndarray, splits: np.ndarray
    ) -> None: ...
