"""Estimators as users write them. Saved files name these classes, so they must keep their names and this module."""

from fastml.base import BaseEstimator, TransformerMixin
from fastml.linear_model import SGDRegressor
from fastml.neighbors import KNeighborsClassifier


class Centerer(TransformerMixin, BaseEstimator):
    def __init__(self, factor=1.0):
        self.factor = factor

    def fit(self, X, y=None):
        self.mean_ = X.mean(axis=0)
        return self

    def transform(self, X):
        return (X - self.mean_) * self.factor


class CountingRegressor(SGDRegressor):
    """Has private state of its own beside that of its base class."""

    def partial_fit(self, X, y):
        self._n_batches = getattr(self, "_n_batches", 0) + 1
        return super().partial_fit(X, y)

    def predict(self, X):
        return super().predict(X) + self._n_batches


class NearestLabel(KNeighborsClassifier):
    """Has other parameters than its base class."""

    def __init__(self, power=1):
        super().__init__(n_neighbors=1, p=power)
        self.power = power
