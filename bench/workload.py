"""What a workload is: data, the same job in each library, and a check that their answers agree."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

PACKAGES = {
    "fastml": "fastml",
    "scikit-learn": "sklearn",
    "intelex": "sklearnex",
    "dbscan": "dbscan",
    "faiss": "faiss",
    "fast-hdbscan": "fast_hdbscan",
    "fastcluster": "fastcluster",
    "lightgbm": "lightgbm",
    "pykdtree": "pykdtree",
    "xgboost": "xgboost",
}


class MissingData(Exception):
    """A public data set is not on this machine."""


@dataclass(frozen=True)
class Library:
    """A package with scikit-learn's layout, whose modules are imported as attributes."""

    package: str

    def __getattr__(self, module: str) -> ModuleType:
        return importlib.import_module(f"{self.package}.{module}")


@dataclass(frozen=True)
class Workload:
    name: str
    work: str  # in words, for the report
    data: Callable[[float], tuple[Any, ...]]  # from a share of the full size
    job: Callable[..., Any]  # of a Library and the data
    check: Callable[..., None]  # of fastml's answer, another library's and the data
    drop_in_peers: tuple[str, ...] = ()
    other_peers: dict[str, Callable[..., Any]] = field(default_factory=dict)  # each one's job, of the data
    calls: int = 1  # that the job makes, where one is too quick to time

    @property
    def libraries(self) -> list[str]:
        return ["fastml", "scikit-learn", *self.drop_in_peers, *self.other_peers]

    def run(self, library: str, data: tuple[Any, ...]) -> Any:
        if library in self.other_peers:
            return self.other_peers[library](*data)
        return self.job(Library(PACKAGES[library]), *data)


def sized(count: int, share: float, least: int = 100) -> int:
    return max(round(count * share), least)
