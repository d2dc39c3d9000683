"""The tests that are known to fail, from expected/<module>.toml.

    [[private]]    # it reaches into scikit-learn's internals
    [[refused]]    # it needs a feature that fastml refuses by name
    [[departure]]  # it asserts a result that fastml departs from on purpose
    why = "A short explanation."
    tests = ["test_with_all_its_cases", "test_some_cases[*-sag-*]", "test_file.py::test_of_an_ambiguous_name"]

Only `*` is special in a pattern. A test falls under the first pattern that it matches, in the order of reasons above.
"""

import functools
import re
import tomllib
from pathlib import Path
from typing import NamedTuple

REASONS = ("private", "refused", "departure")
FOLDER = Path(__file__).with_name("expected")
IDLE = FOLDER / "idle.txt"


class Expectation(NamedTuple):
    reason: str
    why: str
    pattern: str
    regex: re.Pattern


def _compile(pattern):
    return re.compile(rf"(.*::)?{'.*'.join(map(re.escape, pattern.split('*')))}(\[.*\])?", re.DOTALL)


@functools.cache
def expectations(module):
    path = FOLDER / f"{module}.toml"
    groups = tomllib.loads(path.read_text("utf-8")) if path.exists() else {}
    if unknown := groups.keys() - REASONS:
        raise ValueError(f"{path.name} gives {sorted(unknown)} as reasons. They must be among {REASONS}.")
    return [
        Expectation(reason, group["why"], pattern, _compile(pattern))
        for reason in REASONS
        for group in groups.get(reason, [])
        for pattern in group["tests"]
    ]


def idle_tests():
    """Slow tests that pass without running fastml, although their code suggests that they might."""
    return frozenset(IDLE.read_text("utf-8").splitlines())


def expectation_for(module, test):
    return next((expected for expected in expectations(module) if expected.regex.fullmatch(test)), None)
