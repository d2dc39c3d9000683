"""The workloads, by the table of docs/speed.md that shows them."""

from . import (
    bayes,
    cleaning,
    cluster,
    decomposition,
    density,
    exact_boosting,
    forest,
    hierarchy,
    hist_boosting,
    lasso,
    linear,
    mixture,
    neighbors,
    overhead,
    spectral,
    svm,
    tabular,
    text,
    tree,
)

TABLES = {
    "workloads": [
        *neighbors.WORKLOADS,
        *cluster.WORKLOADS,
        *tree.WORKLOADS,
        *linear.WORKLOADS,
        *bayes.WORKLOADS,
        *tabular.WORKLOADS,
        *overhead.WORKLOADS,
    ],
    "clustering workloads": [
        *density.WORKLOADS,
        *hierarchy.WORKLOADS,
        *spectral.WORKLOADS,
        *cluster.MINIBATCH_WORKLOADS,
        *mixture.WORKLOADS,
    ],
    "forest workloads": forest.WORKLOADS,
    "histogram boosting workloads": hist_boosting.WORKLOADS,
    "exact boosting workloads": exact_boosting.WORKLOADS,
    "decomposition workloads": decomposition.WORKLOADS,
    "lasso workloads": lasso.WORKLOADS,
    "support vector workloads": svm.WORKLOADS,
    "text workloads": text.WORKLOADS,
    "everyday workloads": [
        *neighbors.MAP_WORKLOADS,
        *neighbors.SIMILARITY_WORKLOADS,
        *cleaning.WORKLOADS,
        *tabular.ENCODING_WORKLOADS,
        *linear.ONE_HOT_WORKLOADS,
        *cluster.ELBOW_WORKLOADS,
    ],
    "embedding workloads": neighbors.EMBEDDING_WORKLOADS,
}
WORKLOADS = [workload for table in TABLES.values() for workload in table]
