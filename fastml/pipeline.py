"""Transformers and a final estimator, fitted and used as one."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from ._composite import FITTING_METHODS, _Composite, fit_transform_calls, fit_transform_one, timed_step
from ._core.compat.available_if import available_if
from ._core.compat.bridge import Traits, traits_of
from ._core.compat.bunch import Bunch
from ._core.compat.callbacks import Task, task_of
from ._core.compat.public import publish
from ._core.compat.routing import HOW_TO_ROUTE, ByMethod, as_router, is_routing
from ._core.data.output import set_step_output
from ._core.validation.constraints import BOOL, NONE, Constraint, instance_of
from ._core.validation.fitting import check_fitted, fitting, is_fitted, restored_on_failure
from .base import clone

__all__ = ["Pipeline", "make_pipeline"]

_PREDICTING_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function", "score")


def _is_skipped(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def _final_has(*methods: str, if_skipped: bool = False) -> Callable[[Any], Any]:
    def condition(pipeline: "Pipeline") -> bool:
        final = pipeline._final
        if (if_skipped and _is_skipped(final)) or any(hasattr(final, method) for method in methods[1:]):
            return True
        return getattr("passthrough" if final is None else final, methods[0]) is not None

    return available_if(condition)


def _fit_transformer(transformer: Any, X: Any, y: Any, params: ByMethod, task: Task) -> tuple[Any, Any]:
    with task.running(X, y, fits=transformer):
        return fit_transform_one(transformer, X, y, params)


class Pipeline(_Composite):
    """Passes X through transformers in turn, and then to a final estimator, whose methods it has.

    A step's parameters are the pipeline's as `step__parameter`, in `set_params` and in `fit`. Index it by name,
    position or slice. The steps are fitted in place, and are left as they were if any of them fails.

    Parameters
    ----------
    steps : list of (str, estimator)
        "passthrough" or None skips a step.
    transform_input : list of str, default=None
        Arguments of a step's `fit`, such as a validation set, that first go through the steps before it. It needs
        metadata routing.
    memory : str or joblib.Memory, default=None
        Where to cache fitted transformers, which are then cloned first.
    verbose : bool, default=False
        Whether to print each step's time.

    Attributes
    ----------
    named_steps : Bunch
    classes_, n_features_in_, feature_names_in_
        Those of the last step, and of the first.

    Examples
    --------
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> from fastml.preprocessing import StandardScaler
    >>> model = Pipeline([("scale", StandardScaler()), ("knn", KNeighborsClassifier())])
    >>> model.set_params(knn__n_neighbors=1).fit([[0], [10]], ["near", "far"]).predict([[2]]).tolist()
    ['near']
    """

    _steps_parameter = "steps"
    _constraints = {
        "steps": [instance_of(list), instance_of(tuple)],
        "transform_input": [NONE, instance_of(list), instance_of(tuple)],
        "memory": [NONE, instance_of(str), Constraint("an object with 'cache'", lambda value: hasattr(value, "cache"))],
        "verbose": [BOOL, instance_of(int)],
    }

    def __init__(self, steps: Any, *, transform_input: Any = None, memory: Any = None, verbose: bool = False) -> None:
        self.steps = steps
        self.transform_input = transform_input
        self.memory = memory
        self.verbose = verbose

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, key: int | str | slice) -> Any:
        if isinstance(key, slice):
            if key.step not in (None, 1):
                raise ValueError("Pipeline slicing only supports a step of 1")
            return type(self)(
                self.steps[key], transform_input=self.transform_input, memory=self.memory, verbose=self.verbose
            )
        return self.named_steps[key] if isinstance(key, str) else self.steps[key][1]

    @property
    def named_steps(self) -> Bunch:
        return Bunch(self.steps)

    @property
    def _final(self) -> Any:
        try:
            return self.steps[-1][1]
        except (TypeError, IndexError, KeyError):  # `fit` says what is wrong with them
            return None

    def _active(self, with_final: bool = True) -> list[Any]:
        return [step for _, step in (self.steps if with_final else self.steps[:-1]) if not _is_skipped(step)]

    def _traits(self) -> Traits:
        if not self._named_steps():
            return Traits()
        steps = [traits_of(step) for step in self._named_steps().values() if not _is_skipped(step)] or [Traits()]
        last = Traits(transformer=True) if _is_skipped(self._final) else steps[-1]
        sparse = all(step.sparse for step in steps)
        return Traits(
            last.kind, sparse, steps[0].pairwise, multi_output=last.multi_output, transformer=last.transformer
        )

    def __sklearn_is_fitted__(self) -> bool:
        return all(map(is_fitted, self._active()[-1:]))

    @property
    def classes_(self) -> Any:
        return self._final.classes_

    @property
    def n_features_in_(self) -> int:  # type: ignore[override]
        return self._first().n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:  # type: ignore[override]
        return self._first().feature_names_in_

    def _first(self) -> Any:
        return next(iter(self._active()), None)

    def _check_steps(self) -> None:
        if not self.steps:
            raise ValueError("The pipeline is empty. Please add steps.")
        if not all(isinstance(step, (tuple, list)) and len(step) == 2 for step in self.steps):
            raise ValueError(f"The pipeline needs a list of (name, estimator) pairs as its steps. Got {self.steps!r}.")
        self._check_names_and_classes()
        for position, (name, step) in enumerate(self.steps, start=1):
            if _is_skipped(step):
                continue
            if position == len(self.steps) and not hasattr(step, "fit"):
                raise TypeError(
                    f"Last step of Pipeline should implement fit or be the string 'passthrough'. {step!r} doesn't."
                )
            if position < len(self.steps) and not (hasattr(step, "fit") and hasattr(step, "transform")):
                raise TypeError(
                    "All intermediate steps should be transformers and implement fit and transform or be the string "
                    f"'passthrough'. Step {name!r}, {step!r}, doesn't."
                )

    def _nested_steps(self) -> Iterator[Any]:
        for step in self._active():
            yield from itertools.chain([step], step._nested_steps() if isinstance(step, Pipeline) else [])

    def _count_subtasks(self) -> int:
        return len(self.steps)

    def _cached_fit(self, task: Task) -> Callable[..., tuple[Any, Any]]:
        import joblib

        memory = joblib.Memory(self.memory, verbose=0) if isinstance(self.memory, str) else self.memory
        return memory.cache(_fit_transformer, **({} if task.context is None else {"ignore": ["task"]}))

    def _with_inputs_transformed(self, own: ByMethod, fitted: list[Any], params: dict[str, Any]) -> ByMethod:
        """A step's arguments, with those that `transform_input` names put through the steps before it."""
        inputs = {name: given[name] for given in own.values() for name in self.transform_input or () if name in given}
        if not (inputs and fitted):
            return own
        before = Pipeline(fitted)
        metadata = {name: params[name] for name in before.get_metadata_routing().consumes("transform", params)}
        for name, value in inputs.items():
            parts = [before.transform(part, **metadata) for part in (value if isinstance(value, tuple) else [value])]
            inputs[name] = tuple(parts) if isinstance(value, tuple) else parts[0]
        return {method: {name: inputs.get(name, given[name]) for name in given} for method, given in own.items()}

    @fitting
    def _fit(self, method: str, X: Any, y: Any, params: dict[str, Any]) -> Any:
        """Fit the transformers, and return what the final step's method makes of their output."""
        self._check_steps()
        if self.transform_input is not None and not is_routing():
            raise ValueError(
                f"The `transform_input` parameter can only be set if metadata is routed, which {HOW_TO_ROUTE}."
            )
        routed, steps, task = self._route(method, params), list(self.steps), task_of(self)
        fit_step = _fit_transformer if self.memory is None else self._cached_fit(task)
        with restored_on_failure(self._nested_steps()):
            for position, (name, step) in enumerate(steps):
                own = self._with_inputs_transformed(routed.get(name, {}), steps[:position], params) if routed else {}
                is_final = position == len(steps) - 1
                part = task.part(f"{method.replace('_', '-')}-final-estimator" if is_final else f"fit-transform-{name}")
                with timed_step(self, f"(step {position + 1} of {len(steps)}) Processing {name}"):
                    if _is_skipped(step):
                        with part.running(X, y):
                            continue
                    if not is_final:
                        X, fitted = fit_step(step if self.memory is None else clone(step), X, y, own, part)
                        steps[position] = (name, fitted)
                    elif method == "fit_transform":
                        X = _fit_transformer(step, X, y, own, part)[0]
                    else:
                        with part.running(X, y, fits=step):
                            X = getattr(step, method)(X, y, **own.get(method, {}))
        if self.memory is not None:
            self.steps = steps
        return X

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit each step on the output of the one before."""
        self._fit("fit", X, y, params)
        return self

    @_final_has("transform", "fit_transform", if_skipped=True)
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """`fit`, returning the last step's output."""
        return self._fit("fit_transform", X, y, params)

    @_final_has("fit_predict")
    def fit_predict(self, X: Any, y: Any = None, **params: Any) -> Any:
        """`fit`, ending in the last step's `fit_predict`."""
        return self._fit("fit_predict", X, y, params)

    def _through(self, steps: Any, method: str, X: Any, routed: dict[str, ByMethod]) -> Any:
        check_fitted(self)
        for name, step in steps:
            if not _is_skipped(step):
                X = getattr(step, method)(X, **routed.get(name, {}).get(method, {}))
        return X

    def _ask_final(self, method: str, params: dict[str, Any], X: Any, *y: Any) -> Any:
        """Without routing, all the parameters are the last step's."""
        routed = {}
        if params and (is_routing() or method == "decision_function"):
            routed = self._route(method, params)
            params = routed[self.steps[-1][0]][method]
        return getattr(self._final, method)(self._through(self.steps[:-1], "transform", X, routed), *y, **params)

    @_final_has("predict")
    def predict(self, X: Any, **params: Any) -> Any:
        """The last step's `predict`, of the transformed X."""
        return self._ask_final("predict", params, X)

    @_final_has("predict_proba")
    def predict_proba(self, X: Any, **params: Any) -> Any:
        """The last step's `predict_proba`, of the transformed X."""
        return self._ask_final("predict_proba", params, X)

    @_final_has("predict_log_proba")
    def predict_log_proba(self, X: Any, **params: Any) -> Any:
        """The last step's `predict_log_proba`, of the transformed X."""
        return self._ask_final("predict_log_proba", params, X)

    @_final_has("decision_function")
    def decision_function(self, X: Any, **params: Any) -> Any:
        """The last step's `decision_function`, of the transformed X."""
        return self._ask_final("decision_function", params, X)

    @_final_has("score_samples")
    def score_samples(self, X: Any) -> Any:
        """The last step's `score_samples`, of the transformed X."""
        return self._ask_final("score_samples", {}, X)

    @_final_has("score")
    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
        """The last step's `score`, of the transformed X."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self._ask_final("score", weights | params, X, y)

    @_final_has("transform", if_skipped=True)
    def transform(self, X: Any, **params: Any) -> Any:
        """X through every step."""
        return self._through(self.steps, "transform", X, self._route("transform", params))

    @available_if(lambda self: all(hasattr(step, "inverse_transform") for step in self._active()))
    def inverse_transform(self, X: Any, **params: Any) -> Any:
        """X back through every step, from the last."""
        return self._through(reversed(self.steps), "inverse_transform", X, self._route("inverse_transform", params))

    def get_metadata_routing(self) -> Any:
        """Where metadata goes when scikit-learn's routing is on."""
        routes = {}
        for position, (name, step) in enumerate(self.steps, start=1):
            calls = [(method, method) for method in ("transform", "inverse_transform")]
            if position < len(self.steps):
                calls += fit_transform_calls(step, *FITTING_METHODS)
                calls += [(method, "transform") for method in _PREDICTING_METHODS]
            else:
                calls += fit_transform_calls(step, "fit_transform")
                calls += [(method, method) for method in ("fit", "fit_predict", *_PREDICTING_METHODS)]
            if not _is_skipped(step):
                routes[name] = (step, calls)
        return as_router(type(self).__name__, routes)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that the last step puts out."""
        for step in self._active():
            if not hasattr(step, "get_feature_names_out"):
                raise AttributeError(f"{step!r} does not provide get_feature_names_out. Try pipeline[:-1] instead.")
            input_features = step.get_feature_names_out(input_features)
        return input_features

    def set_output(self, *, transform: str | None = None) -> Self:
        """Call `set_output` on every transformer."""
        for step in self._active():
            set_step_output(step, transform)
        return self


def make_pipeline(*steps: Any, memory: Any = None, transform_input: Any = None, verbose: bool = False) -> Pipeline:
    """A `Pipeline` whose steps are named after their classes.

    Examples
    --------
    >>> from fastml.preprocessing import StandardScaler
    >>> make_pipeline(StandardScaler())
    Pipeline(steps=[('standardscaler', StandardScaler())])
    """
    named = list(zip(Pipeline._default_names(steps), steps, strict=True))
    return Pipeline(named, transform_input=transform_input, memory=memory, verbose=verbose)


publish(__name__)
