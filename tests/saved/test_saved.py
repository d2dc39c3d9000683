import io
import pickle

import numpy as np
import pytest

from fastml.base import _FORMAT
from fastml.neighbors import KNeighborsClassifier
from tests.estimators import public_estimators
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


def load(**changes):
    state = KNeighborsClassifier().fit(X, LABELS).__getstate__()
    model = KNeighborsClassifier.__new__(KNeighborsClassifier)
    model.__setstate__(state | changes)
    return model


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"_fastml_format": _FORMAT + 1}, f"saved in format {_FORMAT + 1}"),
        ({"_fit_X": X[:5]}, "damaged"),
        ({"_fit_X": X * np.nan}, "NaN"),
        ({"_y": np.zeros(3, int)}, "inconsistent"),
        ({"_y": np.full(30, 99)}, "do not fit"),
    ],
)
def test_newer_or_damaged_state_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        load(**changes).predict(X)
