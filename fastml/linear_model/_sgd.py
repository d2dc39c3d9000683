"""What the estimators that learn by gradient descent share."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .._core.data.sampling import Splits, split_sizes
from .._core.parallel.progress import Progress
from .._core.validation.arrays import Matrix, as_array, check_finite, float_type, to_floats
from .._core.validation.constraints import BOOL, NONE, SEED, integer, one_of, random_state_from, real
from .._core.validation.dask_input import is_dask
from .._core.validation.sparse import is_sparse
from .._core.warn import warn
from .._kernels.linear.losses import Loss
from ..exceptions import ConvergenceWarning
from ._base import _SparseCoefficients
from ._chunked import ChunkedRows
from ._chunked_descent import ChunkedEpochs
from ._descent import ETA, LOSSES, PENALTIES, Epochs, State
from ._goal import Goal, errors_of
from ._rule import OPTIMIZERS, SCHEDULES, check_combination, is_classic, memory_of, rate_at, rule_of
from ._stopping import Divergence, Patience, Validation

REGRESSION_LOSSES = ("squared_error", "huber", "epsilon_insensitive", "squared_epsilon_insensitive")
LAST_SEED = 2**31 - 1
_STEEPEST = 1e12  # scikit-learn's limit on a row's slope


class Draw(NamedTuple):
    """All that is random in a fit."""

    seed: int
    held_out: np.ndarray | None


class _SGD(_SparseCoefficients):
    _constraints = {
        "penalty": [one_of("l2", "l1", "elasticnet"), NONE],
        "alpha": [real(0.0, math.inf)],
        "l1_ratio": [real(0.0, 1.0, "[]"), NONE],
        "fit_intercept": [BOOL],
        "max_iter": [integer(1)],
        "tol": [real(0.0, math.inf), NONE],
        "shuffle": [BOOL],
        "verbose": [integer(0), BOOL],
        "epsilon": [real(0.0, math.inf)],
        "random_state": SEED,
        "learning_rate": [one_of(*SCHEDULES)],
        "eta0": [real(0.0, math.inf, "()")],
        "power_t": [real(-math.inf, math.inf, "()")],
        "early_stopping": [BOOL],
        "validation_fraction": [real(0.0, 1.0, "()")],
        "n_iter_no_change": [integer(1)],
        "warm_start": [BOOL],
        "average": [integer(0), BOOL],
        "optimizer": [one_of(*OPTIMIZERS)],
        "batch_size": [integer(1), NONE],
        "momentum": [real(0.0, 1.0)],
        "beta_1": [real(0.0, 1.0)],
        "beta_2": [real(0.0, 1.0)],
        "rho": [real(0.0, 1.0)],
        "optimizer_epsilon": [real(0.0, math.inf, "()")],
        "record_path": [BOOL],
    }
    _passive_loss: ClassVar[str]

    loss: str
    max_iter: int
    tol: float | None
    shuffle: bool
    verbose: int
    epsilon: float
    random_state: Any
    learning_rate: str
    eta0: float
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int
    warm_start: bool
    optimizer: str
    batch_size: int | None
    record_path: bool
    t_: float
    loss_curve_: list[float]
    coef_path_: np.ndarray
    intercept_path_: np.ndarray
    _state: State

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "loss_curve_" in state:  # `partial_fit` extends it in place, so even a shallow copy needs its own
            state["loss_curve_"] = list(self.loss_curve_)
        return state

    def _draw(self, goal: Goal) -> Draw:
        """In scikit-learn's order, so that a seed gives its shuffle and its validation rows."""
        raise NotImplementedError

    def _goal_for(self, y: Any, sample_weight: Any, n_rows: int) -> Goal:
        """A classifier's is for the classes that it has learned."""
        raise NotImplementedError

    def _splits(self, goal: Goal, n_train: int, n_test: int, random: Any) -> Splits:
        raise NotImplementedError

    def _held_out(self, goal: Goal) -> np.ndarray | None:
        if not self.early_stopping:
            return None
        sizes = split_sizes(len(goal.targets), float(self.validation_fraction), None, 0)
        return next(self._splits(goal, *sizes, random_state_from(self.random_state)))[1]

    def _matrix(self, X: Any, y: Any, sample_weight: Any, is_partial: bool) -> Matrix:
        """`ChunkedRows` are not yet surveyed."""
        check_combination(self, self._passive_loss)
        if is_partial and self.early_stopping:
            raise ValueError("early_stopping should be False with partial_fit")
        is_new = not (is_partial and hasattr(self, "coef_"))
        if not is_dask(X):
            return self._rows(X, is_new)
        if self.early_stopping:
            raise ValueError(
                f"{type(self).__name__} cannot take Dask input with early_stopping=True. Without it, tol judges the "
                "loss on the training rows."
            )
        return self._chunked_rows(X, y, sample_weight, is_new)

    def _goal(self, y: np.ndarray, weights: np.ndarray | None, classes: np.ndarray | None = None) -> Goal:
        steepest = _STEEPEST * (1 if is_classic(self) else max(float(abs(y).max()), 1))
        return Goal(Loss[self.loss.upper()], y[:, None], weights, self.epsilon, steepest, classes)

    def _start(self, shape: tuple[int, int], is_warm: bool, coef_init: Any, intercept_init: Any) -> np.ndarray:
        """A row for each model, with its intercept last."""
        if is_warm and hasattr(self, "coef_"):
            coef_init = self._coefficients() if coef_init is None else coef_init
            intercept_init = self.intercept_ if intercept_init is None else intercept_init
        start = np.zeros((shape[0], shape[1] + 1))
        for name, given, part in (("coef", coef_init, start[:, :-1]), ("intercept", intercept_init, start[:, -1])):
            if given is not None:
                values = to_floats(as_array(given, f"{name}_init"), f"{name}_init")
                if values.size != part.size or (shape[0] > 1 and values.shape != part.shape):
                    raise ValueError(
                        f"Provided {name}_init does not match dataset: it has shape {values.shape}, and this data "
                        f"needs {part.shape[-1:] if shape[0] == 1 else part.shape}. With warm_start, it is the last "
                        f"fit's {name}_."
                    )
                part[:] = values.reshape(part.shape)
                check_finite(part, f"{name}_init")
        return start

    def _descend(
        self, X: Matrix, goal: Goal, is_partial: bool, coef_init: Any = None, intercept_init: Any = None
    ) -> None:
        """Run the epochs, and keep what they learned."""
        n_models, n_jobs = 1 if goal.classes is None else len(goal.classes), vars(self).get("n_jobs")
        start = self._start((n_models, X.shape[1]), is_partial or self.warm_start, coef_init, intercept_init)
        goes_on = is_partial and hasattr(self, "_state")
        is_chunked = isinstance(X, ChunkedRows)
        rule = rule_of(self, X.shape[0], X.census.is_sparse if is_chunked else is_sparse(X))
        state = self._state if goes_on else {}
        if state.get("optimizer", self.optimizer) != self.optimizer:  # the moments were another rule's
            state = {name: value for name, value in state.items() if name not in ("first", "second", "n_steps")}
        if not rule["average_from"]:  # then `coef_` is the iterate
            state = {name: value for name, value in state.items() if name != "iterate"}
        t, eta = self.t_ if goes_on else 1.0, 1 if self.learning_rate == "optimal" else self.eta0
        epochs = (ChunkedEpochs if is_chunked else Epochs)(X, goal, rule, {"iterate": start} | state, eta, t, n_jobs)
        with np.errstate(over="ignore", invalid="ignore"):
            divergence = Divergence(X, goal, start, state.get("baseline"), n_jobs)
            curve, path = self._run(epochs, divergence, 1 if is_partial else self.max_iter)
            answer = epochs.answer()
            coefficients = answer[:, :-1].astype(float_type(X.dtype))
            if not np.isfinite(coefficients).all():
                raise _overflow(len(curve))
            self._warn_of(
                divergence.has_spoilt(answer, epochs.n_steps),
                not is_partial and any(epochs.tallies[:, ETA]),
                len(curve),
            )

        self.coef_ = coefficients[0] if self._is_flat else coefficients
        self.intercept_ = answer[:, -1].astype(coefficients.dtype if n_models > 1 else np.float64)  # as in scikit-learn
        n_steps = X.shape[0] if self.batch_size == 1 else epochs.n_steps
        self.n_iter_, self.t_ = len(curve), t + len(curve) * n_steps
        self._state = epochs.state() | {"optimizer": self.optimizer, "baseline": divergence.baseline}
        self._keep_path(start, path, goes_on)
        if goes_on:
            self.loss_curve_ += curve  # in place, and so last: a copy for each batch would take quadratic time
        else:
            self.loss_curve_ = curve

    def _run(self, epochs: Epochs, divergence: Divergence, n_epochs: int) -> tuple[list[float], list[np.ndarray]]:
        """The objective during each epoch, and the models after it."""
        draw, tallies, is_adaptive = self._draw(epochs.goal), epochs.tallies, self.learning_rate == "adaptive"
        validation = None
        if draw.held_out is not None:
            validation = Validation(epochs.X, epochs.goal, draw.held_out, epochs.n_jobs)
            epochs.hold_out(draw.held_out)
        swing = math.ceil(memory_of(epochs.rule) / epochs.n_steps)  # epochs for which an overshoot raises the loss
        patience = Patience(len(tallies), self.tol or 0, self.n_iter_no_change * swing, is_adaptive)
        last_rate = rate_at(epochs.rule, self.eta0, n_epochs * epochs.n_steps) if is_classic(self) else math.inf
        curve: list[float] = []
        path, objectives = [], np.zeros(len(tallies))
        with Progress("Epochs", n_epochs) as progress:
            while len(curve) < n_epochs and (is_running := tallies[:, ETA] > 0).any():
                if not epochs.run(draw.seed if self.shuffle else None):
                    raise _overflow(len(curve) + 1)
                losses = np.where(is_running, epochs.mean_losses, divergence.last)
                objectives = np.where(is_running, losses + tallies[:, PENALTIES], objectives)
                curve.append(float(objectives.sum()))
                if self.record_path:
                    path.append(epochs.answer())
                if self.verbose:
                    print(f"-- Epoch {len(curve)}\nAvg. loss: {losses.sum():.6f}, Objective: {curve[-1]:.6f}")
                if self.tol is not None and n_epochs > 1:
                    costs = validation.costs(epochs.read()) if validation else tallies[:, [LOSSES, PENALTIES]].sum(1)
                    tallies[:, ETA] = patience.next_rates(tallies[:, ETA], costs)
                tallies[divergence.is_hopeless(losses, 0 if is_adaptive else last_rate), ETA] = 0
                progress.reach(len(curve))
        return curve, path

    def _warn_of(self, has_diverged: bool, is_unfinished: bool, n_epochs: int) -> None:
        if has_diverged:
            rate = "raise alpha" if self.learning_rate == "optimal" else "lower eta0"
            warn(
                f"{type(self).__name__} diverged: after {n_epochs} epoch(s) its loss is far above that of not learning "
                f"at all. Scale the features, for instance with StandardScaler, or {rate}.",
                ConvergenceWarning,
            )
        elif is_unfinished and self.tol is not None:
            warn(
                "Maximum number of iteration reached before convergence. Consider increasing max_iter to improve "
                "the fit.",
                ConvergenceWarning,
            )

    def _objective_over(self, X: Any, y: Any, sample_weight: Any, changes: dict[int, np.ndarray]) -> np.ndarray:
        """The mean loss plus the penalty, where some of a lone model's parameters take each value in a grid."""
        matrix = self._query_matrix(X)
        goal, rule = self._goal_for(y, sample_weight, matrix.shape[0]), rule_of(self, 1, False)
        heights: np.ndarray = np.empty(next(iter(changes.values())).shape)
        if goal.classes is not None:
            goal = goal._replace(classes=goal.classes.repeat(heights.shape[1], axis=0))
        models = self._start((1, matrix.shape[1]), True, None, None).repeat(heights.shape[1], axis=0)
        for row, out in enumerate(heights):
            for parameter, values in changes.items():
                models[:, parameter] = values[row]
            totals, sizes = errors_of(matrix, goal, models[:, :-1], models[:, -1]).totals, abs(models[:, :-1])
            out[:] = totals[:, 0] / totals[:, 2] + (sizes * (rule["l1"] + rule["l2"] / 2 * sizes)).sum(axis=1)
        return heights

    def _keep_path(self, start: np.ndarray, path: list[np.ndarray], goes_on: bool) -> None:
        earlier = [vars(self).pop(name, None) for name in ("coef_path_", "intercept_path_")]
        if not self.record_path:
            return
        models: np.ndarray = np.stack([start, *path])
        self.coef_path_, self.intercept_path_ = models[..., :-1].reshape(-1, *self.coef_.shape), models[..., -1]
        if goes_on and earlier[0] is not None:
            self.coef_path_ = np.concatenate([earlier[0], self.coef_path_[1:]])
            self.intercept_path_ = np.concatenate([earlier[1], self.intercept_path_[1:]])


def _overflow(epoch: int) -> ValueError:
    return ValueError(
        f"Floating-point under-/overflow occurred at epoch #{epoch}. Scaling input data with StandardScaler or "
        "MinMaxScaler might help."
    )
