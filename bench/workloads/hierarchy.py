"""HDBSCAN and agglomerative clustering, in few dimensions and in many."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

from fastml.datasets import make_blobs
from fastml.metrics import adjusted_rand_score

from ..public_data import fashion_images
from ..workload import Library, Workload, sized
from .density import districts

Rows = Callable[[float], np.ndarray]


def blobs(n_rows: int, n_features: int, n_blobs: int, deviation: float) -> Rows:
    return lambda share: make_blobs(
        sized(n_rows, share), n_features, centers=n_blobs, cluster_std=deviation, random_state=0
    )[0]


def images(share: float) -> np.ndarray:
    return fashion_images("t10k")[: sized(5000, share)]


def same_clusters(ours: np.ndarray, theirs: np.ndarray, X: np.ndarray) -> None:
    """The others remove tied links one by one, so they place a few rows of each cluster otherwise."""
    assert adjusted_rand_score(ours, theirs) > (0.98 if len(X) >= 5000 else 0.8)


def hdbscan(name: str, work: str, rows: Rows, min_size: int, metric: str = "euclidean", peer: bool = False) -> Workload:
    def fit(library: Library, X: np.ndarray) -> np.ndarray:
        return library.cluster.HDBSCAN(min_size, metric=metric, n_jobs=-1, copy=True).fit_predict(X)

    def peer_fit(X: np.ndarray) -> np.ndarray:
        from fast_hdbscan import HDBSCAN

        return HDBSCAN(min_cluster_size=min_size, min_samples=min_size - 1).fit_predict(
            X
        )  # it leaves out the row itself

    peers = {"fast-hdbscan": peer_fit} if peer else {}
    return Workload(name, work, lambda share: (rows(share),), fit, same_clusters, other_peers=peers)


def same_heights(ours: np.ndarray, theirs: np.ndarray, X: np.ndarray) -> None:
    assert_allclose(ours, theirs, rtol=1e-9)


def agglomerative(name: str, work: str, rows: Rows, linkage: str) -> Workload:
    def fit(library: Library, X: np.ndarray) -> np.ndarray:
        return library.cluster.AgglomerativeClustering(20, linkage=linkage, compute_distances=True).fit(X).distances_

    def peer_fit(X: np.ndarray) -> Any:
        import fastcluster

        is_narrow = linkage != "average" and X.shape[1] < 100  # on wide rows it is quicker from a matrix of distances
        return (fastcluster.linkage_vector if is_narrow else fastcluster.linkage)(X, linkage)[:, 2]

    return Workload(name, work, lambda share: (rows(share),), fit, same_heights, other_peers={"fastcluster": peer_fit})


WORKLOADS = [
    hdbscan(
        "hdbscan_2d", "50,000 x 2, 30 blobs of std 0.2; `min_cluster_size=20`", blobs(50_000, 2, 30, 0.2), 20, peer=True
    ),
    hdbscan("hdbscan_wide", "15,000 x 64, 30 blobs", blobs(15_000, 64, 30, 1), 5),
    hdbscan(
        "hdbscan_housing",
        "the 20,640 housing districts by haversine; `min_cluster_size=100`",
        districts,
        100,
        "haversine",
    ),
    agglomerative("ward", "20,000 x 16, 20 blobs of std 3", blobs(20_000, 16, 20, 3), "ward"),
    agglomerative("ward_fashion", "5,000 images of Fashion-MNIST", images, "ward"),
    agglomerative("single_linkage", "20,000 x 16, 20 blobs of std 3", blobs(20_000, 16, 20, 3), "single"),
    agglomerative("average_linkage", "8,000 x 16, 20 blobs of std 3", blobs(8_000, 16, 20, 3), "average"),
]
