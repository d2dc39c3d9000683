"""Regression by gradient descent."""

from typing import Any, Self

import numpy as np

from .._core.data.row_by_row import row_by_row_streaming
from .._core.data.sampling import Splits, shuffled_splits
from .._core.validation.constraints import one_of, random_state_from
from .._core.validation.fitting import fitting
from ..base import RegressorMixin
from ._backend import Backend
from ._data import Chunk, TrainingData
from ._loss import Loss
from ._sgd import _SGD, MAX_SEED, REGRESSION_LOSSES, RandomChoices


class SGDRegressor(RegressorMixin, _SGD):
    """A linear model that takes a step down the loss for each row, or each batch. Scale the features first.

    Parameters
    ----------
    loss : {"squared_error", "huber", "epsilon_insensitive", "squared_epsilon_insensitive"}, default="squared_error"
        The squared error is halved.
    penalty : {"l2", "l1", "elasticnet", None}, default="l2"
    alpha : float, default=0.0001
        The penalty's strength.
    l1_ratio : float, default=0.15
        L1's share of "elasticnet".
    fit_intercept : bool, default=True
    max_iter : int, default=1000
        Epochs.
    tol : float or None, default=1e-3
        The fit ends when `n_iter_no_change` epochs in a row improve on the best by less than this.
    shuffle : bool, default=True
    verbose : int, default=0
    epsilon : float, default=0.1
        The error at which the last three losses change form.
    random_state : int or RandomState, default=None
    learning_rate : {"invscaling", "constant", "optimal", "adaptive", "pa1", "pa2"}, default="invscaling"
        At step t: `eta0 / t ** power_t`; `eta0`; `1 / (alpha * (t + t0))`; `eta0`, divided by 5 at each stall; or the
        two passive-aggressive rules.
    eta0 : float, default=0.01
    power_t : float, default=0.25
    early_stopping : bool, default=False
        Whether to judge progress by the score on a `validation_fraction` of the rows, which are held out.
    validation_fraction : float, default=0.1
    n_iter_no_change : int, default=5
    warm_start : bool, default=False
    average : bool or int, default=False
        Whether to answer with the mean of all the steps' results, or from which step on.
    optimizer : {"sgd", "momentum", "adam", "adamw", "rmsprop"}, default="sgd"
        "adamw" applies the L2 penalty as a decay, apart from the gradient.
    batch_size : int or None, default=1
        Rows for each step, whose gradient is their weighted mean. None means all.
    momentum : float, default=0.9
    beta_1, beta_2 : float, default=0.9 and 0.999
        Adam's and AdamW's decay of the gradient's mean, and of its square's.
    rho : float, default=0.99
        RMSprop's decay of the square's mean.
    optimizer_epsilon : float, default=1e-8
        What those three add to the root of that mean.
    record_path : bool, default=False

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : ndarray of shape (1,)
    loss_curve_ : list of float
        The mean loss plus the penalty, during each epoch.
    coef_path_, intercept_path_ : ndarray
        With `record_path`, those two at the start and after each epoch.
    n_iter_ : int
    t_ : float
        The number of the next step.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = SGDRegressor(optimizer="adam", batch_size=None, learning_rate="constant", eta0=0.1, tol=None)
    >>> model.fit([[-1], [0], [1]], [1, 3, 5]).predict([[2]]).round(1)
    array([7.])
    """

    _constraints = {**_SGD._constraints, "loss": [one_of(*REGRESSION_LOSSES)]}
    _passive_aggressive_loss = "epsilon_insensitive"
    _is_flat = True

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        penalty: str | None = "l2",
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        epsilon: float = 0.1,
        random_state: Any = None,
        learning_rate: str = "invscaling",
        eta0: float = 0.01,
        power_t: float = 0.25,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        warm_start: bool = False,
        average: int = False,
        optimizer: str = "sgd",
        batch_size: int | None = 1,
        momentum: float = 0.9,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        rho: float = 0.99,
        optimizer_epsilon: float = 1e-8,
        record_path: bool = False,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.epsilon = epsilon
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.eta0 = eta0
        self.power_t = power_t
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.warm_start = warm_start
        self.average = average
        self.optimizer = optimizer
        self.batch_size = batch_size
        self.momentum = momentum
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.rho = rho
        self.optimizer_epsilon = optimizer_epsilon
        self.record_path = record_path

    @fitting
    def fit(self, X: Any, y: Any, coef_init: Any = None, intercept_init: Any = None, sample_weight: Any = None) -> Self:
        """Descend from zeros, from the given start or, with `warm_start`, from the last fit."""
        backend = self._prepare(X, y, sample_weight, is_partial=False)
        self._train(backend, *self._read(backend), False, coef_init, intercept_init)
        return self

    @fitting
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One more epoch, on these rows."""
        backend = self._prepare(X, y, sample_weight, is_partial=True)
        self._train(backend, *self._read(backend), is_partial=True)
        return self

    def _read(self, backend: Backend) -> tuple[TrainingData, Loss]:
        data = backend.read_regression()
        return data, self._make_loss(data)

    def _read_like_fitted(self, backend: Backend) -> tuple[TrainingData, Loss]:
        return self._read(backend)

    def _splits(self, y: np.ndarray, n_train: int, n_test: int, random: np.random.RandomState) -> Splits:
        return shuffled_splits(len(y), n_train, n_test, random)

    def _random_choices(self, rows: Chunk) -> RandomChoices:
        validation_rows, random = self._validation_rows(rows), random_state_from(self.random_state)
        seed = random.randint(MAX_SEED)
        random.randint(1, MAX_SEED)  # unused, but it leaves a shared RandomState where scikit-learn does
        return RandomChoices(seed, validation_rows)

    @row_by_row_streaming
    def predict(self, X: Any) -> Any:
        """X @ coef_ + intercept_."""
        return self._scores(X)[:, 0]
