"""The `Backend` for Dask input."""

import functools
from collections.abc import Callable, Iterator

import numpy as np

from .._core.data.dask import DaskDataset
from .._core.data.dataset import local_dataset
from .._core.data.labels import find_classes
from .._core.data.memory import MemoryDataset
from .._core.data.readers import LabelEncoding
from .._core.parallel.machine import require_memory
from .._core.validation.targets import check_one_column
from .._linalg.gram import Gram, merge_grams
from ._distributed_data import DistributedData
from ._distributed_epochs import DistributedEpochs
from ._epochs import State
from ._loss import Loss
from ._optimizer import Optimizer
from ._problem import Problem, Solution, chunk_gram


class DistributedBackend:
    """For rows in many chunks. Least squares always takes the primal solver, whose summaries merge."""

    data: DistributedData
    gram: Gram | None

    def __init__(
        self, dataset: DaskDataset, check_columns: Callable[[MemoryDataset], object], n_jobs: int | None
    ) -> None:
        check_columns(local_dataset(dataset.template))
        self.dataset, self.n_jobs = dataset, n_jobs

    def check_early_stopping(self, estimator_name: str) -> None:
        raise ValueError(
            f"{estimator_name} cannot take Dask input with early_stopping=True. Without it, tol judges the loss on the "
            "training rows."
        )

    def read_regression(self) -> DistributedData:
        self.data = DistributedData.read(self.dataset)
        check_one_column((self.data.shape[0], *self.data.target_shape))
        return self.data

    def read_classification(self, encode: LabelEncoding, allow_zero_weights: bool = False) -> DistributedData:
        _, y, _ = self.dataset.arguments
        classes, _ = encode(find_classes(y))
        self.data = DistributedData.read(self.dataset, classes)
        return self.data

    def read_least_squares(self, problem: Problem) -> DistributedData:
        """The Gram matrix is summed in the pass that checks the chunks, so most fits take one round of tasks."""
        self._require_room_for_gram()
        summarise = functools.partial(chunk_gram, problem)
        self.data, self.gram = DistributedData.read_and_reduce(self.dataset, summarise, merge_grams)
        return self.data

    def _require_room_for_gram(self) -> None:
        n_features = self.dataset.n_features
        what = f"Least squares on Dask, with a square summary of {n_features:,} columns,"
        require_memory(48 * n_features**2, what, "Use SGDRegressor, or fewer columns.")

    def use_signs(self, problem: Problem, n_classes: int, class_weights: np.ndarray | None) -> DistributedData:
        self._require_room_for_gram()
        self.data = self.data.with_class_weights(class_weights)[0].with_signs(n_classes)
        self.gram = self.data.reduce(functools.partial(chunk_gram, problem), merge_grams)
        return self.data

    def grams(self, problem: Problem, joint: bool = False) -> Iterator[tuple[DistributedData, Gram | None]]:
        yield self.data, self.gram

    def solve_least_squares(self, problem: Problem, penalties: list[np.ndarray]) -> list[Solution]:
        from ._primal import PrimalCholesky  # which loads SciPy

        return list(map(PrimalCholesky(self.data, problem, self.gram).solve, penalties))

    def start_epochs(self, loss: Loss, optimizer: Optimizer, state: State, eta: float, t: float) -> DistributedEpochs:
        return DistributedEpochs(self.data, loss, optimizer, state, eta, t, self.n_jobs)
