from typing import Protocol

import numpy as np

class _Tree(Protocol):
    children_left: np.ndarray
    children_right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    missing_go_to_left: np.ndarray
    impurity: np.ndarray
    n_node_samples: np.ndarray
    weighted_n_node_samples: np.ndarray
    value: np.ndarray

def write_nodes(
    page: memoryview, chain_offsets: np.ndarray, tree: _Tree, n_values: int, rows: np.ndarray, leaves: np.ndarray | None
) -> None: ...
def write_splits(page: memoryview, chain_offsets: np.ndarray, tree: _Tree) -> None: ...
def count_classes(
    left: np.ndarray,
    right: np.ndarray,
    leaves: np.ndarray,
    slots: np.ndarray,
    counts: np.ndarray | None,
    sums: np.ndarray,
) -> None: ...
def sum_class_weights(
    parents: np.ndarray, leaves: np.ndarray, slots: np.ndarray, weights: np.ndarray, sums: np.ndarray
) -> None: ...
