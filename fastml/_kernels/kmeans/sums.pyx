# build: simd
"""The sums of each cluster's rows in float64, kept up to date as rows change cluster.

A sum takes its terms in the order of the rows, whatever their layout and however the clusters are shared out.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

from ..common.dense cimport Dense, prefetch_row
from ..common.scratch cimport Scratch
from ..common.simd cimport (
    DOUBLE_LANES, FLOAT_LANES, compress_sixteen, count_bits, prefetch, real, transpose_four, vat_most_whole, vd, vf,
    vload, vload_doubles, vsplat, vstore,
)
from .rows cimport RowReader, has_contiguous_rows, prefetch_values, read, row_reader

cdef enum:
    BATCH_ROWS = 512
    PREFETCH_MOVES = 8
    PREFETCH_COLUMNS = 2
    GATHERED_VALUES = 2048  # of rows whose values are not adjacent
    NONE = -1

cdef int32_t[BATCH_ROWS] RAMP = list(range(BATCH_ROWS))


cdef struct Move:  # a row that joins one cluster and leaves another; either may be NONE
    int32_t row  # within its batch
    int32_t joins
    int32_t leaves
    double weight


cdef struct Totals:
    double* values
    Py_ssize_t cluster_step
    Py_ssize_t feature_step
    const double* origins  # in C order, for dense rows that are not normalised; otherwise NULL


cdef inline void add_offset(const real* values, Py_ssize_t count, double weight, const double* origin,
                            double* total) noexcept nogil:
    """Add `weight * (values - origin)` to `total`. A constant `count` up to 4 gives one short vector."""
    cdef double sums[4]
    cdef Py_ssize_t at = 0, i
    cdef vd gap
    if count <= 4:
        for i in range(count):
            sums[i] = total[i] + weight * (values[i] - origin[i])
        for i in range(count):
            total[i] = sums[i]
        return
    while at + DOUBLE_LANES <= count:
        gap = vload_doubles(values + at) - vload(origin + at)
        vstore(total + at, vload(total + at) + vsplat(weight) * gap)
        at += DOUBLE_LANES
    for i in range(DOUBLE_LANES - 1):
        if at + i < count:
            total[at + i] += weight * (values[at + i] - origin[at + i])


cdef inline void move_row(const real* values, Py_ssize_t count, Move move, const Totals* totals) noexcept nogil:
    if move.joins != NONE:
        add_offset(values, count, move.weight, totals.origins + move.joins * count,
                   totals.values + move.joins * totals.cluster_step)
    if move.leaves != NONE:
        add_offset(values, count, -move.weight, totals.origins + move.leaves * count,
                   totals.values + move.leaves * totals.cluster_step)


cdef inline void move_contiguous(const real* tag, const Dense* X, Py_ssize_t n_features, const Move* moves,
                                 Py_ssize_t count, const Totals* totals) noexcept nogil:
    cdef Py_ssize_t i
    cdef bint is_scattered = n_features > 4 and count and moves[count - 1].row - moves[0].row >= count
    for i in range(count):
        if is_scattered:
            prefetch_row(X, moves[min(i + PREFETCH_MOVES, count - 1)].row)
        move_row(<const real*>(X.data + moves[i].row * X.row_stride), n_features, moves[i], totals)


cdef inline void move_strided(const real* tag, const Dense* X, const Move* moves, Py_ssize_t count,
                              const Totals* totals, real* gathered) noexcept nogil:
    """Gather a few rows at a time by columns, so that each cache line is read once."""
    cdef Py_ssize_t n_features = X.n_features, most = GATHERED_VALUES // n_features + 8, height, feature, i
    cdef const char* column
    while count:
        height = min(count, most)
        for feature in range(n_features):
            column = X.data + feature * X.feature_stride
            for i in range(height):
                prefetch(column + PREFETCH_COLUMNS * X.feature_stride + moves[i].row * X.row_stride)
                gathered[i * n_features + feature] = (<const real*>(column + moves[i].row * X.row_stride))[0]
        for i in range(height):
            move_row(<const real*>gathered + i * n_features, n_features, moves[i], totals)
        moves, count = moves + height, count - height


cdef inline Py_ssize_t move_transposed(const real* tag, const Dense* X, const Move* moves, Py_ssize_t count,
                                       const Totals* totals, double* gathered) noexcept nogil:
    """Make the moves of consecutive rows, four features and four rows at a time. Return how many it made."""
    cdef Py_ssize_t n_features = X.n_features, most = (GATHERED_VALUES // n_features + 8) // 8 * 8, done = 0
    cdef Py_ssize_t height = min(count // 4 * 4, most), stride = X.feature_stride, step, feature, i
    cdef const char* first
    while height:
        for step in range((n_features + 3) // 4):
            feature = min(4 * step, n_features - 4)
            for i in range(height // 4):
                first = X.data + feature * stride + (moves[done].row + 4 * i) * X.row_stride
                prefetch(first + (i & 1) * 2 * stride + most * X.row_stride)
                prefetch(first + (i & 1) * 2 * stride + most * X.row_stride + stride)
                transpose_four(<const real*>first, <const real*>(first + stride), <const real*>(first + 2 * stride),
                               <const real*>(first + 3 * stride), gathered + 4 * i * n_features + feature, n_features)
        for i in range(height):
            move_row(<const double*>gathered + i * n_features, n_features, moves[done + i], totals)
        done += height
        height = min((count - done) // 4 * 4, most)
    return done


cdef void move_dense(const real* tag, Dense X, const Move* moves, Py_ssize_t count, Totals totals,
                     void* gathered) noexcept nogil:
    cdef Py_ssize_t done = 0
    if not has_contiguous_rows(&X):
        if X.row_stride == sizeof(real) and X.n_features >= 4 and count and moves[count - 1].row - moves[0].row < count:
            done = move_transposed(tag, &X, moves, count, &totals, <double*>gathered)
        move_strided(tag, &X, moves + done, count - done, &totals, <real*>gathered)
    elif X.n_features == 2:
        move_contiguous(tag, &X, 2, moves, count, &totals)
    elif X.n_features == 3:
        move_contiguous(tag, &X, 3, moves, count, &totals)
    elif X.n_features == 4:
        move_contiguous(tag, &X, 4, moves, count, &totals)
    else:
        move_contiguous(tag, &X, X.n_features, moves, count, &totals)


cdef inline void add_read_row(const RowReader* rows, double weight, double* total, Py_ssize_t step) noexcept nogil:
    cdef const double* values = rows.row.values
    cdef Py_ssize_t i
    if rows.is_dense:
        for i in range(rows.n_features):
            total[i] += weight * values[i]
    else:
        for i in range(rows.row.count):
            total[rows.row.features[i] * step] += weight * values[i]


cdef void move_rows(RowReader* rows, Py_ssize_t first, const Move* moves, Py_ssize_t count, const Totals* totals,
                    void* gathered) noexcept nogil:
    """Make the moves of the batch that starts at row `first` of a block."""
    cdef Dense X = rows.dense
    cdef Py_ssize_t i
    cdef Move move
    if totals.origins != NULL:
        X.data += first * X.row_stride
        if X.is_double:
            move_dense(<const double*>NULL, X, moves, count, totals[0], gathered)
        else:
            move_dense(<const float*>NULL, X, moves, count, totals[0], gathered)
        return
    for i in range(count):
        move = moves[i]
        if rows.is_dense:
            prefetch_values(&X, first + moves[min(i + PREFETCH_MOVES, count - 1)].row)
        read(rows, first + move.row)
        if move.joins != NONE:
            add_read_row(rows, move.weight, totals.values + move.joins * totals.cluster_step, totals.feature_step)
        if move.leaves != NONE:
            add_read_row(rows, -move.weight, totals.values + move.leaves * totals.cluster_step, totals.feature_step)


cdef Py_ssize_t list_changed(const int32_t* old, const int32_t* new, Py_ssize_t count, int32_t* changed) noexcept nogil:
    """List the rows whose label differs from the old one, and return how many there are. It may write sixteen more."""
    cdef Py_ssize_t row = 0, n_changed = 0, i
    cdef unsigned bits
    cdef vf before, after
    while row + 16 <= count:
        bits = 0
        for i in range(16 // FLOAT_LANES):
            before = vload(<const float*>old + row + i * FLOAT_LANES)
            after = vload(<const float*>new + row + i * FLOAT_LANES)
            bits |= (vat_most_whole(before, after) ^ vat_most_whole(after, before)) << i * FLOAT_LANES
        compress_sixteen(changed + n_changed, &RAMP[row], bits)
        n_changed += count_bits(bits)
        row += 16
    for row in range(row, count):
        changed[n_changed] = row
        n_changed += old[row] != new[row]
    return n_changed


cdef void count_moves(const Move* moves, Py_ssize_t count, Py_ssize_t low, double* weights,
                      int64_t* counts) noexcept nogil:
    """Update the counts, and any weights, of the clusters from `low` on."""
    cdef Py_ssize_t i
    cdef Move move
    for i in range(count):
        move = moves[i]
        if move.joins != NONE:
            counts[move.joins - low] += 1
            if weights != NULL:
                weights[move.joins - low] += move.weight
        if move.leaves != NONE:
            counts[move.leaves - low] -= 1
            if weights != NULL:
                weights[move.leaves - low] -= move.weight


@cython.final
cdef class Summer:
    """Moves rows from the sums of their `old_labels` to those of their `labels`. Without old ones, it adds every row.

    `totals`, `cluster_weights` and `counts` are indexed by a part and then a cluster. Two threads may work at once on
    different parts, or on different clusters. A dense row that is not spherical is summed relative to its cluster's row
    of `origins`. `counts` leaves out rows of zero weight.
    """

    cdef int32_t[::1] old_labels
    cdef const int32_t[::1] labels
    cdef const double[::1] weights
    cdef const double[:, ::1] origins
    cdef double[:, :, :] totals
    cdef double[:, ::1] cluster_weights
    cdef int64_t[:, ::1] counts
    cdef bint spherical, has_old, has_weights, has_origins

    def __init__(self, old_labels, labels not None, weights, origins, totals not None, cluster_weights not None,
                 counts not None, bint spherical):
        self.old_labels, self.labels, self.weights, self.origins = old_labels, labels, weights, origins
        self.totals, self.cluster_weights, self.counts, self.spherical = totals, cluster_weights, counts, spherical
        self.has_old, self.has_weights = old_labels is not None, weights is not None
        self.has_origins = origins is not None
        if (self.has_old and len(old_labels) != len(labels) or self.has_weights and len(weights) != len(labels)
                or self.has_origins and (spherical or origins.shape != totals.shape[1:])
                or not totals.shape[:2] == cluster_weights.shape == counts.shape):
            raise ValueError("The weights and sums do not fit the labels.")

    def update(self, rows, Py_ssize_t first, Py_ssize_t part, Py_ssize_t low=0, high=None):
        """Update a part's sums for a block that starts at row `first`, and return how many of its rows changed cluster.

        Given `high`, only the clusters from `low` up to it are touched. Otherwise the old labels are overwritten by the
        new ones.
        """
        cdef Scratch scratch = Scratch()
        cdef RowReader reader = row_reader(rows, self.spherical, scratch)
        cdef Py_ssize_t k = self.totals.shape[1], stop = k if high is None else high, start = 0, n_changed = 0, count
        if not (0 <= first <= self.labels.shape[0] - reader.n_rows and 0 <= part < self.totals.shape[0]
                and 0 <= low <= stop <= k and self.totals.shape[2] == reader.n_features
                and (reader.is_dense or not self.has_origins)
                and (not reader.is_dense or reader.n_features == 1 or self.totals.strides[2] == sizeof(double))):
            raise ValueError("The labels and clusters do not fit the rows.")
        cdef Totals totals = Totals(&self.totals[part, 0, 0], self.totals.strides[1] // sizeof(double),
                                    self.totals.strides[2] // sizeof(double), NULL)
        if self.has_origins:
            totals.origins = &self.origins[0, 0]
        cdef Move moves[BATCH_ROWS + 1]
        cdef void* gathered = NULL
        if self.has_origins and not has_contiguous_rows(&reader.dense):
            gathered = scratch.take((GATHERED_VALUES + 8 * reader.n_features) * sizeof(double))
        cdef bint overwrites = self.has_old and high is None
        # Those of different threads would share cache lines, so these are kept apart until the end.
        cdef Py_ssize_t size = (stop - low) * sizeof(double)
        cdef double* weights = <double*>memcpy(scratch.take(size), &self.cluster_weights[part, 0] + low, size)
        cdef int64_t* counts = <int64_t*>memcpy(scratch.take(size), &self.counts[part, 0] + low, size)
        with nogil:
            while start < reader.n_rows:
                count = min(reader.n_rows - start, BATCH_ROWS)
                count = self.list_moves(first + start, count, low, stop, moves, &n_changed)
                count_moves(moves, count, low, weights if self.has_weights else NULL, counts)
                move_rows(&reader, start, moves, count, &totals, gathered)
                start += BATCH_ROWS
            for start in range(stop - low):
                self.counts[part, low + start] = counts[start]
                self.cluster_weights[part, low + start] = weights[start] if self.has_weights else counts[start]
            if overwrites and n_changed:
                memcpy(&self.old_labels[first], &self.labels[first], reader.n_rows * sizeof(int32_t))
        return n_changed

    cdef Py_ssize_t list_moves(self, Py_ssize_t first, Py_ssize_t n_rows, int32_t low, int32_t high, Move* moves,
                               Py_ssize_t* n_changed) noexcept nogil:
        """List a batch's moves that touch some clusters, and return their number. Add to the count of changed rows."""
        cdef int32_t changed[BATCH_ROWS + 16]
        cdef const int32_t* rows = RAMP
        cdef const int32_t* labels = &self.labels[first]
        cdef const int32_t* old = NULL
        cdef const double* weights = NULL
        cdef Py_ssize_t count = 0, i
        cdef uint32_t width = high - low
        cdef Move move = Move(0, NONE, NONE, 1)
        if self.has_old:
            old, rows = &self.old_labels[first], changed
            n_rows = list_changed(old, labels, n_rows, changed)
        if self.has_weights:
            weights = &self.weights[first]
        for i in range(n_rows):
            move.row = rows[i]
            move.joins = labels[move.row] | -(<uint32_t>labels[move.row] - low >= width)
            if old != NULL:
                move.leaves = old[move.row] | -(<uint32_t>old[move.row] - low >= width)
            if weights != NULL:
                move.weight = weights[move.row]
            moves[count] = move
            count += ((move.joins & move.leaves) != NONE) & (move.weight != 0)
        n_changed[0] += n_rows
        return count


def count_labels(const int32_t[::1] labels, int64_t[::1] counts):
    """Add to each label's count. NumPy would first convert them all, and hold the GIL."""
    cdef Py_ssize_t row
    with nogil:
        for row in range(labels.shape[0]):
            if <size_t>labels[row] < <size_t>counts.shape[0]:
                counts[labels[row]] += 1
