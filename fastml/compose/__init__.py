"""A different transformer for each set of columns."""

from .._core.compat.public import publish
from ._column_transformer import ColumnTransformer, make_column_transformer
from ._selection import make_column_selector

__all__ = ["ColumnTransformer", "make_column_selector", "make_column_transformer"]

publish(__name__)
