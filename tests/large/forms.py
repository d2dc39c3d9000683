"""The ways in which Dask may hold an array."""

import itertools

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd


def uneven(values):
    """Empty chunks, a chunk of one row, and columns in two chunks."""
    n, widths = len(values), [(1, width - 1) if width > 1 else 1 for width in values.shape[1:]]
    return da.from_array(values, ((0, n // 3, 1, 0, n - n // 3 - 1), *widths))


def unknown(values):
    return da.from_array(values, (len(values) // 11 + 1, *values.shape[1:]))[
        da.ones(len(values), dtype=bool, chunks=len(values) // 11 + 1)
    ]


def frame(values):
    """Its columns have numbers for names, so that a model fitted on it takes arrays with no warning."""
    held = pd.DataFrame(values) if values.ndim == 2 else pd.Series(values)
    edges = np.linspace(0, len(values), 4).astype(int)[[0, 1, 1, 2, 3]]
    parts = [dask.delayed(held.iloc[start:stop]) for start, stop in itertools.pairwise(edges)]
    return dd.from_delayed(parts, meta=held.iloc[:0])


FORMS = {"uneven": uneven, "unknown": unknown, "frame": frame}


def forbidding_work():
    """A context in which any computation is an error."""

    def refuse(*graph, **options):
        raise AssertionError("Dask was asked to compute")

    return dask.config.set(scheduler=refuse)
