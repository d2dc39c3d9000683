"""Rosenblatt's perceptron."""

from typing import Any, Self

import numpy as np

from .._core.validation.arrays import as_array, check_finite, to_floats
from ._sgd_classifier import _OneVersusRest


class Perceptron(_OneVersusRest):
    """Adds each row that it gets wrong to its weights: `SGDClassifier` with the perceptron loss at a constant rate.

    The parameters and attributes are that class's, with the defaults `penalty=None`, `eta0=1.0` and `random_state=0`.

    Examples
    --------
    >>> inputs = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Perceptron(shuffle=False).fit(inputs, [0, 1, 1, 1]).predict(inputs)
    array([0, 1, 1, 1])
    """

    loss = "perceptron"
    learning_rate = "constant"
    power_t = 0.5
    epsilon = 0.1
    average = False

    def __init__(
        self,
        *,
        penalty: str | None = None,
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        eta0: float = 1.0,
        n_jobs: int | None = None,
        random_state: Any = 0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Any = None,
        warm_start: bool = False,
        optimizer: str = "sgd",
        batch_size: int | None = 1,
        momentum: float = 0.9,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        rho: float = 0.99,
        optimizer_epsilon: float = 1e-8,
        record_path: bool = False,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.eta0 = eta0
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.optimizer = optimizer
        self.batch_size = batch_size
        self.momentum = momentum
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.rho = rho
        self.optimizer_epsilon = optimizer_epsilon
        self.record_path = record_path

    @classmethod
    def from_weights(cls, w: Any, b: float) -> Self:
        """A ready model that answers 1 where w·x + b is above 0, and otherwise 0.

        Examples
        --------
        >>> Perceptron.from_weights([1, 1], -1.5).predict([[0, 1], [1, 1]])
        array([0, 1])
        """
        weights, bias = (to_floats(as_array(v, name), name).astype(np.float64) for name, v in (("w", w), ("b", b)))
        if weights.ndim != 1 or weights.size == 0 or bias.size != 1:
            raise ValueError(
                f"w must hold a number for each feature, and b be one number. Got shapes {weights.shape} and "
                f"{bias.shape}."
            )
        model = cls()
        model.coef_, model.intercept_ = weights[None], bias.reshape(1)
        check_finite(weights, "w")
        check_finite(model.intercept_, "b")
        model.classes_, model.n_features_in_ = np.array([0, 1]), len(weights)
        return model
