"""DBSCAN in few dimensions, in many, and on a map."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastml.datasets import make_blobs

from ..public_data import data_file
from ..workload import Library, Workload, sized

EARTH_KILOMETRES = 6371


def same_clusters(ours: tuple[np.ndarray, np.ndarray], theirs: tuple[np.ndarray, np.ndarray], X: np.ndarray) -> None:
    """Other libraries round distances at `eps` otherwise, and some number clusters and place borders otherwise."""
    (our_cores, our_labels), (their_cores, their_labels) = ours, theirs
    cores = np.intersect1d(our_cores, their_cores)
    assert len(np.setxor1d(our_cores, their_cores)) <= 1e-4 * len(X)
    assert np.count_nonzero((our_labels < 0) != (their_labels < 0)) <= 1e-4 * len(X)
    matched = np.unique([our_labels[cores], their_labels[cores]], axis=1)
    assert matched.shape[1] == len(set(matched[0])) == len(set(matched[1]))


def dbscan(name: str, work: str, rows: Callable[[float], np.ndarray], peers: tuple[str, ...], **given: Any) -> Workload:
    def fit(library: Library, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        model = library.cluster.DBSCAN(n_jobs=-1, **given).fit(X)
        return model.core_sample_indices_, model.labels_

    def fit_by_grid(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from dbscan import DBSCAN

        labels, is_core = DBSCAN(X, **given)
        return np.flatnonzero(is_core), labels

    drop_in, other = tuple(set(peers) - {"dbscan"}), {"dbscan": fit_by_grid} if "dbscan" in peers else {}
    return Workload(name, work, lambda share: (rows(share),), fit, same_clusters, drop_in, other)


def districts(share: float) -> np.ndarray:
    """The latitude and longitude of California's districts (Pace and Barry), in radians."""
    import pandas as pd

    places = pd.read_csv(data_file("housing.csv.gz"), usecols=["latitude", "longitude"])
    return np.radians(places[["latitude", "longitude"]].to_numpy()[: sized(len(places), share)], order="C")


WORKLOADS = [
    dbscan(
        "dbscan_2d",
        "500,000 x 2, 30 blobs of std 0.4; `eps=0.05, min_samples=10`",
        lambda share: make_blobs(sized(500_000, share), 2, centers=30, cluster_std=0.4, random_state=0)[0],
        ("dbscan",),
        eps=0.05,
        min_samples=10,
    ),
    dbscan(
        "dbscan_wide",
        "50,000 x 64 float32, 50 blobs; `eps=9.5`",
        lambda share: make_blobs(sized(50_000, share), 64, centers=50, random_state=0)[0].astype(np.float32),
        ("intelex",),
        eps=9.5,
    ),
    dbscan(
        "dbscan_housing",
        "the 20,640 housing districts by haversine; 20 within 5 km",
        districts,
        (),
        eps=5 / EARTH_KILOMETRES,
        min_samples=20,
        metric="haversine",
    ),
]
