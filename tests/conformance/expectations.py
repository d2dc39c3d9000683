"""Reads the tests that are known to fail from expected/<module>.toml.

    [[departure]]
    why = "The output widens to hold a fill_value, which is therefore no error."
    documented = "the output widens"
    [departure.tests]
    "test_with_all_its_cases" = "Failed: DID NOT RAISE ValueError"
    "test_with_some_cases[*-sag-*]" = "AssertionError: Arrays are not equal*assert_array_equal(X, Xt)"
    "test_file.py::test_with_an_ambiguous_name" = "TypeError: a telling part of the message"

docs/scikit-learn.md gives the rule that chooses among the labels. `documented` quotes the words of that page that
state a missing feature or a departure. A private group has none, and its `why` gives the private name in backticks.

Each test has its exception: the built-in type, and a part of the message or of the test's line that raised it. Leave
out paths, addresses, computed digits and fastml's private names. In a test's name and in its exception, `*` stands for
any text. A test falls under the first name that it matches.
"""

import functools
import re
import tomllib
import traceback
from pathlib import Path
from typing import NamedTuple

LABELS = ("missing", "departure", "private")
FOLDER = Path(__file__).with_name("expected")
PAGE = Path(__file__).parents[2] / "docs/scikit-learn.md"


class Expectation(NamedTuple):
    """A test, or a pattern for several, that is known to fail with one exception."""

    label: str
    why: str
    pattern: str
    exception: str

    def covers(self, test):
        """Return whether the pattern matches a test, given as `file.py::function[case]`."""
        return bool(_compile(self.pattern, r"(.*::)?{}(\[.*\])?").fullmatch(test))

    def mismatch(self, failure):
        """Return how a result differs from the recorded exception, or None if it does not.

        `failure` comes from `describe_failure`, and is None for a test that passed.
        """
        if failure is None:
            return f"It passes, but is listed as {self.pattern}."
        kind, _, text = self.exception.partition(": ")
        if not _compile(f"{kind}: *{text}", "{}").match(failure):
            return f"It is listed with\n    {self.exception}\nbut failed with\n    {failure}"
        return None


@functools.cache
def _compile(pattern, template):
    return re.compile(template.format(".*".join(map(re.escape, pattern.split("*")))), re.DOTALL)


def _one_line(text):
    return " ".join(text.split())


def describe_failure(error, test_file):
    """Return one line with an exception's built-in type, its message, and the line of the test's file that raised it.

    That line tells bare assertions apart, which have no message. Where `pytest.raises` or `pytest.warns` complains
    after another exception, that other one is described, since the complaint would be the same after any crash.
    """
    frames = traceback.extract_tb(error.__traceback__)
    if "_pytest" in Path(frames[-1].filename).parts and error.__context__:
        return describe_failure(error.__context__, test_file)
    kind = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
    lines = [frame.line for frame in frames if frame.filename == str(test_file)]
    return _one_line(f"{kind.__name__}: {error} at: {lines[-1] if lines else ''}")


def _check_group(label, group, page):
    why = group["why"]
    if label not in LABELS:
        raise ValueError(f"The label {label!r} is none of {LABELS}.")
    if label == "private" and not re.search(r"`([\w.]+\.)?_[a-zA-Z][\w.]*(?<!_)`", why):
        raise ValueError(f"{why!r} gives no private name in backticks.")
    if label != "private" and not (group.get("documented") and group["documented"] in _one_line(page)):
        raise ValueError(f"{why!r} needs `documented` to quote {PAGE.name}.")
    for pattern, exception in group["tests"].items():
        if not re.match(r"\w+: .*\w", exception):
            raise ValueError(f"{pattern} needs an exception's type and a part of its message, not {exception!r}.")


def parse(text, page):
    """Return the expectations in the text of a TOML file, after checking each group against the documentation."""
    found = []
    for label, groups in tomllib.loads(text).items():
        for group in groups:
            _check_group(label, group, page)
            found += [Expectation(label, group["why"], *entry) for entry in group["tests"].items()]
    return found


@functools.cache
def expectations(module):
    """Return the expectations for the tests of one of fastml's modules."""
    path = FOLDER / f"{module}.toml"
    return parse(path.read_text("utf-8"), PAGE.read_text("utf-8")) if path.exists() else []


def expectation_for(module, test):
    """Return the first expectation that covers a test, or None if it should pass."""
    return next((expected for expected in expectations(module) if expected.covers(test)), None)
