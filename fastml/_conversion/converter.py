"""The walk over a model and all that it holds."""

import copy
from typing import Any

import numpy as np

from .._core.compat.callbacks import CALLBACKS
from .._core.compat.routing import METHODS, REQUESTS, request_of
from .._core.compat.state import snapshot
from .._core.data.output import OUTPUT_CONFIG
from .._core.validation.fitting import is_fitted
from .._core.validation.sparse import is_sparse
from . import (
    cluster,
    composition,
    decomposition,
    dummy,
    exact_boosting,
    forest,
    hierarchy,
    hist_boosting,
    linear,
    mixture,
    naive_bayes,
    neighbors,
    preprocessing,
    svm,
    text,
    tree,
)
from .counterparts import FASTML, SKLEARN, counterpart, library_of, member_of
from .parameters import constructor_arguments, own_option, own_searched_option
from .rule import Rule, refuse

RULES: dict[str, Rule] = {
    name: rule
    for family in (
        cluster,
        composition,
        decomposition,
        dummy,
        exact_boosting,
        forest,
        hierarchy,
        hist_boosting,
        linear,
        mixture,
        naive_bayes,
        neighbors,
        preprocessing,
        svm,
        text,
        tree,
    )
    for name, rule in family.RULES.items()
}
SKLEARN_REQUESTS = "_metadata_request"
_PRIVATE_CLASSES = ("Scorer", "LikelihoodRatioScorer", "PassthroughScorer", "PrecomputedSplits", "CVIterableWrapper")
# The scorers whose functions are private in both libraries, by function.
_SCORER_NAMES = {
    "positive_likelihood_ratio": "positive_likelihood_ratio",
    "negative_likelihood_ratio": "neg_negative_likelihood_ratio",
}
_PLAIN = (str, int, float, bool, type(None), np.generic)


def is_flat(value: Any) -> bool:
    """Return whether a value is a dict, list or tuple of only numbers and text. It is quick for a vocabulary too."""
    if type(value) not in (dict, list, tuple):
        return False
    return all(issubclass(kind, _PLAIN) for kind in set(map(type, value.values() if type(value) is dict else value)))


def fitted_attributes(model: Any) -> dict[str, Any]:
    """Return a model's public fitted attributes, less those that are properties."""
    return {name: value for name, value in vars(model).items() if name.endswith("_") and not name.startswith("_")}


def copy_configuration(source: Any, target: Any) -> None:
    """Copy what `set_output`, `set_callbacks` and the `set_…_request` methods store, to the other library's object."""
    state = vars(source)
    vars(target).update({name: copy.copy(state[name]) for name in (OUTPUT_CONFIG, CALLBACKS) if name in state})
    if REQUESTS in state:
        setattr(target, SKLEARN_REQUESTS, source.get_metadata_routing() if callable(source) else request_of(source))
    elif SKLEARN_REQUESTS in state:
        requests = {method: dict(getattr(state[SKLEARN_REQUESTS], method).requests) for method in METHODS}
        setattr(target, REQUESTS, {method: aliases for method, aliases in requests.items() if aliases})


class Converter:
    """Converts from one library to the other. An object that is held twice is converted once."""

    def __init__(self, source: str, target: str) -> None:
        self.source, self.target = source, target
        self.converted: dict[int, tuple[Any, Any]] = {}  # by id, with the original so that its id stays taken

    def convert_model(self, model: Any) -> Any:
        """Convert an estimator, which unlike one of its steps must belong to the target library afterwards."""
        if isinstance(model, type) or not hasattr(model, "fit"):
            raise TypeError(f"Expected an estimator, such as Ridge(). Got {model!r}.")
        result = self.convert(model)
        if library_of(type(result)) != self.target:
            other = "scikit-learn" if self.target == SKLEARN else FASTML
            raise ValueError(f"{type(model).__name__} cannot be converted, because {other} has no such class.")
        return result

    def convert(self, value: Any) -> Any:
        if isinstance(value, _PLAIN):
            return value
        if id(value) not in self.converted:
            self.converted[id(value)] = value, self._convert(value)
        return self.converted[id(value)][1]

    def _convert(self, value: Any) -> Any:
        if is_flat(value):
            return copy.copy(value)
        if type(value) in (list, tuple):
            return type(value)(map(self.convert, value))
        if type(value) is dict:
            return {key: self.convert(item) for key, item in value.items()}
        if isinstance(value, np.ndarray):
            return self._convert_array(value)
        if isinstance(value, np.random.RandomState) or is_sparse(value):
            return copy.deepcopy(value)
        if hasattr(type(value), "_unaccelerated"):
            return self.convert(value._unaccelerated())
        if hasattr(value, "__qualname__"):  # a class or a function
            return (library_of(value) == self.source and counterpart(value, self.target)) or value
        if library_of(type(value)) == self.source:
            return self._convert_instance(value)
        if library_of(type(value)) == self.target and hasattr(value, "get_params"):  # it may hold the other's steps
            return snapshot(value, **self.convert(vars(value)))
        return self._keep(value)

    def _keep(self, value: Any) -> Any:
        """Return what has no counterpart. An estimator is copied, since a pipeline fits its steps in place."""
        return copy.deepcopy(value) if hasattr(value, "fit") else value

    def _convert_array(self, array: Any) -> Any:
        result = array.copy()
        if array.dtype == object:  # such as the candidates for a step, in `cv_results_`
            items = np.ma.getdata(result).reshape(-1)
            for position, item in enumerate(items):
                items[position] = self.convert(item)
        return result

    def _convert_instance(self, source: Any) -> Any:
        name = type(source).__name__
        if name.lstrip("_") in _PRIVATE_CLASSES:
            return self._convert_private(source)
        target_class = counterpart(type(source), self.target)
        if name == "Tree":
            return tree.convert_tree(source)
        if target_class is None:
            if self.source == FASTML:
                refuse(source, "such class")
            return self._keep(source)
        target = target_class(**self.convert(constructor_arguments(source, target_class)))
        copy_configuration(source, target)
        if hasattr(source, "fit"):
            self._convert_fit(source, target, RULES[name])
        return target

    def _convert_fit(self, source: Any, target: Any, rule: Rule) -> None:
        if self.source == FASTML and (option := own_searched_option(source, target)):
            refuse(source, f"parameter {option}")
        if attributes := fitted_attributes(source):
            vars(target).update({k: self.convert(v) for k, v in attributes.items() if k not in rule.own_attributes})
            (rule.to_sklearn if self.target == SKLEARN else rule.from_sklearn)(source, target)
        elif self.source == FASTML and not is_fitted(source) and (option := own_option(source, type(target))):
            refuse(source, f"parameter {option}")

    def _convert_private(self, source: Any) -> Any:
        """Convert a scorer or a list of splits, whose classes are private in both libraries."""
        state = vars(source)
        if "_score_func" in state:
            function = source._score_func
            if library_of(function) == self.source and (name := _SCORER_NAMES.get(function.__name__)):
                scorer = member_of(self.target, "metrics", "get_scorer")(name)
            else:
                scorer = member_of(self.target, "metrics", "make_scorer")(
                    self.convert(function),
                    response_method=source._response_method,
                    greater_is_better=source._sign > 0,
                    **source._kwargs,
                )
            copy_configuration(source, scorer)
            return scorer
        if "_estimator" in state:
            return member_of(self.target, "metrics", "check_scoring")(self.convert(source._estimator))
        return state["splits" if self.source == FASTML else "cv"]
