"""What a call costs when there is almost nothing to compute."""

import compileall
import subprocess
import sys
from typing import Any

import numpy as np
from numpy.testing import assert_equal

import fastml

from ..workload import Library, Workload

CALLS = 500
FIRST_PROGRAM = """
from {}.neighbors import KNeighborsClassifier
print(KNeighborsClassifier(1).fit([[0], [1]], [0, 1]).predict([[0.9]]))
"""


def small_table(share: float) -> tuple[Any, ...]:
    rng = np.random.default_rng(0)
    return rng.normal(size=(1000, 20)), rng.integers(0, 3, 1000), rng.normal(size=(CALLS, 1, 20))


def predict_singly(library: Library, X: np.ndarray, y: np.ndarray, rows: np.ndarray) -> list[Any]:
    model = library.neighbors.KNeighborsClassifier(n_jobs=-1).fit(X, y)
    return [model.predict(row) for row in rows]


def installed(share: float) -> tuple[Any, ...]:
    """pip compiles the peers' bytecode, but a checkout has none where PYTHONDONTWRITEBYTECODE is set."""
    compileall.compile_dir(fastml.__path__[0], quiet=1)
    return ()


def start_up(library: Library) -> bytes:
    return subprocess.check_output([sys.executable, "-c", FIRST_PROGRAM.format(library.package)])


def same(ours: Any, theirs: Any, *data: Any) -> None:
    assert_equal(ours, theirs)


WORKLOADS = [
    Workload("one_row", "KNN predict on one row; 1,000 x 20 fitted", small_table, predict_singly, same, calls=CALLS),
    Workload("start_up", "a new process: import, fit two rows, predict", installed, start_up, same),
]
