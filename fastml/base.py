"""The protocol that every estimator follows: parameters, cloning, fitted input and saved state."""

import copy
import inspect
from collections.abc import Callable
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
from ._core.config import setting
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
    """Base class of estimators, which gives them parameters, cloning, a readable `repr` and pickling.

    Subclass it to write an estimator that works in fastml's and scikit-learn's pipelines and searches. The subclass's
    `__init__` must name each parameter, with no `*args`, and store it unchanged under the same name. `fit` stores what
    it learns in attributes whose names end in an underscore, and returns the estimator.

    See Also
    --------
    ClassifierMixin : Marks a classifier and adds `score`.
    RegressorMixin : Marks a regressor and adds `score`.
    ClusterMixin : Marks a clusterer and adds `fit_predict`.
    TransformerMixin : Marks a transformer and adds `fit_transform` and `set_output`.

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
        """Return the estimator's parameters.

        Parameters
        ----------
        deep : bool, default=True
            Whether to include the parameters of estimators that it contains, such as a pipeline's steps. Their names
            have the form `step__parameter`.

        Returns
        -------
        dict
            The value of each parameter, by name.
        """
        if not deep:
            return {name: getattr(self, name) for name in default_parameters(type(self))}
        parameters = self._settable()
        for name, value in list(parameters.items()):
            if hasattr(value, "get_params") and not isinstance(value, type):
                parameters.update((f"{name}__{key}", inner) for key, inner in value.get_params().items())
        return parameters

    def _settable(self) -> dict[str, Any]:
        """Return what `set_params` can set directly, by name. A composite adds its steps."""
        return dict(self.get_params(deep=False))

    def _set_one(self, name: str, value: Any) -> None:
        setattr(self, name, value)

    def set_params(self, **params: Any) -> Self:
        """Change parameters. Their values are checked by the next `fit`.

        Parameters
        ----------
        **params : dict
            New values, under the names that `get_params` gives. `step__parameter` reaches an estimator inside this one.

        Returns
        -------
        self
            The estimator, changed in place.
        """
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

    @property
    def _repr_html_(self) -> Callable[[], str]:
        if setting("display") != "diagram":
            raise AttributeError("_repr_html_ is only defined when the setting display is 'diagram'.")
        from ._core.diagram import html_diagram

        return lambda: html_diagram(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return {"text/plain": repr(self)} | ({"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {})

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if not is_unavailable(self, name)]

    def _traits(self) -> Traits:
        return Traits()

    def _record_features(self, X: Any, n_features: int) -> None:
        """Set `n_features_in_`, and `feature_names_in_` if X is a table with names."""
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
        """Return X as `check_matrix` gives it, and record its features."""
        matrix = check_matrix(X, **options)
        self._record_features(X, matrix.shape[1])
        return matrix

    def _query_matrix(self, X: Any, **options: Any) -> Matrix:
        """Return X as `check_matrix` gives it, provided that the estimator was fitted on the same features."""
        check_fitted(self)
        self._require_feature_names(X)
        matrix = check_matrix(X, **options)
        self._require_n_features(matrix.shape[1])
        return matrix

    def _input_feature_names(self, input_features: Any) -> np.ndarray:
        """Return the names that `get_feature_names_out` starts from: those given, those fitted, or x0, x1 and so on."""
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

    def _require_consistent(self, attribute: str, is_consistent: Any) -> None:
        """Raise an error if an edit or a damaged file has left a fitted attribute inconsistent with the others."""
        if not is_consistent:
            raise ValueError(
                f"This {type(self).__name__} is damaged: {attribute} does not fit its other attributes. Fit it again."
            )

    def __sklearn_clone__(self) -> Self:
        return _clone_from_parameters(self)

    def __sklearn_tags__(self) -> Any:
        return bridge.sklearn_tags(self._traits())

    def _more_tags(self) -> dict[str, Any]:
        """Return the tags under the name by which scikit-learn reads them before 1.6."""
        return bridge.legacy_tags(self._traits())

    def _get_metadata_request(self) -> Any:
        """Return the estimator's own requests, which scikit-learn's `add_self_request` reads under this name."""
        return request_of(self)

    def get_metadata_routing(self) -> Any:
        """Return the metadata, such as `sample_weight`, that each method asks for. It needs scikit-learn.

        Pipelines and searches call this when the setting `enable_metadata_routing` is on.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
            The requests, as `set_fit_request` and the similar methods have set them.
        """
        return request_of(self)

    @available_if(supports_callbacks)
    def set_callbacks(self, *callbacks: Any) -> Self:
        """Report the progress of `fit` to callbacks, in place of any that were set before. It needs scikit-learn.

        Parameters
        ----------
        *callbacks : callback objects
            Those of `sklearn.callback`, or others that follow its protocol. Pass none to remove them all.

        Returns
        -------
        self
            The estimator, changed in place.
        """
        return bridge.sklearn_callbacks().CallbackSupportMixin.set_callbacks(self, *callbacks)

    def _count_subtasks(self) -> int:
        """Return how many subtasks a fit reports to callbacks."""
        return 0


def _inherited_traits(base: Any) -> Traits:
    return getattr(base, "_traits", Traits)()


def _inherited_tags(base: Any, role: Traits) -> Any:
    tags = base.__sklearn_tags__() if hasattr(base, "__sklearn_tags__") else bridge.sklearn_tags(Traits())
    return bridge.with_role(tags, role)


class ClassifierMixin:
    """Marks an estimator as a classifier, and gives it a `score` method that measures accuracy.

    Cross-validation stratifies its folds for a classifier. List it before `BaseEstimator` among the base classes.

    Examples
    --------
    >>> class AlwaysYes(ClassifierMixin, BaseEstimator):
    ...     def predict(self, X):
    ...         return ["yes"] * len(X)
    >>> AlwaysYes().score([[0], [1]], ["yes", "no"])
    0.5
    """

    _estimator_type = "classifier"  # for scikit-learn before 1.6

    def _traits(self) -> Traits:
        return _inherited_traits(super())._replace(kind="classifier")

    def __sklearn_tags__(self) -> Any:
        return _inherited_tags(super(), Traits("classifier"))

    def score(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of `predict` on labelled rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to predict, in any form that `predict` takes.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The true labels. With several outputs, a row is right only if all of its labels are.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. None counts all equally.

        Returns
        -------
        float
            The weighted share of rows that are predicted right, from 0 to 1.
        """
        from .metrics import accuracy_score

        return accuracy_score(y, self.predict(X), sample_weight=sample_weight)


class RegressorMixin:
    """Marks an estimator as a regressor, and gives it a `score` method that measures R².

    List it before `BaseEstimator` among the base classes.

    Examples
    --------
    >>> class FirstColumn(RegressorMixin, BaseEstimator):
    ...     def predict(self, X):
    ...         return [row[0] for row in X]
    >>> FirstColumn().score([[1], [2], [4]], [1, 2, 3])
    0.5
    """

    _estimator_type = "regressor"  # for scikit-learn before 1.6

    def _traits(self) -> Traits:
        return _inherited_traits(super())._replace(kind="regressor")

    def __sklearn_tags__(self) -> Any:
        return _inherited_tags(super(), Traits("regressor"))

    def score(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², the share of the variance of y that `predict` explains.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to predict, in any form that `predict` takes.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The true targets. Several outputs are scored one by one, and their scores averaged.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. None counts all equally.

        Returns
        -------
        float
            1 for perfect predictions, 0 for always predicting the mean of y, and negative for anything worse.
        """
        from .metrics import r2_score

        return r2_score(y, self.predict(X), sample_weight=sample_weight)


class ClusterMixin:
    """Marks an estimator as a clusterer, and gives it `fit_predict`. Its `fit` must set `labels_`.

    List it before `BaseEstimator` among the base classes.

    Examples
    --------
    >>> class BySign(ClusterMixin, BaseEstimator):
    ...     def fit(self, X, y=None):
    ...         self.labels_ = [int(row[0] > 0) for row in X]
    ...         return self
    >>> BySign().fit_predict([[-2], [3]])
    [0, 1]
    """

    _estimator_type = "clusterer"  # for scikit-learn before 1.6

    def _traits(self) -> Traits:
        return _inherited_traits(super())._replace(kind="clusterer")

    def __sklearn_tags__(self) -> Any:
        return _inherited_tags(super(), Traits("clusterer"))

    def fit_predict(self: Any, X: Any, y: Any = None, **kwargs: Any) -> np.ndarray:
        """Cluster the rows of X, and return each row's cluster.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to cluster.
        y : None
            Ignored. It is accepted so that a clusterer can end a pipeline.
        **kwargs : dict
            Passed on to `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The fitted `labels_`.
        """
        return self.fit(X, **kwargs).labels_


class TransformerMixin:
    """Marks an estimator as a transformer, and gives it `fit_transform` and `set_output`.

    `set_output` exists only if the class has `get_feature_names_out`. List it before `BaseEstimator` among the base
    classes.

    Examples
    --------
    >>> class Centre(TransformerMixin, BaseEstimator):
    ...     def fit(self, X, y=None):
    ...         self.mean_ = np.mean(X, axis=0)
    ...         return self
    ...     def transform(self, X):
    ...         return X - self.mean_
    >>> Centre().fit_transform([[1.0], [3.0]]).ravel()
    array([-1.,  1.])
    """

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
        """Fit the transformer on X, and return X transformed.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The rows to learn from and to transform, in any form that `fit` takes.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            Targets, passed on to `fit`. Most transformers ignore them.
        **fit_params : dict
            Passed on to `fit`, such as `sample_weight`.

        Returns
        -------
        ndarray, table or sparse matrix of shape (n_samples, n_features_out)
            What `transform` returns for X.
        """
        if fit_params and is_routing() and (unrouted := request_of(self).consumes("transform", fit_params)):
            warn(
                f"{type(self).__name__} has a `transform` method which consumes metadata, but this `fit_transform` "
                f"gives {sorted(unrouted)} only to `fit`. Write one that passes them on."
            )
        return (self.fit(X, **fit_params) if y is None else self.fit(X, y, **fit_params)).transform(X)

    @available_if(lambda self: hasattr(self, "get_feature_names_out"))
    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the container that `transform` and `fit_transform` return.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, default=None
            "default" is the transformer's own output, usually an array. "pandas" and "polars" are frames whose columns
            are named by `get_feature_names_out`. None leaves the choice as it is. It overrides the global setting
            `transform_output`.

        Returns
        -------
        self
            The transformer, changed in place.
        """
        return self._choose_container(transform)

    def _choose_container(self, transform: str | None) -> Self:
        choices = {"transform": [one_of("default", "pandas", "polars"), NONE]}
        check_parameters("set_output", choices, {"transform": transform})
        if transform is not None:
            setattr(self, OUTPUT_CONFIG, {"transform": transform})
        return self


class OneToOneFeatureMixin:
    """Gives `get_feature_names_out` to a transformer whose output has the same columns as its input.

    Its `fit` must set `n_features_in_`. List it before `BaseEstimator` among the base classes.

    Examples
    --------
    >>> class Doubler(OneToOneFeatureMixin, BaseEstimator):
    ...     def fit(self, X, y=None):
    ...         self.n_features_in_ = len(X[0])
    ...         return self
    >>> Doubler().fit([[1, 2]]).get_feature_names_out()
    array(['x0', 'x1'], dtype=object)
    """

    def get_feature_names_out(self: Any, input_features: Any = None) -> np.ndarray:
        """Return the names of the output's columns, which are those of the input.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the input's columns. They must equal `feature_names_in_` if the fit recorded that. None means
            `feature_names_in_`, or else "x0", "x1" and so on.

        Returns
        -------
        ndarray of shape (n_features_in_,)
            The names, as strings in an array of objects.
        """
        return BaseEstimator._input_feature_names(self, input_features)


def clone(estimator: Any, *, safe: bool = True) -> Any:
    """Return a new, unfitted estimator with copies of the same parameters.

    Estimators among the parameters are cloned too. The choice of `set_output`, metadata requests and callbacks carry
    over. A `RandomState` is copied, so the clone draws the same numbers as the original would.

    Parameters
    ----------
    estimator : estimator, or a list, tuple, set or dict of them
        An estimator from fastml or scikit-learn, or any object with `get_params`.
    safe : bool, default=True
        If False, anything that is not an estimator is deep-copied instead of refused.

    Returns
    -------
    estimator
        The copy, or a container of the same type that holds the copies.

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
    duplicate = type(estimator)(**parameters)
    for name, value in duplicate.get_params(deep=False).items():
        if value is not parameters[name]:
            raise RuntimeError(f"Cannot clone object {estimator!r}: its constructor changes the parameter {name}.")
    if hasattr(estimator, OUTPUT_CONFIG):
        setattr(duplicate, OUTPUT_CONFIG, dict(getattr(estimator, OUTPUT_CONFIG)))
    for name in (REQUESTS, CALLBACKS):
        if hasattr(estimator, name):
            setattr(duplicate, name, getattr(estimator, name))
    return duplicate


def is_classifier(estimator: Any) -> bool:
    """Return whether an estimator is a classifier, which predicts classes.

    Parameters
    ----------
    estimator : estimator
        An estimator from fastml or scikit-learn. A pipeline or a search answers for the estimator that predicts.

    Returns
    -------
    bool
        True for a classifier, fitted or not.

    Examples
    --------
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> is_classifier(KNeighborsClassifier())
    True
    """
    return bridge.traits_of(estimator).kind == "classifier"


def is_regressor(estimator: Any) -> bool:
    """Return whether an estimator is a regressor, which predicts numbers.

    Parameters
    ----------
    estimator : estimator
        An estimator from fastml or scikit-learn. A pipeline or a search answers for the estimator that predicts.

    Returns
    -------
    bool
        True for a regressor, fitted or not.

    Examples
    --------
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> is_regressor(KNeighborsClassifier())
    False
    """
    return bridge.traits_of(estimator).kind == "regressor"


publish(__name__)
