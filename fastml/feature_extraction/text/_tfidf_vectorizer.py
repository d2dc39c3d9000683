"""Documents as TF-IDF weights."""

from typing import Any, Self

import numpy as np

from ..._core.validation.arrays import float_type
from ..._core.validation.fitting import fitting
from ..._core.validation.sparse import SparseMatrix
from ..._core.warn import warn
from ...exceptions import NotFittedError
from ._base import DEFAULT_PATTERN
from ._count import CountVectorizer
from ._documents import check_corpus
from ._tfidf_transformer import TfidfTransformer


def _as_floats(counts: SparseMatrix) -> SparseMatrix:
    return counts.astype(float_type(counts.dtype), copy=False)


class TfidfVectorizer(CountVectorizer):
    r"""Turn documents into a sparse matrix of TF-IDF weights.

    It counts each document's terms, gives rare terms more weight, and scales each row to one length. That is the usual
    start for classifying, clustering or searching text. It equals `CountVectorizer` followed by `TfidfTransformer`.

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
    analyzer : {"word", "char", "char_wb"} or callable, default="word"
        What terms are made of: words, characters, or the characters within each word and a space on either side of it.
        A function takes a decoded document and returns its terms, in place of every step but decoding.
    stop_words : {"english"} or list or set of str, default=None
        Words to drop before n-grams are formed. "english" means `ENGLISH_STOP_WORDS`, the 318 words of the Glasgow
        Information Retrieval Group's list.
    token_pattern : str or None, default=r"(?u)\b\w\w+\b"
        A regular expression whose matches, or those of its one group, are the words. By default they are the runs of
        two or more letters, digits and underscores.
    ngram_range : tuple of (int, int), default=(1, 1)
        The least and the greatest number of consecutive words or characters in a term. (1, 2) gives words and pairs.
    max_df : int or float, default=1.0
        Terms that are in more documents than this are dropped. A float is a share of the documents.
    min_df : int or float, default=1
        Terms that are in fewer documents than this are dropped. A float is a share of the documents.
    max_features : int, default=None
        Keep only this many of the remaining terms, those that occur most often. Ties go to the first in sorted order.
    vocabulary : mapping or iterable, default=None
        The terms to count, in place of learning them: a mapping to the columns 0 to n - 1, or the terms in the order
        of their columns. A set is sorted. `max_df`, `min_df` and `max_features` are then ignored.
    binary : bool, default=False
        Whether every count above 0 becomes 1 before it is weighted.
    dtype : dtype, default=np.float64
        The type of the matrix's values, float64 or float32. Any other gives float64, with a warning.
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
    vocabulary_ : dict
        The column of each term. Learned terms have their columns in sorted order.
    fixed_vocabulary_ : bool
        Whether the vocabulary was given, and not learned.
    idf_ : ndarray of shape (n_features,)
        Each term's inverse document frequency. It exists only with `use_idf`.

    See Also
    --------
    CountVectorizer : Only counts.
    TfidfTransformer : Only weights.

    Notes
    -----
    Documents are read once, and tokenised and counted on all cores. Your own functions and patterns, and the methods
    that a subclass overrides, run in Python on the calling thread, and the steps after them still run on all cores.
    A fit holds every distinct term until `min_df` can be applied, at about 50 bytes each.

    Examples
    --------
    >>> from fastml.feature_extraction.text import TfidfVectorizer
    >>> vectorizer = TfidfVectorizer(stop_words="english").fit(["The cat saw the dog.", "A dog barked!"])
    >>> vectorizer.get_feature_names_out().tolist()
    ['barked', 'cat', 'dog', 'saw']
    >>> vectorizer.transform(["My cat and my dog"]).toarray().round(2).tolist()
    [[0.0, 0.81, 0.58, 0.0]]
    """

    _constraints = {**CountVectorizer._constraints, **TfidfTransformer._constraints}
    _tfidf: TfidfTransformer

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
        analyzer: Any = "word",
        stop_words: Any = None,
        token_pattern: str | None = DEFAULT_PATTERN,
        ngram_range: tuple[int, int] = (1, 1),
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Any = None,
        binary: bool = False,
        dtype: Any = np.float64,
        norm: str | None = "l2",
        use_idf: bool = True,
        smooth_idf: bool = True,
        sublinear_tf: bool = False,
    ) -> None:
        super().__init__(
            input=input,
            encoding=encoding,
            decode_error=decode_error,
            strip_accents=strip_accents,
            lowercase=lowercase,
            preprocessor=preprocessor,
            tokenizer=tokenizer,
            analyzer=analyzer,
            stop_words=stop_words,
            token_pattern=token_pattern,
            ngram_range=ngram_range,
            max_df=max_df,
            min_df=min_df,
            max_features=max_features,
            vocabulary=vocabulary,
            binary=binary,
            dtype=dtype,
        )
        self.norm = norm
        self.use_idf = use_idf
        self.smooth_idf = smooth_idf
        self.sublinear_tf = sublinear_tf

    @property
    def idf_(self) -> np.ndarray:
        """Each term's inverse document frequency. Beside a given `vocabulary`, setting it replaces a fit."""
        return self._fitted_transformer().idf_

    @idf_.setter
    def idf_(self, value: Any) -> None:
        if not self.use_idf:
            # The first sentence is scikit-learn's, with its misspelling, since programs match it.
            raise ValueError("`idf_` cannot be set when `user_idf=False`. Set use_idf=True first.")
        self._take_given_vocabulary()
        if hasattr(self, "vocabulary_") and len(value) != len(self.vocabulary_):
            raise ValueError(f"idf length = {len(value)} must be equal to vocabulary size = {len(self.vocabulary_)}")
        if not hasattr(self, "_tfidf"):
            self._tfidf = self._new_transformer()
        self._tfidf.idf_ = value

    @fitting
    def fit(self, raw_documents: Any, y: Any = None) -> Self:
        """Learn the vocabulary of the documents, and each term's inverse document frequency.

        Parameters
        ----------
        raw_documents : iterable of documents
            Strings or bytes, or what `input` names. It may be a generator, or a pandas, polars or Arrow column.
        y : None
            Ignored. It is accepted so that the vectoriser can be a step of a pipeline.

        Returns
        -------
        self
            The fitted vectoriser.
        """
        self._learn(raw_documents)
        return self

    @fitting
    def fit_transform(self, raw_documents: Any, y: Any = None) -> Any:
        """Fit on the documents and return their weights, in one pass.

        Parameters
        ----------
        raw_documents : iterable of documents
            Strings or bytes, or what `input` names. It may be a generator, or a pandas, polars or Arrow column.
        y : None
            Ignored. It is accepted so that the vectoriser can be a step of a pipeline.

        Returns
        -------
        sparse matrix of shape (n_documents, n_features)
            The weights, as CSR with sorted indices.
        """
        matrix = self._learn(raw_documents)
        self._tfidf._weigh(matrix)
        return matrix

    def transform(self, raw_documents: Any) -> Any:
        """Return the weights of the vocabulary's terms in each document. Other terms are ignored.

        Parameters
        ----------
        raw_documents : iterable of documents
            Strings or bytes, or what `input` names. It may be a generator, or a pandas, polars or Arrow column.

        Returns
        -------
        sparse matrix of shape (n_documents, n_features)
            The weights, as CSR with sorted indices.
        """
        check_corpus(raw_documents)
        transformer, matrix = self._fitted_transformer(), _as_floats(super().transform(raw_documents))
        transformer._weigh(matrix)
        return matrix

    def _learn(self, raw_documents: Any) -> SparseMatrix:
        """Fit, and return the counts as floats."""
        if np.dtype(self.dtype) not in (np.float64, np.float32):
            warn(f"Only float64 or float32 'dtype' should be used. {self.dtype} will be converted to np.float64.")
        count = super().fit_transform
        counts = _as_floats(count(raw_documents))
        # A subclass may put another class's counting in between, and change the counts.
        packed = vars(self).get("_packed") if self._is_own(count, CountVectorizer.fit_transform) else None
        self._tfidf = self._new_transformer()
        self._tfidf._learn(counts, None if packed is None else packed.n_documents)
        return counts

    def _new_transformer(self) -> TfidfTransformer:
        return TfidfTransformer(**{name: getattr(self, name) for name in TfidfTransformer._constraints})

    def _fitted_transformer(self) -> TfidfTransformer:
        if not hasattr(self, "_tfidf"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call 'fit' first.")
        return self._tfidf
