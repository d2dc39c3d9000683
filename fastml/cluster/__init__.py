"""K-Means clustering."""

from .._core.absent import explain_absent_names
from ._kmeans import KMeans
from ._seeding import kmeans_plusplus

__all__ = ["KMeans", "kmeans_plusplus"]

explain_absent_names(__name__)
