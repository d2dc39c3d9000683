"""Scorers: functions of a fitted estimator, X and y, for which greater is better."""

import copy
import functools
import inspect
import traceback
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from .._core.compat.bridge import sklearn_routing, traits_of
from .._core.compat.routing import (
    REQUESTS,
    as_request,
    as_router,
    is_routing,
    named_arguments,
    record_requests,
    refuse_metadata,
    route,
)
from .._core.validation.constraints import (
    ARRAY,
    BOOL,
    CALLABLE,
    NONE,
    Constraint,
    InvalidParameterError,
    constrained,
    one_of,
)
from .._core.warn import warn
from ._classification import accuracy_score, balanced_accuracy_score
from ._clustering import adjusted_rand_score, fowlkes_mallows_score, rand_score
from ._correlation import matthews_corrcoef
from ._precision_recall import f1_score, jaccard_score, precision_score, recall_score
from ._probability import average_precision_score, log_loss, roc_auc_score
from ._regression import mean_absolute_error, mean_squared_error, r2_score, root_mean_squared_error

_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")
_HOMES_OF_METRICS = ("fastml.metrics", "sklearn.metrics._", "sklearn.metrics.cluster._", "sklearn.metrics.pairwise")


def takes_weights(function: Any) -> bool:
    if hasattr(function, "_accept_sample_weight"):  # the scorers of both libraries
        return function._accept_sample_weight()
    return "sample_weight" in inspect.signature(function).parameters


class Scorer:
    def __init__(
        self, function: Callable[..., Any], sign: int, methods: tuple[str, ...], options: dict[str, Any]
    ) -> None:
        # scikit-learn's threshold tuner and LogisticRegressionCV read these names.
        self._score_func, self._sign, self._response_method, self._kwargs = function, sign, methods, options

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None, **metadata: Any) -> Any:
        if metadata and not is_routing():
            refuse_metadata(repr(self), metadata)
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self._score(estimator, X, y_true, metadata | weights, {})

    def _score(self, estimator: Any, X: Any, y_true: Any, metadata: dict[str, Any], responses: dict[str, Any]) -> Any:
        """`responses` holds what the estimator has already said about X, by method."""
        if both := metadata.keys() & self._kwargs.keys():
            warn(f"There is an overlap of metadata and the scorer's own options: {sorted(both)}. The metadata wins.")
        method = next((name for name in self._response_method if hasattr(estimator, name)), None)
        if method is None:
            listed = ", ".join(self._response_method)
            raise AttributeError(f"{type(estimator).__name__} has none of the following attributes: {listed}.")
        if method not in responses:
            responses[method] = getattr(estimator, method)(X)
        response = responses[method]
        if method != "predict" and traits_of(estimator).kind == "classifier":
            response = self._for_positive_class(response, method, estimator.classes_)
        return self._sign * self._score_func(y_true, response, **self._kwargs | metadata)

    def _for_positive_class(self, response: Any, method: str, classes: Any) -> Any:
        if isinstance(response, list):  # one for each label
            return np.column_stack([part[:, -1] for part in response])
        if len(classes) == 1 and np.shape(response)[1:] == (1,):
            raise ValueError(f"Scores of {method} need classifier with two classes or more, not {classes}.")
        if len(classes) != 2 or np.shape(response)[1:] not in ((), (2,)):
            return response
        parameter = inspect.signature(self._score_func).parameters.get("pos_label")
        positive = self._kwargs.get("pos_label", parameter and parameter.default)
        if positive is not None and positive not in list(classes):
            raise ValueError(f"pos_label={positive!r} is not a valid label: It should be one of {classes}")
        position = 1 if positive is None else list(classes).index(positive)
        if method != "decision_function":
            return response[:, position]
        return response if position == 1 else -response

    def set_score_request(self, **aliases: bool | str | None) -> Self:
        """Say which metadata a router passes to the score function, as an estimator's `set_fit_request` does."""
        record_requests(self, "score", aliases)
        if both := aliases.keys() & self._kwargs.keys():
            warn(f"{sorted(both)} are already set as kwargs of make_scorer. Metadata will take their place.")
        return self

    def get_metadata_routing(self) -> Any:
        """What the score function asks for. Its first two arguments are the truth and the prediction."""
        unanswered = dict.fromkeys(named_arguments(self._score_func)[2:])
        return as_request(repr(self), getattr(self, REQUESTS, {"score": unanswered}))

    def _accept_sample_weight(self) -> bool:
        return takes_weights(self._score_func)

    def __repr__(self) -> str:
        parts = [getattr(self._score_func, "__name__", repr(self._score_func))] + ["greater_is_better=False"] * (
            self._sign < 0
        )
        methods = self._response_method if len(self._response_method) > 1 else self._response_method[0]
        parts += [f"{name}={value!r}" for name, value in {"response_method": methods, **self._kwargs}.items()]
        return f"make_scorer({', '.join(parts)})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A saved search holds its scorer, and saved models name only what is public."""
        options = {"response_method": self._response_method, "greater_is_better": self._sign > 0, **self._kwargs}
        requests = {name: value for name, value in vars(self).items() if name == REQUESTS}
        return functools.partial(make_scorer, **options), (self._score_func,), requests or None


class OwnScore:
    """The estimator's own `score`."""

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


class Scorers:
    """Several scorers, which share the estimator's predictions and give a dict."""

    def __init__(self, scorers: dict[str, Any], raises: bool) -> None:
        self._scorers, self._raises = scorers, raises

    def __call__(self, estimator: Any, *data: Any, **metadata: Any) -> dict[str, Any]:
        routed = metadata_by_scorer(self._scorers, metadata)
        scores, responses = dict[str, Any](), dict[str, Any]()
        for name, scorer in self._scorers.items():
            try:
                scores[name] = apply_scorer(scorer, estimator, data, routed.get(name, {}), responses)
            except Exception:
                if self._raises:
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
        return functools.partial(check_scoring, raise_exc=self._raises), (None, self._scorers)


def scorers_router(scorers: dict[str, Any]) -> Any:
    return as_router("scoring", {name: (scorer, [("score", "score")]) for name, scorer in scorers.items()})


def metadata_by_scorer(scorers: dict[str, Any], metadata: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """What each asked for. Without routing there are only weights, which go to every scorer that takes them."""
    metadata = {name: value for name, value in metadata.items() if value is not None}
    if not metadata:
        return {}
    if is_routing():
        return {name: own["score"] for name, own in route(scorers_router(scorers), "score", metadata).items()}
    refuse_metadata("A scorer", metadata.keys() - {"sample_weight"})
    return {name: metadata for name, scorer in scorers.items() if takes_weights(scorer)}


def apply_scorer(
    scorer: Any, estimator: Any, data: tuple[Any, ...], metadata: dict[str, Any], responses: dict[str, Any]
) -> Any:
    """`data` is X, and y if there is one."""
    if isinstance(scorer, Scorer):
        return scorer._score(estimator, data[0], data[1] if len(data) > 1 else None, metadata, responses)
    return scorer(estimator, *data, **metadata)


def named_scorers(estimator: Any, scoring: Any) -> dict[str, Any]:
    """From a collection of names, or a dict."""
    if not isinstance(scoring, Mapping):
        if not all(isinstance(name, str) for name in scoring) or len(set(scoring)) < len(scoring):
            raise ValueError(f"A list for scoring must hold unique names. Use a dict for callables. Got {scoring!r}.")
        scoring = {name: name for name in scoring}
    if not (scoring and all(isinstance(name, str) and name for name in scoring)):
        raise ValueError(f"scoring needs at least one scorer, and a name for each. Got {scoring!r}.")
    return {name: check_scoring(estimator, scorer) for name, scorer in scoring.items()}


@constrained(score_func=[CALLABLE], response_method=[one_of(*_METHODS), ARRAY, NONE], greater_is_better=[BOOL])
def make_scorer(
    score_func: Callable[..., Any], *, response_method: Any = "predict", greater_is_better: bool = True, **kwargs: Any
) -> Callable[..., Any]:
    """A scorer for `scoring=`, from a function of the truth and a prediction.

    Parameters
    ----------
    score_func : callable
        Called as `score_func(y_true, prediction, **kwargs)`.
    response_method : str, or a list of them, default="predict"
        The estimator's method that makes the prediction, or the first that it has of several. For two classes,
        probabilities are those of the positive class alone.
    greater_is_better : bool, default=True
        If False, the scorer gives the negative.

    Examples
    --------
    >>> make_scorer(f1_score, average="macro")
    make_scorer(f1_score, response_method='predict', average='macro')
    """
    methods = (response_method,) if isinstance(response_method, str) else tuple(response_method or ["predict"])
    return Scorer(score_func, 1 if greater_is_better else -1, methods, kwargs)


_BY_CLASS = {"precision": precision_score, "recall": recall_score, "f1": f1_score, "jaccard": jaccard_score}
_ERRORS = (mean_absolute_error, mean_squared_error, root_mean_squared_error)
_NAMED_IN_FULL = (adjusted_rand_score, fowlkes_mallows_score, matthews_corrcoef, rand_score)
_BY_NAME = {
    "accuracy": make_scorer(accuracy_score),
    "average_precision": make_scorer(average_precision_score, response_method=("decision_function", "predict_proba")),
    "balanced_accuracy": make_scorer(balanced_accuracy_score),
    "neg_log_loss": make_scorer(log_loss, response_method="predict_proba", greater_is_better=False),
    "r2": make_scorer(r2_score),
    "roc_auc": make_scorer(roc_auc_score, response_method=("decision_function", "predict_proba")),
    **{score.__name__: make_scorer(score) for score in _NAMED_IN_FULL},
    **{f"neg_{error.__name__}": make_scorer(error, greater_is_better=False) for error in _ERRORS},
    **{name: make_scorer(score, average="binary") for name, score in _BY_CLASS.items()},
    **{
        f"{name}_{average}": make_scorer(score, pos_label=None, average=average)
        for name, score in _BY_CLASS.items()
        for average in ("macro", "micro", "samples", "weighted")
    },
    **{
        f"roc_auc_{pairing}{suffix}": make_scorer(
            roc_auc_score, response_method="predict_proba", multi_class=pairing, average=average
        )
        for pairing in ("ovr", "ovo")
        for suffix, average in [("", "macro"), ("_weighted", "weighted")]
    },
}


def get_scorer_names() -> list[str]:
    """The names that `scoring=` accepts.

    Examples
    --------
    >>> get_scorer_names()[0]
    'accuracy'
    """
    return sorted(_BY_NAME)


@constrained(scoring=[Constraint("a str", lambda value: isinstance(value, str)), CALLABLE, NONE])
def get_scorer(scoring: Any) -> Any:
    """The scorer of that name. A callable is returned as it is.

    Examples
    --------
    >>> get_scorer("r2")
    make_scorer(r2_score, response_method='predict')
    """
    if isinstance(scoring, str) and scoring not in _BY_NAME:
        raise InvalidParameterError(f"{scoring!r} is not a valid scoring value. The names are {get_scorer_names()}.")
    return copy.copy(_BY_NAME[scoring]) if isinstance(scoring, str) else scoring


@constrained(allow_none=[BOOL], raise_exc=[BOOL])
def check_scoring(
    estimator: Any = None, scoring: Any = None, *, allow_none: bool = False, raise_exc: bool = True
) -> Any:
    """One scorer for a name or a callable, or for None the estimator's own `score`.

    With `allow_none`, an estimator that has no `score` gives None instead of an error. A list, tuple or set of
    names, or a dict of scorers, gives a scorer that returns a dict. Without `raise_exc`, that holds the traceback of a
    scorer that fails.

    Examples
    --------
    >>> check_scoring(scoring="accuracy")
    make_scorer(accuracy_score, response_method='predict')
    """
    if scoring is None:
        return None if allow_none and not hasattr(estimator, "score") else OwnScore(estimator)
    if isinstance(scoring, (list, tuple, set, Mapping)):
        return Scorers(named_scorers(estimator, scoring), raise_exc)
    module = getattr(scoring, "__module__", None) or ""
    if inspect.isfunction(scoring) and module.startswith(_HOMES_OF_METRICS):
        raise ValueError(f"scoring value {scoring!r} looks like it is a metric function. Wrap it in `make_scorer`.")
    return get_scorer(scoring)
