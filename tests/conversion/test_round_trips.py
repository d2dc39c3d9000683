"""Every estimator converts both ways, with each option and kind of input that changes what it holds."""

import inspect
import pickle
import warnings

import numpy as np
import pytest

from fastml import from_sklearn, to_sklearn
from fastml._conversion.converter import RULES
from fastml._conversion.counterparts import counterpart
from tests.public import public_estimators
from tests.saved.recipes import METHODS
from tests.saved.variants import VARIANTS

ESTIMATORS = sorted(cls.__name__ for cls in public_estimators() if counterpart(cls, "sklearn"))
WITHOUT_COUNTERPART = {
    "DecisionTreeClassifier-categorical": "categorical splits",
    "DecisionTreeRegressor-categorical": "categorical splits",
    "KMeans-cosine_dask": "metric='cosine'",
    "KNeighborsClassifier-subclass": "NearestLabel cannot be converted",
    "RandomForestClassifier-categorical": "categorical splits",
    "SGDRegressor-subclass": "CountingRegressor cannot be converted",
}


def variants_of(name):
    """Those that fit a copy of a model, by their full names."""
    variants = {f"{name}-{key}": variant for key, variant in VARIANTS[name].items()}
    return {key: variant for key, variant in variants.items() if inspect.signature(variant.make).parameters}


def leaves(answer):
    if isinstance(answer, (list, tuple)):
        return [leaf for part in answer for leaf in leaves(part)]
    return [np.asarray(answer)]


def assert_answer_alike(variant, first, second, label):
    if hasattr(first, "labels_"):
        np.testing.assert_array_equal(first.labels_, second.labels_, err_msg=label)
    if hasattr(first, "dbscan_clustering"):  # only ours predicts
        return
    answers = [variant.ask(model) for model in (first, second)]
    if label.startswith("HistGradientBoosting") and not all("feature_importances_" in found for found in answers):
        answers = [{key: found[key] for key in found.keys() - {"feature_importances_"}} for found in answers]  # ours
    for key in {*METHODS, "names", "best_params_", "feature_importances_"} & {*answers[0], *answers[1]}:
        pair = [found[key][0] if key == "kneighbors" else found[key] for found in answers]  # tied indices may differ
        if key == "best_params_":
            pair = list(map(repr, pair))
        if key == "predict" and isinstance(shares := answers[0].get("predict_proba"), np.ndarray):
            is_clear = np.ptp(np.sort(shares)[:, -2:], axis=1) > 1e-5  # rounding chooses among equally likely classes
            pair = [classes[is_clear] for classes in pair]
        for one, other in zip(*map(leaves, pair), strict=True):
            assert one.dtype.kind == other.dtype.kind, f"{label} {key}"
            if one.dtype.kind == "f":
                tolerance = 2e-5 if variant.is_float32 else 1e-7 if key == "kneighbors" else 1e-10
                np.testing.assert_allclose(one, other, rtol=tolerance, atol=tolerance, err_msg=f"{label} {key}")
            else:
                np.testing.assert_array_equal(one, other, err_msg=f"{label} {key}")


@pytest.fixture(autouse=True)
def short_fits_may_warn():
    warnings.filterwarnings("ignore", module="sklearn")


def test_every_estimator_that_both_have_has_a_rule():
    assert sorted(RULES) == ESTIMATORS


@pytest.mark.parametrize("name", ESTIMATORS)
def test_our_fit_predicts_alike_in_scikit_learn_and_back(name):
    for label, variant in variants_of(name).items():
        if "dask" in label and label not in WITHOUT_COUNTERPART and name != "KMeans":
            continue
        ours = variant.make()
        if label in WITHOUT_COUNTERPART:
            with pytest.raises(ValueError, match=WITHOUT_COUNTERPART[label]):
                to_sklearn(ours)
            continue
        saved = pickle.dumps(to_sklearn(ours))
        assert b"fastml" not in saved or label == "Pipeline-own_step", label
        assert_answer_alike(variant, ours, pickle.loads(saved), label)
        assert_answer_alike(variant, ours, from_sklearn(pickle.loads(saved)), label)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_their_fit_predicts_alike_in_fastml(name):
    n_compared = 0
    for label, variant in variants_of(name).items():
        if any(word in label for word in ("dask", "file", "gathered")) or label in WITHOUT_COUNTERPART:
            continue
        if label == "HDBSCAN-centres":  # scikit-learn does not estimate the variances of "seuclidean"
            continue
        try:
            theirs = variant.make(to_sklearn)
        except ValueError as error:
            if "scikit-learn has no parameter" in str(error):
                continue
            raise
        saved = pickle.dumps(from_sklearn(theirs))
        assert b"sklearn." not in saved, label
        assert_answer_alike(variant, theirs, pickle.loads(saved), label)
        n_compared += 1
    assert n_compared or name == "LabelEncoder"
