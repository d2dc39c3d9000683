"""Times every workload in every library, once their answers are seen to agree."""

import functools
import importlib.util
import time
from typing import Any

import pytest

from .memory import peak_extra_bytes
from .workload import PACKAGES, MissingData, Workload
from .workloads import WORKLOADS

pytestmark = pytest.mark.filterwarnings("ignore")  # the peers' warnings are not ours to mend

SECONDS_PER_LIBRARY = 3
BY_NAME = {workload.name: workload for workload in WORKLOADS}


@functools.lru_cache(maxsize=1)
def data_and_answer(name: str, size: float) -> tuple[tuple[Any, ...], Any]:
    try:
        data = BY_NAME[name].data(size)
    except MissingData as reason:
        pytest.skip(str(reason))
    return data, BY_NAME[name].run("fastml", data)


def seconds(workload: Workload, library: str, data: tuple[Any, ...]) -> float:
    start = time.perf_counter()
    workload.run(library, data)
    return time.perf_counter() - start


@pytest.mark.parametrize(("name", "library"), [(w.name, library) for w in WORKLOADS for library in w.libraries])
def test_speed(benchmark: Any, request: pytest.FixtureRequest, name: str, library: str) -> None:
    if importlib.util.find_spec(PACKAGES[library]) is None:
        pytest.skip(f"{library} is not installed")
    workload, size = BY_NAME[name], request.config.getoption("--size")
    data, ours = data_and_answer(name, size)
    start = time.perf_counter()
    answer = workload.run(library, data)  # also the warm-up
    rounds = min(max(round(size * SECONDS_PER_LIBRARY / (time.perf_counter() - start)), 3 if size == 1 else 1), 15)
    workload.check(ours, answer, *data)
    del answer

    benchmark.group = name
    benchmark.pedantic(workload.run, (library, data), rounds=rounds)
    peak = peak_extra_bytes(lambda: workload.run(library, data))
    benchmark.extra_info.update(library=library, work=workload.work, calls=workload.calls, peak_bytes=peak)
    if library == "fastml":
        tenth = workload.data(size / 10)
        benchmark.extra_info["tenth_seconds"] = min(seconds(workload, library, tenth) for _ in range(rounds))
    time.sleep(0.3 * size)  # a peer's idle threads spin for a while
