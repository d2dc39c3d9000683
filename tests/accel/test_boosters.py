"""Programs that boost accelerated estimators, or look inside a booster."""

import numpy as np
import sklearn.ensemble
import sklearn.inspection
import sklearn.tree

from fastml import accel
from tests.saved.models import TARGETS, X

from .test_estimators import library_of


def test_adaboost_gets_fastmls_own_tree_and_shows_scikit_learns():
    tree = accel.DecisionTreeRegressor(max_depth=2)
    model = accel.AdaBoostRegressor(tree, n_estimators=3, random_state=0).fit(X, TARGETS)
    assert len(model._unaccelerated()._trees_for(X)) == 3
    assert model.estimator is tree
    assert all(sklearn.tree.export_text(member) for member in model.estimators_)
    model.predict(X)
    assert library_of(model) == "fastml"


def test_a_monitor_gets_scikit_learns_model():
    def monitor(i, model, variables):
        return isinstance(model, sklearn.ensemble.GradientBoostingRegressor) and "X_csr" in variables

    assert accel.GradientBoostingRegressor().fit(X, TARGETS, monitor=monitor).n_estimators_ == 1


def test_partial_dependence_recurses_through_the_trees():
    model = accel.GradientBoostingRegressor(n_estimators=3, max_depth=1).fit(X, TARGETS)
    recursion, brute = (
        sklearn.inspection.partial_dependence(model, X, [1], method=method).average for method in ("recursion", "brute")
    )
    np.testing.assert_allclose(recursion + TARGETS.mean(), brute)
    assert np.ptp(brute) > 1
