"""Kernels for gradient boosting on histograms, in the order in which a fit uses them.

binning    cuts columns at their quantiles, and replaces values by their bins
losses     gives each loss with its gradient and hessian; exact boosting uses them too
gradients  holds those in fixed point
histogram  sums them by bin, for the rows of a node
splitting  finds the best split of one feature's histogram
search     shares a node's features among the threads
partition  divides a node's rows, and adds the leaves' values to their predictions
grower     splits the best leaf, until the tree is full

The predictor is the forests', in ../ensemble.
"""

from .. import add_level_folders

add_level_folders(__path__)
