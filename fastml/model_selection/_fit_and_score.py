"""Fitting and scoring candidates on one split."""

import time
import traceback
from dataclasses import dataclass, field
from typing import Any

from .._core.compat.callbacks import NO_TASK
from ..base import clone
from ..pipeline import Pipeline
from ._scoring import Scores, Scoring
from ._sharing import Candidate, SupportsSharedFit, final_step
from ._transformed_split import TransformedSplit


@dataclass
class FitResult:
    """What one candidate gave on one split."""

    position: int  # among the candidates
    split: int
    fit_time: float
    score_time: float = 0  # for the test rows alone
    scores: dict[str, Scores] = field(default_factory=dict)  # "test", and perhaps "train"
    fit_failure: str | None = None  # a traceback
    estimator: Any = None


@dataclass(frozen=True)
class FitAndScore:
    """The work that a cross-validation does on each split. It may be sent to another process."""

    scoring: Scoring
    raise_errors: bool  # instead of recording them in the results
    keep_estimators: bool = False

    def run(self, group: list[Candidate], split: TransformedSplit) -> list[FitResult]:
        """Fit and score a leaf of the `PrefixTree`: one candidate, or several that differ only in shared parameters."""
        if len(group) > 1 and (results := self._run_together(group, split)):
            return results
        return [self._run_alone(candidate, split) for candidate in group]

    def _run_alone(self, candidate: Candidate, split: TransformedSplit) -> FitResult:
        """Fit the steps of one candidate that come after the split's prefix, and score it."""
        model = clone(candidate.estimator[len(split.prefix) :] if split.prefix else candidate.estimator)
        result, started = FitResult(candidate.position, split.index, split.prefix_time), time.perf_counter()
        task = split.tasks[candidate.position] if split.tasks else NO_TASK
        with task.running(split.X, split.y, split.fit_params, fits=model):
            try:
                params = {name: split.copy_if_shared(value) for name, value in split.fit_params.items()}
                targets = [] if split.y is None else [split.copy_if_shared(split.y)]
                model.fit(split.copy_if_shared(split.X), *targets, **params)
            except Exception:
                if self.raise_errors:
                    raise
                result.fit_failure = traceback.format_exc()
        result.fit_time += time.perf_counter() - started
        if result.fit_failure is None:
            self._score(model, split, result, split.is_shared)
        result.estimator = model if self.keep_estimators else None
        return result

    def _run_together(self, group: list[Candidate], split: TransformedSplit) -> list[FitResult] | None:
        """Fit the last step once for the whole group, and score each candidate. Return None if the fit fails."""
        first, started = group[0].estimator, time.perf_counter()
        name = first.steps[-1][0] if type(first) is Pipeline else None
        params = {key.removeprefix(f"{name}__"): value for key, value in split.fit_params.items()}
        try:
            final_steps = [final_step(candidate.estimator) for candidate in group]
            shared: SupportsSharedFit = clone(final_steps[0])
            models = shared._fit_together(final_steps, split.X, split.y, **params)
        except Exception:  # the fault may lie with only some candidates, which separate fits will show
            return None
        seconds = split.prefix_time + (time.perf_counter() - started) / len(group)
        results = [FitResult(candidate.position, split.index, seconds) for candidate in group]
        for model, result in zip(models, results, strict=True):
            self._score(model if name is None else Pipeline([(name, model)]), split, result, needs_copy=False)
        return results

    def _score(self, model: Any, split: TransformedSplit, result: FitResult, needs_copy: bool) -> None:
        """Add the scores of a model, fitted after the split's prefix, to `result`."""
        needs_raw_X = not self.scoring.needs_only_predictions
        if needs_raw_X and split.prefix:
            model = Pipeline([*split.prefix, *model.steps])
        only_reads_y = self.scoring.only_reads_y(final_step(model))
        for subset, rows in split.scoring_sets.items():
            X, started = rows.raw_X if needs_raw_X else rows.X, time.perf_counter()
            X = split.copy_if_shared(X) if needs_copy or needs_raw_X else X
            metadata = {
                scorer: {name: split.copy_if_shared(value) for name, value in params.items()}
                for scorer, params in rows.metadata.items()
            }
            y = rows.y_values if only_reads_y else split.copy_if_shared(rows.y)
            result.scores[subset] = self.scoring(model, X, y, metadata, self.raise_errors)
            result.score_time += (time.perf_counter() - started) * (subset == "test")
