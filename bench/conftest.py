"""The size option, and what the report needs to know about the run."""

from importlib import metadata
from typing import Any

import pytest

from fastml._core.parallel.machine import core_count
from fastml._kernels import LEVEL

from .limits import measure_limits

DISTRIBUTIONS = [
    "numpy",
    "scikit-learn",
    "scikit-learn-intelex",
    "dbscan",
    "faiss-cpu",
    "fast-hdbscan",
    "fastcluster",
    "lightgbm",
    "pykdtree",
    "xgboost-cpu",
]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--size", type=float, default=1.0, help="share of each workload's full size")


def pytest_benchmark_update_machine_info(config: pytest.Config, machine_info: dict[str, Any]) -> None:
    versions = {name: found.version for name in DISTRIBUTIONS for found in metadata.distributions(name=name)}
    machine_info.update(instruction_set=LEVEL, cores=core_count(), versions=versions, size=config.getoption("--size"))
    machine_info["limits"] = measure_limits()
