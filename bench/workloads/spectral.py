"""Spectral clustering on a graph of neighbours, and on a dense kernel."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastml.datasets import make_moons
from fastml.metrics import adjusted_rand_score

from ..public_data import fashion_images
from ..workload import Library, Workload, sized
from .hierarchy import blobs


def same_clusters(ours: np.ndarray, theirs: np.ndarray, X: np.ndarray) -> None:
    assert adjusted_rand_score(ours, theirs) > 0.99


def spectral(name: str, work: str, rows: Callable[[float], np.ndarray], n_clusters: int, **given: Any) -> Workload:
    def fit(library: Library, X: np.ndarray) -> np.ndarray:
        return library.cluster.SpectralClustering(n_clusters, random_state=0, n_jobs=-1, **given).fit_predict(X)

    return Workload(name, work, lambda share: (rows(share),), fit, same_clusters)


WORKLOADS = [
    spectral(
        "spectral_graph",
        '15,000 x 16, 10 blobs of std 4; `affinity="nearest_neighbors"`',
        blobs(15_000, 16, 10, 4),
        10,
        affinity="nearest_neighbors",
    ),
    spectral("spectral_rbf", "6,000 x 16, 10 blobs of std 3; `gamma=0.01`", blobs(6000, 16, 10, 3), 10, gamma=0.01),
    spectral(
        "spectral_moons",
        "200,000 x 2, two moons with noise of 0.08, on neighbours",
        lambda share: make_moons(sized(200_000, share, 2000), noise=0.08, random_state=0)[0],
        2,
        affinity="nearest_neighbors",
    ),
    spectral(
        "spectral_fashion",
        "10,000 Fashion-MNIST images, on neighbours; 10 clusters",
        lambda share: fashion_images("t10k")[: sized(10_000, share)],
        10,
        affinity="nearest_neighbors",
    ),
]
