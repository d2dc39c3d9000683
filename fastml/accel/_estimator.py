"""Estimators that are scikit-learn's in every respect, but keep a fastml model to do their work.

An accelerated class is a subclass of the genuine one. Its fitted state is with one library at a time. After a fit on
fastml, it shares the model's public arrays. When something reads what only scikit-learn's form has, such as `tree_`,
or assigns to a fitted attribute, the model is converted, and runs on scikit-learn until the next fit.
"""

import functools
import inspect
from abc import ABCMeta
from collections.abc import Callable
from types import MethodType
from typing import Any, ClassVar, NamedTuple

from .._conversion.converter import RULES, Converter, copy_configuration, fitted_attributes
from .._conversion.counterparts import FASTML, SKLEARN, counterpart, library_of, member_of, public_module_of
from .._conversion.parameters import own_option
from .._core.compat.callbacks import needs_callback_context
from .._core.compat.representation import default_parameters
from .._core.validation.fitting import restored_on_failure
from ._evaluation import Evaluation, is_evaluation
from ._fallback import Refusal, repeatable, run_with_fallback
from ._report import REPORT

_REFITS = ("fit", "fit_predict", "fit_transform")
_UPDATES = (*_REFITS, "partial_fit", "densify", "sparsify")
# Names that are no part of a fit: settings that scikit-learn stores on an estimator, and what tools probe for.
_NOT_FITTED = (
    *("_fastml", "_sklearn", "_skl_", "_metadata_request", "_parent_callback", "_callback"),
    *("__", "_estimator_type", "_repr", "_ipython"),
)
_HELD_ESTIMATORS = ("best_estimator_", "transformers_")  # which a composite uses only through their public methods
_SAVED_EXTRAS = "_sklearn_attributes"


class Backend(NamedTuple):
    """Which library has an estimator's fitted state."""

    model: Any = None  # fastml's, or None if the state is scikit-learn's or there is none
    reason: str = ""  # why it is scikit-learn's
    attributes: frozenset[str] = frozenset()  # those that the last fit added, and the next one removes
    convertible: frozenset[str] | None = None  # those that a conversion would set, once known
    was_only_read: bool = False  # whether fastml fitted it, and it was converted only to be read
    is_running: bool = False  # whether one of scikit-learn's fitting methods is in progress


def _is_fitted_name(name: str) -> bool:
    return (name.startswith("_") or name.endswith("_")) and not name.startswith(_NOT_FITTED)


def _needs_conversion(value: Any) -> bool:
    """Return whether a fitted attribute is an object of fastml's own, such as a tree or a dict of scorers."""
    item = next(iter(value.values()), None) if type(value) is dict else value
    return library_of(type(item)) == FASTML and not isinstance(item, Accelerated)


class _OuterConverter(Converter):
    """Converts a model, and leaves the accelerated estimators that it holds as they are."""

    def convert(self, value: Any) -> Any:
        return value if isinstance(value, Accelerated) else super().convert(value)


class Accelerated:
    """The first base of an accelerated class. The second is the genuine class."""

    _genuine: ClassVar[Any]
    _ours: ClassVar[Any]
    _shared_names: ClassVar[tuple[str, ...]]  # the parameters that both classes have
    _fastml = Backend()

    def _obstacle(self) -> str:
        """Return why this estimator cannot run on fastml whatever its input, or nothing."""
        if needs_callback_context(vars(self)):
            return "it has callbacks"
        has_own = len(self._shared_names) < len(default_parameters(self._genuine))  # in another release of theirs
        option = own_option(self, self._ours) if has_own else None
        return f"fastml lacks the parameter {option}" if option else ""

    def _update_model(self, model: Any) -> Any:
        """Give a fastml model this estimator's current parameters and settings."""
        state = vars(self)
        vars(model).update({name: state[name] for name in self._shared_names})
        copy_configuration(self, model)
        return model

    def _new_model(self) -> Any:
        return self._update_model(self._ours(**{name: vars(self)[name] for name in self._shared_names}))

    def _forget_fit(self) -> None:
        for name in vars(self).pop("_fastml", Backend()).attributes:
            vars(self).pop(name, None)

    def _adopt(self, model: Any, wrap: Callable[[Any], Any]) -> None:
        """Make a fitted fastml model this estimator's state."""
        own = RULES[self._genuine.__name__].own_attributes
        found = {name: wrap(value) for name, value in fitted_attributes(model).items() if name not in own}
        vars(model).update({name: found[name] for name in _HELD_ESTIMATORS if name in found})
        plain = {name: value for name, value in found.items() if not _needs_conversion(value)}
        self._forget_fit()
        vars(self).update(plain, _fastml=Backend(model, attributes=frozenset(plain)))

    def _take_over(self, model: Any, wrap: Callable[[Any], Any]) -> None:
        """Initialise this object from a fastml estimator, fitted or not."""
        self._genuine.__init__(self, **{name: wrap(getattr(model, name)) for name in self._shared_names})
        copy_configuration(model, self)
        if fitted_attributes(model):
            self._adopt(model, wrap)

    def _converted(self) -> dict[str, Any]:
        converted = _OuterConverter(FASTML, SKLEARN).convert(self._update_model(self._fastml.model))
        return {name: value for name, value in vars(converted).items() if _is_fitted_name(name)}

    def _hand_over(self, reason: str, to_read: bool = False) -> None:
        """Move the fitted state to scikit-learn."""
        backend, state = self._fastml, vars(self)
        if backend.model is not None:
            added = {name: value for name, value in self._converted().items() if name not in state}
            state.update(added, _fastml=Backend(None, reason, backend.attributes.union(added), was_only_read=to_read))
        elif backend.was_only_read:
            state["_fastml"] = backend._replace(was_only_read=to_read)

    def _unaccelerated(self) -> Any:
        """Return a plain estimator of the library that has the fitted state. It shares that state with this one."""
        if self._fastml.model is not None:
            return self._update_model(self._fastml.model)
        genuine = object.__new__(self._genuine)
        vars(genuine).update({name: value for name, value in vars(self).items() if name != "_fastml"})
        return genuine

    def _sklearn_reason(self) -> str:
        """Return why scikit-learn has this estimator's fitted state, or nothing if it has none."""
        if self._fastml.model is not None:
            return ""
        return self._fastml.reason or ("its fitted attributes were assigned" if fitted_attributes(self) else "")

    def _run_on_fastml(self, method: str, is_refit: bool, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if reason := self._obstacle() or ("" if is_refit else self._sklearn_reason()):
            raise Refusal(reason)
        model = self._fastml.model
        model = self._new_model() if is_refit or model is None else self._update_model(model)
        if method not in _UPDATES:
            return getattr(model, method)(*args, **kwargs)
        evaluation, given = Evaluation(self._genuine, accelerated_class), model.get_params(deep=False)
        if is_evaluation(self._genuine):
            vars(model).update(given := evaluation.plain_arguments(given))
        result = getattr(model, method)(*args, **kwargs)
        # A pipeline replaces its list of steps.
        vars(self).update({name: new for name in self._shared_names if (new := vars(model)[name]) is not given[name]})
        self._adopt(model, evaluation.wrap)
        return self if result is model else result

    def _run_on_sklearn(self, call: Callable[[], Any], is_update: bool, is_refit: bool, reason: str) -> Any:
        if not is_update and self._fastml.model is None:
            return call()
        with restored_on_failure([self]):
            self._forget_fit() if is_refit else self._hand_over(reason)
            if not is_update:
                return call()
            earlier, before = self._fastml.attributes, set(vars(self))
            vars(self)["_fastml"] = Backend(is_running=True)
            result = call()
            added = filter(_is_fitted_name, vars(self).keys() - before)
            vars(self)["_fastml"] = Backend(None, reason, earlier.union(added))
            return result

    def _run(self, method: str, genuine: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._fastml.is_running:
            return genuine(self, *args, **kwargs)
        is_refit = method in _REFITS and not vars(self).get("warm_start", False)
        args = tuple(map(repeatable, args))
        if "cv" in self._shared_names:
            vars(self)["cv"] = repeatable(vars(self)["cv"])
        return run_with_fallback(
            self._genuine,
            lambda: self._run_on_fastml(method, is_refit, args, kwargs),
            functools.partial(
                self._run_on_sklearn, lambda: genuine(self, *args, **kwargs), method in _UPDATES, is_refit
            ),
            retries_users_errors=is_refit and is_evaluation(self._genuine),
        )

    def __getattr__(self, name: str) -> Any:
        backend = self._fastml
        if backend.model is not None and _is_fitted_name(name) and not hasattr(self._genuine, name):
            if name.startswith("_"):
                if backend.convertible is None:
                    backend = vars(self)["_fastml"] = backend._replace(convertible=frozenset(self._converted()))
                if name in (backend.convertible or ()):
                    self._hand_over(f"{name} was read", to_read=True)
            elif name not in RULES[self._genuine.__name__].own_attributes and hasattr(backend.model, name):
                if not _needs_conversion(value := getattr(backend.model, name)):
                    return value
                self._hand_over(f"{name} was read", to_read=True)
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if _is_fitted_name(name):
            self._hand_over(f"{name} was assigned")
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        if _is_fitted_name(name):
            self._hand_over(f"{name} was deleted")
        super().__delattr__(name)

    def _is_saved_by_sklearn(self) -> bool:
        return bool(self._sklearn_reason()) and not self._fastml.was_only_read

    def __getstate__(self) -> dict[str, Any]:
        """Return the state of the plain estimator. If that is fastml's, its format's migrations apply to it."""
        if self._is_saved_by_sklearn():
            return self._unaccelerated().__getstate__()
        if self._fastml.was_only_read:
            model = _OuterConverter(SKLEARN, FASTML).convert(self._unaccelerated())
        else:
            model = self._new_model() if self._fastml.model is None else self._unaccelerated()
        known = {"_fastml", *self._shared_names, *self._fastml.attributes}
        extras = {name: value for name, value in vars(self).items() if name not in known}
        return model.__getstate__() | {_SAVED_EXTRAS: extras}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if _SAVED_EXTRAS not in state:
            genuine = object.__new__(self._genuine)
            genuine.__setstate__(dict(state))
            fitted = frozenset(fitted_attributes(genuine))
            vars(self).update(vars(genuine), _fastml=Backend(None, "it was saved from scikit-learn", fitted))
            return
        model = object.__new__(self._ours)
        model.__setstate__({name: value for name, value in state.items() if name != _SAVED_EXTRAS})
        self._take_over(model, Evaluation(self._genuine, accelerated_class).wrap)
        vars(self).update(state[_SAVED_EXTRAS])

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        arguments = public_module_of(self._genuine), self._genuine.__name__, self._is_saved_by_sklearn()
        return member_of(FASTML, "accel", "unpickled_estimator"), arguments, self.__getstate__()


class _Method:
    """A method that runs on fastml. An instance has it exactly if it would have the genuine one."""

    def __init__(self, cls: type, name: str) -> None:
        self.descriptor, genuine = inspect.getattr_static(cls, name), getattr(cls, name)

        @functools.wraps(genuine)
        def method(estimator: Any, /, *args: Any, **kwargs: Any) -> Any:
            if isinstance(estimator, Accelerated):
                return estimator._run(name, genuine, args, kwargs)
            return genuine(estimator, *args, **kwargs)  # as in `KMeans.fit(self, X)` within a subclass

        self.method = method

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self.method
        self.descriptor.__get__(instance, owner)  # raises AttributeError for `predict_proba` of a hinge loss
        return MethodType(self.method, instance)


def _property(genuine: property, name: str) -> property:
    """Return a fitted property that is read from fastml's model, so that no conversion is needed."""

    def read(estimator: Accelerated) -> Any:
        if estimator._fastml.model is not None and hasattr(model := estimator._unaccelerated(), name):
            return Evaluation(estimator._genuine, accelerated_class).wrap(getattr(model, name))
        return genuine.__get__(estimator)

    return property(read, genuine.fset, genuine.fdel, genuine.__doc__)


class AcceleratedType(ABCMeta):
    """Makes an accelerated class stand for the genuine one in `isinstance`, comparisons and class statements."""

    _genuine: type

    def __new__(mcls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any) -> Any:
        if Accelerated in bases:
            return super().__new__(mcls, name, bases, namespace, **options)
        # A subclass may override anything, so it derives from the genuine class.
        bases = tuple(base._genuine if isinstance(base, AcceleratedType) else base for base in bases)
        subclass = type(name, bases, namespace, **options)
        REPORT.watch(subclass, f"a subclass of {' and '.join(base.__name__ for base in bases)}")
        return subclass

    def __instancecheck__(cls, instance: Any) -> bool:
        return type.__instancecheck__(cls._genuine, instance)

    def __subclasscheck__(cls, subclass: type) -> bool:
        return type.__subclasscheck__(cls._genuine, subclass)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls._genuine

    def __hash__(cls) -> int:
        return hash(cls._genuine)


@functools.cache
def accelerated_class(genuine: type) -> Any:
    """Return the accelerated subclass of one of scikit-learn's estimators that fastml also has."""
    ours = counterpart(genuine, FASTML)
    namespace = {
        "__module__": "fastml.accel",
        "__doc__": genuine.__doc__,
        "_genuine": genuine,
        "_ours": ours,
        "_shared_names": tuple(name for name in default_parameters(genuine) if name in default_parameters(ours)),
    }
    cls = AcceleratedType(genuine.__name__, (Accelerated, genuine), namespace)
    # These are set afterwards, since scikit-learn wraps the `transform` that it finds in a class's body.
    for name in dir(genuine):
        member = inspect.getattr_static(genuine, name)
        if name.startswith(("_", "set_")) or name in ("get_params", "get_metadata_routing"):
            continue
        if isinstance(member, property) and name.endswith("_"):
            setattr(cls, name, _property(member, name))
        elif inspect.isfunction(getattr(member, "fn", member)) and hasattr(ours, name):
            setattr(cls, name, _Method(genuine, name))
    return cls
