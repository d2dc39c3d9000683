"""The interface through which the splitter calls the scans that were compiled for its criterion."""

from libc.stdint cimport int8_t, int64_t, uint8_t, uint64_t

from .checkpoint cimport Checkpoint
from .criteria cimport MovedRows
from .node cimport Node, Split
from .targets cimport RowData, Targets

cdef enum:
    SPARE_BINS = 4  # working space that `fill_histogram` needs after the last bin


cdef struct Scan:
    const RowData* rows
    Checkpoint* checkpoint  # scans of histograms do not use it
    MovedRows moved
    Py_ssize_t min_samples_leaf
    Py_ssize_t min_moved  # for a random threshold, all the rows given to the scan, so that it scores one split
    const int8_t* monotonic_cst  # by feature, or NULL without monotonic constraints
    Py_ssize_t bin_width  # in 64-bit words
    Split split  # the caller sets its draw round, feature and order


# The first argument is always NULL. Its type selects the criterion at compile time.
ctypedef int (*ScanEntries)(void*, Scan*, Node*, const uint64_t* entries, Py_ssize_t count) except -1 nogil
ctypedef void (*ScanHistogram)(void*, Scan*, Node*, const int64_t* histogram, Py_ssize_t n_bins) noexcept nogil
ctypedef void (*FillHistogram)(void*, const Scan*, const Node*, const uint8_t* codes, Py_ssize_t n_bins,
                               int64_t* histogram) noexcept nogil


cdef struct ScanFunctions:
    ScanEntries entries
    ScanHistogram histogram
    FillHistogram fill


cdef ScanFunctions scans_for(Targets targets) noexcept
