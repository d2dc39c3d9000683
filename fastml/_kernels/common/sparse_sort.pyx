"""Sorting the indices of a CSR or CSC matrix by bucket sort and then insertion sort, which mispredicts few branches."""

from libc.stdint cimport int64_t
from libc.string cimport memset

from .scratch cimport Scratch
from .simd cimport real
from .sparse cimport index

cdef enum:
    MAX_INSERTION_SORT = 16


cdef struct Entry:
    int64_t feature
    double value


cdef void bucket_sort(Entry* entries, Py_ssize_t count, Entry* buffer, Py_ssize_t* ends) noexcept nogil:
    """Move each entry to within MAX_INSERTION_SORT places of its sorted position. Equal ones keep their order."""
    cdef int64_t least = entries[0].feature, greatest = least
    cdef Py_ssize_t i, start = 0, bucket
    cdef int shift = 0
    for i in range(count):
        least, greatest = min(least, entries[i].feature), max(greatest, entries[i].feature)
    while (greatest - least) >> shift >= 2 * count:
        shift += 1
    cdef Py_ssize_t n_buckets = ((greatest - least) >> shift) + 1, fullest = 0
    for bucket in range(n_buckets + 1):
        ends[bucket] = 0
    for i in range(count):
        buffer[i] = entries[i]
        ends[((entries[i].feature - least) >> shift) + 1] += 1
    for bucket in range(n_buckets):
        fullest = max(fullest, ends[bucket + 1])
        ends[bucket + 1] += ends[bucket]
    for i in range(count):
        bucket = (buffer[i].feature - least) >> shift
        entries[ends[bucket]] = buffer[i]
        ends[bucket] += 1
    for i in range(1, count + 1 if shift and fullest > MAX_INSERTION_SORT else 0):
        if i == count or (entries[i].feature - least) >> shift != (entries[start].feature - least) >> shift:
            if i - start > MAX_INSERTION_SORT:
                bucket_sort(entries + start, i - start, buffer, ends)
            start = i


def sort_lines(const index[::1] offsets, index[::1] features, real[::1] values):
    """Sort in place each row or column between these offsets. No feature may be negative."""
    cdef Py_ssize_t line, start, count, i, at, longest = 0
    for line in range(offsets.shape[0] - 1):
        if not 0 <= offsets[line] <= offsets[line + 1] <= min(features.shape[0], values.shape[0]):
            raise ValueError("The offsets do not fit the entries.")
        longest = max(longest, offsets[line + 1] - offsets[line])
    cdef Scratch scratch = Scratch()
    cdef Entry* entries = <Entry*>scratch.take(2 * longest * sizeof(Entry))
    cdef Py_ssize_t* ends = <Py_ssize_t*>scratch.take((2 * longest + 1) * sizeof(Py_ssize_t))
    with nogil:
        for line in range(offsets.shape[0] - 1):
            start, count = offsets[line], offsets[line + 1] - offsets[line]
            for i in range(count):
                entries[i] = Entry(features[start + i], values[start + i])
            if count > MAX_INSERTION_SORT:
                bucket_sort(entries, count, entries + longest, ends)
            for i in range(count):
                at = start + i
                while at > start and features[at - 1] > entries[i].feature:
                    features[at], values[at] = features[at - 1], values[at - 1]
                    at -= 1
                features[at], values[at] = entries[i].feature, entries[i].value


def has_duplicates(const index[::1] offsets, const index[::1] features, Py_ssize_t n_features):
    """Return whether any row or column stores a feature twice, without sorting. It takes an index for each feature."""
    cdef Scratch scratch = Scratch()
    cdef index* seen_until = <index*>scratch.take(n_features * sizeof(index))  # one past the feature's latest entry
    cdef Py_ssize_t line, start, i
    cdef size_t feature
    cdef bint is_repeated = False
    with nogil:
        memset(seen_until, 0, n_features * sizeof(index))
        for line in range(offsets.shape[0] - 1 if n_features > 0 else 0):
            start = max(offsets[line], 0)
            for i in range(start, min(offsets[line + 1], features.shape[0])):
                feature = min(<size_t>features[i], <size_t>n_features - 1)
                is_repeated |= seen_until[feature] > start
                seen_until[feature] = i + 1
    return is_repeated
