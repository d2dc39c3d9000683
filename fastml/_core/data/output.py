"""The container that a transformer returns, as `set_output` chooses it."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..compat.bridge import sklearn_setting
from ..config import setting
from ..validation.categories import missing_objects
from ..validation.dask_input import is_dask
from ..validation.sparse import is_sparse
from ..validation.table_libraries import is_instance
from ..validation.tables import table_columns, table_view
from .dask import lazy_frame

OUTPUT_CONFIG = "_sklearn_output_config"  # under this name, scikit-learn's tools read and clone it too


def default_container() -> str:
    """Return the global `transform_output`: fastml's, or scikit-learn's if ours is the default."""
    own = setting("transform_output")
    return sklearn_setting("transform_output", own) if own == "default" else own


def container_of(transformer: Any) -> str:
    """Return the container that a transformer should return."""
    return getattr(transformer, OUTPUT_CONFIG, {}).get("transform") or default_container()


def set_step_output(transformer: Any, container: str | None) -> None:
    """Call `set_output` on a step of a composite, if it is a transformer."""
    if container is not None and (hasattr(transformer, "transform") or hasattr(transformer, "fit_transform")):
        if not hasattr(transformer, "set_output"):
            raise ValueError(f"Unable to configure output for {transformer!r} because `set_output` is not available.")
        transformer.set_output(transform=container)


def as_frame(data: Any, container: str, names: Any, source: Any) -> Any:
    """Return `data` as a pandas or polars frame with these column names. Dask's data stays lazy.

    A pandas frame takes the index of `source`, unless `data` has its own.
    """
    if is_dask(data):
        if container != "pandas":
            raise ValueError("polars output cannot be lazy, as that for Dask input is. Choose 'pandas' or 'default'.")
        frame = data if hasattr(data, "columns") else lazy_frame(data, source)
        return frame if names is None else frame.rename(columns=dict(zip(frame.columns, names, strict=True)))
    if is_sparse(data):
        raise ValueError(
            f"{container.capitalize()} output does not support sparse data. Set sparse_output=False to output "
            f"{container} dataframes or disable {container.capitalize()} output with set_output(transform='default'). "
            "Only some transformers have sparse_output."
        )
    table = table_view(data)
    if table is not None and not is_instance(data, container, "DataFrame"):
        data, table = dict(zip(map(str, table.names()), table_columns(table), strict=True)), None
    if container == "pandas":
        import pandas

        index = source.index if table is None and hasattr(source, "iloc") else None
        frame = pandas.DataFrame(data, index=index, copy=False)
        return frame if names is None else frame.set_axis(names, axis=1)

    import polars

    if isinstance(data, np.ndarray) and data.size == 0:
        return polars.DataFrame(data, schema=None if names is None else list(names), orient="row")
    if isinstance(data, np.ndarray):
        data = {f"column_{i}": column for i, column in enumerate(data.reshape(len(data), -1).T)}
    if isinstance(data, dict):
        data = {name: _typed(column) for name, column in data.items()}
    result = polars.DataFrame(data, strict=False)
    return result if names is None else result.rename(dict(zip(result.columns, names, strict=True)))


def _typed(column: np.ndarray) -> Any:
    """Return a column of objects as a list, since polars infers a type from a list but not from such an array."""
    return np.where(missing_objects(column), np.array(None), column).tolist() if column.dtype == object else column


def wrap_output(method: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `transform` or `fit_transform` so that it returns the container that the user chose."""

    @functools.wraps(method)
    def wrapped(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        result = method(self, X, *args, **kwargs)
        if (container := container_of(self)) == "default" or not hasattr(self, "get_feature_names_out"):
            return result
        try:
            names = self.get_feature_names_out()
        except AttributeError:  # a step inside has no names to give
            names = None
        return as_frame(result, container, names, X)

    return wrapped
