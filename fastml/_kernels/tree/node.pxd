"""A node of a growing tree, its best split, and the terms that all the tree kernels use.

A row's *position* is its index in the working arrays, and a node owns a contiguous range of positions. A split
partitions that range stably in every array, left rows first, so the data of a node stays contiguous.

A *slot* is the index of one running sum: one for each class of each output, or one for each numeric output.

The split search sums integers: counts, or weights and targets in *fixed point*, scaled so that the node's total nearly
fills 64 bits. That is more precise than float64 sums, and independent of the order of addition. So a histogram, a
sorted column and a sparse column give the same score to the bit, and two columns that divide the rows alike tie
exactly.

Weights that are small whole numbers, such as a bootstrap's, are *counts*. A *tally* sums rows in its high half and
their counts in its low half, so that one addition serves both.

A *scan* tries the thresholds of a column by *moving* rows one at a time from the rest of the node to one side. Missing
values and the zeros of a sparse column are never moved.
"""

from libc.stdint cimport INT32_MAX, int64_t, uint32_t, uint64_t

cdef extern from *:
    ctypedef long long int128 "__int128"

# The order in which a scan moves rows. A value of 0 or more is a slot: the column is categorical, and its categories
# are sorted by their mean in that slot.
cdef enum:
    ASCENDING = -1
    DESCENDING = -2


cdef struct Split:
    Py_ssize_t draw_round  # 0 for the columns that `max_features` draws. Later rounds count only if those fail.
    double score
    uint64_t tie_break  # random; the lowest wins among equal scores
    Py_ssize_t feature  # -1 until there is a split
    Py_ssize_t order
    Py_ssize_t n_moved  # how many rows the scan had moved at the threshold
    Py_ssize_t last_rank  # the rank of the last of them
    double threshold  # set only for a random threshold


cdef struct BoundedValue:
    double value  # the prediction, or the probability of the last class
    double lower  # the bounds hold for the node and all its descendants
    double upper


cdef struct Node:
    Py_ssize_t start
    Py_ssize_t count
    Py_ssize_t depth
    Py_ssize_t n_left_steps  # how many of its ancestors start at the same position
    Py_ssize_t first_entry  # the node's range in the entries of a sparse matrix
    Py_ssize_t n_entries
    uint64_t seed  # a hash of the tree's seed and the path from the root
    uint64_t constant_features  # a bit for each of the first 64 features that is known to have one value here
    bint is_splittable  # impure, and within the limits on depth and size
    Split split
    BoundedValue bounded  # for monotonic constraints

    double weight_scale  # fixed-point scales; a node keeps its parent's while they are precise enough
    double y_scale
    double centre  # subtracted from the targets of the last output
    bint is_rescaled  # a scale differs from the parent's, whose histograms therefore cannot be reused
    bint is_centred  # whether a centre near the targets is subtracted from them

    # These are in fixed point. The arrays are valid only during the node's split search.
    int64_t weight
    int64_t min_weight_leaf  # the least weight that a child may have
    int64_t* totals  # the sum in each slot
    int64_t* terms  # the entropy term of each slot
    double* means  # for Poisson: the mean of each output, before any centring
    int128 squares  # for Gini: the sum of the squared totals
    int64_t loss  # for absolute error: the node's own loss


cdef inline uint64_t mix64(uint64_t bits) noexcept nogil:
    """Hash 64 bits with SplitMix64's finalizer, a bijection in which every bit affects every other."""
    bits = (bits ^ bits >> 30) * <uint64_t>0xbf58476d1ce4e5b9ULL
    bits = (bits ^ bits >> 27) * <uint64_t>0x94d049bb133111ebULL
    return bits ^ bits >> 31


cdef inline int64_t tally_of(int64_t count) noexcept nogil:
    return (<int64_t>1 << 32) + count


cdef inline int64_t tallied_rows(int64_t tally) noexcept nogil:
    return tally >> 32


cdef inline int64_t tallied_weight(int64_t tally) noexcept nogil:
    return <uint32_t>tally


cdef inline Split no_split() noexcept nogil:
    return Split(INT32_MAX, 0, 0, -1, 0, 0, 0, 0)


cdef inline uint64_t tie_break(uint64_t node_seed, Py_ssize_t feature) noexcept nogil:
    return mix64(node_seed + mix64(feature + 1))


cdef inline void update_best_split(Node* node, const Split* split) noexcept nogil:
    """Keep the split if it beats the node's best. Splits are totally ordered, so threads may report in any order."""
    cdef const Split* best = &node.split
    if split.draw_round != best.draw_round:
        if split.draw_round < best.draw_round:
            node.split = split[0]
    elif split.score > best.score or (split.score == best.score and split.tie_break < best.tie_break):
        node.split = split[0]


cdef inline void propagate_bounds(BoundedValue* left, BoundedValue* right, int direction) noexcept nogil:
    """Narrow the bounds that siblings inherit: a constrained split divides them at the midpoint of the two values."""
    cdef double middle = min(max((left.value + right.value) / 2, left.lower), left.upper)
    if direction > 0:
        left.upper = right.lower = middle
    elif direction < 0:
        left.lower = right.upper = middle
