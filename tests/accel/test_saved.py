"""Pickles made under the accelerator. `python -m tests.accel.test_saved` saves those that are not saved yet."""

import io
import pickle
from pathlib import Path

import pytest
import sklearn
from sklearn.base import BaseEstimator

from fastml import accel
from tests.saved.models import LABELS, X
from tests.saved.pickles import PublicOnly
from tests.twins import assert_same

FOLDER = Path(__file__).parent / "saved"


def search():
    columns = accel.ColumnTransformer([("scaled", accel.StandardScaler(), [0, 1])], remainder="passthrough")
    steps = [("columns", columns.set_output(transform="pandas")), ("last", accel.GaussianNB())]
    return accel.GridSearchCV(accel.Pipeline(steps), {"last__var_smoothing": [0.1, 1]}, cv=2)


MODELS = {"search": search, "tree": lambda: accel.DecisionTreeClassifier(max_depth=2, random_state=0)}


@pytest.mark.parametrize("name", MODELS)
def test_a_released_pickle_loads_as_it_was_saved(name):
    fitted, unfitted, cls, answer = pickle.loads((FOLDER / f"{name}.pickle").read_bytes())
    assert isinstance(fitted, BaseEstimator)
    assert type(fitted) is type(unfitted) is cls is type(MODELS[name]())
    assert repr(fitted) == repr(unfitted) == repr(MODELS[name]())
    assert_same(fitted.predict_proba(X), answer)


@pytest.mark.parametrize("name", MODELS)
def test_a_pickle_names_neither_scikit_learn_nor_a_private_module(name):
    saved = pickle.dumps(MODELS[name]().fit(X, LABELS))
    assert b"sklearn." not in saved
    assert PublicOnly(io.BytesIO(saved)).load().classes_.tolist() == ["a", "b", "c"]


def test_a_tree_is_saved_in_our_format_after_scikit_learn_has_read_it():
    model = MODELS["tree"]().fit(X, LABELS)
    model._label = f"{model.tree_.node_count} nodes"
    saved = pickle.dumps(model)
    assert b"sklearn." not in saved
    assert pickle.loads(saved)._label == model._label
    assert pickle.loads(saved)._fastml.model is not None
    model.tree_.value[0] = 0.25
    saved = pickle.dumps(model)
    assert set(pickle.loads(saved).tree_.value[0].flat) == {0.25}


def test_metadata_requests_are_saved_in_our_format():
    with sklearn.config_context(enable_metadata_routing=True):
        saved = pickle.dumps(accel.Ridge().set_fit_request(sample_weight="trust"))
        assert b"sklearn." not in saved
        assert pickle.loads(saved).get_metadata_routing().fit.requests == {"sample_weight": "trust"}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, make in MODELS.items():
        if not (path := FOLDER / f"{name}.pickle").exists():
            model = make().fit(X, LABELS)
            path.write_bytes(pickle.dumps((model, make(), type(model), model.predict_proba(X)), protocol=5))
