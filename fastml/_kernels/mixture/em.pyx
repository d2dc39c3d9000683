# build: simd
"""One pass of expectation-maximisation over dense rows, in float64.

Each strip of rows is measured against the components, shared among them and added to their sums while it is in the
cache, so the responsibilities of all the rows are never stored unless they are the result.
"""

cimport cython
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, log
from libc.stdint cimport int64_t
from libc.string cimport memset

from ..common.dense cimport Dense, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport (
    DOUBLE_LANES, DOUBLE_PANEL, TILE_VECTORS, vadd_four_sums, vd, vdivide, vif_less, vload, vmax, vmuladd,
    vnumber_or, vsplat, vstore, vsum,
)
from ..common.source cimport take_zeros
from ..linear.scores cimport exponential
from .strip cimport GROUP, PITCH, STRIP_ROWS, read_transposed, round_up, subtract_point

FEATURE_GROUP = GROUP

# A smaller responsibility r is not summed. Its row would add r m to a component's whitened scatter, at a squared
# Mahalanobis distance m. That passes 2^-53 only if m > 2^75, where the rounding of m leaves r no correct digit.
cdef double NEGLIGIBLE = 2.0 ** -128

cdef enum:
    GATHER_COST = 32  # gathering a row's values takes as long as their products with this many features


cdef bint is_upper_triangular(const double* factor, Py_ssize_t n_features) noexcept nogil:
    cdef Py_ssize_t row, column
    cdef int64_t n_below = 0
    for row in range(n_features):
        for column in range(row):
            n_below += factor[row * n_features + column] != 0
    return n_below == 0


cdef void pack_factor(const double* factor, Py_ssize_t n_features, bint is_upper, double* panels) noexcept nogil:
    """Copy a factor by groups of columns, padded with zeros. What lies wholly below a triangle is left out."""
    cdef Py_ssize_t group, row, j, first
    for group in range(round_up(n_features, GROUP) // GROUP):
        first = group * GROUP
        for row in range(min(first + GROUP, n_features) if is_upper else n_features):
            for j in range(GROUP):
                panels[first * n_features + row * GROUP + j] = (
                    factor[row * n_features + first + j] if first + j < n_features else 0)


cdef inline void whiten_tile(const double* offsets, const double* panel, Py_ssize_t depth, vd* tile) noexcept nogil:
    """Multiply DOUBLE_PANEL rows by one group of a factor's columns, of which only `depth` rows are not zero."""
    cdef Py_ssize_t feature, j, v
    cdef vd value
    for j in range(GROUP * TILE_VECTORS):
        tile[j] = vsplat(0.0)
    for feature in range(depth):
        for j in range(GROUP):
            value = vsplat(panel[feature * GROUP + j])
            for v in range(TILE_VECTORS):
                tile[j * TILE_VECTORS + v] = vmuladd(value, vload(offsets + feature * PITCH + v * DOUBLE_LANES),
                                                     tile[j * TILE_VECTORS + v])


cdef void whitened_squares(const double* offsets, const double* factor, Py_ssize_t n_features, bint is_upper,
                           double* out) noexcept nogil:
    """Write the squared length of each of DOUBLE_PANEL rows times a factor."""
    cdef vd tile[GROUP * TILE_VECTORS]
    cdef vd totals[TILE_VECTORS]
    cdef Py_ssize_t group, j, v
    for v in range(TILE_VECTORS):
        totals[v] = vsplat(0.0)
    for group in range(round_up(n_features, GROUP) // GROUP):
        whiten_tile(offsets, factor + group * n_features * GROUP,
                    min((group + 1) * GROUP, n_features) if is_upper else n_features, tile)
        for j in range(GROUP):
            for v in range(TILE_VECTORS):
                totals[v] = vmuladd(tile[j * TILE_VECTORS + v], tile[j * TILE_VECTORS + v], totals[v])
    for v in range(TILE_VECTORS):
        vstore(out + v * DOUBLE_LANES, totals[v])


cdef void whiten(const double* offsets, const double* factor, Py_ssize_t n_features, bint is_upper,
                 double* out) noexcept nogil:
    """Write DOUBLE_PANEL rows times a factor to another strip."""
    cdef vd tile[GROUP * TILE_VECTORS]
    cdef Py_ssize_t group, j, v
    for group in range(round_up(n_features, GROUP) // GROUP):
        whiten_tile(offsets, factor + group * n_features * GROUP,
                    min((group + 1) * GROUP, n_features) if is_upper else n_features, tile)
        for j in range(GROUP):
            for v in range(TILE_VECTORS):
                vstore(out + (group * GROUP + j) * PITCH + v * DOUBLE_LANES, tile[j * TILE_VECTORS + v])


cdef inline void scaled_squares(const double* rows, const double* mean, const double* scales, Py_ssize_t n_features,
                                double* out) noexcept nogil:
    """Write the squared distance of each of DOUBLE_PANEL rows from a mean, with a scale for each feature."""
    cdef vd totals[TILE_VECTORS]
    cdef vd gap
    cdef Py_ssize_t feature, v
    for v in range(TILE_VECTORS):
        totals[v] = vsplat(0.0)
    for feature in range(n_features):
        for v in range(TILE_VECTORS):
            gap = (vload(rows + feature * PITCH + v * DOUBLE_LANES) - vsplat(mean[feature])) * vsplat(scales[feature])
            totals[v] = vmuladd(gap, gap, totals[v])
    for v in range(TILE_VECTORS):
        vstore(out + v * DOUBLE_LANES, totals[v])


@cython.final
cdef class Strip:
    """The working memory of one call, which holds each strip of the rows in turn."""

    cdef object source
    cdef Scratch scratch
    cdef Dense X
    cdef Py_ssize_t first, count  # the rows that it holds
    cdef double* values
    cdef double* offsets  # the rows less a mean
    cdef double* products  # those times a factor, or times their shares
    cdef double* shares  # by component: squared distances, then log-densities, then responsibilities
    cdef double log_likelihoods[STRIP_ROWS]
    cdef double winners[STRIP_ROWS]

    def __init__(self, rows, Py_ssize_t n_components, Py_ssize_t n_features):
        self.source, self.X, self.scratch = rows, view_dense(rows), Scratch()
        if self.X.n_features != n_features:
            raise ValueError(f"The model's arrays are for {n_features} features, but X has {self.X.n_features}.")
        cdef Py_ssize_t width = round_up(n_features, GROUP), line_bytes = PITCH * sizeof(double)
        self.values = take_zeros(self.scratch, width * PITCH)
        self.shares = take_zeros(self.scratch, n_components * PITCH)
        self.offsets = <double*>self.scratch.take(width * line_bytes)
        self.products = <double*>self.scratch.take(width * line_bytes)
        memset(self.offsets + n_features * PITCH, 0, (width - n_features) * line_bytes)

    cdef bint advance(self) noexcept nogil:
        """Read the next rows, and return False if there are none."""
        self.first += self.count
        self.count = min(STRIP_ROWS, self.X.n_rows - self.first)
        read_transposed(&self.X, self.first, self.count, self.values)
        return self.count > 0


@cython.final
cdef class Gaussians:
    """Weighted Gaussian components. The log-density of one is its constant less half a squared Mahalanobis distance.

    That distance is, by the arguments that are given:

    - `scales` alone: |(x - mean) * scales|;
    - `factors` alone: |(x - mean) @ factor|, with a factor for each component;
    - both, and an `origin`: |((x - origin) @ factor - mean) * scales|, with one factor for all.
    """

    cdef const double[::1] constants, origin
    cdef const double[:, ::1] means, scales
    cdef Scratch scratch
    cdef double* panels  # the factors, by component, group of columns, row, and column within the group
    cdef Py_ssize_t n_components, n_features, factor_size
    cdef bint is_full, is_tied
    cdef bint is_upper  # whether the factors are upper triangular, as they are unless the user has set them

    def __init__(self, const double[::1] constants not None, const double[:, ::1] means not None,
                 const double[:, ::1] scales, const double[:, :, ::1] factors, const double[::1] origin):
        cdef Py_ssize_t k = means.shape[0], d = means.shape[1], c
        self.is_full, self.is_tied, self.is_upper = scales is None, origin is not None, True
        cdef Py_ssize_t n_factors = k if self.is_full else self.is_tied
        if (k == 0 or d == 0 or constants.shape[0] != k or self.is_tied and (self.is_full or origin.shape[0] != d)
                or not self.is_full and (scales.shape[0] != k or scales.shape[1] != d)
                or n_factors and (factors is None or factors.shape[0] != n_factors
                                  or not factors.shape[1] == factors.shape[2] == d)):
            raise ValueError("The model's arrays do not fit each other.")
        self.constants, self.means, self.scales, self.origin = constants, means, scales, origin
        self.n_components, self.n_features, self.factor_size = k, d, round_up(d, GROUP) * d
        self.scratch = Scratch()
        self.panels = <double*>self.scratch.take(n_factors * self.factor_size * sizeof(double))
        with nogil:
            for c in range(n_factors):
                self.is_upper = self.is_upper and is_upper_triangular(&factors[c, 0, 0], d)
            for c in range(n_factors):
                pack_factor(&factors[c, 0, 0], d, self.is_upper, self.panels + c * self.factor_size)

    cdef void measure(self, Strip strip) noexcept nogil:
        """Write the squared distance of each row from each component to the strip's shares."""
        cdef Py_ssize_t c, panel, at, d = self.n_features
        cdef Py_ssize_t n_panels = round_up(strip.count, DOUBLE_PANEL) // DOUBLE_PANEL
        cdef const double* rows = strip.products if self.is_tied else strip.values
        for panel in range(n_panels if self.is_tied else 0):
            at = panel * DOUBLE_PANEL
            subtract_point(strip.values + at, &self.origin[0], d, TILE_VECTORS, strip.offsets)
            whiten(strip.offsets, self.panels, d, self.is_upper, strip.products + at)
        if self.is_full:  # a factor stays in the cache while the rows pass
            for c in range(self.n_components):
                for panel in range(n_panels):
                    at = panel * DOUBLE_PANEL
                    subtract_point(rows + at, &self.means[c, 0], d, TILE_VECTORS, strip.offsets)
                    whitened_squares(strip.offsets, self.panels + c * self.factor_size, d, self.is_upper,
                                     strip.shares + c * PITCH + at)
        else:  # the rows stay while the means pass
            for panel in range(n_panels):
                at = panel * DOUBLE_PANEL
                for c in range(self.n_components):
                    scaled_squares(rows + at, &self.means[c, 0], &self.scales[c, 0], d, strip.shares + c * PITCH + at)

    cdef void expect(self, Strip strip) noexcept nogil:
        """Find the rows' responsibilities, likeliest components and log-likelihoods.

        A row whose distances all overflow has no responsibilities, and a log-likelihood of minus infinity.
        """
        cdef double totals[STRIP_ROWS]
        cdef double* shares
        cdef Py_ssize_t c, v, row
        cdef vd top, winner, total, value
        self.measure(strip)
        for v in range(round_up(strip.count, DOUBLE_LANES) // DOUBLE_LANES):
            shares = strip.shares + v * DOUBLE_LANES
            top = vsplat(<double>-DBL_MAX)
            winner = total = vsplat(0.0)
            for c in range(self.n_components):
                value = vmuladd(vload(shares + c * PITCH), vsplat(-0.5), vsplat(self.constants[c]))
                value = vnumber_or(value, vsplat(<double>-INFINITY))
                vstore(shares + c * PITCH, value)
                winner = vif_less(top, value, vsplat(<double>c), winner)
                top = vmax(value, top)
            for c in range(self.n_components):
                value = exponential(vload(shares + c * PITCH) - top)
                vstore(shares + c * PITCH, value)
                total = total + value
            value = vdivide(vsplat(1.0), vmax(total, vsplat(1.0)))
            for c in range(self.n_components):
                vstore(shares + c * PITCH, vload(shares + c * PITCH) * value)
            vstore(&strip.winners[v * DOUBLE_LANES], winner)
            vstore(&strip.log_likelihoods[v * DOUBLE_LANES], top)
            vstore(&totals[v * DOUBLE_LANES], total)
        for row in range(strip.count):
            if totals[row] != 1:
                strip.log_likelihoods[row] += log(totals[row])

    def evaluate(self, rows, double[::1] log_likelihoods not None, int64_t[::1] labels, responsibilities):
        """Write each row's log-likelihood, and its likeliest component and responsibilities unless those are None."""
        cdef Strip strip = Strip(rows, self.n_components, self.n_features)
        cdef Py_ssize_t n_rows = strip.X.n_rows, k = self.n_components, row, c
        cdef bint has_labels = labels is not None, has_table = responsibilities is not None
        cdef Dense table = view_dense(responsibilities) if has_table else Dense(NULL, n_rows, k, 0, 0, False)
        if (log_likelihoods.shape[0] != n_rows or has_labels and labels.shape[0] != n_rows or table.n_rows != n_rows
                or table.n_features != k or has_table and not responsibilities.flags.carray):
            raise ValueError("The output does not fit the rows.")
        with nogil:
            while strip.advance():
                self.expect(strip)
                for row in range(strip.count):
                    log_likelihoods[strip.first + row] = strip.log_likelihoods[row]
                    if has_labels:
                        labels[strip.first + row] = <int64_t>strip.winners[row]
                    for c in range(k if has_table else 0):
                        if table.is_double:
                            (<double*>table.data)[(strip.first + row) * k + c] = strip.shares[c * PITCH + row]
                        else:
                            (<float*>table.data)[(strip.first + row) * k + c] = <float>strip.shares[c * PITCH + row]


cdef inline void add_product_tile(const double* left, const double* right, Py_ssize_t n_vectors, double* sums,
                                  Py_ssize_t width) noexcept nogil:
    """Add the dot products of TILE_VECTORS lines of one strip with a group of lines of another."""
    cdef vd tile[TILE_VECTORS * GROUP]
    cdef Py_ssize_t v, i, j
    cdef vd value
    for i in range(TILE_VECTORS * GROUP):
        tile[i] = vsplat(0.0)
    for v in range(n_vectors):
        for i in range(TILE_VECTORS):
            value = vload(left + i * PITCH + v * DOUBLE_LANES)
            for j in range(GROUP):
                tile[i * GROUP + j] = vmuladd(value, vload(right + j * PITCH + v * DOUBLE_LANES), tile[i * GROUP + j])
    for i in range(TILE_VECTORS):
        vadd_four_sums(sums + i * width, &tile[i * GROUP])


cdef void add_scatter(Strip strip, const double* shares, Py_ssize_t n_vectors, Py_ssize_t width, double* sums,
                      double* scatter) noexcept nogil:
    """Add the strip's offsets times their shares to `sums`, and the lower triangle of their products to `scatter`."""
    cdef vd totals[GROUP]
    cdef vd product
    cdef Py_ssize_t group, other, part, v, j, at
    for group in range(width // GROUP):
        for j in range(GROUP):
            totals[j] = vsplat(0.0)
        for v in range(n_vectors):
            for j in range(GROUP):
                at = j * PITCH + v * DOUBLE_LANES
                product = vload(strip.offsets + group * GROUP * PITCH + at) * vload(shares + v * DOUBLE_LANES)
                vstore(strip.products + at, product)
                totals[j] = totals[j] + product
        vadd_four_sums(sums + group * GROUP, totals)
        for other in range(group + 1):
            for part in range(GROUP // TILE_VECTORS):
                add_product_tile(strip.products + part * TILE_VECTORS * PITCH, strip.offsets + other * GROUP * PITCH,
                                 n_vectors, scatter + (group * GROUP + part * TILE_VECTORS) * width + other * GROUP,
                                 width)


cdef inline void add_squares(const double* values, const double* origin, const double* shares, Py_ssize_t n_vectors,
                             double* sums, double* squares) noexcept nogil:
    """Add one group's offsets from an origin to `sums`, and their squares to `squares`, both times the rows' shares."""
    cdef vd totals[2 * GROUP]
    cdef vd offset, product
    cdef Py_ssize_t v, j
    for j in range(2 * GROUP):
        totals[j] = vsplat(0.0)
    for v in range(n_vectors):
        for j in range(GROUP):
            offset = vload(values + j * PITCH + v * DOUBLE_LANES) - vsplat(origin[j])
            product = offset * vload(shares + v * DOUBLE_LANES)
            totals[j] = totals[j] + product
            totals[GROUP + j] = vmuladd(product, offset, totals[GROUP + j])
    vadd_four_sums(sums, totals)
    vadd_four_sums(squares, &totals[GROUP])


cdef inline Py_ssize_t weigh_shares(double* shares, const double* weights, Py_ssize_t n_vectors,
                                    double* mass) noexcept nogil:
    """Multiply responsibilities by their rows' weights, and add them to `mass`. Return how many are then positive."""
    cdef vd share, zero = vsplat(0.0), total = zero, n_positive = zero
    cdef Py_ssize_t v
    for v in range(n_vectors):
        share = vload(shares + v * DOUBLE_LANES)
        share = vif_less(share, vsplat(NEGLIGIBLE), zero, share) * vload(weights + v * DOUBLE_LANES)
        vstore(shares + v * DOUBLE_LANES, share)
        total = total + share
        n_positive = n_positive + vif_less(zero, share, vsplat(1.0), zero)
    mass[0] += vsum(total)
    return <Py_ssize_t>vsum(n_positive)


cdef Py_ssize_t gather_offsets(Strip strip, const double* origin, double* shares) noexcept nogil:
    """Move the rows with a positive share to the front of `shares` and of the offsets. Return how many vectors."""
    cdef int kept[STRIP_ROWS]
    cdef Py_ssize_t n_kept = 0, row, feature, i
    for row in range(strip.count):
        kept[n_kept] = row
        n_kept += shares[row] > 0
    for i in range(round_up(n_kept, DOUBLE_LANES)):
        shares[i] = shares[kept[i]] if i < n_kept else 0
        kept[i] = kept[min(i, n_kept - 1)]
    for feature in range(strip.X.n_features):
        for i in range(round_up(n_kept, DOUBLE_LANES)):
            strip.offsets[feature * PITCH + i] = strip.values[feature * PITCH + kept[i]] - origin[feature]
    return round_up(n_kept, DOUBLE_LANES) // DOUBLE_LANES


@cython.final
cdef class Accumulator:
    """Adds rows, each times its weight and responsibility, to the components' `masses`, `sums` and `squares`.

    A row counts from each component's row of `origins`. Features are padded to whole groups. `squares` has a matrix
    for each component or one for all, of which the lower triangle is filled, or a single row for each, its diagonal.
    """

    cdef const double[:, ::1] origins
    cdef double[::1] masses
    cdef double[:, ::1] sums
    cdef double[:, :, ::1] squares
    cdef Py_ssize_t n_components, width

    def __init__(self, const double[:, ::1] origins not None, double[::1] masses not None,
                 double[:, ::1] sums not None, double[:, :, ::1] squares not None):
        cdef Py_ssize_t k = origins.shape[0], width = origins.shape[1]
        if (k == 0 or width == 0 or width % GROUP or not masses.shape[0] == sums.shape[0] == k
                or not sums.shape[1] == squares.shape[2] == width
                or (squares.shape[0], squares.shape[1]) not in [(k, width), (1, width), (k, 1)]):
            raise ValueError("The sums do not fit each other.")
        self.origins, self.masses, self.sums, self.squares = origins, masses, sums, squares
        self.n_components, self.width = k, width

    cdef Strip strip_for(self, rows, const double[::1] weights, Py_ssize_t n_components, Py_ssize_t n_features):
        cdef Strip strip = Strip(rows, n_components, n_features)
        if (n_components != self.n_components or round_up(n_features, GROUP) != self.width
                or weights.shape[0] != strip.X.n_rows):
            raise ValueError("The sums do not fit the rows.")
        return strip

    cdef void add(self, Strip strip, const double* row_weights) noexcept nogil:
        """Add a strip whose shares hold its responsibilities."""
        cdef double weights[STRIP_ROWS]
        cdef Py_ssize_t n_vectors = round_up(strip.count, DOUBLE_LANES) // DOUBLE_LANES, d = strip.X.n_features
        cdef Py_ssize_t row, c, group, at, n_positive, n_used
        cdef bint is_diagonal = self.squares.shape[1] == 1
        cdef double* shares
        for row in range(n_vectors * DOUBLE_LANES):
            weights[row] = row_weights[row] if row < strip.count else 0
        for c in range(self.n_components):
            shares = strip.shares + c * PITCH
            n_positive = weigh_shares(shares, weights, n_vectors, &self.masses[c])
            if is_diagonal or n_positive == 0:
                continue
            if n_positive * (d + GATHER_COST) < strip.count * d:
                n_used = gather_offsets(strip, &self.origins[c, 0], shares)
            else:
                n_used = n_vectors
                subtract_point(strip.values, &self.origins[c, 0], d, n_vectors, strip.offsets)
            add_scatter(strip, shares, n_used, self.width, &self.sums[c, 0],
                        &self.squares[c % self.squares.shape[0], 0, 0])
        for group in range(self.width // GROUP if is_diagonal else 0):
            at = group * GROUP
            for c in range(self.n_components):
                add_squares(strip.values + at * PITCH, &self.origins[c, at], strip.shares + c * PITCH, n_vectors,
                            &self.sums[c, at], &self.squares[c, 0, at])

    def add_expected(self, rows, const double[::1] weights not None, Gaussians components not None):
        """Add rows with the responsibilities that the components give them. Return their weighted log-likelihood."""
        cdef Strip strip = self.strip_for(rows, weights, components.n_components, components.n_features)
        cdef double total = 0
        cdef Py_ssize_t row
        with nogil:
            while strip.advance():
                components.expect(strip)
                for row in range(strip.count):
                    if weights[strip.first + row] > 0:
                        total += weights[strip.first + row] * strip.log_likelihoods[row]
                self.add(strip, &weights[strip.first])
        return total

    def add_given(self, rows, const double[::1] weights not None, const double[:, ::1] responsibilities not None):
        """Add rows with these responsibilities."""
        cdef Strip strip = self.strip_for(rows, weights, responsibilities.shape[1], rows.shape[1])
        cdef Py_ssize_t row, c
        if responsibilities.shape[0] != strip.X.n_rows:
            raise ValueError("The responsibilities do not fit the rows.")
        with nogil:
            while strip.advance():
                for row in range(strip.count):
                    for c in range(self.n_components):
                        strip.shares[c * PITCH + row] = responsibilities[strip.first + row, c]
                self.add(strip, &weights[strip.first])
