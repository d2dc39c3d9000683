"""Metadata routing, with scikit-learn's own tools as the oracle."""

import importlib
import pickle

import numpy as np
import pytest
import sklearn
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.model_selection import GroupKFold, TunedThresholdClassifierCV

from fastml.base import BaseEstimator, clone
from fastml.linear_model import LogisticRegression, Ridge
from fastml.metrics import get_scorer
from fastml.model_selection import cross_val_score
from fastml.pipeline import make_pipeline
from fastml.preprocessing import StandardScaler
from fastml.tree import DecisionTreeRegressor

random = np.random.default_rng(0)
X, y = random.normal(3, 2, (60, 3)), random.normal(size=60)
METADATA = {"for_fit": random.random(60), "for_score": random.random(60), "groups": np.arange(60) % 7}


@pytest.fixture(autouse=True)
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def search_of(tools, models):
    def part(library, module):
        return importlib.import_module(f"{library}.{module}")

    scaler = part(models, "preprocessing").StandardScaler().set_fit_request(sample_weight="for_score")
    ridge = part(models, "linear_model").Ridge().set_fit_request(sample_weight="for_fit")
    columns = part(tools, "compose").make_column_transformer((scaler, [0, 1]), remainder="passthrough")
    scorer = part(models, "metrics").get_scorer
    scoring = {"weighted": scorer("r2").set_score_request(sample_weight="for_score"), "plain": scorer("r2")}
    return part(tools, "model_selection").GridSearchCV(
        part(tools, "pipeline").make_pipeline(columns, ridge),
        {"ridge__alpha": [1, 30]},
        scoring=scoring,
        refit="weighted",
        cv=GroupKFold(3),
    )


@pytest.mark.parametrize("libraries", [("fastml", "fastml"), ("fastml", "sklearn"), ("sklearn", "fastml")])
def test_each_part_of_a_search_gets_what_it_requested(libraries):
    ours, theirs = (search_of(*pair).fit(X, y, **METADATA) for pair in (libraries, ("sklearn", "sklearn")))
    for key in ("mean_test_weighted", "mean_test_plain"):
        np.testing.assert_allclose(ours.cv_results_[key], theirs.cv_results_[key])


def test_a_search_scores_with_what_its_deciding_scorer_requested():
    search, weights = search_of("fastml", "fastml").fit(X, y, **METADATA), METADATA["for_score"]
    expected = sklearn.metrics.r2_score(y, search.predict(X), sample_weight=weights)
    assert search.score(X, y, for_score=weights) == pytest.approx(expected)


def test_metadata_reaches_a_search_inside_a_cross_validation():
    ours = cross_val_score(search_of("fastml", "fastml"), X, y, scoring="r2", params=METADATA)
    theirs = sklearn.model_selection.cross_val_score(
        search_of("sklearn", "sklearn"), X, y, scoring="r2", params=METADATA
    )
    np.testing.assert_allclose(ours, theirs)


def test_metadata_without_an_answer_is_an_error():
    with pytest.raises(UnsetMetadataPassedError, match=r"Ridge\.fit"):
        cross_val_score(Ridge(), X, y, params={"sample_weight": y})
    with pytest.raises(TypeError, match="not routed"):
        make_pipeline(Ridge()).fit(X, y, weights=y)


def test_a_bad_request_changes_nothing():
    model = DecisionTreeRegressor()
    with pytest.raises(TypeError, match="check_input"):
        model.set_fit_request(check_input=True)
    with pytest.raises(ValueError, match="alias"):
        model.set_fit_request(sample_weight="no name")
    with sklearn.config_context(enable_metadata_routing=False), pytest.raises(RuntimeError, match="routing"):
        model.set_fit_request(sample_weight=True)
    assert model.get_metadata_routing().fit.requests == {"sample_weight": None}


def test_requests_are_cloned_and_saved_without_scikit_learn():
    model = Ridge().set_fit_request(sample_weight="w")
    saved = pickle.dumps((model, get_scorer("r2").set_score_request(sample_weight="v")))
    assert b"sklearn" not in saved
    loaded, scorer = pickle.loads(saved)
    clone(model).set_fit_request(sample_weight=False)
    for twin in (model, clone(model), sklearn.clone(model), loaded):
        assert twin.get_metadata_routing().fit.requests == {"sample_weight": "w"}
    assert scorer.get_metadata_routing().score.requests == {"sample_weight": "v"}
    assert get_scorer("r2").get_metadata_routing().score.requests["sample_weight"] is None


def test_a_validation_set_goes_through_the_fitted_steps():
    class Keeper(BaseEstimator):
        def fit(self, X, y, X_val=None):
            self.X_val_ = X_val
            return self

    model = make_pipeline(StandardScaler(), Keeper().set_fit_request(X_val=True), transform_input=["X_val"])
    model.fit(X, y, X_val=X[:5] + 1)
    np.testing.assert_allclose(model[-1].X_val_, (X[:5] + 1 - X.mean(axis=0)) / X.std(axis=0))


def test_our_scorers_tune_a_threshold():
    ours, theirs = (
        TunedThresholdClassifierCV(LogisticRegression(), scoring=scoring).fit(X, y > 0)
        for scoring in (get_scorer("balanced_accuracy"), "balanced_accuracy")
    )
    assert ours.best_threshold_ == theirs.best_threshold_
