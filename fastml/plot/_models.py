"""Finds the estimator that a plot is about, inside searches and pipelines of any library."""

from typing import Any

from .._core.validation.fitting import check_fitted


def unwrap(model: Any) -> tuple[list[Any], Any]:
    """Return the transformers that X passes through, in order, and the estimator at their end."""
    if hasattr(model, "best_estimator_"):
        return unwrap(model.best_estimator_)
    if hasattr(model, "steps"):
        *first, last = (step for _, step in model.steps)
        transformers, estimator = unwrap(last)
        return [step for step in first if not (step is None or isinstance(step, str))] + transformers, estimator
    return [], model


def unsuitable_model_error(plot: str, model: Any, needed: str, remedy: str) -> TypeError:
    """Return the error for a model that lacks what a plot needs."""
    return TypeError(f"plot.{plot} needs a model with {needed}, which this {type(model).__name__} lacks. {remedy}")


def check_fitted_if_estimator(model: Any) -> None:
    """Raise a `NotFittedError` if the model has yet to be fitted, which explains a missing attribute."""
    if hasattr(model, "fit"):
        check_fitted(model)
