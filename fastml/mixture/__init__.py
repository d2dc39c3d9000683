"""Mixture models: soft clusters, and a density from which to score and draw rows."""

from .._core.compat.public import publish
from ._gaussian_mixture import GaussianMixture

__all__ = ["GaussianMixture"]

publish(__name__)
