from typing import Protocol

import numpy as np

from .columns import Columns
from .targets import Targets

class _Parameters(Protocol):
    @property
    def max_depth(self) -> int: ...
    @property
    def min_samples_split(self) -> int: ...
    @property
    def min_samples_leaf(self) -> int: ...
    @property
    def max_features(self) -> int: ...
    @property
    def min_impurity_decrease(self) -> float: ...
    @property
    def random_thresholds(self) -> bool: ...
    @property
    def monotonic_cst(self) -> tuple[int, ...] | None: ...

class SplitContext:
    n_tasks: int
    def __init__(
        self,
        columns: Columns,
        targets: Targets,
        parameters: _Parameters,
        max_categories: int,
        chain_lengths: np.ndarray | None = None,
    ) -> None: ...
