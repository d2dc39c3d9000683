"""The steps from a document to its terms, as Python functions. They define what the kernels compute."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from ._documents import invalid_document

Step = Callable[[Any], Any]


@dataclass(frozen=True)
class Preprocessor:
    """Puts a text in lower case, and then strips its accents."""

    lowercase: bool
    strip_accents: Step | None

    def __call__(self, doc: Any) -> Any:
        if self.lowercase:
            try:
                doc = doc.lower()
            except AttributeError:
                raise invalid_document(doc) from None
        return doc if self.strip_accents is None else self.strip_accents(doc)


@dataclass(frozen=True, eq=False)
class Analyzer:
    """Returns a document's terms, by those of the steps that are not None."""

    decode: Step
    preprocess: Step | None = None
    tokenize: Step | None = None
    ngrams: Callable[..., Any] | None = None
    stop_words: Collection[Any] | None = None

    def text_of(self, doc: Any) -> Any:
        return self.decode(doc) if self.preprocess is None else self.preprocess(self.decode(doc))

    def tokens_of(self, doc: Any) -> Any:
        doc = self.decode(doc) if self.preprocess is None else self.preprocess(self.decode(doc))
        return doc if self.tokenize is None else self.tokenize(doc)

    def __call__(self, doc: Any) -> Any:
        tokens = self.tokens_of(doc)
        if self.ngrams is None:
            return tokens
        return self.ngrams(tokens) if self.stop_words is None else self.ngrams(tokens, self.stop_words)
