"""Cutting a corpus into blocks. Only the calling thread can do it, so it must be quick."""


def read_block(documents, Py_ssize_t first_row, Py_ssize_t min_size, Py_ssize_t row_size, bint takes_strings, read):
    """Take documents from an iterator until they reach `min_size`, and return their texts and their size.

    A text is `read(row, document)`, or the document itself if it is a plain string and `takes_strings`. Its size is
    its length plus `row_size`.
    """
    cdef list texts = []
    cdef Py_ssize_t size = 0
    for document in documents:
        text = document if takes_strings and type(document) is str else read(first_row + len(texts), document)
        texts.append(text)
        size += len(text) + row_size
        if size >= min_size:
            break
    return texts, size
