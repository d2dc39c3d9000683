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
SECONDS_FOR_ONE_RUN = 10  # a longer call is not repeated
TOY_SIZE = 0.002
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


def rounds_for(seconds_each: float, size: float) -> int:
    """Return how many times to repeat a call after its first run."""
    if seconds_each > SECONDS_FOR_ONE_RUN:
        return 0
    fewest = 1 if size < 1 or seconds_each > SECONDS_PER_LIBRARY else 3
    return min(max(round(size * SECONDS_PER_LIBRARY / seconds_each), fewest), 15)


@pytest.mark.parametrize(("name", "library"), [(w.name, library) for w in WORKLOADS for library in w.libraries])
def test_speed(benchmark: Any, request: pytest.FixtureRequest, name: str, library: str) -> None:
    if importlib.util.find_spec(PACKAGES[library]) is None:
        pytest.skip(f"{library} is not installed")
    workload, size = BY_NAME[name], request.config.getoption("--size")
    data, ours = data_and_answer(name, size)
    workload.run(library, workload.data(TOY_SIZE))  # so that loading the library does not count as memory
    answers, benchmark.group = [], name
    peak = peak_extra_bytes(lambda: answers.append(benchmark.pedantic(workload.run, (library, data))))
    workload.check(ours, answers.pop(), *data)

    first_seconds = benchmark.stats["min"]
    rounds = rounds_for(first_seconds, size)
    least = min([first_seconds, *(seconds(workload, library, data) for _ in range(rounds))])
    benchmark.extra_info.update(
        library=library, work=workload.work, calls=workload.calls, peak_bytes=peak, seconds=least
    )
    if library == "fastml":
        tenth = workload.data(size / 10)
        benchmark.extra_info["tenth_seconds"] = min(seconds(workload, library, tenth) for _ in range(max(rounds, 1)))
    time.sleep(0.3 * size)  # a peer's idle threads spin for a while
