"""Transformers in a chain or side by side, fitted and used as one estimator."""

from .._core.compat.public import publish
from ._pipeline import Pipeline, make_pipeline
from ._union import FeatureUnion, make_union

__all__ = ["FeatureUnion", "Pipeline", "make_pipeline", "make_union"]

publish(__name__)
