"""The split search in two steps, for level-wise growth: build the histograms of each chunk, then search their sum."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.stdint cimport int64_t, uint8_t, uint64_t

from ..common.scratch cimport Scratch
from .node cimport DESCENDING, Node, mix64, no_split, tallied_rows, tallied_weight
from .scans cimport SPARE_BINS, Scan, ScanFunctions, scans_for
from .splitter cimport SplitContext, Splitter
from .targets cimport ENTROPY, POISSON, NodeSummary, Targets, half_deviance

cpdef enum:
    EXTRA_BINS = SPARE_BINS


cdef packed struct NodeScale:  # what all chunks must agree on about a node
    uint64_t seed
    double weight
    double weight_scale
    double y_scale
    uint8_t is_centred


cdef packed struct BinSplit:
    int64_t feature  # -1 where there is no split
    int64_t below  # the nearest occupied bins on each side of the threshold; -1 is beyond every value
    int64_t above
    uint8_t missing_goes_left


cdef inline void set_scale(Node* node, NodeScale scale) noexcept nogil:
    node.seed, node.weight_scale, node.y_scale = scale.seed, scale.weight_scale, scale.y_scale
    node.is_centred = scale.is_centred


def child_seeds(const uint64_t[::1] parents, uint64_t[:, ::1] children):
    """Write the seeds of the children of each parent, as `Grower.add_child` derives them."""
    cdef Py_ssize_t i, side
    for i in range(parents.shape[0]):
        for side in range(children.shape[1]):
            children[i, side] = mix64(parents[i] + 1 + side)


def fill_histograms(Targets targets not None, const uint8_t[:, ::1] codes, const int64_t[::1] starts,
                    const NodeScale[::1] scales, const double[:, ::1] centres, int64_t[:, :, :, ::1] histograms):
    """Fill `histograms[node, feature, bin, word]` from the rows of one chunk.

    The rows of `targets` are grouped by node, at the offsets in `starts`. `codes` is indexed by feature and row of X.
    """
    cdef ScanFunctions scans = scans_for(targets)
    cdef Scratch scratch = Scratch()
    cdef uint8_t* by_position = <uint8_t*>scratch.take(targets.rows.n_rows)
    cdef Py_ssize_t i, feature, output
    cdef Scan scan
    cdef Node node
    scan.rows, scan.bin_width = &targets.rows, targets.bin_width
    with nogil:
        for i in range(scales.shape[0]):
            node.start, node.count = starts[i], starts[i + 1] - starts[i]
            set_scale(&node, scales[i])
            if not targets.is_plain:
                targets.write_weights(&node)
            for output in range(targets.n_values):
                targets.write_weighted_y(&node, output, centres[i, output])
        for feature in range(codes.shape[0]):
            for i in range(targets.rows.n_rows):
                by_position[i] = codes[feature, targets.rows.row_indices[i]]
            for i in range(scales.shape[0]):
                node.start, node.count = starts[i], starts[i + 1] - starts[i]
                scans.fill(NULL, &scan, &node, by_position + node.start, histograms.shape[2] - SPARE_BINS,
                           &histograms[i, feature, 0, 0])


@cython.final
cdef class HistogramSplitter:
    """Finds the best split of nodes from their histograms alone.

    The columns of `context` hold no rows. All have the same number of bins, and the last bin is for missing values.
    """

    cdef SplitContext context
    cdef Targets targets
    cdef Splitter splitter
    cdef Scratch scratch
    cdef Node node
    cdef Py_ssize_t n_bins

    def __init__(self, SplitContext context not None):
        cdef Py_ssize_t n_slots = context.targets.rows.n_slots
        self.context, self.targets, self.splitter = context, context.targets, Splitter(context)
        self.n_bins, self.scratch = context.columns.n_bins[0], Scratch()
        self.node.totals = <int64_t*>self.scratch.take(3 * n_slots * sizeof(int64_t))
        self.node.terms, self.node.means = self.node.totals + n_slots, <double*>(self.node.totals + 2 * n_slots)

    def find_splits(self, const int64_t[:, :, :, ::1] histograms, const NodeScale[::1] scales,
                    const double[:, ::1] means, BinSplit[::1] splits):
        """Write the best split of each node to `splits`."""
        cdef Node* node = &self.node
        cdef Py_ssize_t i, feature
        with nogil:
            for i in range(scales.shape[0]):
                self.load_node(scales[i], &means[i, 0], &histograms[i, 0, 0, 0])
                for feature in range(histograms.shape[1]):
                    if self.splitter.is_drawn(feature, node):
                        self.splitter.search_histogram(feature, node, &histograms[i, feature, 0, 0])
                splits[i] = BinSplit(-1, -1, -1, False)
                if (node.split.feature >= 0 and self.targets.impurity_decrease(node) * (1 + 8 * DBL_EPSILON)
                        >= self.context.min_impurity_decrease):
                    splits[i] = self.to_bin_split(&histograms[i, node.split.feature, 0, 0])

    cdef inline int64_t count_in(self, const int64_t* histogram, Py_ssize_t code) noexcept nogil:
        """Return the number of rows in a bin."""
        cdef Py_ssize_t width = self.targets.bin_width, word
        cdef int64_t tally = 0
        if not self.targets.is_plain:
            return histogram[code * width + width - 1]
        for word in range(self.targets.n_values, width):
            tally += histogram[code * width + word]
        return tallied_rows(tally)

    cdef void load_node(self, NodeScale scale, const double* means, const int64_t* histogram) noexcept nogil:
        """Set up the node as `Targets.summarise` would from its rows. Any one column's histogram gives the totals."""
        cdef Node* node = &self.node
        cdef Py_ssize_t n_slots = self.targets.rows.n_slots, width = self.targets.bin_width, code, slot
        cdef NodeSummary unused = NodeSummary(0, 0, False)
        set_scale(node, scale)
        if self.targets.is_plain:
            node.weight_scale = 1
        node.count, node.weight, node.split = 0, 0, no_split()
        for code in range(self.n_bins):
            node.count += self.count_in(histogram, code)
            node.weight = node.count if self.targets.is_plain else node.weight + histogram[code * width + n_slots]
        self.targets.set_min_weight_leaf(node, scale.weight)
        for slot in range(n_slots):
            node.totals[slot] = 0
            for code in range(self.n_bins):
                node.totals[slot] += histogram[code * width + slot]
            if self.targets.is_plain and self.targets.criterion <= ENTROPY:
                node.totals[slot] = tallied_weight(node.totals[slot])
            if self.targets.criterion == POISSON:
                node.means[slot] = (means[slot] * scale.weight * scale.y_scale if scale.is_centred
                                    else <double>node.totals[slot]) / node.weight
        if self.targets.criterion <= ENTROPY:
            self.targets.summarise_totals(node, &unused)

    cdef BinSplit to_bin_split(self, const int64_t* histogram) noexcept nogil:
        """Express the node's best split by the occupied bins on each side of it."""
        cdef const Node* node = &self.node
        cdef Py_ssize_t n_missing = self.count_in(histogram, self.n_bins - 1), code, n_seen = 0
        cdef bint descends = node.split.order == DESCENDING
        cdef Py_ssize_t n_below = node.count - n_missing - node.split.n_moved if descends else node.split.n_moved
        cdef BinSplit split = BinSplit(node.split.feature, -1, -1, descends if n_missing else 2 * n_below > node.count)
        for code in range(self.n_bins - 1):
            if self.count_in(histogram, code):
                if n_seen == n_below:
                    split.above = code
                    break
                split.below, n_seen = code, n_seen + self.count_in(histogram, code)
        return split


def half_deviances(const double[:, :] observed, const double[:, :] expected, double[:, :] deviances):
    """Write half the Poisson deviance of each observed value from its expected value."""
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(observed.shape[0]):
            for j in range(observed.shape[1]):
                deviances[i, j] = half_deviance(observed[i, j], expected[i, j], observed[i, j] - expected[i, j])
