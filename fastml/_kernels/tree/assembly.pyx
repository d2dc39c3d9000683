"""Writes the arrays of a tree from the records of its growth, a page of records at a time.

`chain_offsets[position]` is the number of the first node that starts at or after a position (see records.pxd).
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from .records cimport NodeRecord, SplitRecord

cdef enum:
    LEAF = -1
    UNDEFINED = -2


def write_nodes(const uint8_t[::1] page, const uint32_t[::1] chain_offsets, tree, Py_ssize_t n_values,
                const int32_t[::1] rows, int32_t[::1] leaves):
    """Write the page's nodes as if they were leaves, with their `n_values` numeric predictions.

    `rows` are the rows of X by position. Unless `leaves` is None, it receives the leaf of each.
    """
    cdef int64_t[::1] left = tree.children_left, right = tree.children_right, feature = tree.feature
    cdef int64_t[::1] counts = tree.n_node_samples
    cdef double[::1] threshold = tree.threshold, impurity = tree.impurity, weights = tree.weighted_n_node_samples
    cdef double[:, :, ::1] value = tree.value
    cdef Py_ssize_t size = sizeof(NodeRecord) + n_values * sizeof(double), i, node, output, position
    cdef const NodeRecord* record
    with nogil:
        for i in range(page.shape[0] // size):
            record = <const NodeRecord*>&page[i * size]
            node = chain_offsets[record.key.start] + <Py_ssize_t>record.key.n_left_steps
            counts[node], weights[node], impurity[node] = record.count, record.weight, record.impurity
            for output in range(n_values):
                value[node, output, 0] = (<const double*>(record + 1))[output]
            left[node], right[node], feature[node], threshold[node] = LEAF, LEAF, UNDEFINED, UNDEFINED
            if leaves is not None and node + 1 == chain_offsets[record.key.start + 1]:
                for position in range(record.key.start, record.key.start + record.count):
                    leaves[rows[position]] = node


def write_splits(const uint8_t[::1] page, const uint32_t[::1] chain_offsets, tree):
    """Write the page's splits, over what `write_nodes` wrote for their nodes."""
    cdef int64_t[::1] left = tree.children_left, right = tree.children_right, feature = tree.feature
    cdef double[::1] threshold = tree.threshold
    cdef uint8_t[::1] missing_go_to_left = tree.missing_go_to_left
    cdef const SplitRecord* records = <const SplitRecord*>&page[0]
    cdef Py_ssize_t i, node
    with nogil:
        for i in range(page.shape[0] // <Py_ssize_t>sizeof(SplitRecord)):
            node = chain_offsets[records[i].key.start] + <Py_ssize_t>records[i].key.n_left_steps
            left[node], right[node], feature[node] = node + 1, chain_offsets[records[i].right_start], records[i].feature
            threshold[node], missing_go_to_left[node] = records[i].threshold, records[i].missing_goes_left


def count_classes(const int64_t[::1] left, const int64_t[::1] right, const int32_t[::1] leaves,
                  const int32_t[:, ::1] slots, const uint8_t[::1] counts, double[:, ::1] sums):
    """Sum the counts of each class in each node, given the leaf of each row or -1. Without `counts`, each is 1."""
    cdef Py_ssize_t row, output, node, slot
    with nogil:
        for row in range(leaves.shape[0]):
            for output in range(slots.shape[1]):  # a row without a leaf adds 0 to the root
                sums[max(leaves[row], 0), slots[row, output]] += 1 if counts is None else counts[row]
        for node in range(left.shape[0] - 1, -1, -1):
            if left[node] != LEAF:
                for slot in range(sums.shape[1]):
                    sums[node, slot] = sums[left[node], slot] + sums[right[node], slot]


def sum_class_weights(const int64_t[::1] parents, const int32_t[::1] leaves, const int32_t[:, ::1] slots,
                      const double[::1] weights, double[:, ::1] sums):
    """Sum the weight of each class in each node.

    Every node adds its rows in their original order, so its rounding does not depend on the tree below it.
    """
    cdef Py_ssize_t row, output, node
    with nogil:
        for row in range(leaves.shape[0]):
            node = leaves[row]
            while node >= 0:
                for output in range(slots.shape[1]):
                    sums[node, slots[row, output]] += weights[row]
                node = parents[node]
