"""Documents as counts of hashed terms."""

from typing import Any, Self

import numpy as np

from ..._core.compat.bridge import Traits
from ..._core.validation.arrays import float_type
from ..._core.validation.constraints import BOOL, NONE, check_parameters, integer, one_of
from ..._core.validation.fitting import fitting
from ..._kernels.text.columns import hash_terms
from ..._kernels.text.counts import TermCounts
from ...base import TransformerMixin
from ._base import ANALYSIS_CONSTRAINTS, DEFAULT_PATTERN, BaseVectorizer
from ._corpus import map_corpus, stack_rows
from ._documents import check_corpus
from ._weighting import weigh_rows


class HashingVectorizer(TransformerMixin, BaseVectorizer, auto_wrap_output_keys=None):
    r"""Turn documents into a sparse matrix in which a term's hash chooses its column.

    It learns nothing and holds no vocabulary, so it suits a stream of documents and `partial_fit`. In return, terms may
    share a column, and no column can be turned back into its terms.

    Parameters
    ----------
    input : {"content", "filename", "file"}, default="content"
        What a document is: a string or bytes, the path of a file, or an object with `read`.
    encoding : str, default="utf-8"
        The encoding of bytes and files. It is never guessed.
    decode_error : {"strict", "ignore", "replace"}, default="strict"
        Whether bytes that are not in that encoding raise a `UnicodeDecodeError`, are dropped, or become U+FFFD.
    strip_accents : {"ascii", "unicode"} or callable, default=None
        "unicode" removes accents, and "ascii" also all that has no form in ASCII. A function takes and returns a text.
    lowercase : bool, default=True
        Whether to put the text in lower case first.
    preprocessor : callable, default=None
        A function of the text that replaces `lowercase` and `strip_accents`.
    tokenizer : callable, default=None
        A function that returns the words of a text, in place of `token_pattern`. Chinese or Thai text needs one.
    stop_words : {"english"} or list or set of str, default=None
        Words to drop before n-grams are formed. "english" means `ENGLISH_STOP_WORDS`, the 318 words of the Glasgow
        Information Retrieval Group's list.
    token_pattern : str or None, default=r"(?u)\b\w\w+\b"
        A regular expression whose matches, or those of its one group, are the words. By default they are the runs of
        two or more letters, digits and underscores.
    ngram_range : tuple of (int, int), default=(1, 1)
        The least and the greatest number of consecutive words or characters in a term. (1, 2) gives words and pairs.
    analyzer : {"word", "char", "char_wb"} or callable, default="word"
        What terms are made of: words, characters, or the characters within each word and a space on either side of it.
        A function takes a decoded document and returns its terms, in place of every step but decoding.
    n_features : int, default=2**20
        The number of columns. With fewer, more terms share one.
    binary : bool, default=False
        Whether every column that a document's terms reach becomes 1, before `norm` is applied.
    norm : {"l2", "l1"} or None, default="l2"
        Scale each row to a Euclidean length of 1, to absolute values that sum to 1, or not at all.
    alternate_sign : bool, default=True
        Whether a term's hash also chooses its sign, so that terms in one column tend to cancel in a dot product.
        `MultinomialNB` needs False.
    dtype : dtype, default=np.float64
        The type of the matrix's values. With a norm, any but float32 gives float64.

    See Also
    --------
    CountVectorizer : Gives each term a column of its own.
    TfidfTransformer : Weights the columns by their rarity.

    Notes
    -----
    The hash is the signed 32-bit MurmurHash3 of a term's UTF-8, so the columns are scikit-learn's.

    Documents are read once, and tokenised and counted on all cores. Your own functions and patterns, and the methods
    that a subclass overrides, run in Python on the calling thread, and the steps after them still run on all cores.

    References
    ----------
    K. Weinberger, A. Dasgupta, J. Langford, A. Smola and J. Attenberg, "Feature hashing for large scale multitask
    learning", ICML 2009.

    Examples
    --------
    >>> from fastml.feature_extraction.text import HashingVectorizer
    >>> vectorizer = HashingVectorizer(n_features=4, norm=None, alternate_sign=False)
    >>> vectorizer.transform(["The cat saw the dog."]).toarray().tolist()
    [[0.0, 1.0, 2.0, 2.0]]
    """

    _constraints = {
        **ANALYSIS_CONSTRAINTS,
        "n_features": [integer(1, 2**31 - 2)],
        "norm": [one_of("l1", "l2"), NONE],
        "alternate_sign": [BOOL],
    }

    def __init__(
        self,
        *,
        input: str = "content",
        encoding: str = "utf-8",
        decode_error: str = "strict",
        strip_accents: Any = None,
        lowercase: bool = True,
        preprocessor: Any = None,
        tokenizer: Any = None,
        stop_words: Any = None,
        token_pattern: str | None = DEFAULT_PATTERN,
        ngram_range: tuple[int, int] = (1, 1),
        analyzer: Any = "word",
        n_features: int = 2**20,
        binary: bool = False,
        norm: str | None = "l2",
        alternate_sign: bool = True,
        dtype: Any = np.float64,
    ) -> None:
        self.input = input
        self.encoding = encoding
        self.decode_error = decode_error
        self.strip_accents = strip_accents
        self.lowercase = lowercase
        self.preprocessor = preprocessor
        self.tokenizer = tokenizer
        self.stop_words = stop_words
        self.token_pattern = token_pattern
        self.ngram_range = ngram_range
        self.analyzer = analyzer
        self.n_features = n_features
        self.binary = binary
        self.norm = norm
        self.alternate_sign = alternate_sign
        self.dtype = dtype

    def _traits(self) -> Traits:
        return super()._traits()._replace(requires_fit=False)

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters. Nothing is learned.

        Parameters
        ----------
        X : iterable of documents
            They are not read.
        y : None
            Ignored. It is accepted so that the vectoriser can be a step of a pipeline.

        Returns
        -------
        self
            The vectoriser.
        """
        check_corpus(X)
        self._check_ngram_range()
        self._warn_of_unused_parameters()
        return self

    @fitting
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Check the types and ranges of the parameters. Nothing is learned.

        Parameters
        ----------
        X : iterable of documents
            They are not read.
        y : None
            Ignored. It is accepted so that the vectoriser can be a step of a pipeline.

        Returns
        -------
        self
            The vectoriser.
        """
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:  # type: ignore[override]
        """Check the parameters, and count each document's hashed terms.

        Parameters
        ----------
        X : iterable of documents
            Strings or bytes, or what `input` names. It may be a generator, or a pandas, polars or Arrow column.
        y : None
            Ignored. It is accepted so that the vectoriser can be a step of a pipeline.

        Returns
        -------
        sparse matrix of shape (n_documents, n_features)
            The counts, scaled by `norm`, as CSR with sorted indices.
        """
        return self.fit(X, y).transform(X)

    def transform(self, X: Any) -> Any:
        """Count each document's hashed terms. It needs no fit.

        Parameters
        ----------
        X : iterable of documents
            Strings or bytes, or what `input` names. It may be a generator, or a pandas, polars or Arrow column.

        Returns
        -------
        sparse matrix of shape (n_documents, n_features)
            The counts, scaled by `norm`, as CSR with sorted indices.
        """
        check_parameters(type(self).__name__, self._constraints, vars(self))
        self._check_ngram_range()
        kind = np.dtype(self.dtype).kind
        if kind == "u" and self.alternate_sign and not self.binary:
            raise ValueError(f"dtype={np.dtype(self.dtype)} holds no negative counts. Pass alternate_sign=False.")
        tokenizer = self._choose_tokenizer()

        def rows_of(counts: TermCounts, position: int) -> TermCounts:
            columns, signs = hash_terms(counts, self.n_features, tokenizer.objects)
            return counts.to_columns(columns, signs if self.alternate_sign else None)

        dtype = self.dtype if self.norm is None else float_type(np.dtype(self.dtype))
        matrix = stack_rows(map_corpus(tokenizer, X, rows_of), self.n_features, dtype, self.binary or kind == "b")
        if self.norm is not None:
            weigh_rows(matrix, self.norm)
        return matrix
