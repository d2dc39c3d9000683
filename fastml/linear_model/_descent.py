"""Epochs of gradient descent, for one model or for one a class."""

from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from .._core.parallel.blocks import available_threads, checkpoint, fold_blocks, map_blocks, spans
from .._core.validation.arrays import FLOAT32, FLOAT64, Matrix
from .._kernels.linear.descent import Descent
from .._kernels.linear.shuffle import gather_rows, shuffle
from ._goal import Goal, errors_of
from ._rule import Rule, rate_at

# The columns of `Epochs.tallies`, as `Tally` in _kernels/linear/descent.pyx.
ETA, N_STEPS, N_AVERAGED, LOSSES, WEIGHTED_LOSSES, WEIGHT, PENALTIES = range(7)
_TALLY_WIDTH = 16

_PRODUCTS_PER_CALL = 1 << 24  # between two looks for Ctrl-C
_PRODUCTS_PER_THREAD = 1 << 20
_CACHED_BYTES = 1 << 25  # of X, up to which the steps do not wait for memory
_GATHERED_VALUES = 1 << 17  # in a buffer: at 2^15 the threads wake too often, and at 2^19 it leaves the cache
_STEPS_PER_GATHER = 8  # a scattered row takes about as long to gather as 8 models take to step through it

State = dict[str, Any]  # plain arrays, with a row for each model


class Epochs:
    """A model's row has its intercept last. Models never see each other, so threads may share them out in any way."""

    def __init__(
        self, X: Matrix, goal: Goal, rule: Rule, state: State, eta: float, t: float, n_jobs: int | None
    ) -> None:
        self.X, self.goal, self.rule, self.n_jobs = X, goal, rule, n_jobs
        self.shape = state["iterate"].shape
        self.order, self.held_out = np.arange(X.shape[0] if rule["batch_size"] else 0), np.zeros(0, bool)
        n_models = self.shape[0]
        self.tallies = np.zeros((n_models, _TALLY_WIDTH))
        self.tallies[:, ETA] = eta
        self.tallies[:, N_STEPS], self.tallies[:, N_AVERAGED] = state.get("n_steps", 0), state.get("n_averaged", 0)

        has_moments = bool(rule["moments"]["optimizer"])
        self.kept = ["iterate"] + ["sums"] * (rule["average_from"] > 0) + ["first", "second"] * has_moments
        # At most this many passes over a whole model go with a step.
        sweeps = 1 if has_moments else min(rate_at(rule, eta, t) * rule["decay"], 1)
        row_cost = X.size // X.shape[0] + 16 + int(sweeps * X.shape[1]) // max(rule["batch_size"], 1)
        self.rows_per_call = _PRODUCTS_PER_CALL // (row_cost * n_models) + 1
        most_groups = n_models * X.shape[0] * row_cost // _PRODUCTS_PER_THREAD if rule["batch_size"] else 1
        if _is_scattered(X):
            most_groups = min(most_groups, n_models // _STEPS_PER_GATHER)
        n_groups = max(min(available_threads(n_jobs), n_models, most_groups), 1)
        self.source = X if _is_readable(X) else np.broadcast_to(0.0, X.shape)
        self.buffers: SimpleQueue[np.ndarray] = SimpleQueue()
        self.groups = [
            (models, Descent(self.source, _goal_of(goal, models), rule, self.tallies[models], t))
            for models in spans(n_models, -(-n_models // n_groups))
        ]
        self.load({name: state[name] for name in self.kept if name in state})

    def load(self, arrays: State) -> None:
        for name, values in arrays.items():
            self._exchange(name, values, loads=True)
        self.settle()

    def _exchange(self, name: str, values: np.ndarray, loads: bool) -> np.ndarray:
        values = np.require(values, np.float64, ["A", "W"])
        if values.shape != self.shape:
            raise ValueError(f"The saved {name} has shape {values.shape}, but the model needs {self.shape}.")
        for models, descent in self.groups:
            descent.exchange(name, values[models], loads)
        return values

    def settle(self) -> bool:
        """Before anything is read. Returns whether the models are finite."""
        return bool(np.isfinite(sum(descent.settle() for _, descent in self.groups)))

    def read(self, name: str = "iterate") -> np.ndarray:
        return self._exchange(name, np.empty(self.shape), loads=False)

    def hold_out(self, rows: np.ndarray) -> None:
        self.held_out = np.zeros(self.X.shape[0], bool)
        self.held_out[rows] = True
        self.goal = self.goal._replace(
            weights=~self.held_out * (1.0 if self.goal.weights is None else self.goal.weights)
        )

    @property
    def n_steps(self) -> int:
        """In an epoch."""
        n_rows = self.X.shape[0] - int(self.held_out.sum())
        return -(-n_rows // (self.rule["batch_size"] or n_rows))

    def run(self, seed: int | None) -> bool:
        """One epoch, shuffled unless `seed` is None. Returns whether the models are still finite."""
        self.tallies[:, LOSSES:] = 0
        if self.rule["batch_size"] == 0:
            iterate = self.read()
            errors = errors_of(self.X, self.goal, iterate[:, :-1], iterate[:, -1], n_jobs=self.n_jobs)
            self._exchange("gradient", np.column_stack([errors.gradient, errors.slopes]), loads=True)
            self.groups[0][1].step_by_all(errors.totals)
        else:
            n_rows = self.step_through(seed)
            self.tallies[:, [LOSSES, PENALTIES]] /= n_rows
        return self.settle()

    def step_through(self, seed: int | None) -> int:
        """Returns the number of rows that took part."""
        if seed is not None:
            shuffle(self.order, seed)
        order = self.order[~self.held_out[self.order]] if len(self.held_out) else self.order

        running = [group for group in self.groups if self.tallies[group[0], ETA].any()]
        gathers = self.source is not self.X or _is_scattered(self.X)
        run_group = self._run_gathered if gathers else self._run_in_place
        map_blocks(lambda group: run_group(*group, order), running, self.n_jobs)
        return len(order)

    def _run_in_place(self, models: slice, descent: Descent, order: np.ndarray) -> None:
        for part in spans(len(order), self.rows_per_call):
            checkpoint()
            descent.run(order, part.start, part.stop)

    def _run_gathered(self, models: slice, descent: Descent, order: np.ndarray) -> None:
        """While one thread steps through its buffer of rows, the others wait for memory to fill theirs."""
        goal, size = _goal_of(self.goal, models), min(_GATHERED_VALUES // descent.width + 1, self.rows_per_call)

        def gather(part: slice) -> tuple[np.ndarray, Goal, int]:
            rows = order[part]
            try:
                buffer = self.buffers.get_nowait()
            except Empty:
                buffer = np.zeros((min(size, len(order)), descent.width))
            if self.source is self.X:
                gather_rows(self.X, rows, buffer[: len(rows)])
            else:
                buffer[: len(rows), : self.X.shape[1]] = self.X[rows]
            weights = None if goal.weights is None else goal.weights[rows]
            return buffer, goal._replace(targets=goal.targets[:, 0][rows][:, None], weights=weights), part.start

        def step(gathered: tuple[np.ndarray, Goal, int]) -> None:
            buffer, own, start = gathered
            descent.run_gathered(buffer[: len(own.targets)], own, start, len(order))
            self.buffers.put(buffer)

        n_threads = min(available_threads(self.n_jobs), _STEPS_PER_GATHER)
        fold_blocks(gather, spans(len(order), size), step, n_threads, "Epoch")

    @property
    def mean_losses(self) -> np.ndarray:
        """Weighted, and each taken when the last epoch came to its row."""
        return self.tallies[:, WEIGHTED_LOSSES] / np.where(self.tallies[:, WEIGHT] > 0, self.tallies[:, WEIGHT], 1)

    def answer(self) -> np.ndarray:
        """The average of each model's iterates once that has begun, and until then the last."""
        counts = self.tallies[:, [N_AVERAGED]]
        if "sums" not in self.kept or not counts.any():
            return self.read()
        return np.where(counts > 0, self.read("sums") / counts.clip(1), self.read())

    def state(self) -> State:
        """What the next call needs beside the answer."""
        state = {name: self.read(name) for name in self.kept if name != "iterate" or "sums" in self.kept}
        state["n_steps"] = self.tallies[:, N_STEPS].copy()
        if "sums" in self.kept:
            state["n_averaged"] = self.tallies[:, N_AVERAGED].copy()
        return state


def _is_readable(X: Matrix) -> bool:
    """By a kernel. A file's other types are converted as they are gathered."""
    return not isinstance(X, np.ndarray) or (X.dtype in (FLOAT32, FLOAT64) and X.flags.aligned)


def _is_scattered(X: Matrix) -> bool:
    """Whether each value of a row is a read from memory of its own. Whole rows gain nothing sure from gathering."""
    return isinstance(X, np.ndarray) and X.nbytes > _CACHED_BYTES and abs(X.strides[0]) < abs(X.strides[1])


def _goal_of(goal: Goal, models: slice) -> Goal:
    return goal if goal.classes is None else goal._replace(classes=goal.classes[models])
