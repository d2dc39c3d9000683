"""The table of workloads."""

from . import (
    bayes,
    cleaning,
    cluster,
    density,
    hierarchy,
    linear,
    mixture,
    neighbors,
    overhead,
    spectral,
    tabular,
    tree,
)

WORKLOADS = [
    *neighbors.WORKLOADS,
    *cluster.WORKLOADS,
    *density.WORKLOADS,
    *hierarchy.WORKLOADS,
    *spectral.WORKLOADS,
    *cleaning.WORKLOADS,
    *mixture.WORKLOADS,
    *tree.WORKLOADS,
    *linear.WORKLOADS,
    *bayes.WORKLOADS,
    *tabular.WORKLOADS,
    *overhead.WORKLOADS,
]
