"""The table of workloads."""

from . import cluster, neighbors, overhead, tabular, tree

WORKLOADS = [*neighbors.WORKLOADS, *cluster.WORKLOADS, *tree.WORKLOADS, *tabular.WORKLOADS, *overhead.WORKLOADS]
