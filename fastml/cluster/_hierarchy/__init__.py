"""Hierarchical clustering.

- `_dendrogram` turns merges into a dendrogram, and cuts it.
- `_hdbscan` checks the input, `_reachability` builds its dendrogram, `_condensed` selects the clusters, and
  `_centres` summarises them.
- `_agglomerative` checks the input, and `_linkage` chooses how to merge: `_ward` for Ward's linkage, and
  `_connectivity` along a graph.

The spanning trees come from `_distances/spanning_tree.py`.
"""

from ._agglomerative import AgglomerativeClustering
from ._hdbscan import HDBSCAN

__all__ = ["HDBSCAN", "AgglomerativeClustering"]
