"""Weighting counts by term frequency times inverse document frequency."""

from typing import Any, Self

import numpy as np

from ..._core.compat.available_if import available_if
from ..._core.compat.bridge import Traits
from ..._core.parallel.blocks import fold_blocks, map_blocks, spans
from ..._core.validation.arrays import Matrix, float_type
from ..._core.validation.constraints import BOOL, NONE, one_of
from ..._core.validation.fitting import fitting
from ..._core.validation.sparse import SparseMatrix, is_sparse, row_block, row_spans, with_values
from ..._core.warn import warn
from ..._kernels.text.weights import count_documents
from ...base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from ._weighting import weigh_rows

_VALUES_PER_BLOCK = 1 << 20
_TERMS_PER_BLOCK = 1 << 16


def _as_csr(X: Matrix) -> SparseMatrix:
    """Return a checked matrix as CSR. A dense one is converted by blocks, so that a file is never copied whole."""
    from scipy.sparse import csr_matrix, vstack

    if not isinstance(X, np.ndarray):
        return X

    def convert(rows: slice) -> SparseMatrix:  # SciPy's own conversion takes several times as long
        block = row_block(X, rows)
        lines, columns = np.divmod(np.flatnonzero(block != 0), X.shape[1])
        indptr = np.searchsorted(lines, np.arange(len(block) + 1))
        return csr_matrix((block[lines, columns].astype(float_type(X.dtype)), columns, indptr), block.shape)

    blocks = map_blocks(convert, row_spans(X, _VALUES_PER_BLOCK))
    return blocks[0] if len(blocks) == 1 else vstack(blocks, "csr")


def _document_frequencies(counts: SparseMatrix) -> np.ndarray:
    """Return the number of rows in which each column is not zero."""

    def of_block(rows: slice) -> np.ndarray:
        frequencies = np.zeros(counts.shape[1], np.uint32)
        count_documents(row_block(counts, rows), frequencies)
        return frequencies

    total = np.zeros(counts.shape[1], np.int64)
    # Each block has a count for every column, so it must have more values than that.
    fold_blocks(of_block, row_spans(counts, max(_VALUES_PER_BLOCK, 2 * counts.shape[1])), total.__iadd__)
    return total


class TfidfTransformer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):
    """Weight a matrix of counts so that rare terms count for more, and scale its rows to one length.

    A count, or term frequency, is multiplied by the inverse of the term's document frequency. Use it after
    `HashingVectorizer` or on counts that you already have. `TfidfVectorizer` starts from the text.

    Parameters
    ----------
    norm : {"l2", "l1"} or None, default="l2"
        Scale each row to a Euclidean length of 1, to absolute values that sum to 1, or not at all.
    use_idf : bool, default=True
        Whether to multiply by the inverse document frequency, 1 + ln(n / df), for a term in df of n documents.
    smooth_idf : bool, default=True
        Whether to add 1 to n and to df, as if one more document held every term.
    sublinear_tf : bool, default=False
        Whether to replace each count c by 1 + ln(c) first.

    Attributes
    ----------
    idf_ : ndarray of shape (n_features,)
        Each column's inverse document frequency. It exists only with `use_idf`.
    n_features_in_ : int
        The number of columns that `fit` saw.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X was a table whose names are all strings.

    See Also
    --------
    TfidfVectorizer : Counts the terms of documents, and then does this.

    Notes
    -----
    A zero that a sparse matrix stores is no occurrence, though it is one in scikit-learn.

    References
    ----------
    G. Salton and C. Buckley, "Term-weighting approaches in automatic text retrieval", Information Processing and
    Management 24(5), 1988.

    Examples
    --------
    >>> from fastml.feature_extraction.text import TfidfTransformer
    >>> TfidfTransformer().fit_transform([[1, 1], [1, 0], [2, 0]]).toarray().round(2).tolist()
    [[0.51, 0.86], [1.0, 0.0], [1.0, 0.0]]
    """

    _constraints = {"norm": [one_of("l1", "l2"), NONE], "use_idf": [BOOL], "smooth_idf": [BOOL], "sublinear_tf": [BOOL]}

    # Its output is sparse, which no frame holds.
    set_output = available_if(lambda self: False)(vars(TransformerMixin)["set_output"].method)

    def __init__(
        self,
        *,
        norm: str | None = "l2",
        use_idf: bool = True,
        smooth_idf: bool = True,
        sublinear_tf: bool = False,
    ) -> None:
        self.norm = norm
        self.use_idf = use_idf
        self.smooth_idf = smooth_idf
        self.sublinear_tf = sublinear_tf

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=True, preserved_dtypes=("float64", "float32"))

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's inverse document frequency.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_documents, n_features)
            How often each document has each term. Dask input is refused.
        y : None
            Ignored. It is accepted so that the transformer can be a step of a pipeline.

        Returns
        -------
        self
            The fitted transformer.
        """
        self._learn(_as_csr(self._training_matrix(X, convert=False, ordered="if-duplicates")))
        return self

    def _learn(self, counts: SparseMatrix, known_frequencies: np.ndarray | None = None) -> None:
        """Fit on a CSR matrix of floats without duplicates, whose document frequencies may be known."""
        n_documents, self.n_features_in_ = counts.shape
        vars(self).pop("idf_", None)
        if not self.use_idf:
            return
        frequencies = _document_frequencies(counts) if known_frequencies is None else known_frequencies
        if not (self.smooth_idf or frequencies.all()):
            warn("A term is in no document, so its idf_ is infinite (divide by zero). Use smooth_idf.", RuntimeWarning)
        idf, smoothing = np.empty(len(frequencies), counts.dtype), int(self.smooth_idf)

        def fill(part: slice) -> None:
            with np.errstate(divide="ignore", invalid="ignore"):
                idf[part] = (
                    np.log(np.divide(n_documents + smoothing, frequencies[part] + smoothing, dtype=idf.dtype)) + 1
                )

        map_blocks(fill, spans(len(idf), _TERMS_PER_BLOCK))
        self.idf_ = idf

    def transform(self, X: Any, copy: bool = True) -> Any:
        """Turn counts into weights.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_documents, n_features)
            How often each document has each term. Dask input is refused.
        copy : bool, default=True
            If False, a CSR matrix of floats may be overwritten.

        Returns
        -------
        sparse matrix of shape (n_documents, n_features)
            The weights as CSR, in float32 if X is float32 and otherwise in float64.
        """
        from scipy.sparse import csr_matrix

        counts = _as_csr(self._query_matrix(X, convert=False, ordered="if-duplicates"))
        if is_sparse(X) and X.format == "csr":
            is_shared = np.may_share_memory(counts.data, X.data)
            if is_shared and not copy and counts.data.flags.writeable:
                self._weigh(counts)
                return X if type(X) is csr_matrix else csr_matrix(counts)
            counts = with_values(counts, counts.data.copy() if is_shared else counts.data)
        self._weigh(counts)
        return counts if type(counts) is csr_matrix else csr_matrix(counts)

    def _weigh(self, counts: SparseMatrix) -> None:
        """Transform a CSR matrix of floats without duplicates in place."""
        idf = None
        if hasattr(self, "idf_"):
            idf = np.asarray(self.idf_)
            self._require_consistent("idf_", idf.shape == counts.shape[1:])
            idf = np.require(idf, float_type(idf.dtype), ["C", "A"])
        weigh_rows(counts, self.norm, idf, self.sublinear_tf)
