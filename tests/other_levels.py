"""The kernel tests again, at each instruction set but the chosen one. `make test-all` builds those and runs this."""

import pytest

from fastml._kernels import LEVEL, available_levels
from fastml._kernels.cpu import supported_levels
from tests.programs import ROOT, run

LEVELS = [*supported_levels(), *([] if "avx512" in supported_levels() else ["portable512"])]
FILES = [  # named one by one, which saves collecting the others
    path
    for path in sorted((ROOT / "tests").rglob("test_*.py"))
    if path.parent.name != "large" and "mark.kernels" in path.read_text("utf-8")
]


@pytest.mark.parametrize("level", [level for level in LEVELS if level != LEVEL])
def test_the_kernel_tests_pass(level):
    assert level in available_levels(), "run `make build-all`"
    program = "from fastml._kernels.distances import screen; print(screen.__file__)"
    assert f"/{level}/" in run("-c", program, FASTML_SIMD=level).stdout
    options = ["-q", "-x", "-m", "kernels", "--cases=6", *FILES]
    assert " passed" in run("-m", "pytest", *options, FASTML_SIMD=level, FASTML_TEST_DATA="").stdout
