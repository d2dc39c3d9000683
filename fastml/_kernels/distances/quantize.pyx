# build: simd, vnni, dotprod
"""Encoding rows as the 32-bit words that a screen reads: one float32 each, or four bytes.

A row x becomes z = (x - centre) * factors, after scaling to unit norm for cosines. The error bounds that relate a score
to the exact distance are derived in _distances/screen.py and _distances/grid.py.
"""

from math import frexp

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy

from ..common.dense cimport read_row, view_dense
from .grid cimport SHORT_RUN, Residual, count_runs, round_to_grid, write_levels, write_runs
from .metric cimport (
    Absolute, Formula, Larger, Largest, Power, Product, Square, Term, accumulate, is_angular, is_safe_square,
)
from ..common.simd cimport (
    DOT_LEVELS, DOUBLE_LANES, DOUBLE_PANEL, FLOAT_LANES, FLOAT_PANEL, HAS_BYTE_TILES, LANE_SUMS, TILE_ROWS, TILE_SIZE,
    TILE_VECTORS, vd, vf, vlane, vload, vmax, vsplat, vstore, vsum,
)
from .tile cimport tile

PANEL_WIDTH = FLOAT_PANEL
GRID_LEVELS = {BYTE_DOT: DOT_LEVELS, BYTE_GAP_SUM: 256, BYTE_LARGEST_GAP: 128} if HAS_BYTE_TILES else {}
INT16_RUN_FEATURES = 4 * SHORT_RUN if LANE_SUMS > 1 else 0  # features per pair of 16-bit sums, if any

cdef enum:
    PROJECTED_ROWS = 8 * TILE_ROWS  # rows multiplied by a panel while it is in the cache


cdef inline double total_from_zero(Term* term, const Formula* formula, const double* values,
                                   Py_ssize_t count) noexcept nogil:
    """Return the total between a zero-padded row and the origin, summed in no particular order."""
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


@cython.final
cdef class Encoder:
    """Encodes rows and queries for one kind of score."""

    def __init__(self, Metric metric not None, Score score, const double[::1] centre, const double[::1] factors):
        if not metric.n_features == centre.shape[0] == factors.shape[0]:
            raise ValueError("The centre and factors do not fit the metric.")
        self.metric, self.score, self.centre, self.factors = metric, score, centre, factors
        self.n_words = metric.n_features
        if score >= BYTE_DOT:
            self.n_levels, self.n_words = GRID_LEVELS[score], (metric.n_features + 3) // 4
        if score == BYTE_DOT:
            self.n_words += count_runs(metric.n_features)
        elif score == BYTE_GAP_SUM:
            self.n_words += self.n_words % 2
        self.n_lines = self.n_words + (score < BYTE_DOT)
        rounded = centre.base.clip(-1e38, 1e38).astype("float32")
        if (rounded == centre.base).all() and (factors.base == factors[0]).all() and 1e-18 < factors[0] < 1e18:
            self.float_centre, self.float_factor = rounded, factors[0] * (frexp(factors[0])[0] == 0.5)

    @property
    def origin(self):
        """The point from which rows are measured."""
        return self.centre.base

    cdef double* allocate_row(self, Scratch scratch) except NULL:
        """Allocate the zero-padded buffer that `encode` takes as z."""
        cdef Py_ssize_t n_features = self.metric.n_features, i
        cdef double* values = <double*>scratch.take((n_features + DOUBLE_PANEL) * sizeof(double))
        for i in range(DOUBLE_PANEL):
            values[n_features + i] = 0
        return values

    cdef bint reads_in_place(self, const Dense* X) noexcept nogil:
        """Return whether `encode_for_dot` can read the rows of X where they are."""
        return (self.score == DOT and not is_angular(&self.metric.formula)
                and X.feature_stride == (8 if X.is_double else 4))

    cdef bint reads_float32_in_place(self, const Dense* X) noexcept nogil:
        """Return whether `encode_for_dot32` can read the rows of X where they are."""
        return self.reads_in_place(X) and not X.is_double and self.float_factor > 0

    cdef Code encode_bytes(self, double* z, bint is_query, float* words) noexcept nogil:
        """Round z to the grid, and write its words."""
        cdef Py_ssize_t n_features = self.metric.n_features
        cdef Residual residual = round_to_grid(z, n_features, self.n_levels)
        if self.score == BYTE_DOT:
            return Code(True, write_runs(z, n_features, is_query, words), sqrt(residual.squares / 2))
        write_levels(z, self.n_words, 0, 1, words)
        return Code(True, 0, residual.total if self.score == BYTE_GAP_SUM else 0.5)

    cdef Code encode(self, const Dense* X, Py_ssize_t row, bint is_query, double* z, float* words) noexcept nogil:
        """Write one row's words. z is a buffer from `allocate_row`."""
        cdef const Formula* formula = &self.metric.formula
        cdef const double* centre = &self.centre[0]
        cdef const double* factors = &self.factors[0]
        cdef Py_ssize_t feature, n_features = X.n_features
        cdef double square, magnitude, norm_factor = 1, zero_bias = 0
        cdef double sign = -1 if is_query and self.score == DOT else 1
        cdef const char* first = X.data + row * X.row_stride
        if self.reads_float32_in_place(X):
            return encode_for_dot32(<const float*>first, n_features, &self.float_centre[0],
                                    <float>sign * self.float_factor, words)
        if self.reads_in_place(X):
            if X.is_double:
                return encode_for_dot(<const double*>first, n_features, centre, factors, sign, words)
            return encode_for_dot(<const float*>first, n_features, centre, factors, sign, words)
        read_row(X, row, z, 1)
        if is_angular(formula):
            square = total_from_zero(<Square*>NULL, formula, z, n_features)
            if is_safe_square(square):
                norm_factor = 1 / sqrt(square)
            elif total_from_zero(<Largest*>NULL, formula, z, n_features) == 0:
                zero_bias = factors[0] * factors[0] / 2  # treat it as a unit vector along an extra axis
            else:
                return Code(False, 0, 0)
        for feature in range(n_features):
            z[feature] = (z[feature] * norm_factor - centre[feature]) * factors[feature]
        square = total_from_zero(<Square*>NULL, formula, z, n_features)
        if not is_in_range(square):
            return Code(False, 0, 0)
        if self.score >= BYTE_DOT:
            return self.encode_bytes(z, is_query, words)

        for feature in range(n_features):
            words[feature] = <float>(sign * z[feature])
        if self.score == DOT:
            return Code(True, square / 2 + zero_bias, square / 2)
        if self.score == MAXIMA:
            magnitude = total_from_zero(<Absolute*>NULL, formula, z, n_features) / 2
            return Code(True, magnitude - total_from_zero(<Larger*>NULL, formula, z, n_features), magnitude)
        if not is_query:  # only the query's magnitude enters these brackets
            return Code(True, 0, 0)
        if self.score == LARGEST_GAP:
            return Code(True, 0, total_from_zero(<Largest*>NULL, formula, z, n_features))
        return Code(True, 0, total_from_zero(<Power*>NULL, formula, z, n_features))

    def pack(self, rows, float[:, :, ::1] panels):
        """Encode the rows into panels. Return their largest magnitude, or infinity if one is out of range."""
        cdef Dense X = view_dense(rows)
        if (X.n_features != self.metric.n_features or X.n_rows == 0 or panels.shape[1] != self.n_lines
                or panels.shape[2] != FLOAT_PANEL):
            raise ValueError("The panels do not fit the rows.")
        cdef Scratch scratch = Scratch()
        cdef double* z = self.allocate_row(scratch)
        cdef float* words = <float*>scratch.take(self.n_words * sizeof(float))
        cdef Py_ssize_t row, lane, word, n_words = self.n_words
        cdef double largest = 0
        cdef Code code
        cdef float* panel
        with nogil:
            for row in range(panels.shape[0] * FLOAT_PANEL):
                code = self.encode(&X, min(row, X.n_rows - 1), False, z, words)
                largest = max(largest, code.magnitude) if code.in_range else INFINITY
                panel, lane = &panels[row // FLOAT_PANEL, 0, 0], row % FLOAT_PANEL
                if self.score == BYTE_GAP_SUM:
                    panel += lane % 2 * n_words * DOUBLE_PANEL + lane // 2 * 2
                    for word in range(n_words // 2):
                        memcpy(panel + word * FLOAT_PANEL, words + 2 * word, sizeof(double))
                    continue
                if self.score < BYTE_DOT:
                    panel[lane] = <float>code.bias
                    panel += FLOAT_PANEL
                for word in range(n_words):
                    memcpy(panel + word * FLOAT_PANEL + lane, words + word, sizeof(float))
        return largest

    def project(self, rows, const float[:, :, ::1] directions, float[:, ::1] projected):
        """Multiply the encoded rows by panels of directions. Return their largest magnitude, as `pack` does."""
        cdef Dense X = view_dense(rows)
        cdef Py_ssize_t n_words = self.n_words, first = 0, count, row, at, panel, i
        if (self.score != DOT or not X.n_features == n_words == directions.shape[1] or projected.shape[0] != X.n_rows
                or directions.shape[2] != FLOAT_PANEL or projected.shape[1] != directions.shape[0] * FLOAT_PANEL):
            raise ValueError("The directions do not fit the rows.")
        cdef Scratch scratch = Scratch()
        cdef double* z = self.allocate_row(scratch)
        cdef float* words = <float*>scratch.take(PROJECTED_ROWS * n_words * sizeof(float))
        cdef vf totals[TILE_SIZE]
        cdef double largest = 0
        cdef Code code
        with nogil:
            while first < X.n_rows:
                count = min(X.n_rows - first, PROJECTED_ROWS)
                for row in range((count + TILE_ROWS - 1) // TILE_ROWS * TILE_ROWS):
                    code = self.encode(&X, first + min(row, count - 1), False, z, words + row * n_words)
                    largest = max(largest, code.magnitude) if code.in_range else INFINITY
                for panel in range(directions.shape[0]):
                    at = 0
                    while at < count:
                        for i in range(TILE_SIZE):
                            totals[i] = vsplat(<float>0)
                        tile(<Product*>NULL, NULL, &totals[0], <const float*>words + at * n_words, n_words, TILE_ROWS,
                             &directions[panel, 0, 0], n_words, NULL)
                        for i in range(TILE_SIZE):
                            vstore(&projected[first + min(at + i // TILE_VECTORS, count - 1),
                                              panel * FLOAT_PANEL + i % TILE_VECTORS * FLOAT_LANES], totals[i])
                        at += TILE_ROWS
                first += count
        return largest
