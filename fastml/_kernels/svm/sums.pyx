# build: simd
"""Weighted sums over a kernel matrix: of its rows for the gradient, and of its columns for the decision function."""

from libc.stdint cimport int64_t
from libc.string cimport memcpy

from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_LANES, TILE_ROWS, prefetch, vd, vload, vmuladd, vsplat, vstore, vsum
from ..common.source cimport take_zeros
from .columns cimport Columns, Queries, whole_panels
from .pairs cimport pair_number

cdef enum:
    PREFETCH_ROWS = 8


cdef inline void add_multiple(double* totals, double coefficient, const double* line, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t v, at
    for v in range(count // DOUBLE_LANES):
        at = v * DOUBLE_LANES
        vstore(totals + at, vmuladd(vsplat(coefficient), vload(line + at), vload(totals + at)))


def add_rows(Columns columns not None, Queries queries, const double[::1] coefficients not None, double[:, ::1] cache,
             const int64_t[::1] slots, const unsigned char[::1] is_cached, Py_ssize_t start, Py_ssize_t stop,
             double[::1] sums not None):
    """Add a weighted sum of kernel rows to `sums[start:stop]`.

    The rows that are not cached are the queries, in order. Each row is read from its slot of the cache, or written to
    it unless the slot is -1. Without a cache, all rows are queries. Rows are added in order, so caching changes no bit.
    """
    cdef Py_ssize_t n_rows = coefficients.shape[0], n_cached = 0, i
    cdef bint has_cache = cache is not None
    columns.check(queries, start, stop)
    if has_cache:
        if (slots is None or is_cached is None or not slots.shape[0] == is_cached.shape[0] == n_rows
                or cache.shape[1] != columns.padded_count):
            raise ValueError("The cache does not fit the rows.")
        for i in range(n_rows):
            n_cached += is_cached[i] != 0
            if not (is_cached[i] != 0) - 1 <= slots[i] < cache.shape[0]:
                raise ValueError("A slot is out of range.")
    if n_cached + queries.count != n_rows or sums.shape[0] != columns.count:
        raise ValueError("The sums do not fit the rows.")

    cdef Scratch scratch = Scratch()
    cdef Py_ssize_t pitch = columns.strip_width, right, width, query, line, at
    cdef double* lines = <double*>scratch.take(TILE_ROWS * pitch * sizeof(double))
    cdef double* totals = take_zeros(scratch, pitch)
    with nogil:
        while start < stop:
            right, query = min(start + pitch, stop), 0
            width = whole_panels(right - start)
            memcpy(totals, &sums[start], (right - start) * sizeof(double))
            for i in range(n_rows):
                if has_cache and i + PREFETCH_ROWS < n_rows and slots[i + PREFETCH_ROWS] >= 0:
                    for at in range(0, min(width, 64), 8):
                        prefetch(&cache[slots[i + PREFETCH_ROWS], start + at])
                if has_cache and is_cached[i]:
                    add_multiple(totals, coefficients[i], &cache[slots[i], start], width)
                    continue
                line = query % TILE_ROWS
                if line == 0:
                    columns.evaluate(queries, query, min(queries.count - query, TILE_ROWS), start, right, lines)
                add_multiple(totals, coefficients[i], lines + line * pitch, width)
                if has_cache and slots[i] >= 0:
                    memcpy(&cache[slots[i], start], lines + line * pitch, width * sizeof(double))
                query += 1
            memcpy(&sums[start], totals, (right - start) * sizeof(double))
            start = right


cdef inline void add_products(const double* lines, Py_ssize_t pitch, Py_ssize_t height, const double* weights,
                              Py_ssize_t count, double* out, Py_ssize_t out_pitch) noexcept nogil:
    """Add each line's product with the weights to its output. `height` must be a compile-time constant."""
    cdef vd totals[TILE_ROWS]
    cdef Py_ssize_t row, v, i
    cdef double total
    for row in range(height):
        totals[row] = vsplat(0.0)
    for v in range(count // DOUBLE_LANES):
        for row in range(height):
            totals[row] = vmuladd(vload(lines + row * pitch + v * DOUBLE_LANES), vload(weights + v * DOUBLE_LANES),
                                  totals[row])
    for row in range(height):
        total = vsum(totals[row]) if count >= DOUBLE_LANES else 0
        for i in range(count // DOUBLE_LANES * DOUBLE_LANES, count):
            total += lines[row * pitch + i] * weights[i]
        out[row * out_pitch] += total


def add_decisions(Columns vectors not None, Queries queries, const double[:, ::1] coefficients not None,
                  const int64_t[::1] counts not None, double[:, ::1] out not None):
    """Add each query's decision for each pair of classes to `out`, from one value of the kernel for each vector.

    The support vectors are grouped by class, with these counts. A vector of class c has a coefficient against each
    other class, in the order of the classes.
    """
    cdef Py_ssize_t n_classes = counts.shape[0], n_pairs = out.shape[1], total = 0, c
    vectors.check(queries, 0, 0)
    for c in range(n_classes):
        total += counts[c] if 0 <= counts[c] <= vectors.count else vectors.count + 1
    if (not total == vectors.count == coefficients.shape[1] or coefficients.shape[0] != n_classes - 1
            or out.shape[0] != queries.count or n_pairs != n_classes * (n_classes - 1) // 2):
        raise ValueError("The coefficients do not fit the support vectors.")

    cdef Scratch scratch = Scratch()
    cdef Py_ssize_t pitch = vectors.strip_width, start = 0, stop, first, height, left, right, rival, row
    cdef Py_ssize_t class_start = 0, first_class = 0, position
    cdef double* lines = <double*>scratch.take(TILE_ROWS * pitch * sizeof(double))
    cdef double* decisions
    with nogil:
        while start < total:
            first, stop = 0, min(start + pitch, total)
            while class_start + counts[first_class] <= start:
                class_start, first_class = class_start + counts[first_class], first_class + 1
            while first < queries.count:
                height = min(queries.count - first, TILE_ROWS)
                vectors.evaluate(queries, first, height, start, stop, lines)
                c, position = first_class, class_start
                while position < stop:
                    left, right = max(position, start), min(position + counts[c], stop)
                    for rival in range(n_classes - 1):
                        decisions = &out[first, pair_number(c, rival + (rival >= c), n_classes)]
                        if height == TILE_ROWS:
                            add_products(lines + left - start, pitch, TILE_ROWS, &coefficients[rival, left],
                                         right - left, decisions, n_pairs)
                        else:
                            for row in range(height):
                                add_products(lines + row * pitch + left - start, 0, 1, &coefficients[rival, left],
                                             right - left, decisions + row * n_pairs, 0)
                    c, position = c + 1, position + counts[c]
                first += height
            start = stop
