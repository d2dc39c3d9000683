"""Kernels for CART decision trees, in the order in which a fit uses them.

ranks, binning  replace the values of X by their ranks, or by bin codes
columns         holds those columns, either shared by many trees or kept ordered by node for one
targets         computes each node's value and impurity, and holds its targets in fixed point
criteria        scores a split by Gini, entropy, squared error, absolute error or Poisson deviance
scans           tries every threshold of one column, from sorted rows or from a histogram
gathered        searches one dense shared column, with the passes of `vectors` and the `bounds` on its scores
nonzeros        finds a node's entries in shared sparse columns
splitter        draws columns in the order of `shuffle`, and finds a node's best split
grower          applies splits, and writes the `records` of the nodes
assembly        turns those records into the arrays of a tree
histogram       builds histograms and splits their sum, for rows that are spread over chunks
traversal       makes passes over a finished tree, such as cost-complexity pruning
predictor       finds the leaf of each row

node.pxd defines the terms that they share. Small subtrees have kernels of their own, in ../subtrees.
"""

from .. import add_level_folders

add_level_folders(__path__)
