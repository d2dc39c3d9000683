"""Asking for a part of scikit-learn that fastml lacks."""

import importlib
import inspect
import pkgutil

import pytest
import sklearn

import fastml
from fastml._core.compat.unimplemented import MODULES
from tests.programs import WITHOUT_SKLEARN, run

PACKAGES = [name for name in fastml._MODULES if name != "plot"]


@pytest.mark.parametrize(
    ("statement", "error", "theirs"),
    [
        ("fastml.ensemble", AttributeError, "ensemble"),
        ("import fastml.svm", ModuleNotFoundError, "svm"),
        ("from fastml import svm", ImportError, "svm"),
        ("from fastml.svm import SVC", ModuleNotFoundError, "svm"),
        ("from fastml.feature_extraction.text import CountVectorizer", ModuleNotFoundError, "feature_extraction"),
        ("from fastml.linear_model import Ridge, Lasso", ImportError, "linear_model.Lasso"),
        ("from fastml.metrics.pairwise import rbf_kernel", ImportError, "metrics.pairwise.rbf_kernel"),
        ("fastml.cluster.DBSCAN", AttributeError, "cluster.DBSCAN"),
    ],
)
def test_the_error_points_to_the_docs_and_to_scikit_learn(statement, error, theirs):
    with pytest.raises(error, match=rf"docs/scikit-learn\.md.* sklearn\.{theirs},"):
        exec(statement, {"fastml": fastml})


@pytest.mark.parametrize("name", PACKAGES)
def test_each_module_explains_and_can_still_be_inspected(name):
    module = getattr(fastml, name)
    with pytest.raises(ImportError, match=r"docs/scikit-learn\.md"):
        exec(f"from fastml.{name} import Absent")
    assert not hasattr(module, "Absent")
    assert inspect.unwrap(module) is module
    assert set(module.__all__) <= dict(inspect.getmembers(module)).keys()


def test_each_module_of_scikit_learn_is_offered_or_explained():
    theirs = {name for name in sklearn.__all__ if importlib.util.find_spec(f"sklearn.{name}")} | {"utils"}
    assert theirs - set(fastml._MODULES) == MODULES
    assert not MODULES & {module.name for module in pkgutil.iter_modules(fastml.__path__)}


def test_it_needs_no_import_hook_and_no_scikit_learn():
    program = """
import numpy
hooks = list(sys.meta_path), list(sys.path_hooks), list(sys.path)
try:
    import fastml.svm
except ImportError as error:
    print(error)
assert hooks == (sys.meta_path, sys.path_hooks, sys.path)
"""
    assert "docs/scikit-learn.md" in run("-c", WITHOUT_SKLEARN + program).stdout
