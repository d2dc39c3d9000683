import sys
from types import SimpleNamespace

import pytest

from fastml.cluster import KMeans
from tests.conformance.ratchet import Baseline
from tests.conformance.reach import names_used

BASELINE = Baseline.from_run(
    "1.9.1",
    swapped=["cluster.KMeans"],
    passed=["a.py::test_passes", "a.py::test_mixed[1]"],
    failed=["a.py::test_mixed[2]", "a.py::test_fails[1]", "a.py::test_fails[2]"],
)


def test_a_function_without_a_passing_case_is_recorded_once():
    assert BASELINE.failing == {"a.py::test_mixed[2]", "a.py::test_fails"}


@pytest.mark.parametrize("test", ["a.py::test_mixed[2]", "a.py::test_fails[1]"])
def test_a_failure_may_stay_listed(test):
    assert BASELINE.allows(test, "private", set())


@pytest.mark.parametrize("label", ["missing", "private"])
@pytest.mark.parametrize("test", ["a.py::test_passes", "a.py::test_mixed[1]"])
def test_a_test_that_passed_needs_a_departure_or_a_new_name(test, label):
    assert not BASELINE.allows(test, label, {"cluster.KMeans"})
    assert BASELINE.allows(test, label, {"cluster.KMeans", "cluster.DBSCAN"})
    assert BASELINE.allows(test, "departure", {"cluster.KMeans"})


def test_a_baseline_is_read_as_it_was_written(tmp_path):
    BASELINE.save(tmp_path / "baseline.json")
    assert Baseline.load(tmp_path / "baseline.json") == BASELINE


@pytest.mark.parametrize(
    ("function", "parameters", "expected"),
    [
        (lambda: KMeans(), {}, {"cluster.KMeans"}),
        (lambda model: model.fit(), {"model": KMeans()}, {"cluster.KMeans"}),
        (lambda model: model.fit(), {"model": None}, set()),
    ],
)
def test_only_the_names_that_a_test_refers_to_excuse_it(function, parameters, expected):
    callspec = SimpleNamespace(params=parameters)
    item = SimpleNamespace(module=sys.modules[__name__], function=function, callspec=callspec, fixturenames=[])
    assert names_used(item, {"cluster.KMeans", "cluster.kmeans_plusplus"}) == expected
