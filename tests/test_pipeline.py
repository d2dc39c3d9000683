import numpy as np
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression

from fastml import clone, config_context
from fastml.datasets import load_wine
from fastml.exceptions import NotFittedError
from fastml.neighbors import KNeighborsClassifier
from fastml.pipeline import Pipeline, make_pipeline
from fastml.preprocessing import MinMaxScaler, StandardScaler
from tests.twins import OURS, THEIRS, assert_same, assert_twins

X, y = load_wine(return_X_y=True, as_frame=True)
METHODS = ["predict", "predict_proba", "decision_function", "transform", "inverse_transform", "fit_transform", "score"]


def test_a_pipeline_matches_scikit_learns(rng):
    weights = rng.random(len(y))

    def call(library):
        steps = library.StandardScaler(), "passthrough", library.StandardScaler(), library.KNeighborsClassifier()
        model = library.make_pipeline(*steps).set_params(**{"standardscaler-2": library.MinMaxScaler()})
        model.fit(X, y, **{"standardscaler-1__sample_weight": weights})
        head = model[:-1]
        return (
            [model.predict(X), model.predict_proba(X), model.score(X, y, sample_weight=weights), model.classes_],
            [head.inverse_transform(head.transform(X)), head.get_feature_names_out(), model.feature_names_in_],
            [sorted(model.get_params()), steps[0].mean_, model[0] is model["standardscaler-1"], len(model)],
            [[hasattr(part, method) for method in METHODS] for part in (model, head, model[:2])],
            repr(model),
        )

    assert_twins(call)


@pytest.mark.parametrize(("outer", "inner"), [(OURS, THEIRS), (THEIRS, OURS)])
def test_each_librarys_steps_work_in_the_others_pipeline(outer, inner):
    mixed = outer.make_pipeline(inner.make_pipeline(inner.StandardScaler()), inner.KNeighborsClassifier())
    own = make_pipeline(StandardScaler(), KNeighborsClassifier())
    assert_same(mixed.fit(X, y).predict_proba(X), own.fit(X, y).predict_proba(X))
    assert_same(outer.cross_val_score(mixed, X, y), inner.cross_val_score(mixed, X, y))


def test_the_output_container_survives_either_clone_and_follows_either_configuration():
    model = make_pipeline(StandardScaler(), MinMaxScaler()).set_output(transform="pandas")
    for copy in (clone(model), sklearn.clone(model)):
        assert copy.fit_transform(X[5:]).index[0] == 5
    for context in (config_context, sklearn.config_context):
        with context(transform_output="polars"):
            assert StandardScaler().fit_transform(X).columns == list(X.columns)


def test_a_failing_step_leaves_the_earlier_ones_as_they_were():
    model = make_pipeline(make_pipeline(StandardScaler()), KNeighborsClassifier())
    with pytest.raises(ValueError, match="inconsistent"):
        model.fit(X, y[:5])
    assert not hasattr(model[0][0], "mean_")
    with pytest.raises(NotFittedError):
        model.predict(X)
    before = model.fit(X, y).predict(X)
    with pytest.raises(ValueError, match="inconsistent"):
        model.fit(X * 9, y[:5])
    assert_same(model.predict(X), before)


def test_memory_caches_the_transformers(tmp_path, monkeypatch):
    model = make_pipeline(StandardScaler(), LogisticRegression(), memory=str(tmp_path))
    first = clone(model).fit(X, y).decision_function(X)
    monkeypatch.setattr(StandardScaler, "fit", None)
    assert_same(model.fit(X, y).decision_function(X), first)


def test_verbose_prints_each_step(capsys):
    Pipeline([("a", StandardScaler()), ("b", None)], verbose=True).fit(np.eye(2))
    assert [line.split(" (")[1][:25] for line in capsys.readouterr().out.splitlines()] == [
        "step 1 of 2) Processing a",
        "step 2 of 2) Processing b",
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make_pipeline(StandardScaler()).set_params(scaler__copy=False), "'scaler'.*'standardscaler'"),
        (lambda: make_pipeline(StandardScaler()).fit(X, sample_weight=y), "sample_weight.*step__parameter"),
        (lambda: make_pipeline(StandardScaler(), transform_input=["a"]).fit(X), "`transform_input`.*metadata_routing"),
        (lambda: make_pipeline(KNeighborsClassifier(), StandardScaler()).fit(X, y), "'kneighborsclassifier'"),
        (lambda: make_pipeline(StandardScaler).fit(X), r"StandardScaler\(\)"),
        (lambda: Pipeline([StandardScaler()]).fit(X), "pairs"),
        (lambda: Pipeline([("a__b", StandardScaler())]).fit(X), "'a__b'"),
    ],
)
def test_invalid_arguments_are_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_missing_method_names_the_step_that_lacks_it():
    with pytest.raises(AttributeError) as caught:
        make_pipeline(StandardScaler()).predict(X)
    assert "StandardScaler" in str(caught.value.__cause__)
