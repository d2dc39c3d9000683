"""Lets Ctrl-C stop a growing tree. Long loops count their work, and call into Python when enough has been done."""

cdef enum:
    ENTRIES_PER_CHECKPOINT = 1 << 22  # some tens of milliseconds


cdef struct Checkpoint:
    void* callback  # a Python function that raises to stop the growth; its owner keeps it alive
    Py_ssize_t work  # since the last call


cdef inline int count_work(Checkpoint* checkpoint, Py_ssize_t n_entries) except -1 nogil:
    """Count work that takes about as long as scanning this many entries by a plain criterion."""
    checkpoint.work += n_entries
    if checkpoint.work > ENTRIES_PER_CHECKPOINT:
        checkpoint.work = 0
        with gil:
            (<object>checkpoint.callback)()
    return 0
