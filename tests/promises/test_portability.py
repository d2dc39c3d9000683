"""What Linux has and macOS lacks is taken away, and the answers stay the same."""

import hashlib
import multiprocessing
import os
import pickle
from concurrent.futures import ProcessPoolExecutor

import pytest

from fastml._core.parallel import machine
from tests.programs import run
from tests.promises.blocks import assert_the_pool_works, small_blocks
from tests.promises.subjects import SUBJECTS, answers, bits, counts, fit, new

X, Y, WEIGHTS = counts(300, 6)

WITHOUT_LINUX = """
import mmap, os, sys, threadpoolctl

def hide_linux_files(event, arguments):
    if event in ("open", "os.listdir", "os.scandir") and str(arguments[0]).startswith(("/proc", "/sys")):
        raise FileNotFoundError(2, "No such file or directory", arguments[0])

sys.addaudithook(hide_linux_files)
for name in ("sched_getaffinity", "sched_setaffinity", "posix_fadvise", "posix_fallocate", "memfd_create"):
    vars(os).pop(name, None)
vars(mmap).pop("MADV_HUGEPAGE", None)

# NumPy's wheels for macOS use Accelerate, which threadpoolctl does not find.
threadpoolctl.ThreadpoolController.__init__ = lambda self: setattr(self, "lib_controllers", [])
"""


def fitted_models():
    with small_blocks():
        return [fit(new(name), X, Y, WEIGHTS) for name in SUBJECTS]


def digests(models):
    with small_blocks():
        found = [hashlib.sha256(repr(bits(answers(model, X[:99], Y))).encode()).hexdigest() for model in models]
    assert_the_pool_works()
    return found


@pytest.fixture(scope="module")
def models():
    return fitted_models()


def test_without_proc_cgroups_affinity_or_a_known_blas(models):
    program = f"""
from {__name__} import digests, fitted_models, machine
assert not machine._text("/proc/self/cgroup") and not hasattr(os, "sched_getaffinity")
assert machine.core_count() == os.cpu_count()
assert machine.memory_limit() == os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
print(*digests(fitted_models()))
"""
    found = run("-c", WITHOUT_LINUX + program, OPENBLAS_NUM_THREADS="1").stdout.split()
    assert dict(zip(SUBJECTS, found, strict=True)) == dict(zip(SUBJECTS, digests(models), strict=True))


def test_an_unknown_number_of_cores_is_one(monkeypatch):
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: None)
    assert machine.core_count() == 1


def answer_in_a_spawned_process(path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as processes, open(path, "rb") as file:
        print(*processes.submit(digests, pickle.load(file)).result())


def test_without_fork(models, tmp_path):
    """macOS spawns its processes, which inherit neither the pool nor the models."""
    (path := tmp_path / "models.pickle").write_bytes(pickle.dumps(models))
    program = f"import os, sys; del os.fork; from {__name__} import answer_in_a_spawned_process as f; f(sys.argv[1])"
    assert run("-c", program, path).stdout.split() == digests(models)
