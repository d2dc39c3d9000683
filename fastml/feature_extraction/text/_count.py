"""Documents as counts of the terms of a vocabulary."""

import itertools
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from ..._core.compat.routing import UNUSED
from ..._core.compat.state import State
from ..._core.validation.arrays import check_matrix
from ..._core.validation.constraints import NONE, Constraint, integer, real
from ..._core.validation.fitting import fitting
from ..._core.warn import warn
from ...exceptions import NotFittedError
from ._base import ANALYSIS_CONSTRAINTS, DEFAULT_PATTERN, BaseVectorizer
from ._corpus import stack_rows
from ._documents import check_corpus
from ._learning import Limits, learn_vocabulary
from ._lookup import check_vocabulary, count_known_terms
from ._packed import PackedVocabulary


class _UnpackedOnDemand:
    """Makes `vocabulary_` from the packed vocabulary when it is first read. It then lies in `vars()`."""

    def __get__(self, vectorizer: Any, owner: type) -> Any:
        if vectorizer is None:
            return self
        vectorizer._unpack()
        if "vocabulary_" not in vars(vectorizer):
            raise AttributeError(f"{owner.__name__!r} object has no attribute 'vocabulary_'")
        return vars(vectorizer)["vocabulary_"]

    def __set__(self, vectorizer: Any, vocabulary: Any) -> None:
        vars(vectorizer)["vocabulary_"] = vocabulary
        vars(vectorizer).pop("_packed", None)

    def __delete__(self, vectorizer: Any) -> None:
        self.__get__(vectorizer, type(vectorizer))
        del vars(vectorizer)["vocabulary_"]


class CountVectorizer(BaseVectorizer):
    r"""Turn documents into a sparse matrix of how often each has each term.

    This is the bag of words. A term is a word, or an n-gram of words or of characters. Counts suit naive Bayes; linear
    models, neighbours and clustering usually do better on `TfidfVectorizer`'s weights.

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
        Whether every count above 0 becomes 1.
    dtype : dtype, default=np.int64
        The type of the matrix's values.

    Attributes
    ----------
    vocabulary_ : dict
        The column of each term. Learned terms have their columns in sorted order.
    fixed_vocabulary_ : bool
        Whether the vocabulary was given, and not learned.

    See Also
    --------
    TfidfVectorizer : Also weights the counts.
    HashingVectorizer : Needs no vocabulary, and so no fit.

    Notes
    -----
    Documents are read once, and tokenised and counted on all cores. Your own functions and patterns, and the methods
    that a subclass overrides, run in Python on the calling thread, and the steps after them still run on all cores.
    A fit holds every distinct term until `min_df` can be applied, at about 50 bytes each.

    Examples
    --------
    >>> from fastml.feature_extraction.text import CountVectorizer
    >>> vectorizer = CountVectorizer()
    >>> vectorizer.fit_transform(["The cat saw the dog.", "A dog barked!"]).toarray().tolist()
    [[0, 1, 1, 1, 2], [1, 0, 1, 0, 0]]
    >>> vectorizer.get_feature_names_out().tolist()
    ['barked', 'cat', 'dog', 'saw', 'the']
    """

    __metadata_request__fit = __metadata_request__transform = {"raw_documents": UNUSED}
    _constraints = {
        **ANALYSIS_CONSTRAINTS,
        "max_df": [real(0, 1, "[]"), integer(1)],
        "min_df": [real(0, 1, "[]"), integer(1)],
        "max_features": [integer(1), NONE],
        "vocabulary": [
            Constraint(
                "a mapping or an iterable", lambda terms: isinstance(terms, Iterable) and type(terms) is not str
            ),
            NONE,
        ],
    }

    fixed_vocabulary_ = False
    vocabulary_: Any = _UnpackedOnDemand()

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
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Any = None,
        binary: bool = False,
        dtype: Any = np.int64,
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
        self.max_df = max_df
        self.min_df = min_df
        self.max_features = max_features
        self.vocabulary = vocabulary
        self.binary = binary
        self.dtype = dtype

    def fit(self, raw_documents: Any, y: Any = None) -> Self:
        """Learn the vocabulary of the documents.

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
        self.fit_transform(raw_documents)
        return self

    @fitting
    def fit_transform(self, raw_documents: Any, y: Any = None) -> Any:
        """Learn the vocabulary of the documents and count their terms, in one pass.

        Parameters
        ----------
        raw_documents : iterable of documents
            Strings or bytes, or what `input` names. It may be a generator, or a pandas, polars or Arrow column.
        y : None
            Ignored. It is accepted so that the vectoriser can be a step of a pipeline.

        Returns
        -------
        sparse matrix of shape (n_documents, n_features)
            The counts, as CSR with sorted indices.
        """
        check_corpus(raw_documents)
        self._check_ngram_range()
        self._warn_of_unused_parameters()
        self._take_given_vocabulary()
        if self.fixed_vocabulary_:
            if self.lowercase and any(isinstance(term, str) and term != term.lower() for term in self.vocabulary_):
                warn(
                    "Upper case characters found in vocabulary while 'lowercase' is True. These entries will not be "
                    "matched with any documents"
                )
            rows = count_known_terms(self._choose_tokenizer(), raw_documents, self.vocabulary_)
            return stack_rows(rows, len(self.vocabulary_), self.dtype, self.binary)
        limits = Limits(self.min_df, self.max_df, self.max_features, self.binary)
        packed, rows = learn_vocabulary(self._choose_tokenizer(), raw_documents, limits)
        vars(self).pop("vocabulary_", None)
        self._packed = packed
        if packed.objects:  # only a dictionary can look these up
            self._unpack()
        return stack_rows(rows, len(packed), self.dtype, self.binary)

    def transform(self, raw_documents: Any) -> Any:
        """Count the vocabulary's terms in each document. Other terms are ignored.

        Parameters
        ----------
        raw_documents : iterable of documents
            Strings or bytes, or what `input` names. It may be a generator, or a pandas, polars or Arrow column.

        Returns
        -------
        sparse matrix of shape (n_documents, n_features)
            The counts, as CSR with sorted indices.
        """
        check_corpus(raw_documents)
        vocabulary = self._fitted_vocabulary()
        rows = count_known_terms(self._choose_tokenizer(), raw_documents, vocabulary)
        return stack_rows(rows, len(vocabulary), self.dtype, self.binary)

    def inverse_transform(self, X: Any) -> list[np.ndarray]:
        """Return the terms that each row has.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_documents, n_features)
            Counts or weights, with a column for each term of the vocabulary.

        Returns
        -------
        list of ndarray
            For each row, the terms whose values are not zero.
        """
        names, matrix = CountVectorizer.get_feature_names_out(self), check_matrix(X, convert=False)
        if matrix.shape[1] != len(names):
            raise ValueError(f"X has {matrix.shape[1]} features, but the vocabulary has {len(names)} terms.")
        rows: Iterable[np.ndarray]
        if isinstance(matrix, np.ndarray):
            rows = map(np.flatnonzero, matrix)
        else:
            entries = itertools.starmap(slice, itertools.pairwise(matrix.indptr))
            rows = (matrix.indices[row][matrix.data[row] != 0] for row in entries)
        return [np.array(names[columns].tolist(), None if len(columns) else str) for columns in rows]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the term of each column.

        Parameters
        ----------
        input_features : None
            Ignored. It is accepted so that the vectoriser can be a step of a pipeline.

        Returns
        -------
        ndarray of shape (n_features,)
            The terms, as objects.
        """
        vocabulary = self._fitted_vocabulary()
        if isinstance(vocabulary, PackedVocabulary):
            return vocabulary.names()
        columns = np.fromiter(vocabulary.values(), np.int64, len(vocabulary))
        return np.fromiter(vocabulary, object, len(vocabulary))[np.argsort(columns)]

    def _take_given_vocabulary(self) -> None:
        if self.vocabulary is not None:
            self.vocabulary_ = check_vocabulary(self.vocabulary)
        self.fixed_vocabulary_ = self.vocabulary is not None

    def _unpack(self) -> None:
        """Replace a packed vocabulary by `vocabulary_`, unless another thread or the user has set that."""
        if (packed := vars(self).get("_packed")) is not None:
            if "vocabulary_" not in vars(self):
                vars(self).setdefault("vocabulary_", packed.to_dict())
            vars(self).pop("_packed", None)

    def _held_vocabulary(self) -> dict[Any, int] | PackedVocabulary | None:
        """Return the vocabulary in the form that it has, without unpacking it."""
        state = vars(self)
        packed = state.get("_packed")  # first, since another thread may be unpacking it
        vocabulary = state.get("vocabulary_", packed)
        return getattr(self, "vocabulary_", None) if vocabulary is None else vocabulary

    def _fitted_vocabulary(self) -> dict[Any, int] | PackedVocabulary:
        """Return the vocabulary. One that was given needs no fit."""
        if (vocabulary := self._held_vocabulary()) is None:
            if self.vocabulary is None:
                raise NotFittedError(f"Vocabulary not fitted or provided. Call this {type(self).__name__}'s fit first.")
            self._take_given_vocabulary()
            vocabulary = self.vocabulary_
        if len(vocabulary) == 0:
            raise ValueError("Vocabulary is empty")
        return vocabulary

    def __getstate__(self) -> State:
        self._unpack()
        return super().__getstate__()
