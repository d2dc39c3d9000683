"""Naive Bayes. Each job is a fit, and then `predict_proba` of the same rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

from ..workload import Workload, sized
from .linear import noisy_classes, text


def counts(share: float) -> tuple[Any, ...]:
    rng = np.random.default_rng(0)
    y = rng.integers(10, size=sized(1_000_000, share, 1000))
    return rng.poisson(rng.uniform(0.8, 1.2, (10, 100))[y]).astype(np.float64), y


def bayes(name: str, work: str, data: Callable[[float], tuple[Any, ...]], kind: str) -> Workload:
    return Workload(
        name,
        work,
        data,
        lambda library, X, y: getattr(library.naive_bayes, kind)().fit(X, y).predict_proba(X),
        lambda ours, theirs, *data: assert_allclose(ours, theirs, atol=1e-9),
    )


WORKLOADS = [
    bayes("bayes_gaussian", "fit and `predict_proba`; 500,000 x 100 float64, 10 classes", noisy_classes, "GaussianNB"),
    bayes("bayes_multinomial", "1,000,000 x 100 counts in float64", counts, "MultinomialNB"),
    bayes("bayes_bernoulli", "the same, as present or absent", counts, "BernoulliNB"),
    bayes(
        "bayes_categorical", "a fifth of those rows, as categories", lambda share: counts(share / 5), "CategoricalNB"
    ),
    bayes("bayes_text", "20 Newsgroups as TF-IDF, multinomial", text, "MultinomialNB"),
]
