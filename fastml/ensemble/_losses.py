"""The losses that boosting minimises, each with the link between its predictions and the raw sum of the trees.

Raw predictions have a line for each output: their shape is (n_outputs, n_rows). y is float64, and for a classifier it
holds the positions of the classes.
"""

from typing import ClassVar

import numpy as np

from .._core.data.quantile import quantile
from .._kernels.boosting.losses import LossKind, total_loss

_EPSILON = float(np.finfo(np.float64).eps)
_MARGIN = 10 * _EPSILON  # keeps a mean off the ends of its range, where the link is infinite


class Loss:
    """A loss of a target and a raw prediction. Terms that do not depend on the prediction are left out."""

    kind: ClassVar[LossKind]
    is_smooth: ClassVar[bool] = True  # if not, Newton's step is undefined, and a leaf's value needs a line search
    n_outputs = 1
    parameter = 0.0

    def baseline(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Return the constant raw prediction of least loss, with a value for each output."""
        return np.array([np.average(y, weights=weights)])

    def evaluate(
        self,
        y: np.ndarray,
        raw: np.ndarray,
        weights: np.ndarray | None = None,
        gradients: np.ndarray | None = None,
        hessians: np.ndarray | None = None,
    ) -> float:
        """Return the weighted mean loss, and fill the given arrays with the derivatives times the rows' weights."""
        total = total_loss(self, y, raw, weights, gradients, hessians)
        return total / (len(y) if weights is None else float(weights.sum()))

    def link(self, predictions: np.ndarray) -> np.ndarray:
        """Return the raw predictions that stand for these."""
        return predictions

    def inverse_link(self, raw: np.ndarray) -> np.ndarray:
        """Return the predictions that raw ones stand for."""
        return raw


class SquaredError(Loss):
    """Half of the squared residual."""

    kind = LossKind.SQUARED_ERROR


class Pinball(Loss):
    """The absolute residual, weighted on each side so that a quantile minimises it."""

    kind, is_smooth = LossKind.PINBALL, False

    def __init__(self, quantile: float) -> None:
        self.parameter = float(quantile)

    def baseline(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.array([quantile(y, self.parameter, weights)])


class AbsoluteError(Pinball):
    """The absolute residual, which the median minimises."""

    kind = LossKind.ABSOLUTE_ERROR

    def __init__(self) -> None:
        super().__init__(0.5)


class Huber(Loss):
    """Half of the squared residual up to `delta`, and linear beyond."""

    kind, is_smooth = LossKind.HUBER, False

    def __init__(self, delta: float) -> None:
        self.parameter = float(delta)

    def baseline(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Return Friedman's approximation, which is one step from the median."""
        median = quantile(y, 0.5, weights)
        return median + super().baseline(np.clip(y - median, -self.parameter, self.parameter), weights)


class _LogLinkLoss(Loss):
    """A loss whose raw prediction is the logarithm of a positive mean."""

    def baseline(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        mean = super().baseline(y, weights)
        return self.link(np.where(mean > 0, mean, _MARGIN))

    def link(self, predictions: np.ndarray) -> np.ndarray:
        return np.log(predictions)

    def inverse_link(self, raw: np.ndarray) -> np.ndarray:
        return np.exp(raw)


class Poisson(_LogLinkLoss):
    """Half of the Poisson deviance."""

    kind = LossKind.POISSON


class Gamma(_LogLinkLoss):
    """Half of the gamma deviance."""

    kind = LossKind.GAMMA


class Binomial(Loss):
    """The log loss of two classes. The raw prediction is the log-odds of the second."""

    kind = LossKind.BINOMIAL

    def baseline(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return self.link(super().baseline(y, weights).clip(_MARGIN, 1 - _MARGIN))

    def link(self, predictions: np.ndarray) -> np.ndarray:
        return np.log(predictions / (1 - predictions))

    def inverse_link(self, raw: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", under="ignore"):
            return 1 / (1 + np.exp(-raw))

    def probabilities(self, raw: np.ndarray) -> np.ndarray:
        """Return a row of probabilities for each row, with a column for each class."""
        both = np.empty((raw.shape[1], 2))
        both[:, 1] = second = self.inverse_link(raw[0])
        np.subtract(1, second, out=both[:, 0])
        return both


class Exponential(Binomial):
    """AdaBoost's loss of two classes. The raw prediction is half of the log-odds of the second."""

    kind = LossKind.EXPONENTIAL

    def link(self, predictions: np.ndarray) -> np.ndarray:
        return super().link(predictions) / 2

    def inverse_link(self, raw: np.ndarray) -> np.ndarray:
        return super().inverse_link(2 * raw)


class Multinomial(Loss):
    """The log loss of three or more classes, whose probabilities are the softmax of the raw predictions."""

    kind = LossKind.MULTINOMIAL

    def __init__(self, n_classes: int) -> None:
        self.n_outputs = n_classes

    def baseline(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        totals = np.bincount(y.astype(np.intp), weights, self.n_outputs)
        return self.link((totals / totals.sum()).clip(_EPSILON, 1 - _EPSILON))

    def link(self, predictions: np.ndarray) -> np.ndarray:
        logarithms = np.log(predictions)
        return logarithms - logarithms.mean(axis=0)

    def inverse_link(self, raw: np.ndarray) -> np.ndarray:
        # NumPy's order of summation follows the layout, which must not change the bits.
        powers = np.subtract(raw.T, raw.max(axis=0)[:, None], order="C")
        with np.errstate(under="ignore"):
            np.exp(powers, out=powers)
            powers /= powers.sum(axis=1, keepdims=True)
        return powers.T

    def probabilities(self, raw: np.ndarray) -> np.ndarray:
        """Return a row of probabilities for each row, with a column for each class."""
        return self.inverse_link(raw).T


def log_loss(n_classes: int) -> Binomial | Multinomial:
    """Return the log loss of this many classes."""
    return Binomial() if n_classes <= 2 else Multinomial(n_classes)


def class_codes(raw: np.ndarray) -> np.ndarray:
    """Return the position of each row's likeliest class. A tie goes to the first."""
    return (raw[0] > 0).astype(np.intp) if len(raw) == 1 else raw.argmax(axis=0)
