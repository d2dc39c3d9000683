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

from libc.math cimport INFINITY, M_PI, asin, cos, sin, sqrt


cdef inline double haversine_of_gaps(double latitude_gap, double longitude_gap, double cosines) noexcept nogil:
    """Return the distance between two rows, given their differences and the product of their latitudes' cosines."""
    cdef double north = sin(latitude_gap / 2), east = sin(longitude_gap / 2)
    cdef double square = north * north + cosines * east * east
    return 2 * asin(sqrt(0 if square < 0 else 1 if square > 1 else square))


cdef inline double haversine(const double* a, const double* b) noexcept nogil:
    """Return the exact distance between two rows. Exchanging them changes no bit."""
    return haversine_of_gaps(a[0] - b[0], a[1] - b[1], cos(a[0]) * cos(b[0]))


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
