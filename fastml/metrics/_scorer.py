"""Scorers: a score function adapted to take a fitted estimator, X and y, and signed so that greater is better."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from .._core.compat.bridge import traits_of
from .._core.compat.routing import REQUESTS, as_request, is_routing, named_arguments, record_requests, refuse_metadata
from .._core.validation.constraints import ARRAY, BOOL, CALLABLE, NONE, constrained, one_of
from .._core.warn import warn

_RESPONSE_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")


def takes_weights(function: Callable[..., Any]) -> bool:
    """Return whether a function or a scorer accepts `sample_weight`."""
    if hasattr(function, "_accept_sample_weight"):  # fastml's and scikit-learn's scorers have this method
        return function._accept_sample_weight()
    return "sample_weight" in inspect.signature(function).parameters


def first_method(estimator: Any, names: Sequence[str]) -> str:
    """Return the first of the methods that the estimator has."""
    method = next((name for name in names if hasattr(estimator, name)), None)
    if method is None:
        raise AttributeError(f"{type(estimator).__name__} has none of the following attributes: {', '.join(names)}.")
    return method


def scores_of_class(response: Any, method: str, classes: Any, positive: Any) -> Any:
    """Reduce a binary classifier's output to scores that rise with one class. None means the second."""
    if positive is not None and positive not in list(classes):
        raise ValueError(f"pos_label={positive!r} is not a valid label: It should be one of {classes}")
    position = 1 if positive is None else list(classes).index(positive)
    if method != "decision_function":
        return response[:, position]
    return response if position == 1 else -response


class Scorer:
    """A callable that scores a fitted estimator: `scorer(estimator, X, y_true)`. `make_scorer` creates one."""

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
        """Return the signed score. `responses` caches the estimator's output for X by method, across scorers."""
        if overlap := metadata.keys() & self._kwargs.keys():
            warn(f"There is an overlap of metadata and the scorer's own options: {sorted(overlap)}. The metadata wins.")
        method = first_method(estimator, self._response_method)
        if method not in responses:
            responses[method] = getattr(estimator, method)(X)
        response = responses[method]
        if method != "predict" and traits_of(estimator).kind == "classifier":
            response = self._for_positive_class(response, method, estimator.classes_)
        return self._sign * self._score_func(y_true, response, **self._kwargs | metadata)

    def _for_positive_class(self, response: Any, method: str, classes: Any) -> Any:
        """Reduce a binary or multilabel classifier's output to the scores of the positive class."""
        if isinstance(response, list):  # a multilabel classifier gives an array for each label
            return np.column_stack([part[:, -1] for part in response])
        if len(classes) == 1 and np.shape(response)[1:] == (1,):
            raise ValueError(f"Scores of {method} need classifier with two classes or more, not {classes}.")
        if len(classes) != 2 or np.shape(response)[1:] not in ((), (2,)):
            return response
        parameter = inspect.signature(self._score_func).parameters.get("pos_label")
        positive = self._kwargs.get("pos_label", parameter and parameter.default)
        return scores_of_class(response, method, classes, positive)

    def set_score_request(self, **aliases: bool | str | None) -> Self:
        """Choose which metadata a router passes to the score function. Metadata routing must be enabled.

        Parameters
        ----------
        **aliases : bool, str or None
            For each argument of the score function, such as `sample_weight`: True to receive it, False not to, a str
            to receive it from metadata of that name, or None to make passing it an error.

        Returns
        -------
        Scorer
            This scorer.
        """
        record_requests(self, "score", aliases)
        if overlap := aliases.keys() & self._kwargs.keys():
            warn(f"{sorted(overlap)} are already set as kwargs of make_scorer. Metadata will take their place.")
        return self

    def get_metadata_routing(self) -> Any:
        """Return the metadata that the score function requests.

        Returns
        -------
        MetadataRequest
            The requests, in the form that scikit-learn's router reads.
        """
        unset = dict.fromkeys(named_arguments(self._score_func)[2:])  # the first two are y_true and the prediction
        return as_request(repr(self), getattr(self, REQUESTS, {"score": unset}))

    def _accept_sample_weight(self) -> bool:
        return takes_weights(self._score_func)

    def __repr__(self) -> str:
        parts = [getattr(self._score_func, "__name__", repr(self._score_func))]
        if self._sign < 0:
            parts.append("greater_is_better=False")
        methods = self._response_method if len(self._response_method) > 1 else self._response_method[0]
        parts += [f"{name}={value!r}" for name, value in {"response_method": methods, **self._kwargs}.items()]
        return f"make_scorer({', '.join(parts)})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a call of `make_scorer`: a saved search holds its scorer, and may refer only to public names."""
        options = {"response_method": self._response_method, "greater_is_better": self._sign > 0, **self._kwargs}
        requests = {name: value for name, value in vars(self).items() if name == REQUESTS}
        return functools.partial(make_scorer, **options), (self._score_func,), requests or None


@constrained(score_func=[CALLABLE], response_method=[one_of(*_RESPONSE_METHODS), ARRAY, NONE], greater_is_better=[BOOL])
def make_scorer(
    score_func: Callable[..., Any], *, response_method: Any = "predict", greater_is_better: bool = True, **kwargs: Any
) -> Callable[..., Any]:
    """Turn a score or loss function into a scorer, for the `scoring` parameter of a search or cross-validation.

    A score function compares targets with predictions. A scorer takes a fitted estimator, X and the targets, and makes
    the predictions itself. For every scorer, greater is better.

    Parameters
    ----------
    score_func : callable
        The function to wrap. It is called as `score_func(y_true, prediction, **kwargs)`, and also with `sample_weight`
        if the scorer is given weights.
    response_method : {"predict", "predict_proba", "predict_log_proba", "decision_function"} or list, default="predict"
        The estimator's method that makes the prediction. From a list or tuple of names, the first that the estimator
        has is used. None means "predict". A binary classifier's probabilities or decision values are reduced to one
        for each row, that of the positive class: the `pos_label` of `score_func`, or else the second of `classes_`.
    greater_is_better : bool, default=True
        Pass False if `score_func` is a loss. The scorer then returns its negative.
    **kwargs : dict
        Further arguments for every call of `score_func`, such as `average="macro"`.

    Returns
    -------
    callable
        The scorer, called as `scorer(estimator, X, y_true, sample_weight=None)`. It can be pickled if `score_func` can.

    See Also
    --------
    get_scorer : Look up a ready-made scorer by name.

    Examples
    --------
    >>> from fastml.metrics import make_scorer, mean_absolute_error
    >>> from fastml.neighbors import KNeighborsRegressor
    >>> model = KNeighborsRegressor(n_neighbors=1).fit([[0], [10]], [1.0, 5.0])
    >>> scorer = make_scorer(mean_absolute_error, greater_is_better=False)
    >>> scorer(model, [[1], [9]], [2.0, 5.0])
    -0.5
    """
    methods = (response_method,) if isinstance(response_method, str) else tuple(response_method or ["predict"])
    return Scorer(score_func, 1 if greater_is_better else -1, methods, kwargs)
