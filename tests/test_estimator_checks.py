"""scikit-learn's own checks of the estimator protocol."""

import pytest
from sklearn.utils import estimator_checks

from fastml import neighbors

# No check is expected to fail for scikit-learn's classes of these names.
ESTIMATORS = [
    estimator(metric=metric)
    for estimator in (neighbors.NearestNeighbors, neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor)
    for metric in ("minkowski", "precomputed")
]

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_check_estimator(estimator):
    results = estimator_checks.check_estimator(estimator, on_fail=None, on_skip=None)
    assert {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"} == {}
    assert sum(result["status"] == "passed" for result in results) > 30


@pytest.mark.parametrize("estimator", ESTIMATORS[::2], ids=repr)
def test_column_names(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
