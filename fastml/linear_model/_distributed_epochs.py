"""Gradient descent on Dask. A full batch sums the chunks' gradients, and smaller ones visit the chunks in turn."""

import functools
from typing import NamedTuple

import numpy as np

from ._data import Chunk
from ._distributed_data import DistributedData
from ._epochs import ETA, N_STEPS, Epochs, State
from ._loss import Loss
from ._optimizer import Optimizer


class _Checkpoint(NamedTuple):
    """The whole state of a descent between two batches. It travels from each chunk to the next."""

    arrays: State
    stats: np.ndarray
    t: float

    @staticmethod
    def of(epochs: Epochs, t: float) -> "_Checkpoint":
        names = epochs.saved_arrays + ["l1_applied"] * (epochs.optimizer["l1"] > 0)
        return _Checkpoint({name: epochs.read(name) for name in names}, epochs.stats.copy(), t)

    def restore(self, epochs: Epochs) -> None:
        epochs.stats[:] = self.stats
        epochs.load(self.arrays)


def _train_on_chunk(loss: Loss, optimizer: Optimizer, seed: int | None, last: _Checkpoint, chunk: Chunk) -> _Checkpoint:
    start = {"iterate": last.arrays["iterate"], "n_steps": last.stats[:, N_STEPS]}
    epochs = Epochs(chunk, loss, optimizer, start, last.stats[:, ETA].max(), last.t)
    last.restore(epochs)
    if seed is not None:  # another order for each chunk and epoch
        seed = int(np.random.SeedSequence([seed, int(last.t)]).generate_state(1)[0])
    epochs.run_batches(seed)
    epochs.apply_scales()
    return _Checkpoint.of(epochs, max(descent.t for _, descent in epochs.groups))


class DistributedEpochs(Epochs):
    """Holds the models between epochs. Rows are shuffled within their chunk, and a batch ends with its chunk."""

    data: DistributedData

    def __init__(
        self,
        data: DistributedData,
        loss: Loss,
        optimizer: Optimizer,
        state: State,
        eta: float,
        t: float,
        n_jobs: int | None,
    ) -> None:
        placeholder = Chunk(np.zeros((1, data.shape[1])), np.zeros(1), None, n_jobs)  # the kernel here reads no rows
        super().__init__(placeholder, loss, optimizer, state, eta, t)
        self.data, self.t = data, t

    @property
    def n_steps(self) -> int:
        size = self.optimizer["batch_size"]
        return sum(-(-n_rows // size) for n_rows in self.data.chunk_sizes) if size else 1

    def run_batches(self, seed: int | None) -> int:
        train = functools.partial(_train_on_chunk, self.loss, self.optimizer, seed)
        last = self.data.fold(train, _Checkpoint.of(self, self.t))
        last.restore(self)
        self.t = last.t
        return self.data.shape[0]
