import io
import pickle

import joblib
import numpy as np
import pytest

from fastml.base import _FORMAT
from fastml.neighbors import KNeighborsClassifier
from tests.estimators import public_estimators
from tests.promises import subjects
from tests.saved.models import FOLDER, LABELS, MODELS, X, answer_of
from tests.twins import assert_same


@pytest.mark.kernels
@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("format-*/*.pickle")), ids=lambda path: path.parent.name + path.stem
)
def test_models_of_every_format_still_give_their_answers(path):
    model, method, answer = pickle.loads(path.read_bytes())
    if type(model).__module__ in ("fastml.linear_model", "fastml.naive_bayes"):  # sums round by the vectors' width
        assert_same(answer_of(model, method), answer)
    else:
        np.testing.assert_equal(answer_of(model, method), answer)


def test_every_estimator_is_saved_in_the_current_format():
    saved = {path.stem for path in FOLDER.glob(f"format-{_FORMAT}/*.pickle")}
    assert saved == {estimator.__name__ for estimator in public_estimators()}


@pytest.mark.parametrize("name", MODELS)
def test_a_pickle_names_no_private_module(name):
    class Checking(pickle.Unpickler):
        def find_class(self, module, name):
            assert not (module.startswith("fastml") and "._" in module), f"{module}.{name}"
            return super().find_class(module, name)

    assert type(Checking(io.BytesIO(pickle.dumps(MODELS[name][0]()))).load()).__name__ == name


@pytest.mark.parametrize("name", MODELS)
def test_a_newer_format_is_refused_by_name(monkeypatch, name):
    with monkeypatch.context() as later_release:
        later_release.setattr("fastml.base._FORMAT", _FORMAT + 1)
        model = MODELS[name][0]()
        saved, state = pickle.dumps(model), model.__getstate__()
    with pytest.raises(ValueError, match=f"saved in format {_FORMAT + 1}.* Upgrade fastml"):
        pickle.loads(saved)  # a step inside may be the first to speak
    with pytest.raises(ValueError, match=f"This {name} was saved in format {_FORMAT + 1}"):
        object.__new__(type(model)).__setstate__(state)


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
