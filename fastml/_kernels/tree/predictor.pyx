"""Finds the leaf of each row in a fitted tree. Users can edit its arrays, so every step checks the link it follows."""

from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memmove, memset

from ..common.dense cimport Dense, view_dense
from ..common.sparse cimport Sparse, index_at, value_at, view_sparse

cdef enum:
    LANES = 12  # this many rows descend at once, so that their cache misses overlap
    FILTER_SIZE = 1024
    MAX_FILTERED_VALUES = 256  # in a sparse row; more would set too much of its filter
    MIN_FILTERED_NODES = 256  # a smaller tree asks for too few values to repay a filter
    LEAF = -1
    INVALID = -2


cdef struct TreeArrays:
    Py_ssize_t n_nodes
    const int64_t* left
    const int64_t* right
    const int64_t* features
    const double* thresholds  # NaN at a categorical split
    const uint8_t* missing_goes_left
    const int64_t* category_offsets
    const int32_t* category_codes
    Py_ssize_t n_codes


cdef bint lists_category(const TreeArrays* tree, Py_ssize_t node, double code) noexcept nogil:
    """Return whether a category is in the node's sorted list."""
    cdef Py_ssize_t low = max(tree.category_offsets[node], 0), high = min(tree.category_offsets[node + 1], tree.n_codes)
    while low < high:
        if tree.category_codes[(low + high) // 2] == code:
            return True
        if tree.category_codes[(low + high) // 2] < code:
            low = (low + high) // 2 + 1
        else:
            high = (low + high) // 2
    return False


cdef inline Py_ssize_t child_for(const TreeArrays* tree, Py_ssize_t node, double value) noexcept nogil:
    """Return the child that a value goes to, or INVALID. A child must follow its parent, so every descent ends."""
    cdef double threshold = tree.thresholds[node]
    cdef int64_t goes_left = value <= threshold
    if isnan(value) or isnan(threshold):
        if isnan(threshold) and tree.category_offsets[node] >= tree.category_offsets[node + 1]:
            return INVALID  # a categorical split must list at least one category
        goes_left = (tree.missing_goes_left[node] != 0) != (not isnan(value) and lists_category(tree, node, value))
    cdef Py_ssize_t child = tree.right[node] ^ ((tree.left[node] ^ tree.right[node]) & -goes_left)
    return child if node < child < tree.n_nodes else INVALID


cdef inline double dense_value(const Dense* X, Py_ssize_t row, Py_ssize_t feature) noexcept nogil:
    cdef const char* address = X.data + row * X.row_stride + feature * X.feature_stride
    return (<const double*>address)[0] if X.is_double else (<const float*>address)[0]


cdef inline double sparse_value(const Sparse* X, Py_ssize_t row, Py_ssize_t feature) noexcept nogil:
    cdef Py_ssize_t first = index_at(X, X.offsets, row), count = index_at(X, X.offsets, row + 1) - first, half
    while count > 1:
        half = count // 2
        first += half & -<Py_ssize_t>(index_at(X, X.features, first + half) <= feature)
        count -= half
    return value_at(X, first) if count == 1 and index_at(X, X.features, first) == feature else 0.0


cdef inline void fill_filter(const Sparse* X, Py_ssize_t row, uint8_t* may_store) noexcept nogil:
    """Mark the lowest bits of the row's features. Most that a deep tree asks for are then known to be absent."""
    cdef Py_ssize_t start = index_at(X, X.offsets, row), stop = index_at(X, X.offsets, row + 1), at
    memset(may_store, stop - start > MAX_FILTERED_VALUES, FILTER_SIZE)
    for at in range(start, min(stop, start + MAX_FILTERED_VALUES)):
        may_store[<size_t>index_at(X, X.features, at) % FILTER_SIZE] = True


ctypedef fused Matrix:
    Dense
    Sparse


cdef bint descend(TreeArrays tree, Matrix X, int64_t* leaves) noexcept nogil:
    """Write the leaf of each row. Return False if the tree is invalid."""
    cdef Py_ssize_t rows[LANES]
    cdef Py_ssize_t nodes[LANES]
    cdef Py_ssize_t n_lanes = min(LANES, X.n_rows), next_row = n_lanes, lane, node, feature
    cdef uint8_t filters[LANES][FILTER_SIZE]
    cdef bint has_filters = tree.n_nodes >= MIN_FILTERED_NODES
    for lane in range(n_lanes):
        rows[lane], nodes[lane] = lane, 0
    lane = 0
    while n_lanes:
        node = nodes[lane]
        if tree.left[node] != LEAF:
            feature = tree.features[node]
            if <size_t>feature >= <size_t>X.n_features:
                return False
            if Matrix is Dense:
                nodes[lane] = child_for(&tree, node, dense_value(&X, rows[lane], feature))
            else:
                if has_filters and node == 0:
                    fill_filter(&X, rows[lane], filters[lane])
                if has_filters and not filters[lane][<size_t>feature % FILTER_SIZE]:
                    nodes[lane] = child_for(&tree, node, 0)
                else:
                    nodes[lane] = child_for(&tree, node, sparse_value(&X, rows[lane], feature))
            if nodes[lane] == INVALID:
                return False
        else:
            leaves[rows[lane]] = node
            if next_row < X.n_rows:
                rows[lane], nodes[lane], next_row = next_row, 0, next_row + 1
            else:
                n_lanes -= 1
                rows[lane], nodes[lane] = rows[n_lanes], nodes[n_lanes]
                if Matrix is Sparse and has_filters:
                    memmove(filters[lane], filters[n_lanes], FILTER_SIZE)
        lane = lane + 1 if lane + 1 < n_lanes else 0
    return True


def find_leaves(X, int64_t[::1] leaves, const int64_t[::1] left, const int64_t[::1] right, const int64_t[::1] features,
                const double[::1] thresholds, const uint8_t[::1] missing_goes_left, const int64_t[::1] category_offsets,
                const int32_t[::1] category_codes):
    """Write the leaf of each row of a dense or CSR matrix. Return False if the tree is invalid."""
    cdef Py_ssize_t n = left.shape[0]
    cdef Dense dense
    cdef Sparse sparse
    cdef bint is_valid
    if not (0 < n == right.shape[0] == features.shape[0] == thresholds.shape[0] == missing_goes_left.shape[0]
            == category_offsets.shape[0] - 1 and leaves.shape[0] == X.shape[0]):
        return False
    cdef TreeArrays tree = TreeArrays(n, &left[0], &right[0], &features[0], &thresholds[0], &missing_goes_left[0],
                                      &category_offsets[0], NULL, category_codes.shape[0])
    if category_codes.shape[0]:
        tree.category_codes = &category_codes[0]
    if hasattr(X, "indptr"):
        sparse = view_sparse(X)
        with nogil:
            is_valid = descend(tree, sparse, &leaves[0])
    else:
        dense = view_dense(X)
        with nogil:
            is_valid = descend(tree, dense, &leaves[0])
    return is_valid
