"""Turning documents into sparse matrices of word counts or TF-IDF weights."""

from ..._core.compat.public import publish, set_public_module
from ._analyzer import Analyzer, Preprocessor
from ._cleaning import strip_accents_ascii, strip_accents_unicode, strip_tags
from ._count import CountVectorizer
from ._hashing import HashingVectorizer
from ._stop_words import ENGLISH_STOP_WORDS
from ._tfidf_transformer import TfidfTransformer
from ._tfidf_vectorizer import TfidfVectorizer

__all__ = [
    "ENGLISH_STOP_WORDS",
    "CountVectorizer",
    "HashingVectorizer",
    "TfidfTransformer",
    "TfidfVectorizer",
    "strip_accents_ascii",
    "strip_accents_unicode",
    "strip_tags",
]

# A saved model names these if one of its parameters came from `build_analyzer` or `build_preprocessor`.
set_public_module(Analyzer, __name__)
set_public_module(Preprocessor, __name__)
publish(__name__)
