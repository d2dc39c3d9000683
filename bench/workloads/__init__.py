"""The table of workloads."""

from . import bayes, cluster, density, linear, neighbors, overhead, tabular, tree

WORKLOADS = [
    *neighbors.WORKLOADS,
    *cluster.WORKLOADS,
    *density.WORKLOADS,
    *tree.WORKLOADS,
    *linear.WORKLOADS,
    *bayes.WORKLOADS,
    *tabular.WORKLOADS,
    *overhead.WORKLOADS,
]
