"""Finding the work that a search's candidates have in common.

Candidates form a prefix tree by the parameters of their pipelines' steps. Each distinct prefix is fitted once for each
split. At the last step, an estimator that follows `SupportsSharedFit` serves a whole group of candidates from one fit.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from .._core.compat.callbacks import CALLBACKS
from ..pipeline import Pipeline
from ._transformed_split import TransformedSplit


class Candidate(NamedTuple):
    """One combination of parameters in a search."""

    position: int  # among the candidates
    parameters: dict[str, Any]
    estimator: Any  # has those parameters, and is cloned for every fit


class SupportsSharedFit(Protocol):
    """An estimator that derives, from one fit, the models for several values of its `_shared_parameters`."""

    _shared_parameters: ClassVar[tuple[str, ...]]

    def _fit_together(self, candidates: Sequence[Self], X: Any, y: Any, **fit_params: Any) -> list[Self]:
        """Return a fitted model for each candidate, which predicts exactly as if it had been fitted alone."""


def shared_parameters(estimator: Any) -> tuple[str, ...]:
    """Return the parameters in which candidates may differ and still be fitted by one call of `_fit_together`.

    They are not inherited, since a subclass may have changed anything. An estimator with callbacks has none, since
    callbacks must see each fit.
    """
    return () if hasattr(estimator, CALLBACKS) else vars(type(estimator)).get("_shared_parameters", ())


def final_step(estimator: Any) -> Any:
    """Return the last step of a fastml `Pipeline`. Any other estimator, even a subclass, is its own last step."""
    return estimator._final_estimator if type(estimator) is Pipeline else estimator


class PrefixTree:
    """The candidates, grouped step by step by the parameters that they agree on."""

    def __init__(self, candidates: list[Candidate], is_routed: bool, has_callbacks: bool) -> None:
        # Only a whole pipeline can route metadata to its steps, and callbacks must see each candidate's own fit.
        self.paths: dict[int, list[Hashable]] = {
            candidate.position: [candidate.position]
            if has_callbacks
            else _path(candidate, by_step=not is_routed and _can_fit_by_step(candidate.estimator))
            for candidate in candidates
        }

    def leaves(
        self, candidates: list[Candidate], split: TransformedSplit
    ) -> Iterator[tuple[list[Candidate], TransformedSplit]]:
        """Fit the shared steps depth first, and yield each final group of candidates with the data it starts from."""
        depth, groups = len(split.prefix), dict[Hashable, list[Candidate]]()
        for candidate in candidates:
            groups.setdefault(self.paths[candidate.position][depth], []).append(candidate)
        for group in groups.values():
            if len(group) == 1 or depth == len(self.paths[group[0].position]) - 1:
                yield group, split
                continue
            name, step = group[0].estimator.steps[depth]
            try:
                transformed = split.apply_step(name, step, len(group))
            except Exception:
                # Run the candidates separately, so that each reports the error as a failed fit or a failed score.
                yield from (([candidate], split) for candidate in group)
            else:
                yield from self.leaves(group, transformed)


def _can_fit_by_step(estimator: Any) -> bool:
    """Return whether it is a valid fastml `Pipeline` for which fitting the steps one by one changes nothing."""
    if type(estimator) is not Pipeline or estimator.transform_input is not None or hasattr(estimator, CALLBACKS):
        return False
    try:
        estimator._check_steps()
    except (TypeError, ValueError):
        return False
    return True


def _path(candidate: Candidate, by_step: bool) -> list[Hashable]:
    """Return a key for each step. Candidates share a step if their keys are equal up to and including it."""
    estimator, parameters = candidate.estimator, candidate.parameters
    if by_step:
        names = [name for name, _ in estimator.steps]
        step_of = {key: key.partition("__")[0] for key in parameters}
        shared = {f"{names[-1]}__{name}" for name in shared_parameters(estimator._final_estimator)}
    else:
        names, step_of, shared = [""], dict.fromkeys(parameters, ""), set(shared_parameters(estimator))
    keys: list[Hashable] = [
        frozenset(
            (key, _value_key(value))
            for key, value in parameters.items()
            if key not in shared and (step_of[key] == name or step_of[key] not in names)
        )
        for name in names
    ]
    return keys if shared else [*keys[:-1], candidate.position]


def _value_key(value: Any) -> tuple[type, Any] | int:
    """Return a key that is equal only for values that are certainly interchangeable."""
    return (type(value), value) if isinstance(value, (str, int, float, np.number)) else id(value)
