"""The table of workloads."""

from . import cluster, neighbors, overhead, tabular

WORKLOADS = [*neighbors.WORKLOADS, *cluster.WORKLOADS, *tabular.WORKLOADS, *overhead.WORKLOADS]
