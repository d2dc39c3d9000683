"""Arrays in files, and the memory that a call on one takes."""

import tracemalloc

import numpy as np

import fastml


def mapped(values, folder):
    np.save(folder / "rows.npy", values)
    return np.load(folder / "rows.npy", mmap_mode="r")


def with_peak(call):
    """Its result, and the most bytes that it held at once on two threads."""
    tracemalloc.start()
    try:
        with fastml.config_context(n_threads=2):
            return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
