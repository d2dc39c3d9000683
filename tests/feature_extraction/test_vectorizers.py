"""Vocabularies, weights and hashes, and the input that the vectorisers take or refuse."""

import bz2
import io
import itertools
import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from fastml import accel, config_context
from fastml.exceptions import NotFittedError
from fastml.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfTransformer, TfidfVectorizer
from tests.promises.blocks import small_blocks
from tests.twins import OURS, THEIRS, assert_same, assert_twins

VECTORIZERS = [CountVectorizer, TfidfVectorizer, HashingVectorizer]
POSTS = ["The cat saw the dog.", "A dog, a DOG and a café", "", "the cat, the café"]


def zipf_documents(n_documents):
    """Words of up to 40 bytes, many of which share a long start."""
    rng = np.random.default_rng(0)
    words = [f"{'é' * (number % 3) * (number % 10)}w{number}" for number in range(999)]
    return [" ".join(words[i % 999] for i in rng.zipf(1.3, rng.integers(60))) for _ in range(n_documents)]


def assert_same_matrix(ours, theirs):
    assert (type(ours), ours.shape, ours.dtype) == (type(theirs), theirs.shape, theirs.dtype)
    theirs.sort_indices()
    assert_same((ours.indptr, ours.indices), (theirs.indptr, theirs.indices))
    assert_allclose(ours.data, theirs.data, rtol=1e-6 if ours.dtype == np.float32 else 1e-13)


def assert_like_scikit_learn(name, options, documents):
    ours, theirs = (getattr(library, name)(**options) for library in (OURS, THEIRS))
    assert_same_matrix(ours.fit_transform(documents[::2]), theirs.fit_transform(documents[::2]))
    expected = [(queries, theirs.transform(queries)) for queries in (documents[1::2], documents[1:2])]
    for _ in ("packed", "as a dictionary"):
        for queries, matrix in expected:
            assert_same_matrix(ours.transform(queries), matrix)
        assert list(getattr(ours, "vocabulary_", {}).items()) == list(getattr(theirs, "vocabulary_", {}).items())


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("CountVectorizer", {"ngram_range": (1, 3), "min_df": 2, "max_df": 0.3}),
        ("CountVectorizer", {"min_df": 0.02, "max_df": 50, "binary": True, "dtype": np.uint8}),
        ("CountVectorizer", {"vocabulary": {"w3": 1, "éw1": 2, "absent": 0}}),
        ("TfidfVectorizer", {"analyzer": "char_wb", "ngram_range": (3, 4), "sublinear_tf": True, "norm": "l1"}),
        ("TfidfVectorizer", {"smooth_idf": False, "norm": None, "dtype": np.float32}),
        ("TfidfVectorizer", {"use_idf": False, "analyzer": str.split}),
        ("HashingVectorizer", {"ngram_range": (1, 2)}),
        ("HashingVectorizer", {"n_features": 7, "norm": None, "dtype": np.int32}),
        ("HashingVectorizer", {"n_features": 7, "binary": True, "dtype": np.int32, "analyzer": "char"}),
        ("HashingVectorizer", {"n_features": 7, "dtype": bool}),
        ("HashingVectorizer", {"alternate_sign": False, "analyzer": lambda doc: doc.encode().split()}),
    ],
)
def test_several_batches_of_blocks_give_scikit_learns_matrix_and_vocabulary(name, options):
    with small_blocks():
        assert_like_scikit_learn(name, options, zipf_documents(400))


def test_real_posts_give_scikit_learns_matrix_and_vocabulary(data_folder):
    with bz2.open(data_folder / "newsgroups20.jsonl.bz2", "rt", encoding="utf-8") as lines:
        posts = [json.loads(line)["body"] for line in itertools.islice(lines, 300)]
    assert_like_scikit_learn("TfidfVectorizer", {"ngram_range": (1, 2), "stop_words": "english"}, posts)


def test_ties_at_max_features_go_to_the_first_in_sorted_order():
    words = [f"w{number:03}" for number in range(300)]
    document = " ".join(np.random.default_rng(0).permutation(words + words[::3]))
    single = [word for word in words if word not in words[::3]]
    names = CountVectorizer(max_features=110).fit([document]).get_feature_names_out()
    assert names.tolist() == sorted(words[::3] + single[:10])
    assert CountVectorizer(max_features=110, binary=True).fit([document]).vocabulary_.keys() == set(words[:110])


def test_terms_that_are_each_others_starts_or_hold_zero_bytes_are_sorted():
    terms = ["a" * length + end for length in range(300) for end in ("", "\0", "\0\0", "b")]
    model = CountVectorizer(analyzer=list).fit([np.random.default_rng(0).permutation(np.array(terms, object))])
    assert model.get_feature_names_out().tolist() == sorted(terms)
    with small_blocks():
        assert model.fit([terms[::-1], terms]).get_feature_names_out().tolist() == sorted(terms)


@pytest.mark.parametrize("n_copies", [1, 50])
def test_an_edit_of_the_vocabulary_takes_effect_for_little_and_for_much_text(n_copies):
    model = CountVectorizer().fit(["aa bb cc"])
    model.transform(POSTS * n_copies)
    model.vocabulary_["dog"] = model.vocabulary_.pop("bb")
    model.vocabulary_["the"] = 1
    assert model.transform(POSTS * n_copies).toarray()[:2].tolist() == [[0, 3, 0, 0], [0, 2, 0, 0]]
    for column in (4, -1, 2**32):
        model.vocabulary_["the"] = column
        with pytest.raises(ValueError, match="vocabulary_ is damaged"):
            model.transform(POSTS * n_copies)


def test_the_dictionary_is_made_on_demand_and_never_outlives_its_fit():
    model = CountVectorizer()
    assert not hasattr(model, "vocabulary_")
    model.fit(["bb aa"]).transform(POSTS)
    assert model.get_feature_names_out().tolist() == ["aa", "bb"]
    assert "vocabulary_" not in vars(model)
    assert model.vocabulary_ is model.vocabulary_ == {"bb": 1, "aa": 0}
    assert pickle.loads(pickle.dumps(model.fit(["cc"]))).vocabulary_ == {"cc": 0}
    model.fit(["dd"]).vocabulary_ = {"dog": 0}
    assert model.transform(POSTS).sum() == pickle.loads(pickle.dumps(model)).transform(POSTS).sum() == 3
    assert model.fit(["ee"]).set_params(vocabulary=["cat"]).fit_transform(POSTS).sum() == 2
    del model.set_params(vocabulary=None).fit(["ff"]).vocabulary_
    with pytest.raises(NotFittedError):
        model.transform(POSTS)


def test_the_weights_follow_the_counts_of_a_class_that_comes_between():
    def vectorize(library):
        class FirstRows(library.CountVectorizer):
            def fit_transform(self, raw_documents, y=None):
                return super().fit_transform(raw_documents)[:2]

        return type("Both", (library.TfidfVectorizer, FirstRows), {})().fit(POSTS).idf_

    assert_twins(vectorize)


def test_results_of_the_same_shape_share_nothing():
    model = CountVectorizer().fit(POSTS)
    first = model.transform(POSTS[:2])
    first.resize((3, 9))
    first.data[:] = 0
    assert_same_matrix(model.transform(POSTS[:2]), THEIRS.CountVectorizer().fit_transform(POSTS)[:2])


def test_signed_hashes_are_not_wrapped_into_unsigned_counts():
    with pytest.raises(ValueError, match="alternate_sign=False"):
        HashingVectorizer(dtype=np.uint8, norm=None).transform(POSTS)


def test_a_given_vocabulary_and_idf_need_no_fit():
    fitted, rebuilt = TfidfVectorizer().fit(POSTS), TfidfVectorizer()
    with pytest.raises(NotFittedError):
        rebuilt.transform(POSTS)
    rebuilt.set_params(vocabulary=pd.Series(fitted.get_feature_names_out())).idf_ = fitted.idf_.tolist()
    assert_same(rebuilt.transform(POSTS), fitted.transform(POSTS))
    assert CountVectorizer(vocabulary={"dog", "cat"}).transform(POSTS[:2]).toarray().tolist() == [[1, 1], [0, 2]]


def test_inverse_transform_lists_each_rows_terms():
    model = TfidfVectorizer()
    X = model.fit_transform(POSTS)
    for held in (X, X.toarray(), X.tocsc()):
        assert [terms.tolist() for terms in model.inverse_transform(held)[1:3]] == [["and", "café", "dog"], []]
    with pytest.raises(ValueError, match="X has 2 features, but the vocabulary has 6"):
        model.inverse_transform(X[:, :2])


@pytest.mark.parametrize("kind", VECTORIZERS)
def test_no_documents_give_no_rows(kind):
    assert kind().fit(POSTS).transform([]).shape == (0, kind().fit_transform(POSTS).shape[1])


@pytest.mark.parametrize("kind", VECTORIZERS)
def test_a_missing_document_is_refused_with_its_row(kind):
    texts = [*POSTS * 300, None, "more"]
    holders = [texts, [*texts[:-2], float("nan")], pl.Series(texts), pa.array(texts), iter(texts)]
    holders += [pd.Series(texts, dtype=dtype) for dtype in (object, "string", "category")]
    holders += [np.ma.masked_equal([text or "?" for text in texts[:-2]] + ["gap"], "gap")]
    model = kind().fit(POSTS)
    saved = pickle.dumps(model)
    for held in holders:
        with pytest.raises(ValueError, match=r"row 1200: .* is an invalid document.*fill it in"):
            model.fit_transform(held)
    assert pickle.dumps(model) == saved
    with pytest.raises(ValueError, match="row 1200"):
        kind(analyzer=str).fit_transform(texts)


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        ("one text", {}, "string object received"),
        (b"one text", {}, "string object received"),
        (pd.DataFrame({"text": POSTS}), {}, "Pass one column"),
        (pl.DataFrame({"text": POSTS}), {}, "Pass one column"),
        (np.array([POSTS]).T, {}, "row 0: A value of type ndarray"),
        (["one", 2], {}, "row 1: A value of type int"),
        (["one", ["two"]], {"analyzer": "char"}, "row 1: A value of type list"),
        (["one", 2], {"token_pattern": "[a-z]+"}, "row 1: A value of type int"),
        ([0], {"input": "filename"}, "row 0: A value of type int"),
        (["one.txt"], {"input": "file"}, 'row 0: .*Paths need input="filename"'),
        ([io.StringIO("one")], {}, 'row 0: .*Pass input="file"'),
        (sparse.eye(2), {}, "not a sparse matrix"),
        ([[1, 2]], {"tokenizer": list, "token_pattern": None, "lowercase": False, "ngram_range": (1, 2)}, "joined"),
        (["a b c"], {}, "words of one character"),
        ([], {}, "empty vocabulary"),
        (POSTS, {"min_df": 3, "max_df": 10**30}, "no terms remain"),
        (POSTS, {"min_df": 3, "max_df": 0.5}, "2 and 3 of 4"),
        (POSTS, {"token_pattern": None}, "needs a tokenizer"),
    ],
)
def test_bad_input_is_refused_with_its_cause(corpus, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        CountVectorizer(**options).fit(corpus)


def test_bytes_and_files_follow_the_encoding_and_nothing_is_guessed(tmp_path):
    paths, expected = [tmp_path / f"{row}.txt" for row in range(len(POSTS))], CountVectorizer().fit_transform(POSTS)

    def opened_in_turn():
        for path in paths:
            with open(path, "rb") as file:
                yield file

    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        for path, post in zip(paths, POSTS, strict=True):
            path.write_bytes(post.replace(" ", "\r\n").encode(encoding))
        for kind, corpus in [
            ("filename", paths),
            ("file", opened_in_turn()),
            ("content", map(type(path).read_bytes, paths)),
        ]:
            assert_same(CountVectorizer(input=kind, encoding=encoding).fit_transform(corpus), expected)
    with pytest.raises(UnicodeDecodeError, match=r"in row 1\. Pass its encoding"):
        CountVectorizer(input="filename").fit(paths)
    assert "caf" in CountVectorizer(input="filename", decode_error="ignore").fit(paths).vocabulary_


def test_a_stream_is_not_held_whole():
    stream = ("word " * 20 + "." * 8000 + str(number) for number in range(1000))
    with small_blocks(1):
        tracemalloc.start()
        try:
            assert CountVectorizer(min_df=2).fit_transform(stream).sum() == 20_000
            assert tracemalloc.get_traced_memory()[1] < 1000 * 8000 / 3
        finally:
            tracemalloc.stop()


def test_the_transformer_follows_the_formula_and_takes_a_stored_zero_for_none():
    counts = np.random.default_rng(0).poisson(0.7, (30, 5)).astype(float)
    stored = sparse.csr_matrix(counts + 1)
    stored.data -= 1
    weights = np.log(counts, where=counts > 0, out=np.full_like(counts, -1)) + 1
    weights *= 1 + np.log(31 / (1 + (counts > 0).sum(axis=0)))
    weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-300)
    model = TfidfTransformer(sublinear_tf=True)
    assert_allclose(model.fit_transform(stored).toarray(), weights, rtol=1e-14)
    assert_same(stored.toarray(), counts)
    assert model.transform(stored, copy=False) is stored
    assert_allclose(stored.toarray(), weights, rtol=1e-14)
    with pytest.raises(ValueError, match="no negative counts"):
        model.transform(-counts)
    assert not hasattr(model.set_params(use_idf=False).fit(counts), "idf_")
    assert_twins(lambda library: library.TfidfTransformer().fit_transform(counts.astype(np.float32)), 1e-6)


@pytest.mark.parametrize("make_table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_transformer_hands_over_one_column(make_table):
    table = make_table({"length": [len(post) for post in POSTS], "text": POSTS})
    model = OURS.make_column_transformer((TfidfVectorizer(), "text"), sparse_threshold=1)
    assert_same(model.fit_transform(table), TfidfVectorizer().fit_transform(POSTS))
    with pytest.raises(ValueError, match='name it as "text"'):
        OURS.make_column_transformer((TfidfVectorizer(), ["text"])).fit(table)


def test_a_search_tunes_a_text_pipeline():
    documents = zipf_documents(60)
    labels = ["w3 " in document for document in documents]

    def search(library):
        steps = library.make_pipeline(library.CountVectorizer(), library.TfidfTransformer(), library.MultinomialNB())
        grid = {"countvectorizer__ngram_range": [(1, 1), (1, 2)], "tfidftransformer__use_idf": [True, False]}
        model = library.GridSearchCV(steps, grid, cv=2, scoring="neg_log_loss").fit(documents, labels)
        return model.cv_results_["mean_test_score"]

    with config_context(n_threads=2):
        assert_twins(search, 1e-10)


def test_the_accelerator_reads_a_stream_once_and_sees_replaced_steps():
    def files(texts):
        for text in texts:
            with io.BytesIO(text) as file:
                yield file

    model = accel.TfidfVectorizer(input="file")
    assert_same(model.fit_transform(files(map(str.encode, POSTS))), THEIRS.TfidfVectorizer().fit_transform(POSTS))
    model.vocabulary_["cats"] = model.vocabulary_.pop("cat")
    assert model.transform(files([b"cats"])).sum() == 1
    assert type(model._unaccelerated()) is TfidfVectorizer
    with pytest.raises(UnicodeDecodeError):  # a second attempt would find the files empty
        model.transform([io.BytesIO(b"fine"), io.BytesIO(b"\xff")])

    given = accel.CountVectorizer(vocabulary=["dog", "DOG"])
    assert given.transform(POSTS).sum(axis=0).tolist() == [[3, 0]]
    assert (given.vocabulary_, type(given._unaccelerated())) == ({"dog": 0, "DOG": 1}, CountVectorizer)
    given.build_analyzer = lambda: str.split
    assert given.transform(POSTS).sum(axis=0).tolist() == [[0, 1]]
