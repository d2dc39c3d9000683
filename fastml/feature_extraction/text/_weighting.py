"""Weighting and normalising counts in place."""

import numpy as np

from ..._core.parallel.blocks import map_blocks
from ..._core.validation.sparse import SparseMatrix, row_spans
from ..._kernels.preprocessing.norms import normalize_sparse
from ..._kernels.text.weights import weigh

_VALUES_PER_BLOCK = 1 << 16
_NO_WEIGHTS = np.empty(0)


def weigh_rows(X: SparseMatrix, norm: str | None, idf: np.ndarray | None = None, is_sublinear: bool = False) -> None:
    """Apply TF-IDF's steps to a CSR matrix of floats without duplicates, each block while it is in the cache."""

    def apply(rows: slice) -> None:
        if idf is not None or is_sublinear:
            weights = _NO_WEIGHTS if idf is None else idf
            if not weigh(X, X.indptr[rows.start], X.indptr[rows.stop], weights, is_sublinear) and norm is not None:
                raise ValueError(
                    "A TF-IDF weight is NaN or infinite. sublinear_tf takes no negative counts, and without smooth_idf "
                    "a term that was in no fitted document has an infinite idf_."
                )
        if norm is not None:
            normalize_sparse(X, rows.start, norm, np.empty(rows.stop - rows.start))

    if X.nnz:
        map_blocks(apply, row_spans(X, _VALUES_PER_BLOCK), label="Weighting terms")
