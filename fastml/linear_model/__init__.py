"""Models that predict from a weighted sum of the features."""

from .._core.compat.public import publish
from ._least_squares import LinearRegression, Ridge
from ._logistic import LogisticRegression
from ._perceptron import Perceptron
from ._sgd_classifier import SGDClassifier
from ._sgd_regressor import SGDRegressor

__all__ = ["LinearRegression", "LogisticRegression", "Perceptron", "Ridge", "SGDClassifier", "SGDRegressor"]

publish(__name__)
