from collections.abc import Iterable

import numpy as np

class PackedTree:
    n_features: int
    n_nodes: int
    n_leaves: int
    n_codes: int
    width: int
    max_depth: int
    nbytes: int
    has_masks: bool
    has_lists: bool
    def __init__(
        self,
        n_features: int,
        left: np.ndarray,
        right: np.ndarray,
        features: np.ndarray,
        thresholds: np.ndarray,
        missing_goes_left: np.ndarray,
        values: np.ndarray,
        category_offsets: np.ndarray,
        category_codes: np.ndarray,
    ) -> None: ...
    def depths(self) -> np.ndarray: ...
    def unpack(self) -> tuple[np.ndarray, ...]: ...

class TreeTable:
    trees: tuple[PackedTree, ...]
    n_trees: int
    n_features: int
    width: int
    n_columns: int
    max_depth: int
    has_categories: bool
    def __init__(self, trees: Iterable[PackedTree], n_groups: int) -> None: ...
