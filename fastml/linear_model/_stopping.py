"""When a descent has stopped improving, and when it has diverged."""

import functools

import numpy as np

from .._core.parallel.blocks import map_blocks, spans
from .._core.validation.arrays import Matrix
from .._kernels.linear.losses import Loss
from .._kernels.linear.products import Products
from .._kernels.linear.scores import Link, link_scores
from ._chunked import ChunkedRows
from ._goal import Goal, errors_of, moments_of

_SLOWEST_RATE = 1e-6  # that "adaptive" still divides
_RATE_DIVISOR = 5
_DIVERGED = 100  # times the loss of not learning at all
_GROWING_LOSSES = (Loss.SQUARED_ERROR, Loss.SQUARED_EPSILON_INSENSITIVE, Loss.SQUARED_HINGE)  # unbounded slopes
_SCALED_LOSSES = (*_GROWING_LOSSES, Loss.HUBER, Loss.EPSILON_INSENSITIVE)  # for which large scores are wrong ones
_FEW_STEPS = 100
_VALUES_PER_BLOCK = 1 << 17


class Patience:
    def __init__(self, n_models: int, tol: float, n_epochs: int, is_adaptive: bool) -> None:
        self.tol, self.n_epochs, self.is_adaptive = tol, n_epochs, is_adaptive
        self.best, self.n_stalled = np.full(n_models, np.inf), np.zeros(n_models, int)

    def next_rates(self, rates: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """0 for a model that is done."""
        self.n_stalled = np.where(costs > self.best - self.tol, self.n_stalled + 1, 0)
        self.best = np.minimum(self.best, costs)
        is_due = self.n_stalled >= self.n_epochs
        self.n_stalled[is_due] = 0
        return np.where(is_due, rates / _RATE_DIVISOR * (self.is_adaptive & (rates > _SLOWEST_RATE)), rates)


class Validation:
    """Rows that are held out. A model's cost on them is 1 less its R², or less its accuracy against the rest."""

    def __init__(self, X: Matrix, goal: Goal, rows: np.ndarray, n_jobs: int | None) -> None:
        self.X, self.classes, self.rows, self.n_jobs = X, goal.classes, np.sort(rows), n_jobs
        self.y = goal.targets[self.rows].astype(np.float64)
        self.weights = np.ones(len(rows)) if goal.weights is None else goal.weights[self.rows]
        if not self.weights.any():
            raise ValueError(
                "The sample weights for validation set are all zero, consider using a different random state, or "
                "give more rows a weight."
            )
        centred = self.y[:, 0] - np.average(self.y[:, 0], weights=self.weights)
        self.unit = (self.weights * (centred**2 if self.classes is None else 1)).sum() or self.weights.sum()

    def costs(self, models: np.ndarray) -> np.ndarray:
        coefficients, intercepts = models[:, :-1], models[:, -1].copy()

        def cost(part: slice) -> np.ndarray:
            scores, y = np.empty((part.stop - part.start, len(models))), self.y[part]
            link_scores([Products(self.X[self.rows[part]], coefficients)], intercepts, Link.RAW, scores)
            misses = (scores - y) ** 2 if self.classes is None else (scores > 0) != (y == self.classes[:, 0])
            return (self.weights[part, None] * misses).sum(axis=0)

        blocks = spans(len(self.rows), _VALUES_PER_BLOCK // (self.X.size // self.X.shape[0] + len(models)) + 32)
        return np.sum(map_blocks(cost, blocks, self.n_jobs), axis=0) / self.unit


class Divergence:
    """Compares the loss with that of not learning at all: of zeros, or of the start if that is worse."""

    def __init__(
        self, X: Matrix, goal: Goal, start: np.ndarray, earlier: np.ndarray | None, n_jobs: int | None
    ) -> None:
        self.X, self.goal, self.n_jobs = X, goal, n_jobs
        self.baseline = np.full(len(start), np.inf)
        self.last = np.zeros(len(start))
        if goal.loss in _SCALED_LOSSES:
            blank = X if isinstance(X, ChunkedRows) else np.broadcast_to(0.0, (X.shape[0], 1))
            self.baseline = self._losses(blank, np.zeros((len(start), blank.shape[1] + 1)))
            if earlier is not None and np.isfinite(earlier).all():
                self.baseline = np.maximum(self.baseline, earlier)
            elif start.any():
                self.baseline = np.maximum(self.baseline, self._losses(X, start))
        self.limit = _DIVERGED * np.where(self.baseline > 0, self.baseline, np.inf)

    def _losses(self, X: Matrix, models: np.ndarray) -> np.ndarray:
        totals = errors_of(X, self.goal, models[:, :-1], models[:, -1], n_jobs=self.n_jobs).totals
        return totals[:, 0] / np.where(totals[:, 2] > 0, totals[:, 2], 1)

    @functools.cached_property
    def _curvature(self) -> float:
        """Of a row's squared error, on average. A step overshoots ever further if its rate is above 2 over this."""
        moments = moments_of(self.X)
        return float((moments.variance + moments.mean**2).sum()) + 1

    def is_hopeless(self, losses: np.ndarray, last_rate: float) -> np.ndarray:
        """After an epoch. A wild start gets more time if the loss has halved, or the rate will fall far enough."""
        last, self.last = self.last, losses
        is_wild = (last > self.limit) & ~(losses < np.maximum(last / 2, self.limit))
        return is_wild & (is_wild.any() and self.goal.loss in _GROWING_LOSSES and last_rate * self._curvature > 2)

    def has_spoilt(self, models: np.ndarray, n_steps: int) -> bool:
        """At the end. An epoch's loss lags behind its last steps, so it is measured again if bad or brief."""
        is_sure = np.isinf(self.limit).all() or (n_steps > _FEW_STEPS and (self.last <= self.limit).all())
        return not is_sure and not (self._losses(self.X, models) <= self.limit).all()
