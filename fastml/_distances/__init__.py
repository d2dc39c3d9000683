"""The distance engine. An index produces distances, a collector keeps some of them, and `search` runs the threads."""

from .choose import index_for
from .index import Index
from .metrics import AnyMetric, check_precomputed, resolve_metric
from .search import Lists, nearest, table, within

__all__ = [
    "AnyMetric",
    "Index",
    "Lists",
    "check_precomputed",
    "index_for",
    "nearest",
    "resolve_metric",
    "table",
    "within",
]
