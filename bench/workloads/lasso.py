"""The Lasso, and ridge models that choose their own alpha."""

from typing import Any

import numpy as np
from numpy.testing import assert_allclose

from ..public_data import fashion_images, fashion_labels
from ..workload import Workload, sized
from .linear import fit, regression, same_coefficients, text


def few_true_columns(share: float) -> tuple[Any, ...]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((sized(1000, share**0.5, 200), sized(5000, share**0.5, 400)))
    return X, X[:, :30] @ rng.standard_normal(30) + rng.standard_normal(len(X))


def images(share: float) -> tuple[Any, ...]:
    n_rows = sized(60_000, share, 2000)
    return fashion_images("train")[:n_rows] / np.float64(255), fashion_labels("train")[:n_rows]


def shirts(share: float) -> tuple[Any, ...]:
    X, labels = images(share)
    return X, (labels == 6).astype(float)


def science_posts(share: float) -> tuple[Any, ...]:
    X, labels = text(share)
    return X, np.isin(labels, [11, 12, 13, 14]).astype(float)


def same_objective(ours: Any, theirs: Any, X: Any, y: np.ndarray) -> None:
    """Compare the objectives at our alpha, to the tolerance of both fits, and the errors of any cross-validation."""
    alpha = ours.alpha_ if hasattr(ours, "alpha_") else ours.alpha
    own, other = (np.mean((y - one.predict(X)) ** 2) / 2 + alpha * abs(one.coef_).sum() for one in (ours, theirs))
    assert_allclose(own, other, atol=1e-4 * y.var(), rtol=1e-3 * hasattr(ours, "alpha_"))
    if hasattr(ours, "mse_path_"):
        # scikit-learn repeats a solution for the next alpha if its gap allows, so its errors may lag by one step.
        errors, lagging = ours.mse_path_.mean(axis=1), theirs.mse_path_.mean(axis=1)
        lowest, highest = np.sort([errors, np.r_[errors[0], errors[:-1]]], axis=0)
        assert_allclose(lagging, lagging.clip(lowest, highest), rtol=0.01)


def same_choice(ours: Any, theirs: Any, *data: Any) -> None:
    assert_allclose([ours.alpha_, ours.best_score_], [theirs.alpha_, theirs.best_score_], rtol=1e-8)
    same_coefficients(1e-8)(ours, theirs)


WORKLOADS = [
    Workload(
        "lasso_cv",
        "`LassoCV(eps=0.01)`, 1,000 x 5,000 with 30 true columns",
        few_true_columns,
        fit("LassoCV", eps=0.01, n_jobs=-1),
        same_objective,
    ),
    Workload(
        "lasso_cv_fashion",
        "`LassoCV(eps=0.01)`, Fashion-MNIST in float64, shirts against the rest",
        shirts,
        fit("LassoCV", eps=0.01, n_jobs=-1),
        same_objective,
    ),
    Workload(
        "lasso_cv_text",
        "`LassoCV(eps=0.02, alphas=30)`, 20 Newsgroups as TF-IDF, science against the rest",
        science_posts,
        fit("LassoCV", eps=0.02, alphas=30, n_jobs=-1),
        same_objective,
    ),
    Workload(
        "lasso_tall",
        "`Lasso(0.1)`, 1,000,000 x 100 float64",
        regression(1_000_000),
        fit("Lasso", alpha=0.1),
        same_objective,
    ),
    Workload(
        "ridge_cv",
        "`RidgeCV`, leave-one-out of 20 alphas on 200,000 x 100 float64",
        regression(200_000),
        fit("RidgeCV", alphas=np.logspace(-2, 5, 20)),
        same_choice,
    ),
    Workload("ridge_classifier", "Fashion-MNIST in float64", images, fit("RidgeClassifier"), same_coefficients(1e-8)),
]
