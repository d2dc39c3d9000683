"""What a grower records about each node, in whatever order the threads make them.

Nodes that start at the same position form a chain of left children, which ends in a leaf. Preorder lists the chains by
their start. So once the length of every chain is known, a node's number follows from its key, with nothing sorted.
"""

from libc.stdint cimport int32_t, int64_t

from .node cimport Node


cdef struct NodeKey:
    int32_t start
    int32_t n_left_steps


cdef struct NodeRecord:  # followed in memory by the prediction for each numeric output
    NodeKey key
    int64_t count
    double weight
    double impurity


cdef struct SplitRecord:
    NodeKey key
    double threshold  # NaN for categories
    int32_t feature
    int32_t right_start
    bint missing_goes_left


cdef struct CategoryRecord:  # a category that goes the other way from missing values
    NodeKey key
    int32_t code


cdef inline NodeKey key_of(const Node* node) noexcept nogil:
    return NodeKey(node.start, node.n_left_steps)
