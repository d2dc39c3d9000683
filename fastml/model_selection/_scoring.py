"""One or several scorers, applied to a fitted candidate."""

import traceback
from collections.abc import Mapping
from typing import Any, NamedTuple

from .._core.constraints import is_real
from .._core.warn import warn
from ..metrics import check_scoring
from ..metrics._scorers import OwnScore, Scorer, takes_weights

ONLY = ""  # the name of a score that is not one of several


class Scores(NamedTuple):
    values: dict[str, float]  # those that failed are left out
    failures: list[str]


class Scoring:
    def __init__(self, estimator: Any, scoring: Any) -> None:
        if isinstance(scoring, (list, tuple, set)):
            if not all(isinstance(name, str) for name in scoring) or len(set(scoring)) < len(scoring):
                raise ValueError(
                    f"A list for scoring must hold unique names. Use a dict for callables. Got {scoring!r}."
                )
            scoring = {name: name for name in scoring}
        if isinstance(scoring, Mapping) and not (scoring and all(isinstance(name, str) and name for name in scoring)):
            raise ValueError(f"scoring needs at least one scorer, and a name for each. Got {scoring!r}.")
        named = scoring if isinstance(scoring, Mapping) else {ONLY: scoring}
        self.scorers = {name: check_scoring(estimator, scorer) for name, scorer in named.items()}
        # Ours only ask for predictions. Any other may look into the estimator, or at the raw X.
        self.needs_only_predictions = all(isinstance(scorer, (Scorer, OwnScore)) for scorer in self.scorers.values())

    def warn_of_unweighted(self) -> None:
        for name, scorer in self.scorers.items():
            if not takes_weights(scorer):
                shown = f"{name}={scorer}" if name else scorer
                warn(f"The scoring {shown} does not support sample_weight, so the fits are weighted and it is not.")

    def __call__(self, estimator: Any, X: Any, y: Any, weights: Any, strict: bool) -> Scores:
        scores, responses = Scores({}, []), dict[str, Any]()
        for name, scorer in self.scorers.items():
            own_weights = weights if weights is not None and takes_weights(scorer) else None
            try:
                if isinstance(scorer, Scorer):
                    result = scorer._score(estimator, X, y, own_weights, responses)
                else:
                    extra = {} if own_weights is None else {"sample_weight": own_weights}
                    result = scorer(estimator, X, **extra) if y is None else scorer(estimator, X, y, **extra)
            except Exception:
                if strict:
                    raise
                scores.failures.append(traceback.format_exc())
                continue
            for key, value in result.items() if name == ONLY and isinstance(result, dict) else [(name, result)]:
                if not is_real(value) and getattr(value, "shape", None) not in ((), (1,)):
                    raise ValueError(f"scoring must return a number, got {value!r} instead. (scorer={key or scorer})")
                scores.values[key] = float(value.item() if hasattr(value, "item") else value)
        return scores
