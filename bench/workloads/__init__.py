"""The table of workloads."""

from . import bayes, cluster, density, hierarchy, linear, neighbors, overhead, tabular, tree

WORKLOADS = [
    *neighbors.WORKLOADS,
    *cluster.WORKLOADS,
    *density.WORKLOADS,
    *hierarchy.WORKLOADS,
    *tree.WORKLOADS,
    *linear.WORKLOADS,
    *bayes.WORKLOADS,
    *tabular.WORKLOADS,
    *overhead.WORKLOADS,
]
