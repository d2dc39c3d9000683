"""Runs the epochs of gradient descent on one machine, for one model or for one a class."""

from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from .._core.parallel.blocks import available_threads, checkpoint, even_spans, fold_blocks, map_blocks, spans
from .._core.validation.arrays import FLOAT32, FLOAT64, Matrix
from .._kernels.linear.descent import Descent
from .._kernels.linear.shuffle import gather_rows, shuffle
from ._data import Chunk, TrainingData
from ._loss import Loss, loss_and_gradient
from ._optimizer import Optimizer, learning_rate_at

# The columns of `Epochs.stats`, which mirror `Stats` in _kernels/linear/descent.pyx.
ETA, N_STEPS, N_AVERAGED, LOSSES, WEIGHTED_LOSSES, WEIGHT, PENALTIES = range(7)
_STATS_WIDTH = 16

_PRODUCTS_PER_CALL = 1 << 24  # between two checks for Ctrl-C
_PRODUCTS_PER_THREAD = 1 << 20
_CACHED_BYTES = 1 << 25  # of X, up to which the steps do not wait for memory
_GATHERED_VALUES = 1 << 17  # in a buffer: at 2^15 the threads wake too often, and at 2^19 it leaves the cache
_STEPS_PER_GATHER = 8  # a scattered row takes about as long to gather as 8 models take to train on it

# What a descent resumes from. Its keys are saved with the model. Each array has a row for each model, intercept last.
#   "iterate"                   the current parameters
#   "sums", "n_averaged"        the sum and the number of the iterates that are averaged
#   "first", "second"           the moments of the gradient
#   "n_steps"                   the steps taken, for Adam's bias correction
#   "optimizer", "baseline"     the name of the optimizer, and `DivergenceCheck.baseline`
State = dict[str, Any]


class Epochs:
    """A gradient descent in progress. The models are independent, so threads may share them out in any way."""

    def __init__(self, rows: Chunk, loss: Loss, optimizer: Optimizer, state: State, eta: float, t: float) -> None:
        self.rows, self.loss, self.optimizer = rows, loss, optimizer  # the kernel steps through `rows`
        self.data: TrainingData = rows  # a full batch sums its gradient over these
        X, self.shape = rows.X, state["iterate"].shape
        self.order, self.is_held_out = np.arange(X.shape[0] if optimizer["batch_size"] else 0), np.zeros(0, bool)
        n_models, batch_size = self.shape[0], optimizer["batch_size"]
        self.stats = np.zeros((n_models, _STATS_WIDTH))
        self.stats[:, ETA] = eta
        self.stats[:, N_STEPS], self.stats[:, N_AVERAGED] = state.get("n_steps", 0), state.get("n_averaged", 0)

        has_moments = bool(optimizer["update"]["method"])
        self.saved_arrays = ["iterate"] + ["sums"] * (optimizer["average_from"] > 0) + ["first", "second"] * has_moments
        # A step makes at most this many passes over a whole model.
        sweeps = 1 if has_moments else min(learning_rate_at(optimizer, eta, t) * optimizer["weight_decay"], 1)
        row_cost = X.size // X.shape[0] + 16 + int(sweeps * X.shape[1]) // max(batch_size, 1)
        self.rows_per_call = _PRODUCTS_PER_CALL // (row_cost * n_models) + 1
        max_groups = n_models * X.shape[0] * row_cost // _PRODUCTS_PER_THREAD if batch_size else 1
        if _is_scattered(X):
            max_groups = min(max_groups, n_models // _STEPS_PER_GATHER)
        n_groups = max(min(available_threads(rows.n_jobs), n_models, max_groups), 1)

        self.is_readable = _is_readable(X)
        source = X if self.is_readable else np.broadcast_to(0.0, X.shape)  # then the kernel needs only the shape
        self.buffers: SimpleQueue[np.ndarray] = SimpleQueue()
        self.groups = [  # of models, each of which trains on one thread
            (models, Descent(source, rows.Y, rows.weights, loss.of_models(models), optimizer, self.stats[models], t))
            for models in even_spans(n_models, n_groups)
        ]
        self.load({name: state[name] for name in self.saved_arrays if name in state})

    @property
    def n_steps(self) -> int:
        """The number of steps in an epoch."""
        n_rows = self.rows.shape[0] - int(self.is_held_out.sum())
        return -(-n_rows // (self.optimizer["batch_size"] or n_rows))

    def hold_out(self, validation_rows: np.ndarray) -> None:
        """Leave these rows out of every later epoch."""
        self.is_held_out = np.zeros(self.rows.shape[0], bool)
        self.is_held_out[validation_rows] = True
        weights = ~self.is_held_out * (1.0 if self.rows.weights is None else self.rows.weights)
        self.data = self.rows = self.rows._replace(weights=weights)

    def run(self, seed: int | None) -> bool:
        """Run one epoch, shuffled unless `seed` is None. Return whether the models are still finite."""
        self.stats[:, LOSSES:] = 0
        if self.optimizer["batch_size"] == 0:
            iterate = self.read()
            sums = loss_and_gradient(self.data, self.loss, iterate[:, :-1], iterate[:, -1])
            self._copy_array("gradient", np.column_stack([sums.gradient, sums.intercept_gradient]), loads=True)
            self.groups[0][1].step_by_full_batch(sums.totals)
        else:
            n_rows = self.run_batches(seed)
            self.stats[:, [LOSSES, PENALTIES]] /= n_rows
        return self.apply_scales()

    def run_batches(self, seed: int | None) -> int:
        """Take a step for each batch of rows, and return the number of rows."""
        if seed is not None:
            shuffle(self.order, seed)
        order = self.order[~self.is_held_out[self.order]] if len(self.is_held_out) else self.order

        running = [group for group in self.groups if self.stats[group[0], ETA].any()]
        run_group = self._run_in_place if self.is_readable and not _is_scattered(self.rows.X) else self._run_gathered
        map_blocks(lambda group: run_group(*group, order), running, self.rows.n_jobs)
        return len(order)

    def _run_in_place(self, models: slice, descent: Descent, order: np.ndarray) -> None:
        for part in spans(len(order), self.rows_per_call):
            checkpoint()
            descent.run(order, part.start, part.stop)

    def _run_gathered(self, models: slice, descent: Descent, order: np.ndarray) -> None:
        """Copy rows into buffers in the epoch's order, so that threads wait for memory while one of them trains."""
        (X, y, weights, n_jobs, *_), loss = self.rows, self.loss.of_models(models)
        assert isinstance(X, np.ndarray)
        size = min(_GATHERED_VALUES // descent.width + 1, self.rows_per_call)

        def gather(part: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray | None, int]:
            rows = order[part]
            try:
                buffer = self.buffers.get_nowait()
            except Empty:
                buffer = np.zeros((min(size, len(order)), descent.width))
            if self.is_readable:
                gather_rows(X, rows, buffer[: len(rows)])
            else:
                buffer[: len(rows), : X.shape[1]] = X[rows]
            return buffer, y[rows].reshape(-1, 1), None if weights is None else weights[rows], part.start

        def train(gathered: tuple[np.ndarray, np.ndarray, np.ndarray | None, int]) -> None:
            buffer, targets, row_weights, start = gathered
            descent.run_gathered(buffer[: len(targets)], targets, row_weights, loss, start, len(order))
            self.buffers.put(buffer)

        fold_blocks(gather, spans(len(order), size), train, min(available_threads(n_jobs), _STEPS_PER_GATHER), "Epoch")

    def load(self, arrays: State) -> None:
        """Copy named arrays into the kernel's models."""
        for name, values in arrays.items():
            self._copy_array(name, values, loads=True)
        self.apply_scales()

    def read(self, name: str = "iterate") -> np.ndarray:
        """Return a copy of one of the models' arrays. The scales must have been applied."""
        return self._copy_array(name, np.empty(self.shape), loads=False)

    def _copy_array(self, name: str, values: np.ndarray, loads: bool) -> np.ndarray:
        values = np.require(values, np.float64, ["A", "W"])
        if values.shape != self.shape:
            raise ValueError(f"The saved {name} has shape {values.shape}, but the model needs {self.shape}.")
        for models, descent in self.groups:
            descent.copy_array(name, values[models], loads)
        return values

    def apply_scales(self) -> bool:
        """Apply the weight decay that the kernel has deferred, and return whether the models are finite."""
        return bool(np.isfinite(sum(descent.apply_scales() for _, descent in self.groups)))

    @property
    def mean_losses(self) -> np.ndarray:
        """Each model's weighted mean loss in the last epoch. A row's loss is measured just before its step."""
        return self.stats[:, WEIGHTED_LOSSES] / np.where(self.stats[:, WEIGHT] > 0, self.stats[:, WEIGHT], 1)

    def parameters(self) -> np.ndarray:
        """Return each model's average iterate once averaging has begun, and until then its last one."""
        counts = self.stats[:, [N_AVERAGED]]
        if "sums" not in self.saved_arrays or not counts.any():
            return self.read()
        return np.where(counts > 0, self.read("sums") / counts.clip(1), self.read())

    def state(self) -> State:
        """Return what a later `partial_fit` needs beside the parameters."""
        is_averaging = "sums" in self.saved_arrays
        state = {name: self.read(name) for name in self.saved_arrays if name != "iterate" or is_averaging}
        state["n_steps"] = self.stats[:, N_STEPS].copy()
        if is_averaging:
            state["n_averaged"] = self.stats[:, N_AVERAGED].copy()
        return state


def _is_readable(X: Matrix) -> bool:
    """Return whether a kernel can read X in place. A file of another type is converted as its rows are gathered."""
    return not isinstance(X, np.ndarray) or (X.dtype in (FLOAT32, FLOAT64) and X.flags.aligned)


def _is_scattered(X: Matrix) -> bool:
    """Return whether each value of a row is a separate cache miss. Only then does gathering rows reliably pay."""
    return isinstance(X, np.ndarray) and X.nbytes > _CACHED_BYTES and abs(X.strides[0]) < abs(X.strides[1])
