"""The rows that sequential minimal optimisation is working on, and the choice of two of them for a step."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t

from ..common.simd cimport DOUBLE_LANES, vd, vdivide, vif_less, vload, vmax, vmuladd, vsplat, vstore
from ..common.source cimport padded
from .dual cimport Variables, fall, rise


cdef struct Level:
    Variables variables
    double* rises  # padded to whole vectors, as are the residuals, the falls and the diagonal
    double* falls
    double* diagonal
    double** rows  # each is NULL until it is needed
    double* memory  # for the rows
    Py_ssize_t n_made
    int64_t* origins  # each row's position in the level above


cdef struct Best:
    Py_ssize_t position
    double value


cdef inline double greatest_lane(vd v) noexcept nogil:
    cdef double lanes[DOUBLE_LANES]
    cdef Py_ssize_t width = DOUBLE_LANES // 2, i
    vstore(lanes, v)
    while width:
        for i in range(width):
            lanes[i] = max(lanes[i], lanes[i + width])
        width //= 2
    return lanes[0]


cdef inline vd lane_numbers() noexcept nogil:
    cdef double lanes[DOUBLE_LANES]
    cdef Py_ssize_t i
    for i in range(DOUBLE_LANES):
        lanes[i] = i
    return vload(lanes)


cdef inline Best best_lane(vd values, vd positions) noexcept nogil:
    """Return the greatest value and its position. Ties go to the last position, as in libsvm."""
    cdef double value = greatest_lane(values)
    return Best(<Py_ssize_t>greatest_lane(vif_less(values, vsplat(value), vsplat(0.0), positions)), value)


cdef inline Best step_and_select(Level* level, double step, const double* grown, const double* shrunk) noexcept nogil:
    """Update the residuals for a step between two kernel rows, and return the row that gains most by growing."""
    cdef vd best = vsplat(<double>-INFINITY), where = vsplat(0.0), positions = lane_numbers(), value
    cdef double* residuals = level.variables.residuals
    cdef const double* rises = level.rises
    cdef Py_ssize_t v, at
    for v in range(padded(level.variables.count) // DOUBLE_LANES):
        at = v * DOUBLE_LANES
        value = vload(residuals + at)
        if grown != NULL:
            value = vmuladd(vsplat(step), vload(shrunk + at) - vload(grown + at), value)
            vstore(residuals + at, value)
        value = value + vload(rises + at)
        where = vif_less(value, best, where, positions)
        best = vmax(best, value)
        positions = positions + vsplat(<double>DOUBLE_LANES)
    return best_lane(best, where)


cdef inline Best select_partner(const Level* level, Best first, const double* row, double min_curvature) noexcept nogil:
    """Return the row whose shrinking, with the first one's growth, lowers the objective most.

    The value is the gap, or 0 if no row gains.
    """
    cdef vd zero = vsplat(0.0), best = zero, where = zero, gap = zero, positions = lane_numbers()
    cdef vd own = vsplat(level.diagonal[first.position]), slope, curvature, gain
    cdef Py_ssize_t v, at
    for v in range(padded(level.variables.count) // DOUBLE_LANES):
        at = v * DOUBLE_LANES
        slope = vmax(zero, vsplat(first.value) - (vload(level.variables.residuals + at) + vload(level.falls + at)))
        curvature = vmax(vsplat(min_curvature), own + vload(level.diagonal + at) - vsplat(2.0) * vload(row + at))
        gain = vdivide(slope * slope, curvature)
        where = vif_less(gain, best, where, positions)
        best = vmax(best, gain)
        gap = vmax(gap, slope)
        positions = positions + vsplat(<double>DOUBLE_LANES)
    cdef Best partner = best_lane(best, where)
    return Best(partner.position, greatest_lane(gap) if partner.value > 0 else 0)


cdef inline double resolution(const Level* level, double rate) noexcept nogil:
    """Return the gap below which a step may be lost to rounding.

    A step is the gap over a curvature of at most 4 K[t, t], and is lost if it is below eps |b[t]|. Its effect is lost
    if it is below eps times the rate that it changes.
    """
    cdef double largest = fabs(rate) + level.variables.epsilon
    cdef Py_ssize_t t
    for t in range(level.variables.count):
        largest = max(largest, fabs(level.variables.coefficients[t] * level.diagonal[t]))
    return 4 * DBL_EPSILON * largest


cdef inline double bound_ahead(const Variables* v, Py_ssize_t t, double direction) noexcept nogil:
    """Return where a coefficient must stop in a direction. The objective bends at 0, so that is a stop too."""
    if direction > 0:
        return 0 if v.coefficients[t] < 0 else v.upper[t]
    return 0 if v.coefficients[t] > 0 else v.lower[t]


cdef inline void begin(Level* level) noexcept nogil:
    """Derive a level's other arrays from its variables. The padding is a row that can neither grow nor shrink."""
    cdef Variables* v = &level.variables
    cdef Py_ssize_t t
    for t in range(v.count):
        level.rises[t], level.falls[t] = rise(v, t), fall(v, t)
    for t in range(v.count, padded(v.count)):
        level.rises[t], level.falls[t], level.diagonal[t], v.residuals[t] = -INFINITY, INFINITY, 0, 0
