"""Kernels that store an ensemble's trees and predict from them.

packed       lays a tree out in 16 bytes a node, and checks it once
traversal    walks blocks of rows down trees of any size
quickscorer  scores trees of up to 64 leaves, for a vector of rows at once
statistics   recomputes what an inner node holds from its children, and the features' importances
quantiles    finds quantiles of the training targets that share leaves with a row
bootstrap    counts how often a tree draws each row
"""

from .. import add_level_folders

add_level_folders(__path__)
