"""Several transformers of the same input, with their outputs side by side."""

from contextlib import suppress
from functools import partial
from typing import Any, Self

import numpy as np

from .._composite import BaseComposite, fit_transform_calls, fit_transform_one, require_unique_names, timed_step
from .._core.compat.bridge import Traits, traits_of
from .._core.compat.bunch import Bunch
from .._core.compat.routing import ByMethod, as_router, is_routing
from .._core.data.indexing import row_count
from .._core.data.output import as_frame, container_of, set_step_output
from .._core.data.stacking import stack_dense, stack_frames, stack_lazy, stack_sparse
from .._core.parallel.jobs import run_jobs
from .._core.validation.constraints import BOOL, N_JOBS, NONE, instance_of
from .._core.validation.fitting import fitting, is_fitted, restored_on_failure
from .._core.validation.sparse import is_sparse
from .._core.validation.tables import table_view
from ..base import TransformerMixin


def _fit_step(
    owner: BaseComposite, message: str, method: str, step: Any, X: Any, y: Any, params: ByMethod
) -> tuple[Any, Any]:
    """Fit one transformer. Return its output, which for the method "fit" is None, and itself."""
    with timed_step(owner, message):
        if method == "fit_transform":
            return fit_transform_one(step, X, y, params)
        step.fit(X, y, **params.get("fit", {}))
        return None, step


def _is_dropped(step: Any) -> bool:
    return isinstance(step, str) and step == "drop"


class FeatureUnion(TransformerMixin, BaseComposite):
    """Apply several transformers to the same input, and join their outputs side by side.

    Use it to combine several ways of making features, such as counts of words and of characters. A transformer's
    parameters are named `name__parameter` in `set_params` and in a search. Indexing by a name gives that transformer.

    Parameters
    ----------
    transformer_list : list of (str, transformer)
        The transformers, in the order of their outputs. "drop" leaves one out, and "passthrough" gives X as it is.
        Names must be unique and must not contain "__".
    n_jobs : int, default=None
        How many of joblib's workers run the transformers. None runs them in turn, and fastml's own then use all cores.
    transformer_weights : dict, default=None
        A number by which to multiply a transformer's output, by its name.
    verbose : bool, default=False
        Whether to print how long each transformer takes to fit.
    verbose_feature_names_out : bool, default=True
        Whether each output column's name starts with its transformer's and "__". If not, the names must be unique.

    Attributes
    ----------
    named_transformers : Bunch
        The transformers by name, as keys and as attributes.
    n_features_in_ : int
        The number of columns that the first transformer was fitted on.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns, if the first transformer recorded them.

    See Also
    --------
    make_union : Builds a union and names its transformers automatically.
    Pipeline : Applies transformers one after another.
    fastml.compose.ColumnTransformer : Gives each transformer its own columns.

    Notes
    -----
    The transformers are fitted in place, unless workers fit copies of them, and "passthrough" is replaced by a fitted
    `FunctionTransformer`. Unlike in scikit-learn, a `fit` that fails leaves every transformer as it was, and outputs
    are matched by position, never by a table's index.

    X is passed on without conversion, so it may be anything that all the transformers take. Lazy outputs stay lazy.

    Examples
    --------
    >>> from fastml.preprocessing import Binarizer, MaxAbsScaler
    >>> union = FeatureUnion([("size", MaxAbsScaler()), ("any", Binarizer())])
    >>> union.fit_transform([[0], [1], [4]]).tolist()
    [[0.0, 0.0], [0.25, 1.0], [1.0, 1.0]]
    >>> union.get_feature_names_out().tolist()
    ['size__x0', 'any__x0']
    """

    _steps_parameter = "transformer_list"
    _constraints = {
        "transformer_list": [instance_of(list), instance_of(tuple)],
        "n_jobs": N_JOBS,
        "transformer_weights": [instance_of(dict), NONE],
        "verbose": [BOOL, instance_of(int)],
        "verbose_feature_names_out": [BOOL],
    }

    def __init__(
        self,
        transformer_list: Any,
        *,
        n_jobs: int | None = None,
        transformer_weights: dict[str, float] | None = None,
        verbose: bool = False,
        verbose_feature_names_out: bool = True,
    ) -> None:
        self.transformer_list = transformer_list
        self.n_jobs = n_jobs
        self.transformer_weights = transformer_weights
        self.verbose = verbose
        self.verbose_feature_names_out = verbose_feature_names_out

    def _traits(self) -> Traits:
        steps = [traits_of(step) for step in self._steps_by_name().values() if not isinstance(step, str)]
        return super()._traits()._replace(sparse=all(step.sparse for step in steps))

    @property
    def named_transformers(self) -> Bunch:
        """The transformers by name, as a `Bunch` whose keys are also attributes."""
        return Bunch(self.transformer_list)

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str):
            raise KeyError(f"Only string keys are supported. The names are {list(self.named_transformers)}.")
        return self.named_transformers[name]

    @property
    def n_features_in_(self) -> int:  # type: ignore[override]
        """The number of columns that the first transformer was fitted on."""
        return self._first_transformer().n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:  # type: ignore[override]
        """The names of the columns that the first transformer was fitted on, if it recorded them."""
        return self._first_transformer().feature_names_in_

    def _first_transformer(self) -> Any:
        return next(iter(self._active_transformers().values()), None)

    def __sklearn_is_fitted__(self) -> bool:
        return all(map(is_fitted, self._active_transformers().values()))

    def _active_transformers(self) -> dict[str, Any]:
        """Return those that are not dropped, by name, with an identity transformer for "passthrough"."""
        return {
            name: self._identity() if isinstance(step, str) else step
            for name, step in self._steps_by_name().items()
            if not _is_dropped(step)
        }

    def _identity(self) -> Any:
        from ..preprocessing import FunctionTransformer

        return FunctionTransformer(feature_names_out="one-to-one")

    def _check_transformers(self) -> None:
        entries = self.transformer_list
        if not entries or not all(isinstance(entry, (tuple, list)) and len(entry) == 2 for entry in entries):
            raise ValueError(f"transformer_list must hold one or more (name, transformer) pairs. Got {entries!r}.")
        self._check_step_names_and_instances()
        for name, step in entries:
            is_transformer = hasattr(step, "fit") and hasattr(step, "transform")
            if not (step in ("drop", "passthrough") if isinstance(step, str) else is_transformer):
                raise TypeError(
                    "All estimators should implement fit and transform, or be 'drop' or 'passthrough'. "
                    f"{name!r}, {step!r} of {type(step)}, doesn't."
                )
        for name in (self.transformer_weights or {}).keys() - self._steps_by_name().keys():
            raise ValueError(f'Attempting to weight transformer "{name}", but it is not present in transformer_list.')

    @fitting
    def _fit(self, method: str, X: Any, y: Any, params: dict[str, Any]) -> Any:
        """Call `method` of each transformer. For "fit_transform", return the joined outputs."""
        self._check_transformers()
        active = self._active_transformers()
        if is_routing():
            routed = self._route_params(method, params)
        else:
            routed = dict.fromkeys(active, dict.fromkeys(("fit", "fit_transform"), params))
        messages = [f"(step {count} of {len(active)}) Processing {name}" for count, name in enumerate(active, start=1)]
        jobs = (
            partial(_fit_step, self, message, method, step, X, y, routed.get(name, {}))
            for message, (name, step) in zip(messages, active.items(), strict=True)
        )
        with restored_on_failure(self._nested_steps()):
            results = dict(zip(active, run_jobs(jobs, self.n_jobs), strict=True))
            if any(results[name][1] is not step for name, step in self.transformer_list if name in results):
                self.transformer_list = [
                    (name, results[name][1] if name in results else step) for name, step in self.transformer_list
                ]
            return None if method == "fit" else self._stack({name: output for name, (output, _) in results.items()}, X)

    def fit(self, X: Any, y: Any = None, **fit_params: Any) -> Self:
        """Fit each transformer on X.

        Parameters
        ----------
        X : array-like, sparse matrix, dataframe or other input of the transformers
            The training data, with one row for each sample.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The targets, which every transformer receives.
        **fit_params : dict
            Arguments for every transformer's `fit`. With scikit-learn's metadata routing, they go to those that
            request them.

        Returns
        -------
        self
            The fitted union.
        """
        self._fit("fit", X, y, fit_params)
        return self

    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit each transformer on X, and return their outputs side by side.

        Parameters
        ----------
        X : array-like, sparse matrix, dataframe or other input of the transformers
            The training data, with one row for each sample.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The targets, which every transformer receives.
        **params : dict
            Arguments for fitting every transformer. With scikit-learn's metadata routing, they go to those that
            request them.

        Returns
        -------
        {ndarray, CSR matrix, dataframe} of shape (n_samples, n_features_out)
            The outputs, which are sparse if any of them is. `set_output` can make them a table.
        """
        return self._fit("fit_transform", X, y, params)

    def transform(self, X: Any, **params: Any) -> Any:
        """Transform X with each transformer, and return their outputs side by side.

        Parameters
        ----------
        X : array-like, sparse matrix, dataframe or other input of the transformers
            The data, with one row for each sample.
        **params : dict
            Metadata for the transformers that request it. It is accepted only with scikit-learn's metadata routing.

        Returns
        -------
        {ndarray, CSR matrix, dataframe} of shape (n_samples, n_features_out)
            The outputs, which are sparse if any of them is. `set_output` can make them a table.
        """
        routed, active = self._route_params("transform", params), self._active_transformers()
        jobs = (
            partial(step.transform, X, **routed.get(name, {}).get("transform", {})) for name, step in active.items()
        )
        return self._stack(dict(zip(active, run_jobs(jobs, self.n_jobs), strict=True)), X)

    def _stack(self, outputs: dict[str, Any], X: Any) -> Any:
        """Weight the outputs, and join them into a sparse matrix, an array or a dataframe."""
        if not outputs:
            return np.zeros((row_count(X), 0))
        weights = self.transformer_weights or {}
        for name, output in outputs.items():
            values = output if hasattr(output, "shape") else np.asarray(output)
            if values.shape == (0, 0):  # a polars frame without columns has no rows either
                values = np.empty((row_count(X), 0), bool)
            if len(values.shape) != 2:
                raise ValueError(
                    f"Transformer '{name}' returned an array or dataframe with {len(values.shape)} dimensions, but "
                    "expected 2 dimensions (n_samples, n_features)."
                )
            outputs[name] = values * weights[name] if name in weights else values
        if (lazy := stack_lazy(outputs)) is not None:
            return lazy
        if len(set((counts := {name: output.shape[0] for name, output in outputs.items()}).values())) > 1:
            raise ValueError(f"The transformers must return equally many rows, but they returned {counts}.")
        if any(map(is_sparse, outputs.values())):
            return stack_sparse(outputs)
        if (container := container_of(self)) == "default":
            return stack_dense(outputs, max(counts.values()))
        return as_frame(stack_frames(outputs, container, X), container, self._column_names(outputs), None)

    def _column_names(self, outputs: dict[str, Any]) -> np.ndarray:
        """Return `get_feature_names_out`, with the output's own names for a transformer that gives none."""
        features = {}
        for name, step in self._active_transformers().items():
            table = table_view(outputs[name])
            features[name] = [f"x{i}" for i in range(outputs[name].shape[1])] if table is None else table.names()
            with suppress(AttributeError):
                features[name] = step.get_feature_names_out()
        return self._format_names(features)

    def _format_names(self, features: dict[str, Any]) -> np.ndarray:
        prefixed = self.verbose_feature_names_out
        names = [f"{step}__{name}" if prefixed else str(name) for step, own in features.items() for name in own]
        if not prefixed:
            require_unique_names(names)
        return np.array(names, dtype=object)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output columns. Every transformer must have this method.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the input's columns. None uses those that the transformers were fitted on.

        Returns
        -------
        ndarray of str objects
            Each transformer's names, with a prefix if `verbose_feature_names_out` asks for one.
        """
        features = {}
        for name, step in self._active_transformers().items():
            if not hasattr(step, "get_feature_names_out"):
                raise AttributeError(
                    f"Transformer {name} (type {type(step).__name__}) does not provide get_feature_names_out."
                )
            features[name] = step.get_feature_names_out(input_features)
        return self._format_names(features)

    def get_metadata_routing(self) -> Any:
        """Return how metadata reaches the transformers, for scikit-learn's metadata routing.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRouter
            Which method of which transformer receives each piece of metadata. scikit-learn must be installed.
        """
        routes = {
            name: (step, [("fit", "fit"), *fit_transform_calls(step, "fit_transform"), ("transform", "transform")])
            for name, step in self._steps_by_name().items()
        }
        return as_router(type(self).__name__, routes)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the container that this union returns, and every transformer inside it.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, default=None
            "pandas" and "polars" give a dataframe with named columns, and "default" gives the usual array or sparse
            matrix. None leaves the setting as it is.

        Returns
        -------
        self
            This union.
        """
        self._choose_container(transform)
        for step in self._steps_by_name().values():
            set_step_output(step, transform)
        return self


def make_union(
    *transformers: Any, n_jobs: int | None = None, verbose: bool = False, verbose_feature_names_out: bool = True
) -> FeatureUnion:
    """Build a `FeatureUnion` whose transformers are named after their classes.

    A name is the class's name in lower case. If a class occurs more than once, its names end in "-1", "-2" and so on.

    Parameters
    ----------
    *transformers : transformers
        The transformers, in the order of their outputs. "passthrough" gives X as it is.
    n_jobs : int, default=None
        How many of joblib's workers run the transformers. None runs them in turn, and fastml's own then use all cores.
    verbose : bool, default=False
        Whether to print how long each transformer takes to fit.
    verbose_feature_names_out : bool, default=True
        Whether each output column's name starts with its transformer's and "__". If not, the names must be unique.

    Returns
    -------
    FeatureUnion
        A union of these very objects, not of clones.

    See Also
    --------
    FeatureUnion : Takes names of your own choice, and weights.

    Examples
    --------
    >>> from fastml.preprocessing import Binarizer, MaxAbsScaler
    >>> list(make_union(MaxAbsScaler(), Binarizer()).named_transformers)
    ['maxabsscaler', 'binarizer']
    """
    named = list(zip(FeatureUnion._default_names(transformers), transformers, strict=True))
    return FeatureUnion(named, n_jobs=n_jobs, verbose=verbose, verbose_feature_names_out=verbose_feature_names_out)
