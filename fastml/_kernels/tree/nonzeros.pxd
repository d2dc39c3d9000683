"""Finds a node's entries in shared sparse columns, sorted by feature and then by value.

A large node filters each column that it draws, which is already in order. A small one collects its own rows' non-zeros
and sorts them. Costs are in the time that it takes to filter one entry of a column.
"""

from libc.stdint cimport int32_t, uint8_t, uint64_t

from .columns cimport Columns, EntryRange, entry_of, position_of, rank_of
from .gathered cimport sort_entries
from .node cimport Node

cdef enum:
    DRAW_COST = 16  # to draw a feature and find its column
    VISIT_COST = 2  # to pass over a non-zero of a row
    COLLECT_COST = 24  # to keep and sort it
    MIN_COLLECTED = 1 << 14  # the buffers hold this many entries, and one more for each row


cdef struct NonzeroFinder:
    const int32_t* row_indices
    const int32_t* positions  # of each row of X, or -1
    uint8_t* is_selected  # by feature; all False between uses
    uint64_t* entries
    uint64_t* buffer
    Py_ssize_t capacity


cdef inline double expected_nonzeros(Columns columns, const Node* node) noexcept nogil:
    return <double>node.count * columns.entries.shape[1] / (columns.row_starts.shape[0] - 1)


cdef inline Py_ssize_t column_cost(Columns columns, Py_ssize_t feature) noexcept nogil:
    return DRAW_COST + columns.column_starts[feature + 1] - columns.column_starts[feature]


cdef inline EntryRange filter_column(const NonzeroFinder* finder, Columns columns, Py_ssize_t feature,
                                     const Node* node) noexcept nogil:
    """Return the node's entries in one column.

    Other threads may be moving the rows of other nodes, but any position that they write is outside this node.
    """
    cdef const uint64_t* by_row = &columns.entries[0, 0]
    cdef const int32_t* positions = finder.positions
    cdef uint64_t* entries = finder.entries
    cdef Py_ssize_t start = node.start, count = 0, i, position
    cdef size_t n_rows = node.count
    for i in range(columns.column_starts[feature], columns.column_starts[feature + 1]):
        position = positions[position_of(by_row[i])]
        entries[count] = entry_of(rank_of(by_row[i]), position)
        count += <size_t>(position - start) < n_rows
    return EntryRange(entries, count)


cdef inline EntryRange collect_rows(const NonzeroFinder* finder, Columns columns, const Node* node,
                                    bint takes_all) noexcept nogil:
    """Return the node's entries in the selected columns, or in all. Their count is -1 if they are too many."""
    cdef const int32_t* features = &columns.row_features[0]
    cdef const int32_t* ranks = &columns.row_ranks[0]
    cdef const uint8_t* is_selected = finder.is_selected
    cdef uint64_t* entries = finder.entries
    cdef Py_ssize_t capacity = finder.capacity, count = 0, position, row, i
    for position in range(node.start, node.start + node.count):
        row = finder.row_indices[position]
        for i in range(columns.row_starts[row], columns.row_starts[row + 1]):
            if count == capacity:
                return EntryRange(NULL, -1)
            entries[count] = entry_of(ranks[i], position)
            count += takes_all | is_selected[features[i]]
    return EntryRange(sort_entries(entries, count, 0, columns.values.shape[0], finder.buffer), count)


cdef inline EntryRange find_column(const NonzeroFinder* finder, Columns columns, Py_ssize_t feature,
                                   const Node* node) noexcept nogil:
    """Return the node's entries in one column, in whichever way costs less."""
    if column_cost(columns, feature) <= VISIT_COST * expected_nonzeros(columns, node):
        return filter_column(finder, columns, feature, node)
    finder.is_selected[feature] = True
    cdef EntryRange span = collect_rows(finder, columns, node, False)
    finder.is_selected[feature] = False
    return span
