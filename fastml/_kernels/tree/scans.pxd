from libc.stdint cimport int8_t, int64_t, uint8_t, uint64_t

from .criteria cimport Moved
from .node cimport Node, Split
from .targets cimport Rows, Targets

cdef enum:
    SPARE_BINS = 4  # that filling needs after a histogram


cdef struct Scan:
    const Rows* rows
    Moved moved
    Py_ssize_t least_count  # of a child
    Py_ssize_t least_moved  # a drawn threshold gives a scan the rows that it moves, and asks for all of them
    const int8_t* directions  # by feature, or NULL without monotonic constraints
    Py_ssize_t bin_width
    Split split  # its turn, feature and order are given


# The first argument only picks the criterion at compile time, and is NULL.
ctypedef void (*ScanEntries)(void*, Scan*, Node*, const uint64_t* entries, Py_ssize_t count) noexcept nogil
ctypedef void (*ScanBins)(void*, Scan*, Node*, const int64_t* histogram, Py_ssize_t n_bins) noexcept nogil
ctypedef void (*FillBins)(void*, const Scan*, const Node*, const uint8_t* codes, Py_ssize_t n_bins,
                          int64_t* histogram) noexcept nogil


cdef struct Scans:
    ScanEntries entries
    ScanBins bins
    FillBins fill


cdef Scans scans_for(Targets targets) noexcept
