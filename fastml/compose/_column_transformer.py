"""Applying a different transformer to each set of columns."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Self

import numpy as np

from .._composite import BaseComposite, fit_transform_calls, fit_transform_one, require_unique_names, timed_step
from .._core.compat.bridge import Traits, traits_of
from .._core.compat.bunch import Bunch
from .._core.compat.routing import ByMethod, as_router
from .._core.data.indexing import row_count, take_columns
from .._core.data.output import as_frame, container_of, set_step_output
from .._core.data.stacking import density, stack_dense, stack_frames, stack_sparse
from .._core.parallel.jobs import run_jobs
from .._core.validation.categories import as_2d_array
from .._core.validation.constraints import BOOL, CALLABLE, N_JOBS, NONE, Constraint, instance_of, one_of, real
from .._core.validation.fitting import check_fitted, fitting, is_fitted
from .._core.validation.sparse import canonical_csr, is_sparse
from .._core.validation.tables import column_names, table_view
from ..base import TransformerMixin, clone
from ..preprocessing import FunctionTransformer
from ._selection import column_positions, resolve_selection, selection_kind


def _is_transformer(step: Any) -> bool:
    return not isinstance(step, type) and hasattr(step, "fit") and hasattr(step, "transform")


def _as_indexable(X: Any) -> Any:
    """Return X as a table, a two-dimensional array or a CSR matrix, from which columns can be taken."""
    if is_sparse(X):
        return canonical_csr(X, "X", X.dtype)
    return as_2d_array(X) if table_view(X) is None else X


def _fit_step(
    owner: BaseComposite, message: str, transformer: Any, X: Any, y: Any, params: ByMethod
) -> tuple[Any, Any]:
    """Fit one transformer, and return its output and itself. An error about one-dimensional input is explained."""
    with timed_step(owner, message):
        try:
            return fit_transform_one(transformer, X, y, params)
        except ValueError as error:
            if len(np.shape(X)) == 2 or not re.match("Expected (2D|a 2-d)", str(error)):
                raise
            raise ValueError(
                f"1D data passed to a transformer, {transformer!r}, that needs 2D. Put its column in a list."
            ) from error


class ColumnTransformer(TransformerMixin, BaseComposite):
    """Apply a different transformer to each set of columns, and join the results side by side.

    Use it for a table of mixed types, for instance to scale the numbers and one-hot encode the categories, usually as
    the first step of a `Pipeline`. The outputs follow the order of `transformers`, and a column may go to several.

    A transformer's parameters are named `name__parameter` in `set_params` and in a search. After fitting, indexing by
    name gives a fitted transformer.

    Parameters
    ----------
    transformers : list of (str, transformer, columns)
        Each entry has a unique name without "__", a transformer, and the columns that it receives. The transformer is
        cloned before it is fitted. In its place, "passthrough" keeps the columns unchanged and "drop" leaves them out.
        The columns are one of:

        - A list or slice of positions, or of a table's column names. A slice of names includes its end.
        - A boolean mask with an item for each column.
        - One name or position, which passes that column as a vector, as a text vectoriser needs.
        - A function of X that returns one of these during `fit`, such as a `make_column_selector`.
    remainder : {"drop", "passthrough"} or transformer, default="drop"
        What to do with the columns that no transformer selects: leave them out, keep them unchanged, or give them to
        this transformer. Their output comes last.
    sparse_threshold : float, default=0.3
        If any transformer's output is sparse, the result is a CSR matrix when its fraction of stored values is below
        this, and dense otherwise. Every value of a dense output counts as stored. 0 always gives a dense result.
    n_jobs : int, default=None
        How many transformers run at once, through joblib. -1 uses every core. None means one at a time, unless
        `joblib.parallel_config` says otherwise; each transformer still uses its own threads.
    transformer_weights : dict, default=None
        Factors by which to multiply the transformers' outputs, by name. Those not named are left unscaled.
    verbose : bool, default=False
        Whether to print how long each transformer takes to fit.
    verbose_feature_names_out : bool, str or callable, default=True
        How to name the output columns.

        - True gives "transformer__feature".
        - False gives just "feature", and raises an error if names then repeat.
        - A str is a format with the fields `{transformer_name}` and `{feature_name}`.
        - A callable takes the transformer's name and the feature's, and returns the column's name.

    Attributes
    ----------
    transformers_ : list of (str, transformer, columns)
        The fitted transformers with their columns, and last an entry named "remainder" if any columns are left over.
        "passthrough" becomes a `FunctionTransformer`. A transformer that selects no columns stays unfitted.
    named_transformers_ : Bunch
        The fitted transformers by name, as keys and as attributes.
    output_indices_ : dict of slice
        By name, the columns of the result that each transformer produces. The slice is empty if there are none.
    sparse_output_ : bool
        Whether the result is a sparse matrix, as decided from the training data and `sparse_threshold`.
    n_features_in_ : int
        The number of columns in the training data.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns, if the training data was a table whose names are all strings.

    See Also
    --------
    make_column_transformer : Builds one and names its transformers automatically.
    make_column_selector : Selects columns by their type or by a pattern in their names.
    fastml.pipeline.Pipeline : Applies transformers one after another.

    Notes
    -----
    After fitting on a table, `transform` finds columns by name, in a table from any library. Their order may differ,
    and unused columns may be added or missing.

    Unlike in scikit-learn, the rows of the outputs are matched by position and never by a pandas index, and `fit`
    accepts `name__argument` without metadata routing.

    Each transformer receives a copy of its columns in memory, even from a mapped file. Dask collections are refused.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastml.preprocessing import OneHotEncoder, StandardScaler
    >>> X = pd.DataFrame({"age": [20, 40], "city": ["Oslo", "Rome"], "id": [7, 8]})
    >>> columns = ColumnTransformer([("scale", StandardScaler(), ["age"]), ("encode", OneHotEncoder(), ["city"])])
    >>> columns.fit_transform(X)
    array([[-1.,  1.,  0.],
           [ 1.,  0.,  1.]])
    >>> columns.get_feature_names_out().tolist()
    ['scale__age', 'encode__city_Oslo', 'encode__city_Rome']
    """

    _steps_parameter = "transformers"
    _constraints = {
        "transformers": [instance_of(list), instance_of(tuple)],
        "remainder": [one_of("drop", "passthrough"), Constraint("a transformer", _is_transformer)],
        "sparse_threshold": [real(0, 1, "[]")],
        "n_jobs": N_JOBS,
        "transformer_weights": [instance_of(dict), NONE],
        "verbose": [BOOL, instance_of(int)],
        "verbose_feature_names_out": [BOOL, instance_of(str), CALLABLE],
    }

    # By transformer's name, the positions of its input columns. An int selects one column as a vector.
    _positions: dict[str, list[int] | int]

    def __init__(
        self,
        transformers: Any,
        *,
        remainder: Any = "drop",
        sparse_threshold: float = 0.3,
        n_jobs: int | None = None,
        transformer_weights: dict[str, float] | None = None,
        verbose: bool = False,
        verbose_feature_names_out: bool | str | Callable[[str, str], str] = True,
    ) -> None:
        self.transformers = transformers
        self.remainder = remainder
        self.sparse_threshold = sparse_threshold
        self.n_jobs = n_jobs
        self.transformer_weights = transformer_weights
        self.verbose = verbose
        self.verbose_feature_names_out = verbose_feature_names_out

    def _traits(self) -> Traits:
        sparse = all(isinstance(step, str) or traits_of(step).sparse for step in self._steps_by_name().values())
        return super()._traits()._replace(sparse=sparse)

    @property
    def named_transformers_(self) -> Bunch:
        """The fitted transformers by name, as a `Bunch` whose keys are also attributes."""
        return Bunch((name, transformer) for name, transformer, _ in self.transformers_)

    def __getitem__(self, name: str) -> Any:
        if not is_fitted(self):
            raise TypeError("A ColumnTransformer is subscriptable after it is fitted, and this one is not.")
        if name not in (transformers := self.named_transformers_):
            raise KeyError(f"{name!r} is not a valid transformer name. The names are {list(transformers)}.")
        return transformers[name]

    def _check_transformers(self) -> None:
        if not all(isinstance(entry, (tuple, list)) and len(entry) == 3 for entry in self.transformers):
            raise ValueError(
                f"Each of the transformers must be (name, transformer, columns). Got {self.transformers!r}."
            )
        self._check_step_names_and_instances()
        for name, step, _ in self.transformers:
            if not (step in ("drop", "passthrough") if isinstance(step, str) else _is_transformer(step)):
                raise TypeError(
                    "All estimators should implement fit and transform, or can be 'drop' or 'passthrough' specifiers. "
                    f"{name!r}, {step!r}, doesn't."
                )
        for name in (self.transformer_weights or {}).keys() - {*self._steps_by_name(), "remainder"}:
            raise ValueError(f"transformer_weights names {name!r}, which is not among the transformers.")

    def _select_columns(self, X: Any) -> None:
        """Resolve the selected columns into `_positions`, and list the unfitted transformers in `transformers_`."""
        names, width = vars(self).get("feature_names_in_"), self.n_features_in_
        entries = [(name, step, resolve_selection(columns, X)) for name, step, columns in self.transformers]
        self._positions = {name: column_positions(columns, width, names) for name, _, columns in entries}
        unused = np.ones(width, bool)
        for positions in self._positions.values():
            unused[positions] = False
        if unused.any():
            self._positions["remainder"] = np.flatnonzero(unused).tolist()
            kinds = {
                None if callable(given) else selection_kind(columns)
                for (_, _, given), (_, _, columns) in zip(self.transformers, entries, strict=True)
            }
            # The remainder's columns are listed in the same way as the others, if those all agree.
            if kinds == {"name"}:
                remaining = self.feature_names_in_[unused]
            else:
                remaining = unused if kinds == {"mask"} else np.flatnonzero(unused)
            entries.append(("remainder", self.remainder, remaining.tolist()))
        self.transformers_ = entries

    def _active_transformers(self) -> list[tuple[str, Any]]:
        """Return the name and transformer of each entry that is not dropped and has at least one column."""
        return [
            (name, step)
            for name, step, _ in self.transformers_
            if not (isinstance(step, str) and step == "drop") and self._positions[name] != []
        ]

    def _clone_transformer(self, step: Any) -> Any:
        """Return an unfitted copy of a transformer, or an identity transformer for "passthrough"."""
        if not isinstance(step, str):
            return clone(step)
        identity = FunctionTransformer(accept_sparse=True, check_inverse=False, feature_names_out="one-to-one")
        return identity.set_output(transform=container_of(self))

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit a clone of each transformer on its columns of X.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            The training data. To select columns by name, it must be a pandas, polars or Arrow table.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The targets, which every transformer receives.
        **params : dict
            Arguments for fitting the transformers, each named `name__argument`. With scikit-learn's metadata routing,
            they have no prefix, and go to the transformers that request them.

        Returns
        -------
        self
            The fitted transformer.
        """
        self.fit_transform(X, y, **params)
        return self

    @fitting
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit a clone of each transformer on its columns of X, and return their outputs side by side.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            The training data. To select columns by name, it must be a pandas, polars or Arrow table.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The targets, which every transformer receives.
        **params : dict
            Arguments for fitting the transformers, each named `name__argument`. With scikit-learn's metadata routing,
            they have no prefix, and go to the transformers that request them.

        Returns
        -------
        {ndarray, sparse matrix, dataframe} of shape (n_samples, n_features_out)
            The transformers' outputs side by side. It is sparse if `sparse_output_` is True, and otherwise in the
            container that `set_output` chose.
        """
        self._check_transformers()
        routed, X = self._route_params("fit_transform", params), _as_indexable(X)
        self._record_features(X, X.shape[1])
        self._select_columns(X)
        active = self._active_transformers()
        jobs = (
            partial(
                _fit_step,
                self,
                f"({count} of {len(active)}) Processing {name}",
                self._clone_transformer(step),
                take_columns(X, self._positions[name]),
                y,
                routed.get(name, {}),
            )
            for count, (name, step) in enumerate(active, start=1)
        )
        results = dict(zip(dict(active), run_jobs(jobs, self.n_jobs), strict=True))
        self.transformers_ = [
            (name, results[name][1] if name in results else step, columns) for name, step, columns in self.transformers_
        ]
        outputs = self._check_and_weight({name: output for name, (output, _) in results.items()}, X)
        self.sparse_output_ = (
            any(map(is_sparse, outputs.values())) and density(list(outputs.values())) < self.sparse_threshold
        )
        self.output_indices_, start = {name: slice(0, 0) for name in [*self._steps_by_name(), "remainder"]}, 0
        for name, output in outputs.items():
            self.output_indices_[name] = slice(start, start + np.shape(output)[1])
            start = self.output_indices_[name].stop
        return self._stack(outputs, X)

    def transform(self, X: Any, **params: Any) -> Any:
        """Transform each set of columns, and return the outputs side by side.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            The data. If both it and the training data have column names, it needs only the columns that are used, in
            any order. Otherwise it must have the training data's columns in the same order.
        **params : dict
            Metadata for the transformers that request it. It is accepted only with scikit-learn's metadata routing.

        Returns
        -------
        {ndarray, sparse matrix, dataframe} of shape (n_samples, n_features_out)
            The transformers' outputs side by side. It is sparse if `sparse_output_` is True, and otherwise in the
            container that `set_output` chose.
        """
        check_fitted(self)
        routed, X, active = self._route_params("transform", params), _as_indexable(X), self._active_transformers()
        positions_in_X = self._locate_columns(X, [name for name, _ in active])
        jobs = (
            partial(
                step.transform,
                take_columns(X, positions_in_X[self._positions[name]].tolist()),
                **routed.get(name, {}).get("transform", {}),
            )
            for name, step in active
        )
        return self._stack(
            self._check_and_weight(dict(zip(dict(active), run_jobs(jobs, self.n_jobs), strict=True)), X), X
        )

    def _locate_columns(self, X: Any, active: list[str]) -> np.ndarray:
        """Return the position in X of each column of the training data, or -1 for an unused one that X lacks."""
        fitted, given = vars(self).get("feature_names_in_"), column_names(X)
        if fitted is None or given is None:
            if any(selection_kind(columns) == "name" for name, _, columns in self.transformers_ if name in active):
                raise ValueError(
                    "Specifying the columns using strings is only supported for dataframes. X has no names."
                )
            self._require_n_features(X.shape[1])
            return np.arange(X.shape[1])
        by_name = {name: position for position, name in enumerate(given)}
        needed = {column for name in active for column in np.atleast_1d(fitted[self._positions[name]]).tolist()}
        if missing := needed - by_name.keys():
            raise ValueError(f"columns are missing: {missing}")
        return np.array([by_name.get(name, -1) for name in fitted])

    def _check_and_weight(self, outputs: dict[str, Any], X: Any) -> dict[str, Any]:
        """Check that each output is a matrix with the rows of X, and multiply it by its transformer's weight."""
        for name, output in outputs.items():
            shape = output.shape if hasattr(output, "shape") else np.shape(output)
            if shape == (0, 0):  # a polars frame without columns has no rows either
                outputs[name] = np.empty((row_count(X), 0), bool)
            elif len(shape) != 2 or shape[0] != row_count(X):
                raise ValueError(
                    f"The output of the {name!r} transformer should be 2D with {row_count(X)} rows, not {shape}."
                )
        weights = self.transformer_weights or {}
        return {name: output * weights[name] if name in weights else output for name, output in outputs.items()}

    def _stack(self, outputs: dict[str, Any], X: Any) -> Any:
        """Join the outputs into a sparse matrix, an array or a dataframe with named columns."""
        container = container_of(self)
        if self.sparse_output_:
            return stack_sparse(outputs)
        if container == "default" or not outputs:
            return stack_dense(outputs, row_count(X))
        outputs = {name: output.toarray() if is_sparse(output) else output for name, output in outputs.items()}
        if all(hasattr(step, "get_feature_names_out") for _, step in self._active_transformers()):
            with suppress(AttributeError):  # raised by a pipeline with a step that cannot name its output
                return as_frame(stack_frames(outputs, container, X), container, self.get_feature_names_out(), None)
        features = {}
        for name, output in outputs.items():
            columns, is_named = self.output_indices_[name], column_names(output) is not None
            features[name] = column_names(output) if is_named else [f"x{i}" for i in range(columns.start, columns.stop)]
        return as_frame(stack_frames(outputs, container, X), container, self._format_names(features), None)

    def _format_names(self, features: dict[str, Any]) -> np.ndarray:
        """Return the output's column names, given the feature names of each transformer."""
        style = self.verbose_feature_names_out

        def name_of(step: str, feature: Any) -> Any:
            if isinstance(style, str):
                return style.format(transformer_name=step, feature_name=feature)
            return style(step, feature) if callable(style) else f"{step}__{feature}" if style else str(feature)

        names = [name_of(step, feature) for step, step_features in features.items() for feature in step_features]
        if not style:
            require_unique_names(names)
        return np.array(names, dtype=object)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output columns.

        Every transformer that receives columns must have this method too.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the input columns, which must equal `feature_names_in_` if that exists. None uses those
            names, or else x0, x1 and so on.

        Returns
        -------
        ndarray of str objects
            Each transformer's output names in turn, formatted as `verbose_feature_names_out` says.
        """
        names, features = self._input_feature_names(input_features), {}
        for name, step in self._active_transformers():
            if not hasattr(step, "get_feature_names_out"):
                raise AttributeError(
                    f"Transformer {name} (type {type(step).__name__}) does not provide get_feature_names_out."
                )
            features[name] = step.get_feature_names_out(names[np.atleast_1d(self._positions[name])])
        return self._format_names(features)

    def get_metadata_routing(self) -> Any:
        """Return how metadata reaches the transformers, for scikit-learn's metadata routing.

        Transformers that select no columns are included, since that is not known before a fit.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRouter
            Which method of which inner object receives each piece of metadata. scikit-learn must be installed.
        """
        routes = {
            name: (step, [*fit_transform_calls(step, "fit", "fit_transform"), ("transform", "transform")])
            for name, step in (self._steps_by_name() | {"remainder": self.remainder}).items()
        }
        return as_router(type(self).__name__, routes)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the container that this transformer returns, and every transformer inside it.

        In a dataframe each column keeps its own type. Transformers must then give dense output.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, default=None
            "pandas" and "polars" give a dataframe with named columns, and "default" gives the usual array or sparse
            matrix. None leaves the setting as it is.

        Returns
        -------
        self
            This transformer.
        """
        self._choose_container(transform)
        fitted = [step for _, step, _ in vars(self).get("transformers_", [])]
        for step in [*self._steps_by_name().values(), self.remainder, *fitted]:
            set_step_output(step, transform)
        return self


def make_column_transformer(
    *transformers: tuple[Any, Any],
    remainder: Any = "drop",
    sparse_threshold: float = 0.3,
    n_jobs: int | None = None,
    verbose: bool = False,
    verbose_feature_names_out: Any = True,
) -> ColumnTransformer:
    """Build a `ColumnTransformer` whose transformers are named after their classes.

    A name is the class's name in lower case. If a class occurs more than once, its names end in "-1", "-2" and so on.

    Parameters
    ----------
    *transformers : tuples of (transformer, columns)
        The transformer may also be "passthrough" or "drop". The columns are a list or slice of names or positions, a
        boolean mask, one name or position to pass a vector, or a function of X that returns one of these.
    remainder : {"drop", "passthrough"} or transformer, default="drop"
        What to do with the columns that no transformer selects: leave them out, keep them unchanged, or give them to
        this transformer. Their output comes last.
    sparse_threshold : float, default=0.3
        If any transformer's output is sparse, the result is a CSR matrix when its fraction of stored values is below
        this, and dense otherwise. Every value of a dense output counts as stored. 0 always gives a dense result.
    n_jobs : int, default=None
        How many transformers run at once, through joblib. -1 uses every core. None means one at a time, unless
        `joblib.parallel_config` says otherwise; each transformer still uses its own threads.
    verbose : bool, default=False
        Whether to print how long each transformer takes to fit.
    verbose_feature_names_out : bool, str or callable, default=True
        How to name the output columns.

        - True gives "transformer__feature".
        - False gives just "feature", and raises an error if names then repeat.
        - A str is a format with the fields `{transformer_name}` and `{feature_name}`.
        - A callable takes the transformer's name and the feature's, and returns the column's name.

    Returns
    -------
    ColumnTransformer
        The unfitted transformer.

    See Also
    --------
    ColumnTransformer : Takes names of your own choice, and weights.
    make_column_selector : Selects columns by their type or by a pattern in their names.

    Examples
    --------
    >>> from fastml.preprocessing import StandardScaler
    >>> columns = make_column_transformer((StandardScaler(), [1]), remainder="passthrough")
    >>> columns.fit_transform([[7, 0], [8, 2]])
    array([[-1.,  7.],
           [ 1.,  8.]])
    >>> list(columns.named_transformers_)
    ['standardscaler', 'remainder']
    """
    names = ColumnTransformer._default_names([transformer for transformer, _ in transformers])
    return ColumnTransformer(
        [(name, *pair) for name, pair in zip(names, transformers, strict=True)],
        remainder=remainder,
        sparse_threshold=sparse_threshold,
        n_jobs=n_jobs,
        verbose=verbose,
        verbose_feature_names_out=verbose_feature_names_out,
    )
