"""Transformers and a final estimator, fitted and used as one."""

from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np

from .._composite import (
    FITTING_METHODS,
    BaseComposite,
    fit_transform_calls,
    fit_transform_one,
    is_passthrough,
    timed_step,
)
from .._core.compat.available_if import available_if
from .._core.compat.bridge import Traits, traits_of
from .._core.compat.bunch import Bunch
from .._core.compat.callbacks import Task, task_of
from .._core.compat.routing import HOW_TO_ROUTE, ByMethod, as_router, is_routing
from .._core.config import shared_output_setting
from .._core.data.output import set_step_output
from .._core.validation.constraints import BOOL, MEMORY, NONE, instance_of
from .._core.validation.fitting import check_fitted, fitting, is_fitted, restored_on_failure
from ..base import clone

_PREDICTING_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function", "score")


def _available_if_final_has(*methods: str, or_passthrough: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator for a method that a pipeline has only if its last step has one of `methods`."""

    def condition(pipeline: "Pipeline") -> bool:
        final = pipeline._final_estimator
        if (or_passthrough and is_passthrough(final)) or any(hasattr(final, method) for method in methods[1:]):
            return True
        # An AttributeError from here tells the user which step lacks the method.
        return getattr("passthrough" if final is None else final, methods[0]) is not None

    return available_if(condition)


def _fit_transformer(transformer: Any, X: Any, y: Any, params: ByMethod, task: Task) -> tuple[Any, Any]:
    with task.running(X, y, fits=transformer):
        return fit_transform_one(transformer, X, y, params)


class Pipeline(BaseComposite):
    """A chain of transformers and a final estimator that is fitted and used as one estimator.

    X goes through each transformer in turn, and then to the last step, whose methods the pipeline offers: `predict`
    for a classifier or regressor, `transform` for a transformer. Use a pipeline so that new data is prepared exactly as
    the training data was, and so that cross-validation fits the preparation on the training rows alone.

    A step's parameters are named `step__parameter` in `set_params` and in a search, and so are its arguments in `fit`.
    Indexing by a name or a position gives a step, and a slice gives a pipeline of the same step objects.

    Parameters
    ----------
    steps : list of (str, estimator)
        The steps in order, from fastml or any library with the same interface. Each needs `fit`, and all but the last
        need `transform`. "passthrough" or None skips a step. Names must be unique and must not contain "__".
    transform_input : list of str, default=None
        The names of arguments to `fit`, such as a validation set, that are transformed by the earlier steps before
        they reach the step that requests them. Each item of a tuple is transformed separately. It needs
        scikit-learn's metadata routing.
    memory : str or joblib.Memory, default=None
        A folder or a cache in which to keep fitted transformers, so that fitting one again with the same parameters
        and data only loads it. The last step is never cached. With a cache, the transformers are cloned before they
        are fitted, so inspect them through `named_steps`.
    verbose : bool, default=False
        Whether to print how long each step takes to fit.

    Attributes
    ----------
    named_steps : Bunch
        The steps by name, as keys and as attributes.
    classes_ : ndarray of shape (n_classes,)
        The class labels of the last step, if it is a classifier.
    n_features_in_ : int
        The number of columns that the first step was fitted on.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns, if the first step recorded them.

    See Also
    --------
    FeatureUnion : Applies transformers side by side.
    make_pipeline : Builds a pipeline and names its steps automatically.
    fastml.compose.ColumnTransformer : Applies different transformers to different columns.
    fastml.model_selection.GridSearchCV : Tunes the parameters of all steps together.

    Notes
    -----
    Without `memory`, the steps are fitted in place, not cloned. Unlike in scikit-learn, a `fit` that fails leaves every
    step as it was.

    The pipeline passes data on without converting it, so it takes sparse matrices, dataframes, memory-mapped files and
    Dask collections whenever its steps do.

    Examples
    --------
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> from fastml.preprocessing import StandardScaler
    >>> model = Pipeline([("scale", StandardScaler()), ("knn", KNeighborsClassifier())])
    >>> model.set_params(knn__n_neighbors=1).fit([[0], [10]], ["near", "far"]).predict([[2]]).tolist()
    ['near']
    >>> model["scale"].mean_
    array([5.])
    >>> model[:-1].transform([[10]])
    array([[1.]])
    """

    _steps_parameter = "steps"
    _constraints = {
        "steps": [instance_of(list), instance_of(tuple)],
        "transform_input": [NONE, instance_of(list), instance_of(tuple)],
        "memory": MEMORY,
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
        """The steps by name, as a `Bunch` whose keys are also attributes."""
        return Bunch(self.steps)

    @property
    def _final_estimator(self) -> Any:
        try:
            return self.steps[-1][1]
        except (TypeError, IndexError, KeyError):  # malformed steps are reported by `fit`
            return None

    def _active_steps(self) -> list[Any]:
        """Return the estimators of the steps that are not skipped."""
        return [step for _, step in self.steps if not is_passthrough(step)]

    def _traits(self) -> Traits:
        if not self._steps_by_name():
            return Traits()
        steps = [traits_of(step) for step in self._steps_by_name().values() if not is_passthrough(step)] or [Traits()]
        last = Traits(transformer=True) if is_passthrough(self._final_estimator) else steps[-1]
        sparse = all(step.sparse for step in steps)
        return Traits(
            last.kind, sparse, steps[0].pairwise, multi_output=last.multi_output, transformer=last.transformer
        )

    @property
    def _estimator_type(self) -> str | None:  # for scikit-learn before 1.6
        return self._traits().kind

    def __sklearn_is_fitted__(self) -> bool:
        return all(map(is_fitted, self._active_steps()[-1:]))

    @property
    def classes_(self) -> Any:
        """The class labels of the last step, if it is a fitted classifier."""
        return self._final_estimator.classes_

    @property
    def n_features_in_(self) -> int:  # type: ignore[override]
        """The number of columns that the first step was fitted on."""
        return self._first_estimator().n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:  # type: ignore[override]
        """The names of the columns that the first step was fitted on, if it recorded them."""
        return self._first_estimator().feature_names_in_

    def _first_estimator(self) -> Any:
        return next(iter(self._active_steps()), None)

    def _check_steps(self) -> None:
        if not self.steps:
            raise ValueError("The pipeline is empty. Please add steps.")
        if not all(isinstance(step, (tuple, list)) and len(step) == 2 for step in self.steps):
            raise ValueError(f"The pipeline needs a list of (name, estimator) pairs as its steps. Got {self.steps!r}.")
        self._check_step_names_and_instances()
        for position, (name, step) in enumerate(self.steps, start=1):
            if is_passthrough(step):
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

    def _count_subtasks(self) -> int:
        return len(self.steps)

    def _cached_fit_transformer(self, task: Task) -> Callable[..., tuple[Any, Any]]:
        import joblib

        memory = joblib.Memory(self.memory, verbose=0) if isinstance(self.memory, str) else self.memory
        return memory.cache(_fit_transformer, **({} if task.context is None else {"ignore": ["task"]}))

    def _transform_fit_params(
        self, step_params: ByMethod, fitted: list[tuple[str, Any]], params: dict[str, Any]
    ) -> ByMethod:
        """Return a step's arguments, with those that `transform_input` names transformed by the `fitted` steps."""
        names = self.transform_input or ()
        inputs = {name: arguments[name] for arguments in step_params.values() for name in names if name in arguments}
        if not (inputs and fitted):
            return step_params
        before = Pipeline(fitted)
        metadata = {name: params[name] for name in before.get_metadata_routing().consumes("transform", params)}
        for name, value in inputs.items():
            parts = [before.transform(part, **metadata) for part in (value if isinstance(value, tuple) else [value])]
            inputs[name] = tuple(parts) if isinstance(value, tuple) else parts[0]
        return {
            method: {name: inputs.get(name, value) for name, value in arguments.items()}
            for method, arguments in step_params.items()
        }

    @fitting
    def _fit(self, method: str, X: Any, y: Any, params: dict[str, Any]) -> Any:
        """Fit the transformers, and return the result of calling the last step's `method` on their output."""
        self._check_steps()
        if self.transform_input is not None and not is_routing():
            raise ValueError(
                f"The `transform_input` parameter can only be set if metadata is routed, which {HOW_TO_ROUTE}."
            )
        routed, steps, task = self._route_params(method, params), list(self.steps), task_of(self)
        fit_step = _fit_transformer if self.memory is None else self._cached_fit_transformer(task)
        with restored_on_failure(self._nested_steps()), shared_output_setting():
            for position, (name, step) in enumerate(steps):
                step_params = routed.get(name, {})
                if routed:
                    step_params = self._transform_fit_params(step_params, steps[:position], params)
                is_final = position == len(steps) - 1
                task_name = f"{method.replace('_', '-')}-final-estimator" if is_final else f"fit-transform-{name}"
                subtask = task.part(task_name)
                with timed_step(self, f"(step {position + 1} of {len(steps)}) Processing {name}"):
                    if is_passthrough(step):
                        with subtask.running(X, y):
                            continue
                    if not is_final:
                        X, fitted = fit_step(step if self.memory is None else clone(step), X, y, step_params, subtask)
                        steps[position] = (name, fitted)
                    elif method == "fit_transform":
                        X = _fit_transformer(step, X, y, step_params, subtask)[0]
                    else:
                        with subtask.running(X, y, fits=step):
                            X = getattr(step, method)(X, y, **step_params.get(method, {}))
        if self.memory is not None:
            self.steps = steps
        return X

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit each step on the output of the step before it.

        Parameters
        ----------
        X : array-like, sparse matrix, dataframe or other input of the first step
            The training data, with one row for each sample.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The targets, which every step receives unchanged.
        **params : dict
            Arguments for fitting the steps, each named `step__argument`. With scikit-learn's metadata routing, they
            have no prefix, and go to the steps that request them.

        Returns
        -------
        self
            The fitted pipeline.
        """
        self._fit("fit", X, y, params)
        return self

    @_available_if_final_has("transform", "fit_transform", or_passthrough=True)
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit every step, and return the last one's output for the training data.

        The pipeline has this method only if its last step is a transformer or is skipped.

        Parameters
        ----------
        X : array-like, sparse matrix, dataframe or other input of the first step
            The training data, with one row for each sample.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The targets, which every step receives unchanged.
        **params : dict
            Arguments for fitting the steps, each named `step__argument`. With scikit-learn's metadata routing, they
            have no prefix, and go to the steps that request them.

        Returns
        -------
        {ndarray, sparse matrix, dataframe} of shape (n_samples, n_features_out)
            The transformed training data.
        """
        return self._fit("fit_transform", X, y, params)

    @_available_if_final_has("fit_predict")
    def fit_predict(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit the transformers, and call the last step's `fit_predict` on their output.

        The pipeline has this method only if its last step does, as a clusterer does.

        Parameters
        ----------
        X : array-like, sparse matrix, dataframe or other input of the first step
            The training data, with one row for each sample.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The targets, which every step receives unchanged.
        **params : dict
            Arguments for fitting the steps, each named `step__argument`. With scikit-learn's metadata routing, they
            have no prefix, and go to the steps that request them.

        Returns
        -------
        ndarray of shape (n_samples,)
            The label that the last step gives each training row.
        """
        return self._fit("fit_predict", X, y, params)

    def _apply_steps(self, steps: Iterable[tuple[str, Any]], method: str, X: Any, routed: dict[str, ByMethod]) -> Any:
        """Call `method` of each fitted step on the output of the one before."""
        check_fitted(self)
        with shared_output_setting():
            for name, step in steps:
                if not is_passthrough(step):
                    X = getattr(step, method)(X, **routed.get(name, {}).get(method, {}))
        return X

    def _call_final(self, method: str, params: dict[str, Any], X: Any, *y: Any) -> Any:
        """Transform X and call the last step's `method`. Without routing, that step gets all of `params`."""
        routed = {}
        if params and (is_routing() or method == "decision_function"):
            routed = self._route_params(method, params)
            params = routed[self.steps[-1][0]][method]
        X = self._apply_steps(self.steps[:-1], "transform", X, routed)
        with shared_output_setting():  # the last step may have transformers of its own
            return getattr(self._final_estimator, method)(X, *y, **params)

    @_available_if_final_has("predict")
    def predict(self, X: Any, **params: Any) -> Any:
        """Transform X, and predict with the last step.

        The pipeline has this method only if its last step does.

        Parameters
        ----------
        X : array-like, sparse matrix, dataframe or other input of the first step
            The data, with one row for each sample.
        **params : dict
            Arguments for the last step's method. With scikit-learn's metadata routing, they go instead to the steps
            that request them.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predicted label or value for each row.
        """
        return self._call_final("predict", params, X)

    @_available_if_final_has("predict_proba")
    def predict_proba(self, X: Any, **params: Any) -> Any:
        """Transform X, and return the last step's class probabilities.

        The pipeline has this method only if its last step does.

        Parameters
        ----------
        X : array-like, sparse matrix, dataframe or other input of the first step
            The data, with one row for each sample.
        **params : dict
            Arguments for the last step's method. With scikit-learn's metadata routing, they go instead to the steps
            that request them.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probability of each class, in the order of `classes_`.
        """
        return self._call_final("predict_proba", params, X)

    @_available_if_final_has("predict_log_proba")
    def predict_log_proba(self, X: Any, **params: Any) -> Any:
        """Transform X, and return the logarithms of the last step's class probabilities.

        The pipeline has this method only if its last step does.

        Parameters
        ----------
        X : array-like, sparse matrix, dataframe or other input of the first step
            The data, with one row for each sample.
        **params : dict
            Arguments for the last step's method. With scikit-learn's metadata routing, they go instead to the steps
            that request them.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The natural logarithm of each class's probability, in the order of `classes_`.
        """
        return self._call_final("predict_log_proba", params, X)

    @_available_if_final_has("decision_function")
    def decision_function(self, X: Any, **params: Any) -> Any:
        """Transform X, and return the last step's confidence scores.

        The pipeline has this method only if its last step does.

        Parameters
        ----------
        X : array-like, sparse matrix, dataframe or other input of the first step
            The data, with one row for each sample.
        **params : dict
            Metadata for the steps that request it. It is accepted only with scikit-learn's metadata routing.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            A score for each class or, with two classes, for the second of `classes_`.
        """
        return self._call_final("decision_function", params, X)

    @_available_if_final_has("score_samples")
    def score_samples(self, X: Any) -> Any:
        """Transform X, and return the last step's score for each row.

        The pipeline has this method only if its last step does.

        Parameters
        ----------
        X : array-like, sparse matrix, dataframe or other input of the first step
            The data, with one row for each sample.

        Returns
        -------
        ndarray of shape (n_samples,)
            The score that the last step defines, such as a log-density.
        """
        return self._call_final("score_samples", {}, X)

    @_available_if_final_has("score")
    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
        """Transform X, and score the last step on it.

        The pipeline has this method only if its last step does.

        Parameters
        ----------
        X : array-like, sparse matrix, dataframe or other input of the first step
            The data, with one row for each sample.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The true targets, or None if the last step is unsupervised.
        sample_weight : array-like of shape (n_samples,), default=None
            Each row's weight in the score. It is passed on like `params`, unless it is None.
        **params : dict
            Arguments for the last step's method. With scikit-learn's metadata routing, they go instead to the steps
            that request them.

        Returns
        -------
        float
            The last step's `score`, which is usually accuracy for a classifier and R² for a regressor.
        """
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self._call_final("score", weights | params, X, y)

    @_available_if_final_has("transform", or_passthrough=True)
    def transform(self, X: Any, **params: Any) -> Any:
        """Transform X with every step in turn.

        The pipeline has this method only if its last step is a transformer or is skipped.

        Parameters
        ----------
        X : array-like, sparse matrix, dataframe or other input of the first step
            The data, with one row for each sample.
        **params : dict
            Metadata for the steps that request it. It is accepted only with scikit-learn's metadata routing.

        Returns
        -------
        {ndarray, sparse matrix, dataframe} of shape (n_samples, n_features_out)
            The last step's output.
        """
        return self._apply_steps(self.steps, "transform", X, self._route_params("transform", params))

    @available_if(lambda self: all(hasattr(step, "inverse_transform") for step in self._active_steps()))
    def inverse_transform(self, X: Any, **params: Any) -> Any:
        """Undo every step's transformation, from the last step to the first.

        The pipeline has this method only if every step that is not skipped does.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features_out)
            Rows in the space that `transform` maps to.
        **params : dict
            Metadata for the steps that request it. It is accepted only with scikit-learn's metadata routing.

        Returns
        -------
        {ndarray, sparse matrix, dataframe} of shape (n_samples, n_features)
            The rows in the space of the original features.
        """
        return self._apply_steps(
            reversed(self.steps), "inverse_transform", X, self._route_params("inverse_transform", params)
        )

    def get_metadata_routing(self) -> Any:
        """Return how metadata reaches the steps, for scikit-learn's metadata routing.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRouter
            Which method of which inner object receives each piece of metadata. scikit-learn must be installed.
        """
        routes = {}
        for position, (name, step) in enumerate(self.steps, start=1):
            calls = [(method, method) for method in ("transform", "inverse_transform")]
            if position < len(self.steps):
                calls += fit_transform_calls(step, *FITTING_METHODS)
                calls += [(method, "transform") for method in _PREDICTING_METHODS]
            else:
                calls += fit_transform_calls(step, "fit_transform")
                calls += [(method, method) for method in ("fit", "fit_predict", *_PREDICTING_METHODS)]
            if not is_passthrough(step):
                routes[name] = (step, calls)
        return as_router(type(self).__name__, routes)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the last step's output columns.

        Every step must have this method. If the last is a predictor, call it on `pipeline[:-1]` for the names of that
        step's input.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the first step's input columns. None uses those that it was fitted on, or x0, x1 and so on.

        Returns
        -------
        ndarray of str objects
            The names, after each step has renamed those of the step before.
        """
        for step in self._active_steps():
            if not hasattr(step, "get_feature_names_out"):
                raise AttributeError(f"{step!r} does not provide get_feature_names_out. Try pipeline[:-1] instead.")
            input_features = step.get_feature_names_out(input_features)
        return input_features

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the container that every transformer in the pipeline returns.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, default=None
            "pandas" and "polars" give a dataframe with named columns, and "default" gives the usual array or sparse
            matrix. None leaves the setting as it is.

        Returns
        -------
        self
            This pipeline.
        """
        for step in self._active_steps():
            set_step_output(step, transform)
        return self


def make_pipeline(*steps: Any, memory: Any = None, transform_input: Any = None, verbose: bool = False) -> Pipeline:
    """Build a `Pipeline` whose steps are named after their classes.

    A name is the class's name in lower case. If a class occurs more than once, its steps end in "-1", "-2" and so on.

    Parameters
    ----------
    *steps : estimators
        The transformers and then the final estimator, in order. "passthrough" or None skips a step.
    memory : str or joblib.Memory, default=None
        A folder or a cache in which to keep fitted transformers, so that fitting one again with the same parameters
        and data only loads it. The last step is never cached. With a cache, the transformers are cloned before they
        are fitted, so inspect them through `named_steps`.
    transform_input : list of str, default=None
        The names of arguments to `fit`, such as a validation set, that are transformed by the earlier steps before
        they reach the step that requests them. Each item of a tuple is transformed separately. It needs
        scikit-learn's metadata routing.
    verbose : bool, default=False
        Whether to print how long each step takes to fit.

    Returns
    -------
    Pipeline
        A pipeline of these very objects, not of clones.

    See Also
    --------
    Pipeline : Takes names of your own choice.

    Examples
    --------
    >>> from fastml.linear_model import Ridge
    >>> from fastml.preprocessing import StandardScaler
    >>> make_pipeline(StandardScaler(), Ridge())
    Pipeline(steps=[('standardscaler', StandardScaler()), ('ridge', Ridge())])
    """
    named = list(zip(Pipeline._default_names(steps), steps, strict=True))
    return Pipeline(named, transform_input=transform_input, memory=memory, verbose=verbose)
