"""Lays out the codes that tree/binning.pyx assigns, as binning.pxd describes."""

cimport cython
from libc.string cimport memset

from ..common.dense cimport Dense, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport prefetch

cdef enum:
    TILE_ROWS = 256  # they stay in L1 while each column of a slab is written
    ROWS_AHEAD = 16  # the prefetch distance


def read_columns(matrix, const int32_t[::1] rows, double[:, ::1] out):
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


@cython.final
cdef class BinnedTable:
    """The training rows. `fill_slabs` must be called on all of them before a tree is grown."""

    def __cinit__(self, const uint8_t[:, ::1] codes not None, const double[:, ::1] edges not None, n_bins, has_missing,
                  is_categorical):
        cdef Scratch scratch = Scratch()
        cdef Py_ssize_t feature, size
        self.by_column, self.edges, self.scratch = codes, edges, scratch
        self.n_features, self.n_rows = codes.shape[0], codes.shape[1]
        if not 0 < self.n_rows < 2**31 or not 0 < self.n_features == edges.shape[0] or edges.shape[1] != N_CODES - 1:
            raise ValueError("The codes do not fit their edges.")
        self.n_slabs = (self.n_features + MAX_SLAB_WIDTH - 1) // MAX_SLAB_WIDTH
        self.slab_width = (self.n_features + self.n_slabs - 1) // self.n_slabs
        size = self.n_rows * self.n_features
        self.by_row = <uint8_t*>scratch.take(size + 8)
        memset(self.by_row + size, 0, 8)
        self.columns = <Column*>scratch.take(self.n_features * sizeof(Column))
        for feature, (bins, missing, categorical) in enumerate(zip(n_bins, has_missing, is_categorical, strict=True)):
            if feature == self.n_features or not 0 < bins < N_CODES:
                raise ValueError("The codes do not fit their numbers of bins.")
            self.columns[feature] = Column(bins, bins + bool(missing), categorical, self.total_codes)
            self.total_codes += self.columns[feature].n_codes

    cdef Slab slab(self, Py_ssize_t index) noexcept nogil:
        cdef Py_ssize_t first = index * self.slab_width, width = min(self.slab_width, self.n_features - first)
        return Slab(self.by_row + first * self.n_rows, first, width)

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
                        out = <uint8_t*>slab.codes + first * slab.width + column
                        for i in range(count):
                            out[i * slab.width] = codes[i]
                    first += count
