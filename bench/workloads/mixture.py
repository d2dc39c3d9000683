"""Gaussian mixtures, from a K-Means start, for a given number of iterations."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

from fastml.datasets import make_blobs

from ..options.tables import diamonds
from ..public_data import fashion_images
from ..workload import Library, Workload, sized

ITERATIONS = 20


def mixture(name: str, work: str, rows: Callable[[float], np.ndarray], **options: Any) -> Workload:
    def fit(library: Library, X: np.ndarray) -> float:
        model = library.mixture.GaussianMixture(10, max_iter=ITERATIONS, tol=0, random_state=0, **options)
        with warnings.catch_warnings(action="ignore"):  # that it has not converged
            model.fit_predict(X)  # scikit-learn's `fit` labels the rows too
        return model.lower_bound_

    return Workload(
        name, work, lambda share: (rows(share),), fit, lambda ours, theirs, X: assert_allclose(ours, theirs, rtol=0.01)
    )


def standard_diamonds(share: float) -> np.ndarray:
    X = diamonds().select_dtypes("number").to_numpy(float)[: sized(53_940, share)]
    return (X - X.mean(axis=0)) / X.std(axis=0)


WORKLOADS = [
    mixture(
        "mixture",
        "200,000 x 16, 10 overlapping blobs; 10 full components, 20 iterations",
        lambda share: make_blobs(sized(200_000, share), 16, centers=10, cluster_std=4, random_state=0)[0],
    ),
    mixture("mixture_diamonds", "the seven numeric columns of 53,940 diamonds, standardised", standard_diamonds),
    mixture(
        "mixture_fashion",
        "20,000 Fashion-MNIST images in float64; 10 diagonal components",
        lambda share: fashion_images("train")[: sized(20_000, share)].astype(np.float64),
        covariance_type="diag",
        reg_covar=100,
    ),
]
