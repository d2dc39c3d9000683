"""The table of workloads."""

from . import neighbors, overhead, tabular

WORKLOADS = [*neighbors.WORKLOADS, *tabular.WORKLOADS, *overhead.WORKLOADS]
