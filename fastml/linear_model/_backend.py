"""The steps of a fit that differ between one machine and a cluster, and their implementation for one machine."""

from typing import Any, Protocol

import numpy as np

from .._core.data.readers import LabelEncoding
from .._core.validation.arrays import Matrix, check_same_length, check_weights
from .._core.validation.targets import as_one_column, check_label_column, check_targets
from ._data import Chunk, TrainingData
from ._epochs import Epochs, State
from ._loss import Loss
from ._optimizer import Optimizer
from ._problem import Problem, Solution


class Backend(Protocol):
    """Holds the arguments of one fit. One `read_` method checks them, and the later steps work on what it returned."""

    def check_early_stopping(self, estimator_name: str) -> None:
        """Raise an error if rows cannot be held out for validation. It reads no data."""

    def read_regression(self) -> TrainingData:
        """Return the data, where y holds one number for each row."""

    def read_classification(self, encode: LabelEncoding, allow_zero_weights: bool = False) -> TrainingData:
        """Return the data, where y holds one label for each row. `encode` is given an example of every class."""

    def read_least_squares(self, problem: Problem) -> TrainingData:
        """Return the data, where y may have several columns. The solver checks that X is finite."""

    def solve_least_squares(self, problem: Problem, penalties: list[np.ndarray]) -> list[Solution]:
        """Return a solution for each array of penalties, which holds an alpha for each target."""

    def start_epochs(self, loss: Loss, optimizer: Optimizer, state: State, eta: float, t: float) -> Epochs:
        """Return a gradient descent that is ready for its first epoch."""


class LocalBackend:
    """For rows in memory or in a mapped file, which form a single chunk."""

    data: Chunk

    def __init__(self, X: Matrix, y: Any, sample_weight: Any, n_jobs: int | None = None) -> None:
        self.X, self.y, self.sample_weight, self.n_jobs = X, y, sample_weight, n_jobs

    def _read(self, y: np.ndarray, allow_zero_weights: bool = False) -> Chunk:
        check_same_length(X=self.X.shape[0], y=len(y))
        weights = check_weights(self.sample_weight, len(y), allow_zeros=allow_zero_weights)
        self.data = Chunk(self.X, y, weights, self.n_jobs)
        return self.data

    def check_early_stopping(self, estimator_name: str) -> None:
        """Any rows of a single chunk can be held out."""

    def read_regression(self) -> Chunk:
        return self._read(as_one_column(check_targets(self.y)))

    def read_classification(self, encode: LabelEncoding, allow_zero_weights: bool = False) -> Chunk:
        _, codes = encode(check_label_column(self.y, self.X.shape[0]))
        return self._read(codes.astype(np.float64), allow_zero_weights)

    def read_least_squares(self, problem: Problem) -> Chunk:
        return self._read(check_targets(self.y))

    def solve_least_squares(self, problem: Problem, penalties: list[np.ndarray]) -> list[Solution]:
        from ._solvers import solve  # which loads SciPy

        return solve(self.data, problem, penalties)

    def start_epochs(self, loss: Loss, optimizer: Optimizer, state: State, eta: float, t: float) -> Epochs:
        return Epochs(self.data, loss, optimizer, state, eta, t)
