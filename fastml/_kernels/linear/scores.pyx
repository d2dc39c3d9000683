# build: simd
"""Sums a model's terms into class scores and applies a link function, such as argmax or softmax.

It works on a strip of rows at a time, so the scores of all the rows are never stored unless they are the result.
"""

from libc.math cimport log
from libc.stdint cimport int64_t
from libc.string cimport memset

from ..common.dense cimport Dense, view_dense
from ..common.source cimport padded, take_zeros, view_source


cdef class Terms:
    """Base class of one additive part of each class's score, for a block of rows. A subclass overrides `add`."""

    cdef int bind(self, rows, Py_ssize_t n_classes, Py_ssize_t n_features) except -1:
        """Attach the rows, check them against the model's shape, and allocate a strip if they are dense."""
        self.rows, self.X, self.n_classes, self.scratch = rows, view_source(rows), n_classes, Scratch()
        if n_features != self.X.n_features or n_classes == 0:
            raise ValueError(f"The model's arrays are for {n_features} features, but X has {self.X.n_features}.")
        self.width = padded(n_features)
        if self.X.is_dense:
            self.strip = take_zeros(self.scratch, min(STRIP, self.X.n_rows + TILE_HEIGHT - 1) * self.width)
        return 0

    cdef double* copy_padded(self, const double[:, :] by_class) except NULL:
        """Return a copy of an array by class and feature, with each class's row padded with zeros to `width`."""
        if by_class.shape[0] != self.n_classes or by_class.shape[1] != self.X.n_features:
            raise ValueError("The model's arrays do not fit each other.")
        cdef double* copy = take_zeros(self.scratch, self.n_classes * self.width)
        cdef Py_ssize_t c, feature
        for c in range(self.n_classes):
            for feature in range(self.X.n_features):
                copy[c * self.width + feature] = by_class[c, feature]
        return copy

    cdef bint add(self, Py_ssize_t first, Py_ssize_t count, double* scores) noexcept nogil:
        """Add the terms of `count` rows from `first` on to a strip's scores. Return False if a value may be invalid."""
        return True


cdef inline void write_scores(const Dense* out, Py_ssize_t first, Py_ssize_t count,
                              const double* scores) noexcept nogil:
    """Copy a strip's scores to the rows of `out` from `first` on, in its float type."""
    cdef Py_ssize_t i, c, n_classes = out.n_features
    for i in range(count):
        for c in range(n_classes):
            if out.is_double:
                (<double*>out.data)[(first + i) * n_classes + c] = scores[c * STRIP + i]
            else:
                (<float*>out.data)[(first + i) * n_classes + c] = <float>scores[c * STRIP + i]


cdef inline void write_winners(int64_t* out, Py_ssize_t count, const double* scores,
                               Py_ssize_t n_classes) noexcept nogil:
    """Write the position of each row's greatest score. A tie goes to the first."""
    cdef double winners[STRIP]
    cdef Py_ssize_t v, c, i
    cdef vd best, winner, value
    for v in range(STRIP // DOUBLE_LANES):
        best, winner = vload(scores + v * DOUBLE_LANES), vsplat(0.0)
        for c in range(1, n_classes):
            value = vload(scores + c * STRIP + v * DOUBLE_LANES)
            winner = vif_less(best, value, vsplat(<double>c), winner)
            best = vmax(value, best)
        vstore(winners + v * DOUBLE_LANES, winner)
    for i in range(count):
        out[i] = <int64_t>winners[i]


cdef inline void normalise(double* scores, Py_ssize_t n_classes, double* powers, bint as_logs) noexcept nogil:
    """Replace a strip's scores by their softmax, or by its logarithm. `powers` is working space."""
    cdef double totals[STRIP]
    cdef Py_ssize_t i, c
    exponentiate(scores, n_classes, powers, totals)
    for i in range(STRIP):
        totals[i] = log(totals[i]) if as_logs else 1 / totals[i]
    for c in range(n_classes):
        for i in range(STRIP):
            scores[c * STRIP + i] = scores[c * STRIP + i] - totals[i] if as_logs else powers[c * STRIP + i] * totals[i]


def link_scores(list parts not None, const double[::1] offsets, Link link, out):
    """Write the link of `offsets` plus the `parts` to `out`. Return False if a value in the rows may be invalid.

    The parts are `Terms` for the same rows, and are added in order. `out` has a row for each of those rows, or for
    ARGMAX an integer. A binary model may have a single score. For ARGMAX, or if `out` has two columns, it is then the
    second class's, and the first class scores 0.
    """
    cdef Py_ssize_t n_rows = len(out), n_classes = offsets.shape[0], n_parts = len(parts), first = 0, count, part
    cdef bint is_clean = True
    cdef Scratch scratch = Scratch()
    cdef void** addends = <void**>scratch.take(n_parts * sizeof(void*))
    cdef Terms terms
    for part, terms in enumerate(parts):
        if terms is None or terms.n_classes != n_classes or terms.X.n_rows != n_rows:
            raise ValueError("The model's arrays do not fit each other.")
        addends[part] = <void*>terms
    cdef int64_t[::1] winners = out if link == ARGMAX else None
    cdef Dense table = view_dense(out) if link != ARGMAX else Dense(NULL, n_rows, 0, 0, 0, False)
    if not out.flags.carray or link != ARGMAX and not n_classes <= table.n_features <= n_classes + (n_classes == 1):
        raise ValueError("The output does not fit the model.")
    cdef Py_ssize_t n_zeros = n_classes == 1 if link == ARGMAX else table.n_features - n_classes
    cdef double* scores = take_zeros(scratch, (n_zeros + n_classes) * STRIP)
    cdef double* powers = take_zeros(scratch, (n_zeros + n_classes) * STRIP)
    cdef double* own = scores + n_zeros * STRIP
    with nogil:
        while first < n_rows:
            count = min(STRIP, n_rows - first)
            memset(scores, 0, n_zeros * STRIP * sizeof(double))
            fill_scores(own, &offsets[0], n_classes)
            for part in range(n_parts):
                is_clean &= (<Terms>addends[part]).add(first, count, own)
            if link == ARGMAX:
                write_winners(&winners[first], count, scores, n_zeros + n_classes)
            else:
                if link != RAW:
                    normalise(scores, n_zeros + n_classes, powers, link == LOG_SOFTMAX)
                write_scores(&table, first, count, scores)
            first += count
    return is_clean
