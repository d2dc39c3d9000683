"""The steps of a fit that differ between one machine and a cluster, and their implementation for one machine."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from .._core.data.readers import LabelEncoding
from .._core.validation.arrays import Matrix, check_same_length, check_weights
from .._core.validation.targets import as_one_column, check_label_column, check_targets
from .._linalg.gram import Gram
from ._data import Chunk, TrainingData
from ._epochs import Epochs, State
from ._loss import Loss
from ._optimizer import Optimizer
from ._problem import Problem, Solution, chunk_gram, target_batches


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

    def use_signs(self, problem: Problem, n_classes: int, class_weights: np.ndarray | None) -> TrainingData:
        """Turn the labels that were read into least-squares targets of -1 and 1, and return that data."""

    def grams(self, problem: Problem, joint: bool = False) -> Iterator[tuple[TrainingData, Gram | None]]:
        """Generate the data and Gram matrix for each batch of the targets, or for all of them if `joint`."""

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

    def use_signs(self, problem: Problem, n_classes: int, class_weights: np.ndarray | None) -> Chunk:
        self.data = self.data.with_class_weights(class_weights)[0].with_signs(n_classes)
        return self.data

    def use_targets(self, Y: np.ndarray, factors: np.ndarray | None) -> Chunk:
        """Return the data with these least-squares targets in place of y, and each row's weight times its factor."""
        data = self._read(Y)
        self.data = data if factors is None else data._replace(weights=data.weights_or_ones * factors)
        return self.data

    def grams(self, problem: Problem, joint: bool = False) -> Iterator[tuple[Chunk, Gram | None]]:
        for targets in [slice(None)] if joint else target_batches(self.data):
            batch = self.data._replace(y=self.data.Y[:, targets])
            yield batch, chunk_gram(problem, batch)

    def solve_least_squares(self, problem: Problem, penalties: list[np.ndarray]) -> list[Solution]:
        from ._solvers import solve  # which loads SciPy

        return solve(self.data, problem, penalties)

    def start_epochs(self, loss: Loss, optimizer: Optimizer, state: State, eta: float, t: float) -> Epochs:
        return Epochs(self.data, loss, optimizer, state, eta, t)
