"""Resolving a `scoring` argument into one scorer or several, and passing metadata to them."""

import functools
import inspect
import traceback
from collections.abc import Callable, Collection, Mapping
from typing import Any

from .._core.compat.bridge import sklearn_routing
from .._core.compat.routing import as_router, is_routing, refuse_metadata, route
from .._core.validation.constraints import BOOL, constrained
from ._named_scorers import get_scorer
from ._scorer import Scorer, takes_weights

AnyScorer = Callable[..., Any]  # fastml's, scikit-learn's, or the user's function of (estimator, X, y)

# A function from one of these modules takes (y_true, y_pred), so passing it as a scorer is a mistake.
_METRIC_MODULES = ("fastml.metrics", "sklearn.metrics._", "sklearn.metrics.cluster._", "sklearn.metrics.pairwise")


class PassthroughScorer:
    """A scorer that calls the estimator's `score` method."""

    def __init__(self, estimator: Any) -> None:
        if not hasattr(estimator, "score"):
            raise TypeError(
                f"If no scoring is specified, the estimator should have a 'score' method. {estimator!r} does not."
            )
        self._estimator = estimator

    def __call__(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        return estimator.score(*args, **kwargs)

    def _accept_sample_weight(self) -> bool:
        return takes_weights(self._estimator.score)

    def get_metadata_routing(self) -> Any:
        return sklearn_routing().get_routing_for_object(self._estimator)

    def __repr__(self) -> str:
        return f"{type(self._estimator).__name__}.score"

    def __reduce__(self) -> tuple[Any, ...]:
        return check_scoring, (self._estimator,)


class MultiMetricScorer:
    """A scorer that returns a dict of scores, calling each of the estimator's prediction methods at most once."""

    def __init__(self, scorers: Mapping[str, AnyScorer], raise_exc: bool) -> None:
        self._scorers, self._raise_exc = scorers, raise_exc

    def __call__(self, estimator: Any, *data: Any, **metadata: Any) -> dict[str, Any]:
        routed = metadata_by_scorer(self._scorers, metadata)
        scores, responses = dict[str, Any](), dict[str, Any]()
        for name, scorer in self._scorers.items():
            try:
                scores[name] = apply_scorer(scorer, estimator, data, routed.get(name, {}), responses)
            except Exception:
                if self._raise_exc:
                    raise
                scores[name] = traceback.format_exc()
        return scores

    def _accept_sample_weight(self) -> bool:
        return any(map(takes_weights, self._scorers.values()))

    def get_metadata_routing(self) -> Any:
        return scorers_router(self._scorers)

    def __repr__(self) -> str:
        return "MultiMetricScorer({})".format(", ".join(f'"{name}"' for name in self._scorers))

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(check_scoring, raise_exc=self._raise_exc), (None, self._scorers)


def scorers_router(scorers: Mapping[str, AnyScorer]) -> Any:
    """Return scikit-learn's metadata router over named scorers."""
    return as_router("scoring", {name: (scorer, [("score", "score")]) for name, scorer in scorers.items()})


def metadata_by_scorer(scorers: Mapping[str, AnyScorer], metadata: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Return the metadata that each scorer requested, by the scorer's name.

    Without metadata routing only `sample_weight` is allowed, and it goes to every scorer that accepts it.
    """
    metadata = {name: value for name, value in metadata.items() if value is not None}
    if not metadata:
        return {}
    if is_routing():
        return {name: part["score"] for name, part in route(scorers_router(scorers), "score", metadata).items()}
    refuse_metadata("A scorer", metadata.keys() - {"sample_weight"})
    return {name: metadata for name, scorer in scorers.items() if takes_weights(scorer)}


def apply_scorer(
    scorer: AnyScorer, estimator: Any, data: tuple[Any, ...], metadata: dict[str, Any], responses: dict[str, Any]
) -> Any:
    """Call a scorer on `data`, which is (X,) or (X, y). A `Scorer` caches its predictions in `responses`."""
    if isinstance(scorer, Scorer):
        return scorer._score(estimator, data[0], data[1] if len(data) > 1 else None, metadata, responses)
    return scorer(estimator, *data, **metadata)


def _problem_with_names(names: Collection[Any]) -> str | None:
    if not all(isinstance(name, str) for name in names):
        return "Use a dict for callables."
    if len(set(names)) < len(names):
        return "Duplicate names were found."
    return None if names else "Empty list was given."


def named_scorers(estimator: Any, scoring: Any) -> dict[str, AnyScorer]:
    """Return a scorer for each entry of a collection of names, or of a dict from names to scorers."""
    if not isinstance(scoring, Mapping):
        if problem := _problem_with_names(scoring):
            raise ValueError(f"The elements of a list for scoring must be unique strings. {problem} Got {scoring!r}.")
        scoring = {name: name for name in scoring}
    if not scoring:
        raise ValueError("An empty dict was passed as scoring, which needs at least one scorer.")
    if not all(isinstance(name, str) and name for name in scoring):
        raise ValueError(f"Non-string types or empty names are among the keys of scoring. Got {scoring!r}.")
    return {name: check_scoring(estimator, scorer) for name, scorer in scoring.items()}


@constrained(allow_none=[BOOL], raise_exc=[BOOL])
def check_scoring(
    estimator: Any = None, scoring: Any = None, *, allow_none: bool = False, raise_exc: bool = True
) -> Any:
    """Turn any valid value of a `scoring` parameter into one callable scorer.

    Use it in your own tools to accept `scoring` as searches and cross-validation do.

    Parameters
    ----------
    estimator : estimator, default=None
        The estimator that will be scored. It is needed only where its `score` method is to be used, and need not be
        fitted.
    scoring : str, callable, list, tuple, set or dict, default=None
        What to compute:

        - None: the estimator's `score` method.
        - A name from `get_scorer_names`: that scorer.
        - A callable of `(estimator, X, y)`: itself. Wrap a function of `(y_true, y_pred)` in `make_scorer` first.
        - A list, tuple or set of names, or a dict from your own names to any of the above: several scores at once.
    allow_none : bool, default=False
        If True, return None where `scoring` is None and the estimator has no `score` method. If False, that raises a
        TypeError.
    raise_exc : bool, default=True
        For several scores, whether an error in one of them is raised. If False, the text of its traceback takes the
        place of that score.

    Returns
    -------
    callable or None
        The scorer, called as `scorer(estimator, X, y)`. For several scores it returns a dict of them by name.

    See Also
    --------
    get_scorer : Look up one scorer by name.
    make_scorer : Make a scorer from a score function.

    Examples
    --------
    >>> from fastml.metrics import check_scoring
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> model = KNeighborsClassifier(n_neighbors=1).fit([[0], [10]], [0, 1])
    >>> scorer = check_scoring(model, ["accuracy", "precision"])
    >>> scorer(model, [[1], [4], [8], [9]], [0, 1, 1, 1])
    {'accuracy': 0.75, 'precision': 1.0}
    """
    if scoring is None:
        return None if allow_none and not hasattr(estimator, "score") else PassthroughScorer(estimator)
    if isinstance(scoring, (list, tuple, set, Mapping)):
        return MultiMetricScorer(named_scorers(estimator, scoring), raise_exc)
    module = getattr(scoring, "__module__", None) or ""
    if inspect.isfunction(scoring) and module.startswith(_METRIC_MODULES):
        raise ValueError(f"scoring value {scoring!r} looks like it is a metric function. Wrap it in `make_scorer`.")
    return get_scorer(scoring)
