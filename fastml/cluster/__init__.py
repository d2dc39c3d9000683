"""Clustering: grouping rows that lie close together, without labels."""

from .._core.compat.public import publish
from ._dbscan import DBSCAN, dbscan
from ._hierarchy import HDBSCAN, AgglomerativeClustering
from ._kmeans import KMeans, MiniBatchKMeans, k_means, kmeans_plusplus
from ._spectral import SpectralClustering, spectral_clustering

__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "AgglomerativeClustering",
    "KMeans",
    "MiniBatchKMeans",
    "SpectralClustering",
    "dbscan",
    "k_means",
    "kmeans_plusplus",
    "spectral_clustering",
]

publish(__name__)
