"""The protocol that every estimator follows: parameters, cloning, fitted input and saved state."""

import copy
import inspect
from typing import Any, ClassVar, Self

import numpy as np

from ._core.compat import bridge
from ._core.compat.available_if import available_if, is_unavailable
from ._core.compat.bridge import Traits
from ._core.compat.callbacks import CALLBACKS
from ._core.compat.public import publish
from ._core.compat.representation import default_parameters, format_value
from ._core.compat.routing import REQUESTS, is_routing, request_of, request_setter
from ._core.compat.state import SavedState
from ._core.data.output import OUTPUT_CONFIG, wrap_output
from ._core.validation.arrays import Matrix, check_matrix
from ._core.validation.constraints import NONE, Constraints, check_parameters, one_of
from ._core.validation.fitting import check_fitted, supports_callbacks
from ._core.validation.tables import check_column_names, column_names
from ._core.warn import warn

__all__ = [
    "BaseEstimator",
    "ClassifierMixin",
    "ClusterMixin",
    "OneToOneFeatureMixin",
    "RegressorMixin",
    "TransformerMixin",
    "clone",
    "is_classifier",
    "is_regressor",
]

_IMMUTABLE = frozenset([str, int, float, bool, type(None)])


class BaseEstimator(SavedState):
    """Base class of estimators. A subclass's `__init__` stores each argument, unchanged, under its own name.

    Examples
    --------
    >>> class Shrinker(BaseEstimator):
    ...     def __init__(self, factor=1.0):
    ...         self.factor = factor
    >>> Shrinker().set_params(factor=0.5)
    Shrinker(factor=0.5)
    """

    _constraints: ClassVar[Constraints] = {}

    n_features_in_: int
    feature_names_in_: np.ndarray

    set_fit_request = request_setter("fit")
    set_partial_fit_request = request_setter("partial_fit")
    set_predict_request = request_setter("predict")
    set_predict_proba_request = request_setter("predict_proba")
    set_predict_log_proba_request = request_setter("predict_log_proba")
    set_decision_function_request = request_setter("decision_function")
    set_score_request = request_setter("score")
    set_transform_request = request_setter("transform")
    set_inverse_transform_request = request_setter("inverse_transform")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name and, if `deep`, those of estimators among them as `name__parameter`."""
        if not deep:
            return {name: getattr(self, name) for name in default_parameters(type(self))}
        parameters = self._settable()
        for name, value in list(parameters.items()):
            if hasattr(value, "get_params") and not isinstance(value, type):
                parameters.update((f"{name}__{key}", inner) for key, inner in value.get_params().items())
        return parameters

    def _settable(self) -> dict[str, Any]:
        return dict(self.get_params(deep=False))

    def _set_one(self, name: str, value: Any) -> None:
        setattr(self, name, value)

    def set_params(self, **params: Any) -> Self:
        """Set parameters by the names that `get_params` gives, and return the estimator."""
        own = self._settable()
        nested: dict[str, dict[str, Any]] = {}
        for key, value in params.items():
            name, separator, rest = key.partition("__")
            if name not in own:
                valid = sorted(self.get_params(deep=False))
                steps = [step for step in own if step not in valid]
                raise ValueError(
                    f"Invalid parameter {name!r} for estimator {self!r}. Valid parameters are: {valid}."
                    + (f" Its steps are {steps}." if steps else "")
                )
            if separator:
                nested.setdefault(name, {})[rest] = value
            else:
                own[name] = value
        for name, inner in nested.items():
            if not hasattr(own[name], "set_params"):
                raise ValueError(f"Invalid parameter '{name}__{min(inner)}': {name} is {own[name]!r}, no estimator.")
            own[name].set_params(**inner)
        for name in params.keys() & own.keys():
            self._set_one(name, own[name])
        return self

    def __repr__(self) -> str:
        return format_value(self)

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if not is_unavailable(self, name)]

    def _traits(self) -> Traits:
        return Traits()

    def _record_features(self, X: Any, n_features: int) -> None:
        names = column_names(X)
        self.n_features_in_ = n_features
        if names is None:
            vars(self).pop("feature_names_in_", None)
        else:
            self.feature_names_in_ = names

    def _require_n_features(self, n_features: int) -> None:
        if n_features != vars(self).get("n_features_in_", n_features):
            raise ValueError(
                f"X has {n_features} features, but {type(self).__name__} is expecting {self.n_features_in_} features "
                "as input."
            )

    def _require_feature_names(self, X: Any) -> None:
        check_column_names(type(self).__name__, vars(self).get("feature_names_in_"), column_names(X))

    def _training_matrix(self, X: Any, **options: Any) -> Matrix:
        """X as `check_matrix` gives it. Its columns are remembered."""
        matrix = check_matrix(X, **options)
        self._record_features(X, matrix.shape[1])
        return matrix

    def _query_matrix(self, X: Any, **options: Any) -> Matrix:
        """X as `check_matrix` gives it, provided that the estimator was fitted on the same columns."""
        check_fitted(self)
        self._require_feature_names(X)
        matrix = check_matrix(X, **options)
        self._require_n_features(matrix.shape[1])
        return matrix

    def _input_feature_names(self, input_features: Any) -> np.ndarray:
        """The names that `get_feature_names_out` starts from: those given, those fitted, or x0, x1 and so on."""
        check_fitted(self)
        fitted = vars(self).get("feature_names_in_")
        if input_features is None:
            return np.array([f"x{i}" for i in range(self.n_features_in_)] if fitted is None else fitted, dtype=object)
        names = np.array(input_features, dtype=object)
        if fitted is not None and not np.array_equal(fitted, names):
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(names) != vars(self).get("n_features_in_", len(names)):
            raise ValueError(
                f"input_features should have length equal to number of features ({self.n_features_in_}), "
                f"got {len(names)}"
            )
        return names

    def _require_consistent(self, attribute: str, fits: Any) -> None:
        """Refuse a fitted attribute that an edit or a damaged file has put at odds with the others."""
        if not fits:
            raise ValueError(
                f"This {type(self).__name__} is damaged: {attribute} does not fit its other attributes. Fit it again."
            )

    def __sklearn_clone__(self) -> Self:
        return _clone_from_parameters(self)

    def __sklearn_tags__(self) -> Any:
        return bridge.sklearn_tags(self._traits())

    def get_metadata_routing(self) -> Any:
        """What each method asks for, when scikit-learn's metadata routing is on."""
        return request_of(self)

    @available_if(supports_callbacks)
    def set_callbacks(self, *callbacks: Any) -> Self:
        """Have `fit` report to callbacks, such as those of `sklearn.callback`, in place of any earlier ones."""
        return bridge.sklearn_callbacks().CallbackSupportMixin.set_callbacks(self, *callbacks)

    def _count_subtasks(self) -> int:
        return 0


def _inherited_traits(base: Any) -> Traits:
    return getattr(base, "_traits", Traits)()


def _inherited_tags(base: Any, role: Traits) -> Any:
    tags = base.__sklearn_tags__() if hasattr(base, "__sklearn_tags__") else bridge.sklearn_tags(Traits())
    return bridge.with_role(tags, role)


class ClassifierMixin:
    """Marks a classifier and gives it `score`. It goes before `BaseEstimator` among the bases."""

    def _traits(self) -> Traits:
        return _inherited_traits(super())._replace(kind="classifier")

    def __sklearn_tags__(self) -> Any:
        return _inherited_tags(super(), Traits("classifier"))

    def score(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose labels `predict` gets right."""
        from .metrics import accuracy_score

        return accuracy_score(y, self.predict(X), sample_weight=sample_weight)


class RegressorMixin:
    """Marks a regressor and gives it `score`. It goes before `BaseEstimator` among the bases."""

    def _traits(self) -> Traits:
        return _inherited_traits(super())._replace(kind="regressor")

    def __sklearn_tags__(self) -> Any:
        return _inherited_tags(super(), Traits("regressor"))

    def score(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², the share of the variance of y that `predict` explains."""
        from .metrics import r2_score

        return r2_score(y, self.predict(X), sample_weight=sample_weight)


class ClusterMixin:
    """Marks a clusterer and gives it `fit_predict`. It goes before `BaseEstimator` among the bases."""

    def _traits(self) -> Traits:
        return _inherited_traits(super())._replace(kind="clusterer")

    def __sklearn_tags__(self) -> Any:
        return _inherited_tags(super(), Traits("clusterer"))

    def fit_predict(self: Any, X: Any, y: Any = None, **kwargs: Any) -> np.ndarray:
        """`fit`, returning `labels_`."""
        return self.fit(X, **kwargs).labels_


class TransformerMixin:
    """Marks a transformer and gives it `fit_transform` and `set_output`. It goes before `BaseEstimator`."""

    def __init_subclass__(cls, auto_wrap_output_keys: tuple[str] | None = ("transform",), **options: Any) -> None:
        super().__init_subclass__(**options)
        for name in ("transform", "fit_transform") if auto_wrap_output_keys else ():
            method = vars(cls).get(name)
            if inspect.isfunction(method) and method.__code__.co_varnames[1:2] != ("y",):
                setattr(cls, name, wrap_output(method))

    def _traits(self) -> Traits:
        return _inherited_traits(super())._replace(transformer=True)

    def __sklearn_tags__(self) -> Any:
        return _inherited_tags(super(), Traits(transformer=True))

    def fit_transform(self: Any, X: Any, y: Any = None, **fit_params: Any) -> Any:
        """`fit`, and then `transform` of the same X."""
        if fit_params and is_routing() and (lost := request_of(self).consumes("transform", fit_params)):
            warn(
                f"{type(self).__name__} has a `transform` method which consumes metadata, but this `fit_transform` "
                f"gives {sorted(lost)} only to `fit`. Write one that passes them on."
            )
        return (self.fit(X, **fit_params) if y is None else self.fit(X, y, **fit_params)).transform(X)

    @available_if(lambda self: hasattr(self, "get_feature_names_out"))
    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what `transform` returns: "default", "pandas" or "polars". None changes nothing."""
        return self._choose_container(transform)

    def _choose_container(self, transform: str | None) -> Self:
        choices = {"transform": [one_of("default", "pandas", "polars"), NONE]}
        check_parameters("set_output", choices, {"transform": transform})
        if transform is not None:
            setattr(self, OUTPUT_CONFIG, {"transform": transform})
        return self


class OneToOneFeatureMixin:
    """Gives `get_feature_names_out` to a transformer that keeps its columns. It goes before `BaseEstimator`."""

    def get_feature_names_out(self: Any, input_features: Any = None) -> np.ndarray:
        """The input's column names, unchanged."""
        return BaseEstimator._input_feature_names(self, input_features)


def clone(estimator: Any, *, safe: bool = True) -> Any:
    """An unfitted estimator with copies of the same parameters.

    Parameters
    ----------
    estimator : estimator, or a list, tuple, set or dict of them
        From fastml or scikit-learn.
    safe : bool, default=True
        If False, anything that is no estimator is deep-copied instead of refused.

    Examples
    --------
    >>> from fastml.neighbors import NearestNeighbors
    >>> clone(NearestNeighbors(n_neighbors=1).fit([[0]]))
    NearestNeighbors(n_neighbors=1)
    """
    if not safe and type(estimator) in _IMMUTABLE:
        return estimator
    if type(estimator) is dict:
        return {key: clone(value, safe=safe) for key, value in estimator.items()}
    if type(estimator) in (list, tuple, set, frozenset):
        return type(estimator)(clone(item, safe=safe) for item in estimator)
    if not isinstance(estimator, type):
        if hasattr(estimator, "__sklearn_clone__"):
            return estimator.__sklearn_clone__()
        if hasattr(estimator, "get_params"):
            return _clone_from_parameters(estimator)
    if not safe:
        return copy.deepcopy(estimator)
    if isinstance(estimator, type):
        raise TypeError(
            f"Cannot clone the class {estimator.__name__}. You should provide an instance of scikit-learn estimator "
            f"or of fastml's, such as {estimator.__name__}()."
        )
    raise TypeError(f"Cannot clone object {estimator!r}: it has no 'get_params' method.")


def _clone_from_parameters(estimator: Any) -> Any:
    parameters = clone(estimator.get_params(deep=False), safe=False)
    twin = type(estimator)(**parameters)
    for name, value in twin.get_params(deep=False).items():
        if value is not parameters[name]:
            raise RuntimeError(f"Cannot clone object {estimator!r}: its constructor changes the parameter {name}.")
    if hasattr(estimator, OUTPUT_CONFIG):
        setattr(twin, OUTPUT_CONFIG, dict(getattr(estimator, OUTPUT_CONFIG)))
    for name in (REQUESTS, CALLBACKS):
        if hasattr(estimator, name):
            setattr(twin, name, getattr(estimator, name))
    return twin


def is_classifier(estimator: Any) -> bool:
    """Whether an estimator, from fastml or scikit-learn, predicts classes.

    Examples
    --------
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> is_classifier(KNeighborsClassifier())
    True
    """
    return bridge.traits_of(estimator).kind == "classifier"


def is_regressor(estimator: Any) -> bool:
    """Whether an estimator, from fastml or scikit-learn, predicts numbers.

    Examples
    --------
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> is_regressor(KNeighborsClassifier())
    False
    """
    return bridge.traits_of(estimator).kind == "regressor"


publish(__name__)
