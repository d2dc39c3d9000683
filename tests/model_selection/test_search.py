import os
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold
from sklearn.multiclass import OneVsRestClassifier

from fastml import clone
from fastml.base import BaseEstimator, TransformerMixin
from fastml.datasets import load_wine
from fastml.exceptions import FitFailedWarning
from fastml.metrics import get_scorer, pairwise_distances
from fastml.model_selection import GridSearchCV, KFold, ParameterGrid, cross_val_predict, cross_val_score
from fastml.neighbors import KNeighborsClassifier, KNeighborsRegressor, _base
from fastml.pipeline import Pipeline, make_pipeline
from fastml.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler
from tests.twins import OURS, THEIRS, assert_same, assert_twins

X, y = load_wine(return_X_y=True)


class Spy(TransformerMixin, BaseEstimator):
    """Records the ids, in column 0, of its training rows. It overwrites its input, as a step with copy=False may."""

    fits = []

    def __init__(self, factor=1):
        self.factor = factor

    def fit(self, X, y=None):
        self.fits.append((self.factor, frozenset(X[:, 0])))
        self.fitted_ = True
        return self

    def transform(self, X):
        X[:, 1] *= self.factor
        return X


def without_times(results):
    return {
        key: value.tolist() if key.startswith("param_") else value
        for key, value in results.items()
        if "time" not in key
    }


def custom_scorer(model, X, y):
    return np.mean(model.predict(X) == y) + len(model.steps)


@pytest.mark.parametrize("final", [KNeighborsClassifier, KNeighborsRegressor])
@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error", custom_scorer])
def test_shared_work_gives_the_scores_of_each_candidate_alone(rng, final, scoring):
    X, y = rng.integers(0, 3, (90, 4)).astype(float), rng.integers(0, 3, 90)  # full of ties
    model = Pipeline([("spy", Spy()), ("scale", None), ("knn", final())])
    grid = {
        "spy__factor": [1, 3],
        "scale": ["passthrough", StandardScaler(copy=False), MinMaxScaler()],
        "knn__n_neighbors": [1, 4, 55],
        "knn__weights": ["uniform", "distance", lambda distances: np.add(distances, 1, out=distances)],
        "knn__p": [1, 3],
    }
    results = (
        GridSearchCV(model, grid, cv=KFold(3), scoring=scoring, return_train_score=True, refit=False)
        .fit(X, y)
        .cv_results_
    )
    score = get_scorer(scoring) or Pipeline.score
    for position, settings in enumerate(ParameterGrid(grid)):
        for split, (train, test) in enumerate(KFold(3).split(X)):
            alone = clone(model).set_params(**clone(settings, safe=False)).fit(X[train], y[train])
            assert results[f"split{split}_test_score"][position] == score(alone, X[test], y[test])
            assert results[f"split{split}_train_score"][position] == score(alone, X[train], y[train])


def test_each_prefix_is_fitted_once_a_fold_on_training_rows_alone_and_each_metric_searched_once(monkeypatch):
    searches, nearest = [], _base.nearest
    counted = staticmethod(lambda *arguments: searches.append(arguments[2]) or nearest(*arguments))
    monkeypatch.setattr(_base._Neighbors, "_nearest", counted)
    monkeypatch.setattr(Spy, "fits", [])
    named = np.c_[np.arange(len(X)), X]
    grid = {
        "spy__factor": [1, 2],
        "knn__n_neighbors": [1, 9, 5],
        "knn__weights": ["uniform", "distance"],
        "knn__p": [1, 2],
    }
    GridSearchCV(Pipeline([("spy", Spy()), ("knn", KNeighborsClassifier())]), grid, cv=KFold(4), refit=False).fit(
        named, y
    )
    assert Counter(Spy.fits) == {(factor, frozenset(train)): 1 for factor in (1, 2) for train, _ in KFold(4).split(X)}
    assert searches == [9] * (4 * 2 * 2)


def test_nothing_is_learned_from_validation_rows():
    """Each row has a category of its own, so any leak into the encoder would hide the error."""
    model = make_pipeline(OneHotEncoder(), KNeighborsClassifier())
    search = GridSearchCV(model, {"kneighborsclassifier__n_neighbors": [1, 2]}, cv=2, error_score="raise")
    with pytest.raises(ValueError, match="unknown categories"):
        search.fit(np.arange(8)[:, None], [0, 1] * 4)


class PredictsItsK(KNeighborsClassifier):
    def fit(self, X, y):
        return super().fit(X, y * 0 + self.n_neighbors)


class ProcessIdScorer(BaseEstimator):
    def __init__(self, unused=0):
        self.unused = unused

    def fit(self, X, y):
        self.fitted_ = True
        return self

    def score(self, X, y):
        return os.getpid()


def test_a_subclass_is_fitted_separately_for_each_candidate():
    search = GridSearchCV(PredictsItsK(), {"n_neighbors": [1, 2, 3]}, cv=KFold(2)).fit(X, y)
    assert_same(search.cv_results_["mean_test_score"], np.array([71, 48, 0]) / 178)


def test_other_estimators_go_to_workers_when_asked():
    model, grid = make_pipeline(StandardScaler(), ProcessIdScorer()), {"processidscorer__unused": [0, 1]}
    for n_jobs in (None, 2):
        results = GridSearchCV(model, grid, n_jobs=n_jobs).fit(X, y).cv_results_
        assert (os.getpid() in results["split0_test_score"]) == (n_jobs is None)


@pytest.mark.parametrize(("outer", "inner"), [(OURS, OURS), (OURS, THEIRS), (THEIRS, OURS)])
def test_results_are_scikit_learns(outer, inner):
    def search(outer, inner):
        model = inner.Pipeline([("scale", inner.StandardScaler()), ("end", inner.KNeighborsClassifier())])
        grid = [
            {"end__n_neighbors": [3, 9], "end__weights": ["uniform", "distance"]},
            {"end": [LogisticRegression()], "end__C": [0.1, 1]},
        ]
        scoring = ["accuracy", "f1_macro", "neg_log_loss", "roc_auc_ovr"]
        fitted = outer.GridSearchCV(model, grid, scoring=scoring, refit="neg_log_loss", return_train_score=True).fit(
            X, y
        )
        best = fitted.best_index_, fitted.best_score_, str(fitted.best_params_), fitted.n_splits_, fitted.multimetric_
        results = {
            key: str(value) if "param" in key else value for key, value in without_times(fitted.cv_results_).items()
        }
        return list(fitted.cv_results_), results, best, fitted.predict_proba(X), fitted.score(X, y), fitted.classes_

    assert_same(search(outer, inner), search(THEIRS, THEIRS), rtol=1e-9)


def test_groups_weights_and_a_random_search_match_scikit_learn(rng):
    params = {"groups": np.arange(len(y)) % 7, "sample_weight": rng.random(len(y))}

    def call(library):
        search = library.RandomizedSearchCV(
            Ridge(),
            {"alpha": np.logspace(-2, 3, 30)},
            n_iter=4,
            cv=GroupKFold(3),
            random_state=0,
            refit=lambda results: 2,
        )
        return without_times(search.fit(X, y, **params).cv_results_), search.predict(X), hasattr(search, "best_score_")

    assert_twins(call)


@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
@pytest.mark.parametrize(
    "cv",
    [None, 3, KFold(3), [(np.arange(0, 178, 2), np.arange(1, 178, 2)), (np.arange(1, 178, 2), np.arange(0, 178, 2))]],
    ids=str,
)
def test_cross_validation_matches_scikit_learn(cv):
    labels = np.array(["x", "b", "m"])[y]

    def call(library):
        model = library.KNeighborsClassifier()
        results = library.cross_validate(
            model,
            X,
            labels,
            cv=cv,
            scoring={"a": "accuracy"},
            return_train_score=True,
            return_indices=True,
            return_estimator=True,
        )
        results["estimator"] = [fitted.n_samples_fit_ for fitted in results["estimator"]]
        predictions = [
            library.cross_val_predict(model, X, labels, cv=cv, method=method) for method in ("predict", "predict_proba")
        ]
        return list(results), without_times(results), predictions, library.cross_val_score(model, X, labels, cv=cv)

    assert_twins(call)


def test_precomputed_distances_are_split_both_ways():
    distances, model = pairwise_distances(X), KNeighborsClassifier(metric="precomputed")
    assert_array_equal(cross_val_score(model, distances, y), cross_val_score(KNeighborsClassifier(), X, y))
    assert_array_equal(cross_val_predict(model, distances, y), cross_val_predict(KNeighborsClassifier(), X, y))


@pytest.mark.parametrize(
    ("bad", "category", "message"), [(50, UserWarning, "n_neighbors = 50"), (0, FitFailedWarning, "Got 0")]
)
@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_a_candidate_that_fails_scores_nan_and_never_wins(bad, category, message):
    with pytest.warns(category, match=message):
        search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [bad, 1]}, cv=2).fit(X[:8], [0, 1] * 4)
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [True, False]
    assert (search.best_params_, search.cv_results_["rank_test_score"].tolist()) == ({"n_neighbors": 1}, [2, 1])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"param_grid": {"n_neighbours": [1]}}, "'n_neighbours'"),
        ({"param_grid": {"n_neighbors": [0]}}, "All the 5 fits failed"),
        ({"param_grid": {"n_neighbors": [999]}}, "none is best"),
        ({"param_grid": {"n_neighbors": [1, 999]}, "error_score": "raise"}, "n_neighbors = 999"),
        ({"scoring": "acuracy"}, "'acuracy' is not a valid"),
        ({"scoring": OURS.f1_score}, "make_scorer"),
        ({"scoring": ["accuracy", "r2"]}, "refit must be set"),
        ({"cv": 500}, "n_splits=500"),
    ],
)
def test_a_search_that_cannot_run_says_why_and_keeps_its_last_result(options, message):
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [3]}).fit(X, y)
    with pytest.raises(ValueError, match=message):
        search.set_params(**options).fit(X, y)
    assert search.best_params_ == {"n_neighbors": 3}


def test_verbose_prints_a_line_for_each_fit(capsys):
    GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 2]}, cv=2, verbose=3).fit(X, y)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "Fitting 2 folds for each of 2 candidates, totalling 4 fits"
    assert len(lines) == 5
    assert lines[-1].startswith("[CV 2/2] END n_neighbors=2; score=0.")


class Centring(BaseEstimator):
    def __init__(self, unused=0):
        self.unused = unused

    def fit(self, X, y, offsets):
        self.mean_ = y.mean() + offsets.mean()
        y -= self.mean_
        offsets += 1
        return self

    def score(self, X, y):
        y += 1
        return self.mean_ + y.mean()


def test_a_candidate_that_edits_y_or_its_parameters_does_not_affect_the_others():
    search = GridSearchCV(Centring(), {"unused": [1, 2, 3]}, refit=False).fit(X, y * 1.0, offsets=np.zeros(len(y)))
    assert len(set(search.cv_results_["mean_test_score"])) == 1


def process_id_column(X):
    return np.full((len(X), 1), os.getpid())


def test_transformers_with_user_code_run_in_the_workers():
    model = make_pipeline(FunctionTransformer(process_id_column), KNeighborsRegressor())
    search = GridSearchCV(
        model,
        {"kneighborsregressor__n_neighbors": [1, 2]},
        n_jobs=2,
        scoring=lambda model, X, y: model[-1]._fit_X[0, 0],
    )
    assert os.getpid() not in search.fit(X, y).cv_results_["split0_test_score"]


def test_a_scorer_that_ignores_weights_gives_a_warning():
    search = GridSearchCV(Ridge(), {"alpha": [1]}, scoring=lambda model, X, y: 0.0, cv=2)
    with pytest.warns(UserWarning, match="does not support sample_weight"):
        search.fit(X, y, sample_weight=np.ones(len(y)))


def test_verbose_lines_show_training_scores(capsys):
    GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=2, verbose=3, return_train_score=True).fit(X, y)
    assert capsys.readouterr().out.count("score=(train=1.000, test=0.") == 2


def test_multilabel_probabilities_do_not_depend_on_the_labels_names():
    labels = np.column_stack([X[:, 0] > 13, X[:, 1] > 2])
    model = OneVsRestClassifier(KNeighborsClassifier())
    named, plain = (cross_val_predict(model, X, y, method="predict_proba") for y in (labels.astype(str), labels))
    assert_array_equal(named, plain)
