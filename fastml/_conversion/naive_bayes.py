"""Naive Bayes. The discrete models keep nothing but their public counts."""

from typing import Any

import numpy as np

from ..naive_bayes._statistics import pool_moments
from .moments import moments_summary
from .rule import Rule


def _gaussian_from_sklearn(source: Any, target: Any) -> None:
    target._exact = means, variances = np.array([source.theta_, source.var_], np.float64)
    by_class = moments_summary(source.class_count_[:, None], means, (variances - source.epsilon_).clip(0))
    target._moments = np.concatenate([by_class, pool_moments(by_class)[None]])


RULES = {
    "GaussianNB": Rule(from_sklearn=_gaussian_from_sklearn),
    **dict.fromkeys(("BernoulliNB", "CategoricalNB", "ComplementNB", "MultinomialNB"), Rule()),
}
