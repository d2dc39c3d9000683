"""K-Means from a given start for a given number of iterations, its seeding, mini-batches, and silhouettes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

from fastml.datasets import make_blobs
from fastml.metrics import pairwise_distances_argmin_min

from ..public_data import coded_diamonds, fashion_images, newsgroups_tfidf
from ..workload import Library, Workload, sized

ITERATIONS = 30


def blobs(n_rows: int, n_features: int, n_blobs: int) -> np.ndarray:
    return make_blobs(n_rows, n_features, centers=n_blobs, cluster_std=6, random_state=0)[0].astype(np.float32)


def fit(library: Library, X: Any, start: np.ndarray) -> np.ndarray:
    return library.cluster.KMeans(len(start), init=start, max_iter=ITERATIONS, tol=0).fit(X).cluster_centers_


def faiss_fit(X: np.ndarray, start: np.ndarray) -> np.ndarray:
    import faiss

    model = faiss.Kmeans(
        X.shape[1], len(start), niter=ITERATIONS, min_points_per_centroid=1, max_points_per_centroid=len(X)
    )
    model.train(X, init_centroids=start)
    model.assign(X)  # the others end with the labels too
    return np.asarray(model.centroids)


def inertia(X: Any, centres: np.ndarray) -> float:
    if isinstance(X, np.ndarray):
        return np.square(pairwise_distances_argmin_min(X, centres)[1]).sum()
    return (np.square(centres).sum(axis=1) - 2 * (X @ centres.T)).min(axis=1).sum() + X.multiply(X).sum()


def same_inertia(ours: np.ndarray, theirs: np.ndarray, X: Any, start: np.ndarray) -> None:
    assert_allclose(inertia(X, theirs), inertia(X, ours), rtol=1e-3)


def kmeans(name: str, work: str, rows: Callable[[float], Any], k: int, dense: bool = True) -> Workload:
    def data(share: float) -> tuple[Any, ...]:
        X = rows(share)
        start = X[np.random.default_rng(0).choice(X.shape[0], k if share >= 0.1 else 8, replace=False)]
        return X, start if dense else start.toarray()

    if not dense:
        return Workload(name, work, data, fit, same_inertia)
    return Workload(name, work, data, fit, same_inertia, ("intelex",), {"faiss": faiss_fit})


def same_seeds(ours: np.ndarray, theirs: np.ndarray, X: np.ndarray) -> None:
    """scikit-learn's own float32 sums drift, so its picks are checked in float64."""
    assert (ours == seed(Library("sklearn"), X.astype(np.float64))).all()
    assert_allclose(inertia(X, X[theirs]), inertia(X, X[ours]), rtol=0.1)


def seed(library: Library, X: np.ndarray) -> np.ndarray:
    return library.cluster.kmeans_plusplus(X, 64, random_state=0)[1]


def minibatch(name: str, work: str, rows: Callable[[float], Any], k: int) -> Workload:
    """scikit-learn's float32 sums take it along another path, which ends near the same inertia."""
    return Workload(
        name,
        work,
        lambda share: (rows(share),),
        lambda library, X: library.cluster.MiniBatchKMeans(min(k, X.shape[0] // 50), random_state=0).fit(X).inertia_,
        lambda ours, theirs, X: assert_allclose(ours, theirs, rtol=0.01 if X.shape[0] > 10_000 else 0.1),
    )


def tall(share: float) -> np.ndarray:
    return blobs(sized(1_000_000, share), 16, 32)


def fashion(share: float) -> np.ndarray:
    return fashion_images("train")[: sized(60_000, share)]


def standardised_diamonds(share: float) -> tuple[Any, ...]:
    X = np.column_stack(coded_diamonds())[: sized(53_940, share)]
    return ((X - X.mean(axis=0)) / X.std(axis=0),)


def elbow(library: Library, X: np.ndarray) -> list[float]:
    return [library.cluster.KMeans(k, random_state=0).fit(X).inertia_ for k in range(2, 13)]


def noise(n_rows: int, n_features: int) -> Callable[[float], np.ndarray]:
    return lambda share: np.random.default_rng(0).random((sized(n_rows, share), n_features), np.float32)


WORKLOADS = [
    kmeans("kmeans_tall", "1,000,000 x 16 float32, 32 blobs; k=64, 30 iterations from a given start", tall, 64),
    kmeans("kmeans_wide", "100,000 x 128, 128 blobs; k=256", lambda share: blobs(sized(100_000, share), 128, 128), 256),
    kmeans("kmeans_noise", "200,000 x 64 uniform, with no clusters; k=100", noise(200_000, 64), 100),
    kmeans("kmeans_2d", "200,000 x 2 uniform; k=1,000", noise(200_000, 2), 1000),
    kmeans("kmeans_fashion", "Fashion-MNIST; k=10", fashion, 10),
    kmeans("kmeans_fashion_100", "Fashion-MNIST; k=100", fashion, 100),
    kmeans(
        "kmeans_sparse",
        "20 Newsgroups as TF-IDF; k=100",
        lambda share: newsgroups_tfidf()[: sized(20_000, share)],
        100,
        dense=False,
    ),
    Workload("kmeans_seeding", "`kmeans_plusplus` on the tall data", lambda share: (tall(share),), seed, same_seeds),
    Workload(
        "silhouette",
        "30,000 x 32 float64, 10 labels",
        lambda share: make_blobs(sized(30_000, share), 32, centers=10, cluster_std=6, random_state=0),
        lambda library, X, labels: library.metrics.silhouette_score(X, labels),
        lambda ours, theirs, *data: assert_allclose(ours, theirs, rtol=1e-10),
    ),
]
MINIBATCH_WORKLOADS = [
    minibatch(
        "minibatch",
        "`MiniBatchKMeans` on 1,000,000 x 32 float32, 100 blobs; k=256",
        lambda share: make_blobs(sized(10**6, share), 32, centers=100, cluster_std=4, random_state=0)[0].astype("f4"),
        256,
    ),
    minibatch("minibatch_fashion", "Fashion-MNIST; k=100", fashion, 100),
    minibatch(
        "minibatch_sparse",
        "20 Newsgroups as TF-IDF; k=20",
        lambda share: newsgroups_tfidf()[: sized(20_000, share)],
        20,
    ),
]
ELBOW_WORKLOADS = [
    Workload(
        "kmeans_elbow",
        "default `KMeans` for k = 2 to 12, on 53,940 diamonds x 10, standardised",
        standardised_diamonds,
        elbow,
        lambda ours, theirs, X: assert_allclose(ours, theirs, rtol=1e-3),
    )
]
