from collections.abc import Mapping
from typing import Any

import numpy as np

from .counts import TermCounts
from .tokens import TermSet

def look_up_in_mapping(counts: TermCounts, vocabulary: Mapping[Any, int]) -> np.ndarray | None: ...
def look_up_in_set(counts: TermCounts, known: TermSet, known_columns: np.ndarray | None) -> np.ndarray: ...
def hash_terms(counts: TermCounts, n_columns: int, objects: list[Any]) -> tuple[np.ndarray, np.ndarray]: ...
