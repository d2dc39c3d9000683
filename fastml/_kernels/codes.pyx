"""Rows as the 32-bit words that a screen reads: one float each, or four bytes.

A row x becomes z = (x - centre) * factors, after scaling to unit length for cosines. The brackets that tie
a score to the exact distance are derived in _distances/screen.py.
"""

cimport cython
from libc.math cimport INFINITY, floor, sqrt
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from .dense cimport read_row, view_dense
from .metric cimport Absolute, Formula, Larger, Largest, Power, Square, Term, accumulate, is_angular, is_safe_square
from .simd cimport (
    BYTE_LEVELS, DOUBLE_LANES, DOUBLE_PANEL, FLOAT_PANEL, TILE_VECTORS, vd, vfill, vlane, vload, vmax, vmin, vmuladd,
    vsplat, vstore, vsum,
)

PANEL_WIDTH = FLOAT_PANEL
GRID_LEVELS = BYTE_LEVELS


cdef inline double fold(Term* term, const Formula* formula, const double* values, Py_ssize_t count) noexcept nogil:
    """The total between a zero-padded row and the origin, in no particular order."""
    cdef vd totals[TILE_VECTORS]
    cdef vd part, zero = vsplat(0.0)
    cdef Py_ssize_t step, v
    cdef double largest = 0
    for v in range(TILE_VECTORS):
        totals[v] = zero
    for step in range((count + DOUBLE_PANEL - 1) // DOUBLE_PANEL):
        for v in range(TILE_VECTORS):
            part = vload(values + step * DOUBLE_PANEL + v * DOUBLE_LANES)
            totals[v] = accumulate(term, formula, totals[v], part, zero, NULL, 0)
    for v in range(1, TILE_VECTORS):
        if Term is Largest:
            totals[0] = vmax(totals[0], totals[v])
        else:
            totals[0] = totals[0] + totals[v]
    if Term is Largest:
        for v in range(DOUBLE_LANES):
            largest = max(largest, vlane(totals[0], v))
        return largest
    else:
        return vsum(totals[0])


cdef inline Code encode_bytes(double* z, Py_ssize_t n_words, bint is_query, uint8_t* out) noexcept nogil:
    """A row's levels u are stored as they are, and a query's v as the signed H - v, with H the middle level.

    Then |u - v|^2 / 2 = (|u|^2 / 2 - H sum(u)) + u.(H - v) + |v|^2 / 2.
    """
    cdef int middle = BYTE_LEVELS // 2 - 1
    cdef vd value, level, zero = vsplat(0.0), rounder = vsplat(6755399441055744.0)  # 1.5 * 2^52
    cdef vd residuals = zero, squares = zero, levels = zero
    cdef Py_ssize_t i
    for i in range((4 * n_words + DOUBLE_LANES - 1) // DOUBLE_LANES):
        value = vmin(vmax(vload(z + i * DOUBLE_LANES), zero), vfill(zero, BYTE_LEVELS - 1))
        level = (value + rounder) - rounder
        residuals = vmuladd(value - level, value - level, residuals)
        squares = vmuladd(level, level, squares)
        levels = levels + level
        vstore(z + i * DOUBLE_LANES, level)
    for i in range(4 * n_words):
        out[i] = middle - <int>z[i] if is_query else <int>z[i]
    return Code(True, vsum(squares) / 2 - (0 if is_query else middle * vsum(levels)),
                sqrt(vsum(residuals) / 2))


@cython.final
cdef class Encoder:
    def __init__(self, Metric metric not None, Score score, const double[::1] centre, const double[::1] factors):
        if not metric.n_features == centre.shape[0] == factors.shape[0]:
            raise ValueError("The centre and factors do not fit the metric.")
        self.metric, self.score, self.centre, self.factors = metric, score, centre, factors
        self.n_words = (metric.n_features + 3) // 4 if score == BYTE_DOT else metric.n_features

    cdef double* take_row(self, Scratch scratch) except NULL:
        cdef Py_ssize_t n_features = self.metric.n_features, i
        cdef double* values = <double*>scratch.take((n_features + DOUBLE_PANEL) * sizeof(double))
        for i in range(DOUBLE_PANEL):
            values[n_features + i] = 0
        return values

    cdef bint is_direct(self, const Dense* X) noexcept nogil:
        """Whether `encode_for_dot` can read its rows."""
        return (self.score == DOT and not is_angular(&self.metric.formula)
                and X.feature_stride == (8 if X.is_double else 4))

    cdef Code encode(self, const Dense* X, Py_ssize_t row, bint is_query, double* z, float* words) noexcept nogil:
        cdef const Formula* formula = &self.metric.formula
        cdef const double* centre = &self.centre[0]
        cdef const double* factors = &self.factors[0]
        cdef Py_ssize_t feature, n_features = X.n_features
        cdef double square, size, length_factor = 1, zero_share = 0, sign = -1 if is_query and self.score == DOT else 1
        cdef const char* first = X.data + row * X.row_stride
        if self.is_direct(X):
            if X.is_double:
                return encode_for_dot(<const double*>first, n_features, centre, factors, sign, words)
            return encode_for_dot(<const float*>first, n_features, centre, factors, sign, words)
        read_row(X, row, z, 1)
        if is_angular(formula):
            square = fold(<Square*>NULL, formula, z, n_features)
            if is_safe_square(square):
                length_factor = 1 / sqrt(square)
            elif fold(<Largest*>NULL, formula, z, n_features) == 0:
                zero_share = factors[0] * factors[0] / 2  # as if it had unit length, along an axis of its own
            else:
                return Code(False, 0, 0)
        for feature in range(n_features):
            z[feature] = (z[feature] * length_factor - centre[feature]) * factors[feature]
        square = fold(<Square*>NULL, formula, z, n_features)
        if not fits_a_float(square):
            return Code(False, 0, 0)
        if self.score == BYTE_DOT:
            return encode_bytes(z, self.n_words, is_query, <uint8_t*>words)

        for feature in range(n_features):
            words[feature] = <float>(sign * z[feature])
        if self.score == DOT:
            return Code(True, square / 2 + zero_share, square / 2)
        if self.score == MAXIMA:
            size = fold(<Absolute*>NULL, formula, z, n_features) / 2
            return Code(True, size - fold(<Larger*>NULL, formula, z, n_features), size)
        if not is_query:  # whose size alone enters the bracket
            return Code(True, 0, 0)
        if self.score == LARGEST_GAP:
            return Code(True, 0, fold(<Largest*>NULL, formula, z, n_features))
        return Code(True, 0, fold(<Power*>NULL, formula, z, n_features))

    def pack(self, rows, float[:, :, ::1] panels):
        """Put the shares of panel p's rows in `panels[p, 0]`, and their words below.

        Returns the largest size, or infinity if a row is out of range.
        """
        cdef Dense X = view_dense(rows)
        if (X.n_features != self.metric.n_features or X.n_rows == 0 or panels.shape[1] != self.n_words + 1
                or panels.shape[2] != FLOAT_PANEL):
            raise ValueError("The panels do not fit the rows.")
        cdef Scratch scratch = Scratch()
        cdef double* z = self.take_row(scratch)
        cdef float* words = <float*>scratch.take(self.n_words * sizeof(float))
        cdef Py_ssize_t row, word
        cdef double largest = 0
        cdef int32_t whole_share
        cdef Code code
        cdef float* lane
        with nogil:
            for row in range(panels.shape[0] * FLOAT_PANEL):
                code = self.encode(&X, min(row, X.n_rows - 1), False, z, words)
                largest = max(largest, code.size) if code.in_range else INFINITY
                lane = &panels[row // FLOAT_PANEL, 0, row % FLOAT_PANEL]
                if self.score == BYTE_DOT:
                    whole_share = <int32_t>floor(code.share)
                    memcpy(lane, &whole_share, sizeof(float))
                else:
                    lane[0] = <float>code.share
                for word in range(self.n_words):
                    memcpy(lane + (word + 1) * FLOAT_PANEL, words + word, sizeof(float))
        return largest
