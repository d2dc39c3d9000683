"""SciPy's sparse matrices and arrays, checked before any compiled code follows their indices."""

import functools
import sys
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self

import numpy as np

from ..._kernels.common.sparse import describe_compressed
from ..parallel.blocks import map_blocks, spans

if TYPE_CHECKING:
    from typing_extensions import TypeIs

Ordered = bool | Literal["if-duplicates"]

_SORTED_VALUES_PER_BLOCK = 1 << 16
_MARKS_PER_SPAN = 32  # rows at which a span may start, on average


class SparseMatrix(Protocol):
    """What fastml uses of SciPy's sparse matrices and arrays, which come without types and are slow to import."""

    shape: tuple[int, int]
    ndim: int
    size: int
    nnz: int
    dtype: np.dtype
    format: str
    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray

    def __init__(self, *args: Any, **kwargs: Any) -> None: ...
    @property
    def T(self) -> "SparseMatrix": ...
    def __getitem__(self, key: Any) -> Any: ...
    def __matmul__(self, other: Any) -> Any: ...
    def __mul__(self, other: float) -> Self: ...
    def asformat(self, format: str) -> "SparseMatrix": ...
    def astype(self, dtype: Any, copy: bool = True) -> Self: ...
    def copy(self) -> Self: ...
    def diagonal(self) -> np.ndarray: ...
    def eliminate_zeros(self) -> None: ...
    def sum(self, axis: int) -> Any: ...
    def toarray(self) -> np.ndarray: ...
    def tocsc(self) -> "SparseMatrix": ...
    def tocsr(self, copy: bool = False) -> "SparseMatrix": ...


def is_sparse(X: object) -> "TypeIs[SparseMatrix]":
    """Return whether X is a SciPy sparse matrix or array, without importing SciPy."""
    scipy_sparse = sys.modules.get("scipy.sparse")  # not loaded, so nobody holds one
    return type(X) is not np.ndarray and scipy_sparse is not None and scipy_sparse.issparse(X)


def canonical_csr(X: Any, name: str, dtype: np.dtype, ordered: Ordered = True) -> SparseMatrix:
    """Return what `canonical_compressed` does, as CSR."""
    return canonical_compressed(X, name, dtype, ordered).tocsr()


def canonical_compressed(X: Any, name: str, dtype: np.dtype, ordered: Ordered = True) -> SparseMatrix:
    """Return X as CSR, or CSC if it is that, with sorted indices and no duplicates. It shares X's arrays if it can.

    Without `ordered`, the indices stay as they are, which saves a copy and a sort of vectorised text. With
    "if-duplicates" they do so unless there are duplicates to sum.
    """
    is_boolean = X.dtype == bool
    if X.format not in ("csr", "csc"):
        X = _checked_coo(X, name)
        X = type(X)((X.data.astype(dtype, copy=False), X.coords), X.shape).tocsr()
    offsets, indices, is_sorted = _checked_compressed(X, name)

    values = np.require(X.data[: offsets[-1]], dtype, ["C", "A"])
    result: Any = assemble(type(X), X.shape, offsets, indices[: offsets[-1]], values)
    if not is_sorted and ordered == "if-duplicates":
        ordered = _may_have_duplicates(result)
    if not is_sorted and (ordered or is_boolean):
        result = result.copy()
        _sort(result)
        result.sum_duplicates()
    if is_boolean:  # True and True make True
        result.data = np.minimum(result.data, 1)
    return result


def assemble(
    kind: type, shape: tuple[int, int], offsets: np.ndarray, indices: np.ndarray, values: np.ndarray
) -> SparseMatrix:
    """Return a CSR or CSC matrix that holds these valid arrays.

    SciPy's constructor would scan and copy 64-bit indices, and even for an empty matrix it takes as long as a kernel
    does on a small block.
    """
    matrix: SparseMatrix = object.__new__(kind)
    is_subclass = not kind.__module__.startswith("scipy.")  # which may have state of its own
    vars(matrix).update(vars(kind(shape)) if is_subclass else _empty_state(kind, shape))
    vars(matrix).update(indptr=offsets, indices=indices, data=values)
    return matrix


@functools.lru_cache
def _empty_state(kind: type, shape: tuple[int, int]) -> dict[str, Any]:
    return {name: value for name, value in vars(kind(shape)).items() if not isinstance(value, np.ndarray)}


def _may_have_duplicates(X: Any) -> bool:
    from ..._kernels.common.sparse_sort import has_duplicates

    n_minor = X.shape[X.format == "csr"]
    return n_minor > 8 * X.nnz or has_duplicates(X.indptr, X.indices, n_minor)  # sorting so few values costs less


def _sort(X: Any) -> None:
    from ..._kernels.common.sparse_sort import sort_lines

    n_lines = len(X.indptr) - 1
    blocks = spans(n_lines, max(_SORTED_VALUES_PER_BLOCK * n_lines // X.nnz, 1))
    map_blocks(lambda lines: sort_lines(X.indptr[lines.start : lines.stop + 1], X.indices, X.data), blocks)
    X.has_sorted_indices = True


def check_sparse(X: Any, name: str = "X") -> Any:
    """Return X once its indices are known to be in bounds, since SciPy's conversions and indexing trust them."""
    if X.format in ("csr", "csc"):
        _checked_compressed(X, name)
    else:
        _checked_coo(X, name)
    return X


def _checked_compressed(X: Any, name: str) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return the offsets and indices of a CSR, CSC or BSR matrix, and whether each row or column is sorted."""
    block = X.data.shape[1:]
    if not (_is_index(X.indptr) and _is_index(X.indices)) or len(block) != 2 * (X.format == "bsr") or 0 in block:
        raise _malformed(name)
    n_rows, n_columns = (size // step for size, step in zip((1, *X.shape)[-2:], block or (1, 1), strict=True))
    n_lines, n_minor = (n_columns, n_rows) if X.format == "csc" else (n_rows, n_columns)
    index_dtype = np.int32 if X.indptr.dtype == X.indices.dtype == np.int32 else np.int64
    offsets, indices = (np.require(part, index_dtype, ["C", "A"]) for part in (X.indptr, X.indices))
    is_valid, is_sorted = describe_compressed(offsets, indices, n_minor)
    if not is_valid or len(offsets) != n_lines + 1 or len(X.data) < offsets[-1]:
        raise _malformed(name)
    return offsets, indices, is_sorted


def _checked_coo(X: Any, name: str) -> Any:
    if X.format == "bsr":
        _checked_compressed(X, name)
    elif X.format == "dia" and not (_is_index(X.offsets) and X.data.shape[:-1] == X.offsets.shape):
        raise _malformed(name)
    elif X.format == "lil":
        if len(X.rows) != X.shape[0] or list(map(len, X.rows)) != list(map(len, X.data)):
            raise _malformed(name)
        X = check_sparse(X.tocsr(), name)
    X = X.tocoo()
    if not all(at.shape == X.data.shape and _within(at, n) for at, n in zip(X.coords, X.shape, strict=True)):
        raise _malformed(name)
    return X


def _is_index(array: np.ndarray) -> bool:
    return array.ndim == 1 and array.dtype.kind in "iu"


def _within(indices: np.ndarray, size: int) -> bool:
    return _is_index(indices) and (len(indices) == 0 or (indices.min() >= 0 and indices.max() < size))


def _malformed(name: str) -> ValueError:
    return ValueError(f"{name} is a malformed sparse matrix: its indices do not fit its shape or its values.")


def row_spans(X: Any, n_values: int, min_rows: int = 1) -> list[slice]:
    """Cut the rows of a dense or CSR matrix into slices that store about `n_values` each."""
    return spans(X.shape[0], max(n_values * X.shape[0] // max(X.size, X.shape[0]), min_rows))


def balanced_row_spans(X: SparseMatrix, n_values: int) -> list[slice]:
    """Return `row_spans` for CSR rows whose lengths differ widely, as in transposed text. A row counts as a value."""
    if (total := X.nnz + X.shape[0]) <= n_values:
        return [slice(0, X.shape[0])]
    marks = np.arange(0, X.shape[0], max(X.shape[0] * n_values // (_MARKS_PER_SPAN * total), 1))
    starts = marks[np.diff((X.indptr[marks] + marks) // max(n_values, 1), prepend=-1) > 0].tolist()
    return list(map(slice, starts, [*starts[1:], X.shape[0]]))


def row_block(X: Any, rows: slice) -> Any:
    """Return consecutive rows of a dense or CSR matrix, with no copy of its values."""
    if isinstance(X, np.ndarray):
        return X[rows]
    if rows.stop - rows.start == X.shape[0]:
        return X
    start, stop = X.indptr[rows.start], X.indptr[rows.stop]
    shape, offsets = (rows.stop - rows.start, X.shape[1]), X.indptr[rows.start : rows.stop + 1] - start
    return assemble(type(X), shape, offsets, X.indices[start:stop], X.data[start:stop])


def with_values(X: SparseMatrix, values: np.ndarray) -> SparseMatrix:
    """Return a CSR matrix with copies of X's indices, and these stored values."""
    return assemble(type(X), X.shape, X.indptr.copy(), X.indices.copy(), values)
