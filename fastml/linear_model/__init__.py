"""Models that predict from a weighted sum of the features."""

from .._core.compat.public import publish
from ._lasso import ElasticNet, ElasticNetCV, Lasso, LassoCV, enet_path, lasso_path
from ._least_squares import LinearRegression, Ridge
from ._logistic import LogisticRegression
from ._perceptron import Perceptron
from ._ridge_classifier import RidgeClassifier
from ._ridge_cv import RidgeClassifierCV, RidgeCV
from ._sgd_classifier import SGDClassifier
from ._sgd_regressor import SGDRegressor

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "Perceptron",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "SGDClassifier",
    "SGDRegressor",
    "enet_path",
    "lasso_path",
]

publish(__name__)
