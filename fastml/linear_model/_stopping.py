"""Decides when a gradient descent has stopped improving, and when it has diverged."""

import functools

import numpy as np

from .._core.parallel.blocks import map_blocks, spans
from .._kernels.linear.losses import LossKind
from .._kernels.linear.products import Products
from .._kernels.linear.scores import Link, link_scores
from ._data import Chunk, TrainingData, feature_moments
from ._loss import Loss, loss_and_gradient
from ._scoring import laid_out_for, linked_scores

_MIN_ADAPTIVE_RATE = 1e-6  # at or below it, "adaptive" stops instead of dividing the rate again
_RATE_DIVISOR = 5
_DIVERGENCE_FACTOR = 100  # times the baseline loss
_QUADRATIC_LOSSES = (LossKind.SQUARED_ERROR, LossKind.SQUARED_EPSILON_INSENSITIVE, LossKind.SQUARED_HINGE)
# Under these losses a huge score means divergence. Under the others it may just be a confident, correct prediction.
_CHECKED_LOSSES = (*_QUADRATIC_LOSSES, LossKind.HUBER, LossKind.EPSILON_INSENSITIVE)
_FEW_STEPS = 100
_VALUES_PER_BLOCK = 1 << 17


class Patience:
    """Counts each model's epochs without improvement. After `n_epochs` of them it stops, or lowers its rate."""

    def __init__(self, n_models: int, tol: float, n_epochs: int, is_adaptive: bool) -> None:
        self.tol, self.n_epochs, self.is_adaptive = tol, n_epochs, is_adaptive
        self.best, self.n_stalled = np.full(n_models, np.inf), np.zeros(n_models, int)

    def next_rates(self, rates: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """Return the learning rates for the next epoch, with 0 for each model that has finished."""
        self.n_stalled = np.where(costs > self.best - self.tol, self.n_stalled + 1, 0)
        self.best = np.minimum(self.best, costs)
        is_due = self.n_stalled >= self.n_epochs
        self.n_stalled[is_due] = 0
        return np.where(is_due, rates / _RATE_DIVISOR * (self.is_adaptive & (rates > _MIN_ADAPTIVE_RATE)), rates)


class ValidationSet:
    """The rows that early stopping holds out."""

    def __init__(self, data: Chunk, loss: Loss, rows: np.ndarray) -> None:
        self.X, self.n_jobs, self.rows = data.X, data.n_jobs, np.sort(rows)
        self.classes = None if loss.one_vs_rest is None else loss.one_vs_rest[:, 0]
        self.y = data.Y[self.rows].astype(np.float64)
        self.weights = np.ones(len(rows)) if data.weights is None else data.weights[self.rows]
        if not self.weights.any():
            raise ValueError(
                "The sample weights for validation set are all zero, consider using a different random state, or "
                "give more rows a weight."
            )
        centred = self.y[:, 0] - np.average(self.y[:, 0], weights=self.weights)
        self.normaliser = (self.weights * (centred**2 if self.classes is None else 1)).sum() or self.weights.sum()

    def costs(self, models: np.ndarray) -> np.ndarray:
        """Return 1 minus each model's R², or minus its accuracy in telling its class from the rest."""
        coefficients, intercepts = models[:, :-1], models[:, -1].copy()

        def cost(part: slice) -> np.ndarray:
            scores, y = np.empty((part.stop - part.start, len(models))), self.y[part]
            link_scores([Products(self.X[self.rows[part]], coefficients)], intercepts, Link.RAW, scores)
            errors = (scores - y) ** 2 if self.classes is None else (scores > 0) != (y == self.classes)
            return (self.weights[part, None] * errors).sum(axis=0)

        blocks = spans(len(self.rows), _VALUES_PER_BLOCK // (self.X.size // self.X.shape[0] + len(models)) + 32)
        return np.sum(map_blocks(cost, blocks, self.n_jobs), axis=0) / self.normaliser


class DivergenceCheck:
    """Compares each model's loss with a baseline: the loss of all zeros, or of the start if that is worse.

    `partial_fit` passes the baseline of the `earlier` batches, which then stands in for the loss of the start.
    """

    def __init__(self, data: TrainingData, loss: Loss, start: np.ndarray, earlier: np.ndarray | None) -> None:
        self.data, self.loss = data, loss
        self.baseline = np.full(len(start), np.inf)
        self.last_losses = np.zeros(len(start))
        if loss.kind in _CHECKED_LOSSES:
            reduced = data.for_zero_model()
            self.baseline = self._mean_losses(reduced, np.zeros((len(start), reduced.shape[1] + 1)))
            if earlier is not None and np.isfinite(earlier).all():
                self.baseline = np.maximum(self.baseline, earlier)
            elif start.any():
                self.baseline = np.maximum(self.baseline, self._mean_losses(data, start))
        self.limit = _DIVERGENCE_FACTOR * np.where(self.baseline > 0, self.baseline, np.inf)

    def _mean_losses(self, data: TrainingData, models: np.ndarray) -> np.ndarray:
        sums = loss_and_gradient(data, self.loss, models[:, :-1], models[:, -1])
        return sums.losses / np.where(sums.weights > 0, sums.weights, 1)

    @functools.cached_property
    def _curvature(self) -> float:
        """The mean curvature of a row's squared error. Steps overshoot ever further at rates above 2 over this."""
        moments = feature_moments(self.data, weighted=False)
        return float((moments.variance + moments.mean**2).sum()) + 1

    def should_stop(self, losses: np.ndarray, final_rate: float) -> np.ndarray:
        """Record an epoch's losses, and return which models have been over the limit twice and cannot recover.

        A model can recover if its loss has halved, if its gradient is bounded, or if the rate will fall far enough.
        """
        last, self.last_losses = self.last_losses, losses
        is_over = (last > self.limit) & ~(losses < np.maximum(last / 2, self.limit))
        return is_over & (is_over.any() and self.loss.kind in _QUADRATIC_LOSSES and final_rate * self._curvature > 2)

    def has_diverged(self, models: np.ndarray, n_steps: int) -> bool:
        """Return whether any final model is over the limit.

        An epoch's mean loss lags behind its last steps, so the loss is measured again after a bad or a short epoch.
        """
        is_safe = np.isinf(self.limit).all() or (n_steps > _FEW_STEPS and (self.last_losses <= self.limit).all())
        return not is_safe and not (self._mean_losses(self.data, models) <= self.limit).all()

    def has_collapsed(self, models: np.ndarray) -> bool:
        """Return whether a classifier with a huge loss predicts one class throughout, as when one column swamps it.

        The hinge and logistic losses of a model that merely overshot are huge too, so its predictions must decide.
        """
        if self.loss.kind in _CHECKED_LOSSES or not (self.last_losses > _DIVERGENCE_FACTOR).any():
            return False
        return len(self.data.reduce(functools.partial(_predicted_classes, models), np.union1d)) == 1


def _predicted_classes(models: np.ndarray, chunk: Chunk) -> np.ndarray:
    coefficients = laid_out_for(chunk.X, models[:, :-1])
    codes = linked_scores(
        chunk.X,
        lambda rows: [Products(rows, coefficients)],
        models[:, -1],
        Link.ARGMAX,
        lambda: None,
        n_jobs=chunk.n_jobs,
    )
    return np.flatnonzero(np.bincount(codes))
