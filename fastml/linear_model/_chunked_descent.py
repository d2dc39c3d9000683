"""Descent on Dask. A full batch sums the chunks' gradients, and smaller ones pass the models from chunk to chunk."""

import functools
from typing import NamedTuple

import numpy as np

from ._chunked import Chunk, ChunkedRows
from ._descent import ETA, N_STEPS, Epochs, State
from ._goal import Goal
from ._rule import Rule


class _Baton(NamedTuple):
    """All that a descent holds between two batches."""

    arrays: State
    tallies: np.ndarray
    t: float

    @staticmethod
    def of(epochs: Epochs, t: float) -> "_Baton":
        names = epochs.kept + ["taken"] * (epochs.rule["l1"] > 0)
        return _Baton({name: epochs.read(name) for name in names}, epochs.tallies.copy(), t)

    def hand_to(self, epochs: Epochs) -> None:
        epochs.tallies[:] = self.tallies
        epochs.load(self.arrays)


def _step_through(goal: Goal, rule: Rule, seed: int | None, baton: _Baton, chunk: Chunk) -> _Baton:
    start = {"iterate": baton.arrays["iterate"], "n_steps": baton.tallies[:, N_STEPS]}
    epochs = Epochs(chunk.X, goal.of_chunk(chunk), rule, start, baton.tallies[:, ETA].max(), baton.t, None)
    baton.hand_to(epochs)
    if seed is not None:  # another order for each chunk and epoch
        seed = int(np.random.SeedSequence([seed, int(baton.t)]).generate_state(1)[0])
    epochs.step_through(seed)
    epochs.settle()
    return _Baton.of(epochs, max(descent.t for _, descent in epochs.groups))


class ChunkedEpochs(Epochs):
    """Holds the models between epochs. Rows are shuffled within their chunk, and a batch ends with its chunk."""

    def __init__(
        self, X: ChunkedRows, goal: Goal, rule: Rule, state: State, eta: float, t: float, n_jobs: int | None
    ) -> None:
        super().__init__(np.zeros((1, X.shape[1])), goal, rule, state, eta, t, n_jobs)
        self.X, self.t = X, t

    @property
    def n_steps(self) -> int:
        size = self.rule["batch_size"]
        return sum(-(-n_rows // size) for n_rows in self.X.census.sizes) if size else 1

    def step_through(self, seed: int | None) -> int:
        baton = self.X.fold(functools.partial(_step_through, self.goal, self.rule, seed), _Baton.of(self, self.t))
        baton.hand_to(self)
        self.t = baton.t
        return self.X.shape[0]
