"""The kernels cut and count text as `re` and `str` do, whichever steps the user replaces."""

import itertools
import re
import sys
import threading
from collections import Counter, UserString

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction import text as theirs

from fastml.feature_extraction import text as ours
from fastml.feature_extraction.text import CountVectorizer
from fastml.feature_extraction.text._tokenizers import KernelTokenizer
from tests.promises.blocks import small_blocks
from tests.twins import assert_same, assert_twins

# Among them are letters whose lower case is longer, shorter, in ASCII or dependent on its neighbours, a lone surrogate,
# a combining mark, and rare white space.
AWKWARD = "abAB_1 \t\n\x00\x1c\x85\xa0.'éßΣσςİıKȺǅ²\u0301\u2003猫\ud800\U00010400\U0001f600"
ANY_TEXT = st.lists(st.integers(0, sys.maxunicode).map(chr), max_size=9).map("".join)
TEXTS = st.lists(st.text(AWKWARD, min_size=9, max_size=60) | ANY_TEXT, min_size=1, max_size=5)
POSTS = ["The cats are running, and the dogs ran.", "A dog's café: RUNNING dogs!", "", "cats and cats and cats"]


def naive_terms(text, analyzer, pattern, min_n, max_n, stop_words):
    def slices(items):
        return [items[i : i + n] for n in range(min_n, max_n + 1) for i in range(len(items) - n + 1)]

    if analyzer == "word":
        return map(" ".join, slices([word for word in re.findall(pattern, text) if word not in stop_words]))
    if analyzer == "char":
        return slices(re.sub(r"\s\s+", " ", text))
    return [term for word in text.split() for term in slices(f" {word} ") or [f" {word} "]]


def as_counters(vectorizer, matrix):
    names = vectorizer.get_feature_names_out()
    assert names.tolist() == sorted(names)
    return [{names[column]: row[column] for column in np.flatnonzero(row)} for row in matrix.toarray()]


@pytest.mark.filterwarnings("ignore:.*(will not be used|may be inconsistent)")
@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(
    TEXTS,
    st.sampled_from(["word", "word", "char", "char_wb"]),
    st.sampled_from([r"(?u)\b\w\w+\b", r"\w+", r"\b\w{3,}\b", r"\w\w{2,}", r"\S+", r"(?a)\w+"]),
    st.tuples(st.integers(1, 5), st.integers(0, 2)),
    st.booleans(),
    st.sampled_from([[], ["a", "ab", "é"]]),
)
def test_terms_are_those_of_re(texts, analyzer, pattern, sizes, lowercase, stop_words):
    texts, sizes = [*texts, "one two three four five six"], (sizes[0], sum(sizes))
    options = {"token_pattern": pattern, "ngram_range": sizes, "lowercase": lowercase, "stop_words": stop_words}
    model = CountVectorizer(analyzer=analyzer, **options)
    cased = [text.lower() if lowercase else text for text in texts]
    expected = [Counter(naive_terms(text, analyzer, pattern, *sizes, stop_words)) for text in cased]
    assert as_counters(model, model.fit_transform(texts)) == expected
    assert as_counters(model, model.transform(texts)) == expected
    assert [Counter(model.build_analyzer()(text)) for text in texts] == expected


def test_words_may_start_and_end_anywhere_in_the_kernels_stripes():
    texts = [
        " " * gap + "W" * length + "-ab" * (gap % 2) for gap in range(67) for length in (1, 2, 15, 16, 17, 64, 130)
    ]
    texts += ["".join(map(chr, range(128))), "x".join(map(chr, range(128))), "x".join(map(chr, range(256)))]
    assert_twins(lambda library: library.CountVectorizer(ngram_range=(1, 2)).fit_transform(texts))


def test_characters_of_all_scripts_have_pythons_case_and_class():
    """Those with special lower cases are in a document of their own, since they send it through `str.lower`."""
    assigned = list(filter(str.isprintable, map(chr, range(0x32400))))
    everything = "".join([*map(chr, range(0x3001)), *assigned[::37], *(c for c in assigned if c != c.lower())])
    texts = ["x".join(everything.replace("Σ", "").replace("İ", "")), "İx ΑΣ ΣΑΣ."]
    for options in ({"token_pattern": r"\w+"}, {"analyzer": "char_wb", "ngram_range": (2, 2)}):
        for lowercase in (True, False):
            pair = [library.CountVectorizer(lowercase=lowercase, **options) for library in (ours, theirs)]
            assert_same(*(model.fit_transform(texts) for model in pair))
            assert pair[0].vocabulary_ == pair[1].vocabulary_


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"stop_words": "english", "ngram_range": (1, 3), "strip_accents": "unicode"},
        {"token_pattern": r"(?u)\b\w+\b", "preprocessor": str.upper},
        {"analyzer": "char"},
        {"analyzer": "char_wb", "input": "filename"},
    ],
)
def test_the_usual_options_are_tokenised_by_the_kernel(options):
    assert isinstance(CountVectorizer(**options)._choose_tokenizer(), KernelTokenizer)


def stemmed(words):
    return (word.removesuffix("s") for word in words)


OVERRIDES = {
    "build_analyzer": lambda self, base: lambda doc: stemmed(base.build_analyzer(self)(doc)),
    "build_tokenizer": lambda self, base: lambda doc: list(stemmed(base.build_tokenizer(self)(doc))),
    "build_preprocessor": lambda self, base: lambda doc: base.build_preprocessor(self)(doc).replace("dog", "cat"),
    "get_stop_words": lambda self, base: ["cats"],
    "decode": lambda self, base, doc: base.decode(self, doc)[::-1],
    "_word_ngrams": lambda self, base, tokens, stop_words=None: base._word_ngrams(self, sorted(tokens), stop_words),
}


@pytest.mark.parametrize("method", OVERRIDES)
def test_a_subclass_may_override_any_step(method):
    def vectorize(library):
        found = []
        for base in (library.CountVectorizer, library.TfidfVectorizer, library.HashingVectorizer):
            body = {method: lambda self, *args, base=base: OVERRIDES[method](self, base, *args)}
            options = {"ngram_range": (1, 2), "stop_words": ["and"]}
            options |= {"n_features": 64} if base is library.HashingVectorizer else {}
            model = type("Custom", (base,), body)(**options)
            found += [model.fit_transform(POSTS), model.transform(POSTS[:2])]
            assert not np.array_equal(found[-2].toarray(), base(**options).fit_transform(POSTS).toarray())
        return found

    assert_twins(vectorize)


@pytest.mark.parametrize(
    ("options", "documents"),
    [
        ({"tokenizer": list, "token_pattern": None, "ngram_range": (1, 2), "stop_words": ["的"]}, ["我的猫", "猫和狗"]),
        ({"tokenizer": iter, "token_pattern": None, "lowercase": False}, [["New York", "a"], [], ["", "a"]]),
        ({"preprocessor": lambda record: record["text"]}, [{"text": "one Two"}, {"text": "one"}]),
        ({"analyzer": list}, [[30, 4, 30], [4.0, 1000]]),
        ({"analyzer": itertools.pairwise}, ["abab", "bac"]),
        ({"token_pattern": r"#(\w+)"}, ["#one two #three", "#one"]),
        ({"ngram_range": (0, 2)}, POSTS),
        ({"ngram_range": (2, 10**12), "strip_accents": "ascii"}, POSTS),
    ],
)
def test_the_users_functions_may_take_and_give_any_objects(options, documents):
    def vectorize(library):
        model = library.CountVectorizer(**options)
        with small_blocks():
            return model.fit_transform(documents * 20), model.transform(documents * 20), model.vocabulary_

    assert_twins(vectorize)


@pytest.mark.parametrize("n_copies", [1, 50])
def test_an_object_is_counted_as_the_term_that_it_equals(n_copies):
    model = CountVectorizer(analyzer=list, vocabulary=["a", "b"])
    assert model.transform([["a", UserString("b"), 7, "b"]] * n_copies).toarray().tolist() == [[1, 2]] * n_copies


def test_an_error_in_the_users_code_is_kept_and_told_its_row():
    with pytest.raises(KeyError) as caught:
        CountVectorizer(preprocessor=lambda record: record["text"]).fit([{"text": "one"}, {}])
    assert "row 1" in caught.value.__notes__[0]


def test_the_users_code_runs_once_for_each_document_in_order_on_the_calling_thread():
    calls, documents = [], [f"word{number} other" for number in range(300)]

    def analyze(document):
        calls.append((document, threading.get_ident()))
        return document.split()

    with small_blocks():
        CountVectorizer(analyzer=analyze).fit(documents)
    assert calls == [(document, threading.get_ident()) for document in documents]


def test_the_stop_list_and_the_cleaning_functions_are_scikit_learns():
    assert ours.ENGLISH_STOP_WORDS == theirs.ENGLISH_STOP_WORDS
    for name in ("strip_accents_ascii", "strip_accents_unicode", "strip_tags"):
        for text in (AWKWARD, "plain", "<a href='x'>é<</a> 1 <> 2 < 3", "ﬁ한إ"):
            assert getattr(ours, name)(text) == getattr(theirs, name)(text)
