"""A different transformer for each set of columns."""

from .._core.absent import explain_absent_names
from ._column_transformer import ColumnTransformer, make_column_transformer
from ._selection import make_column_selector

__all__ = ["ColumnTransformer", "make_column_selector", "make_column_transformer"]

explain_absent_names(__name__)
