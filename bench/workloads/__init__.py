"""The table of workloads."""

from . import bayes, cluster, density, hierarchy, linear, mixture, neighbors, overhead, tabular, tree

WORKLOADS = [
    *neighbors.WORKLOADS,
    *cluster.WORKLOADS,
    *density.WORKLOADS,
    *hierarchy.WORKLOADS,
    *mixture.WORKLOADS,
    *tree.WORKLOADS,
    *linear.WORKLOADS,
    *bayes.WORKLOADS,
    *tabular.WORKLOADS,
    *overhead.WORKLOADS,
]
