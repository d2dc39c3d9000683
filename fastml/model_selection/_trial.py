"""Fitting and scoring candidates on one split."""

import time
import traceback
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .._composite import FITTING_METHODS, fit_transform_one
from .._core.compat.callbacks import CALLBACKS, NO_TASK, Task
from .._core.data.indexing import copy_data
from ..base import clone
from ..pipeline import Pipeline, _is_skipped
from ._scoring import Scores, Scoring


class Candidate(NamedTuple):
    position: int
    settings: dict[str, Any]
    estimator: Any  # with those settings, and never fitted


class Rows(NamedTuple):
    X: Any  # through the steps that are fitted so far
    raw_X: Any
    y: Any
    y_values: Any  # as an array, where that changes nothing
    metadata: dict[str, dict[str, Any]]  # by scorer


def runs_only_our_code(step: Any) -> bool:
    inner = [step, *(step.get_params().values() if hasattr(step, "get_params") else [])]
    return all(
        type(part).__module__.startswith("fastml.") and getattr(part, "func", None) is None
        for part in inner
        if hasattr(part, "fit")
    )


def _spares_its_input(step: Any) -> bool:
    return runs_only_our_code(step) and all(
        value for key, value in step.get_params().items() if key.rpartition("__")[2] == "copy"
    )


@dataclass(frozen=True)
class Stage:
    """One split's rows, after the first steps of a pipeline."""

    split: int
    X: Any
    y: Any
    params: dict[str, Any]
    scored: dict[str, Rows]  # "test", and perhaps "train"
    is_shared: bool  # so that a step which works in place must be given a copy
    prefix: tuple[tuple[str, Any], ...] = ()
    seconds_each: float = 0  # that fitting the prefix cost each of its candidates
    tasks: tuple[Task, ...] = ()  # by candidate, if callbacks watch the search

    def copy_of(self, X: Any) -> Any:
        return copy_data(X) if self.is_shared else X

    def through(self, name: str, step: Any, n_candidates: int) -> "Stage":
        """The stage after one more step. Only the training rows reach its `fit`."""
        mine = {key: key.removeprefix(f"{name}__") for key in self.params if key.startswith(f"{name}__")}
        stage = replace(self, params={key: value for key, value in self.params.items() if key not in mine})
        if _is_skipped(step):
            return replace(stage, prefix=(*self.prefix, (name, step)))
        copy_of = (lambda data: data) if _spares_its_input(step) else copy_data
        started, params = time.perf_counter(), {short: copy_of(self.params[key]) for key, short in mine.items()}
        X, fitted = fit_transform_one(
            clone(step), copy_of(self.X), copy_of(self.y), dict.fromkeys(FITTING_METHODS, params)
        )
        seconds = self.seconds_each + (time.perf_counter() - started) / n_candidates
        scored = {part: rows._replace(X=fitted.transform(copy_of(rows.X))) for part, rows in self.scored.items()}
        return replace(stage, X=X, scored=scored, prefix=(*self.prefix, (name, fitted)), seconds_each=seconds)


@dataclass
class Outcome:
    position: int
    split: int
    fit_time: float
    score_time: float = 0
    scores: dict[str, Scores] = field(default_factory=dict)  # "test", and perhaps "train"
    fit_failure: str | None = None
    estimator: Any = None


def shared_parameters(estimator: Any) -> tuple[str, ...]:
    """Those in which candidates may differ and still be answered by one `_fit_together`.

    A class must name them itself. A subclass may have changed anything, so it does not inherit them. Callbacks
    must see each fit.
    """
    return () if hasattr(estimator, CALLBACKS) else vars(type(estimator)).get("_shared_parameters", ())


def final_step(estimator: Any) -> Any:
    return estimator._final if type(estimator) is Pipeline else estimator


@dataclass(frozen=True)
class Trial:
    scoring: Scoring
    strict: bool  # whether a failure is raised
    keeps_estimators: bool = False

    def run(self, group: list[Candidate], stage: Stage) -> list[Outcome]:
        """A group of several is at its last step, and differs only in `shared_parameters`."""
        if len(group) > 1 and (outcomes := self._run_together(group, stage)):
            return outcomes
        return [self._run_alone(candidate, stage) for candidate in group]

    def _run_alone(self, candidate: Candidate, stage: Stage) -> Outcome:
        model = clone(candidate.estimator[len(stage.prefix) :] if stage.prefix else candidate.estimator)
        outcome, started = Outcome(candidate.position, stage.split, stage.seconds_each), time.perf_counter()
        task = stage.tasks[candidate.position] if stage.tasks else NO_TASK
        with task.running(stage.X, stage.y, stage.params, fits=model):
            try:
                params = {name: stage.copy_of(value) for name, value in stage.params.items()}
                model.fit(stage.copy_of(stage.X), *([] if stage.y is None else [stage.copy_of(stage.y)]), **params)
            except Exception:
                if self.strict:
                    raise
                outcome.fit_failure = traceback.format_exc()
        outcome.fit_time += time.perf_counter() - started
        if outcome.fit_failure is None:
            self._score(model, stage, outcome, stage.is_shared)
        outcome.estimator = model if self.keeps_estimators else None
        return outcome

    def _run_together(self, group: list[Candidate], stage: Stage) -> list[Outcome] | None:
        first, started = group[0].estimator, time.perf_counter()
        name = first.steps[-1][0] if type(first) is Pipeline else None
        params = {key.removeprefix(f"{name}__"): value for key, value in stage.params.items()}
        try:
            finals = [final_step(candidate.estimator) for candidate in group]
            models = clone(finals[0])._fit_together(finals, stage.X, stage.y, **params)
        except Exception:  # alone, each candidate meets its own error, or none
            return None
        seconds = stage.seconds_each + (time.perf_counter() - started) / len(group)
        outcomes = [Outcome(candidate.position, stage.split, seconds) for candidate in group]
        for model, outcome in zip(models, outcomes, strict=True):
            self._score(model if name is None else Pipeline([(name, model)]), stage, outcome, needs_copy=False)
        return outcomes

    def _score(self, model: Any, stage: Stage, outcome: Outcome, needs_copy: bool) -> None:
        from_raw = not self.scoring.needs_only_predictions
        if from_raw and stage.prefix:
            model = Pipeline([*stage.prefix, *model.steps])
        only_reads_y = self.scoring.only_reads_y(final_step(model))
        for part, rows in stage.scored.items():
            X, started = rows.raw_X if from_raw else rows.X, time.perf_counter()
            X = stage.copy_of(X) if needs_copy or from_raw else X
            metadata = {
                scorer: {name: stage.copy_of(value) for name, value in own.items()}
                for scorer, own in rows.metadata.items()
            }
            y = rows.y_values if only_reads_y else stage.copy_of(rows.y)
            outcome.scores[part] = self.scoring(model, X, y, metadata, self.strict)
            outcome.score_time += (time.perf_counter() - started) * (part == "test")
