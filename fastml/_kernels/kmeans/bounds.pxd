"""What the dense K-Means kernels share.

A row keeps an upper bound on its distance to its own centre, and lower bounds on its distance to the others; when
centres move, the triangle inequality loosens both. The rows that survive are scored in float32 under the screen's
bracket (see shortlist.pxd).

A second test is far sharper where the centres lie closer together than the rows, as they do in many dimensions. With e
the error of a sum and c the longest centre, any score of a row q errs by less than e (|c|^2 / 2 + |q| |c|), so a lead
of twice that decides. Where both tests leave two centres in doubt, the row is marked for the exact search.
"""

from libc.math cimport sqrt

from ..distances.quantize cimport Code, Encoder, encode_for_dot, encode_for_dot32
from ..common.dense cimport Dense
from ..common.scratch cimport Scratch
from ..common.simd cimport vf, vif_less, vmax, vmin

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


cdef struct Lead:  # decides if it is above least + per_root * sqrt(share) + per_share * share, for a row's share
    float least
    float per_root
    float per_share


cdef inline Lead deciding_lead(double e, double largest_share, double least_slack) noexcept nogil:
    """The part that grows with the share covers the rounding of the exact formula itself."""
    cdef Lead lead
    lead.least, lead.per_root = 2.1 * (e * largest_share + least_slack), 4.2 * e * sqrt(largest_share)
    lead.per_share = 1e-6 * e
    return lead


cdef struct RowEncoder:  # rows are encoded again in every iteration, so the usual cases are inlined
    Dense X
    double* z
    const float* centre  # NULL unless the rows stay in floats
    float factor
    bint is_direct_double


cdef inline RowEncoder row_encoder(Encoder encoder, Dense X, Scratch scratch) except *:
    if X.n_features != encoder.n_words:
        raise ValueError("The rows do not fit the centres.")
    cdef RowEncoder rows
    rows.X, rows.z, rows.centre, rows.factor = X, encoder.allocate_row(scratch), NULL, -encoder.float_factor
    rows.is_direct_double = X.is_double and encoder.reads_in_place(&X)
    if encoder.reads_float32_in_place(&X):
        rows.centre = &encoder.float_centre[0]
    return rows


cdef inline Code encode_row(Encoder encoder, const RowEncoder* rows, Py_ssize_t row, float* words) noexcept nogil:
    cdef const char* values = rows.X.data + row * rows.X.row_stride
    if rows.is_direct_double:
        return encode_for_dot(<const double*>values, rows.X.n_features, &encoder.centre[0], &encoder.factors[0], -1.0,
                              words)
    if rows.centre == NULL:
        return encoder.encode(&rows.X, row, True, rows.z, words)
    return encode_for_dot32(<const float*>values, rows.X.n_features, rows.centre, rows.factor, words)
