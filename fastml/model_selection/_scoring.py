"""One or several scorers, applied to a fitted candidate."""

import traceback
from collections.abc import Mapping
from typing import Any, NamedTuple

from .._core.validation.constraints import is_real
from .._core.warn import warn
from ..base import ClassifierMixin, RegressorMixin
from ..metrics import check_scoring
from ..metrics._scorer import Scorer, takes_weights
from ..metrics._scoring import PassthroughScorer, apply_scorer, named_scorers

SINGLE_SCORE = ""  # the key of the score when `scoring` names just one


class Scores(NamedTuple):
    values: dict[str, float]  # by name, without those that failed
    failures: list[str]  # tracebacks


class Scoring:
    """The scorers that a `scoring` argument stands for, by name."""

    def __init__(self, estimator: Any, scoring: Any) -> None:
        is_multimetric = isinstance(scoring, (list, tuple, set, Mapping))
        self.scorers = (
            named_scorers(estimator, scoring) if is_multimetric else {SINGLE_SCORE: check_scoring(estimator, scoring)}
        )
        # fastml's scorers only ask for predictions. Any other may inspect the estimator, or the untransformed X.
        self.needs_only_predictions = all(
            isinstance(scorer, (Scorer, PassthroughScorer)) for scorer in self.scorers.values()
        )

    def only_reads_y(self, final: Any) -> bool:
        """Return whether y reaches only fastml's metrics, which never modify it and use nothing but its values."""
        return all(
            getattr(type(final), "score", None) in (ClassifierMixin.score, RegressorMixin.score)
            if isinstance(scorer, PassthroughScorer)
            else isinstance(scorer, Scorer) and getattr(scorer._score_func, "__module__", None) == "fastml.metrics"
            for scorer in self.scorers.values()
        )

    def warn_if_weights_unsupported(self) -> None:
        for name, scorer in self.scorers.items():
            if not takes_weights(scorer):
                description = f"{name}={scorer}" if name else scorer
                warn(
                    f"The scoring {description} does not support sample_weight, so the fits are weighted and it is not."
                )

    def __call__(
        self, estimator: Any, X: Any, y: Any, metadata: dict[str, dict[str, Any]], raise_errors: bool
    ) -> Scores:
        """Apply every scorer, computing each kind of prediction once. `metadata` holds each scorer's arguments."""
        scores, responses = Scores({}, []), dict[str, Any]()
        for name, scorer in self.scorers.items():
            try:
                result = apply_scorer(
                    scorer, estimator, (X,) if y is None else (X, y), metadata.get(name, {}), responses
                )
            except Exception:
                if raise_errors:
                    raise
                scores.failures.append(traceback.format_exc())
                continue
            for key, value in result.items() if name == SINGLE_SCORE and isinstance(result, dict) else [(name, result)]:
                if not is_real(value) and getattr(value, "shape", None) not in ((), (1,)):
                    raise ValueError(f"scoring must return a number, got {value!r} instead. (scorer={key or scorer})")
                scores.values[key] = float(value.item() if hasattr(value, "item") else value)
        return scores
