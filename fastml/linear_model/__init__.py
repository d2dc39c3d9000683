"""Models that predict from a weighted sum of the features."""

from .._core.absent import explain_absent_names
from ._least_squares import LinearRegression, Ridge
from ._logistic import LogisticRegression
from ._perceptron import Perceptron
from ._sgd_classifier import SGDClassifier
from ._sgd_regressor import SGDRegressor

__all__ = ["LinearRegression", "LogisticRegression", "Perceptron", "Ridge", "SGDClassifier", "SGDRegressor"]

explain_absent_names(__name__)
