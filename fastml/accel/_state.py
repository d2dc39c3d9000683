"""An accelerated estimator's fitted state, which is with one library at a time.

After a fit on fastml, the estimator shares the model's public arrays. An attribute that has another form in
scikit-learn, such as `tree_`, is converted when it is first read. Once the program changes what fastml's model would
not see, or reads a private attribute, the state is handed over to scikit-learn until the next fit.
"""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .._conversion.converter import RULES, Converter, copy_configuration, fitted_attributes
from .._conversion.counterparts import FASTML, SKLEARN, library_of
from .._conversion.parameters import own_option
from .._core.compat.bunch import Bunch
from .._core.compat.callbacks import CALLBACKS
from .._core.compat.representation import default_parameters
from ._edits import checksum, with_watched_trees

# Names that are no part of a fit: settings that scikit-learn stores on an estimator, and what tools probe for.
_NOT_FITTED = (
    *("_fastml", "_sklearn", "_skl_", "_metadata_request", "_parent_callback", "_callback"),
    *("__", "_estimator_type", "_repr", "_ipython"),
)
# A composite uses these only through their public methods, so they can be accelerated ones.
_HOLD_ESTIMATORS = ("best_estimator_", "best_params_", "cv_results_", "transformers_")
# An ensemble makes these when they are read. They are converted from its packed trees, with no need of fastml's form.
_MADE_ON_DEMAND = ("estimator_", "estimators_")


class Backend(NamedTuple):
    """Which library has an estimator's fitted state."""

    model: Any = None  # fastml's, or None if the state is scikit-learn's or there is none
    reason: str = ""  # why it is scikit-learn's
    attributes: frozenset[str] = frozenset()  # those that the last fit added, and the next one removes
    shared: tuple[tuple[str, Any], ...] = ()  # those that are the model's own objects, with these objects
    converted: dict[str, Any] | None = None  # the model's attributes in scikit-learn's form, once needed
    checksums: tuple[tuple[str, Any], ...] = ()  # of the attributes whose edits the model would not see
    was_only_read: bool = False  # whether fastml fitted it, and it was handed over only to be read
    is_running: bool = False  # whether one of scikit-learn's fitting methods is in progress


def is_fitted_name(name: str) -> bool:
    return (name.startswith("_") or name.endswith("_")) and not name.startswith(_NOT_FITTED)


def _needs_conversion(value: Any) -> bool:
    """Return whether a fitted attribute is or holds objects of fastml's own, such as a tree or scorers."""
    if isinstance(value, np.ndarray):
        return value.dtype == object and _needs_conversion(next(value.flat, None))
    if type(value) in (dict, list):
        return _needs_conversion(next(iter(value.values() if type(value) is dict else value), None))
    return library_of(type(value)) == FASTML and not isinstance(value, (AcceleratedState, Bunch))


class OuterConverter(Converter):
    """Converts a model, and leaves the accelerated and the user's estimators that it holds as they are."""

    def convert(self, value: Any) -> Any:
        return value if isinstance(value, AcceleratedState) else super().convert(value)

    def _keep(self, value: Any) -> Any:
        return value


class AcceleratedState:
    """Makes a fastml model's fitted attributes look like those of the genuine class."""

    _genuine: ClassVar[Any]
    _ours: ClassVar[Any]
    _shared_names: ClassVar[tuple[str, ...]]  # the parameters that both classes have
    _methods: ClassVar[dict[str, Any]]  # those that run on fastml, or None for those that fastml's stand in for
    _evaluation: ClassVar[Callable[[], Any]]  # returns a new `Evaluation`
    _fastml = Backend()

    def _obstacle(self) -> str:
        """Return why this estimator cannot run on fastml whatever its input, or nothing."""
        state, members = vars(self), vars(type(self).__bases__[0])
        if state.get(CALLBACKS):
            return "it has callbacks"
        for name, method in self._methods.items():  # fastml's methods would call each other, not the replacement
            if name in state or members.get(name) is not method:
                return f"its method {name} was replaced"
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

    def _fitted_model(self) -> Any:
        """Return the fastml model that has the fitted state, or None. An edit that it would miss ends its use."""
        backend, state = self._fastml, vars(self)
        edited = [name for name, value in backend.shared if state.get(name) is not value]  # through `__dict__`
        edited += [name for name, before in backend.checksums if checksum(state.get(name)) != before]
        if edited:
            self._hand_over(f"{edited[0]} was edited")
        return None if edited or backend.model is None else self._update_model(backend.model)

    def _unaccelerated(self) -> Any:
        """Return a plain estimator of the library that has the fitted state. It shares that state with this one."""
        if (model := self._fitted_model()) is not None:
            return model
        genuine = object.__new__(self._genuine)
        vars(genuine).update({name: value for name, value in vars(self).items() if name != "_fastml"})
        return genuine

    def _sklearn_reason(self) -> str:
        """Return why scikit-learn has this estimator's fitted state, or nothing if it has none."""
        if self._fastml.model is not None:
            return ""
        return self._fastml.reason or ("its fitted attributes were assigned" if fitted_attributes(self) else "")

    def _forget_fit(self) -> None:
        for name in vars(self).pop("_fastml", Backend()).attributes:
            vars(self).pop(name, None)

    def _adopt(self, model: Any, wrap: Callable[[Any], Any]) -> None:
        """Make a fitted fastml model this estimator's state."""
        rule, state = RULES[self._genuine.__name__], vars(self)
        vars(model).update({name: wrap(vars(model)[name]) for name in _HOLD_ESTIMATORS if name in vars(model)})
        plain = {
            name: value
            for name, value in fitted_attributes(model).items()
            if name not in rule.own_attributes and not _needs_conversion(value)
        }
        checksums = tuple((name, checksum(plain.get(name))) for name in rule.derived_attributes)
        self._forget_fit()
        state.update(plain, _fastml=Backend(model, "", frozenset(plain), tuple(plain.items()), checksums=checksums))
        # What was assigned or loaded must not hide this fit's attributes. The program's own attributes stay.
        for name in list(filter(is_fitted_name, state.keys() - plain.keys())):
            if name == "feature_names_in_" or name in self._converted():
                del state[name]

    def _take_over(self, model: Any, wrap: Callable[[Any], Any]) -> None:
        """Initialise this object from a fastml estimator, fitted or not."""
        self._genuine.__init__(self, **{name: wrap(getattr(model, name)) for name in self._shared_names})
        copy_configuration(model, self)
        if fitted_attributes(model):
            self._adopt(model, wrap)

    def _converted(self) -> dict[str, Any]:
        """Return the fitted attributes of fastml's model in scikit-learn's form, or none if there is no such model."""
        backend = self._fastml
        if backend.model is None or backend.converted is not None:
            return backend.converted or {}
        genuine = OuterConverter(FASTML, SKLEARN).convert(self._update_model(backend.model))
        converted = {name: value for name, value in vars(genuine).items() if is_fitted_name(name)}
        if self._fastml is backend:  # another thread may have moved on
            vars(self)["_fastml"] = backend._replace(converted=converted)
        return converted

    def _hand_over(self, reason: str, to_read: bool = False) -> None:
        """Move the fitted state to scikit-learn."""
        backend, state = self._fastml, vars(self)
        if backend.model is not None:
            added = {name: value for name, value in self._converted().items() if name not in state}
            state.update(added, _fastml=Backend(None, reason, backend.attributes.union(added), was_only_read=to_read))
        elif backend.was_only_read:
            state["_fastml"] = backend._replace(was_only_read=to_read)

    def _expose(self, name: str) -> None:
        """Set a public attribute in scikit-learn's form. Predictions stay with fastml, so reading changes none."""
        if name in (converted := self._converted()):
            backend, converted[name] = self._fastml, with_watched_trees(converted[name])
            checksums = (*backend.checksums, (name, checksum(vars(self).setdefault(name, converted[name]))))
            vars(self)["_fastml"] = backend._replace(attributes=backend.attributes | {name}, checksums=checksums)

    def __getattr__(self, name: str) -> Any:
        model = self._fastml.model
        if model is not None and is_fitted_name(name) and not hasattr(self._genuine, name):
            if name.startswith("_"):
                if name in self._converted() and self._fitted_model() is not None:
                    self._hand_over(f"{name} was read", to_read=True)
            elif name in _MADE_ON_DEMAND and hasattr(type(model), name):
                self._expose(name)
            elif name not in RULES[self._genuine.__name__].own_attributes and hasattr(model, name):
                if not _needs_conversion(value := getattr(model, name)):
                    return value
                self._expose(name)
        return object.__getattribute__(self, name)

    def _before_change(self, name: str, change: str) -> None:
        if is_fitted_name(name) and (name.endswith("_") or self._fastml.model is None or name in self._converted()):
            self._hand_over(f"{name} was {change}")

    def __setattr__(self, name: str, value: Any) -> None:
        self._before_change(name, "assigned")
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self._before_change(name, "deleted")
        super().__delattr__(name)

    def __dir__(self) -> Iterable[str]:
        fitted = {} if self._fastml.model is None else fitted_attributes(self._fastml.model)
        on_demand = [name for name in _MADE_ON_DEMAND if hasattr(type(self._fastml.model), name)]
        return {*super().__dir__(), *on_demand, *(name for name, value in fitted.items() if _needs_conversion(value))}
