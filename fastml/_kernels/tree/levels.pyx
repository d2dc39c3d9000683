"""The search of `search.pyx` in two halves: histograms of a chunk's rows, and the best split of their sum."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport ceil
from libc.stdint cimport INT32_MAX, int64_t, uint8_t, uint64_t

from ..common.scratch cimport Scratch
from .node cimport DESCENDING, Node, Split, scramble
from .scans cimport SPARE_BINS, Scan, Scans, scans_for
from .search cimport Problem, Searcher
from .targets cimport ENTROPY, POISSON, Summary, Targets, half_deviance

cpdef enum:
    EXTRA_BINS = SPARE_BINS


cdef packed struct Grid:
    uint64_t key
    double weight
    double weight_scale
    double amount_scale
    uint8_t is_centred


cdef packed struct Choice:
    int64_t feature  # -1 where there is no split
    int64_t below  # the nearest bins with rows on each side of the threshold; -1 is past every value
    int64_t above
    uint8_t missing_goes_left


cdef inline void take_grid(Node* node, Grid grid) noexcept nogil:
    node.key, node.weight_scale, node.amount_scale = grid.key, grid.weight_scale, grid.amount_scale
    node.is_centred = grid.is_centred


def child_keys(const uint64_t[::1] parents, uint64_t[:, ::1] children):
    """As `Grower.add_child` gives them."""
    cdef Py_ssize_t i, side
    for i in range(parents.shape[0]):
        for side in range(children.shape[1]):
            children[i, side] = scramble(parents[i] + 1 + side)


def fill_histograms(Targets targets not None, const uint8_t[:, ::1] codes, const int64_t[::1] starts,
                    const Grid[::1] grids, const double[:, ::1] centres, int64_t[:, :, :, ::1] histograms):
    """By node, column, bin and word. The rows of `targets` are in order of node, and `codes` is by row of X."""
    cdef Scans scans = scans_for(targets)
    cdef Scratch scratch = Scratch()
    cdef uint8_t* by_position = <uint8_t*>scratch.take(targets.rows.n_rows)
    cdef Py_ssize_t i, feature, output
    cdef Scan scan
    cdef Node node
    scan.rows, scan.bin_width = &targets.rows, targets.bin_width
    with nogil:
        for i in range(grids.shape[0]):
            node.start, node.count = starts[i], starts[i + 1] - starts[i]
            take_grid(&node, grids[i])
            if not targets.is_plain:
                targets.write_weights(&node)
            for output in range(targets.n_values):
                targets.write_amounts(&node, output, centres[i, output])
        for feature in range(codes.shape[0]):
            for i in range(targets.rows.n_rows):
                by_position[i] = codes[feature, targets.rows.originals[i]]
            for i in range(grids.shape[0]):
                node.start, node.count = starts[i], starts[i + 1] - starts[i]
                scans.fill(NULL, &scan, &node, by_position, histograms.shape[2] - SPARE_BINS,
                           &histograms[i, feature, 0, 0])


@cython.final
cdef class Chooser:
    """The columns of `problem` have no rows, and all have the same bins, of which the last is for missing values."""

    cdef Problem problem
    cdef Targets targets
    cdef Searcher searcher
    cdef Scratch scratch
    cdef Node node
    cdef Py_ssize_t n_bins

    def __init__(self, Problem problem not None):
        cdef Py_ssize_t n_slots = problem.targets.rows.n_slots
        self.problem, self.targets, self.searcher = problem, problem.targets, Searcher(problem)
        self.n_bins, self.scratch = problem.columns.n_bins[0], Scratch()
        self.node.totals = <int64_t*>self.scratch.take(3 * n_slots * sizeof(int64_t))
        self.node.terms, self.node.means = self.node.totals + n_slots, <double*>(self.node.totals + 2 * n_slots)

    def choose(self, const int64_t[:, :, :, ::1] histograms, const Grid[::1] grids, const double[:, ::1] means,
               Choice[::1] choices):
        cdef Node* node = &self.node
        cdef Py_ssize_t i, feature
        with nogil:
            for i in range(grids.shape[0]):
                self.describe(grids[i], &means[i, 0], &histograms[i, 0, 0, 0])
                for feature in range(histograms.shape[1]):
                    if self.searcher.is_drawn(feature, node):
                        self.searcher.search_bins(feature, node, &histograms[i, feature, 0, 0])
                choices[i] = Choice(-1, -1, -1, False)
                if (node.split.feature >= 0
                        and self.targets.decrease(node) * (1 + 8 * DBL_EPSILON) >= self.problem.least_decrease):
                    choices[i] = self.choice(&histograms[i, node.split.feature, 0, 0])

    cdef inline int64_t count_in(self, const int64_t* histogram, Py_ssize_t code) noexcept nogil:
        cdef Py_ssize_t width = self.targets.bin_width, word
        cdef int64_t count = 0
        for word in range(0 if width == self.targets.rows.n_slots else width - 1, width):
            count += histogram[code * width + word]
        return count

    cdef void describe(self, Grid grid, const double* means, const int64_t* histogram) noexcept nogil:
        """What `Targets.summarise` finds from the rows. Any column's histogram has the totals."""
        cdef Node* node = &self.node
        cdef Py_ssize_t n_slots = self.targets.rows.n_slots, width = self.targets.bin_width, code, slot
        cdef Summary unused = Summary(0, 0, False)
        take_grid(node, grid)
        if self.targets.is_plain:
            node.weight_scale = 1
        node.count, node.weight, node.split = 0, 0, Split(INT32_MAX, 0, 0, -1, 0, 0, 0)
        node.least_weight = <int64_t>ceil(min(self.targets.least_weight, grid.weight) * node.weight_scale)
        for code in range(self.n_bins):
            node.count += self.count_in(histogram, code)
            node.weight = node.count if self.targets.is_plain else node.weight + histogram[code * width + n_slots]
        for slot in range(n_slots):
            node.totals[slot] = 0
            for code in range(self.n_bins):
                node.totals[slot] += histogram[code * width + slot]
            if self.targets.criterion == POISSON:
                node.means[slot] = (means[slot] * grid.weight * grid.amount_scale if grid.is_centred
                                    else <double>node.totals[slot]) / node.weight
        if self.targets.criterion <= ENTROPY:
            self.targets.weigh_classes(node, &unused)

    cdef Choice choice(self, const int64_t* histogram) noexcept nogil:
        cdef const Node* node = &self.node
        cdef Py_ssize_t n_missing = self.count_in(histogram, self.n_bins - 1), code, passed = 0
        cdef bint descends = node.split.order == DESCENDING
        cdef Py_ssize_t n_below = node.count - n_missing - node.split.n_moved if descends else node.split.n_moved
        cdef Choice choice = Choice(node.split.feature, -1, -1, descends if n_missing else 2 * n_below > node.count)
        for code in range(self.n_bins - 1):
            if self.count_in(histogram, code):
                if passed == n_below:
                    choice.above = code
                    break
                choice.below, passed = code, passed + self.count_in(histogram, code)
        return choice


def half_deviances(const double[:, :] seen, const double[:, :] expected, double[:, :] deviances):
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(seen.shape[0]):
            for j in range(seen.shape[1]):
                deviances[i, j] = half_deviance(seen[i, j], expected[i, j], seen[i, j] - expected[i, j])
