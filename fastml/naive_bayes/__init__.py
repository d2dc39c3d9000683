"""Classifiers that take the features to be independent within each class."""

from .._core.absent import explain_absent_names
from ._bernoulli import BernoulliNB
from ._categorical import CategoricalNB
from ._gaussian import GaussianNB
from ._mixed import MixedNB
from ._multinomial import ComplementNB, MultinomialNB

__all__ = ["BernoulliNB", "CategoricalNB", "ComplementNB", "GaussianNB", "MixedNB", "MultinomialNB"]

explain_absent_names(__name__)
