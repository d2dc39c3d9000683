"""Finds the edges of the bins, and lays out the codes that tree/binning.pyx assigns, as binning.pxd describes."""

cimport cython
from libc.float cimport DBL_MAX
from libc.math cimport ceil, isinf
from libc.string cimport memset

from ..common.dense cimport Dense, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport prefetch, real

cdef enum:
    TILE_ROWS = 256  # they stay in L1 while each column of a slab is written
    ROWS_AHEAD = 16  # the prefetch distance


def read_columns(matrix, const int32_t[::1] rows, real[:, ::1] out):
    """Copy some rows of a narrow matrix, transposed."""
    cdef Dense X = view_dense(matrix)
    cdef Py_ssize_t n = rows.shape[0], i, feature
    cdef const char* value
    if out.shape[0] != X.n_features or out.shape[1] < n:
        raise ValueError("The output does not fit the matrix.")
    with nogil:
        for i in range(n):
            prefetch(X.data + rows[min(i + ROWS_AHEAD, n - 1)] * X.row_stride)
            for feature in range(X.n_features):
                value = X.data + rows[i] * X.row_stride + feature * X.feature_stride
                out[feature, i] = (<const double*>value)[0] if X.is_double else (<const float*>value)[0]


cdef Py_ssize_t add_edge(double below, double above, double* edges, Py_ssize_t n_edges) noexcept nogil:
    """Append the midpoint of two values unless it is there already, and return the number of edges.

    A midpoint that rounds up gives way to the lower value. Infinity is kept for the split of all values from NaN.
    """
    cdef double middle = below / 2 + above / 2
    edges[n_edges] = min(middle if below <= middle and (middle < above or isinf(above)) else below, DBL_MAX)
    return n_edges + (n_edges == 0 or edges[n_edges] > edges[n_edges - 1])


def find_edges(const real[::1] values, const double[::1] totals, Py_ssize_t max_bins, double[::1] edges):
    """Write the edges of a sorted column, and return their number. `totals` is the running sum of any weights.

    They lie between all distinct values if there are few, or else at the quantiles. A quantile that falls between two
    values is their midpoint, so whole weights act as repeats.
    """
    cdef Py_ssize_t n = values.shape[0], n_steps = 0, n_edges = 0, below = 0, above = 0, i
    cdef double share
    if edges.shape[0] < max_bins - 1 or not (totals is None or totals.shape[0] == n):
        raise ValueError("The edges or the weights do not fit the values.")
    with nogil:
        while n and values[n - 1] != values[n - 1]:
            n -= 1
        for i in range(n - 1):
            n_steps += values[i] != values[i + 1]
        if n_steps < max_bins:
            for i in range(n - 1):
                if values[i] != values[i + 1]:
                    n_edges = add_edge(values[i], values[i + 1], &edges[0], n_edges)
        else:
            for i in range(1, max_bins):
                share = i * (100.0 / max_bins) / 100  # rounded as scikit-learn's percentages are
                if totals is None:
                    below, above = <Py_ssize_t>ceil(share * n) - 1, <Py_ssize_t>(share * n)
                else:
                    while below < n - 1 and totals[below] < share * totals[n - 1]:
                        below += 1
                    while above < n - 1 and totals[above] <= share * totals[n - 1]:
                        above += 1
                n_edges = add_edge(values[below], values[above], &edges[0], n_edges)
    return n_edges


cdef inline Py_ssize_t ceiling(Py_ssize_t total, Py_ssize_t part) noexcept nogil:
    return (total + part - 1) // part


cdef inline Py_ssize_t padded(Py_ssize_t width) noexcept nogil:
    """Return the next power of two if at most an eighth of it would be padding, and otherwise the width."""
    cdef Py_ssize_t power = 1
    while power < width:
        power *= 2
    return power if 8 * width >= 7 * power else width


cdef Py_ssize_t slab_width_for(Py_ssize_t n_features, Py_ssize_t n_workers) noexcept:
    """Return the width of the fewest slabs that keep 15 of 16 workers busy, unless that would double their number.

    With fewer slabs than workers, each slab's rows are cut into enough ranges for all.
    """
    cdef Py_ssize_t fewest = ceiling(n_features, MAX_SLAB_WIDTH), wanted, width, n_slabs, n_tasks
    for wanted in range(fewest, 2 * fewest):
        width = ceiling(n_features, wanted)
        n_slabs = ceiling(n_features, width)
        n_tasks = n_slabs * ceiling(n_workers, n_slabs)
        if 16 * n_tasks >= 15 * n_workers * ceiling(n_tasks, n_workers):
            return width
    return ceiling(n_features, fewest)


@cython.final
cdef class BinnedTable:
    """The training rows. `fill_slabs` must be called on all of them before a tree is grown."""

    def __cinit__(self, const uint8_t[:, ::1] codes not None, const double[:, ::1] edges not None, n_bins, has_missing,
                  is_categorical, Py_ssize_t n_workers):
        cdef Scratch scratch = Scratch()
        cdef Py_ssize_t feature, size
        self.by_column, self.edges, self.scratch = codes, edges, scratch
        self.n_features, self.n_rows = codes.shape[0], codes.shape[1]
        if not 0 < self.n_rows < 2**31 or not 0 < self.n_features == edges.shape[0] or edges.shape[1] != N_CODES - 1:
            raise ValueError("The codes do not fit their edges.")
        self.slab_width = slab_width_for(self.n_features, max(n_workers, 1))
        self.n_slabs = ceiling(self.n_features, self.slab_width)
        cdef Py_ssize_t n_full = self.n_slabs - 1
        size = self.n_rows * (n_full * padded(self.slab_width) + padded(self.n_features - n_full * self.slab_width))
        self.by_row = <uint8_t*>scratch.take_for_rows(size + 8)
        memset(self.by_row + size, 0, 8)
        self.columns = <Column*>scratch.take(self.n_features * sizeof(Column))
        for feature, (bins, missing, categorical) in enumerate(zip(n_bins, has_missing, is_categorical, strict=True)):
            if feature == self.n_features or not 0 < bins < N_CODES:
                raise ValueError("The codes do not fit their numbers of bins.")
            self.columns[feature] = Column(bins, bins + bool(missing), categorical, self.total_codes)
            self.total_codes += self.columns[feature].n_codes

    cdef Slab slab(self, Py_ssize_t index) noexcept nogil:
        cdef Py_ssize_t first = index * self.slab_width, width = min(self.slab_width, self.n_features - first)
        return Slab(self.by_row + index * padded(self.slab_width) * self.n_rows, first, width, padded(width))

    def fill_slabs(self, Py_ssize_t start, Py_ssize_t stop):
        """Copy a range of rows from the columns to the slabs."""
        cdef Py_ssize_t index, first, count, column, i
        cdef Slab slab
        cdef const uint8_t* codes
        cdef uint8_t* out
        if not 0 <= start <= stop <= self.n_rows:
            raise ValueError("The table has no such rows.")
        with nogil:
            for index in range(self.n_slabs):
                slab, first = self.slab(index), start
                while first < stop:
                    count = min(TILE_ROWS, stop - first)
                    for column in range(slab.width):
                        codes = &self.by_column[slab.first_feature + column, first]
                        out = <uint8_t*>slab.codes + first * slab.stride + column
                        for i in range(count):
                            out[i * slab.stride] = codes[i]
                    first += count
