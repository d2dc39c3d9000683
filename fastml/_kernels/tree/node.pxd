"""A node of a growing tree.

Rows are known by position, and a node owns a range of positions. A split moves its left rows to the front of the
range in their order, in every array at once, so whatever a node reads lies together.

The split search sums whole numbers: counts, or weights and targets rounded to a grid on which the node's total nearly
fills 64 bits. That is finer than float64 sums, and no order of adding changes it. So a histogram, a sorted column and
a sparse one give the same score to the bit, and two columns that part the rows alike tie exactly.
"""

from libc.stdint cimport int64_t, uint64_t

cdef extern from *:
    ctypedef long long int128 "__int128"

# A search moves rows, one after another, out of the rest. Missing values and a sparse column's zeros are never moved.
# An order from 0 up is that of a column's categories, by their mean in that slot.
cdef enum:
    ASCENDING = -1
    DESCENDING = -2


cdef struct Split:
    Py_ssize_t turn  # 0 for the columns that `max_features` draws; later ones count only if those have no split
    double score
    uint64_t lot  # decides between equal scores
    Py_ssize_t feature  # -1 until there is a split
    Py_ssize_t order
    Py_ssize_t n_moved
    double threshold  # only if it was drawn at random


cdef struct Bounded:
    double own  # the one output's value, or the last class's share
    double lowest  # for the node and all below it
    double highest


cdef struct Node:
    Py_ssize_t start
    Py_ssize_t count
    Py_ssize_t depth
    Py_ssize_t first_entry  # of a sparse matrix
    Py_ssize_t n_entries
    uint64_t key  # follows from the seed and the path from the root
    bint is_open  # it may be split
    Split split
    Bounded value  # under monotonic constraints

    double weight_scale  # the grid; a node keeps its parent's while that is fine enough
    double amount_scale
    double centre  # of the last output's amounts
    bint has_new_grid
    bint is_centred  # the amounts count from a centre near the targets, not from 0

    # On the grid. A slot is a class of an output, or a numeric output. The arrays last only for the node's search.
    int64_t weight
    int64_t least_weight  # of a child
    int64_t* totals  # by slot
    int64_t* terms  # by slot, for entropy
    double* means  # by slot, for Poisson: of the targets themselves, centred or not
    int128 squares  # of the totals
    int64_t loss  # absolute error


cdef inline uint64_t scramble(uint64_t bits) noexcept nogil:
    """A bijection in which every bit affects every other, with SplitMix64's constants."""
    bits = (bits ^ bits >> 30) * <uint64_t>0xbf58476d1ce4e5b9ULL
    bits = (bits ^ bits >> 27) * <uint64_t>0x94d049bb133111ebULL
    return bits ^ bits >> 31


cdef inline void offer(Node* node, const Split* split) noexcept nogil:
    """Splits have a total order, so it does not matter which thread offers first."""
    cdef const Split* best = &node.split
    if split.turn != best.turn:
        if split.turn < best.turn:
            node.split = split[0]
    elif split.score > best.score or (split.score == best.score and split.lot < best.lot):
        node.split = split[0]


cdef inline void pass_bounds(Bounded* left, Bounded* right, int direction) noexcept nogil:
    """Siblings come with their parent's bounds. A constrained split parts those halfway between their values."""
    cdef double middle = min(max((left.own + right.own) / 2, left.lowest), left.highest)
    if direction > 0:
        left.highest = right.lowest = middle
    elif direction < 0:
        left.lowest = right.highest = middle
