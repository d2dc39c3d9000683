"""scikit-learn's callbacks on fastml's estimators."""

import numpy as np
import pytest
from sklearn.callback import ScoringMonitor

from fastml.datasets import load_iris
from fastml.linear_model import Ridge
from fastml.model_selection import GridSearchCV
from fastml.pipeline import make_pipeline
from fastml.preprocessing import StandardScaler

X, y = load_iris(return_X_y=True)


class Recorder:
    def __init__(self):
        self.events = []

    def setup(self, estimator, context):
        self.events.append("setup")

    def on_fit_task_begin(self, estimator, context):
        self.events.append(f"begin {type(estimator).__name__}")

    def on_fit_task_end(self, estimator, context):
        self.events.append(f"end {type(estimator).__name__}")

    def teardown(self, estimator, context):
        self.events.append("teardown")


class Propagated(Recorder):
    max_propagation_depth = None


def test_a_pipeline_passes_callbacks_to_its_steps_for_one_fit():
    callback = Propagated()
    model = make_pipeline(StandardScaler(), Ridge()).set_callbacks(callback).fit(X, y)
    model[-1].fit(X, y)
    steps = ["begin StandardScaler", "end StandardScaler", "begin Ridge", "end Ridge"]
    assert callback.events == ["setup", "begin Pipeline", *steps, "end Pipeline", "teardown"]


def test_a_failed_fit_tears_down_and_leaves_nothing():
    callback = Propagated()
    model = make_pipeline(StandardScaler(), Ridge()).set_callbacks(callback)
    before = [vars(part).copy() for part in (model, *model)]
    with pytest.raises(ValueError, match="inconsistent"):
        model.fit(X, y[1:])
    assert callback.events[-2:] == ["begin Ridge", "teardown"]
    assert [vars(part) for part in (model, *model)] == before


@pytest.mark.parametrize("watched", ["search", "pipeline", "step"])
def test_candidates_that_would_share_work_each_report_their_fit(watched):
    model = make_pipeline(StandardScaler(), Ridge())
    search = GridSearchCV(model, {"ridge__alpha": [1, 10, 100]}, cv=2, error_score="raise")
    expected = search.fit(X, y).cv_results_["mean_test_score"]
    callback = Recorder() if watched == "step" else Propagated()
    {"search": search, "pipeline": model, "step": model[-1]}[watched].set_callbacks(callback)
    np.testing.assert_allclose(search.fit(X, y).cv_results_["mean_test_score"], expected)
    assert callback.events.count("begin Ridge") == callback.events.count("end Ridge") == 3 * 2 + 1


def test_a_monitor_scores_the_fitted_model():
    monitor = ScoringMonitor(scoring="r2")
    model = Ridge().set_callbacks(monitor).fit(X, y)
    assert [row["r2"] for row in monitor.get_logs().data] == [pytest.approx(model.score(X, y))]
