"""Grows an isolation tree (Liu, Ting and Zhou, 2008), which cuts a random feature at a random threshold.

Such a tree has a few hundred rows and compares no splits, so X is read where it lies and nothing is prepared.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int64_t, uint64_t

from ..common.checkpoint cimport Checkpoint, count_work
from ..common.dense cimport Dense, view_dense
from ..common.scratch cimport Scratch
from ..common.sparse cimport Sparse, index_at, value_at, view_sparse
from ..tree.node cimport mix64
from ..tree.shuffle cimport random_threshold, uniform_draw

cdef enum:
    MAX_DEPTH = 64
    MAX_DRAWS = 8  # of a feature that turns out to be constant, before those that vary are looked for
    LEAF = -1
    UNDEFINED = -2


cdef struct Record:  # a row of each array that `grow_isolation_tree` returns
    int64_t left
    int64_t right
    int64_t feature
    int64_t missing_goes_left
    int64_t n_rows
    int64_t depth


cdef struct Statistics:
    double threshold
    double weight
    double mean
    double variance


cdef struct Sampled:
    int64_t row
    double count
    double y
    double value  # of the feature that was last read


cdef inline bint differ(double a, double b) noexcept nogil:
    return a != b and not (isnan(a) and isnan(b))


@cython.final
cdef class _Grower:
    cdef Dense dense
    cdef Sparse sparse
    cdef bint is_sparse
    cdef const int64_t[::1] features
    cdef const int64_t[::1] order  # sorts `features`
    cdef Record* records
    cdef Statistics* statistics
    cdef Py_ssize_t n_nodes, max_depth
    cdef Checkpoint checkpoint

    cdef inline (Py_ssize_t, Py_ssize_t) entries(self, Py_ssize_t row) noexcept nogil:
        return (max(index_at(&self.sparse, self.sparse.offsets, row), 0),
                min(index_at(&self.sparse, self.sparse.offsets, row + 1), self.sparse.n_values))

    cdef inline double value(self, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
        cdef const char* place
        cdef Py_ssize_t low, high, middle, found
        if not self.is_sparse:
            place = self.dense.data + row * self.dense.row_stride + column * self.dense.feature_stride
            return (<const double*>place)[0] if self.dense.is_double else (<const float*>place)[0]
        low, high = self.entries(row)
        while low < high:
            middle = (low + high) // 2
            found = index_at(&self.sparse, self.sparse.features, middle)
            if found == column:
                return value_at(&self.sparse, middle)
            low, high = (middle + 1, high) if found < column else (low, middle)
        return 0

    cdef Py_ssize_t feature_of(self, Py_ssize_t column) noexcept nogil:
        """Return a column's position in `features`, or -1."""
        cdef Py_ssize_t low = 0, high = self.features.shape[0], middle, found
        if column < high and 0 <= column == self.features[column]:
            return column
        while low < high:
            middle = (low + high) // 2
            found = self.features[self.order[middle]]
            if found == column:
                return self.order[middle]
            low, high = (middle + 1, high) if found < column else (low, middle)
        return -1

    cdef bint read_feature(self, Sampled* rows, Py_ssize_t n, Py_ssize_t feature) noexcept nogil:
        """Give each row its value of a feature, and return whether they vary."""
        cdef Py_ssize_t i
        cdef bint varies = False
        for i in range(n):
            rows[i].value = self.value(rows[i].row, self.features[feature])
            varies |= differ(rows[i].value, rows[0].value)
        return varies

    cdef Py_ssize_t choose_varying(self, const Sampled* rows, Py_ssize_t n, uint64_t seed) except -2 nogil:
        """Return the feature with the least hash among those that vary, or -1.

        The hash makes the choice uniform, and independent of the order in which dense and sparse X show the features.
        """
        cdef Py_ssize_t i, side, entry, start, stop, column, feature, best = -1
        for i in range(1, n):
            for side in range(1 + self.is_sparse):  # two sparse rows differ only where one of them has an entry
                start, stop = 0, self.features.shape[0]
                if self.is_sparse:
                    start, stop = self.entries(rows[i * side].row)
                count_work(&self.checkpoint, 1 + 4 * max(stop - start, 0))
                for entry in range(start, stop):
                    column = index_at(&self.sparse, self.sparse.features, entry) if self.is_sparse else -1
                    feature = self.feature_of(column) if self.is_sparse else entry
                    if feature < 0 or (best >= 0 and mix64(seed + feature) >= mix64(seed + best)):
                        continue
                    column = self.features[feature]
                    if differ(self.value(rows[0].row, column), self.value(rows[i].row, column)):
                        best = feature
        return best

    cdef Py_ssize_t draw_feature(self, Sampled* rows, Py_ssize_t n, uint64_t seed) except -2 nogil:
        """Return a random one of the features that vary, whose values the rows then hold, or -1."""
        cdef Py_ssize_t draw, feature
        for draw in range(MAX_DRAWS):
            count_work(&self.checkpoint, 8 * n)
            feature = mix64(seed + 3 + draw) % <uint64_t>self.features.shape[0]
            if self.read_feature(rows, n, feature):
                return feature
        feature = self.choose_varying(rows, n, mix64(seed))
        return feature if feature >= 0 and self.read_feature(rows, n, feature) else -1

    cdef Py_ssize_t grow(self, Sampled* rows, Py_ssize_t n, Py_ssize_t depth, uint64_t seed) except -1 nogil:
        """Write a node and its descendants in preorder, and return its number."""
        cdef Py_ssize_t number = self.n_nodes, feature, i, n_left = 0
        cdef Record* record = self.records + number
        cdef double low = INFINITY, high = -INFINITY, threshold
        cdef bint has_missing = False, missing_goes_left, goes_left
        self.n_nodes += 1
        record[0], self.statistics[number] = Record(LEAF, LEAF, UNDEFINED, 0, n, depth), summarise(rows, n)
        feature = self.draw_feature(rows, n, seed) if n > 1 and depth < self.max_depth else -1
        if feature < 0:
            return number
        for i in range(n):
            low = rows[i].value if rows[i].value < low else low
            high = rows[i].value if rows[i].value > high else high
            has_missing |= isnan(rows[i].value)
        threshold = random_threshold(low, high, uniform_draw(seed, feature))
        missing_goes_left = low < high and mix64(seed + 3 + MAX_DRAWS) & 1
        for i in range(n):
            goes_left = (rows[i].value <= threshold) | (isnan(rows[i].value) & missing_goes_left)
            rows[i], rows[n_left] = rows[n_left], rows[i]
            n_left += goes_left
        if 0 < n_left < n:  # always, for finite values; it bounds the number of nodes
            record.feature, record.missing_goes_left = feature, missing_goes_left if has_missing else 2 * n_left > n
            self.statistics[number].threshold = threshold
            record.left = self.grow(rows, n_left, depth + 1, mix64(seed + 1))
            record.right = self.grow(rows + n_left, n - n_left, depth + 1, mix64(seed + 2))
        return number


cdef Statistics summarise(const Sampled* rows, Py_ssize_t n) noexcept nogil:
    cdef double weight = 0, total = 0, squares = 0, gap
    cdef Py_ssize_t i
    for i in range(n):
        gap = rows[i].y - rows[0].y
        weight += rows[i].count
        total += rows[i].count * gap
        squares += rows[i].count * gap * gap
    gap = total / weight
    return Statistics(UNDEFINED, weight, rows[0].y + gap, max(squares / weight - gap * gap, 0))


def grow_isolation_tree(X, const double[::1] y not None, const int64_t[::1] rows not None,
                        const int64_t[::1] counts not None, const int64_t[::1] features not None,
                        Py_ssize_t max_depth, uint64_t seed, checkpoint):
    """Grow a tree on distinct rows, each drawn `counts` times, and on the columns that `features` lists.

    Return two arrays with a row for each node. The integers are its left and right child, its position in `features`,
    whether missing values go left, its number of rows and its depth. The floats are its threshold, its total count,
    and the mean and variance of y. Sparse X must have sorted indices.
    """
    cdef _Grower grower = _Grower()
    cdef Py_ssize_t n = rows.shape[0], i, n_rows, n_columns
    n_rows, n_columns = X.shape
    if not (0 < n == counts.shape[0] and features.shape[0] and y.shape[0] == n_rows and 0 <= max_depth <= MAX_DEPTH):
        raise ValueError("An isolation tree needs rows, a count for each, features and a target for each row of X.")
    grower.is_sparse = hasattr(X, "indptr")
    if grower.is_sparse:
        grower.sparse, grower.order = view_sparse(X), np.argsort(features, kind="stable")
    else:
        grower.dense = view_dense(X)
    cdef int64_t[:, ::1] records = np.empty((2 * n - 1, sizeof(Record) // 8), np.int64)
    cdef double[:, ::1] statistics = np.empty((2 * n - 1, sizeof(Statistics) // 8))
    cdef Scratch scratch = Scratch()
    cdef Sampled* sample = <Sampled*>scratch.take(n * sizeof(Sampled))
    grower.features, grower.max_depth, grower.checkpoint = features, max_depth, Checkpoint(<void*>checkpoint, 0)
    grower.records, grower.statistics = <Record*>&records[0, 0], <Statistics*>&statistics[0, 0]
    with nogil:
        for i in range(features.shape[0]):
            if not 0 <= features[i] < n_columns:
                raise ValueError("A feature is not a column of X.")
        for i in range(n):
            if not 0 <= rows[i] < n_rows:
                raise ValueError("A sampled row is not in X.")
            sample[i] = Sampled(rows[i], counts[i], y[rows[i]], 0)
        grower.grow(sample, n, 0, mix64(seed))
    return records.base[: grower.n_nodes], statistics.base[: grower.n_nodes]
