"""Loops over columns of Python objects. They never leave the interpreter, and so look out for Ctrl-C themselves."""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.object cimport PyObject
from libc.math cimport NAN, isnan
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

cdef enum:
    CACHE_BITS = 9
    ROWS_PER_SIGNAL_CHECK = 1 << 16


cdef struct Objects:
    const char* data
    Py_ssize_t count
    Py_ssize_t stride  # in bytes


cdef Objects view_objects(column, Py_ssize_t count) except *:
    """Return a view that is valid for as long as the caller holds `column`."""
    cdef Py_buffer buffer
    if column.dtype.kind != "O" or column.shape != (count,):
        raise TypeError("The kernel needs a column of objects that is as long as its output.")
    PyObject_GetBuffer(column, &buffer, PyBUF_RECORDS_RO)
    cdef Objects view = Objects(<const char*>buffer.buf, count, buffer.strides[0])
    PyBuffer_Release(&buffer)
    return view


cdef inline PyObject* item_at(const Objects* column, Py_ssize_t row) except NULL:
    cdef PyObject* item
    if row % ROWS_PER_SIGNAL_CHECK == 0:
        PyErr_CheckSignals()
    memcpy(&item, column.data + row * column.stride, sizeof(PyObject*))  # a field of a record may be unaligned
    return item if item != NULL else <PyObject*>None


def factorize_objects(column, int64_t[::1] codes not None):
    """Return the distinct values in order of appearance, and write each row's position among them to `codes`.

    Values are compared as a dictionary's keys are, except that all of Python's NaNs are one value. Equal values are
    often the very same object, so a small cache by address saves most of the hashing.
    """
    cdef Objects view = view_objects(column, codes.shape[0])
    cdef PyObject* cached_items[1 << CACHE_BITS]
    cdef int64_t cached_codes[1 << CACHE_BITS]
    cdef PyObject* item
    cdef Py_ssize_t row, slot
    cdef dict positions = {}
    cdef object nan = NAN
    memset(cached_items, 0, sizeof(cached_items))
    for row in range(view.count):
        item = item_at(&view, row)
        slot = (<uint64_t><size_t>item * 0x9E3779B97F4A7C15ULL) >> (64 - CACHE_BITS)  # Fibonacci hashing
        if cached_items[slot] != item:
            value = <object>item
            if isinstance(value, float) and isnan(PyFloat_AS_DOUBLE(value)):
                value = nan
            code = positions.get(value)
            if code is None:
                positions[value] = code = len(positions)
            cached_items[slot], cached_codes[slot] = item, code
        codes[row] = cached_codes[slot]
    return list(positions)


def take_objects(list values not None, const int64_t[::1] codes not None, object[::1] result not None):
    """Write the value that each code stands for to `result`, or the last value for a code out of range.

    NumPy's `take` is several times slower on objects.
    """
    cdef tuple held = tuple(values)
    cdef Py_ssize_t row
    if result.shape[0] != codes.shape[0] or len(held) == 0:
        raise ValueError("The values, codes and result do not fit each other.")
    cdef size_t last = len(held) - 1
    for row in range(codes.shape[0]):
        result[row] = held[min(<size_t>codes[row], last)]


def mark_missing(column, is_missing, uint8_t[::1] mask not None):
    """Write whether each value is None or NaN. The function `is_missing` decides on all but text and plain numbers."""
    cdef Objects view = view_objects(column, mask.shape[0])
    cdef Py_ssize_t row
    for row in range(view.count):
        value = <object>item_at(&view, row)
        if isinstance(value, (str, int)):
            mask[row] = False
        elif isinstance(value, float):
            mask[row] = isnan(PyFloat_AS_DOUBLE(value)) != 0
        else:
            mask[row] = value is None or bool(is_missing(value))
