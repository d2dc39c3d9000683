import pytest

from fastml._kernels import LEVEL, available_levels
from tests.programs import run


@pytest.mark.parametrize("level", [level for level in available_levels() if level != LEVEL])
def test_the_kernel_tests_pass_at_every_other_level(level):
    loaded = run("-c", "from fastml._kernels.distances import exact; print(exact.__file__)", FASTML_SIMD=level).stdout
    assert f"/{level}/" in loaded
    options = ["-q", "-x", "-m", "kernels", "--cases=16", "--ignore=tests/large", "tests"]
    assert " passed" in run("-m", "pytest", *options, FASTML_SIMD=level).stdout


def test_a_level_that_cannot_run_is_an_error():
    done = run("-c", "import fastml", check=False, FASTML_SIMD="avx1024")
    assert done.returncode == 1
    assert "FASTML_SIMD='avx1024' cannot run" in done.stderr
