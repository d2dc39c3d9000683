"""What conversion keeps, what it refuses, and the thresholds of trees."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastml import from_sklearn, to_sklearn
from fastml._conversion.tree import unrounded_thresholds
from fastml.naive_bayes import MixedNB
from tests.saved.models import LABELS, TABLE, TARGETS, X, table_model
from tests.twins import OURS, THEIRS, assert_same


@given(st.floats(-1e38, 1e38) | st.floats(-1e-37, 1e-37) | st.floats(-4, 4, width=32), st.integers(-3, 3))
def test_a_converted_threshold_sends_every_value_where_its_rounding_goes(threshold, n_steps):
    value = converted = unrounded_thresholds(np.array([threshold]))[0]
    for _ in range(abs(n_steps)):
        value = np.nextafter(value, n_steps * np.inf)
    assert (value <= converted) == (float(np.float32(value)) <= threshold)


def test_their_tree_walks_unix_times_as_it_does_in_scikit_learn(rng):
    times = 1.7e9 + rng.uniform(0, 5000, (3000, 1))
    times[::50] = np.nan
    theirs = THEIRS.DecisionTreeRegressor().fit(times[:300], rng.random(300))
    np.testing.assert_array_equal(from_sklearn(theirs).apply(times), theirs.apply(times))


def test_our_tree_walks_float32_rows_alike_in_scikit_learn(rng):
    rows = (1 + rng.integers(0, 200, (3000, 2)) * 2.0**-23).astype(np.float32)  # adjacent values
    ours = OURS.DecisionTreeRegressor().fit(rows[:300], rng.random(300))
    np.testing.assert_array_equal(to_sklearn(ours).apply(rows), ours.apply(rows))


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: MixedNB(), "MixedNB cannot be converted"),
        (lambda: OURS.make_pipeline(OURS.StandardScaler(), MixedNB()), "MixedNB cannot be converted"),
        (lambda: OURS.KMeans(2, metric="cosine"), "parameter metric"),
        (lambda: OURS.KMeans(2, metric="cosine").fit(X), "metric='cosine'"),
        (lambda: OURS.DecisionTreeClassifier(categorical_features=["kind"]).fit(TABLE, LABELS), "categorical splits"),
        (lambda: OURS.GridSearchCV(OURS.SGDRegressor(optimizer="adam"), {}), "parameter optimizer"),
        (lambda: OURS.GridSearchCV(OURS.SGDRegressor(), {"optimizer": ["adam"]}), "parameter optimizer"),
    ],
)
def test_what_scikit_learn_lacks_is_refused_by_name(make, named):
    with pytest.raises(ValueError, match=named):
        to_sklearn(make())


def test_only_estimators_are_converted():
    from sklearn.gaussian_process import GaussianProcessRegressor

    with pytest.raises(ValueError, match="GaussianProcessRegressor cannot be converted, because fastml has no such"):
        from_sklearn(GaussianProcessRegressor())
    for value in (OURS.Ridge, X):
        with pytest.raises(TypeError, match="Expected an estimator"):
            to_sklearn(value)


def test_a_mixed_pipeline_converts_the_steps_that_have_a_counterpart():
    from sklearn.kernel_approximation import RBFSampler

    mixed = THEIRS.make_pipeline(OURS.StandardScaler(), RBFSampler(n_components=4), THEIRS.Ridge()).fit(X, TARGETS)
    for converted, libraries in ((to_sklearn(mixed), "ssss"), (from_sklearn(mixed), "ffsf")):
        assert "".join(type(part).__module__[0] for part in [converted, *converted]) == libraries
        assert_same(converted.predict(X), mixed.predict(X), 1e-10)


def test_a_converted_model_shares_nothing_with_its_source():
    ours = OURS.make_pipeline(OURS.StandardScaler(), OURS.Ridge()).fit(X, TARGETS)
    expected, theirs = ours.predict(X), to_sklearn(ours)
    theirs[0].mean_[:], theirs[1].coef_[:] = 0, 0
    assert_same(ours.predict(X), expected, 0)


def test_names_output_and_requests_are_kept():
    import sklearn

    ours = table_model()
    theirs = to_sklearn(ours)
    for model in (theirs, from_sklearn(theirs)):
        assert_same(model[0].transform(TABLE), ours[0].transform(TABLE))
        with sklearn.config_context(enable_metadata_routing=True):
            assert model[-1].get_metadata_routing().fit.requests == {"sample_weight": "trust"}


def test_a_search_keeps_its_results_splitter_and_scorers():
    scoring = {"named": "f1_macro", "made": OURS.make_scorer(OURS.fbeta_score, beta=2, average="macro")}
    grid, folds = {"max_depth": [1, 3]}, OURS.StratifiedKFold(2, shuffle=True, random_state=0)
    ours = OURS.GridSearchCV(OURS.DecisionTreeClassifier(), grid, scoring=scoring, refit="made", cv=folds)
    theirs = to_sklearn(ours.fit(X, LABELS))
    assert repr(theirs.cv) == repr(folds)
    assert type(theirs.cv) is THEIRS.StratifiedKFold
    for model in (theirs, from_sklearn(theirs)):
        assert model.score(X, LABELS) == pytest.approx(ours.score(X, LABELS))
        assert_same(model.cv_results_["mean_test_made"], ours.cv_results_["mean_test_made"])


@pytest.mark.parametrize(
    ("name", "options", "y", "method"),
    [
        ("StandardScaler", {}, None, "transform"),
        ("MinMaxScaler", {}, None, "transform"),
        ("GaussianNB", {"var_smoothing": 0}, LABELS, "predict_proba"),
        ("MultinomialNB", {}, LABELS, "predict_proba"),
        (
            "SGDRegressor",
            {"shuffle": False, "average": True, "eta0": 1e-3, "max_iter": 2, "tol": None},
            TARGETS,
            "predict",
        ),
    ],
)
def test_partial_fit_goes_on_in_the_other_library(name, options, y, method):
    first, second = ((X[rows], None if y is None else y[rows]) for rows in (slice(18), slice(18, None)))
    for library, convert in ((OURS, to_sklearn), (THEIRS, from_sklearn)):
        model = getattr(library, name)(**options).fit(*first)
        converted = convert(model).partial_fit(*second)
        assert_same(getattr(converted, method)(X), getattr(model.partial_fit(*second), method)(X), 1e-9)


@pytest.mark.parametrize("options", [{"max_categories": 3}, {"min_frequency": 3}, {"min_frequency": 99}])
def test_encoders_keep_infrequent_and_missing_categories(options):
    column = np.repeat([1.0, 2, 3, 4, 5, np.nan], [1, 6, 2, 5, 1, 2])[:, None]
    for name in ("OrdinalEncoder", "OneHotEncoder"):
        for library, convert in ((OURS, to_sklearn), (THEIRS, from_sklearn)):
            encoder = getattr(library, name)(**options).fit(column)
            assert_same(convert(encoder).transform(column), encoder.transform(column))


def test_fitting_a_converted_pipeline_leaves_the_original_as_it_was():
    from sklearn.kernel_ridge import KernelRidge

    theirs = THEIRS.make_pipeline(THEIRS.StandardScaler(), KernelRidge()).fit(X, TARGETS)
    expected = theirs.predict(X)
    from_sklearn(theirs).fit(X, -TARGETS)
    assert_same(theirs.predict(X), expected, 0)


@pytest.mark.parametrize(("library", "convert"), [(OURS, to_sklearn), (THEIRS, from_sklearn)])
def test_parameters_that_were_set_after_the_fit_change_no_answer(library, convert):
    polynomial = library.PolynomialFeatures().fit(X).set_params(degree=3)
    assert_same(convert(polynomial).transform(X / 2), polynomial.transform(X / 2))
    for before, after in (({"p": 3}, {"p": 4}), ({}, {"metric": "manhattan"})):
        neighbors = library.NearestNeighbors(algorithm="kd_tree", **before).fit(X).set_params(**after)
        assert_same(convert(neighbors).kneighbors(X / 3)[0], neighbors.kneighbors(X / 3)[0], 1e-9)
