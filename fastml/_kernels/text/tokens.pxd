from libc.stdint cimport uint8_t, uint32_t

from .table cimport Table

cpdef enum Unit:
    WORDS
    CHARACTERS
    PADDED_WORDS  # the characters of each word, with a space before and after it

cdef enum:
    OBJECT_MARK = 0xFE  # UTF-8 never has this byte. With an int32 after it, it stands for a token that is no string


cdef class Tokens:
    cdef Unit unit
    cdef uint8_t* text
    cdef uint32_t* starts  # of each token in the text, and of the next to come
    cdef Py_ssize_t* document_ends  # in tokens
    cdef Py_ssize_t n_tokens, n_documents, byte_capacity, start_capacity, document_capacity

    cdef int make_room(self, Py_ssize_t n_tokens, Py_ssize_t n_bytes) except -1 nogil
    cdef int end_document(self) except -1 nogil
    cdef int add_string(self, string) except -1


cdef class TermSet:
    cdef Table table
