import copy
import pickle
import warnings

import numpy as np
import pytest
import sklearn
import sklearn.exceptions
import sklearn.neighbors
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastml import clone, exceptions
from fastml.base import BaseEstimator, ClassifierMixin, is_classifier
from fastml.datasets import load_wine
from fastml.neighbors import KNeighborsClassifier
from fastml.preprocessing import LabelEncoder


class Wrapper(BaseEstimator):
    def __init__(self, inner=None, sizes=(1,)):
        self.inner = inner
        self.sizes = sizes


def test_nested_parameters():
    model = Wrapper().set_params(inner__p=1, inner=KNeighborsClassifier())
    assert model.get_params()["inner__p"] == 1
    assert model.get_params(deep=False).keys() == {"inner", "sizes"}


@pytest.mark.parametrize("name", ["size", "inner__mertic", "sizes__x"])
def test_a_misspelt_parameter_is_named_and_nothing_is_set(name):
    model = Wrapper(KNeighborsClassifier())
    with pytest.raises(ValueError, match=f"Invalid parameter '.*{name.split('__')[-1]}'"):
        model.set_params(sizes=(2,), **{name: 1})
    assert model.sizes == (1,)


def test_a_clone_shares_nothing_and_is_unfitted():
    model = Wrapper(KNeighborsClassifier(1).fit([[0]], [0]), [1, 2])
    twin = clone(model)
    assert repr(twin) == repr(model)
    assert twin.sizes is not model.sizes
    assert not hasattr(twin.inner, "classes_")
    with pytest.raises(TypeError, match="Cannot clone"):
        clone(KNeighborsClassifier)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"n_neighbors": 3, "p": 2.0},
        {"weights": "distance", "metric": "manhattan", "algorithm": "kd_tree", "leaf_size": 12, "n_neighbors": 11},
    ],
)
def test_repr_is_scikit_learns(parameters):
    assert repr(KNeighborsClassifier(**parameters)) == repr(sklearn.neighbors.KNeighborsClassifier(**parameters))


def test_either_library_catches_our_errors_and_they_pickle():
    with pytest.raises(sklearn.exceptions.NotFittedError) as caught:
        KNeighborsClassifier().predict([[0]])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, exceptions.NotFittedError)
    assert copy.args == caught.value.args


@pytest.mark.parametrize("module", [exceptions, sklearn.exceptions])
def test_either_librarys_filter_catches_our_warnings_at_the_users_line(module):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", module.DataConversionWarning)
        KNeighborsClassifier().fit([[0]], [[0]])
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("routing", [False, True])
def test_our_estimators_work_in_scikit_learns_tools(routing):
    X, y = load_wine(return_X_y=True)
    grid = {"kneighborsclassifier__n_neighbors": [1, 5, 15]}
    with sklearn.config_context(enable_metadata_routing=routing):
        ours, theirs = (
            GridSearchCV(make_pipeline(StandardScaler(), model), grid, error_score="raise").fit(X, y)
            for model in (KNeighborsClassifier(), sklearn.neighbors.KNeighborsClassifier())
        )
    assert is_classifier(ours)
    np.testing.assert_array_equal(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


@pytest.mark.parametrize("mixin", [ClassifierMixin, sklearn.base.ClassifierMixin])
@pytest.mark.parametrize("base", [BaseEstimator, sklearn.base.BaseEstimator])
def test_bases_from_both_libraries_mix(mixin, base):
    model = type("Mixed", (mixin, base), {})()
    assert is_classifier(model)
    assert sklearn.base.is_classifier(model)


def test_a_method_that_an_estimator_lacks_is_not_listed():
    model = KNeighborsClassifier()
    assert "predict" in dir(model)
    assert "set_output" not in dir(LabelEncoder())
    assert "set_score_request" in dir(model)
    assert "set_fit_request" not in dir(model)
    assert "set_callbacks" not in dir(BaseEstimator())


def test_values_in_slots_are_not_lost_in_silence():
    class Slotted(BaseEstimator):
        __slots__ = ("size",)

    with pytest.raises(TypeError, match="__slots__"):
        copy.deepcopy(Slotted())
