import os
import re
from pathlib import Path

import pytest

from fastml._kernels import LEVEL
from tests.programs import run_example


def test_demo():
    output = run_example("demo.py").stdout
    assert f"instruction set: {LEVEL}" in output
    accuracies = [float(found) for found in re.findall(r"neighbours.*accuracy (\S+) in", output)]
    assert len(accuracies) == 2
    assert min(accuracies) > 0.7


def test_distances():
    assert run_example("distances.py").stdout.splitlines() == [
        "manhattan: 7",
        "euclidean: 5",
        "chebyshev: 4",
        f"minkowski, p=3: {91 ** (1 / 3):.4f}",
        "cosine, (1, 0) to (3, 4): 0.4",
        "uniform weights at 1: large, 15",
        "distance weights at 1: small, 10",
    ]


def test_custom_metrics():
    output = run_example("custom_metrics.py").stdout
    assert "London is nearest to Paris: 343 km" in output
    assert "[0.125 0.    0.875]" in output


def test_fashion_mnist():
    folder = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
    if not folder.is_dir():
        pytest.skip("install Debian's dataset-fashion-mnist, or name its folder in FASHION_MNIST")
    assert "accuracy 0.8554" in run_example("fashion_mnist.py", folder).stdout  # as scikit-learn's
