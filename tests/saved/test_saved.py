import io
import pickle

import joblib
import numpy as np
import pytest

from fastml.base import clone
from fastml.datasets import load_iris
from fastml.model_selection import check_cv
from fastml.neighbors import KNeighborsClassifier
from fastml.pipeline import make_pipeline
from fastml.preprocessing import MinMaxScaler, StandardScaler
from tests.promises import subjects
from tests.public import public_estimators
from tests.saved.models import FOLDER, LABELS, MODELS, TABLE, TARGETS, X, answer_of, table_model
from tests.saved.pickles import PublicOnly, layout, read
from tests.twins import assert_same


def saved_as(pattern):
    paths = sorted(path for path in FOLDER.glob(f"format-*/{pattern}.pickle") if "-" not in path.stem)  # no variants
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.parent.name + path.stem)


@pytest.mark.kernels
@saved_as("[A-Z]*")
def test_models_of_every_format_still_give_their_answers(path):
    model, method, answer = read(path)
    # These families' sums round by the vectors' width.
    if type(model).__module__ in (
        "fastml.decomposition",
        "fastml.linear_model",
        "fastml.mixture",
        "fastml.naive_bayes",
        "fastml.svm",
    ):
        assert_same(answer_of(model, method), answer)
    elif path.stem.endswith("GradientBoostingClassifier"):  # NumPy's exponential rounds differently with AVX-512
        np.testing.assert_array_max_ulp(answer_of(model, method), answer, 4)
    else:
        np.testing.assert_equal(answer_of(model, method), answer)


@saved_as("[A-Z]*")
def test_a_loaded_model_is_like_one_that_is_fitted_today(path):
    """So a new parameter or attribute needs a migration, even if `predict` does not read it."""
    (model, method, _), fresh = read(path), MODELS[path.stem][0]()
    assert repr(clone(model)) == repr(fresh)
    assert layout(model) == layout(fresh)
    if hasattr(model, "partial_fit"):
        y = (LABELS if hasattr(model, "classes_") else TARGETS)[:20]
        for either in (model, fresh):
            (either.densify() if hasattr(either, "densify") else either).partial_fit(X[10:], y)
        assert_same(answer_of(model, method), answer_of(fresh, method), rtol=1e-9)


@saved_as("table")
def test_a_model_of_a_table_keeps_its_names_and_its_output(path):
    model, answer = read(path)
    assert_same(model.predict(TABLE[["kind", "age", "size"]]), answer)
    assert list(model[0].transform(TABLE).columns) == list(model[1].feature_names_in_)


@saved_as("table")
def test_a_model_keeps_its_requests_with_scikit_learn(path):
    model = read(path)[0]
    assert model[1].get_metadata_routing().fit.requests == {"sample_weight": "trust"}
    assert layout(model) == layout(table_model())


@pytest.mark.parametrize("cls", public_estimators())
def test_every_estimator_is_saved_in_each_of_its_versions(cls):
    folders = {path.parent.name for path in FOLDER.glob(f"format-*/{cls.__name__}.pickle")}
    assert folders == {f"format-{version + 1}" for version in range(cls._state_version())}


@pytest.mark.parametrize("cls", public_estimators())
def test_no_class_hides_a_migration_of_its_bases(cls):
    assert {migration for base in cls.__mro__ for migration in vars(base).get("_migrations", ())} == {*cls._migrations}


@pytest.mark.parametrize("name", MODELS)
def test_a_pickle_names_no_private_module(name):
    assert type(PublicOnly(io.BytesIO(pickle.dumps(MODELS[name][0]()))).load()).__name__ == name


@pytest.mark.parametrize("name", subjects.SUBJECTS)
def test_nor_does_that_of_any_variant(name):
    model = subjects.fit(subjects.new(name), *subjects.counts(40))
    assert type(PublicOnly(io.BytesIO(pickle.dumps(model))).load()) is type(model)


def test_nor_does_that_of_given_splits():
    splits = [([0, 1], [2]), ([2], [0])]
    assert list(PublicOnly(io.BytesIO(pickle.dumps(check_cv(splits)))).load().split()) == splits


def test_nor_does_that_of_a_data_set():
    assert PublicOnly(io.BytesIO(pickle.dumps(load_iris()))).load().data.shape == (150, 4)


@pytest.mark.parametrize("name", MODELS)
def test_a_newer_format_is_refused_by_name(monkeypatch, name):
    model = MODELS[name][0]()
    with monkeypatch.context() as later_release:
        later_release.setattr(type(model), "_migrations", (*model._migrations, dict))
        saved, version = pickle.dumps(model), model._state_version()
    with pytest.raises(ValueError, match=f"This {name} was saved in format {version},.* Upgrade fastml"):
        pickle.loads(saved)


def test_migrations_run_in_order_from_the_saved_version_and_touch_no_other_class(monkeypatch):
    def rename(state):
        return {"_rows" if name == "_summary" else name: value for name, value in state.items()}

    def add(state):
        return state | {"_n_columns": len(state["_rows"])}

    def steps(saved):
        return pickle.loads(saved).named_steps.values()

    first = pickle.dumps(make_pipeline(StandardScaler(), MinMaxScaler()).fit(X))
    monkeypatch.setattr(StandardScaler, "_migrations", (rename,))
    second = pickle.dumps(pickle.loads(first))
    monkeypatch.setattr(StandardScaler, "_migrations", (rename, add))
    for standard, min_max in (steps(first), steps(second)):
        assert standard._n_columns == 3
        assert not hasattr(standard, "_summary")
        assert (standard._state_version(), min_max._state_version(), len(min_max._summary)) == (3, 1, 3)
    monkeypatch.setattr(StandardScaler, "_migrations", (None, add))  # the first must not run again
    assert next(iter(steps(second)))._n_columns == 3


@pytest.mark.parametrize("name", subjects.SUBJECTS)
def test_a_model_in_a_read_only_map_answers_and_goes_on_learning(tmp_path, name):
    rows, y, weights = subjects.counts(40)
    model = subjects.fit(subjects.new(name), rows, y, weights)
    joblib.dump(model, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert subjects.bits(subjects.answers(loaded, rows, y)) == subjects.bits(subjects.answers(model, rows, y))
    for either in (model, loaded):
        subjects.fit(either, rows, y, method="partial_fit" if hasattr(model, "partial_fit") else "fit")
    assert subjects.bits(subjects.answers(loaded, rows, y)) == subjects.bits(subjects.answers(model, rows, y))


def load(**changes):
    state = KNeighborsClassifier().fit(X, LABELS).__getstate__()
    model = KNeighborsClassifier.__new__(KNeighborsClassifier)
    model.__setstate__(state | changes)
    return model


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"_fit_X": X[:5]}, "damaged"),
        ({"_fit_X": X * np.nan}, "NaN"),
        ({"_y": np.zeros(3, int)}, "inconsistent"),
        ({"_y": np.full(30, 99)}, "do not fit"),
    ],
)
def test_damaged_state_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        load(**changes).predict(X)


@pytest.mark.parametrize(
    ("name", "attribute", "edit"),
    [
        ("OneHotEncoder", "categories_", lambda old: old[:-1]),
        ("OneHotEncoder", "categories_", lambda old: [np.append(each, 99) for each in old]),
        ("OneHotEncoder", "drop_idx_", lambda old: np.full(3, -1)),
        ("OneHotEncoder", "drop_idx_", lambda old: np.tile(old, 2)),
        ("OrdinalEncoder", "categories_", lambda old: [each[1:] for each in old]),
        ("OrdinalEncoder", "categories_", lambda old: [each[:, None] for each in old]),
        ("PolynomialFeatures", "n_output_features_", lambda old: old + 1),
        ("SimpleImputer", "statistics_", lambda old: old[:1]),
        ("MissingIndicator", "features_", lambda old: old - 3),
        ("MissingIndicator", "features_", lambda old: np.tile(old, 2)),
    ],
)
def test_a_transformer_whose_attributes_do_not_fit_refuses_to_answer(name, attribute, edit):
    model = MODELS[name][0]()
    setattr(model, attribute, edit(getattr(model, attribute)))
    loaded = pickle.loads(pickle.dumps(model))
    with pytest.raises(ValueError, match=f"This {name} is damaged: {attribute} does not fit"):
        loaded.transform(X)
