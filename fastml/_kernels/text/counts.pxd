from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .table cimport Table
from .tokens cimport OBJECT_MARK

cdef extern from "Python.h":
    str PyUnicode_DecodeUTF8(const char* text, Py_ssize_t length, const char* errors)


cdef class TermCounts:
    cdef Table table
    cdef uint64_t* entries  # a term's number in the high half, and its count in one document in the low half
    cdef Py_ssize_t* document_ends  # in entries
    cdef Py_ssize_t entry_capacity, document_capacity, n_numbers
    cdef readonly Py_ssize_t n_documents, n_entries

    cdef int trim(self) except -1 nogil
    cdef int renumber(self, const uint32_t* numbers) except -1 nogil


cdef inline bint is_object(const uint8_t* text, Py_ssize_t length) noexcept nogil:
    return length == 1 + sizeof(int32_t) and text[0] == OBJECT_MARK


cdef inline int32_t object_number(const uint8_t* text) noexcept nogil:
    cdef int32_t number
    memcpy(&number, text + 1, sizeof(number))
    return number


cdef inline str decode_string(const uint8_t* text, Py_ssize_t length):
    return PyUnicode_DecodeUTF8(<const char*>text, length, "surrogatepass")


cdef inline object decode_term(const uint8_t* text, Py_ssize_t length, list objects):
    """Return a term as a string, or as the one of `objects` that it stands for."""
    if not is_object(text, length):
        return decode_string(text, length)
    cdef int32_t number = object_number(text)
    if not 0 <= number < len(objects):
        raise ValueError("The objects do not fit the terms.")
    return objects[number]
