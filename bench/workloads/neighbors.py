"""Searches and distance matrices. A search is timed from `fit` to the answer."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

from ..public_data import data_file, fashion_images, newsgroups_embeddings, newsgroups_tfidf
from ..workload import Library, Workload, sized

Found = tuple[np.ndarray, np.ndarray]

SINGLE_QUERIES = 100


def normal(n_rows: int, n_queries: int, dtype: type = np.float32) -> Callable[[float], tuple[Any, ...]]:
    def make(share: float) -> tuple[Any, ...]:
        rng = np.random.default_rng(0)
        return tuple(
            rng.normal(size=(n, 64)).astype(dtype) for n in (sized(n_rows, share, 2000), sized(n_queries, share))
        )

    return make


def cube(share: float) -> tuple[Any, ...]:
    rng = np.random.default_rng(0)
    return rng.random((sized(1_000_000, share), 3)), rng.random((sized(200_000, share), 3))


def square(share: float) -> tuple[Any, ...]:
    rng = np.random.default_rng(0)
    return rng.random((sized(200_000, share), 2)), rng.random((sized(5000, share), 2))


def copies(share: float) -> tuple[Any, ...]:
    X, Q = normal(100_000, 2000)(share)
    return X[np.random.default_rng(1).integers(0, 20, len(X))], Q


def fashion(share: float) -> tuple[Any, ...]:
    return fashion_images("train")[: sized(60_000, share)], fashion_images("t10k")[: sized(2000, share)]


def posts(share: float) -> tuple[Any, ...]:
    X = newsgroups_tfidf()
    X = X[: sized(X.shape[0], share)]
    return X, X[::4]


def district_degrees(share: float) -> np.ndarray:
    import pandas as pd

    X = pd.read_csv(data_file("housing.csv.gz"))[["latitude", "longitude"]].to_numpy()
    return np.ascontiguousarray(X[: sized(len(X), share)])


def districts(share: float) -> tuple[Any, ...]:
    return (np.radians(district_degrees(share)),) * 2


def houses(share: float) -> tuple[Any, ...]:
    X = np.tile(district_degrees(share), (10, 1))
    return (X + np.random.default_rng(0).normal(0, 0.003, X.shape),) * 2


def embeddings(share: float) -> tuple[Any, ...]:
    X = np.random.default_rng(0).permutation(newsgroups_embeddings())
    return X[2000:][: sized(len(X), share)], X[: sized(2000, share)]


def embedding_indexes(share: float) -> tuple[Any, ...]:
    X, Q = embeddings(share)
    return X, Q[:SINGLE_QUERIES], {}


def search(library: Library, X: Any, Q: Any, k: int = 10, **metric: Any) -> Found:
    return library.neighbors.NearestNeighbors(n_neighbors=k, n_jobs=-1, **metric).fit(X).kneighbors(Q)


def one_at_a_time(search_one: Callable[[np.ndarray], Found], Q: np.ndarray) -> Found:
    distances, rows = zip(*map(search_one, Q[:, None]), strict=True)
    return np.concatenate(distances), np.concatenate(rows)


def single_searches(library: Library, X: np.ndarray, Q: np.ndarray, indexes: dict[str, Any]) -> Found:
    """A service fits once, so each library's index is kept in `indexes` after its first run."""
    if library.package not in indexes:
        indexes[library.package] = library.neighbors.NearestNeighbors(n_neighbors=10, metric="cosine").fit(X)
    return one_at_a_time(indexes[library.package].kneighbors, Q)


def faiss_single_searches(X: np.ndarray, Q: np.ndarray, indexes: dict[str, Any]) -> Found:
    import faiss

    if "faiss" not in indexes:
        indexes["faiss"] = faiss.IndexFlatIP(X.shape[1])
        indexes["faiss"].add(X)
    scores, rows = one_at_a_time(partial(indexes["faiss"].search, k=10), Q)
    return 1 - scores, rows


def faiss_unit_search(X: np.ndarray, Q: np.ndarray) -> Found:
    """Embeddings have unit length already, so their products are their cosines."""
    import faiss

    index = faiss.IndexFlatIP(X.shape[1])
    index.add(X)
    scores, rows = index.search(Q, 10)
    return 1 - scores, rows


def radius_search(library: Library, X: Any, Q: Any) -> np.ndarray:
    model = library.neighbors.NearestNeighbors(radius=0.05, n_jobs=-1).fit(X)
    return model.radius_neighbors(Q, return_distance=False)


def same_matches(ours: np.ndarray, theirs: np.ndarray, *data: Any) -> None:
    assert all(np.array_equal(rows, np.sort(others)) for rows, others in zip(ours, theirs, strict=True))


def faiss_search(X: np.ndarray, Q: np.ndarray, k: int = 10, metric: str = "euclidean") -> Found:
    import faiss

    X, Q = X.astype(np.float32, copy=metric == "cosine"), Q.astype(np.float32)
    if metric == "cosine":
        faiss.normalize_L2(X)
        faiss.normalize_L2(Q)
    code = {"euclidean": "L2", "cosine": "INNER_PRODUCT", "manhattan": "L1"}
    scores, rows = faiss.knn(Q, X, k, getattr(faiss, f"METRIC_{code[metric]}"))
    return 1 - scores if metric == "cosine" else np.sqrt(scores) if metric == "euclidean" else scores, rows


def pykdtree_search(X: np.ndarray, Q: np.ndarray) -> Found:
    from pykdtree.kdtree import KDTree

    return KDTree(X).query(Q, k=10)


def same_neighbours(ours: Found, theirs: Found, *data: Any) -> None:
    """The distances agree to the peer's rounding, and so do the rows, wherever no other is that close to a tie."""
    tolerance = 1e-4 * ours[0].max()
    assert_allclose(theirs[0], ours[0], rtol=0, atol=tolerance)
    gaps = np.diff(ours[0], axis=1, prepend=-np.inf, append=ours[0][:, -1:]) > 2 * tolerance
    clear = gaps[:, :-1] & gaps[:, 1:]
    assert (ours[1][clear] == theirs[1][clear]).all()


def brute(name: str, work: str, data: Callable[[float], tuple[Any, ...]], **options: Any) -> Workload:
    faiss_job = partial(faiss_search, **options)
    return Workload(name, work, data, partial(search, **options), same_neighbours, ("intelex",), {"faiss": faiss_job})


BASE = normal(100_000, 2000)
WORKLOADS = [
    brute("knn_euclidean", "100,000 x 64 float32 normal rows; 10 neighbours of 2,000 queries", BASE),
    brute("knn_float64", "the same in float64", normal(100_000, 2000, np.float64)),
    brute("knn_cosine", "float32, cosine", BASE, metric="cosine"),
    brute("knn_manhattan", "Manhattan", BASE, metric="manhattan"),
    Workload("knn_chebyshev", "Chebyshev", BASE, partial(search, metric="chebyshev"), same_neighbours),
    Workload(
        "knn_p3", "Minkowski p=3; 20,000 rows, 500 queries", normal(20_000, 500), partial(search, p=3), same_neighbours
    ),
    brute("knn_large_k", "Euclidean, 1,000 neighbours", BASE, k=1000),
    brute("knn_copies", "Euclidean, rows copied from 20 distinct ones", copies),
    brute("knn_fashion", "Fashion-MNIST, 60,000 x 784; 2,000 queries", fashion),
    Workload(
        "knn_3d",
        "1,000,000 x 3 float64 uniform rows; 200,000 queries",
        cube,
        search,
        same_neighbours,
        ("intelex",),
        {"pykdtree": pykdtree_search},
    ),
    Workload(
        "knn_sparse",
        "20 Newsgroups as TF-IDF, cosine; every fourth row as a query",
        posts,
        partial(search, metric="cosine"),
        same_neighbours,
    ),
    Workload(
        "pairwise",
        "5,000 x 5,000 Chebyshev matrix, 64 float64 columns",
        lambda share: tuple(np.random.default_rng(0).normal(size=(2, sized(5000, share), 64))),
        lambda library, X, Y: library.metrics.pairwise_distances(X, Y, metric="chebyshev", n_jobs=-1),
        lambda ours, theirs, *data: assert_allclose(ours, theirs, rtol=1e-14),
    ),
]
MAP_WORKLOADS = [
    Workload(
        "knn_haversine",
        "the 20,640 California housing districts, haversine; all as queries",
        districts,
        partial(search, metric="haversine"),
        same_neighbours,
    ),
    Workload(
        "knn_housing",
        "each district ten times with noise of 0.003 degrees, Euclidean; all as queries",
        houses,
        search,
        same_neighbours,
        ("intelex",),
        {"pykdtree": pykdtree_search},
    ),
    Workload(
        "radius_many",
        "200,000 x 2 float64 uniform rows; the indices within 0.05 of 5,000 queries",
        square,
        radius_search,
        same_matches,
    ),
]
EMBEDDING_WORKLOADS = [
    Workload(
        "knn_embeddings",
        "the openings of 20 Newsgroups by all-MiniLM-L6-v2, 384 float32 columns, cosine; 2,000 posts search the others",
        embeddings,
        partial(search, metric="cosine"),
        same_neighbours,
        ("intelex",),
        {"faiss": faiss_unit_search},
    ),
    Workload(
        "knn_one_embedding",
        "one query a call, in a fitted index of those",
        embedding_indexes,
        single_searches,
        same_neighbours,
        other_peers={"faiss": faiss_single_searches},
        calls=SINGLE_QUERIES,
    ),
]
SIMILARITY_WORKLOADS = [
    Workload(
        "cosine_matrix",
        "`cosine_similarity` of 8,000 x 384 float32 normal rows",
        lambda share: (np.random.default_rng(0).standard_normal((sized(8000, share), 384), np.float32),),
        lambda library, X: library.metrics.pairwise.cosine_similarity(X),
        lambda ours, theirs, X: assert_allclose(ours, theirs, rtol=0, atol=1e-5),
    ),
]
