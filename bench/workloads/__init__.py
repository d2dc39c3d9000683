"""The table of workloads."""

from . import cluster, linear, neighbors, overhead, tabular, tree

WORKLOADS = [
    *neighbors.WORKLOADS,
    *cluster.WORKLOADS,
    *tree.WORKLOADS,
    *linear.WORKLOADS,
    *tabular.WORKLOADS,
    *overhead.WORKLOADS,
]
