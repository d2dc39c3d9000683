"""The inputs of a tree's growth: the checked data, and the parameters resolved against it."""

from typing import NamedTuple

import numpy as np

from .._core.validation.arrays import Matrix

_MAX_SIZE = 2**31 - 2  # a position and a rank share 64 bits


class TrainingSet(NamedTuple):
    """Checked rows and targets in this process."""

    X: Matrix
    n_categories: np.ndarray  # of each column, or -1 for a numeric one
    y: np.ndarray  # a column for each output: int32 slots for classes (see `to_slots`), or float64 values
    n_classes: np.ndarray  # of each output, or 1 for a numeric one
    weights: np.ndarray | None  # sample weights times class weights: float64, or an ensemble's integer counts
    bin_edges: np.ndarray | None  # None without `max_bins`

    @property
    def is_categorical(self) -> np.ndarray:
        return self.n_categories >= 0


class GrowthParameters(NamedTuple):
    """An estimator's parameters, with fractions and names turned into counts and weights."""

    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    min_weight_leaf: float
    max_features: int
    max_leaf_nodes: int | None
    min_impurity_decrease: float
    random_thresholds: bool
    monotonic_cst: tuple[int, ...] | None


def check_size(*sizes: int) -> None:
    """Raise an error if a number of rows, columns or stored values is too large for the kernels."""
    if max(sizes) > _MAX_SIZE:
        raise ValueError(f"A tree takes at most {_MAX_SIZE:,} rows, columns and stored values of a sparse X.")
