"""Running an accelerated estimator's methods on fastml, or else on scikit-learn."""

from collections.abc import Callable, Iterator
from typing import Any

from .._conversion.converter import fitted_attributes
from .._core.compat.bridge import sklearn_setting
from .._core.compat.state import snapshot
from .._core.validation.fitting import restored_on_failure
from ._evaluation import is_evaluation, random_states
from ._fallback import Refusal, repeatable, repeatable_arguments, run_with_fallback
from ._saving import SavedAsPlain
from ._sparse import in_sparse_interface
from ._state import Backend, is_fitted_name

_REFITS = ("fit", "fit_predict", "fit_transform")
_UPDATES = (*_REFITS, "partial_fit", "densify", "sparsify")


class Accelerated(SavedAsPlain):
    """What an accelerated class puts before the genuine class in its order of bases."""

    def _is_refit(self, method: str) -> bool:
        return method in _REFITS and not vars(self).get("warm_start", False)

    def _consumes_input(self, arguments: list[Any]) -> bool:
        """Return whether a call may read documents from open files, or from a stream that is too long to be kept."""
        if not (hasattr(self._genuine, "build_analyzer") or self._genuine.__name__ == "Pipeline"):
            return False
        return vars(self).get("input") == "file" or any(isinstance(argument, Iterator) for argument in arguments)

    def _run_on_fastml(self, method: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        model = None if self._is_refit(method) else self._fitted_model()
        if reason := self._obstacle() or ("" if self._is_refit(method) else self._sklearn_reason()):
            raise Refusal(reason)
        if method == "sparsify" and sklearn_setting("sparse_interface", None) == "sparray":
            raise Refusal("sparse_interface is 'sparray'")
        if method == "fit" and any(map(callable, [*args[3:], kwargs.get("monitor")])):
            raise Refusal("its monitor is given the estimator")
        model, is_new = (self._new_model(), True) if model is None else (model, False)
        if method in _UPDATES:
            result = self._update_on_fastml(snapshot(model), method, args, kwargs)
        else:
            result = getattr(model, method)(*args, **kwargs)
            if is_new and fitted_attributes(model):  # a vectoriser takes up a given vocabulary on first use
                self._adopt(model, type(self)._evaluation().wrap)
        return in_sparse_interface(result, {self._genuine.__name__, method}, [*args, *kwargs.values()])

    def _update_on_fastml(self, model: Any, method: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Fit and adopt `model`, which nothing else may hold, such as another thread or a copy of `__dict__`."""
        evaluation, given = type(self)._evaluation(), model.get_params(deep=False)
        if "estimator" in given:  # a search or AdaBoost, which shares work only among fastml's own estimators
            vars(model).update(given := evaluation.plain_arguments(given))
        result = getattr(model, method)(*args, **kwargs)
        # A pipeline replaces its list of steps.
        vars(self).update({name: new for name in self._shared_names if (new := vars(model)[name]) is not given[name]})
        self._adopt(model, evaluation.wrap)
        return self if result is model else result

    def _run_on_sklearn(self, method: str, call: Callable[[Any], Any], reason: str) -> Any:
        if method not in _UPDATES:
            if self._fastml.model is None:
                return call(self)
            self._converted()  # for the next such call too
            duplicate = snapshot(self)  # so that the model stays on fastml, also for other threads
            duplicate._hand_over(reason)
            return call(duplicate)
        with restored_on_failure([self]):
            if self._is_refit(method):
                self._forget_fit()
            self._hand_over(reason)
            earlier, before = self._fastml.attributes, set(vars(self))
            vars(self)["_fastml"] = Backend(is_running=True)
            result = call(self)
            added = filter(is_fitted_name, vars(self).keys() - before)
            vars(self)["_fastml"] = Backend(None, reason, earlier.union(added))
            return result

    def _run(self, method: str, genuine: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._fastml.is_running:
            return genuine(self, *args, **kwargs)
        consumes_input = self._consumes_input([*args, *kwargs.values()])
        if not consumes_input:
            args, kwargs = repeatable_arguments(args, kwargs)
        if "cv" in self._shared_names:
            vars(self)["cv"] = repeatable(vars(self)["cv"])
        evaluates = method in _REFITS and is_evaluation(self._genuine)
        return run_with_fallback(
            self._genuine,
            [*args, *kwargs.values()],
            lambda: self._run_on_fastml(method, args, kwargs),
            lambda reason: self._run_on_sklearn(method, lambda estimator: genuine(estimator, *args, **kwargs), reason),
            retries_users_errors=evaluates,
            generators=random_states(vars(self).values()) if evaluates else (),
            consumes_input=consumes_input,
        )
