"""PCA and TruncatedSVD with each solver."""

import functools
from typing import Any

import numpy as np

from ..public_data import fashion_images
from .case import estimator_cases
from .tables import Data

TABLES = ("dense", "frame")


@functools.cache
def images(form: str, n_rows: int) -> Data:
    """Return Fashion-MNIST in float32. A "wide" row is four images side by side."""
    X = fashion_images("t10k")
    X = (X.reshape(len(X) // 4, -1) if form == "wide" else X)[:n_rows]
    return Data(X, np.empty(0), np.empty(0))


def explained(model: Any, data: Data) -> float:
    return float(model.explained_variance_ratio_.sum())


pca = functools.partial(estimator_cases, "decomposition.PCA", figure=explained, fixed={"random_state": 0})
svd = functools.partial(estimator_cases, "decomposition.TruncatedSVD", figure=explained, fixed={"random_state": 0})
SOLVERS = [{"n_components": 5, "svd_solver": solver} for solver in ("auto", "full", "arpack", "randomized")]
ALGORITHMS = [{"n_components": 10, "algorithm": algorithm} for algorithm in ("randomized", "arpack")]

CASES = [
    *pca([*SOLVERS, {}, {"n_components": 0.9}, {"n_components": "mle"}], n_rows=50_000, forms=TABLES),
    *pca([{"n_components": 5}], n_rows=50_000, forms=TABLES, methods=["transform", "score_samples"]),
    *pca([{"n_components": 10}], n_rows=6000, forms=["sparse"], methods=["fit", "transform"]),
    *pca([SOLVERS[0], SOLVERS[3], {}, {"n_components": 0.9}], n_rows=10_000, forms=["images"], data=images),
    *pca([SOLVERS[0], SOLVERS[3], {"n_components": 100}], n_rows=1500, forms=["wide"], data=images),
    *svd(ALGORITHMS, n_rows=50_000),
    *svd(ALGORITHMS, n_rows=10_000, forms=["images"], data=images),
    *svd(ALGORITHMS[:1], n_rows=50_000, methods=["transform"]),
]
