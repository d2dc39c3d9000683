"""Classifiers that assume the features to be independent within each class."""

from .._core.compat.public import publish
from ._bernoulli import BernoulliNB
from ._categorical import CategoricalNB
from ._gaussian import GaussianNB
from ._mixed import MixedNB
from ._multinomial import ComplementNB, MultinomialNB

__all__ = ["BernoulliNB", "CategoricalNB", "ComplementNB", "GaussianNB", "MixedNB", "MultinomialNB"]

publish(__name__)
