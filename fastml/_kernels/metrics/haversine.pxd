"""The haversine distance, and the bound by which a Euclidean index can search under it.

A row is a latitude and a longitude in radians. `unit_vectors`, in _distances/embeddings.py, maps it to

    (cos(latitude) cos(longitude), cos(latitude) sin(longitude), sin(latitude))

and to a slack. Let `chord` be the computed Euclidean distance between two such vectors, and `slack` at least the sum of
their slacks. Then, for any finite angles,

    |chord - 2 sin(haversine / 2)| <= slack

which `max_chord`, `min_chord`, `min_haversine` and `max_haversine` solve for either side.

Proof. Write h for the formula's sum, which is chord^2 / 4 in exact arithmetic, M for the largest absolute angle, and u
for 2^-53. Take each sine and cosine to be within 8 u, relatively. Rounding a difference of angles moves its half by at
most M u. The vectors and their distance add under 42 u to the chord, and the steps from h to 2 sin(haversine / 2)
under 30 u.

- If both latitudes are within pi / 2 and both longitudes within 8, no cosine is negative. The root of h is then the
  norm of two terms, and errs by under 40 u. The total is under 2^-45, which is such a row's slack.
- Otherwise the terms may cancel, but h errs by under 64 (1 + M) u, and twice its root by under 2^-22.5 sqrt(1 + M).
  Such a row's slack is 2^-22 sqrt(1 + M).
"""

from libc.math cimport INFINITY, M_PI, asin, cos, sin

from ..common.simd cimport vfill, vmax, vmin
from .trigonometry cimport arcsine_of_root, doubles, unsigned_sine


cdef inline doubles haversine_of_gaps(doubles latitude_gap, doubles longitude_gap, doubles cosines) noexcept nogil:
    """Return the distance between two rows, given their differences and the product of their latitudes' cosines.

    No lane of a vector's differences may exceed MAX_REDUCED_ANGLE.
    """
    cdef doubles north = latitude_gap * vfill(cosines, 0.5)
    cdef doubles east = longitude_gap * vfill(cosines, 0.5)
    north = unsigned_sine(north)
    east = unsigned_sine(east)
    cdef doubles square = north * north + cosines * east * east
    square = vmin(vfill(square, 1), vmax(vfill(square, 0), square))  # in this order, NaN stays
    cdef doubles half = arcsine_of_root(square)
    return half + half


cdef inline double haversine(const double* a, const double* b) noexcept nogil:
    """Return the exact distance between two rows. Exchanging them changes no bit."""
    return haversine_of_gaps[double](a[0] - b[0], a[1] - b[1], cos(a[0]) * cos(b[0]))


cdef inline double max_chord(double distance, double slack) noexcept nogil:
    """Return a chord that no pair within this distance exceeds."""
    if distance < 0.01:  # the arc is longer than its chord by under 5 parts in a million
        return distance + slack
    return 2 * sin(distance / 2) + slack if distance < M_PI else INFINITY


cdef inline double min_chord(double distance, double slack) noexcept nogil:
    """Return a chord below which every pair is nearer than this distance."""
    return 2 * sin(distance / 2) - slack if distance <= M_PI else INFINITY


cdef inline double min_haversine(double chord, double slack) noexcept nogil:
    """Return a lower bound on the distance of any pair with at least this chord."""
    return 2 * asin(min((chord - slack) / 2, 1)) if chord > slack else 0


cdef inline double max_haversine(double chord, double slack) noexcept nogil:
    """Return an upper bound on the distance of any pair with at most this chord."""
    return 2 * asin(min((chord + slack) / 2, 1))
