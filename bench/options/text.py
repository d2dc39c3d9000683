"""The vectorisers, on newsgroup posts and text messages."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..public_data import newsgroups, sms_messages
from ..workload import Library
from .case import Case, written

# So that each letter takes two bytes in UTF-8.
CYRILLIC = {code + case: 0x410 + code - 65 + case for code in range(65, 91) for case in (0, 32)}


@functools.cache
def documents(form: str) -> Any:
    import pandas
    import polars
    import pyarrow

    if form in ("posts", "Cyrillic posts"):
        posts = [post["body"] for post in newsgroups()[::50]]
        return posts if form == "posts" else [post.translate(CYRILLIC) for post in posts]
    holders: dict[str, Callable[[list[str]], Any]] = {
        "messages": list,
        "one message": lambda texts: texts[:1],
        "bytes": lambda texts: [text.encode() for text in texts],
        "pandas": pandas.Series,
        "polars": polars.Series,
        "Arrow, in pandas": lambda texts: pandas.Series(pandas.arrays.ArrowExtensionArray(pyarrow.array(texts))),
    }
    return holders[form](sms_messages()[:3000])


def vectorizing(name: str, options: dict[str, Any], method: str, form: str, library: Library) -> Callable[[], Any]:
    make = functools.partial(getattr(library.feature_extraction.text, name), **options)
    if method == "fit_transform":
        return lambda: make().fit_transform(documents(form))
    model = make().fit(documents("posts"))
    if method == "transform, vocabulary_ read":
        assert model.vocabulary_
    if method == "inverse_transform":
        X = model.transform(documents(form))
        return lambda: np.array([len(terms) for terms in model.inverse_transform(X)])
    return functools.partial(model.transform, documents(form))


def weighting(options: dict[str, Any], form: str, library: Library) -> Callable[[], Any]:
    text = library.feature_extraction.text
    counts = text.CountVectorizer(min_df=2).fit_transform(documents("posts"))
    X = counts if form == "sparse" else counts.toarray()
    return lambda: text.TfidfTransformer(**options).fit_transform(X)


def cases(name: str, option_sets: list[dict[str, Any]], forms: list[str], method: str = "fit_transform") -> list[Case]:
    return [
        Case(
            name,
            ", ".join(filter(None, [written(options), method])),
            form,
            functools.partial(vectorizing, name, options, method, form),
        )
        for options in option_sets
        for form in forms
    ]


ANALYSES: list[dict[str, Any]] = [
    {"ngram_range": (1, 3)},
    {"stop_words": "english"},
    {"strip_accents": "unicode"},
    {"token_pattern": "[a-z]+"},
    {"tokenizer": str.split, "token_pattern": None, "ngram_range": (1, 2)},
    {"analyzer": str.split},
    {"max_features": 1000},
    {"vocabulary": ["god", "car", "windows"]},
]
CHARACTERS: list[dict[str, Any]] = [{"analyzer": name, "ngram_range": (2, 3)} for name in ("char", "char_wb")]
WEIGHTS: list[dict[str, Any]] = [{}, {"sublinear_tf": True, "norm": "l1"}]

CASES = [
    *cases(
        "CountVectorizer",
        [{}],
        ["posts", "Cyrillic posts", "messages", "bytes", "pandas", "polars", "Arrow, in pandas"],
    ),
    *cases("CountVectorizer", ANALYSES, ["posts"]),
    *cases("CountVectorizer", CHARACTERS, ["messages"]),
    *cases("CountVectorizer", [{}], ["posts"], "inverse_transform"),
    *cases("CountVectorizer", [{}], ["one message"]),
    *cases("CountVectorizer", [{}], ["posts", "one message"], "transform"),
    *cases("CountVectorizer", [{}], ["posts", "one message"], "transform, vocabulary_ read"),
    *cases("TfidfVectorizer", WEIGHTS, ["posts"]),
    *cases("TfidfVectorizer", [{}], ["messages", "one message"], "transform"),
    *cases("HashingVectorizer", [{}], ["posts", "one message"], "transform"),
    *(
        Case("TfidfTransformer", written(options) or "fit_transform", form, functools.partial(weighting, options, form))
        for options in WEIGHTS
        for form in ("sparse", "dense")
    ),
]
