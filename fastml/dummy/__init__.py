"""Baselines that ignore X, against which to judge a real model."""

from .._core.compat.public import publish
from ._classifier import DummyClassifier
from ._regressor import DummyRegressor

__all__ = ["DummyClassifier", "DummyRegressor"]

publish(__name__)
