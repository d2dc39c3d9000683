"""The table of workloads."""

from . import neighbors, overhead

WORKLOADS = [*neighbors.WORKLOADS, *overhead.WORKLOADS]
