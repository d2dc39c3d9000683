"""Spectral clustering: a graph of affinities, the eigenvectors of its Laplacian, and labels from those."""

from ._estimator import SpectralClustering, spectral_clustering

__all__ = ["SpectralClustering", "spectral_clustering"]
