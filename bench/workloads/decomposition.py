"""PCA of images and of a tall table, and latent semantic analysis."""

from typing import Any

import numpy as np
from numpy.testing import assert_allclose

from ..public_data import fashion_images, newsgroups_tfidf
from ..workload import Library, Workload, sized


def reduce(name: str, n_components: int, method: str = "fit_transform", **options: Any) -> Any:
    def job(library: Library, X: Any) -> np.ndarray:
        model = getattr(library.decomposition, name)(n_components, random_state=0, **options)
        getattr(model, method)(X)
        return model.explained_variance_

    return job


def same_variances(tolerance: float) -> Any:
    return lambda ours, theirs, X: assert_allclose(ours, theirs, rtol=tolerance)


def tall(share: float) -> tuple[np.ndarray]:
    return (np.random.default_rng(0).standard_normal((sized(1_000_000, share, 1000), 100)) / np.arange(1, 101),)


def posts(share: float) -> tuple[Any]:
    X = newsgroups_tfidf()
    return (X[: sized(X.shape[0], share, 200)],)


WORKLOADS = [
    Workload(
        "pca_fashion",
        "`PCA(50).fit_transform` of 60,000 Fashion-MNIST images in float32",
        lambda share: (fashion_images("train")[: sized(60_000, share, 7840)],),
        reduce("PCA", 50),
        same_variances(1e-3),
        drop_in_peers=("intelex",),
    ),
    Workload(
        "pca_tall",
        "`PCA(10).fit` of 1,000,000 x 100 float64",
        tall,
        reduce("PCA", 10, "fit"),
        same_variances(1e-9),
        drop_in_peers=("intelex",),
    ),
    Workload(
        "pca_text", "`PCA(20).fit_transform` of 20 Newsgroups as TF-IDF", posts, reduce("PCA", 20), same_variances(1e-9)
    ),
    Workload(
        "svd_text",
        "`TruncatedSVD(100).fit_transform` of 20 Newsgroups as TF-IDF",
        posts,
        reduce("TruncatedSVD", 100),
        same_variances(1e-6),
    ),
]
