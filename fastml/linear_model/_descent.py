"""Epochs of gradient descent, for one model or for one a class."""

from typing import Any

import numpy as np

from .._core.blocks import available_threads, checkpoint, map_blocks, spans
from .._core.inputs import Matrix
from .._kernels.descent import Descent
from .._kernels.shuffle import shuffle
from ._goal import Goal, errors_of
from ._rule import Rule, rate_at

# The columns of `Epochs.tallies`, as `Tally` in _kernels/descent.pyx.
ETA, N_STEPS, N_AVERAGED, LOSSES, WEIGHTED_LOSSES, WEIGHT, PENALTIES = range(7)

_PRODUCTS_PER_CALL = 1 << 24  # between two looks for Ctrl-C
_PRODUCTS_PER_THREAD = 1 << 20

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
        self.tallies = np.zeros((n_models, 7))
        self.tallies[:, ETA] = eta
        self.tallies[:, N_STEPS], self.tallies[:, N_AVERAGED] = state.get("n_steps", 0), state.get("n_averaged", 0)

        has_moments = bool(rule["moments"]["optimizer"])
        self.kept = ["iterate"] + ["sums"] * (rule["average_from"] > 0) + ["first", "second"] * has_moments
        # At most this many passes over a whole model go with a step.
        sweeps = 1 if has_moments else min(rate_at(rule, eta, t) * rule["decay"], 1)
        row_cost = X.size // X.shape[0] + 16 + int(sweeps * X.shape[1]) // max(rule["batch_size"], 1)
        self.rows_per_call = _PRODUCTS_PER_CALL // (row_cost * n_models) + 1
        most_groups = n_models * X.shape[0] * row_cost // _PRODUCTS_PER_THREAD if rule["batch_size"] else 1
        n_groups = max(min(available_threads(n_jobs), n_models, most_groups), 1)
        self.groups = [
            (models, Descent(X, _goal_of(goal, models), rule, self.tallies[models], t))
            for models in spans(n_models, -(-n_models // n_groups))
        ]
        for name in self.kept:
            if name in state:
                self._exchange(name, state[name], loads=True)
        self._settle()

    def _exchange(self, name: str, values: np.ndarray, loads: bool) -> np.ndarray:
        values = np.require(values, np.float64, ["A", "W"])
        if values.shape != self.shape:
            raise ValueError(f"The saved {name} has shape {values.shape}, but the model needs {self.shape}.")
        for models, descent in self.groups:
            descent.exchange(name, values[models], loads)
        return values

    def _settle(self) -> bool:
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
            return self._settle()

        if seed is not None:
            shuffle(self.order, seed)
        order = self.order[~self.held_out[self.order]] if len(self.held_out) else self.order

        def run_group(group: tuple[slice, Descent]) -> None:
            for rows in spans(len(order), self.rows_per_call):
                checkpoint()
                group[1].run(order, rows.start, rows.stop)

        map_blocks(run_group, [group for group in self.groups if self.tallies[group[0], ETA].any()], self.n_jobs)
        self.tallies[:, [LOSSES, PENALTIES]] /= len(order)
        return self._settle()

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


def _goal_of(goal: Goal, models: slice) -> Goal:
    return goal if goal.classes is None else goal._replace(classes=goal.classes[models])
