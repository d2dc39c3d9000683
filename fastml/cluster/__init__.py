"""K-Means clustering."""

from .._core.compat.public import publish
from ._kmeans import KMeans
from ._seeding import kmeans_plusplus

__all__ = ["KMeans", "kmeans_plusplus"]

publish(__name__)
