"""Clustering: grouping rows that lie close together, without labels."""

from .._core.compat.public import publish
from ._dbscan import DBSCAN, dbscan
from ._hierarchy import HDBSCAN, AgglomerativeClustering
from ._kmeans import KMeans, MiniBatchKMeans, k_means, kmeans_plusplus

__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "AgglomerativeClustering",
    "KMeans",
    "MiniBatchKMeans",
    "dbscan",
    "k_means",
    "kmeans_plusplus",
]

publish(__name__)
