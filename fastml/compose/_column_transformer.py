"""Each set of columns through its own transformer."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Self

import numpy as np

from .._composite import _Composite, fit_transform_calls, fit_transform_one, timed_step
from .._core.compat.bridge import Traits, traits_of
from .._core.compat.bunch import Bunch
from .._core.compat.routing import ByMethod, as_router
from .._core.data.indexing import row_count, take_columns
from .._core.data.output import as_frame, container_of, set_step_output
from .._core.parallel.jobs import run_jobs
from .._core.validation.categories import as_2d_array
from .._core.validation.constraints import BOOL, CALLABLE, N_JOBS, NONE, Constraint, instance_of, one_of, real
from .._core.validation.fitting import check_fitted, fitting, is_fitted
from .._core.validation.sparse import canonical_csr, is_sparse
from .._core.validation.tables import as_table, column_names
from ..base import TransformerMixin, clone
from ..preprocessing import FunctionTransformer
from ._selection import positions_of, selection_kind
from ._stacking import density, stack_dense, stack_frames, stack_sparse


def _is_transformer(step: Any) -> bool:
    return not isinstance(step, type) and hasattr(step, "fit") and hasattr(step, "transform")


def _indexable(X: Any) -> Any:
    if is_sparse(X):
        return canonical_csr(X, "X", X.dtype)
    return as_2d_array(X) if as_table(X) is None else X


def _fit_step(owner: Any, message: str, transformer: Any, X: Any, y: Any, params: ByMethod) -> tuple[Any, Any]:
    with timed_step(owner, message):
        try:
            return fit_transform_one(transformer, X, y, params)
        except ValueError as error:
            if len(np.shape(X)) == 2 or not re.match("Expected (2D|a 2-d)", str(error)):
                raise
            raise ValueError(
                f"1D data passed to a transformer, {transformer!r}, that needs 2D. Put its column in a list."
            ) from error


class ColumnTransformer(TransformerMixin, _Composite):
    """Passes each set of columns through its own transformer, and puts the results side by side.

    After fitting on a table, columns are found by name, so their order and any extra ones do not matter.

    Parameters
    ----------
    transformers : list of (name, transformer, columns)
        A transformer may be "passthrough" or "drop". Columns are names or positions, in a list or a slice, or a
        boolean mask, or a function of X that gives one of those. A single name or position gives one dimension.
    remainder : {"drop", "passthrough"} or transformer, default="drop"
        For the columns that no transformer gets.
    sparse_threshold : float, default=0.3
        If any output is sparse, the result is too where its density is below this.
    n_jobs : int, default=None
        Transformers to run at once, through joblib.
    transformer_weights : dict, default=None
        A factor for each named transformer's output.
    verbose : bool, default=False
    verbose_feature_names_out : bool, str or callable, default=True
        True names a column "transformer__feature", and False just "feature". A format string has the fields
        `transformer_name` and `feature_name`, and a callable takes those two.

    Attributes
    ----------
    transformers_ : list of (name, fitted transformer, columns)
    named_transformers_ : Bunch
    output_indices_ : dict
        Each transformer's slice of the output.
    sparse_output_ : bool
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> from fastml.preprocessing import StandardScaler
    >>> ColumnTransformer([("z", StandardScaler(), [1])], remainder="passthrough").fit_transform([[7, 0], [8, 2]])
    array([[-1.,  7.],
           [ 1.,  8.]])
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
        sparse = all(isinstance(step, str) or traits_of(step).sparse for step in self._named_steps().values())
        return super()._traits()._replace(sparse=sparse)

    @property
    def named_transformers_(self) -> Bunch:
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
        self._check_names_and_classes()
        for name, step, _ in self.transformers:
            if not (step in ("drop", "passthrough") if isinstance(step, str) else _is_transformer(step)):
                raise TypeError(
                    "All estimators should implement fit and transform, or can be 'drop' or 'passthrough' specifiers. "
                    f"{name!r}, {step!r}, doesn't."
                )
        for name in (self.transformer_weights or {}).keys() - {*self._named_steps(), "remainder"}:
            raise ValueError(f"transformer_weights names {name!r}, which is not among the transformers.")

    def _select_columns(self, X: Any) -> None:
        """Set `transformers_`, unfitted, and the positions of each one's columns."""
        names, width = vars(self).get("feature_names_in_"), self.n_features_in_
        entries = [
            (name, step, columns(X) if callable(columns) else columns) for name, step, columns in self.transformers
        ]
        self._positions = {name: positions_of(columns, width, names) for name, _, columns in entries}
        unused = np.ones(width, bool)
        for positions in self._positions.values():
            unused[positions] = False
        if unused.any():
            self._positions["remainder"] = np.flatnonzero(unused).tolist()
            kinds = {None if callable(columns) else selection_kind(columns) for _, _, columns in self.transformers}
            shown = (
                self.feature_names_in_[unused]
                if kinds == {"name"}
                else unused
                if kinds == {"mask"}
                else np.flatnonzero(unused)
            )
            entries.append(("remainder", self.remainder, shown.tolist()))
        self.transformers_ = entries

    def _active(self) -> list[tuple[str, Any]]:
        return [
            (name, step)
            for name, step, _ in self.transformers_
            if not (isinstance(step, str) and step == "drop") and self._positions[name] != []
        ]

    def _fresh(self, step: Any) -> Any:
        if not isinstance(step, str):
            return clone(step)
        identity = FunctionTransformer(accept_sparse=True, check_inverse=False, feature_names_out="one-to-one")
        return identity.set_output(transform=container_of(self))

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit a clone of each transformer on its columns. Parameters go to one as `name__parameter`, or by routing."""
        self.fit_transform(X, y, **params)
        return self

    @fitting
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """`fit`, returning the transformers' outputs."""
        self._check_transformers()
        routed, X = self._route("fit_transform", params), _indexable(X)
        self._record_features(X, X.shape[1])
        self._select_columns(X)
        active = self._active()
        jobs = (
            partial(
                _fit_step,
                self,
                f"({count} of {len(active)}) Processing {name}",
                self._fresh(step),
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
        parts = self._checked({name: output for name, (output, _) in results.items()}, X)
        self.sparse_output_ = (
            any(map(is_sparse, parts.values())) and density(list(parts.values())) < self.sparse_threshold
        )
        self.output_indices_, start = {name: slice(0, 0) for name in [*self._named_steps(), "remainder"]}, 0
        for name, part in parts.items():
            self.output_indices_[name] = slice(start, start + np.shape(part)[1])
            start = self.output_indices_[name].stop
        return self._stack(parts, X)

    def transform(self, X: Any, **params: Any) -> Any:
        """The transformers' outputs, side by side."""
        check_fitted(self)
        routed, X, active = self._route("transform", params), _indexable(X), self._active()
        places = self._find_columns(X, [name for name, _ in active])
        jobs = (
            partial(
                step.transform,
                take_columns(X, places[self._positions[name]].tolist()),
                **routed.get(name, {}).get("transform", {}),
            )
            for name, step in active
        )
        return self._stack(self._checked(dict(zip(dict(active), run_jobs(jobs, self.n_jobs), strict=True)), X), X)

    def _find_columns(self, X: Any, active: list[str]) -> np.ndarray:
        """Where each fitted column is in X."""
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

    def _checked(self, parts: dict[str, Any], X: Any) -> dict[str, Any]:
        for name, part in parts.items():
            shape = part.shape if hasattr(part, "shape") else np.shape(part)
            if shape == (0, 0):  # polars forgets the height of a frame that has no columns
                parts[name] = np.empty((row_count(X), 0), bool)
            elif len(shape) != 2 or shape[0] != row_count(X):
                raise ValueError(
                    f"The output of the {name!r} transformer should be 2D with {row_count(X)} rows, not {shape}."
                )
        weights = self.transformer_weights or {}
        return {name: part * weights[name] if name in weights else part for name, part in parts.items()}

    def _stack(self, parts: dict[str, Any], X: Any) -> Any:
        container = container_of(self)
        if self.sparse_output_:
            return stack_sparse(parts)
        if container == "default" or not parts:
            return stack_dense(parts, row_count(X))
        parts = {name: part.toarray() if is_sparse(part) else part for name, part in parts.items()}
        if all(hasattr(step, "get_feature_names_out") for _, step in self._active()):
            with suppress(AttributeError):  # from a pipeline, one of whose steps has no names
                return as_frame(stack_frames(parts, container, X), container, self.get_feature_names_out(), None)
        features = {}
        for name, part in parts.items():
            place, is_named = self.output_indices_[name], column_names(part) is not None
            features[name] = column_names(part) if is_named else [f"x{i}" for i in range(place.start, place.stop)]
        return as_frame(stack_frames(parts, container, X), container, self._output_names(features), None)

    def _output_names(self, features: dict[str, Any]) -> np.ndarray:
        style = self.verbose_feature_names_out

        def name_of(step: str, feature: Any) -> Any:
            if isinstance(style, str):
                return style.format(transformer_name=step, feature_name=feature)
            return style(step, feature) if callable(style) else f"{step}__{feature}" if style else str(feature)

        names = [name_of(step, feature) for step, own in features.items() for feature in own]
        if not style and (repeated := [name for name, count in Counter(names).items() if count > 1]):
            raise ValueError(
                f"Output feature names: {sorted(repeated)[:5]} are not unique. Set verbose_feature_names_out=True to "
                "add prefixes."
            )
        return np.array(names, dtype=object)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Each transformer's output names, as `verbose_feature_names_out` styles them."""
        names, features = self._input_feature_names(input_features), {}
        for name, step in self._active():
            if not hasattr(step, "get_feature_names_out"):
                raise AttributeError(
                    f"Transformer {name} (type {type(step).__name__}) does not provide get_feature_names_out."
                )
            features[name] = step.get_feature_names_out(names[np.atleast_1d(self._positions[name])])
        return self._output_names(features)

    def get_metadata_routing(self) -> Any:
        """Where metadata goes when scikit-learn's routing is on. Transformers that get no columns are included."""
        routes = {
            name: (step, [*fit_transform_calls(step, "fit", "fit_transform"), ("transform", "transform")])
            for name, step in (self._named_steps() | {"remainder": self.remainder}).items()
        }
        return as_router(type(self).__name__, routes)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what `transform` returns, here and in every transformer: "default", "pandas" or "polars"."""
        self._choose_container(transform)
        fitted = [step for _, step, _ in vars(self).get("transformers_", [])]
        for step in [*self._named_steps().values(), self.remainder, *fitted]:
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
    """A `ColumnTransformer` from (transformer, columns) pairs, named after their classes.

    Examples
    --------
    >>> make_column_transformer(("passthrough", [0]))
    ColumnTransformer(transformers=[('passthrough', 'passthrough', [0])])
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
