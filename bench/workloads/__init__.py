"""The table of workloads."""

from . import bayes, cluster, linear, neighbors, overhead, tabular, tree

WORKLOADS = [
    *neighbors.WORKLOADS,
    *cluster.WORKLOADS,
    *tree.WORKLOADS,
    *linear.WORKLOADS,
    *bayes.WORKLOADS,
    *tabular.WORKLOADS,
    *overhead.WORKLOADS,
]
