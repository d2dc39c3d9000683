"""A transformer that applies a user's function."""

import math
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
from .._core.validation.table_libraries import is_instance, library_view
from .._core.warn import warn
from ..base import BaseEstimator, TransformerMixin

_MAX_CHECKED_ROWS = 100  # for `check_inverse`


class FunctionTransformer(TransformerMixin, BaseEstimator):
    """Turn a function into a transformer, so that it can be a step of a pipeline.

    Use it for a step that learns nothing from the data, such as taking logarithms or selecting columns. `transform`
    works without `fit`, which only records the columns and checks the inverse.

    Parameters
    ----------
    func : callable, default=None
        What `transform` calls, as `func(X, **kw_args)`. None returns X unchanged.
    inverse_func : callable, default=None
        What `inverse_transform` calls, as `inverse_func(X, **inv_kw_args)`. None returns X unchanged.
    validate : bool, default=False
        If True, X is first converted to a two-dimensional float matrix, and must be finite. If False, the functions get
        X as it is, of any type.
    accept_sparse : bool, default=False
        Whether validation accepts a sparse X, which it converts to CSR. It has no effect unless `validate` is True.
    check_inverse : bool, default=True
        If both functions are given, whether `fit` tries them on up to 100 rows, and warns unless `inverse_func` undoes
        `func`. X must then hold numbers.
    feature_names_out : "one-to-one", callable or None, default=None
        How the output's columns are named. "one-to-one" keeps the input's names. A callable gets the transformer and
        the input's names, and returns the output's. With None, there is no `get_feature_names_out`.
    kw_args : dict, default=None
        Keyword arguments for `func`.
    inv_kw_args : dict, default=None
        Keyword arguments for `inverse_func`.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns seen in fitting. It is set only if X had columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    PolynomialFeatures : Adds products of the columns.
    fastml.compose.ColumnTransformer : Applies a transformer to some of the columns only.

    Notes
    -----
    The transformer can be pickled only if its functions can, which a lambda cannot. Without validation, `transform`
    hands a memory-mapped file or Dask input to `func` as it is. With it, integers become float64, whereas scikit-learn
    keeps their type.

    Examples
    --------
    >>> import numpy as np
    >>> from fastml.preprocessing import FunctionTransformer
    >>> roots = FunctionTransformer(np.sqrt, inverse_func=np.square)
    >>> roots.transform(np.array([[4, 9]]))
    array([[2., 3.]])
    >>> roots.inverse_transform(np.array([[2, 3]]))
    array([[4, 9]])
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
        """Record the columns of X, if it has any, and check the inverse if `check_inverse` asks.

        Parameters
        ----------
        X : object
            Data of any type that `func` takes. With `validate`, it must be a matrix of finite numbers.
        y : None
            Ignored. It is accepted so that the transformer can be a step of a pipeline.

        Returns
        -------
        self
            The fitted transformer.
        """
        if self.validate:
            X = self._training_matrix(X, sparse=self.accept_sparse)
        elif (n_columns := _count_columns(X)) is not None:
            self._record_features(X, n_columns)
        if self.check_inverse and self.func is not None and self.inverse_func is not None:
            n_rows = row_count(X)
            self._check_round_trip(take_rows(X, np.arange(0, n_rows, math.ceil(n_rows / _MAX_CHECKED_ROWS) or 1)))
        return self

    def _check_round_trip(self, sample: Any) -> None:
        returned = self.inverse_transform(self._apply(copy_data(sample)))
        before, after = (X.toarray() if is_sparse(X) else as_array(X, "X") for X in (sample, returned))
        if before.dtype.kind not in "biuf":
            raise ValueError("'check_inverse' is only supported when all the elements in `X` is numerical.")
        if before.shape != after.shape or not np.allclose(before, after, rtol=1e-7, atol=1e-9, equal_nan=True):
            warn(
                "The provided functions are not strictly inverse of each other. If you are sure you want to proceed "
                "regardless, set 'check_inverse=False'."
            )

    def _apply(self, X: Any) -> Any:
        return X if self.func is None else self.func(X, **(self.kw_args or {}))

    def transform(self, X: Any) -> Any:
        """Call `func` on X.

        Parameters
        ----------
        X : object
            Data of any type that `func` takes. With `validate`, it must be a matrix of finite numbers.

        Returns
        -------
        object
            What `func` returns. If that is a table, its columns are renamed as `feature_names_out` says.
        """
        if self.validate:
            check = self._query_matrix if hasattr(self, "n_features_in_") else check_matrix
            X = check(X, sparse=self.accept_sparse)
        result = self._apply(X)
        table, container = library_view(result), container_of(self)  # a lazy table passes through
        if self.feature_names_out is None:
            if container != "default" and not is_instance(result, container, "DataFrame"):
                warn(
                    f"When `set_output` is configured to be '{container}', `func` should return a {container} "
                    "DataFrame, or `feature_names_out` should be defined."
                )
        elif table is not None and hasattr(self, "n_features_in_"):
            names = list(self.get_feature_names_out())
            if (given := table.names()) != names:
                keeps_input_names = given == list(self._input_feature_names(None))
                if not keeps_input_names and all(isinstance(name, str) for name in given):
                    raise ValueError(
                        f"The output generated by `func` have different column names ({given}) than "
                        f"`feature_names_out` gives ({names})."
                    )
                return as_frame(result, "pandas" if hasattr(result, "iloc") else "polars", names, result)
        return result

    def inverse_transform(self, X: Any) -> Any:
        """Call `inverse_func` on X.

        Parameters
        ----------
        X : object
            Data of any type that `inverse_func` takes. With `validate`, it must be a matrix of finite numbers.

        Returns
        -------
        object
            What `inverse_func` returns.
        """
        if self.validate:
            X = check_matrix(X, sparse=self.accept_sparse)
        return X if self.inverse_func is None else self.inverse_func(X, **(self.inv_kw_args or {}))

    @available_if(lambda self: self.feature_names_out is not None)
    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output's columns. The method exists only if `feature_names_out` is set.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the input columns. They must equal `feature_names_in_` if that is set. None means
            `feature_names_in_`, or else "x0", "x1" and so on.

        Returns
        -------
        ndarray of str objects
            The input's names for "one-to-one", and otherwise what the callable makes of them.
        """
        if hasattr(self, "n_features_in_") or input_features is not None:
            input_features = self._input_feature_names(input_features)
        names = self.feature_names_out(self, input_features) if callable(self.feature_names_out) else input_features
        if names is None:
            raise AttributeError("A one-to-one FunctionTransformer has no names until it is fitted on columns.")
        return np.asarray(names, dtype=object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the kind of container that `transform` and `fit_transform` return.

        Without `feature_names_out` nothing is converted, and `transform` warns unless `func` returns that kind itself.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"} or None, default=None
            "default" leaves the result of `func` as it is, and the others ask for that library's data frame. None keeps
            the present choice.

        Returns
        -------
        self
            The transformer.
        """
        return self._choose_container(transform)


def _count_columns(X: Any) -> int | None:
    """Return the number of columns of an unchecked X, or None if it is not two-dimensional."""
    if hasattr(X, "shape"):
        return X.shape[1] if len(X.shape) > 1 else None
    return len(X[0]) if isinstance(X, (list, tuple)) and X and isinstance(X[0], (list, tuple, np.ndarray)) else None
