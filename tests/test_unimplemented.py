"""Asking for a part of scikit-learn that fastml lacks."""

import importlib.util
import inspect

import pytest

import fastml

PACKAGES = [name for name in fastml._PUBLIC_MODULES if name not in ("accel", "plot")]


@pytest.mark.parametrize(
    ("statement", "error", "theirs"),
    [
        ("fastml.gaussian_process", AttributeError, "gaussian_process"),
        ("from fastml import gaussian_process", ImportError, "gaussian_process"),
        ("from fastml.linear_model import Ridge, ARDRegression", ImportError, "linear_model.ARDRegression"),
        ("from fastml.metrics.pairwise import distance_metrics", ImportError, "metrics.pairwise.distance_metrics"),
        ("fastml.cluster.SpectralBiclustering", AttributeError, "cluster.SpectralBiclustering"),
    ],
)
def test_the_error_points_to_scikit_learn(statement, error, theirs):
    with pytest.raises(error, match=rf"a part of scikit-learn.* sklearn\.{theirs},.* -m fastml\.accel"):
        exec(statement, {"fastml": fastml})


@pytest.mark.parametrize("name", PACKAGES)
def test_each_module_explains_and_can_still_be_inspected(name):
    module = importlib.import_module(f"fastml.{name}")
    with pytest.raises(ImportError, match="a part of scikit-learn"):
        exec(f"from fastml.{name} import Absent")
    assert not hasattr(module, "Absent")
    assert inspect.unwrap(module) is module
    assert set(module.__all__) <= dict(inspect.getmembers(module)).keys()


def test_a_missing_module_is_missing_as_in_any_package():
    assert importlib.util.find_spec("fastml.gaussian_process") is None
    assert len(fastml.__path__) == 1
    for statement in ("import fastml.gaussian_process", "from fastml.gaussian_process.kernels import RBF"):
        with pytest.raises(ModuleNotFoundError, match=r"^No module named 'fastml\.gaussian_process'$"):
            exec(statement)
