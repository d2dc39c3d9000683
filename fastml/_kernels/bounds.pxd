"""What the dense K-Means kernels share.

A row keeps an upper bound on its distance to its own centre, and lower bounds on its distance to the others; when
centres move, the triangle inequality loosens both. The rows that survive are scored in float32 under the screen's
bracket (see shortlist.pxd). Where that leaves two centres in doubt, the row is marked for the exact search.
"""

from .codes cimport Code, Encoder, encode_in_floats
from .dense cimport Dense
from .scratch cimport Scratch
from .simd cimport vf, vif_less, vmax, vmin

cdef extern from *:
    const float ROUND_UP "(1 + 0x1p-21f)"  # covers the rounding of a bound's few float32 operations
    const float ROUND_DOWN "(1 - 0x1p-21f)"

cdef enum:
    IN_DOUBT = -1


cdef struct Leaders:  # in each lane, the two least scores and where the least came from
    vf least
    vf second
    vf places


cdef inline void follow(Leaders* leaders, vf score, vf place) noexcept nogil:
    leaders.places = vif_less(score, leaders.least, place, leaders.places)
    leaders.second = vmin(leaders.second, vmax(leaders.least, score))
    leaders.least = vmin(leaders.least, score)


cdef struct RowEncoder:  # rows are encoded again in every iteration, so the usual case is inlined
    Dense X
    double* z
    const float* centre  # NULL unless the rows stay in floats
    float factor


cdef inline RowEncoder row_encoder(Encoder encoder, Dense X, Scratch scratch) except *:
    if X.n_features != encoder.n_words:
        raise ValueError("The rows do not fit the centres.")
    cdef RowEncoder rows
    rows.X, rows.z, rows.centre, rows.factor = X, encoder.take_row(scratch), NULL, -encoder.float_factor
    if encoder.stays_in_floats(&X):
        rows.centre = &encoder.float_centre[0]
    return rows


cdef inline Code encode_row(Encoder encoder, const RowEncoder* rows, Py_ssize_t row, float* words) noexcept nogil:
    if rows.centre == NULL:
        return encoder.encode(&rows.X, row, True, rows.z, words)
    return encode_in_floats(<const float*>(rows.X.data + row * rows.X.row_stride), rows.X.n_features, rows.centre,
                            rows.factor, words)
