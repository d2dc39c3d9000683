"""Reading documents from whatever holds them, and the errors for what is no document."""

import itertools
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..._core.parallel.blocks import spans
from ..._core.validation.categories import is_nan
from ..._core.validation.dask_input import refuse_dask
from ..._core.validation.sparse import is_sparse
from ..._core.validation.table_libraries import is_instance, library_view
from ..._core.validation.tables import refuse_lazy

_ROWS_PER_SLICE = 1024


class InvalidDocumentError(ValueError):
    """A document is missing or is no text. Whoever reads a corpus adds its row."""


def is_missing(document: Any) -> bool:
    return document is None or is_nan(document)


def invalid_document(document: Any) -> InvalidDocumentError:
    if is_missing(document):
        name, advice = "np.nan" if isinstance(document, float) else document, 'Drop it, or fill it in with ""'
    elif hasattr(document, "read") or isinstance(document, os.PathLike):
        name, advice = f"A {type(document).__name__}", 'Pass input="file" for open files, or input="filename" for paths'
    else:
        name, advice = f"A value of type {type(document).__name__}", "Convert it, or pass an analyzer that takes it"
    return InvalidDocumentError(f"{name} is an invalid document, expected byte or unicode string. {advice}.")


def error_in_row(row: int, error: InvalidDocumentError) -> ValueError:
    return ValueError(f"Cannot read the document in row {row}: {error}")


def read_at(row: int, read: Callable[[Any], Any], document: Any) -> Any:
    """Return `read(document)`. Any error names the row."""
    try:
        return read(document)
    except InvalidDocumentError as error:
        raise error_in_row(row, error) from None
    except UnicodeDecodeError as error:
        error.reason += f", in the document in row {row}. Pass its encoding, or another decode_error"
        raise
    except Exception as error:
        error.add_note(f"This happened while reading the document in row {row}.")
        raise


def _is_column(corpus: Any) -> bool:
    return is_instance(corpus, "pandas", "Series") or is_instance(corpus, "polars", "Series")


def check_corpus(corpus: Any) -> None:
    """Refuse what would be iterated as something other than documents, such as characters or column names."""
    if type(corpus) is list or _is_column(corpus):  # the checks would slow a call on one document
        return
    if isinstance(corpus, (str, bytes)):
        raise ValueError("Iterable over raw text documents expected, string object received. Put it in a list.")
    refuse_dask(corpus, "raw_documents")
    refuse_lazy(corpus, "raw_documents")
    if is_sparse(corpus):
        raise TypeError("Documents were expected, not a sparse matrix. TfidfTransformer takes counts.")
    if library_view(corpus) is not None:
        raise ValueError(
            'Documents were expected, not a table. Pass one column, such as table["text"]. In a ColumnTransformer, '
            'name it as "text" and not as ["text"].'
        )


def documents_in(corpus: Any) -> Iterable[Any]:
    """Return the documents as Python's objects. A column is converted by slices, so never copied whole."""
    if type(corpus) is list:
        return corpus
    check_corpus(corpus)
    if isinstance(corpus, np.ndarray) and corpus.ndim == 1 and corpus.dtype.kind in "OSTU":
        return _by_slices(corpus, lambda part: part.tolist())
    if is_instance(corpus, "pandas", "Series", "Index"):
        return _by_slices(corpus.array, lambda part: part.to_numpy(object).tolist())
    if is_instance(corpus, "polars", "Series") and corpus.dtype == sys.modules["polars"].String:
        return _by_slices(corpus, lambda part: part.to_list())
    if is_instance(corpus, "pyarrow", "Array", "ChunkedArray"):
        return _by_slices(corpus, lambda part: part.to_pylist())
    return corpus


def _by_slices(column: Any, to_list: Callable[[Any], list[Any]]) -> Iterable[Any]:
    if len(column) <= _ROWS_PER_SLICE:
        return to_list(column)
    return itertools.chain.from_iterable(to_list(column[rows]) for rows in spans(len(column), _ROWS_PER_SLICE))
