"""A plain function as a step of a pipeline."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .._core.compat.available_if import available_if
from .._core.compat.bridge import Traits
from .._core.data.indexing import copy_data, row_count, take_rows
from .._core.data.output import as_frame, container_of
from .._core.validation.arrays import as_array, check_matrix
from .._core.validation.constraints import BOOL, CALLABLE, NONE, instance_of, one_of
from .._core.validation.fitting import fitting
from .._core.validation.sparse import is_sparse
from .._core.validation.tables import as_table
from .._core.warn import warn
from ..base import BaseEstimator, TransformerMixin


class FunctionTransformer(TransformerMixin, BaseEstimator):
    """Calls a function on X. It learns nothing but X's columns.

    Parameters
    ----------
    func, inverse_func : callable, default=None
        None passes X through.
    validate : bool, default=False
        Whether X is first checked and turned into a float matrix.
    accept_sparse : bool, default=False
        Whether that check lets a sparse X through.
    check_inverse : bool, default=True
        Whether `fit` tries both functions on up to 100 rows, and warns if they do not undo each other.
    feature_names_out : "one-to-one" or callable, default=None
        A callable gets the transformer and the input's names. With None there is no `get_feature_names_out`.
    kw_args, inv_kw_args : dict, default=None
        More arguments for each function.

    Examples
    --------
    >>> import numpy as np
    >>> FunctionTransformer(np.sqrt).transform(np.array([[4, 9]]))
    array([[2., 3.]])
    """

    _constraints = {
        "func": [CALLABLE, NONE],
        "inverse_func": [CALLABLE, NONE],
        "validate": [BOOL],
        "accept_sparse": [BOOL],
        "check_inverse": [BOOL],
        "feature_names_out": [CALLABLE, one_of("one-to-one"), NONE],
        "kw_args": [instance_of(dict), NONE],
        "inv_kw_args": [instance_of(dict), NONE],
    }

    def __init__(
        self,
        func: Callable[..., Any] | None = None,
        inverse_func: Callable[..., Any] | None = None,
        *,
        validate: bool = False,
        accept_sparse: bool = False,
        check_inverse: bool = True,
        feature_names_out: Any = None,
        kw_args: dict[str, Any] | None = None,
        inv_kw_args: dict[str, Any] | None = None,
    ) -> None:
        self.func = func
        self.inverse_func = inverse_func
        self.validate = validate
        self.accept_sparse = accept_sparse
        self.check_inverse = check_inverse
        self.feature_names_out = feature_names_out
        self.kw_args = kw_args
        self.inv_kw_args = inv_kw_args

    def _traits(self) -> Traits:
        sparse = self.accept_sparse or not self.validate
        return super()._traits()._replace(no_validation=not self.validate, requires_fit=False, sparse=sparse)

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Note the columns of X, if it has any."""
        if self.validate:
            X = self._training_matrix(X, sparse=self.accept_sparse)
        elif (width := _width(X)) is not None:
            self._record_features(X, width)
        if self.check_inverse and self.func is not None and self.inverse_func is not None:
            self._try_inverse(take_rows(X, np.arange(0, row_count(X), -(-row_count(X) // 100) or 1)))
        return self

    def _try_inverse(self, sample: Any) -> None:
        returned = self.inverse_transform(self._apply(copy_data(sample)))
        before, after = (X.toarray() if is_sparse(X) else as_array(X, "X") for X in (sample, returned))
        if before.dtype.kind not in "biuf":
            raise ValueError("'check_inverse' is only supported when all the elements in `X` is numerical.")
        if before.shape != after.shape or not np.allclose(before, after, rtol=1e-7, atol=1e-9, equal_nan=True):
            warn("The provided functions are not strictly inverse of each other. Set check_inverse=False to go on.")

    def _apply(self, X: Any) -> Any:
        return X if self.func is None else self.func(X, **(self.kw_args or {}))

    def transform(self, X: Any) -> Any:
        """`func` of X."""
        if self.validate:
            check = self._query_matrix if hasattr(self, "n_features_in_") else check_matrix
            X = check(X, sparse=self.accept_sparse)
        result = self._apply(X)
        table, container = as_table(result), container_of(self)
        if self.feature_names_out is None:
            if container != "default" and (table is None or str(table.implementation) != container):
                warn(
                    f"When `set_output` is configured to be '{container}', `func` should return a {container} "
                    "DataFrame, or `feature_names_out` should be defined."
                )
        elif table is not None and hasattr(self, "n_features_in_"):
            names = list(self.get_feature_names_out())
            if table.columns != names:
                if table.columns != list(self._input_feature_names(None)) and all(
                    isinstance(n, str) for n in table.columns
                ):
                    raise ValueError(
                        f"The output generated by `func` have different column names ({table.columns}) than "
                        f"`feature_names_out` gives ({names})."
                    )
                return as_frame(result, "pandas" if hasattr(result, "iloc") else "polars", names, result)
        return result

    def inverse_transform(self, X: Any) -> Any:
        """`inverse_func` of X."""
        if self.validate:
            X = check_matrix(X, sparse=self.accept_sparse)
        return X if self.inverse_func is None else self.inverse_func(X, **(self.inv_kw_args or {}))

    @available_if(lambda self: self.feature_names_out is not None)
    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names that `feature_names_out` gives."""
        if hasattr(self, "n_features_in_") or input_features is not None:
            input_features = self._input_feature_names(input_features)
        names = self.feature_names_out(self, input_features) if callable(self.feature_names_out) else input_features
        if names is None:
            raise AttributeError("A one-to-one FunctionTransformer has no names until it is fitted on columns.")
        return np.asarray(names, dtype=object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what `transform` returns. Without `feature_names_out`, `func` must return that itself."""
        return self._choose_container(transform)


def _width(X: Any) -> int | None:
    if hasattr(X, "shape"):
        return X.shape[1] if len(X.shape) > 1 else None
    return len(X[0]) if isinstance(X, (list, tuple)) and X and isinstance(X[0], (list, tuple, np.ndarray)) else None
