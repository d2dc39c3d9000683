"""A document's n-grams as a list of Python's strings, for `build_analyzer` and the subclasses that wrap it."""

from cpython.exc cimport PyErr_CheckSignals


cpdef list ngrams_of(items, min_n, max_n):
    """Return every slice of a text or list that has from `min_n` to `max_n` items, the shorter ones first."""
    cdef Py_ssize_t n, start, length = len(items)
    cdef list ngrams = []
    for n in range(min(min_n, length + 1), min(max_n, length) + 1):
        for start in range(length - n + 1):
            ngrams.append(items[start : start + n])
            PyErr_CheckSignals()
    return ngrams


def word_ngrams_of(list words not None, min_n, max_n):
    """Return the n-grams of words, each joined by spaces."""
    cdef list ngrams = list(words) if min_n == 1 else []
    for ngram in ngrams_of(words, 2 if min_n == 1 else min_n, max_n):
        ngrams.append(" ".join(ngram))
        PyErr_CheckSignals()
    return ngrams


def padded_ngrams_of(words, min_n, max_n):
    """Return the n-grams of each word between two spaces. One that is too short for any counts whole."""
    cdef list ngrams = []
    for word in words:
        padded = f" {word} "
        ngrams += ngrams_of(padded, min_n, max_n) or [padded]
    return ngrams
