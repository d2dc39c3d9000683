import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import naive_bayes

from fastml.naive_bayes import MixedNB

RNG = np.random.default_rng(0)
Y = RNG.integers(3, size=200)
NUMBERS, CODES = RNG.normal(Y[:, None], size=(200, 2)), RNG.binomial([3, 1], 0.2 + Y[:, None] / 4)
TABLE = pd.DataFrame(
    {"a": NUMBERS[:, 0], "word": np.array(list("pqrs"))[CODES[:, 0]], "b": NUMBERS[:, 1], "flag": CODES[:, 1] > 0}
)


@pytest.mark.parametrize(
    "form", [pd.DataFrame, pl.from_pandas, lambda X: X.astype({"word": "category"}), lambda X: X.to_numpy().tolist()]
)
def test_it_is_the_product_of_the_two_models(form):
    weights = np.arange(200) % 4
    gaussian = naive_bayes.GaussianNB().fit(NUMBERS, Y, weights)
    categorical = naive_bayes.CategoricalNB(alpha=0.5).fit(CODES, Y, weights)
    expected = gaussian.predict_joint_log_proba(NUMBERS) + categorical.predict_joint_log_proba(CODES)
    model = MixedNB(alpha=0.5).fit(form(TABLE), Y, weights)
    assert model.is_categorical_.tolist() == [False, True, False, True]
    assert_allclose(model.predict_joint_log_proba(form(TABLE)), expected - categorical.class_log_prior_, rtol=1e-12)


def test_missing_values_are_left_out_of_fitting():
    incomplete = TABLE.mask(RNG.random(TABLE.shape) < 0.3)
    model = MixedNB(var_smoothing=0).fit(incomplete, Y)
    assert_allclose(model.theta_, incomplete[["a", "b"]].groupby(Y).mean())
    assert_allclose(model.var_, incomplete[["a", "b"]].groupby(Y).var(ddof=0))
    assert_allclose(model.category_count_[0], pd.crosstab(Y, incomplete["word"]))
    assert_allclose(model.class_count_, np.bincount(Y))


def test_missing_and_unseen_values_are_left_out_of_prediction():
    model = MixedNB().fit(TABLE, Y)
    rows = pd.DataFrame({"a": [np.nan, 1], "word": ["new", None], "b": np.nan, "flag": None})
    expected = np.log(model.class_prior_) + [[0], [1]] * stats.norm.logpdf(1, model.theta_, model.var_**0.5)[:, 0]
    assert_allclose(model.predict_joint_log_proba(rows), expected)


def test_columns_that_a_class_or_every_row_lacks():
    X = [[np.nan, 1, None], [np.nan, 3, None], [np.nan, np.nan, None]]
    model = MixedNB(categorical_features=[2]).fit(X, [0, 0, 1])
    assert_allclose(model.predict_proba([[7, 9, "new"]]), [[2 / 3, 1 / 3]])


def test_later_batches_bring_new_categories():
    rows = TABLE.sort_values("word", ascending=False).index
    model = MixedNB()
    for part in np.array_split(rows, 7):
        model.partial_fit(TABLE.loc[part], Y[part], [0, 1, 2])
    assert model.categories_[1].tolist() == list("pqrs")
    assert_allclose(model.predict_proba(TABLE), MixedNB().fit(TABLE, Y).predict_proba(TABLE))
    with pytest.raises(TypeError, match="Column 'word' of X must hold only text or only numbers"):
        model.partial_fit(TABLE.assign(word=1), Y)


def test_only_categories():
    assert_allclose(MixedNB().fit([["x"], ["x"], ["y"]], [0, 0, 1]).predict_proba([["y"]]), [[3 / 7, 4 / 7]])


def test_booleans_are_categories_however_they_are_held():
    assert MixedNB().fit([[True, 1.0], [False, 2.0]], [0, 1]).is_categorical_.tolist() == [True, False]
    assert MixedNB().fit(pd.DataFrame({"a": pd.array([None, None], "boolean")}), [0, 1]).is_categorical_.all()


def test_a_date_of_another_type_does_not_pass_for_unseen():
    days = [datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)]
    model = MixedNB(categorical_features=["a"]).fit(pd.DataFrame({"a": days}), [0, 1])
    with pytest.raises(ValueError, match=r"Column 'a' of X holds .* fitted on values such as datetime\.date"):
        model.predict(pl.DataFrame({"a": days}))


def test_a_class_without_values_takes_the_weighted_mean():
    assert MixedNB().fit([[0], [4], [pd.NA], [1e9]], [0, 0, 1, 0], [1, 3, 1, 0]).theta_.tolist() == [[3], [3]]


@pytest.mark.parametrize("other", [["a", "b"], [1.0, 2.0]])
def test_text_in_a_column_that_began_empty_names_the_cause(other):
    first, second = (pd.DataFrame({"other": other, "note": note}) for note in ([np.nan, np.nan], ["x", "y"]))
    model = MixedNB().partial_fit(first, [0, 1], classes=[0, 1])
    for call in (lambda: model.partial_fit(second, [0, 1]), lambda: model.predict(second)):
        with pytest.raises(ValueError, match=r"'note' of X holds text, but all its values were missing in the first"):
            call()
    model = MixedNB(categorical_features=["other", "note"]).partial_fit(first, [0, 1], classes=[0, 1])
    assert model.partial_fit(second, [0, 1]).categories_[1].tolist() == ["x", "y"]


@pytest.mark.parametrize(("fitted", "later"), [("f4", "f8"), ("f8", "f4"), ("f4", object), (object, "f4")])
def test_a_category_is_the_same_in_float32(fitted, later):
    model = MixedNB(categorical_features=[0]).fit(np.array([[0.1], [0.2]], fitted), [0, 1])
    queries = np.array([[0.1], [0.2], [0.3], [np.nan]], later)
    assert_allclose(model.predict_proba(queries)[:, 0], [2 / 3, 1 / 3, 1 / 2, 1 / 2])
    assert model.partial_fit(queries, [0, 1, 1, 0]).category_count_[0].tolist() == [[2, 0, 0], [0, 2, 1]]


@pytest.mark.parametrize("name", ["theta_", "class_prior_", "classes_"])
def test_a_saved_model_whose_arrays_disagree_is_refused(name):
    model = MixedNB().fit([["a", 1], ["b", 2], ["a", 4]], [0, 1, 2])
    setattr(model, name, getattr(model, name)[1:])
    with pytest.raises(ValueError, match="MixedNB is damaged"):
        pickle.loads(pickle.dumps(model))
