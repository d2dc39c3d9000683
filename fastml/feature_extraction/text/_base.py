"""What the vectorisers share: the parameters of the analysis, and the methods that subclasses override to change it."""

import functools
import re
from collections.abc import Callable, Collection
from typing import Any

from ..._core.compat.bridge import Traits
from ..._core.validation.constraints import (
    BOOL,
    CALLABLE,
    NONE,
    Constraint,
    Constraints,
    instance_of,
    is_integer,
    one_of,
)
from ..._core.warn import warn
from ..._kernels.text.ngram_lists import ngrams_of, padded_ngrams_of, word_ngrams_of
from ..._kernels.text.tokens import Unit
from ...base import BaseEstimator
from ._analyzer import Analyzer, Preprocessor, Step
from ._cleaning import strip_accents_ascii, strip_accents_unicode
from ._documents import InvalidDocumentError, invalid_document, is_missing
from ._stop_words import ENGLISH_STOP_WORDS
from ._tokenizers import KernelTokenizer, PythonTokenizer, Tokenizer, min_word_length

DEFAULT_PATTERN = r"(?u)\b\w\w+\b"
ANALYSIS_CONSTRAINTS: Constraints = {
    "input": [one_of("content", "filename", "file")],
    "encoding": [instance_of(str)],
    "decode_error": [one_of("strict", "ignore", "replace")],
    "strip_accents": [one_of("ascii", "unicode"), CALLABLE, NONE],
    "lowercase": [BOOL],
    "preprocessor": [CALLABLE, NONE],
    "tokenizer": [CALLABLE, NONE],
    "stop_words": [
        one_of("english"),
        Constraint("a list or set", lambda value: isinstance(value, (list, tuple, set, frozenset))),
        NONE,
    ],
    "token_pattern": [instance_of(str), NONE],
    "ngram_range": [
        Constraint(
            "a tuple of two ints",
            lambda value: isinstance(value, tuple) and len(value) == 2 and all(map(is_integer, value)),
        )
    ],
    "analyzer": [one_of("word", "char", "char_wb"), CALLABLE],
    "binary": [BOOL],
}
_ACCENT_STRIPPERS = {"ascii": strip_accents_ascii, "unicode": strip_accents_unicode}
_MAX_NGRAM_SIZE = 2**31  # no document has more tokens
# The same set each time, so that a call on one document neither builds nor compares a long stop list.
_as_set: Callable[..., frozenset[Any]] = functools.lru_cache(maxsize=4)(frozenset)


class BaseVectorizer(BaseEstimator):
    """Base class of the vectorisers.

    Programs written for scikit-learn call or override its private `_word_ngrams`, `_char_ngrams`, `_char_wb_ngrams`,
    `_white_spaces` and `_check_stop_words_consistency`, so those keep its names and arguments.
    """

    input: str
    encoding: str
    decode_error: str
    strip_accents: Any
    lowercase: bool
    preprocessor: Any
    tokenizer: Any
    stop_words: Any
    token_pattern: Any
    ngram_range: tuple[int, int]
    analyzer: Any

    _unsaved = ("_stop_words_id",)
    _white_spaces = re.compile(r"\s\s+")

    def _traits(self) -> Traits:
        return Traits(documents=True)

    def decode(self, doc: Any) -> Any:
        """Return the text of a document, by `input`, `encoding` and `decode_error`.

        Parameters
        ----------
        doc : str, bytes, path or file
            One document, of the kind that `input` names. A missing value is refused.

        Returns
        -------
        str
            Its text. With `input="content"`, any other object is returned as it is, for your own analyzer.
        """
        if type(doc) is str and self.input == "content":
            return doc
        if not isinstance(doc, (str, bytes, list)) and is_missing(doc):
            raise invalid_document(doc)
        if self.input == "filename":
            if is_integer(doc):  # `open` would take it for a file descriptor, and close it
                raise invalid_document(doc)
            with open(doc, "rb") as file:
                doc = file.read()
        elif self.input == "file":
            if not hasattr(doc, "read"):
                raise InvalidDocumentError(
                    f'input="file" takes open files, and this is a {type(doc).__name__}. Paths need input="filename".'
                )
            doc = doc.read()
        return doc.decode(self.encoding, self.decode_error) if isinstance(doc, bytes) else doc

    def build_preprocessor(self) -> Callable[[Any], Any]:
        """Return the function that prepares a text for tokenising.

        Returns
        -------
        callable
            `preprocessor` if it is given, and otherwise a function that applies `lowercase` and `strip_accents`.
        """
        if self.preprocessor is not None:
            return self.preprocessor
        strip = self.strip_accents or None
        if strip is not None and not callable(strip):
            if strip not in _ACCENT_STRIPPERS:
                raise ValueError(f'Invalid value for "strip_accents": {strip}')
            strip = _ACCENT_STRIPPERS[strip]
        return Preprocessor(bool(self.lowercase), strip)

    def build_tokenizer(self) -> Callable[[Any], Any]:
        """Return the function that cuts a text into words.

        Returns
        -------
        callable
            `tokenizer` if it is given, and otherwise a function that lists the matches of `token_pattern`.
        """
        if self.tokenizer is not None:
            return self.tokenizer
        if self.token_pattern is None:
            raise ValueError("token_pattern=None needs a tokenizer.")
        pattern = re.compile(self.token_pattern)
        if pattern.groups > 1:
            raise ValueError("More than 1 capturing group in token pattern. Write all but one as (?:...).")
        return pattern.findall

    def get_stop_words(self) -> frozenset[str] | None:
        """Return the words that are left out.

        Returns
        -------
        frozenset of str or None
            Those that `stop_words` names or lists.
        """
        if not isinstance(self.stop_words, str):
            return None if self.stop_words is None else _as_set(tuple(self.stop_words))
        if self.stop_words != "english":
            raise ValueError(f"not a built-in stop list: {self.stop_words}. Pass 'english', or a list of words.")
        return ENGLISH_STOP_WORDS

    def build_analyzer(self) -> Callable[[Any], Any]:
        """Return the function that turns one document into its terms.

        A subclass may override this, or `decode`, `build_preprocessor`, `build_tokenizer` or `get_stop_words`.

        Returns
        -------
        callable
            It decodes, preprocesses and tokenises a document, drops the stop words, and returns a list of n-grams.
        """
        if callable(self.analyzer):
            return Analyzer(self.decode, tokenize=self.analyzer)
        preprocess = self.build_preprocessor()
        if self.analyzer in ("char", "char_wb"):
            ngrams = self._char_ngrams if self.analyzer == "char" else self._char_wb_ngrams
            return Analyzer(self.decode, preprocess, ngrams=ngrams)
        if self.analyzer != "word":
            raise ValueError(f"{self.analyzer} is not a valid tokenization scheme/analyzer")
        stop_words, tokenize = self.get_stop_words(), self.build_tokenizer()
        self._check_stop_words_consistency(stop_words, preprocess, tokenize)
        return Analyzer(self.decode, preprocess, tokenize, self._word_ngrams, stop_words)

    def _word_ngrams(self, tokens: Any, stop_words: Collection[Any] | None = None) -> Any:
        if stop_words is not None:
            tokens = [token for token in tokens if token not in stop_words]
        if self.ngram_range[1] == 1:
            return tokens
        return word_ngrams_of(list(tokens), *self.ngram_range)

    def _char_ngrams(self, text_document: str) -> list[str]:
        return ngrams_of(self._white_spaces.sub(" ", text_document), *self.ngram_range)

    def _char_wb_ngrams(self, text_document: str) -> list[str]:
        return padded_ngrams_of(self._white_spaces.sub(" ", text_document).split(), *self.ngram_range)

    def _check_stop_words_consistency(self, stop_words: Any, preprocess: Step, tokenize: Step) -> bool | str | None:
        """Warn, once for each list, if stop words are cut into tokens that are not stop words.

        Return whether all is well, None if the list was checked before, or "error" if the steps take no plain words.
        """
        if not stop_words:
            return True
        if vars(self).get("_stop_words_id") == id(self.stop_words):
            return None
        self._stop_words_id = id(self.stop_words)
        try:
            strays = sorted({part for word in stop_words for part in tokenize(preprocess(word))}.difference(stop_words))
        except Exception:
            return "error"
        if strays:
            warn(
                "Your stop_words may be inconsistent with your preprocessing. Tokenizing the stop words generated "
                f"tokens {strays} not in stop_words."
            )
        return not strays

    def _check_ngram_range(self) -> None:
        if self.ngram_range[0] > self.ngram_range[1]:
            raise ValueError(
                f"Invalid value for ngram_range={self.ngram_range} lower boundary larger than the upper boundary."
            )

    def _warn_of_unused_parameters(self) -> None:
        is_custom, is_not_word = callable(self.analyzer), self.analyzer != "word"
        for name, is_unused, reason in [
            ("token_pattern", self.tokenizer is not None and self.token_pattern is not None, "'tokenizer' is not None"),
            ("preprocessor", is_custom and self.preprocessor is not None, "'analyzer' is callable"),
            ("ngram_range", is_custom and self.ngram_range != (1, 1), "'analyzer' is callable"),
            ("stop_words", is_not_word and self.stop_words is not None, "'analyzer' != 'word'"),
            (
                "token_pattern",
                is_not_word and self.token_pattern not in (None, DEFAULT_PATTERN),
                "'analyzer' != 'word'",
            ),
            ("tokenizer", is_not_word and self.tokenizer is not None, "'analyzer' != 'word'"),
        ]:
            if is_unused:
                warn(f"The parameter {name!r} will not be used since {reason}")

    def _is_own(self, step: Any, method: Any) -> bool:
        """Return whether a step is this class's own method, bound to this object."""
        return getattr(step, "__func__", None) is method and step.__self__ is self

    def _choose_tokenizer(self) -> Tokenizer:
        """Give the kernels as many of the analysis's last steps as neither a parameter nor a subclass has replaced."""
        analyzer, (min_n, max_n) = self.build_analyzer(), self.ngram_range
        if type(analyzer) is not Analyzer or not 1 <= min_n <= max_n <= _MAX_NGRAM_SIZE:
            return PythonTokenizer(analyzer)
        is_plain = self.input == "content" and self._is_own(analyzer.decode, BaseVectorizer.decode)
        if self._is_own(analyzer.ngrams, BaseVectorizer._word_ngrams):
            min_length, stop_words = min_word_length(analyzer.tokenize), analyzer.stop_words
            if min_length and (stop_words is None or type(stop_words) is frozenset):
                return KernelTokenizer(analyzer, is_plain, Unit.WORDS, self.ngram_range, min_length)
            return PythonTokenizer(analyzer.tokens_of, self.ngram_range, stop_words)
        if self._white_spaces is BaseVectorizer._white_spaces:
            if self._is_own(analyzer.ngrams, BaseVectorizer._char_ngrams):
                return KernelTokenizer(analyzer, is_plain, Unit.CHARACTERS, self.ngram_range)
            if self._is_own(analyzer.ngrams, BaseVectorizer._char_wb_ngrams):
                return KernelTokenizer(analyzer, is_plain, Unit.PADDED_WORDS, self.ngram_range)
        return PythonTokenizer(analyzer)
