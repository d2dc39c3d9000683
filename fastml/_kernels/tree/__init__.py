"""Kernels for CART decision trees, in the order in which a fit uses them.

ranks, binning  replace the values of X by their ranks, or by bin codes
columns         keeps those columns ordered by node as the tree grows
targets         computes each node's value and impurity, and holds its targets in fixed point
criteria        scores a split by Gini, entropy, squared error, absolute error or Poisson deviance
scans           tries every threshold of one column, from sorted rows or from a histogram
splitter        draws columns, and finds a node's best split
grower          applies splits, and records the nodes
histogram       builds histograms and splits their sum, for rows that are spread over chunks
traversal       makes passes over a finished tree, such as cost-complexity pruning
predictor       finds the leaf of each row

node.pxd defines the terms that they share, and checkpoint.pxd lets Ctrl-C stop them.
"""
