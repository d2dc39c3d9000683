"""Centring rows, after which their correlation distance is their cosine distance."""

from libc.math cimport fabs, isnan

from ..common.dense cimport Dense, read_row, view_dense


def centre_rows(rows, double[:, ::1] out, unsigned char[::1] is_undefined):
    """Write each row less its mean, scaled to about 1, and flag those that have no correlation with any row.

    Values are counted from the row's first, so that an offset costs no digits and a constant row gives exactly 0 / 0.
    """
    cdef Dense X = view_dense(rows)
    cdef Py_ssize_t row, i
    cdef double first, total, scale, mean
    cdef double* values
    if not out.shape[0] == is_undefined.shape[0] == X.n_rows or not 0 < out.shape[1] == X.n_features:
        raise ValueError("The outputs do not fit the rows.")
    with nogil:
        for row in range(X.n_rows):
            values = &out[row, 0]
            read_row(&X, row, values, 1)
            first, total, scale = values[0], 0, 0
            for i in range(X.n_features):
                total += values[i] - first
                scale = max(scale, fabs(values[i] - first))
            mean = total / X.n_features
            is_undefined[row] = isnan(mean / scale * 0)
            for i in range(X.n_features):
                values[i] = (values[i] - first - mean) / scale
