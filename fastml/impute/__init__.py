"""Filling in missing values."""

from .._core.absent import explain_absent_names
from ._indicator import MissingIndicator
from ._simple import SimpleImputer

__all__ = ["MissingIndicator", "SimpleImputer"]

explain_absent_names(__name__)
