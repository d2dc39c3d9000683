"""Transformers that fill in missing values, or mark where they are."""

from .._core.compat.public import publish
from ._indicator import MissingIndicator
from ._knn import KNNImputer
from ._simple import SimpleImputer

__all__ = ["KNNImputer", "MissingIndicator", "SimpleImputer"]

publish(__name__)
