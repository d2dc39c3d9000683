"""One split's data on its way through a pipeline's transformers."""

import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from .._composite import FITTING_METHODS, fit_transform_one, is_passthrough
from .._core.compat.callbacks import Task
from .._core.config import shared_output_setting
from .._core.data.indexing import copy_data
from ..base import clone


class ScoringSet(NamedTuple):
    """The test rows or the training rows of a split, as the scorers need them."""

    X: Any  # transformed by the steps that have been fitted so far
    raw_X: Any
    y: Any
    y_values: Any  # y as a NumPy array if it is a numeric pandas series, and otherwise y itself
    metadata: dict[str, dict[str, Any]]  # by the scorer's name


@dataclass(frozen=True)
class TransformedSplit:
    """One split's data after a prefix of a pipeline's steps, which may be empty. X and y are the training rows."""

    index: int  # among the splits
    X: Any
    y: Any
    fit_params: dict[str, Any]  # for the steps that remain
    scoring_sets: dict[str, ScoringSet]  # "test", and perhaps "train"
    is_shared: bool  # whether several candidates use the data, so that a step which works in place needs a copy
    prefix: tuple[tuple[str, Any], ...] = ()  # the fitted steps, with their names
    prefix_time: float = 0  # each candidate's share of the seconds spent fitting them
    tasks: tuple[Task, ...] = ()  # by candidate, if the search has callbacks

    def copy_if_shared(self, values: Any) -> Any:
        return copy_data(values) if self.is_shared else values

    def apply_step(self, name: str, step: Any, n_candidates: int) -> "TransformedSplit":
        """Return the split after one more step, which is cloned and fitted on the training rows alone."""
        step_keys = {key: key.removeprefix(f"{name}__") for key in self.fit_params if key.startswith(f"{name}__")}
        split = replace(self, fit_params={key: value for key, value in self.fit_params.items() if key not in step_keys})
        if is_passthrough(step):
            return replace(split, prefix=(*self.prefix, (name, step)))
        protect = (lambda data: data) if _preserves_input(step) else copy_data
        started = time.perf_counter()
        params = {argument: protect(self.fit_params[key]) for key, argument in step_keys.items()}
        with shared_output_setting():
            X, fitted = fit_transform_one(
                clone(step), protect(self.X), protect(self.y), dict.fromkeys(FITTING_METHODS, params)
            )
            seconds = self.prefix_time + (time.perf_counter() - started) / n_candidates
            sets = {
                subset: rows._replace(X=fitted.transform(protect(rows.X))) for subset, rows in self.scoring_sets.items()
            }
        return replace(split, X=X, scoring_sets=sets, prefix=(*self.prefix, (name, fitted)), prefix_time=seconds)


def runs_only_fastml_code(step: Any) -> bool:
    """Return whether a step and all estimators inside it are fastml's, and none calls a user's function."""
    nested = [step, *(step.get_params().values() if hasattr(step, "get_params") else [])]
    return all(
        type(estimator).__module__.startswith("fastml.") and getattr(estimator, "func", None) is None
        for estimator in nested
        if hasattr(estimator, "fit")
    )


def _preserves_input(step: Any) -> bool:
    """Return whether a step is known never to modify its input."""
    return runs_only_fastml_code(step) and all(
        value for key, value in step.get_params().items() if key.rpartition("__")[2] == "copy"
    )
