"""The training loop that SGDRegressor, SGDClassifier and Perceptron share."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._core.data.sampling import Splits, split_sizes
from .._core.parallel.progress import Progress
from .._core.validation.arrays import as_array, check_finite, to_floats
from .._core.validation.constraints import BOOL, NONE, SEED, integer, one_of, random_state_from, real
from .._core.warn import warn
from .._kernels.linear.losses import LossKind
from ..exceptions import ConvergenceWarning
from ._backend import Backend, LocalBackend
from ._base import _SparseCoefficients
from ._data import Chunk, TrainingData
from ._epochs import ETA, LOSSES, PENALTIES, Epochs, State
from ._loss import Loss, loss_and_gradient
from ._optimizer import METHODS, SCHEDULES, OptimizerParameters, learning_rate_at, momentum_horizon
from ._stopping import DivergenceCheck, Patience, ValidationSet

REGRESSION_LOSSES = ("squared_error", "huber", "epsilon_insensitive", "squared_epsilon_insensitive")
MAX_SEED = 2**31 - 1
_GRADIENT_CLIP = 1e12  # scikit-learn's limit on the derivative of a row's loss


class RandomChoices(NamedTuple):
    """Everything that is random in a fit."""

    shuffle_seed: int
    validation_rows: np.ndarray | None


class _SGD(OptimizerParameters, _SparseCoefficients):
    """A linear model that is fitted by gradient descent. Subclasses say how to read y and how to draw from a seed."""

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
        "optimizer": [one_of(*METHODS)],
        "batch_size": [integer(1), NONE],
        "momentum": [real(0.0, 1.0)],
        "beta_1": [real(0.0, 1.0)],
        "beta_2": [real(0.0, 1.0)],
        "rho": [real(0.0, 1.0)],
        "optimizer_epsilon": [real(0.0, math.inf, "()")],
        "record_path": [BOOL],
    }

    max_iter: int
    tol: float | None
    shuffle: bool
    verbose: int
    epsilon: float
    random_state: Any
    eta0: float
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int
    warm_start: bool
    record_path: bool
    t_: float
    loss_curve_: list[float]
    coef_path_: np.ndarray
    intercept_path_: np.ndarray
    _state: State  # what `partial_fit` resumes from: the optimizer's moments, the averages and the step counts

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "loss_curve_" in state:  # `partial_fit` extends it in place, so even a shallow copy needs its own
            state["loss_curve_"] = list(self.loss_curve_)
        return state

    def _random_choices(self, rows: Chunk) -> RandomChoices:
        """Draw in scikit-learn's order, so that a seed gives its shuffle and its validation rows."""
        raise NotImplementedError

    def _read_like_fitted(self, backend: Backend) -> tuple[TrainingData, Loss]:
        """Return the data and the loss of a fitted model. A classifier's labels must be among its classes."""
        raise NotImplementedError

    def _splits(self, y: np.ndarray, n_train: int, n_test: int, random: "np.random.RandomState") -> Splits:
        raise NotImplementedError

    def _validation_rows(self, rows: Chunk) -> np.ndarray | None:
        if not self.early_stopping:
            return None
        sizes = split_sizes(len(rows.y), float(self.validation_fraction), None, 0)
        return next(self._splits(rows.y, *sizes, random_state_from(self.random_state)))[1]

    def _prepare(self, X: Any, y: Any, sample_weight: Any, is_partial: bool) -> Backend:
        """Check the parameters and the columns of X, and return the backend for the fit."""
        self._check_optimizer()
        if is_partial and self.early_stopping:
            raise ValueError("early_stopping should be False with partial_fit")
        backend = self._choose_backend(X, y, sample_weight, reset=not (is_partial and hasattr(self, "coef_")))
        if self.early_stopping:
            backend.check_early_stopping(type(self).__name__)
        return backend

    def _make_loss(self, data: TrainingData, one_vs_rest: np.ndarray | None = None) -> Loss:
        clip = _GRADIENT_CLIP * (1 if self._is_plain_sgd() else max(data.largest_target, 1))
        return Loss(LossKind[self.loss.upper()], self.epsilon, clip, one_vs_rest)

    def _initial_models(self, shape: tuple[int, int], is_warm: bool, coef_init: Any, intercept_init: Any) -> np.ndarray:
        """Return a row for each model, with its intercept last. `shape` is that of the coefficients alone."""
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

    def _train(
        self,
        backend: Backend,
        data: TrainingData,
        loss: Loss,
        is_partial: bool,
        coef_init: Any = None,
        intercept_init: Any = None,
    ) -> None:
        """Run the epochs, and set the fitted attributes."""
        n_models, (n_rows, n_features) = 1 if loss.one_vs_rest is None else len(loss.one_vs_rest), data.shape
        start = self._initial_models((n_models, n_features), is_partial or self.warm_start, coef_init, intercept_init)
        is_incremental = is_partial and hasattr(self, "_state")
        state, t = (self._resumable_state(), self.t_) if is_incremental else ({}, 1.0)
        optimizer = self._make_optimizer(n_rows, data.is_sparse)
        eta = 1 if self.learning_rate == "optimal" else self.eta0
        epochs = backend.start_epochs(loss, optimizer, {"iterate": start} | state, eta, t)
        with np.errstate(over="ignore", invalid="ignore"):
            divergence = DivergenceCheck(data, loss, start, state.get("baseline"))
            curve, path = self._run_epochs(epochs, divergence, 1 if is_partial else self.max_iter)
            models = epochs.parameters()
            coefficients = models[:, :-1].astype(data.dtype)
            if not np.isfinite(coefficients).all():
                raise _overflow_error(len(curve))
            is_unfinished = not is_partial and any(epochs.stats[:, ETA])
            self._warn_unless_converged(divergence.has_diverged(models, epochs.n_steps), is_unfinished, len(curve))
            if not (is_partial or is_unfinished) and divergence.has_collapsed(models):
                warn(
                    f"{type(self).__name__} stalled: after {len(curve)} epoch(s) it predicts the same class for every "
                    "training row. Scale the features, for instance with StandardScaler.",
                    ConvergenceWarning,
                )

        self.coef_ = coefficients[0] if self._is_flat else coefficients
        self.intercept_ = models[:, -1].astype(coefficients.dtype if n_models > 1 else np.float64)  # as in scikit-learn
        n_steps = n_rows if self.batch_size == 1 else epochs.n_steps
        self.n_iter_, self.t_ = len(curve), t + len(curve) * n_steps
        self._state = epochs.state() | {"optimizer": self.optimizer, "baseline": divergence.baseline}
        self._set_path(start, path, is_incremental)
        if is_incremental:
            # In place, since a copy for each batch would take quadratic time. So it must come after all that can fail.
            self.loss_curve_ += curve
        else:
            self.loss_curve_ = curve

    def _resumable_state(self) -> State:
        """Return the part of the last call's state that still applies, since parameters may have changed."""
        stale = [] if self.average else ["iterate"]  # without averaging, `coef_` is the iterate
        if self._state.get("optimizer", self.optimizer) != self.optimizer:
            stale += ["first", "second", "n_steps"]
        return {name: value for name, value in self._state.items() if name not in stale}

    def _run_epochs(
        self, epochs: Epochs, divergence: DivergenceCheck, n_epochs: int
    ) -> tuple[list[float], list[np.ndarray]]:
        """Return the objective during each epoch and, with `record_path`, the models after it."""
        choices, stats, is_adaptive = self._random_choices(epochs.rows), epochs.stats, self.learning_rate == "adaptive"
        validation = None
        if choices.validation_rows is not None:
            validation = ValidationSet(epochs.rows, epochs.loss, choices.validation_rows)
            epochs.hold_out(choices.validation_rows)
        # Momentum overshoots, which can raise the loss for this many epochs.
        overshoot = math.ceil(momentum_horizon(epochs.optimizer) / epochs.n_steps)
        patience = Patience(len(stats), self.tol or 0, self.n_iter_no_change * overshoot, is_adaptive)
        final_rate = math.inf
        if self._is_plain_sgd():
            final_rate = learning_rate_at(epochs.optimizer, self.eta0, n_epochs * epochs.n_steps)
        curve: list[float] = []
        path, objectives = [], np.zeros(len(stats))
        with Progress("Epochs", n_epochs) as progress:
            while len(curve) < n_epochs and (is_running := stats[:, ETA] > 0).any():
                if not epochs.run(choices.shuffle_seed if self.shuffle else None):
                    raise _overflow_error(len(curve) + 1)
                losses = np.where(is_running, epochs.mean_losses, divergence.last_losses)
                objectives = np.where(is_running, losses + stats[:, PENALTIES], objectives)
                curve.append(float(objectives.sum()))
                if self.record_path:
                    path.append(epochs.parameters())
                if self.verbose:
                    print(f"-- Epoch {len(curve)}\nAvg. loss: {losses.sum():.6f}, Objective: {curve[-1]:.6f}")
                if self.tol is not None and n_epochs > 1:
                    costs = validation.costs(epochs.read()) if validation else stats[:, [LOSSES, PENALTIES]].sum(1)
                    stats[:, ETA] = patience.next_rates(stats[:, ETA], costs)
                stats[divergence.should_stop(losses, 0 if is_adaptive else final_rate), ETA] = 0
                progress.reach(len(curve))
        return curve, path

    def _warn_unless_converged(self, has_diverged: bool, is_unfinished: bool, n_epochs: int) -> None:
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
        """Return a single model's mean loss plus penalty on a grid, for `plot.descent_path`.

        `changes` maps a parameter's position to its value at each point of the grid. The others stay as fitted.
        """
        data, loss = self._read_like_fitted(LocalBackend(self._query_matrix(X), y, sample_weight))
        optimizer = self._make_optimizer(1, False)
        objective: np.ndarray = np.empty(next(iter(changes.values())).shape)
        if loss.one_vs_rest is not None:
            loss = loss._replace(one_vs_rest=loss.one_vs_rest.repeat(objective.shape[1], axis=0))
        models = self._initial_models((1, data.shape[1]), True, None, None).repeat(objective.shape[1], axis=0)
        for row, out in enumerate(objective):
            for parameter, values in changes.items():
                models[:, parameter] = values[row]
            sums, sizes = loss_and_gradient(data, loss, models[:, :-1], models[:, -1]), abs(models[:, :-1])
            out[:] = sums.losses / sums.weights + (sizes * (optimizer["l1"] + optimizer["l2"] / 2 * sizes)).sum(axis=1)
        return objective

    def _set_path(self, start: np.ndarray, path: list[np.ndarray], is_incremental: bool) -> None:
        earlier = [vars(self).pop(name, None) for name in ("coef_path_", "intercept_path_")]
        if not self.record_path:
            return
        models: np.ndarray = np.stack([start, *path])
        self.coef_path_, self.intercept_path_ = models[..., :-1].reshape(-1, *self.coef_.shape), models[..., -1]
        if is_incremental and earlier[0] is not None:
            self.coef_path_ = np.concatenate([earlier[0], self.coef_path_[1:]])
            self.intercept_path_ = np.concatenate([earlier[1], self.intercept_path_[1:]])


def _overflow_error(epoch: int) -> ValueError:
    return ValueError(
        f"Floating-point under-/overflow occurred at epoch #{epoch}. Scaling input data with StandardScaler or "
        "MinMaxScaler might help."
    )
