"""Errors that name a row, and carry its number as data.

A block of a file or a chunk of a Dask array is checked as if it were the whole input. Whoever cut it out then corrects
the row's number with `renumber_row`.
"""

from typing import TypeVar

Error = TypeVar("Error", bound=Exception)


def row_error(kind: type[Error], before: str, row: int, after: str = "", noun: str = "row") -> Error:
    """Return an error whose message is `before`, then the noun and the number, as in "row 12", then `after`."""
    error = kind()
    _set_message(error, f"{before}{noun} ", int(row), after)
    return error


def renumber_row(error: Exception, first_row: int) -> None:
    """Count an error's row from the start of the whole input, given where its block starts. Others stay as they are."""
    if hasattr(error, "_row_message"):
        before, row, after = error._row_message
        _set_message(error, before, first_row + row, after)


def name_chunk(error: Exception, chunk: int) -> None:
    """Say which chunk an error's row is in, for input whose earlier chunks have not been counted."""
    if hasattr(error, "_row_message"):
        before, row, after = error._row_message
        _set_message(error, before, row, f" of chunk {chunk}{after}")


def _set_message(error: Exception, before: str, row: int, after: str) -> None:
    error.args = (f"{before}{row}{after}",)
    vars(error)["_row_message"] = before, row, after  # a pickle keeps it, so it comes back from a worker
