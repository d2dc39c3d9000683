import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import sklearn

from fastml import config_context, get_config, set_config
from fastml._core.parallel import machine
from fastml._core.parallel.machine import thread_count
from fastml.linear_model import Ridge
from tests.programs import WITHOUT_SKLEARN, run


def test_each_source_of_a_thread_count_overrides_the_one_before(monkeypatch):
    monkeypatch.setattr(machine, "core_count", lambda: 16)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delenv("FASTML_NUM_THREADS", raising=False)
    assert thread_count() == 16
    monkeypatch.setenv("OMP_NUM_THREADS", "8,2")
    assert thread_count() == 8
    monkeypatch.setenv("FASTML_NUM_THREADS", "6")
    assert thread_count() == 6
    with config_context(n_threads=4):
        assert [thread_count(n_jobs) for n_jobs in (None, 3, -1, -2, -99)] == [4, 3, 16, 15, 1]


@pytest.mark.parametrize("value", ["0", "-2", "many"])
def test_a_bad_thread_variable_is_named(monkeypatch, value):
    monkeypatch.setenv("FASTML_NUM_THREADS", value)
    with pytest.raises(ValueError, match="FASTML_NUM_THREADS"):
        thread_count()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/a/b", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000", "a/memory.max": "4096"}),
        (
            "4:cpu,cpuacct:/elsewhere\n3:memory:/",
            {
                "cpu,cpuacct/cpu.cfs_quota_us": "250000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "4096",
            },
        ),
        *(
            (
                "4:cpuacct,cpu:/a job\n3:memory:/a job",
                {
                    f"{folder}/a job/cpu.cfs_quota_us": "250000",
                    f"{folder}/a job/cpu.cfs_period_us": "100000",
                    "memory/a job/memory.limit_in_bytes": "4096",
                },
            )
            for folder in ("cpu,cpuacct", "cpuacct,cpu", "cpu")
        ),
    ],
)
def test_container_limits_are_read(monkeypatch, tmp_path, membership, files):
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_CGROUP_ROOT", str(tmp_path))
    monkeypatch.setattr(machine, "_CGROUP_MEMBERSHIP", str(tmp_path / "membership"))
    assert (machine._cpu_quota.__wrapped__(), machine.memory_limit.__wrapped__()) == (3, 4096)


def test_a_context_belongs_to_its_thread_and_undoes_what_is_set_inside():
    before = get_config()
    with config_context(n_threads=3), ThreadPoolExecutor(1) as other:
        set_config(progress=False)
        assert get_config() == {**before, "n_threads": 3, "progress": False}
        inherits = getattr(sys.flags, "thread_inherit_context", False)  # as on free-threaded Python
        assert other.submit(get_config).result() == (get_config() if inherits else before)
    assert get_config() == before


def test_bad_settings_are_named():
    with pytest.raises(TypeError, match="no setting 'threads'"):
        set_config(threads=2)
    with pytest.raises(ValueError, match="'n_threads' parameter of set_config"):
        set_config(n_threads=0)


def test_every_setting_of_scikit_learn_is_passed_on_and_taken_back():
    before, ours = sklearn.get_config(), get_config()
    assert ours == before | {"n_threads": None, "progress": "auto"}
    changes = {"display": "text", "enable_metadata_routing": True, "transform_output": "pandas", "working_memory": 5}
    with config_context(**changes, assume_finite=None):
        set_config(print_changed_only=False)
        assert sklearn.get_config() == before | changes | {"print_changed_only": False}
        assert get_config() == ours | sklearn.get_config()
        assert "alpha=1.0" in repr(Ridge())
    assert (sklearn.get_config(), get_config(), repr(Ridge())) == (before, ours, "Ridge()")


def test_settings_that_were_given_to_scikit_learn_are_reported_and_kept():
    with sklearn.config_context(display="text", transform_output="polars"):
        before = sklearn.get_config()
        with config_context(display="diagram", transform_output="default"):
            assert (get_config()["display"], get_config()["transform_output"]) == ("diagram", "default")
        with config_context(**get_config()):
            assert sklearn.get_config() == before
        assert sklearn.get_config() == before


def test_settings_need_no_scikit_learn_unless_they_route():
    program = """
import fastml
fastml.set_config(display="text", transform_output="pandas")
try:
    fastml.set_config(enable_metadata_routing=True)
except ImportError as error:
    print(error, fastml.get_config()["display"], fastml.get_config()["enable_metadata_routing"])
"""
    assert run("-c", WITHOUT_SKLEARN + program).stdout.endswith("Install it. text False\n")


def test_the_output_setting_reaches_a_scikit_learn_that_is_imported_later():
    program = """
import sys, fastml
fastml.set_config(**fastml.get_config() | {"transform_output": "pandas"})
assert "sklearn" not in sys.modules
from sklearn.decomposition import PCA
X, y = fastml.datasets.load_iris(return_X_y=True)
first = fastml.preprocessing.FunctionTransformer(lambda frame: frame[["pca0"]])
model = fastml.pipeline.make_pipeline(PCA(2), first, fastml.linear_model.Ridge())
search = fastml.model_selection.GridSearchCV(model, {"ridge__alpha": [1, 2]}, error_score="raise").fit(X, y)
print(list(search.best_estimator_[:1].transform(X).columns))
"""
    assert run("-c", program).stdout.strip() == "['pca0', 'pca1']"
