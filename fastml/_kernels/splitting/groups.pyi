"""Greedy assignment of groups to folds."""

import numpy as np

def assign_by_size(sizes: np.ndarray, fold_sizes: np.ndarray, folds: np.ndarray) -> None: ...
def assign_by_classes(
    counts: np.ndarray, class_sizes: np.ndarray, fold_counts: np.ndarray, folds: np.ndarray
) -> None: ...
