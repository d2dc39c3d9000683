"""The distance engine. An index produces distances, a collector keeps some of them, and `search` runs the threads."""

from .choose import index_for
from .index import Index
from .metrics import AnyMetric, check_precomputed, resolve_metric
from .radius import join_lists, within, within_in_batches
from .search import Lists, nearest, table

__all__ = [
    "AnyMetric",
    "Index",
    "Lists",
    "check_precomputed",
    "index_for",
    "join_lists",
    "nearest",
    "resolve_metric",
    "table",
    "within",
    "within_in_batches",
]
