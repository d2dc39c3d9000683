"""Mixture models."""

from typing import Any

from .rule import Rule, refuse


def _to_sklearn(source: Any, target: Any) -> None:
    if getattr(source, "_fitted_type", source.covariance_type) != source.covariance_type:
        refuse(source, "way to keep a fit after covariance_type has changed")


def _from_sklearn(source: Any, target: Any) -> None:
    target._fitted_type = source.covariance_type


RULES = {"GaussianMixture": Rule(_to_sklearn, _from_sklearn)}
