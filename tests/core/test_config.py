from concurrent.futures import ThreadPoolExecutor

import pytest

from fastml import config_context, get_config, set_config
from fastml._core.parallel import machine
from fastml._core.parallel.machine import thread_count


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
        assert other.submit(get_config).result() == before
    assert get_config() == before


def test_bad_settings_are_named():
    with pytest.raises(TypeError, match="no setting 'threads'"):
        set_config(threads=2)
    with pytest.raises(ValueError, match="'n_threads' parameter of set_config"):
        set_config(n_threads=0)
