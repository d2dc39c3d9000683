import bz2
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special, stats

import fastml
from fastml.exceptions import DataConversionWarning
from fastml.feature_extraction.text import CountVectorizer
from fastml.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MixedNB, MultinomialNB
from tests.twins import assert_same, assert_twins

pytestmark = pytest.mark.kernels

METHODS = ["predict_proba", "predict_log_proba", "predict_joint_log_proba"]
COUNT_MODELS = [MultinomialNB, ComplementNB, BernoulliNB]
MODELS = [*COUNT_MODELS, CategoricalNB, GaussianNB, MixedNB]
CASES = [
    ("GaussianNB", {}),
    ("GaussianNB", {"var_smoothing": 0.1, "priors": "given"}),
    ("MultinomialNB", {"alpha": "by feature"}),
    ("MultinomialNB", {"fit_prior": False}),
    ("ComplementNB", {"alpha": "by feature"}),
    ("ComplementNB", {"norm": True, "class_prior": "given"}),
    ("BernoulliNB", {"alpha": 0.3}),
    ("BernoulliNB", {"binarize": 1.5, "class_prior": "given"}),
    ("CategoricalNB", {}),
    ("CategoricalNB", {"alpha": 0.1, "min_categories": 6}),
]


def attributes(model):
    return {name: value for name, value in sorted(vars(model).items()) if name.endswith("_")}


@pytest.mark.parametrize(("name", "options"), CASES, ids=str)
@settings(max_examples=30)
@given(
    n=st.sampled_from([31, 32, 33, 300]),
    d=st.sampled_from([2, 7, 8, 9, 65, 130]),
    k=st.sampled_from([1, 2, 3, 4, 9]),
    form=st.sampled_from([np.asarray, np.float64, lambda X: np.asfortranarray(X, float), sparse.csr_matrix]),
    weighted=st.booleans(),
)
def test_models_match_scikit_learn(name, options, n, d, k, form, weighted):
    rng = np.random.default_rng(n * d * k)
    X, y, weights = rng.poisson(1.5, (n, d)), np.array(list("abcdefghi"))[np.arange(n) % k], rng.random(n) + 0.5
    X = X if form is sparse.csr_matrix and name in ("GaussianNB", "CategoricalNB") else form(X)
    values = {"given": rng.dirichlet(np.ones(k)), "by feature": rng.random(d)}
    options = {key: values.get(value, value) for key, value in options.items()}

    def call(library):
        model = getattr(library, name)(**options).fit(X, y, weights if weighted else None)
        answers = [getattr(model, method)(X) for method in METHODS]
        assert_allclose(answers[0][np.arange(n), np.searchsorted(model.classes_, model.predict(X))], answers[0].max(1))
        return attributes(model), answers

    assert_twins(call, 1e-6 if name == "GaussianNB" and n < 10 * k else 1e-10)  # few rows give variances near 0


def test_float32_keeps_its_type_and_its_digits(rng):
    X, y = (1e4 + rng.normal(0, 0.01, (500, 3))).astype(np.float32), rng.integers(3, size=500)
    model = GaussianNB().fit(X, y)
    assert {model.theta_.dtype, model.var_.dtype, model.predict_proba(X).dtype} == {np.dtype(np.float32)}
    assert_allclose(model.predict_proba(X), GaussianNB().fit(X - 1e4, y).predict_proba(X - 1e4), atol=1e-6)


def test_data_far_from_the_origin(rng):
    X, y = rng.integers(-500, 500, (400, 5)) / 8, rng.integers(3, size=400)
    model = GaussianNB().fit(X, y)
    densities = stats.norm.logpdf(X[:, None], model.theta_, np.sqrt(model.var_)).sum(axis=2)
    assert_allclose(model.predict_joint_log_proba(X), densities + np.log(model.class_prior_), rtol=1e-13)
    assert_allclose(GaussianNB().fit(X + 1e9, y).predict_proba(X + 1e9), model.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize("kind", MODELS)
@settings(max_examples=20)
@given(cuts=st.sets(st.integers(1, 59), max_size=6), weighted=st.booleans())
def test_any_batches_give_the_model_of_one_fit(kind, cuts, weighted):
    rng = np.random.default_rng(0)
    X, y, weights = np.sort(rng.poisson(3, (60, 4)), axis=0), np.arange(60) // 20, np.arange(60) % 3 * 0.7
    model = kind(categorical_features=[1, 2]) if kind is MixedNB else kind()
    whole = fastml.clone(model).fit(X, y, weights if weighted else None)
    for rows in np.split(np.arange(60), sorted(cuts)):
        model = pickle.loads(
            pickle.dumps(model.partial_fit(X[rows], y[rows], [0, 1, 2], weights[rows] if weighted else None))
        )
        assert np.isfinite(model.predict_proba(X[rows])).all()
    assert_same(attributes(model), attributes(whole), 1e-12)


class CountingRows:
    """An array-like that counts how often it is converted."""

    def __init__(self, values):
        self.values, self.n_reads = np.array(values), 0

    def __array__(self, dtype=None, copy=None):
        self.n_reads += 1
        return self.values


@pytest.mark.parametrize("kind", [*COUNT_MODELS, CategoricalNB, GaussianNB])
def test_a_fit_in_memory_reads_each_argument_once(kind):
    arguments = [CountingRows(values) for values in ([[0, 1], [2, 0]], ["a", "b"], [1.0, 2.0])]
    X, y, weights = arguments
    kind().fit(X, y, weights).partial_fit(X, y, sample_weight=weights)
    assert [argument.n_reads for argument in arguments] == [2, 2, 2]


def test_batches_share_one_smoothing():
    model = GaussianNB(var_smoothing=0.1).partial_fit([[0], [2]], [0, 0], [0, 1]).partial_fit([[10], [12]], [1, 1])
    assert_allclose(model.var_, [[3.6], [3.6]])


@pytest.mark.parametrize(
    ("kind", "form"), [*((kind, np.asarray) for kind in MODELS), (MultinomialNB, sparse.csr_array)]
)
def test_many_blocks_give_the_same_bits_on_any_threads(rng, kind, form):
    X, y, weights = rng.poisson(2, (60_000, 20)), rng.integers(5, size=60_000), rng.random(60_000)
    X[-2, 3] = 500  # far beyond what a sample shows
    answers = []
    for n_threads in (1, 7):
        with fastml.config_context(n_threads=n_threads):
            answers.append(kind().fit(form(X), y, weights).predict_proba(form(X)))
    assert_array_equal(*answers)
    name = kind.__name__.replace("Mixed", "Gaussian")
    assert_twins(lambda library: getattr(library, name)().fit(X, y, weights).predict_proba(X[-99:]), 1e-9)


def read_sms(folder):
    table = pd.read_csv(folder / "sms_spam/SMSSpamCollection.tsv.gz", sep="\t", header=None, quoting=3)
    return table[1], table[0].to_numpy(str)


def read_newsgroups(folder):
    with bz2.open(folder / "newsgroups20.jsonl.bz2", "rt", encoding="utf-8") as lines:
        posts = list(map(json.loads, lines))[::4]
    return [post["body"] for post in posts], np.array([post["label"] for post in posts])


@pytest.mark.parametrize("read", [read_sms, read_newsgroups])
def test_text_matches_scikit_learn(data_folder, read):
    texts, y = read(data_folder)
    X = CountVectorizer().fit_transform(texts)

    def call(library):
        models = [getattr(library, kind.__name__)().fit(X[::2], y[::2]) for kind in COUNT_MODELS]
        return [(model.predict(X[1::2]), model.predict_log_proba(X[1::2])) for model in models]

    assert_twins(call, 1e-8)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "model", [MultinomialNB(), BernoulliNB(), ComplementNB(), ComplementNB(norm=True), CategoricalNB()], ids=repr
)
def test_no_smoothing_is_the_limit_of_small_alpha(model, form):
    X = np.array([[2, 0, 1, 0], [1, 0, 0, 0], [1, 1, 1, 0], [2, 0, 1, 0], [1, 0, 1, 0], [1, 0, 0, 0], [1, 0, 0, 0]])
    X, y = X if isinstance(model, CategoricalNB) else form(X), [0, 0, 1, 1, 1, 2, 2]
    if isinstance(model, ComplementNB):
        X = X[:, :3]
    unsmoothed, smoothed = (fastml.clone(model).set_params(alpha=alpha).fit(X, y) for alpha in (0, 1e-300))
    assert_allclose(
        unsmoothed.predict_proba(X), smoothed.predict_proba(X), atol=2e-3 if getattr(model, "norm", 0) else 1e-12
    )
    if not isinstance(model, ComplementNB):
        assert unsmoothed.predict_joint_log_proba(X)[2].tolist()[::2] == [-np.inf, -np.inf]
        assert_allclose(special.softmax(unsmoothed.predict_joint_log_proba(X), axis=1), unsmoothed.predict_proba(X))


@pytest.mark.parametrize("kind", [GaussianNB, MixedNB])
def test_constant_columns_give_no_nan(kind):
    X, y = np.array([[5, 0, 1], [5, 2, 1], [5, 1, 2], [5, 3, 2]]), [0, 0, 1, 1]
    assert kind(var_smoothing=0).fit(X, y).predict_proba(X).tolist() == [[1, 0], [1, 0], [0, 1], [0, 1]]
    assert_allclose(kind().fit(X[:3, :1], y[:3]).predict_proba([[5], [6]]), [[2 / 3, 1 / 3]] * 2)
    alone = kind(var_smoothing=0).fit(X[:, 1:2], y).predict_proba([[1]])
    assert_allclose(kind(var_smoothing=0).fit(X[:, :2], y).predict_proba([[99, 1]]), alone)


@pytest.mark.parametrize("kind", [MultinomialNB, ComplementNB, CategoricalNB])
def test_a_negative_count_is_named(kind):
    table = pd.DataFrame({"a": [1, 2, 3], "b": [0, 1, -4]})
    with pytest.raises(ValueError, match=r"column 'b' has -4 at row 2.*Standardised data suits GaussianNB"):
        kind().fit(table, [0, 1, 1], [1, 1, 0])
    if kind is not CategoricalNB:
        with pytest.raises(ValueError, match="column 1 has -4 at row 2"):
            kind().fit(sparse.csr_array(table.to_numpy()), [0, 1, 1])


@pytest.mark.parametrize(
    ("kind", "form"), [*((k, np.asarray) for k in MODELS), *((k, sparse.csr_array) for k in COUNT_MODELS)]
)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_bad_value_is_named_and_the_model_kept(kind, form, value):
    X, y = np.ones((40, 9)), np.arange(40) % 2
    model = kind().fit(form(X), y)
    before, X[33, 8] = pickle.dumps(model), np.inf if kind is MixedNB else value
    for call in (lambda: model.partial_fit(form(X), y, sample_weight=1 - y), lambda: model.predict(form(X))):
        with pytest.raises(ValueError, match="row 33, column 8"):
            call()
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CategoricalNB().fit([[0], [1]], [0, 1]).predict([[5]]), "Column 0 of X has the category 5 .* below 2"),
        (lambda: CategoricalNB().fit([[0], [3e9]], [0, 1]), "category 3000000000 at row 1.*below 16,777,216"),
        (lambda: CategoricalNB().fit(np.r_[np.zeros(9999), 1e30][:, None], np.zeros(10_000)), r"1e\+30 at row 9999"),
        (lambda: CategoricalNB(min_categories=[3, 3]).fit([[0], [1]], [0, 1]), r"should have shape \(1,\)"),
        (lambda: GaussianNB(priors=[1]).fit([[0], [1]], [0, 1]), "Number of priors must match"),
        (lambda: MultinomialNB(class_prior=[0.5, 0.6]).fit([[0], [1]], [0, 1]), "should be 1. It is 1.1"),
        (lambda: MixedNB(priors=[2, -1]).fit([[0], [1]], [0, 1]), "non-negative"),
        (lambda: MultinomialNB(alpha=[1, 1]).fit([[0], [1]], [0, 1]), "Got 2 elements instead of 1"),
        (lambda: MultinomialNB().fit([[1e308, 1e308]], [0]), "more than float64 can hold"),
        (lambda: BernoulliNB(binarize=None).fit([[0], [3]], [0, 1]), "column 0 has values above 1"),
        (lambda: GaussianNB().fit([[0], [1e200]], [0, 0]), "variance of column 0"),
        (lambda: GaussianNB().fit([[0], [1e-200]], [0, 0]), "variance of column 0"),
        (lambda: GaussianNB().partial_fit([[0]], [2], [0, 1]), r"label\(s\) \[2\]"),
    ],
)
def test_invalid_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_tiny_alpha_is_raised_only_on_request():
    with pytest.warns(UserWarning, match="setting alpha = 1.0e-10"):
        model = MultinomialNB(alpha=0, force_alpha=False).fit([[1, 0]], [0])
    assert_allclose(model.feature_log_prob_[0, 1], np.log(1e-10))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_threshold_is_in_the_datas_own_precision(form):
    model = BernoulliNB(binarize=0.1).fit(form(np.float32([[0.1], [0.2]])), [0, 1])
    assert model.feature_count_.tolist() == [[0], [1]]


def test_fractional_categories_are_truncated_with_a_warning():
    with pytest.warns(DataConversionWarning, match="category 1.5 at row 1"):
        model = CategoricalNB().fit([[0], [1.5]], ["a", "b"])
    with pytest.warns(DataConversionWarning, match="category 0.9 at row 0"):
        assert model.predict([[0.9], [1]]).tolist() == ["a", "b"]


@pytest.mark.parametrize("kind", COUNT_MODELS)
def test_duplicate_sparse_entries_are_summed(kind):
    X = sparse.csr_array(([3.0, 1, -1, 1, 1], [1, 0, 1, 0, 0], [0, 3, 5]), shape=(2, 2))
    assert_allclose(*(kind().fit(rows, [0, 1]).predict_proba(rows) for rows in (X, X.toarray())))
