"""What a job inherits from its caller in joblib's worker processes."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastml import config_context
from fastml.datasets import load_iris
from fastml.exceptions import ConvergenceWarning
from fastml.linear_model import LogisticRegression
from fastml.model_selection import cross_val_score
from fastml.pipeline import make_pipeline
from tests.programs import run

X, y = load_iris(return_X_y=True)


def test_a_filter_that_raises_holds_in_workers():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", ConvergenceWarning)
        with pytest.raises(ConvergenceWarning):
            cross_val_score(LogisticRegression(max_iter=1), X, y, n_jobs=2, error_score="raise")


def test_a_filter_that_ignores_holds_in_workers_for_its_call_alone():
    program = """
import sys, warnings, fastml
X, y = fastml.datasets.load_iris(return_X_y=True)
for action in ("ignore", "default"):
    with warnings.catch_warnings():
        warnings.filterwarnings(action, message=".*")
        fastml.model_selection.cross_val_score(fastml.linear_model.LogisticRegression(max_iter=1), X, y, n_jobs=2)
    print("done", file=sys.stderr, flush=True)
"""
    ignored, shown, _ = run("-c", program).stderr.split("done\n")
    assert (ignored, "ConvergenceWarning" in shown) == ("", True)


def test_metadata_is_routed_in_a_worker_that_gets_only_our_objects():
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(
            LogisticRegression().set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        )
        options = {"params": {"sample_weight": np.where(y == 2, 0.01, 1)}, "error_score": "raise", "cv": 2}
        assert_array_equal(cross_val_score(model, X, y, n_jobs=2, **options), cross_val_score(model, X, y, **options))


def test_a_filters_category_need_not_be_importable():
    program = """
import sys, types, warnings, fastml
module = sys.modules["only_here"] = types.ModuleType("only_here")
module.Local = type("Local", (Warning,), {"__module__": "only_here"})
warnings.simplefilter("ignore", module.Local)
warnings.simplefilter("error", UserWarning)
X, y = fastml.datasets.load_iris(return_X_y=True)
model = fastml.linear_model.LogisticRegression(max_iter=1)
try:
    fastml.model_selection.cross_val_score(model, X, y, n_jobs=2, error_score="raise")
except fastml.exceptions.ConvergenceWarning:
    print("raised")
"""
    assert run("-c", program).stdout == "raised\n"
