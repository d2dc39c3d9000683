"""The two ways from documents to blocks of counted terms: tokenising in a kernel, or in Python.

`blocks` runs on the calling thread and takes the documents one by one, so the user's code and files need not be safe
for threads. `count` runs on the pool.
"""

import functools
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from ..._core.parallel.blocks import checkpoint
from ..._kernels.text.counts import TermCounts
from ..._kernels.text.reading import read_block
from ..._kernels.text.tokens import Numbering, TermSet, Tokens, Unit
from ._analyzer import Analyzer, Preprocessor, Step
from ._documents import error_in_row, invalid_document, read_at

_CHARACTERS_PER_BLOCK = 1 << 17  # a block's table of words and their pairs then about fits the second-level cache
_CHARACTERS_PER_ROW = 8  # what a document costs beyond its text, so that empty ones fill a block too
# The patterns whose matches are the whole runs of word characters of some least length.
_WORD_PATTERN = re.compile(r"(?:\(\?u\))?(?:\\b)?((?:\\w)*)\\w(?:\+|\{([1-9][0-9]{0,3}),\})(?:\\b)?")


def min_word_length(tokenize: Any) -> int:
    """Return the least length of a word if the kernel can stand in for a tokenising function, and otherwise 0."""
    pattern = getattr(tokenize, "__self__", None)
    if not (isinstance(pattern, re.Pattern) and tokenize == pattern.findall and pattern.flags == re.UNICODE):
        return 0
    match = _WORD_PATTERN.fullmatch(pattern.pattern)
    return len(match[1]) // 2 + int(match[2] or 1) if match else 0


@functools.lru_cache(maxsize=4)
def _stop_set(words: frozenset[Any]) -> TermSet:
    return TermSet([word for word in words if isinstance(word, str)])


class KernelTokenizer:
    """Hands texts to the kernel. A string passes untouched if it `is_plain` to decode and needs only lower case."""

    def __init__(
        self, analyzer: Analyzer, is_plain: bool, unit: Unit, ngram_range: tuple[int, int], min_length: int = 1
    ) -> None:
        preprocess = analyzer.preprocess
        if type(preprocess) is Preprocessor and preprocess.strip_accents is None:
            self.read, self.lowercase, self.is_plain = analyzer.decode, preprocess.lowercase, is_plain
        else:
            self.read, self.lowercase, self.is_plain = analyzer.text_of, False, False
        self.unit, self.ngram_range, self.min_length = unit, ngram_range, min_length
        self.stop_set = _stop_set(frozenset(analyzer.stop_words)) if analyzer.stop_words else None
        self.objects: list[Any] = []

    def _text_of(self, row: int, document: Any) -> str:
        if not isinstance(text := read_at(row, self.read, document), str):
            raise error_in_row(row, invalid_document(text))
        return text

    def blocks(self, documents: Iterable[Any]) -> Iterator[tuple[Any, int, int]]:
        """Yield each block, its size in characters, and the number of documents read so far."""
        stream, n_rows, size = iter(documents), 0, _CHARACTERS_PER_BLOCK
        while size >= _CHARACTERS_PER_BLOCK:
            texts, size = read_block(
                stream, n_rows, _CHARACTERS_PER_BLOCK, _CHARACTERS_PER_ROW, self.is_plain, self._text_of
            )
            n_rows += len(texts)
            if texts:
                yield texts, size, n_rows

    def count(self, texts: list[str]) -> TermCounts:
        tokens = Tokens(self.unit)
        tokens.add_texts(texts, self.lowercase, self.min_length, self.stop_set, checkpoint)
        return TermCounts(tokens, *self.ngram_range, checkpoint)


def _refuse_object(word: Any) -> None:
    raise TypeError(f"Only strings can be joined into n-grams, and the tokenizer gave {word!r}.")


class PythonTokenizer:
    """Copies the tokens that a function returns, for the kernel to join into n-grams and count."""

    def __init__(
        self, tokenize: Step, ngram_range: tuple[int, int] = (1, 1), stop_words: Collection[Any] | None = None
    ) -> None:
        self.tokenize, self.ngram_range, self.stop_words = tokenize, ngram_range, stop_words
        self.objects: list[Any] = []  # the distinct tokens that are no strings
        self.column_of: Callable[[Any], int | None] | None = (
            None  # numbers those tokens instead, if the vocabulary is known
        )

    def blocks(self, documents: Iterable[Any]) -> Iterator[tuple[Any, int, int]]:
        """Yield each block, its size in bytes, and the number of documents read so far."""
        tokens, n_rows = Tokens(Unit.WORDS), 0
        number_of = _refuse_object if self.ngram_range[1] > 1 else self.column_of or Numbering(self.objects)
        for row, document in enumerate(documents):
            tokens.add_words(read_at(row, self.tokenize, document), self.stop_words, number_of)
            n_rows += 1
            if (size := tokens.n_bytes + n_rows * _CHARACTERS_PER_ROW) >= _CHARACTERS_PER_BLOCK:
                yield tokens, size, row + 1
                tokens, n_rows = Tokens(Unit.WORDS), 0
        if n_rows:
            yield tokens, size, row + 1

    def count(self, tokens: Tokens) -> TermCounts:
        return TermCounts(tokens, *self.ngram_range, checkpoint)


Tokenizer = KernelTokenizer | PythonTokenizer
