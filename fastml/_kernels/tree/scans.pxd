"""The interface through which the splitter calls the scans that were compiled for its criterion."""

from libc.stdint cimport int8_t, int64_t, uint8_t, uint16_t, uint64_t

from ..common.checkpoint cimport Checkpoint
from .columns cimport count_present, rank_of
from .criteria cimport MovedRows
from .node cimport DESCENDING, Node, Split
from .targets cimport RowData, Targets

cdef enum:
    SPARE_BINS = 4  # working space that `fill_histogram` needs after the last bin
    COPIES = 4  # of a histogram, among which `add_rows` can spread the rows


cdef struct Scan:
    const RowData* rows
    Checkpoint* checkpoint  # scans of histograms do not use it
    MovedRows moved
    Py_ssize_t min_samples_leaf
    Py_ssize_t min_moved  # for a random threshold, all the rows given to the scan, so that it scores one split
    const int64_t* moved_before  # a bin of rows that a scan of entries moves first, or NULL
    const int8_t* monotonic_cst  # by feature, or NULL without monotonic constraints
    Py_ssize_t bin_width  # in 64-bit words
    Split split  # the caller sets its draw round, feature and order


# The first argument is always NULL. Its type selects the criterion at compile time.
ctypedef int (*ScanEntries)(void*, Scan*, Node*, const uint64_t* entries, Py_ssize_t count) except -1 nogil
ctypedef void (*ScanHistogram)(void*, Scan*, Node*, const int64_t* histogram, Py_ssize_t n_bins,
                               Py_ssize_t first_rank) noexcept nogil
ctypedef void (*FillHistogram)(void*, const Scan*, const Node*, const uint8_t* codes, Py_ssize_t n_bins,
                               int64_t* histogram) noexcept nogil
ctypedef void (*AddRows)(void*, const Scan*, const Node*, const uint16_t* offsets, int64_t* histogram,
                         Py_ssize_t stride) noexcept nogil


cdef struct ScanFunctions:
    ScanEntries entries
    ScanHistogram histogram
    FillHistogram fill
    AddRows add_rows


cdef ScanFunctions scans_for(Targets targets) noexcept


cdef inline int scan_sorted(const ScanFunctions* scans, Scan* scan, Node* node,
                            const uint64_t* entries) except -1 nogil:
    """Search a numeric column, given all the node's entries in sorted order.

    The ascending scan leaves missing values on the right. If there are any, a descending scan leaves them on the left,
    together with at least the lowest value.
    """
    cdef Py_ssize_t n_present = count_present(entries, node.count), n_lowest = 0
    scans.entries(NULL, scan, node, entries, n_present)
    if n_present < node.count:
        while n_lowest < n_present and rank_of(entries[n_lowest]) == rank_of(entries[0]):
            n_lowest += 1
        scan.split.order = DESCENDING
        scans.entries(NULL, scan, node, entries + n_lowest, n_present - n_lowest)
    return 0


cdef inline void scan_bins(const ScanFunctions* scans, Scan* scan, Node* node, const int64_t* histogram,
                           Py_ssize_t n_present, bint has_missing, Py_ssize_t first_rank) noexcept nogil:
    """Do what `scan_sorted` does from a histogram, which has a bin for each of `n_present` ranks and then for NaN."""
    cdef Py_ssize_t word = 0, second
    scans.histogram(NULL, scan, node, histogram, n_present, first_rank)
    if has_missing:
        while histogram[word] == 0:
            word += 1
        second, scan.split.order = word // scan.bin_width + 1, DESCENDING
        scans.histogram(NULL, scan, node, histogram + second * scan.bin_width, n_present - second, first_rank + second)
