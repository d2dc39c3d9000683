"""Times each option against scikit-learn: python -m bench.options [--docs] [-k TEXT] [AREA ...]"""

import argparse
import importlib
import math
import pkgutil
import statistics
import time
import warnings
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from ..report import duration, publish, times
from ..sweep import table
from ..workload import Library
from .case import Case

AREAS = sorted(
    {found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)])} - {"__main__", "case", "tables"}
)
SECONDS_PER_CASE = 0.1  # in each library
SECONDS_PER_LOSS = 1.0  # a loss is timed again for longer, since most are noise


class Timing(NamedTuple):
    case: Case
    seconds: float
    gain: float
    agrees: bool


def least_time(case: Case, package: str, budget: float) -> tuple[float, float]:
    """Return the least time of the case's call in seconds, and its answer's figure."""
    call, durations = case.prepare(Library(package)), list[float]()
    while not durations or (sum(durations) < budget and len(durations) < 200 * budget):
        start = time.perf_counter()
        answer = call()
        durations.append(time.perf_counter() - start)
    return min(durations), case.figure(answer)


def compare(case: Case, budget: float) -> Timing:
    ours, expected = least_time(case, "fastml", budget)
    theirs, figure = least_time(case, "sklearn", budget)
    time.sleep(budget / 5)  # scikit-learn's idle threads spin for a while
    return Timing(case, ours, theirs / ours, math.isclose(figure, expected, rel_tol=0.02, abs_tol=1e-9))


def summary(timings: list[Timing]) -> str:
    gains = defaultdict(list)
    for timing in timings:
        gains[f"`{timing.case.subject}`"].append(timing.gain)
    rows = {
        subject: [str(len(found)), *(times(f(found)).replace(" (slower)", "") for f in (min, statistics.median, max))]
        for subject, found in gains.items()
    }
    return table("class or function", ["cases", "least", "median", "most"], rows)


def cells(timing: Timing) -> list[str]:
    gain = times(timing.gain).replace(" (slower)", "") + " †" * (not timing.agrees)
    return [timing.case.option, timing.case.form, duration(timing.seconds), gain]


def losses(timings: list[Timing]) -> str:
    lines = ["| class or function | option | input | fastml | against scikit-learn |", "|---|---|---|--:|--:|"]
    lines += [f"| `{t.case.subject}` | {' | '.join(cells(t))} |" for t in timings if t.gain < 1]
    return "\n".join([*lines, ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", default=AREAS, help=f"any of {AREAS}")
    parser.add_argument("-k", default="", help="run only the cases whose line has this text")
    parser.add_argument("--docs", action="store_true", help="write into docs/ as well as printing")
    arguments = parser.parse_args()
    if arguments.docs and (arguments.k or arguments.areas != AREAS):
        parser.error("only a whole run goes into the docs")
    warnings.simplefilter("ignore")
    timings = []
    for area in arguments.areas:
        for case in importlib.import_module(f"{__package__}.{area}").CASES:
            if arguments.k in f"{case.subject} {case.option} {case.form}":
                timing = compare(case, SECONDS_PER_CASE)
                timings.append(timing if timing.gain >= 1 else compare(case, SECONDS_PER_LOSS))
                print(case.subject, *cells(timings[-1]), sep="\t", flush=True)
    if arguments.docs:
        publish("options", summary(timings))
        publish("option losses", losses(timings))


if __name__ == "__main__":
    main()
